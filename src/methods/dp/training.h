/* One run of dp.train: what train.c fills in and train_report.c writes out. */
#ifndef LATHE_METHODS_DP_TRAINING_H
#define LATHE_METHODS_DP_TRAINING_H

#include "methods/dp/budget.h"
#include "methods/dp/trainer.h"

/* All doubles, so that it is checkpointed as one array. */
typedef struct {
    double steps;
    double records;        /* the sum of the expected batches, which measures epochs */
    double drawn, squares; /* sums of the real batch sizes, and of their squares */
    double empty, clipped;
    double sigma;          /* the calibrated one */
    double target, length; /* that it was calibrated for; a target of 0 is none */
    double shown;          /* the last epsilon that was logged */
    double order;          /* of the Renyi filter, or 0 */
    double revised;        /* 1 once a fork has changed the target or the length */
    double exhausted;      /* 1 while the target allows no further step */
    double refused;        /* steps of the run in which the target allowed none of SGD */
} lathe_dp_tally;

typedef struct {
    lathe_dp_trainer trainer;
    lathe_dp_budget budget;
    lathe_dp_tally tally;
    lathe_dp_phase rest; /* the planned steps that were not taken, once the private stage is over */
    lathe_json *history;
    lathe_json *plan; /* from the key `plan`, or NULL */
} lathe_dp_training;

/* Its terms (train_terms.c). */

bool lathe_dp_is_filtered(const lathe_config *config);
const lathe_json *lathe_dp_chosen(const lathe_run *run, const lathe_json *plan, const char *key);
/* Checks a plan as if its members were typed as keys. A plan that names a budget leaves sigma to be
 * calibrated again, because it may have been made on stand-in data of another size. */
lathe_json *lathe_dp_read_plan(const char *path, lathe_error *error);
lathe_dp_setting lathe_dp_present_setting(const lathe_dp_training *training);
/* After an edit to the batch, the epochs that remain are taken at the new one. */
int64_t lathe_dp_total_steps(const lathe_dp_training *training);
bool lathe_dp_set_budget(lathe_dp_training *training, lathe_error *error);
/* A fork starts from its parent's tally, under keys that may differ from what that was made for. */
bool lathe_dp_is_revised(const lathe_dp_training *training);
/* Calibrates the noise again for the steps that remain, if the run may change it and the budget
 * that is left is worth training on. Otherwise the run keeps its sigma and stops at the target. */
void lathe_dp_follow_revision(lathe_dp_training *training);

/* The results and artefacts of the private model, which the trainer holds. */
void lathe_dp_report_training(lathe_dp_training *training);

#endif
