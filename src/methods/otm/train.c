/* The stages of a study. Every method ends in the same learner with the same budget of steps. */
#include "methods/otm/study.h"

#include "methods/otm/fill.h"
#include "methods/otm/forbid.h"
#include "methods/otm/plug_in.h"
#include "run/need.h"

#include <inttypes.h>
#include <math.h>

enum { EM_ROUNDS = 30 };

/* Forbidden edges. */

static bool apply_edits(lathe_otm_study *study, lathe_error *error) {
    const lathe_otm_data *data = study->data;
    int64_t d = data->d;
    lathe_replace(&study->forbid_edges, lathe_config_text(study->config, "forbid_edges"));
    lathe_replace(&study->allow_edges, lathe_config_text(study->config, "allow_edges"));
    memcpy(study->forbidden, study->in_file, (size_t)(d * d) * sizeof *study->forbidden);
    bool forbidden = lathe_otm_edges_apply("forbid_edges", study->forbid_edges, data, true,
                                           study->forbidden, error);
    bool allowed = lathe_otm_edges_apply("allow_edges", study->allow_edges, data, false,
                                         study->forbidden, forbidden ? error : NULL);
    for (int64_t i = 0; i < d; i++)
        for (int64_t j = 0; j < d; j++)
            study->blocked[i * d + j] = study->forbidden[i * d + j] || i == j ||
                                        data->moments[i].deviation == 0 ||
                                        data->moments[j].deviation == 0;
    return forbidden && allowed;
}

bool lathe_otm_follow_edits(lathe_otm_study *study) {
    if (lathe_same(study->forbid_edges, lathe_config_text(study->config, "forbid_edges")) &&
        lathe_same(study->allow_edges, lathe_config_text(study->config, "allow_edges")))
        return false;
    lathe_error slip = {0}; /* a mistyped name must not cost the run */
    if (!apply_edits(study, &slip))
        lathe_warn(study->run, "%s (that edge is passed over)", slip.message);
    return true;
}

static lathe_otm_shape shape_of(const lathe_otm_study *study) {
    const lathe_config *config = study->config;
    lathe_otm_shape shape = {lathe_config_int(config, "hidden"),
                             lathe_config_is(config, "discrepancy", "ot") ? LATHE_OTM_OT
                             : lathe_config_is(config, "discrepancy", "mmd")
                                 ? LATHE_OTM_MMD
                                 : LATHE_OTM_NO_DISCREPANCY};
    if (lathe_config_is(config, "model_type", "linear"))
        shape.hidden = 0;
    else if (!shape.hidden)
        shape.hidden = lathe_config_is(config, "schedule", "paper") ? study->data->d : 10;
    return shape;
}

/* A network for each column has `hidden` weights from every other: with their gradient, Adam's two
 * moments and a finished stage's copy. A dozen matrices of all pairs come on top, and two tables.
 */
static double bytes_needed(const lathe_otm_study *study) {
    double d = (double)study->data->d, hidden = (double)shape_of(study).hidden;
    return sizeof(double) *
           (d * d * (6 * fmax(hidden, 1) + 12) + 2 * d * (double)study->data->rows);
}

bool lathe_otm_study_open(lathe_otm_study *study, lathe_run *run, lathe_otm_data *data) {
    *study = (lathe_otm_study){run, lathe_run_context(run), lathe_run_config(run), .data = data};
    int64_t size = data->d * data->d;
    if (!lathe_need(run, bytes_needed(study), "hidden,columns,data") ||
        !(study->in_file = lathe_otm_zeros(study->context, 3 * size, sizeof(bool))))
        return false;
    study->forbidden = study->in_file + size;
    study->blocked = study->forbidden + size;
    return !lathe_config_has(study->config, "forbid") ||
           lathe_otm_data_read_graph(data, run, "forbid", study->in_file);
}

void lathe_otm_study_close(lathe_otm_study *study) {
    free(study->forbid_edges);
    free(study->allow_edges);
}

void lathe_otm_graph_of(const lathe_otm_study *study, const double *weights, double threshold,
                        double *graph) {
    int64_t d = study->data->d;
    for (int64_t i = 0; i < d * d; i++)
        graph[i] = study->blocked[i] ? 0 : weights[i];
    lathe_otm_threshold(d, graph, threshold);
    lathe_otm_break_cycles(d, graph);
}

/* The learner. */

/* How many times finer than 600 steps at 0.01 linear DAGMA goes, unless `steps` is given. That pace
 * finds the reference package's graphs on ten columns, but adds wrong edges on fifty with a few
 * parents each. Past 150 columns steps grow so dear that it returns to the short schedule. */
static double fineness(const lathe_otm_study *study) {
    double d = (double)study->data->d;
    if (lathe_config_has(study->config, "steps") ||
        !lathe_config_is(study->config, "learner", "dagma"))
        return 1;
    return fmax(fmin(fmin(d / 15, 500 / d), 10 / 3.), 1);
}

static double rate_of(const lathe_otm_study *study) {
    return lathe_json_get_number(study->config->values, "lr", 0.01 / fineness(study));
}

static lathe_otm_plan plan_of(const lathe_otm_study *study) {
    const lathe_config *config = study->config;
    return (lathe_otm_plan){
        lathe_config_is(config, "learner", "dagma")     ? LATHE_OTM_DAGMA
        : lathe_config_is(config, "learner", "notears") ? LATHE_OTM_NOTEARS
                                                        : LATHE_OTM_PLUG_IN,
        lathe_json_get_int(config->values, "steps", llround(600 * fineness(study))),
        lathe_config_is(config, "schedule", "paper"),
        study->blocked,
        lathe_otm_call_plug_in,
        study->run};
}

/* The boundary before a step of any stage. */
static bool next_step(lathe_otm_study *study, int64_t steps, int64_t *step) {
    bool more = lathe_step(study->run, steps, step);
    if (lathe_otm_follow_edits(study) && study->weights)
        lathe_otm_show_all(study);
    return more;
}

/* A stage that trains a new learner, which it returns, or NULL after a failure. */
static lathe_otm_learner *fit(lathe_otm_study *study, const char *stage, lathe_otm_sample sample,
                              bool watched) {
    lathe_run *run = study->run;
    const lathe_config *config = study->config;
    lathe_rng first = lathe_random_of(run, "", "start", 0); /* every method starts alike */
    lathe_otm_model *model = lathe_otm_model_new(study->context, sample, shape_of(study), &first);
    lathe_otm_learner *learner = lathe_otm_learner_new(study->context, model, plan_of(study));
    if (!learner)
        return NULL;
    int64_t steps = lathe_otm_plan_steps(&learner->plan);
    lathe_stage_open(run, "%s", stage);
    lathe_keep(run, "parameters", lathe_vector(LATHE_F64, model->parameters, model->size));
    lathe_keep(
        run, "progress",
        lathe_vector(LATHE_F64, &learner->progress, sizeof learner->progress / sizeof(double)));
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "memory", lathe_vector(LATHE_F64, learner->memory, learner->memory_size));
        for (int64_t t; next_step(study,
                                  learner->progress.finished != 0 ? 0
                                  : steps                         ? steps
                                                                  : INT64_MAX,
                                  &t);) {
            lathe_rng rng = lathe_random_at(run, "draws", lathe_otm_learner_draws(learner, t));
            lathe_otm_rates rates = {rate_of(study), lathe_config_number(config, "l1"),
                                     lathe_config_number(config, "eta")};
            lathe_otm_learner_step(learner, rates, &rng);
            if (watched)
                lathe_otm_watch(study, learner, t);
        }
    }
    lathe_stage_close(run);
    return lathe_ok(study->context) ? learner : NULL;
}

static lathe_otm_sample whole_sample(const lathe_otm_data *data) {
    return (lathe_otm_sample){data->rows, data->d, data->x, NULL};
}

void lathe_otm_train_main(lathe_otm_study *study) {
    const lathe_otm_data *data = study->data;
    if (!apply_edits(study, &study->context->error) || !lathe_otm_watch_start(study))
        return;
    lathe_settled(study->run, "steps", (double)plan_of(study).steps);
    lathe_settled(study->run, "lr", rate_of(study));
    if (shape_of(study).hidden)
        lathe_settled(study->run, "hidden", (double)shape_of(study).hidden);
    lathe_arena_mark mark = lathe_arena_here(&study->context->arena);
    const lathe_otm_learner *learner = fit(study, "otm", whole_sample(data), true);
    if (learner) {
        lathe_otm_model_weights(learner->model, study->weights);
        lathe_otm_model_fill(learner->model, data->rows, data->x, study->filled);
        for (int64_t i = 0; i < data->rows; i += study->stride)
            lathe_otm_copy(data->d, study->filled + i * data->d,
                           study->watched_filled + i / study->stride * data->d);
        study->h = learner->progress.h;
        study->forming = false;
        lathe_otm_follow_edits(study);
        lathe_otm_show_all(study);
    }
    lathe_arena_release(&study->context->arena, mark);
}

/* The methods. Each fills an outcome from stages inside its own. */

static void fit_into(lathe_otm_study *study, const char *stage, lathe_otm_sample sample,
                     double *weights, double *filled) {
    lathe_arena_mark mark = lathe_arena_here(&study->context->arena);
    const lathe_otm_learner *learner = fit(study, stage, sample, false);
    if (learner)
        lathe_otm_model_weights(learner->model, weights);
    if (learner && filled)
        lathe_otm_model_fill(learner->model, sample.rows, sample.x, filled);
    lathe_arena_release(&study->context->arena, mark);
}

static void run_otm(lathe_otm_study *study, lathe_otm_outcome *outcome) {
    const lathe_otm_data *data = study->data;
    double *filled = lathe_otm_numbers(study->context, data->rows * data->d);
    fit_into(study, "fit", whole_sample(data), outcome->weights, filled);
    outcome->rmse = filled ? lathe_otm_rmse(data, filled, 1) : NAN;
}

static void run_bootstrap(lathe_otm_study *study, lathe_otm_outcome *outcome) {
    const lathe_otm_data *data = study->data;
    lathe_rng rng = lathe_random(study->run, "rows");
    double *x = lathe_otm_numbers(study->context, data->rows * data->d);
    for (int64_t i = 0; x && i < data->rows; i++) {
        int64_t row = (int64_t)lathe_rng_below(&rng, (uint64_t)data->rows);
        lathe_otm_copy(data->d, data->x + row * data->d, x + i * data->d);
    }
    fit_into(study, "fit", (lathe_otm_sample){data->rows, data->d, x, NULL}, outcome->weights,
             NULL);
}

static void run_filler(lathe_otm_study *study, lathe_otm_filler_kind kind,
                       lathe_otm_outcome *outcome) {
    lathe_run *run = study->run;
    lathe_otm_sample sample = whole_sample(study->data);
    lathe_rng rng = lathe_random(run, "start");
    lathe_otm_filler *filler =
        lathe_otm_filler_new(study->context, kind, sample, 4 * plan_of(study).steps, &rng);
    if (!filler)
        return;
    lathe_stage_open(run, "fill");
    lathe_keep(run, "filled", lathe_vector(LATHE_F64, filler->filled, sample.rows * sample.width));
    if (lathe_stage_enter(run) && study->data->n_missing) {
        lathe_keep(run, "memory", lathe_vector(LATHE_F64, filler->memory, filler->memory_size));
        for (int64_t t; next_step(study, filler->steps, &t);) {
            rng = lathe_random(run, "draws");
            lathe_otm_filler_step(filler, t, &rng);
        }
    }
    lathe_stage_close(run);
    sample.x = filler->filled;
    outcome->rmse = lathe_otm_rmse(study->data, sample.x, 1);
    fit_into(study, "fit", sample, outcome->weights, NULL);
}

static void run_em_round(lathe_otm_study *study, lathe_otm_expectation *e, double *weights) {
    lathe_run *run = study->run;
    int64_t rows = e->sample.rows, d = e->sample.width;
    lathe_otm_expectation_assume(e, weights);
    lathe_stage_open(run, "expect");
    lathe_keep(run, "filled", lathe_vector(LATHE_F64, e->filled, rows * d));
    lathe_keep(run, "moment", lathe_vector(LATHE_F64, e->moment, d * d));
    if (lathe_stage_enter(run))
        for (int64_t t; next_step(study, e->steps, &t);)
            lathe_otm_expectation_step(e, t);
    lathe_stage_close(run);
    fit_into(study, "fit", (lathe_otm_sample){rows, d, e->filled, e->moment}, weights, NULL);
}

static void run_missdag(lathe_otm_study *study, lathe_otm_outcome *outcome) {
    lathe_run *run = study->run;
    int64_t d = study->data->d;
    lathe_otm_expectation *e = lathe_otm_expectation_new(study->context, whole_sample(study->data));
    for (int round = 1; e && round <= EM_ROUNDS; round++) {
        lathe_stage_open(run, "round%d", round);
        lathe_keep(run, "weights", lathe_vector(LATHE_F64, outcome->weights, d * d));
        lathe_keep(run, "moment", lathe_vector(LATHE_F64, e->moment, d * d));
        lathe_keep(run, "mean", lathe_vector(LATHE_F64, e->mean, d));
        lathe_keep(run, "rmse", lathe_vector(LATHE_F64, &outcome->rmse, 1));
        if (lathe_stage_enter(run)) {
            run_em_round(study, e, outcome->weights);
            lathe_otm_expectation_centre(e);
            outcome->rmse = lathe_otm_rmse(study->data, e->filled, 1);
        }
        lathe_stage_close(run);
    }
}

/* The rows of a table that have no gap; they go to `whole` unless that is NULL. */
static int64_t whole_rows(const lathe_otm_data *data, const double *x, double *whole) {
    int64_t count = 0;
    for (const double *row = x; row < x + data->rows * data->d; row += data->d) {
        if (isnan(lathe_kernels_of(LATHE_F64)->sum(data->d, row)))
            continue;
        if (whole)
            lathe_otm_copy(data->d, row, whole + count * data->d);
        count++;
    }
    return count;
}

static void run_on_whole_rows(lathe_otm_study *study, const double *x, lathe_otm_outcome *outcome) {
    const lathe_otm_data *data = study->data;
    double *whole = lathe_otm_numbers(study->context, data->rows * data->d);
    if (whole)
        fit_into(study, "fit", (lathe_otm_sample){whole_rows(data, x, whole), data->d, whole, NULL},
                 outcome->weights, NULL);
}

static bool can_run(const lathe_otm_study *study, const char *method) {
    const lathe_otm_data *data = study->data;
    if (lathe_same(method, "listwise") && whole_rows(data, data->x, NULL) < data->d + 2) {
        lathe_warn(study->run, "listwise is skipped: fewer than %" PRId64 " rows have no gap",
                   data->d + 2);
        return false;
    }
    if (lathe_same(method, "complete") &&
        (!data->complete || whole_rows(data, data->complete, NULL) < data->rows)) {
        lathe_warn(study->run, "the baseline complete is skipped: it needs a table with no gaps "
                               "as the key complete");
        return false;
    }
    return true;
}

static void run_method(lathe_otm_study *study, const char *method, lathe_otm_outcome *outcome) {
    static const char *const fillers[] = {"mean_impute", "iterative", "forest", "sinkhorn"};
    const lathe_otm_data *data = study->data;
    for (size_t kind = 0; kind < LATHE_COUNT(fillers); kind++)
        if (lathe_same(method, fillers[kind]))
            run_filler(study, (lathe_otm_filler_kind)kind, outcome);
    if (lathe_same(method, "otm"))
        run_otm(study, outcome);
    if (lathe_same(method, "bootstrap"))
        run_bootstrap(study, outcome);
    if (lathe_same(method, "missdag"))
        run_missdag(study, outcome);
    if (lathe_same(method, "listwise"))
        run_on_whole_rows(study, data->x, outcome);
    if (lathe_same(method, "complete")) {
        run_on_whole_rows(study, data->complete, outcome);
        outcome->rmse = lathe_otm_rmse(data, data->complete, 1);
    }
}

lathe_otm_outcome lathe_otm_train(lathe_otm_study *study, const char *method, int64_t turn) {
    lathe_run *run = study->run;
    int64_t d = study->data->d;
    lathe_otm_outcome outcome = {NULL, NAN, study->data->truth};
    if (!can_run(study, method) || !(outcome.weights = lathe_otm_numbers(study->context, d * d)))
        return outcome;
    apply_edits(study, NULL);
    lathe_stage_open(run, turn ? "%s%" PRId64 : "%s", method, turn + 1);
    lathe_keep(run, "weights", lathe_vector(LATHE_F64, outcome.weights, d * d));
    lathe_keep(run, "rmse", lathe_vector(LATHE_F64, &outcome.rmse, 1));
    if (lathe_stage_enter(run)) {
        lathe_arena_mark mark = lathe_arena_here(&study->context->arena);
        run_method(study, method, &outcome);
        lathe_arena_release(&study->context->arena, mark);
    }
    lathe_stage_close(run);
    if (lathe_stopping(run) || !lathe_ok(study->context))
        outcome.weights = NULL;
    return outcome;
}

int64_t lathe_otm_steps_of(const lathe_otm_study *study, const char *method) {
    lathe_otm_plan plan = plan_of(study);
    int64_t steps = lathe_otm_plan_steps(&plan);
    if (lathe_same(method, "missdag"))
        return EM_ROUNDS * steps;
    if (steps && lathe_listed("iterative,forest", method))
        return steps + 10 * study->data->d;
    return lathe_same(method, "sinkhorn") ? 2 * steps : steps;
}
