/* unlearn.remove and unlearn.sequential, which differ only in where their requests come from. */
#include "methods/unlearn/study.h"
#include "methods/unlearn/tasks.h"
#include "run/name_list.h"
#include "run/need.h"
#include "run/out_folder.h"

#define LISTS "requests,forget,forget_rows,forget_class"
#define BASELINES "retrain,finetune,neggrad"

static const lathe_param request_params[] = {
    {"forget", LATHE_INPUT, NULL, "the rows of data to delete: one number a line, counted from 0",
     .flags = LATHE_ESSENTIAL},
    {"forget_class", LATHE_TEXT, NULL, "delete every row of this class",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"forget_rows", LATHE_INTEGERS, NULL, "delete these rows: 3,17", LATHE_FRESH,
     .range = "[0,9e15]"},
    {"baselines", LATHE_TEXT, "none", "models to compare with: " BASELINES,
     LATHE_ESSENTIAL | LATHE_FRESH, .smoke = BASELINES, .demo = BASELINES, .paper = BASELINES},
    {"retrained", LATHE_INPUT, .help = "weights that were trained without the deleted rows"},
    {0},
};

static const lathe_param step_params[] = {
    {"gradient", LATHE_CHOICE, "retain", "forget takes it from the deleted rows, as at an optimum",
     .choices = "retain,forget"},
    {"scale", LATHE_NUMBER, NULL, "LiSSA's divisor, above every batch's top eigenvalue",
     LATHE_LIVE | LATHE_LOG, .range = "(0,1e15]", .automatic = "from 10 batches", .paper = "1000"},
    {"lissa_steps", LATHE_INTEGER, NULL, "terms of LiSSA's series", LATHE_LOG | LATHE_FRESH,
     .range = "[1,1e9]", .automatic = "5 scale / (damping + lambda_min)", .paper = "1000"},
    {"lissa_batch", LATHE_INTEGER, "64", "rows in each term", LATHE_LOG, .range = "[1,1e7]",
     .unit = "rows", .paper = "10"},
    {"lissa_repeats", LATHE_INTEGER, "3", "series to average", LATHE_FRESH, .range = "[1,1e4]",
     .smoke = "1", .paper = "10"},
    {"grad_bound", LATHE_NUMBER, NULL, "G: the gradient that training leaves over", LATHE_LOG,
     .range = "[0,1e12]", .automatic = "measured"},
    {"uncertified", LATHE_BOOLEAN, "false",
     "go on if damping + lambda_min <= 0, and then certify nothing", .paper = "true"},
    {"secure", LATHE_CHOICE, "auto",
     "noise from a secret key; auto means yes, but for a seed, sigma=0 or built-in data without "
     "state",
     LATHE_FRESH, .choices = "auto,true,false"},
    {"request", LATHE_TEXT, NULL, "files one more request in a live run: 3,17 or class:7",
     .flags = LATHE_LIVE | LATHE_COMMAND},
    {"marked", LATHE_INTEGERS, NULL, "rows that are marked for a request", LATHE_VIEW_ONLY,
     .range = "[0,9e15]"},
    {0},
};

#define FORGET_COUNT(...)                                                                          \
    "forget_count", LATHE_INTEGER, "50", "without a list: so many random rows in a request",       \
        LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .unit = "rows", __VA_ARGS__

static const lathe_param remove_params[] = {
    {FORGET_COUNT(.yields_to = "forget,forget_rows,forget_class", .paper = "1000")},
    {0},
};

static const lathe_param sequential_params[] = {
    {"requests", LATHE_INPUT, NULL, "a table with the columns request and row",
     .flags = LATHE_ESSENTIAL},
    {"state", LATHE_OUTPUT, NULL, "a private folder from which later requests continue",
     .flags = LATHE_ESSENTIAL | LATHE_EFFECT},
    {FORGET_COUNT(.yields_to = LISTS, .smoke = "10", .demo = "15", .paper = "100")},
    {"request_count", LATHE_INTEGER, "1", "without a list: so many random requests", LATHE_FRESH,
     .range = "[1,1e4]", .yields_to = LISTS, .smoke = "2", .demo = "4", .paper = "10"},
    {0},
};

static bool check_baselines(lathe_config *config, lathe_error *error) {
    if (!lathe_name_list_tidy(config, "baselines"))
        lathe_json_set_text(config->values, "baselines", "none");
    return lathe_name_list_check(config, "baselines", "baseline", "none," BASELINES, error);
}

static bool check_requests(const lathe_config *config, lathe_error *error) {
    const char *source = NULL, *state = lathe_json_get_text(config->values, "state", NULL);
    LATHE_JSON_EACH (item, config->given) {
        if (!lathe_listed(LISTS ",forget_count", item->key) || !lathe_config_has(config, item->key))
            continue;
        if (source)
            return lathe_refuse(error, "%s: %s already says which rows to delete; give only one",
                                item->key, source);
        source = item->key;
    }
    if (state && !source)
        return lathe_refuse(error, "requests: is needed with state, or else forget, forget_rows "
                                   "or forget_class");
    return true;
}

static bool refuse_no_noise(lathe_error *error) {
    return lathe_refuse(error, "sigma: 0 would store the noise-free weights, which a secure run "
                               "never does; use secure=false");
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_unlearn_prepare_network(config, error) ||
        !lathe_unlearn_prepare_noise(config, error) || !check_baselines(config, error) ||
        !check_requests(config, error))
        return false;
    bool noisy = lathe_config_has(config, "epsilon") || lathe_config_number(config, "sigma") > 0;
    if (lathe_config_is(config, "secure", "auto"))
        lathe_json_set_bool(config->values, "secure",
                            noisy && !lathe_config_has(config, "seed") &&
                                (lathe_json_get(config->values, "state") ||
                                 !lathe_dataset_is_builtin(lathe_config_text(config, "data"))));
    return noisy || !lathe_config_bool(config, "secure") || refuse_no_noise(error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    double number = lathe_json_to_number(value, -1);
    bool secure = lathe_config_bool(config, "secure");
    if (lathe_same(key, "request") && secure)
        return lathe_refuse(error, "request: a secure run could not keep it across a resume; file "
                                   "it with a new run, and the same state");
    if (lathe_same(key, "sigma") && lathe_config_has(config, "epsilon"))
        return lathe_refuse(error, "sigma: it follows from epsilon in this run, so edit that");
    if (lathe_listed("sigma,epsilon,damping", key) && number < 0)
        return lathe_refuse(error, "%s: it needs a value", key);
    return !lathe_same(key, "sigma") || number > 0 || !secure || refuse_no_noise(error);
}

static bool going(lathe_unlearn_study *study) {
    return lathe_ok(study->context) && !lathe_stopping(study->run);
}

/* A secure run repeats its secret stages to resume, and meets no edit in them. Passing this stage,
 * which is not secret, brings the keys up to date, so that it goes through the same rounds. */
static void pass_landmark(lathe_unlearn_study *study, const char *name) {
    if (!lathe_run_is_secure(study->run))
        return;
    lathe_stage_open(study->run, "%s%d", name, study->round + 1);
    lathe_stage_enter(study->run);
    lathe_stage_close(study->run);
}

/* Returns whether another round is needed. */
static bool go_round(lathe_unlearn_study *study) {
    if (lathe_unlearn_admit(study)) {
        lathe_unlearn_examine(study, LATHE_UNLEARN_ORIGINAL);
        lathe_unlearn_show_rows(study);
        lathe_unlearn_baselines(study);
    }
    pass_landmark(study, "begin");
    lathe_unlearn_model *released = &study->models[LATHE_UNLEARN_RELEASED];
    released->present = released->audited = false;
    lathe_json_set(study->memo, lathe_unlearn_role_names[LATHE_UNLEARN_RELEASED], NULL);
    study->damping = lathe_config_number(study->config, "damping");
    study->scale = lathe_json_get_number(study->config->values, "scale", 0);
    for (size_t i = 0; i <= study->request_count; i++) {
        if (!going(study) || lathe_unlearn_keys_moved(study))
            break;
        if (i < study->request_count)
            lathe_unlearn_newton(study, i);
        else
            lathe_unlearn_try_noise(study);
    }
    if (!lathe_unlearn_is_outdated(study))
        lathe_unlearn_relearn(study, LATHE_UNLEARN_RELEASED);
    pass_landmark(study, "end");
    return going(study) && lathe_unlearn_is_outdated(study);
}

/* A guess, for pacing: the solver's steps are known only once the curvature is. */
static void expect_steps(lathe_unlearn_study *study) {
    bool retrains = lathe_listed(lathe_config_text(study->config, "baselines"), "retrain");
    int64_t trainings = !study->blank.loaded + retrains;
    int64_t requests = (int64_t)lathe_json_count(lathe_json_get(study->memo, "filed"));
    lathe_expect_steps(study->run,
                       trainings * lathe_unlearn_training_steps(study, study->all.count) +
                           (lathe_config_is(study->config, "solver", "cg") ? 115 : 300) * requests +
                           35);
}

static void run_requests(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "weights.safetensors", lathe_run_error(run)))
        return;
    lathe_unlearn_study study = {run, lathe_run_context(run), .config = lathe_run_config(run)};
    if (lathe_unlearn_begin(&study) && lathe_unlearn_read_keys(&study) &&
        lathe_need(run, lathe_unlearn_newton_bytes(&study), "lissa_batch,arch,weights")) {
        expect_steps(&study);
        if (!study.blank.loaded)
            lathe_unlearn_train_original(&study);
        if (going(&study) &&
            lathe_network_copy(study.context, &study.models[LATHE_UNLEARN_RELEASED].network,
                               &study.models[LATHE_UNLEARN_ORIGINAL].network))
            while (go_round(&study))
                study.round++;
    }
    lathe_unlearn_publish(&study);
    lathe_unlearn_study_free(&study);
}

#define SHARED(own)                                                                                \
    .params =                                                                                      \
        (const lathe_param *const[]){                                                              \
            lathe_unlearn_network_params, own,         request_params,                             \
            lathe_unlearn_bound_params,   step_params, lathe_unlearn_training_params,              \
            lathe_unlearn_ball_params,    NULL},                                                   \
    .views = lathe_unlearn_views, .headline = "acc_test", .higher_is_better = true,                \
    .timings = "seconds,seconds_original,seconds_retrain,seconds_finetune,seconds_neggrad",        \
    .round_up = "bound,bound_residual,sigma,epsilon,epsilon_total", .prepare = prepare,            \
    .allow_edit = allow_edit, .run = run_requests

const lathe_task lathe_unlearn_remove_task = {
    .name = "unlearn.remove",
    .summary = "delete rows from a classifier with one Newton step, and audit it",
    SHARED(remove_params),
};

const lathe_task lathe_unlearn_sequential_task = {
    .name = "unlearn.sequential",
    .summary = "serve deletion requests one after another, also across months",
    SHARED(sequential_params),
};
