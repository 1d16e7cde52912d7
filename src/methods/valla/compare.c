/* valla.compare: VaLLA beside the other Laplace approximations, on the same network and rows. */
#include "methods/valla/tasks.h"

#include "base/clock.h"
#include "run/name_list.h"
#include "run/reporting.h"

#include <math.h>

#define METHODS LATHE_VALLA_BASELINES ",valla"
enum { MOST_METHODS = 9 };

static const lathe_param params[] = {
    {"methods", LATHE_TEXT, "map,lla,diag,kron,last,ella,valla", "any of " METHODS,
     LATHE_ESSENTIAL | LATHE_FRESH, .smoke = METHODS, .demo = METHODS},
    {"ella_samples", LATHE_INTEGER, "2000", "training rows that span ella's features",
     LATHE_FRESH | LATHE_LOG, .range = "[1,8000]"},
    {"ella_rank", LATHE_INTEGER, "20", "how many features ella keeps", LATHE_FRESH | LATHE_LOG,
     .range = "[1,8000]"},
    {"sampled_draws", LATHE_INTEGER, "64", "posterior samples that `sampled` finds",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e6]", .smoke = "8"},
    {"sampled_steps", LATHE_INTEGER, "500", "the most passes over the rows to find them",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e6]", .smoke = "20"},
    {0},
};

/* All doubles, to be kept whole. */
typedef struct {
    lathe_valla_scores scores;
    double prior_std, noise_var, done;
} outcome;

typedef struct {
    const char *name;
    outcome kept;
    double seconds;
} entry;

static bool prepare(lathe_config *config, lathe_error *error) {
    bool ok = (lathe_name_list_tidy(config, "methods") ||
               lathe_refuse(error, "methods: name at least one of " METHODS)) &&
              lathe_name_list_check(config, "methods", "method", METHODS, error);
    lathe_strings names = lathe_split(lathe_config_text(config, "methods"), ',');
    for (size_t i = 0; ok && i < names.count; i++)
        if (lathe_strings_find(&names, names.items[i]) != (long)i)
            ok = lathe_refuse(error, "methods: %s is there twice", names.items[i]);
    lathe_strings_free(&names);
    return ok && lathe_valla_prepare(config, error);
}

static void judge(lathe_valla_study *study, const lathe_valla_belief *belief, outcome *kept) {
    lathe_valla_prediction prediction;
    *kept = (outcome){lathe_valla_assess(study, belief, &prediction), belief->prior_std,
                      belief->noise_var, .done = 1};
}

/* `main`: whether the picture of uncertainty is this baseline's, for want of VaLLA's. */
static void run_baseline(lathe_valla_study *study, entry *own, bool main) {
    lathe_run *run = study->run;
    lathe_context *context = study->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *probed =
        lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(study->probes->shape[0]), 0);
    lathe_json *seconds = NULL;
    lathe_stage_open(run, "%s", own->name);
    lathe_keep(run, "outcome",
               lathe_vector(LATHE_F64, &own->kept, sizeof(outcome) / sizeof(double)));
    lathe_keep(run, "probed", lathe_tensor_array(probed));
    lathe_keep_json(run, "seconds", &seconds);
    if (lathe_stage_enter(run)) {
        lathe_strings notes = {0};
        lathe_valla_problem problem = study->problem;
        lathe_loop loop = lathe_run_loop(run);
        double start = lathe_clock();
        problem.notes = &notes;
        lathe_valla_belief belief = lathe_valla_baseline_named(own->name)(context, &loop, &problem);
        if (lathe_ok(context) && !lathe_stopping(run)) {
            judge(study, &belief, &own->kept);
            lathe_json_replace(&seconds, lathe_json_number(lathe_clock() - start));
            lathe_tensor_assign(context, probed, lathe_valla_probe(study, &belief));
        }
        if (context->error.code == LATHE_FAILED)
            lathe_error_at(&context->error, "%s", own->name);
        lathe_warn_each(run, &notes);
        lathe_strings_free(&notes);
    }
    lathe_stage_close(run);
    own->seconds = lathe_json_to_number(seconds, NAN);
    lathe_json_free(seconds);
    for (int as_main = 0; own->kept.done != 0 && as_main <= main; as_main++)
        lathe_valla_draw(study, own->name, probed, as_main, NULL);
    lathe_scope_close(context, scope);
}

static void run_valla(lathe_valla_study *study, entry *own) {
    double ms_per_step, kl;
    if (!lathe_valla_train(study, &ms_per_step, &own->seconds))
        return;
    double start = lathe_clock();
    lathe_valla_belief belief =
        lathe_valla_believe(study->context, &study->problem.model, &study->posterior, &kl);
    judge(study, &belief, &own->kept);
    own->seconds += lathe_clock() - start;
    lathe_valla_draw(study, "valla", lathe_valla_probe(study, &belief), true, study->posterior.z);
    lathe_result(study->run, "n_inducing", (double)study->posterior.z->shape[0]);
    lathe_result(study->run, "kl_valla", kl);
}

static void add_cell(lathe_run *run, lathe_view *table, lathe_json *row, const char *method,
                     const char *column, double value) {
    if (lathe_json_count(table->cells) == 1)
        lathe_strings_add(&table->columns, column);
    lathe_json_push(row, lathe_json_number(value));
    char *name = lathe_format("%s_%s", column, method);
    lathe_result(run, name, value);
    free(name);
}

/* NULL while none is done. */
static const entry *best_of(const entry *entries, size_t count) {
    const entry *best = NULL;
    for (const entry *own = entries; own < entries + count; own++)
        if (own->kept.done != 0 && (!best || own->kept.scores.nll < best->kept.scores.nll))
            best = own;
    return best;
}

static void show_entries(const lathe_valla_study *study, const entry *entries, size_t count) {
    lathe_run *run = study->run;
    const entry *best = best_of(entries, count);
    if (best) { /* ahead of the dozens of results that follow */
        lathe_result_text(run, "best_method", best->name);
        lathe_result(run, "best_nll", best->kept.scores.nll);
    }
    lathe_view *table = lathe_view_new(LATHE_VIEW_TABLE, "Methods");
    lathe_view *calibration = lathe_valla_calibration_view(study);
    lathe_strings_add(&table->columns, "method");
    lathe_replace(&table->caption,
                  "map is the plain network, and lla exact Laplace. Lower is better, "
                  "but for acc and ood_auc; f_var is no score.");
    for (const entry *own = entries; own < entries + count; own++) {
        if (own->kept.done == 0)
            continue;
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_string(own->name));
        for (const lathe_valla_metric *metric = lathe_valla_metrics; metric->name; metric++)
            if (!isnan(lathe_valla_metric_of(&own->kept.scores, metric)))
                add_cell(run, table, row, own->name, metric->name,
                         lathe_valla_metric_of(&own->kept.scores, metric));
        add_cell(run, table, row, own->name, "seconds", own->seconds);
        add_cell(run, table, row, own->name, "prior_std", own->kept.prior_std);
        if (!study->data.classifies)
            add_cell(run, table, row, own->name, "noise_var", own->kept.noise_var);
    }
    /* VaLLA, which is last, gets the first colour. */
    size_t first = lathe_same(entries[count - 1].name, "valla") ? count - 1 : 0;
    for (size_t i = first; i < first + count; i++)
        if (entries[i % count].kept.done != 0)
            lathe_valla_add_calibration(calibration, entries[i % count].name,
                                        &entries[i % count].kept.scores);
    lathe_show(run, "methods", table);
    lathe_show(run, "calibration", calibration);
}

static void conclude(const lathe_valla_study *study, const entry *entries, size_t count) {
    double nll_map = NAN;
    for (const entry *own = entries; own < entries + count; own++) {
        double nll = own->kept.scores.nll;
        if (own->kept.done == 0)
            continue;
        nll_map = lathe_same(own->name, "map") ? nll : nll_map;
        if (lathe_same(own->name, "valla"))
            lathe_valla_warn_of_fit(study, nll, nll_map, own->kept.noise_var);
        if (lathe_same(own->name, "last") && !study->data.classifies && study->network.outputs > 1)
            lathe_warn(study->run, "last gives every output the same variance in the network's "
                                   "units, as they share their features; that is correct");
    }
    if (!best_of(entries, count))
        return;
    lathe_artifact_view(study->run, "table", "table.csv", "methods");
    lathe_artifact_view(study->run, "plot", "plot.png",
                        study->network.inputs == 1 ? "uncertainty" : "calibration");
}

/* VaLLA goes last, so that the baselines are there to be laid over it while it trains. */
static void compare(lathe_run *run) {
    lathe_valla_study study = lathe_valla_study_new(run);
    lathe_strings names = lathe_split(lathe_config_text(study.config, "methods"), ',');
    entry entries[MOST_METHODS] = {0};
    size_t count = 0;
    bool ok = lathe_valla_study_open(&study), valla = lathe_strings_find(&names, "valla") >= 0;
    lathe_tensor *z_class;
    if (ok && lathe_strings_find(&names, "valla_opt") >= 0)
        lathe_valla_start_points(&study, "fixed_centres", study.problem.train, &study.problem.z,
                                 &z_class);
    for (size_t i = 0; ok && i < names.count && count < MOST_METHODS - 1; i++)
        if (!lathe_same(names.items[i], "valla")) {
            entries[count++].name = names.items[i];
            ok = lathe_valla_baseline_suits(names.items[i], &study.problem, lathe_run_error(run));
        }
    for (size_t i = 0; ok && i < count; i++) {
        run_baseline(&study, &entries[i], i == 0);
        show_entries(&study, entries, count);
    }
    if (ok && valla) {
        entries[count].name = "valla";
        run_valla(&study, &entries[count++]);
        show_entries(&study, entries, count);
    }
    if (ok && lathe_ok(study.context))
        conclude(&study, entries, count);
    lathe_strings_free(&names);
    lathe_valla_study_free(&study);
}

const lathe_task lathe_valla_compare_task = {
    .name = "valla.compare",
    .summary = "score VaLLA beside cheaper and dearer Laplace approximations",
    .params = (const lathe_param *const[]){lathe_valla_fitting_params, params,
                                           lathe_valla_common_params, NULL},
    .views = (const lathe_view_spec[]){{"methods", "Methods", .overview = true},
                                       LATHE_VALLA_UNCERTAINTY_VIEW(.nudge = "overlay"),
                                       {"calibration", .title = "Calibration"},
                                       LATHE_VALLA_TRAINING_VIEWS,
                                       {0}},
    .headline = "best_nll",
    .timings = "seconds_map,seconds_lla,seconds_diag,seconds_kron,seconds_last,seconds_ella,"
               "seconds_valla_opt,seconds_sampled,seconds_valla",
    .prepare = prepare,
    .run = compare,
};
