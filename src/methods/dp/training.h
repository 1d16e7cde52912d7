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

/* The results and artefacts of the private model, which the trainer holds. */
void lathe_dp_report_training(lathe_dp_training *training);

#endif
