/* An MLP with two hidden layers and ten classes, random rows for it, and Adam. */
#ifndef LATHE_BENCH_MLP_TRAINING_H
#define LATHE_BENCH_MLP_TRAINING_H

#include "nn/loss.h"
#include "nn/trainer.h"
#include "tensor/ops.h"

typedef struct {
    lathe_parameters parameters;
    lathe_mlp mlp;
    lathe_supervised task;
    lathe_training training;
} mlp_training;

static void mlp_training_open(lathe_context *context, mlp_training *self, int64_t inputs,
                              int64_t width, int64_t batch, int64_t steps) {
    enum { ROWS = 2048 };
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_mlp_design design = {LATHE_F32, LATHE_SHAPE(inputs, width, width, 10),
                               .activation = "relu"};
    *self = (mlp_training){0};
    self->mlp = lathe_mlp_new(context, &self->parameters, NULL, &design, &rng);
    lathe_tensor *x = lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(ROWS, inputs), &rng, 1);
    lathe_tensor *y = lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(ROWS), &rng, 0, 10);
    self->task = (lathe_supervised){&self->mlp, x, lathe_op_cast(context, y, LATHE_I64),
                                    lathe_loss_cross_entropy};
    lathe_optimizer *adam =
        lathe_optimizer_new(context, &self->parameters, lathe_optimizer_defaults(LATHE_ADAM, 1e-3));
    self->training = (lathe_training){.optimizer = adam,
                                      .rows = ROWS,
                                      .batch = batch,
                                      .steps = steps,
                                      .loss = lathe_supervised_loss,
                                      .user = &self->task};
}

static void mlp_training_close(mlp_training *self) {
    lathe_optimizer_free(self->training.optimizer);
    lathe_parameters_free(&self->parameters);
}

#endif
