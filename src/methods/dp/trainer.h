/* What dp.train and dp.plan share: a run's data, encoded, and a model to train on it.
 *
 * Every training draws its first weights, its batches and its noise as the stage "private" does.
 * So the non-private twin sees the same batches, and dp.train repeats a planner's candidate.
 * The candidates of a secure planner draw their own: shared noise would cancel between them. */
#ifndef LATHE_METHODS_DP_TRAINER_H
#define LATHE_METHODS_DP_TRAINER_H

#include "methods/dp/model.h"
#include "run/run.h"

#define LATHE_DP_PRIVATE_STAGE "private"

/* Classes that were read from the rows pass as public only if each has so many records. */
enum { LATHE_DP_COMMON_CLASS = 10 };

/* End with lathe_dp_trainer_free, also after a failure. */
typedef struct {
    lathe_run *run;
    lathe_dataset data;
    lathe_encoding encoding;
    lathe_examples train, test;
    lathe_dp_model model;
    bool own_draws;
    int64_t *first;     /* [n + 1] where each person's rows start in `train`; NULL by row */
    int64_t *rows;      /* [train.count] the present batch */
    int64_t *predicted; /* [test.count] */
    double n;           /* training rows, or people */
} lathe_dp_trainer;

/* `hidden` and `feature_range` are lists, or NULL. Failures go into the run's error. */
bool lathe_dp_trainer_open(lathe_dp_trainer *trainer, lathe_run *run, const lathe_json *hidden,
                           const lathe_json *feature_range);
void lathe_dp_trainer_free(lathe_dp_trainer *trainer);
/* The given delta or else 1/n, with a warning if it is large. */
double lathe_dp_trainer_delta(const lathe_dp_trainer *trainer, double given);

/* Whether the classes were read from the rows, and one of them is not common. */
bool lathe_dp_trainer_names_few(const lathe_dp_trainer *trainer);
/* What n counts: "rows" or "people". */
const char *lathe_dp_trainer_units(const lathe_dp_trainer *trainer);

void lathe_dp_trainer_reset(lathe_dp_trainer *trainer);
lathe_array lathe_dp_trainer_weights(const lathe_dp_trainer *trainer);
lathe_dp_batch lathe_dp_trainer_step(lathe_dp_trainer *trainer, lathe_dp_setting setting,
                                     int64_t step);
/* On the held-out rows; NaN if there are none. */
double lathe_dp_trainer_accuracy(lathe_dp_trainer *trainer);

/* A history is a JSON array of stretches: {sigma, batch, clip, lr, steps}, in order. */
void lathe_dp_history_add(lathe_json *history, lathe_dp_setting setting, double steps);
lathe_dp_setting lathe_dp_stretch_setting(const lathe_json *stretch);

/* Trains from the first weights through a whole history, as the loop of the open stage, and keeps
 * the weights as its working state. Nobody steers it, so one step of the run takes many of SGD.
 * Sets `*accuracy`, which the caller keeps, if it gets to the end. */
void lathe_dp_trainer_follow(lathe_dp_trainer *trainer, const lathe_json *history,
                             double *accuracy);
/* The steps of the run that lathe_dp_trainer_follow takes for so many of SGD. */
int64_t lathe_dp_trainer_strides(const lathe_dp_trainer *trainer, double batch, double steps);

#endif
