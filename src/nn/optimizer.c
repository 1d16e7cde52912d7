#include "nn/optimizer.h"

#include "base/pool.h"
#include "base/text.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

lathe_optimizer_settings lathe_optimizer_defaults(lathe_optimizer_kind kind, double lr) {
    return (lathe_optimizer_settings){
        .kind = kind, .lr = lr, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8};
}

static bool check_settings(lathe_context *context, const lathe_optimizer_settings *settings) {
    const struct {
        const char *name;
        double value, below;
    } ranges[] = {
        {"lr", settings->lr, INFINITY},
        {"weight_decay", settings->weight_decay, INFINITY},
        {"clip_norm", settings->clip_norm, INFINITY},
        {"momentum", settings->momentum, 1},
        {"beta1", settings->beta1, 1},
        {"beta2", settings->beta2, 1},
        {"epsilon", settings->epsilon, INFINITY},
    };
    for (size_t i = 0; i < LATHE_COUNT(ranges); i++)
        if (!(ranges[i].value >= 0 && ranges[i].value < ranges[i].below))
            lathe_misuse(context, "optimizer", "%s must be at least 0 and %s, not %g",
                         ranges[i].name, ranges[i].below == 1 ? "below 1" : "finite",
                         ranges[i].value);
    if (settings->kind != LATHE_SGD && settings->epsilon == 0)
        lathe_misuse(context, "optimizer", "epsilon must be above 0");
    return lathe_ok(context);
}

/* The state is the step count, then this many arrays for each parameter in turn. */
static size_t arrays_each(const lathe_optimizer *optimizer) {
    return optimizer->settings.kind == LATHE_SGD ? 1 : 2;
}

static void add_zeros(lathe_context *context, lathe_optimizer *optimizer,
                      const lathe_named_array *parameter, const char *suffix) {
    lathe_array zeros = parameter->array;
    zeros.data = lathe_alloc_data(lathe_array_bytes(&zeros), 1, &context->error);
    char *name = lathe_format("optimizer.%s.%s", parameter->name, suffix);
    lathe_state_add(&optimizer->state, name, zeros);
    free(name);
}

lathe_optimizer *lathe_optimizer_new(lathe_context *context, const lathe_parameters *parameters,
                                     lathe_optimizer_settings settings) {
    if (!check_settings(context, &settings))
        return NULL;
    lathe_optimizer *optimizer = LATHE_NEW(lathe_optimizer);
    *optimizer = (lathe_optimizer){.settings = settings, .parameters = parameters};
    lathe_state_add(&optimizer->state, "optimizer.step",
                    lathe_vector(LATHE_I64, &optimizer->steps, 1));
    for (size_t i = 0; i < parameters->count; i++) {
        const lathe_named_array *parameter = &parameters->state.items[i];
        add_zeros(context, optimizer, parameter,
                  settings.kind == LATHE_SGD ? "momentum_buffer" : "exp_avg");
        if (settings.kind != LATHE_SGD)
            add_zeros(context, optimizer, parameter, "exp_avg_sq");
    }
    if (lathe_ok(context))
        return optimizer;
    lathe_optimizer_free(optimizer);
    return NULL;
}

void lathe_optimizer_free(lathe_optimizer *optimizer) {
    if (!optimizer)
        return;
    for (size_t i = 1; i < optimizer->state.count; i++)
        free(optimizer->state.items[i].array.data);
    lathe_state_free(&optimizer->state);
    free(optimizer);
}

/* What to multiply the gradients by. */
static double clipping(lathe_optimizer *optimizer, lathe_tensor *const *gradients) {
    double limit = optimizer->settings.clip_norm, squares = 0;
    if (limit == 0)
        return 1;
    for (size_t i = 0; i < optimizer->parameters->count; i++)
        squares += lathe_kernels_of(gradients[i]->dtype)
                       ->sum_squares(gradients[i]->count, gradients[i]->data);
    optimizer->gradient_norm = sqrt(squares);
    return optimizer->gradient_norm > limit ? limit / optimizer->gradient_norm : 1;
}

/* One parameter's step. Its ranges are small enough to stay in the cache between kernels. */
typedef struct {
    const lathe_optimizer_settings *settings;
    const lathe_adam_update *update;
    const lathe_tensor *gradient, *weights;
    const lathe_named_array *moments;
} step_job;

enum { RANGE = 8192 };

static void step_range(void *context, int64_t index) {
    const step_job *job = context;
    const lathe_optimizer_settings *settings = job->settings;
    const lathe_kernels *kernels = lathe_kernels_of(job->weights->dtype);
    int64_t left = job->weights->count - index * RANGE, count = left < RANGE ? left : RANGE;
    size_t skip = (size_t)index * RANGE * lathe_dtype_size(job->weights->dtype);
    const char *gradient = (const char *)job->gradient->data + skip;
    char *weights = (char *)job->weights->data + skip;
    char *first = (char *)job->moments[0].array.data + skip;
    if (settings->kind != LATHE_SGD) {
        kernels->adam(count, job->update, gradient, first,
                      (char *)job->moments[1].array.data + skip, weights);
        return;
    }
    kernels->scale(count, settings->momentum, first, first);
    kernels->axpy(count, job->update->gradient_scale, gradient, first);
    if (settings->weight_decay > 0)
        kernels->axpy(count, settings->weight_decay, weights, first);
    kernels->axpy(count, -settings->lr, first, weights);
}

/* Not lathe_in_ranges: a step must never stop half way. */
static void take_step(step_job job) {
    enum { WORTH_SHARING = 4 };
    int64_t ranges = (job.weights->count + RANGE - 1) / RANGE;
    if (ranges >= WORTH_SHARING)
        lathe_parallel(ranges, step_range, &job);
    for (int64_t i = 0; ranges < WORTH_SHARING && i < ranges; i++)
        step_range(&job, i);
}

static lathe_adam_update adam_update(const lathe_optimizer_settings *settings, double scale,
                                     int64_t steps) {
    bool decoupled = settings->kind == LATHE_ADAMW;
    return (lathe_adam_update){
        .gradient_scale = scale,
        .coupled_decay = decoupled ? 0 : settings->weight_decay,
        .beta1 = settings->beta1,
        .beta2 = settings->beta2,
        .shrink = decoupled ? 1 - settings->lr * settings->weight_decay : 1,
        .rate = settings->lr / (1 - pow(settings->beta1, (double)steps)),
        .root_scale = 1 / sqrt(1 - pow(settings->beta2, (double)steps)),
        .epsilon = settings->epsilon,
    };
}

static bool check_step(lathe_context *context, const lathe_optimizer *optimizer,
                       lathe_tensor *const *gradients) {
    const lathe_parameters *parameters = optimizer->parameters;
    if (!gradients)
        return lathe_refuse(&context->error, "optimizer: the gradients are missing");
    if (optimizer->state.count != 1 + parameters->count * arrays_each(optimizer))
        return lathe_refuse(&context->error,
                            "optimizer: the parameters have changed since it was made");
    for (size_t i = 0; i < parameters->count; i++)
        lathe_check_alike(context, parameters->state.items[i].name, parameters->items[i],
                          gradients[i]);
    return check_settings(context, &optimizer->settings);
}

bool lathe_optimizer_step(lathe_context *context, lathe_optimizer *optimizer,
                          lathe_tensor *const *gradients) {
    if (!optimizer)
        return lathe_refuse(&context->error, "the optimizer is missing");
    if (!check_step(context, optimizer, gradients))
        return false;
    double scale = clipping(optimizer, gradients);
    lathe_adam_update update = adam_update(&optimizer->settings, scale, ++optimizer->steps);
    for (size_t i = 0; i < optimizer->parameters->count; i++)
        take_step((step_job){&optimizer->settings, &update, gradients[i],
                             optimizer->parameters->items[i],
                             &optimizer->state.items[1 + i * arrays_each(optimizer)]});
    return true;
}

double lathe_optimizer_minimize(lathe_context *context, lathe_optimizer *optimizer,
                                lathe_tensor *loss) {
    if (!optimizer)
        lathe_refuse(&context->error, "the optimizer is missing");
    if (lathe_check_tensor(context, "minimize", loss) && !loss->tracked)
        lathe_misuse(context, "minimize", "the loss was not computed from any parameter");
    double value = lathe_tensor_item(context, loss);
    if (!optimizer || !isfinite(value))
        return value;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_optimizer_step(context, optimizer,
                         lathe_parameters_grad(context, optimizer->parameters, loss, false));
    lathe_scope_close(context, scope);
    return value;
}
