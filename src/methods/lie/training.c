#include "methods/lie/training.h"

#include "base/clock.h"
#include "methods/lie/network.h"
#include "nn/optimizer.h"
#include "run/name_list.h"
#include "run/need.h"

#include <math.h>

static const double mlp_lr = 0.003;

bool lathe_lie_has_baseline(const lathe_config *config, const char *name) {
    return lathe_name_list_has(config, "baselines", name) && lathe_config_int(config, "steps") > 0;
}

bool lathe_lie_start_from_weights(lathe_run *run, lathe_parameters *parameters) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, "weights");
    lathe_safetensors file = {0};
    if (path && lathe_lie_weights_open(context, &file, path, config->task->name))
        lathe_lie_weights_load(context, &file, parameters);
    lathe_safetensors_close(&file);
    return lathe_ok(context);
}

void lathe_lie_emit(lathe_run *run, void (*emit)(lathe_run *, const char *, double),
                    const char *name, bool conjugated, const char *suffix, double value) {
    char *whole = lathe_format("%s%s%s", name, conjugated ? "_conj" : "", suffix);
    emit(run, whole, value);
    free(whole);
}

/* Learners have tensors of the same names, so each is kept under its suffix. */
static void keep_as(lathe_run *run, const char *suffix, const lathe_state *state) {
    for (size_t i = 0; i < state->count; i++) {
        char *name = lathe_format("model%s.%s", suffix, state->items[i].name);
        lathe_keep(run, name, state->items[i].array);
        free(name);
    }
}

static void take_step(lathe_run *run, const lathe_lie_training *training,
                      lathe_optimizer *const *adams, double decay) {
    lathe_context *context = lathe_run_context(run);
    for (int i = 0; i < training->count && adams[i]; i++) {
        const lathe_lie_learner *learner = &training->learners[i];
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_rng rng = lathe_random(run, "batch");
        adams[i]->settings.lr =
            decay * (learner->is_mlp ? mlp_lr : lathe_config_number(lathe_run_config(run), "lr"));
        int64_t batch = lathe_config_int(lathe_run_config(run), "batch");
        double loss = lathe_optimizer_minimize(context, adams[i],
                                               training->loss(training->user, i, batch, &rng));
        lathe_scope_close(context, scope);
        if (i == 0 && !isfinite(loss))
            lathe_fail(&context->error, LATHE_FAILED,
                       "the loss is not finite. relu is cubic and bracket is quadratic, so large "
                       "numbers overflow: lower lr, use fewer layers, or rescale all the data by "
                       "one factor, to about 1");
        lathe_lie_emit(run, lathe_log_series, "loss", false, learner->suffix, loss);
    }
}

static void take_steps(lathe_run *run, const lathe_lie_training *training,
                       lathe_optimizer *const *adams) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    double looked = lathe_clock(), cost = 0;
    for (int64_t step; lathe_step(run, lathe_config_int(config, "steps"), &step);) {
        int64_t steps = lathe_config_int(config, "steps");
        take_step(run, training, adams, (1 + cos(M_PI * (double)step / (double)steps)) / 2);
        lathe_arena_mark scope = lathe_scope_open(context);
        bool before = lathe_no_grad(context, true);
        if ((step % (steps / 25 + 10) == 0 || step == steps - 1) && lathe_ok(context))
            training->measure(training->user);
        /* Drawing gets a quarter of a paced run's time, and a twentieth of any other's. */
        bool paced = lathe_config_number(config, "pace") > 0;
        double now = lathe_clock();
        if (((paced && step == 0) || now - looked > fmax(0.4, cost * (paced ? 3 : 20))) &&
            lathe_ok(context)) {
            training->look(training->user);
            looked = lathe_clock();
            cost = looked - now;
        }
        lathe_no_grad(context, before);
        lathe_scope_close(context, scope);
    }
}

typedef struct {
    lathe_context *context;
    const lathe_lie_training *training;
} rehearsal;

static void rehearse_step(void *user, int64_t batch) {
    const rehearsal *self = user;
    lathe_rng rng = lathe_rng_seeded(0, "rehearsal");
    lathe_parameters_grad(self->context, &self->training->learners->parameters,
                          self->training->loss(self->training->user, 0, batch, &rng), false);
}

static bool steps_fit(lathe_run *run, const lathe_lie_training *training) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    if (!lathe_config_int(config, "steps"))
        return true;
    double bytes = lathe_rehearse(context, lathe_config_int(config, "batch"), rehearse_step,
                                  &(rehearsal){context, training});
    bytes += 2.0 * sizeof(double) * (double)lathe_parameters_size(&training->learners->parameters);
    return lathe_need(run, bytes, "batch,points,window,arch");
}

bool lathe_lie_train(lathe_run *run, const lathe_lie_training *training) {
    lathe_context *context = lathe_run_context(run);
    lathe_optimizer *adams[LATHE_LIE_MOST_LEARNERS] = {0};
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAM, mlp_lr);
    settings.clip_norm = 1;
    if (!steps_fit(run, training))
        return false;
    lathe_stage_open(run, "train");
    for (int i = 0; i < training->count; i++)
        keep_as(run, training->learners[i].suffix, &training->learners[i].parameters.state);
    if (lathe_stage_enter(run)) {
        for (int i = 0; i < training->count; i++)
            if ((adams[i] =
                     lathe_optimizer_new(context, &training->learners[i].parameters, settings)))
                keep_as(run, training->learners[i].suffix, &adams[i]->state);
        if (lathe_ok(context))
            take_steps(run, training, adams);
    }
    lathe_stage_close(run);
    for (int i = 0; i < training->count; i++)
        lathe_optimizer_free(adams[i]);
    return lathe_ok(context);
}
