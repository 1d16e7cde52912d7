/* VaLLA's training loop: live keys, early stopping and series. */
#include "methods/valla/study.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>

enum { CHECK_EVERY = 100, PATIENCE = 5, WARM_UP = 2000 };

/* All doubles, to be kept whole. */
typedef struct {
    double prior_std, noise_var, alpha, tune; /* the keys as last seen */
    double best_nll, best_step, misses, steps;
} progress;

typedef struct {
    lathe_valla_study *study;
    progress so_far;
    lathe_tensor *best; /* the parameters at the best check, as one vector */
    lathe_json *timing; /* not an array, since equal runs must keep equal arrays */
} trainer;

static lathe_tensor *flattened(const trainer *self) {
    const lathe_parameters *parameters = &self->study->posterior.parameters;
    return lathe_parameters_flatten(self->study->context, parameters, parameters->items);
}

static double validation_nll(const trainer *self) {
    lathe_valla_study *study = self->study;
    lathe_valla_rows rows = study->problem.validation;
    lathe_arena_mark scope = lathe_scope_open(study->context);
    lathe_valla_belief belief =
        lathe_valla_believe(study->context, &study->problem.model, &study->posterior, NULL);
    lathe_valla_prediction prediction;
    double nll = lathe_valla_predict(study->context, &belief, rows.x, NULL, &prediction)
                     ? lathe_valla_score(&prediction, rows.y, study->network.scaling.y_std).nll
                     : NAN;
    lathe_scope_close(study->context, scope);
    return nll;
}

static void check(trainer *self) {
    lathe_context *context = self->study->context;
    progress *so_far = &self->so_far;
    double nll = validation_nll(self);
    lathe_log_series(self->study->run, "val_nll", nll);
    so_far->misses = nll < so_far->best_nll ? 0 : so_far->misses + 1;
    if (so_far->misses > 0)
        return;
    so_far->best_nll = nll;
    so_far->best_step = so_far->steps;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor_assign(context, self->best, flattened(self));
    lathe_scope_close(context, scope);
}

static bool has_changed(const lathe_config *config, const char *key, double *seen) {
    double now = lathe_same(key, "tune") ? lathe_config_bool(config, key)
                                         : lathe_json_get_number(config->values, key, *seen);
    bool changed = now != *seen;
    *seen = now;
    return changed;
}

/* An edit of the objective starts early stopping afresh, which would otherwise undo it. */
static void follow_keys(trainer *self) {
    const lathe_config *config = self->study->config;
    lathe_valla_posterior *posterior = &self->study->posterior;
    progress *so_far = &self->so_far;
    bool prior = has_changed(config, "prior_std", &so_far->prior_std);
    bool noise = has_changed(config, "noise_var", &so_far->noise_var);
    bool alpha = has_changed(config, "alpha", &so_far->alpha);
    bool tune = has_changed(config, "tune", &so_far->tune);
    if (prior)
        lathe_tensor_set(posterior->log_prior_std, 0, log(so_far->prior_std));
    if (noise)
        lathe_tensor_set(posterior->log_noise_var, 0, log(so_far->noise_var));
    if (prior || noise || alpha || tune) {
        so_far->best_nll = INFINITY;
        so_far->misses = 0;
    }
}

static void take_step(trainer *self, lathe_optimizer *adam) {
    lathe_valla_study *study = self->study;
    lathe_run *run = study->run;
    follow_keys(self);
    adam->settings.lr = lathe_config_number(study->config, "lr");
    /* Bunched points set off slowly enough to be watched, and Adam soon forgets their first, huge
     * gradients. */
    if (lathe_config_is(study->config, "start", "bunched")) {
        adam->settings.lr *= fmin(1, pow((self->so_far.steps + 1) / WARM_UP, 2));
        adam->settings.beta2 = 0.99;
    }
    lathe_valla_step_settings settings = {lathe_config_int(study->config, "batch"),
                                          self->so_far.alpha, self->so_far.tune != 0};
    lathe_rng rng = lathe_random(run, "batch");
    double kl,
        objective = lathe_valla_step(study->context, &study->problem.model, &study->posterior, adam,
                                     study->problem.fitting, settings, &rng, &kl);
    lathe_log_series(run, "objective", objective);
    lathe_log_series(run, "kl", kl);
    lathe_log_series(run, "prior_std", exp(lathe_tensor_at(study->posterior.log_prior_std, 0)));
    if (!study->data.classifies)
        lathe_log_series(run, "noise_var", exp(lathe_tensor_at(study->posterior.log_noise_var, 0)));
    if (!isfinite(objective)) /* under the name at which the engine halts */
        lathe_log_series(run, "loss", objective);
    else if ((int64_t)++self->so_far.steps % CHECK_EVERY == 0 && study->problem.validation.x)
        check(self);
}

static void loop(trainer *self) {
    lathe_valla_study *study = self->study;
    lathe_optimizer *adam = lathe_optimizer_new(study->context, &study->posterior.parameters,
                                                lathe_optimizer_defaults(LATHE_ADAM, 0));
    if (!adam)
        return;
    lathe_keep_state(study->run, &adam->state);
    lathe_valla_show_frame(study);
    for (int64_t step;
         lathe_step(study->run,
                    self->so_far.misses < PATIENCE ? lathe_config_int(study->config, "steps") : 0,
                    &step);) {
        double start = lathe_clock();
        take_step(self, adam);
        lathe_json_replace(&self->timing, lathe_json_number(lathe_json_to_number(self->timing, 0) +
                                                            lathe_clock() - start));
        if (lathe_throttle_due(study->run, &study->frames))
            lathe_valla_show_frame(study);
    }
    lathe_optimizer_free(adam);
}

/* Draws the points together, to a tenth of their distance from their mean. */
static lathe_tensor *bunched(lathe_context *context, lathe_tensor *z) {
    lathe_tensor *mean = lathe_op_mean(context, z, 0, true);
    return lathe_op_add(context, mean,
                        lathe_op_scale(context, lathe_op_sub(context, z, mean), 0.1));
}

bool lathe_valla_train(lathe_valla_study *study, double *ms_per_step, double *seconds) {
    lathe_run *run = study->run;
    const lathe_valla_problem *problem = &study->problem;
    lathe_tensor *z, *z_class;
    lathe_valla_start_points(study, "centres", problem->fitting, &z, &z_class);
    if (lathe_config_is(study->config, "start", "bunched"))
        z = bunched(study->context, z);
    if (lathe_stopping(run) ||
        !lathe_valla_posterior_make(study->context, &study->posterior, z, z_class, NULL,
                                    problem->prior_std, problem->noise_var))
        return false;
    trainer self = {study,
                    .so_far = {problem->prior_std, problem->noise_var, .best_nll = INFINITY}};
    self.best = lathe_tensor_detach(study->context, flattened(&self));
    lathe_stage_open(run, "valla");
    lathe_keep_state(run, &study->posterior.parameters.state);
    lathe_keep(run, "best", lathe_tensor_array(self.best));
    lathe_keep(run, "progress",
               lathe_vector(LATHE_F64, &self.so_far, sizeof self.so_far / sizeof(double)));
    lathe_keep_json(run, "seconds", &self.timing);
    if (lathe_stage_enter(run))
        loop(&self);
    lathe_stage_close(run);

    *seconds = lathe_json_to_number(self.timing, 0);
    *ms_per_step = 1e3 * *seconds / fmax(self.so_far.steps, 1);
    lathe_json_free(self.timing);
    if (isfinite(self.so_far.best_nll) && !(validation_nll(&self) <= self.so_far.best_nll)) {
        lathe_parameters_assign(study->context, &study->posterior.parameters, self.best);
        lathe_log(run, "kept VaLLA's step %.0f of %.0f, where the validation NLL was least",
                  self.so_far.best_step, self.so_far.steps);
    }
    return lathe_ok(study->context);
}
