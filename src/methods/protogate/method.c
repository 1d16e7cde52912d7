#include "methods/protogate/tasks.h"

#include "methods/protogate/training.h"
#include "methods/protogate/views.h"

#include <inttypes.h>
#include <math.h>

enum { LIVE = LATHE_LIVE | LATHE_LOG, MOST_NOTES = 12 };

const lathe_param lathe_protogate_data_params[] = {
    {"data", LATHE_INPUT, "planted", "a table with a sample in each row, or a built-in name",
     LATHE_ESSENTIAL, .choices = LATHE_PROTOGATE_GENERATED "," LATHE_BUILTIN_DATA},
    {"target", LATHE_COLUMN, NULL, "the column of class labels", LATHE_ESSENTIAL,
     .automatic = "label, else guessed"},
    {0},
};

const lathe_param lathe_protogate_training_params[] = {
    {"lambda_local", LATHE_NUMBER, "1e-3", "the price of an open gate: more keeps fewer features",
     LATHE_ESSENTIAL | LIVE, .range = "[0,1e3]"},
    {"lambda_global", LATHE_NUMBER, "2e-4", "the L1 penalty that fades a feature for all samples",
     LATHE_ESSENTIAL | LIVE, .range = "[0,1e3]"},
    {"lr", LATHE_NUMBER, "0.1", "the step size of plain SGD", LIVE, .range = "[0,1e3]"},
    {"k", LATHE_INTEGER, "3", "the prototypes that vote", LATHE_ESSENTIAL | LATHE_LIVE,
     .range = "[1,32]"},
    {"tau", LATHE_NUMBER, "16", "the temperature of the soft sort: less is nearer the exact one",
     LIVE, .range = "[1e-6,1e9]"},
    {"sigma", LATHE_NUMBER, "0.5", "the deviation of the noise on the gates in training", LIVE,
     .range = "[1e-6,1e3]"},
    {"steps", LATHE_INTEGER, "2000", "training steps for each model",
     LATHE_ESSENTIAL | LATHE_LOG | LATHE_LENGTH, .range = "[1,1e9]", .smoke = "30",
     .paper = "8000"},
    {"hidden", LATHE_INTEGER, "64", "units in the gating network", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e4]", .smoke = "16", .paper = "200"},
    {"batch", LATHE_INTEGER, "64", "rows in a step, each a query and a prototype", LATHE_FRESH,
     .range = "[2,1024]", .unit = "rows"},
    {"val_fraction", LATHE_NUMBER, "0", "the share of training rows that picks the best weights",
     LATHE_FRESH, .range = "[0,0.9]", .paper = "0.1"},
    {"tune", LATHE_BOOLEAN, "false",
     "choose lambda_global and k by 20 trainings on part of the rows", .flags = LATHE_FRESH},
    {"gates", LATHE_CHOICE, "on", "off keeps every feature and trains nothing: plain k-NN",
     LATHE_FRESH, .choices = "on,off"},
    {"head", LATHE_CHOICE, "prototype",
     "mlp trains a classifier with the gates, to show co-adaptation", LATHE_FRESH,
     .choices = "prototype,mlp"},
    {"baselines", LATHE_TEXT, "knn,lasso", "any of knn, lasso and mlp, or none",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"fidelity", LATHE_BOOLEAN, "false",
     "also score a fresh MLP that is trained on the masked rows", .flags = LATHE_FRESH},
    {"informative", LATHE_INPUT, .help = "a file of the features that truly matter, one a line"},
    {"drop", LATHE_COLUMNS, .help = "columns that are not features"},
    {"group_column", LATHE_COLUMN, .help = "rows that share its value stay on one side of a split"},
    {"split_seed", LATHE_INTEGER, "0", "picks the folds and the validation rows", LATHE_FRESH,
     .range = "[0,9e15]"},
    {0},
};

const lathe_param lathe_protogate_layout_params[] = {
    {"id_column", LATHE_COLUMN, NULL, "the column that names the rows", .automatic = "id"},
    {"transpose", LATHE_BOOLEAN, "false",
     "the table has a feature in each row, a sample in each column", .flags = LATHE_FRESH},
    {"labels", LATHE_INPUT, .help = "with transpose, a table of id,label"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

bool lathe_protogate_check_layout(const lathe_config *config, lathe_error *error) {
    bool transposed = lathe_config_bool(config, "transpose");
    const char *data = lathe_config_text(config, "data");
    if (!transposed && lathe_config_has(config, "labels"))
        return lathe_refuse(error, "labels: is read only with transpose=true; otherwise the labels "
                                   "are the column that `target` names");
    if (transposed &&
        (!data || lathe_listed(LATHE_PROTOGATE_GENERATED "," LATHE_BUILTIN_DATA, data)))
        return lathe_refuse(error, "data: transpose=true needs a table of your own");
    return true;
}

/* The paper trains its three synthetic sets differently from real data. */
static void use_synthetic_settings(lathe_config *config) {
    static const struct {
        const char *key;
        double value;
    } settings[] = {
        {"hidden", 100}, {"steps", 7000}, {"lambda_global", 1e-4}, {"lambda_local", 0.015}};
    for (size_t i = 0; i < LATHE_COUNT(settings); i++)
        if (!lathe_json_get(config->given, settings[i].key))
            lathe_json_set_number(config->values, settings[i].key, settings[i].value);
}

bool lathe_protogate_prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_is(config, "preset", "paper") &&
        lathe_listed("syn1,syn2,syn3", lathe_config_text(config, "data")))
        use_synthetic_settings(config);
    if (lathe_config_is(config, "gates", "off") && lathe_config_is(config, "head", "mlp"))
        return lathe_refuse(error, "head: mlp is trained with the gates; for an MLP on all "
                                   "features, use baselines=mlp");
    return lathe_protogate_check_layout(config, error) &&
           lathe_protogate_check_baselines(config, error);
}

bool lathe_protogate_allow_edit(const lathe_config *config, const char *key,
                                const lathe_json *value, lathe_error *error) {
    (void)value;
    return !lathe_config_bool(config, "tune") || !lathe_listed("lambda_global,k", key) ||
           lathe_refuse(error, "%s: this run chooses it itself, because tune=true", key);
}

bool lathe_protogate_check_k(const lathe_config *config, int64_t rows, lathe_error *error) {
    return lathe_config_int(config, "k") <= rows ||
           lathe_refuse(error,
                        "k: %" PRId64 " prototypes cannot vote among %" PRId64 " training rows",
                        lathe_config_int(config, "k"), rows);
}

static void warn_of(lathe_run *run, const lathe_protogate_samples *samples, const char *path,
                    const lathe_protogate_samples *like) {
    for (size_t i = 0; i < samples->notes.count && i < MOST_NOTES; i++)
        lathe_warn(run, "%s", samples->notes.items[i]);
    if (samples->notes.count > MOST_NOTES)
        lathe_warn(run, "%s has %zu more such warnings", path, samples->notes.count - MOST_NOTES);
    int64_t gaps = 0;
    for (int64_t i = 0; i < samples->count * samples->width; i++)
        gaps += isnan(samples->values[i]) != 0;
    if (gaps)
        lathe_warn(run, "%s: took %" PRId64 " missing cell%s as the training rows' mean", path,
                   gaps, gaps == 1 ? "" : "s");
    if (like && samples->classes.count > like->classes.count)
        lathe_warn(run,
                   "%s has labels that the model never saw, such as '%s'; those rows count as "
                   "wrong",
                   path, samples->classes.items[like->classes.count]);
}

bool lathe_protogate_read(lathe_run *run, const char *key, const lathe_protogate_samples *like,
                          lathe_protogate_samples *samples) {
    const lathe_config *config = lathe_run_config(run);
    lathe_protogate_source source = {.data = lathe_config_text(config, key),
                                     .target = lathe_config_text(config, "target"),
                                     .id_column = lathe_config_text(config, "id_column"),
                                     .labels = lathe_config_text(config, "labels"),
                                     .informative = lathe_config_text(config, "informative"),
                                     .transpose = lathe_config_bool(config, "transpose"),
                                     .like = like,
                                     .cancel = lathe_run_context(run)->cancel};
    source.group_column = like ? NULL : lathe_config_text(config, "group_column");
    LATHE_JSON_EACH (name, lathe_config_list(config, "drop"))
        lathe_strings_take(&source.drop, lathe_json_plain(name, 0));
    bool ok = lathe_protogate_samples_load(samples, &source, lathe_run_error(run));
    if (ok)
        warn_of(run, samples, lathe_path_name(source.data), like);
    lathe_strings_free(&source.drop);
    return ok;
}

bool lathe_protogate_answer_all(lathe_run *run, lathe_protogate_trial *trial,
                                const lathe_protogate_model *model) {
    lathe_context *context = lathe_run_context(run);
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_protogate_rows rows;
    if (lathe_protogate_standardise(model, trial->asked, &rows, &context->arena, &context->error)) {
        lathe_protogate_trial_answer(context, trial, model, &rows);
        lathe_protogate_explain(trial, model);
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

const lathe_method lathe_method_protogate = {
    .name = "protogate",
    .summary = "features row by row",
    .paper = "ProtoGate, ICML 2024",
    .bring = "a wide table with a label column",
    .get =
        "a cross-validated classifier, and the features and training rows behind each prediction",
    .demo = "protogate.cv",
    .tasks = (const lathe_task *const[]){&lathe_protogate_cv_task, &lathe_protogate_fit_task,
                                         &lathe_protogate_predict_task, NULL},
};
