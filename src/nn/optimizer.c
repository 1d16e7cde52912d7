#include "nn/optimizer.h"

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

static void sgd_update(const lathe_optimizer_settings *settings, double scale,
                       const lathe_tensor *gradient, void *velocity, lathe_tensor *weights) {
    const lathe_kernels *kernels = lathe_kernels_of(weights->dtype);
    kernels->scale(weights->count, settings->momentum, velocity, velocity);
    kernels->axpy(weights->count, scale, gradient->data, velocity);
    if (settings->weight_decay > 0)
        kernels->axpy(weights->count, settings->weight_decay, weights->data, velocity);
    kernels->axpy(weights->count, -settings->lr, velocity, weights->data);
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
    for (size_t i = 0; i < optimizer->parameters->count; i++) {
        lathe_tensor *weights = optimizer->parameters->items[i];
        const lathe_named_array *moments = &optimizer->state.items[1 + i * arrays_each(optimizer)];
        if (optimizer->settings.kind == LATHE_SGD)
            sgd_update(&optimizer->settings, scale, gradients[i], moments[0].array.data, weights);
        else
            lathe_kernels_of(weights->dtype)
                ->adam(weights->count, &update, gradients[i]->data, moments[0].array.data,
                       moments[1].array.data, weights->data);
    }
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
