/* The shared trainer: shuffled minibatches, a loss and an optimiser. Through a run's loop it can be
 * paused, edited, checkpointed and resumed:
 *
 *     lathe_stage_open(run, "mlp");
 *     lathe_keep_state(run, &parameters.state);     // the stage's output, so the caller keeps it
 *     if (lathe_stage_enter(run)) {
 *         lathe_loop loop = lathe_run_loop(run);
 *         lathe_train(context, &loop, &training);   // keeps the optimiser's state itself
 *     }
 *     lathe_stage_close(run);
 *
 * Each epoch visits every row once, and its last batch may be short. A step's rows and random
 * numbers depend on its number alone. Each step logs the series `loss`. */
#ifndef LATHE_NN_TRAINER_H
#define LATHE_NN_TRAINER_H

#include "nn/layers.h"
#include "nn/optimizer.h"
#include "tensor/loop.h"

typedef struct {
    int64_t step, steps, epoch; /* the step and the epoch count from 0 */
    bool ends_epoch;
    lathe_tensor *rows; /* I64 [batch] */
    lathe_rng rng;      /* this step's own, for dropout and noise */
} lathe_batch;

/* Callbacks run inside the step's scope, and get `user` back. */
typedef struct {
    lathe_optimizer *optimizer;
    int64_t rows, batch; /* a batch of 0, or of more than there are, means all rows */
    int64_t steps;
    double epochs; /* the length, if `steps` is 0 */
    /* Live keys, read at every step; where a key is "" or unset, the settings above hold. */
    const char *lr_key;     /* NULL means "lr" */
    const char *length_key; /* replaces whichever of steps and epochs is in use; NULL means "" */
    lathe_tensor *(*loss)(lathe_context *context, lathe_batch *batch, void *user);
    /* These two may be NULL. */
    double (*schedule)(const lathe_batch *batch, void *user); /* a factor on the learning rate */
    bool (*after_step)(lathe_context *context, const lathe_batch *batch,
                       void *user); /* false ends */
    void *user;
} lathe_training;

/* False if the context has failed. A loss that is not finite is logged, for the run to act on, and
 * its step is left out. */
bool lathe_train(lathe_context *context, const lathe_loop *loop, const lathe_training *training);

/* The usual case, ready made: pass one as `user`, with lathe_supervised_loss as `loss`. */
typedef struct {
    const lathe_mlp *model;
    lathe_tensor *inputs, *targets; /* one row for each example */
    lathe_tensor *(*loss)(lathe_context *context, lathe_tensor *outputs, lathe_tensor *targets);
} lathe_supervised;

lathe_tensor *lathe_supervised_loss(lathe_context *context, lathe_batch *batch, void *supervised);

#endif
