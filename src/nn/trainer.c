#include "nn/trainer.h"

#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    lathe_context *context;
    const lathe_loop *loop;
    const lathe_training *training;
    int64_t batch, batches; /* rows in one; how many make an epoch */
    lathe_tensor *order;    /* of the rows in `ordered_epoch` */
    int64_t ordered_epoch;
    double lr;
} trainer;

static double live(const trainer *self, const char *key, double fallback) {
    return key && *key ? self->loop->number(self->loop->owner, key, fallback) : fallback;
}

static int64_t steps_wanted(const trainer *self) {
    const lathe_training *training = self->training;
    double steps = training->steps
                       ? live(self, training->length_key, (double)training->steps)
                       : live(self, training->length_key, training->epochs) * (double)self->batches;
    if (steps >= 0 && steps < 0x1p53)
        return (int64_t)ceil(steps * (1 - 1e-14)); /* 0.07 epochs of 100 batches are 7 steps */
    lathe_misuse(self->context, "train", "cannot take %g steps", steps);
    return 0;
}

static lathe_batch batch_at(trainer *self, int64_t step) {
    const lathe_loop *loop = self->loop;
    int64_t rows = self->training->rows, start = step % self->batches * self->batch;
    lathe_batch batch = {.step = step,
                         .steps = steps_wanted(self),
                         .epoch = step / self->batches,
                         .ends_epoch = start + self->batch >= rows,
                         .rng = loop->random_at(loop->owner, "batch", step)};
    if (self->batches > 1 && batch.epoch != self->ordered_epoch) {
        lathe_rng rng = loop->random_at(loop->owner, "order", batch.epoch);
        lathe_rng_permutation(&rng, self->order->data, rows);
        self->ordered_epoch = batch.epoch;
    }
    batch.rows = lathe_op_slice(self->context, self->order, 0, start,
                                batch.ends_epoch ? rows : start + self->batch);
    return batch;
}

static bool take_step(trainer *self, int64_t step) {
    lathe_context *context = self->context;
    const lathe_training *training = self->training;
    lathe_batch batch = batch_at(self, step);
    double lr = live(self, training->lr_key ? training->lr_key : "lr", self->lr);
    training->optimizer->settings.lr =
        training->schedule ? lr * training->schedule(&batch, training->user) : lr;
    if (!lathe_ok(context))
        return false;
    double loss = lathe_optimizer_minimize(context, training->optimizer,
                                           training->loss(context, &batch, training->user));
    if (!lathe_ok(context))
        return false;
    self->loop->series(self->loop->owner, "loss", loss);
    return !training->after_step || training->after_step(context, &batch, training->user);
}

bool lathe_train(lathe_context *context, const lathe_loop *loop, const lathe_training *training) {
    int64_t rows = training->rows;
    if (!training->optimizer || !training->loss)
        return lathe_refuse(&context->error, "train: needs an optimizer and a loss");
    if (rows < 1 || training->batch < 0)
        return lathe_refuse(&context->error,
                            "train: cannot draw batches of %" PRId64 " from %" PRId64 " rows",
                            training->batch, rows);
    trainer self = {context, loop, training, .ordered_epoch = -1,
                    .lr = training->optimizer->settings.lr};
    self.batch = training->batch && training->batch < rows ? training->batch : rows;
    self.batches = (rows - 1) / self.batch + 1;
    lathe_loop_keep_state(loop, &training->optimizer->state);

    lathe_arena_mark whole = lathe_scope_open(context);
    self.order = lathe_tensor_range(context, LATHE_I64, rows);
    bool going = lathe_ok(context);
    for (int64_t step; going && loop->step(loop->owner, steps_wanted(&self), &step);) {
        lathe_arena_mark scope = lathe_scope_open(context);
        going = take_step(&self, step);
        lathe_scope_close(context, scope);
    }
    lathe_scope_close(context, whole);
    training->optimizer->settings.lr = self.lr;
    return lathe_ok(context);
}

lathe_tensor *lathe_supervised_loss(lathe_context *context, lathe_batch *batch, void *supervised) {
    const lathe_supervised *task = supervised;
    lathe_tensor *inputs = lathe_op_index_select(context, task->inputs, batch->rows, 0);
    lathe_tensor *targets = lathe_op_index_select(context, task->targets, batch->rows, 0);
    return task->loss(context, lathe_mlp_forward(context, task->model, inputs, &batch->rng),
                      targets);
}
