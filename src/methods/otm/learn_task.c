/* otm.learn and otm.compare. They are one procedure: compare has baselines and repeats. */
#include "methods/otm/tasks.h"

#include "base/clock.h"
#include "methods/otm/forbid.h"
#include "methods/otm/study.h"

static const lathe_param model_params[] = {
    {"transform", LATHE_CHOICE, "none", "log suits amounts that span orders of magnitude",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = "none,log"},
    {"standardize", LATHE_BOOLEAN, "false", "give every column variance 1, if their units differ",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"model_type", LATHE_CHOICE, NULL, "how each column may depend on its parents",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = "linear,mlp",
     .automatic = "linear; mlp for a nonlinear sem"},
    {"threshold", LATHE_NUMBER, "0.3", "edges need a larger weight; moving it retrains nothing",
     LATHE_ESSENTIAL | LATHE_LIVE, .range = "[0,inf)"},
    {"l1", LATHE_NUMBER, NULL, "the price of a weight: more gives fewer edges",
     LATHE_LIVE | LATHE_LOG, "[0,inf)", .automatic = "0.03; 0.02 for mlp; 0.1 for linear notears"},
    {"eta", LATHE_NUMBER, "0.01", "the weight of the discrepancy D", LATHE_LIVE | LATHE_LOG,
     .range = "[0,inf)"},
    {"lr", LATHE_NUMBER, NULL, "Adam's step size", LATHE_LIVE | LATHE_LOG, "(0,1]",
     .automatic = "0.01; down to 0.003 past 15 columns", .smoke = "0.05", .paper = "2e-4"},
    {"forbid_edges", LATHE_TEXT, NULL, "edges held at zero, such as Ozone->Wind,*->Month",
     .flags = LATHE_LIVE},
    {"allow_edges", LATHE_TEXT, NULL, "exceptions to forbid and forbid_edges", .flags = LATHE_LIVE},
    {"forbid", LATHE_INPUT, .help = "a graph file of edges held at zero"},
    {"truth", LATHE_INPUT, NULL, "a graph file to score against: from,to or a square matrix",
     .flags = LATHE_ESSENTIAL},
    {"complete", LATHE_INPUT, .help = "the table before it had gaps, to score their filling"},
    {"learner", LATHE_INPUT, "dagma", "what keeps the graph acyclic, or a Lua file of your own",
     .choices = "dagma,notears"},
    {"discrepancy", LATHE_CHOICE, NULL, "D, between completed rows and their reconstructions",
     .choices = "ot,mmd,none", .automatic = "ot; mmd for mlp"},
    {"steps", LATHE_INTEGER, NULL, "Adam steps in each of the learner's stages", LATHE_FRESH,
     "[1,1000000000]", .automatic = "600, up to 2000 past 15 columns; 500 for mlp", .smoke = "50",
     .paper = "5000"},
    {"hidden", LATHE_INTEGER, NULL, "units in each column's mlp", LATHE_FRESH, "[1,10000]",
     .automatic = "10; the columns' count under schedule=paper"},
    {"schedule", LATHE_CHOICE, "short", "paper: a fixed lr, more momentum, a longer last stage",
     LATHE_FRESH, .choices = "short,paper", .paper = "paper"},
    {0},
};

static const lathe_param learn_params[] = {
    {"bootstrap", LATHE_INTEGER, "0", "refits on resampled rows, which give each edge a frequency",
     .range = "[0,10000]"},
    {0},
};

static const lathe_param compare_params[] = {
    {"baselines", LATHE_TEXT, "mean_impute,iterative",
     "any of mean_impute, iterative, forest, sinkhorn, listwise, missdag and complete; or none",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"repeats", LATHE_INTEGER, "1", "fresh simulations, gaps and draws; the means are reported",
     .range = "[1,10000]"},
    {0},
};

/* Keys. */

/* "otm", and then each baseline once. */
static lathe_strings methods_of(const lathe_config *config) {
    lathe_strings methods = {0}, listed = lathe_split(lathe_config_text(config, "baselines"), ',');
    lathe_strings_add(&methods, "otm");
    for (size_t i = 0; i < listed.count; i++)
        if (lathe_strings_find(&methods, listed.items[i]) < 0 &&
            !lathe_same(listed.items[i], "none"))
            lathe_strings_add(&methods, listed.items[i]);
    lathe_strings_free(&listed);
    return methods;
}

static bool check_baselines(const lathe_config *config, lathe_error *error) {
    lathe_strings methods = methods_of(config), known = lathe_split(LATHE_OTM_BASELINES, ',');
    bool ok = true;
    for (size_t i = 1; ok && i < methods.count; i++)
        if (lathe_strings_find(&known, methods.items[i]) < 0)
            ok = lathe_refuse_unknown(error, "baseline", methods.items[i], &known);
        else if (lathe_same(methods.items[i], "missdag") &&
                 !(lathe_config_is(config, "model_type", "linear") &&
                   lathe_listed("dagma,notears", lathe_config_text(config, "learner"))))
            ok = lathe_refuse(error, "missdag needs model_type=linear and a built-in learner");
    lathe_strings_free(&methods);
    lathe_strings_free(&known);
    return ok || lathe_error_at(error, "baselines");
}

static void settle(lathe_config *config, const char *key, lathe_json *value) {
    if (lathe_config_has(config, key))
        lathe_json_free(value);
    else
        lathe_json_set(config->values, key, value);
}

static bool hides_own_cells(const lathe_config *config) {
    return lathe_json_get(config->given, "missing") || lathe_json_get(config->given, "mechanism");
}

static bool prepare(lathe_config *config, lathe_error *error) {
    const char *learner = lathe_config_text(config, "learner");
    bool plug_in = !lathe_listed("dagma,notears", learner),
         notears = lathe_same(learner, "notears");
    bool curved = !plug_in && !lathe_config_is(config, "sem", "linear");
    settle(config, "model_type", lathe_json_string(curved ? "mlp" : "linear"));
    bool mlp = lathe_config_is(config, "model_type", "mlp");
    settle(config, "discrepancy", lathe_json_string(mlp ? "mmd" : "ot"));
    settle(config, "l1", lathe_json_number(mlp ? 0.02 : notears ? 0.1 : 0.03));
    if (mlp)
        settle(config, "steps", lathe_json_number(500));
    if (plug_in && !lathe_ends_with(learner, ".lua"))
        return lathe_refuse(error, "learner: needs dagma, notears or a file that ends in .lua");
    if (plug_in && mlp)
        return lathe_refuse(error, "learner: a Lua learner needs model_type=linear");
    return lathe_otm_check_source(config, error) && check_baselines(config, error) &&
           lathe_otm_edges_check("forbid_edges", lathe_config_text(config, "forbid_edges"),
                                 error) &&
           lathe_otm_edges_check("allow_edges", lathe_config_text(config, "allow_edges"), error);
}

static bool allow_edit(const lathe_config *config __attribute__((unused)), const char *key,
                       const lathe_json *value, lathe_error *error) {
    if (lathe_same(key, "l1") && !lathe_json_is(value, LATHE_JSON_NUMBER))
        return lathe_refuse(error, "l1: needs a value once the run has started");
    return !lathe_ends_with(key, "_edges") ||
           lathe_otm_edges_check(key, lathe_json_to_text(value, NULL), error);
}

/* The run. */

static bool open_study(lathe_otm_study *study, lathe_otm_data *data, lathe_run *run,
                       int64_t repeat) {
    *study = (lathe_otm_study){0};
    return lathe_otm_data_load(data, run, repeat, hides_own_cells(lathe_run_config(run))) &&
           lathe_otm_data_scale(data, run) && lathe_otm_study_open(study, run, data);
}

static bool goes_on(lathe_run *run) {
    return lathe_ok(lathe_run_context(run)) && !lathe_stopping(run);
}

/* Every method on a table of its own. Only whole repeats count, so that means compare like with
 * like. */
static void run_repeat(lathe_run *run, const lathe_strings *methods, int64_t repeat,
                       lathe_otm_outcome *outcomes) {
    lathe_otm_data data;
    lathe_otm_study study;
    bool open = open_study(&study, &data, run, repeat);
    for (size_t m = 0; open && m < methods->count && goes_on(run); m++)
        outcomes[m] = lathe_otm_train(&study, methods->items[m], repeat);
    if (!goes_on(run))
        memset(outcomes, 0, methods->count * sizeof *outcomes);
    lathe_otm_study_close(&study);
    lathe_otm_data_free(&data);
}

static void run_study(lathe_otm_study *study, const lathe_strings *methods) {
    lathe_run *run = study->run;
    int64_t count = (int64_t)methods->count, refits = lathe_config_int(study->config, "bootstrap");
    int64_t repeats = lathe_json_get_int(study->config->values, "repeats", 1), steps = 0;
    for (int64_t m = 0; m < count; m++)
        steps += lathe_otm_steps_of(study, methods->items[m]);
    lathe_expect_steps(run, steps * (repeats + refits));
    lathe_otm_report_data(study);
    lathe_otm_train_main(study);
    /* A fork may ask for more of these than its parent had. */
    refits = lathe_config_int(study->config, "bootstrap");
    repeats = lathe_json_get_int(study->config->values, "repeats", 1);
    lathe_otm_outcome *outcomes =
        lathe_otm_zeros(study->context, repeats * count + refits, sizeof *outcomes);
    if (!lathe_ok(study->context))
        return;
    lathe_otm_outcome *resampled = outcomes + repeats * count;
    outcomes[0] = (lathe_otm_outcome){study->weights, lathe_otm_rmse(study->data, study->filled, 1),
                                      study->data->truth};
    for (int64_t turn = 0; turn < refits && goes_on(run); turn++)
        resampled[turn] = lathe_otm_train(study, "bootstrap", turn);
    for (int64_t m = 1; m < count && goes_on(run); m++)
        outcomes[m] = lathe_otm_train(study, methods->items[m], 0);
    for (int64_t repeat = 1; repeat < repeats && goes_on(run); repeat++)
        run_repeat(run, methods, repeat, outcomes + repeat * count);
    if (!lathe_ok(study->context))
        return;
    lathe_otm_follow_edits(study);
    lathe_otm_report_scores(study, methods, outcomes, repeats);
    lathe_otm_report_graph(study, resampled, refits);
}

static void learn(lathe_run *run) {
    double start = lathe_clock();
    lathe_strings methods = methods_of(lathe_run_config(run));
    lathe_otm_data data;
    lathe_otm_study study;
    if (open_study(&study, &data, run, 0))
        run_study(&study, &methods);
    lathe_result(run, "seconds", lathe_clock() - start);
    lathe_otm_study_close(&study);
    lathe_otm_data_free(&data);
    lathe_strings_free(&methods);
}

static lathe_json *settings_to_compare(const lathe_config *config,
                                       const lathe_json *results __attribute__((unused)),
                                       const lathe_json *artifacts __attribute__((unused))) {
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (value, config->values)
        if (lathe_json_get(config->given, value->key) &&
            !lathe_listed("bootstrap,out,pace", value->key))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    return settings;
}

const lathe_task lathe_otm_learn_task = {
    .name = "otm.learn",
    .summary = "learn a causal graph from a table with gaps, and fill them",
    .params = (const lathe_param *const[]){lathe_otm_table_params, model_params, learn_params,
                                           lathe_otm_simulation_params, lathe_otm_out_params, NULL},
    .views = lathe_otm_learn_views,
    .headline = "n_edges",
    .timings = "seconds",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = learn,
    .handoffs =
        (const lathe_handoff[]){{"otm.compare", "compare with filling first", settings_to_compare},
                                {0}},
};

const lathe_task lathe_otm_compare_task = {
    .name = "otm.compare",
    .summary = "set OTM beside filling the gaps first and learning afterwards",
    .params = (const lathe_param *const[]){lathe_otm_table_params, model_params, compare_params,
                                           lathe_otm_simulation_params, lathe_otm_out_params, NULL},
    .views = lathe_otm_compare_views,
    .headline = "shd",
    .timings = "seconds",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = learn,
};
