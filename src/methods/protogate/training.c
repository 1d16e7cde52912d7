#include "methods/protogate/training.h"

#include "methods/protogate/validation.h"
#include "methods/protogate/views.h"
#include "run/need.h"
#include "run/throttle.h"

#include <math.h>

enum { EPOCHS_A_CHECK = 50, LOSS_POINTS = 400, SCORE_POINTS = 80 };

/* The defaults come first, and so win ties. */
static const double TUNED_LAMBDAS[] = {2e-4, 1e-4, 4e-4, 6e-4};
static const double TUNED_KS[] = {3, 5, 4, 2, 1};

/* The best weights so far, by the loss on the validation rows. Its terms are kept apart so that it
 * can be weighed again after an edit to a lambda. All doubles, to be kept as one array. */
typedef struct {
    lathe_protogate_terms terms;
    double tau, sigma, k; /* under which it was measured; 0 until there is one */
    double step;
} record;

/* One stage of training. */
typedef struct {
    lathe_protogate_fitting *fitting;
    lathe_split_rows rows; /* of the model's: `test` are for validation */
    lathe_protogate_stepper stepper;
    lathe_state weights, best; /* the model's arrays, and copies of them */
    record record;
    lathe_throttle throttle;
} training;

static void copy_state(const lathe_state *to, const lathe_state *from) {
    for (size_t i = 0; i < to->count; i++)
        memcpy(to->items[i].array.data, from->items[i].array.data,
               lathe_array_bytes(&to->items[i].array));
}

static void validate(training *self, int64_t step) {
    lathe_protogate_settings now = lathe_protogate_settings_of(self->fitting);
    const record *best = &self->record;
    lathe_protogate_terms terms = lathe_protogate_measure(self->fitting, self->rows);
    double loss = lathe_protogate_total(terms, &now);
    lathe_log_series(self->fitting->run, "loss_validation", loss);
    bool comparable = best->tau == now.tau && best->sigma == now.sigma && best->k == (double)now.k;
    if (comparable && !(loss < lathe_protogate_total(best->terms, &now)))
        return;
    self->record = (record){terms, now.tau, now.sigma, (double)now.k, (double)step + 1};
    copy_state(&self->best, &self->weights);
}

static bool has_test(const lathe_protogate_fitting *fitting) {
    const lathe_protogate_trial *trial = fitting->trial;
    return trial->asked != trial->known || trial->fold;
}

static void answer(lathe_protogate_fitting *fitting) {
    lathe_protogate_model *model = &fitting->model;
    lathe_protogate_settings settings = lathe_protogate_settings_of(fitting);
    model->k = settings.k;
    fitting->trial->lambda_global = settings.lambda_global;
    lathe_protogate_model_refresh(model);
    lathe_protogate_trial_answer(lathe_run_context(fitting->run), fitting->trial, model,
                                 has_test(fitting) ? &fitting->tested : &model->prototypes);
}

/* Steps between looks at the trial, by shapes alone, so that looking is a small part of the work.
 */
static int64_t steps_a_look(const training *self, int64_t steps) {
    const lathe_protogate_fitting *fitting = self->fitting;
    double hidden = (double)fitting->model.network.stride, batch = (double)self->stepper.batch;
    double known = (double)fitting->model.train.count;
    double asked = (double)fitting->trial->rows.test.count;
    double look = (known + asked) * (2 * hidden + 150) + 8 * known * asked;
    return (int64_t)ceil(
        fmax((double)steps / SCORE_POINTS, 10 * look / batch / (5 * hidden + 250)));
}

static void watch(training *self, int64_t step, int64_t steps) {
    lathe_protogate_fitting *fitting = self->fitting;
    lathe_run *run = fitting->run;
    bool logs = step % steps_a_look(self, steps) == 0 || step + 1 == steps;
    bool shows = lathe_throttle_due(run, &self->throttle);
    if (!logs && !shows)
        return;
    answer(fitting);
    const double *scores = fitting->trial->scores;
    if (logs)
        lathe_log_series(run, "mean_selected", scores[LATHE_PROTOGATE_SELECTED]);
    if (logs && has_test(fitting) && !isnan(scores[LATHE_PROTOGATE_BALANCED]))
        lathe_log_series(run, "balanced_accuracy", scores[LATHE_PROTOGATE_BALANCED]);
    if (shows && lathe_ok(lathe_run_context(run))) {
        lathe_protogate_explain(fitting->trial, &fitting->model);
        lathe_protogate_show_samples(run, (lathe_protogate_trials){fitting->trial, 1}, step + 1);
        lathe_throttle_wait(&self->throttle, 1.0 / 15, 5);
    }
}

static void take_step(training *self, int64_t step, int64_t steps) {
    lathe_protogate_fitting *fitting = self->fitting;
    lathe_run *run = fitting->run;
    lathe_protogate_settings settings = lathe_protogate_settings_of(fitting);
    lathe_rng rng = lathe_random(run, "batch");
    if (fitting->model.head.parameters.count)
        lathe_protogate_step_with_head(lathe_run_context(run), &self->stepper, &fitting->model.head,
                                       &settings, &rng);
    else
        lathe_protogate_step(&self->stepper, &settings, &rng);
    lathe_protogate_terms terms = self->stepper.terms;
    double loss = lathe_protogate_total(terms, &settings);
    bool last = step + 1 == steps;
    if (last || step % (steps / LOSS_POINTS + 1) == 0 || !isfinite(loss)) {
        lathe_log_series(run, "loss", loss);
        lathe_log_series(run, "loss_prediction", terms.prediction);
        lathe_log_series(run, "loss_global", settings.lambda_global * terms.weights);
        lathe_log_series(run, "loss_local", settings.lambda_local * terms.open);
    }
    int64_t epoch = (self->rows.train.count - 1) / self->stepper.batch + 1;
    if (self->best.count && (last || (step + 1) % (EPOCHS_A_CHECK * epoch) == 0))
        validate(self, step);
    watch(self, step, steps);
}

static void keep_best(training *self) {
    lathe_run *run = self->fitting->run;
    lathe_context *context = lathe_run_context(run);
    for (size_t i = 0; i < self->weights.count; i++) {
        lathe_array copy = self->weights.items[i].array;
        char *name = lathe_format("best.%s", self->weights.items[i].name);
        copy.data = lathe_protogate_zeros(&context->arena, lathe_array_count(&copy), sizeof(float),
                                          &context->error);
        lathe_state_add(&self->best, name, copy);
        free(name);
    }
    lathe_keep_state(run, &self->best);
    lathe_keep(run, "record",
               lathe_vector(LATHE_F64, &self->record, sizeof(record) / sizeof(double)));
}

static void run_loop(training *self) {
    lathe_protogate_fitting *fitting = self->fitting;
    lathe_protogate_model *model = &fitting->model;
    lathe_run *run = fitting->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = fitting->config;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_protogate_stepper_make(&self->stepper, &model->network, model->prototypes.z,
                                 model->train.labels, self->rows.train.items,
                                 self->rows.train.count, lathe_config_int(config, "batch"),
                                 &context->arena, &context->error);
    if (lathe_config_number(config, "val_fraction") > 0)
        keep_best(self);
    for (int64_t t; lathe_step(run, lathe_config_int(config, "steps"), &t);)
        take_step(self, t, lathe_config_int(config, "steps"));
    if (self->record.step > 0 && lathe_ok(context)) {
        copy_state(&self->weights, &self->best);
        lathe_log(run, "kept the weights of step %.0f, which had the lowest validation loss",
                  self->record.step);
    }
    lathe_state_free(&self->best);
    lathe_scope_close(context, scope);
}

/* Gives the model first weights, and lists them. */
static lathe_state start_weights(lathe_protogate_fitting *fitting) {
    lathe_protogate_model *model = &fitting->model;
    lathe_rng rng = lathe_random(fitting->run, "weights");
    lathe_state weights = {0};
    lathe_protogate_network_start(&model->network, &rng);
    lathe_state_add(&weights, "network",
                    lathe_vector(LATHE_F32, model->network.w1, model->network.size));
    lathe_parameters_free(&model->head.parameters);
    model->head = (lathe_protogate_classifier){0};
    if (lathe_config_is(fitting->config, "head", "mlp"))
        lathe_protogate_classifier_make(lathe_run_context(fitting->run), &model->head,
                                        model->train.width, (int64_t)model->train.classes.count,
                                        &rng);
    const lathe_state *head = &model->head.parameters.state;
    for (size_t i = 0; i < head->count; i++)
        lathe_state_add(&weights, head->items[i].name, head->items[i].array);
    return weights;
}

/* Trains in the stage that is open. Its outputs are the weights or, for tuning, `score`. */
static void train_stage(lathe_protogate_fitting *fitting, lathe_split_rows rows, double *score) {
    lathe_run *run = fitting->run;
    training self = {.fitting = fitting, .rows = rows, .weights = start_weights(fitting)};
    if (score)
        lathe_keep(run, "score", lathe_vector(LATHE_F64, score, 1));
    else
        lathe_keep_state(run, &self.weights);
    if (lathe_stage_enter(run)) {
        if (score)
            lathe_keep_state(run, &self.weights);
        run_loop(&self);
        if (score)
            *score = lathe_protogate_validation_score(fitting, rows);
    }
    lathe_state_free(&self.weights);
    lathe_stage_close(run);
}

/* Without gates there is no lambda_global to choose, and with an MLP for a head, no k. */
static size_t lambdas_tried(const lathe_config *config) {
    return lathe_config_is(config, "gates", "on") ? LATHE_COUNT(TUNED_LAMBDAS) : 1;
}

static size_t pairs_tried(const lathe_config *config) {
    return lambdas_tried(config) *
           (lathe_config_is(config, "head", "mlp") ? 1 : LATHE_COUNT(TUNED_KS));
}

/* k is part of the loss as well as of the vote, so each pair has a training of its own. */
static void tune(lathe_protogate_fitting *fitting, bool gated) {
    double fraction = lathe_config_number(fitting->config, "val_fraction");
    double best = -1, choice[2] = {0};
    lathe_split_rows rows = {0};
    size_t lambdas = lambdas_tried(fitting->config), pairs = pairs_tried(fitting->config);
    lathe_protogate_hold_out(fitting, &rows, fraction > 0 ? fraction : 0.2);
    for (size_t n = 0; n < pairs && !lathe_stopping(fitting->run) && rows.test.count; n++) {
        double score = 0;
        fitting->tuned[0] = TUNED_LAMBDAS[n % lambdas];
        fitting->tuned[1] = TUNED_KS[n / lambdas];
        if (gated) {
            lathe_stage_open(fitting->run, "tune%zu", n + 1);
            train_stage(fitting, rows, &score);
        } else {
            score = lathe_protogate_validation_score(fitting, rows);
        }
        if (score > best + 1e-12) {
            best = score;
            memcpy(choice, fitting->tuned, sizeof choice);
        }
    }
    memcpy(fitting->tuned, choice, sizeof choice);
    lathe_log(fitting->run, "chose lambda_global %g and k %g: balanced accuracy %.3f in validation",
              choice[0], choice[1], best);
    lathe_split_free(&rows);
}

static bool prepare(lathe_protogate_fitting *fitting, bool gated, lathe_error *error) {
    lathe_protogate_model *model = &fitting->model;
    lathe_protogate_samples tested = {0};
    const lathe_protogate_trial *trial = fitting->trial;
    bool ok =
        lathe_protogate_model_make(model, gated ? lathe_config_int(fitting->config, "hidden") : 1,
                                   error) &&
        (!has_test(fitting) ||
         (lathe_protogate_samples_take(&tested, trial->asked, trial->rows.test, error) &&
          lathe_protogate_standardise(model, &tested, &fitting->tested, &model->arena, error)));
    lathe_protogate_samples_free(&tested);
    if (ok && !gated)
        lathe_protogate_network_open(&model->network);
    return ok;
}

/* The network, its best copy and a step's work; and the rows, with their gates. */
static double bytes_needed(const lathe_protogate_fitting *fitting) {
    double rows = (double)fitting->model.train.count;
    double hidden = lathe_config_number(fitting->config, "hidden");
    return sizeof(float) * (double)fitting->model.train.width * (8 * hidden + 4 * rows);
}

bool lathe_protogate_train(lathe_protogate_fitting *fitting) {
    lathe_run *run = fitting->run;
    bool gated = lathe_config_is(fitting->config, "gates", "on");
    if ((gated && !lathe_need(run, bytes_needed(fitting), "hidden,data")) ||
        !prepare(fitting, gated, lathe_run_error(run)))
        return false;
    if (lathe_config_bool(fitting->config, "tune"))
        tune(fitting, gated);
    lathe_split_rows rows = {0};
    if (gated && !lathe_stopping(run) &&
        lathe_protogate_hold_out(fitting, &rows,
                                 lathe_config_number(fitting->config, "val_fraction"))) {
        lathe_stage_open(run, "gates");
        train_stage(fitting, rows, NULL);
    }
    lathe_split_free(&rows);
    if (!lathe_ok(lathe_run_context(run)))
        return false;
    answer(fitting);
    lathe_protogate_explain(fitting->trial, &fitting->model);
    return lathe_ok(lathe_run_context(run));
}

int64_t lathe_protogate_training_steps(const lathe_config *config) {
    int64_t stages = 1 + (lathe_config_bool(config, "tune") ? (int64_t)pairs_tried(config) : 0);
    return lathe_config_is(config, "gates", "on") ? stages * lathe_config_int(config, "steps") : 0;
}
