/* protogate.cv: stratified cross-validation, with the baselines on the same folds. Each fold is a
 * stage, whose outputs are its trial; its model is gone once it has answered. */
#include "methods/protogate/report.h"
#include "methods/protogate/tasks.h"
#include "methods/protogate/training.h"
#include "methods/protogate/views.h"
#include "run/need.h"

static const lathe_param params[] = {
    {"folds", LATHE_INTEGER, "5", "parts of the table, each held out once",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[2,1000]", .smoke = "3"},
    {"repeats", LATHE_INTEGER, "1", "times to cross-validate, each on other folds", LATHE_FRESH,
     .range = "[1,100]", .paper = "5"},
    {0},
};

typedef struct {
    lathe_run *run;
    lathe_protogate_samples samples;
    lathe_protogate_trial *trials; /* [count], repeat by repeat */
    int folds, count;
} study;

static bool make_trials(study *self, lathe_error *error) {
    const lathe_config *config = lathe_run_config(self->run);
    const lathe_protogate_samples *samples = &self->samples;
    /* Every repeat keeps each row's gates and neighbours, and so does its finished stage. */
    double kept = (double)samples->count * ((double)samples->width * sizeof(float) +
                                            2 * sizeof(double) * LATHE_PROTOGATE_MOST_K);
    if (!lathe_need(self->run, 2 * kept * lathe_config_number(config, "repeats"), "repeats,data"))
        return false;
    lathe_rows all = lathe_rows_range(0, samples->count);
    int64_t steps = 0;
    for (int t = 0; t < self->count && !error->code; t++) {
        lathe_protogate_trial *trial = &self->trials[t];
        int repeat = t / self->folds, fold = t % self->folds;
        /* split_seed is under 2^53, so no repeat has the folds of another seed. */
        uint64_t seed = (uint64_t)lathe_config_int(config, "split_seed") + ((uint64_t)repeat << 53);
        lathe_split_rows rows;
        if (!lathe_split_fold(&rows, all, samples->labels, samples->groups, self->folds, fold, seed,
                              error))
            break;
        lathe_protogate_trial_make(trial, samples, samples, rows, error);
        lathe_protogate_check_k(config, rows.train.count, error);
        trial->repeat = repeat + 1;
        trial->fold = fold + 1;
        steps += lathe_protogate_training_steps(config) +
                 lathe_protogate_baseline_steps(config, rows.train.count,
                                                (int64_t)samples->classes.count);
    }
    lathe_expect_steps(self->run, steps);
    free(all.items);
    return !error->code;
}

static void run_fold(study *self, lathe_protogate_trial *trial) {
    lathe_run *run = self->run;
    if (self->count > self->folds)
        lathe_stage_open(run, "repeat%d-fold%d", trial->repeat, trial->fold);
    else
        lathe_stage_open(run, "fold%d", trial->fold);
    lathe_protogate_trial_keep(run, trial);
    if (lathe_stage_enter(run)) {
        lathe_protogate_fitting fitting = {run, lathe_run_config(run), .trial = trial};
        if (lathe_protogate_samples_take(&fitting.model.train, &self->samples, trial->rows.train,
                                         lathe_run_error(run)) &&
            lathe_protogate_train(&fitting))
            lathe_protogate_baselines(&fitting);
        lathe_protogate_model_free(&fitting.model);
        if (!lathe_stopping(run) && lathe_ok(lathe_run_context(run)))
            lathe_log(run, "fold %d: balanced accuracy %.3f with %.1f features a row", trial->fold,
                      trial->scores[LATHE_PROTOGATE_BALANCED],
                      trial->scores[LATHE_PROTOGATE_SELECTED]);
        if (trial->repeat > 1) /* the views show each row once */
            lathe_json_replace(&trial->explanations, NULL);
    }
    lathe_stage_close(run);
}

static void report_so_far(study *self, int finished) {
    lathe_protogate_trials trials = {self->trials, finished};
    lathe_protogate_report_scores(self->run, trials);
    lathe_protogate_show_scores(self->run, trials);
    if (finished <= self->folds || finished % self->folds == 0 || lathe_stopping(self->run))
        lathe_protogate_show_features(self->run, trials);
}

static void report(study *self, int finished) {
    lathe_run *run = self->run;
    if (!finished)
        lathe_warn(run, "stopped in the first fold: the scores are of its weights so far");
    else if (finished < self->count)
        lathe_warn(run, "stopped: the scores are of %d of the %d folds", finished, self->count);
    lathe_protogate_trials trials = {self->trials, finished ? finished : 1};
    if (lathe_stopping(run))
        report_so_far(self, trials.count);
    lathe_protogate_report_gates(run, trials,
                                 lathe_config_is(lathe_run_config(run), "gates", "on"));
    lathe_protogate_report_counts(run, &self->samples, self->folds);
    lathe_protogate_write_folds(run, trials);
    lathe_protogate_write_predictions(run, trials);
    lathe_protogate_write_features(run, trials);
    trials.count = trials.count < self->folds ? trials.count : self->folds;
    lathe_protogate_show_samples(run, trials, 0);
}

static void cross_validate(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_context *context = lathe_run_context(run);
    study self = {.run = run, .folds = (int)lathe_config_int(config, "folds")};
    self.count = self.folds * (int)lathe_config_int(config, "repeats");
    self.trials = lathe_alloc((size_t)self.count, sizeof *self.trials);
    int finished = 0;
    if (lathe_protogate_read(run, "data", NULL, &self.samples) &&
        lathe_protogate_check_classes(run, &self.samples, self.folds) &&
        make_trials(&self, &context->error))
        while (finished < self.count) {
            run_fold(&self, &self.trials[finished]);
            if (lathe_stopping(run) || !lathe_ok(context))
                break;
            report_so_far(&self, ++finished);
        }
    if (lathe_ok(context))
        report(&self, finished);
    for (int t = 0; t < self.count; t++)
        lathe_protogate_trial_free(&self.trials[t]);
    free(self.trials);
    lathe_protogate_samples_free(&self.samples);
}

/* The keys as they ended, steering included. */
static lathe_json *settings_to_fit(const lathe_config *config, const lathe_json *results,
                                   const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (value, config->values) {
        const lathe_param *param = lathe_task_param(&lathe_protogate_fit_task, value->key, NULL);
        if (param && !(param->flags & LATHE_ENGINE) && param->type != LATHE_OUTPUT &&
            ((param->flags & LATHE_LIVE) || lathe_json_get(config->given, value->key)))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    }
    return settings;
}

const lathe_task lathe_protogate_cv_task = {
    .name = "protogate.cv",
    .summary = "cross-validate ProtoGate beside simple baselines",
    .params = (const lathe_param *const[]){lathe_protogate_data_params, params,
                                           lathe_protogate_training_params,
                                           lathe_protogate_layout_params, NULL},
    .views = lathe_protogate_training_views,
    .headline = "balanced_accuracy",
    .higher_is_better = true,
    .prepare = lathe_protogate_prepare,
    .allow_edit = lathe_protogate_allow_edit,
    .run = cross_validate,
    .handoffs = (const lathe_handoff[]){{"protogate.fit", "fit on all rows", settings_to_fit}, {0}},
};
