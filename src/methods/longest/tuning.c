#include "methods/longest/tuning.h"

#include "tensor/kernels.h"

static const double WEIGHT_DECAY = 0.1;

lathe_optimizer *lathe_longest_optimizer(lathe_context *context, const lathe_lm *lm) {
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAMW, 0);
    settings.beta2 = 0.95;
    settings.clip_norm = 1;
    return lathe_optimizer_new(context, &lm->parameters, settings);
}

static lathe_lm_batch window_of(const lathe_longest_example *example) {
    return (lathe_lm_batch){example->tokens.ids, 1, (int64_t)example->tokens.count,
                            .supervised = example->supervised};
}

/* Adds the gradient of the batch's loss to `sums`. */
static double accumulate(lathe_context *context, const lathe_lm *lm, lathe_longest_batch *batch,
                         lathe_tensor *const *sums) {
    double targets = 0, loss = 0;
    for (int64_t i = 0; i < batch->count; i++)
        targets += (double)batch->examples->items[batch->rows[i]].targets;
    for (int64_t i = 0; i < batch->count && lathe_ok(context); i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_lm_batch window = window_of(&batch->examples->items[batch->rows[i]]);
        double bound = batch->neftune / sqrt((double)window.length * (double)lm->design.width);
        lathe_rng rng = lathe_rng_split(&batch->rng, (uint64_t)i);
        if (bound > 0)
            window.noise = lathe_tensor_uniform(context, LATHE_F32,
                                                LATHE_SHAPE(1, window.length, lm->design.width),
                                                &rng, -bound, bound);
        loss += lathe_lm_accumulate(context, lm, &window, 1 / targets, sums);
        lathe_scope_close(context, scope);
    }
    return loss / targets;
}

/* Norms and biases do not decay. */
static void decay(const lathe_parameters *parameters, double lr) {
    for (size_t i = 0; i < parameters->count; i++) {
        lathe_tensor *weights = parameters->items[i];
        if (weights->rank >= 2)
            lathe_kernels_of(weights->dtype)
                ->scale(weights->count, 1 - lr * WEIGHT_DECAY, weights->data, weights->data);
    }
}

double lathe_longest_tune(lathe_context *context, const lathe_lm *lm, lathe_optimizer *optimizer,
                          lathe_longest_batch *batch) {
    const lathe_parameters *parameters = &lm->parameters;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor **sums = lathe_alloc(parameters->count, sizeof *sums);
    for (size_t i = 0; i < parameters->count; i++)
        sums[i] = lathe_tensor_full(context, LATHE_F32, parameters->items[i]->rank,
                                    parameters->items[i]->shape, 0);
    double loss = accumulate(context, lm, batch, sums);
    if (lathe_ok(context) && isfinite(loss)) {
        optimizer->settings.lr = batch->lr;
        decay(parameters, batch->lr);
        lathe_optimizer_step(context, optimizer, sums);
    }
    free(sums);
    lathe_scope_close(context, scope);
    return loss;
}

double lathe_longest_loss(lathe_context *context, const lathe_lm *lm,
                          const lathe_longest_examples *examples, size_t count) {
    double targets = 0, loss = 0;
    for (size_t i = 0; i < count && i < examples->count && lathe_ok(context); i++) {
        lathe_lm_batch window = window_of(&examples->items[i]);
        targets += (double)examples->items[i].targets;
        loss += (double)examples->items[i].targets * lathe_lm_mean_loss(context, lm, &window);
    }
    return targets > 0 ? loss / targets : NAN;
}
