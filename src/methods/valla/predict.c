/* valla.predict: error bars for new rows, from a network and its saved posterior. */
#include "methods/valla/posterior_file.h"
#include "methods/valla/tasks.h"
#include "run/out_folder.h"

static const lathe_param params[] = {
    {"posterior", LATHE_INPUT, NULL, "a posterior from valla.fit", LATHE_ESSENTIAL,
     .automatic = "generated"},
    {"data", LATHE_INPUT, NULL, "the rows to predict, with or without their targets",
     LATHE_ESSENTIAL, .choices = LATHE_BUILTIN_DATA, .automatic = "generated"},
    LATHE_NETWORK_KEYS(.automatic = "the posterior's"),
    {"target", LATHE_COLUMN, NULL, "the column of true values, to score by if it is there",
     .automatic = "as in fitting"},
    {"drop", LATHE_COLUMNS, .help = "columns that are no inputs"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    static const char *const needed[][2] = {{"weights", "the network, as safetensors"},
                                            {"posterior", "the file that valla.fit saved"},
                                            {"data", "the rows to predict"}};
    bool any = lathe_config_has_own_input(config) || lathe_config_has(config, "data");
    for (size_t i = 0; any && i < LATHE_COUNT(needed); i++)
        if (!lathe_config_has(config, needed[i][0]))
            return lathe_refuse(error, "%s: is needed (%s)", needed[i][0], needed[i][1]);
    return lathe_network_check_keys(config->values, error);
}

/* With no input at all: fits the demo's posterior, and names its files in `keys`. */
static bool generate(lathe_run *run, lathe_json *keys) {
    if (!lathe_out_spares(lathe_run_config(run), "posterior.safetensors", lathe_run_error(run)))
        return false;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "arch", lathe_json_get_text(keys, "arch", NULL));
    if (lathe_config_is(lathe_run_config(run), "preset", "smoke"))
        lathe_json_set_text(settings, "preset", "smoke");
    lathe_config *config = lathe_config_make(&lathe_valla_fit_task, settings, lathe_run_error(run));
    lathe_valla_study study = lathe_valla_study_new(run);
    study.config = config;
    double ms_per_step, seconds;
    bool ok = config && lathe_valla_study_open(&study) &&
              lathe_valla_train(&study, &ms_per_step, &seconds);
    if (ok) {
        const char *path = lathe_artifact(run, "posterior", "posterior.safetensors");
        ok =
            lathe_valla_posterior_save(study.context, &study.posterior, &study.problem.model, path);
        lathe_json_set_text(keys, "posterior", path);
        lathe_json_set_text(keys, "weights", lathe_artifact(run, "weights", "weights.safetensors"));
        lathe_json_set_text(keys, "data", lathe_artifact(run, "data", "data.csv"));
        lathe_warn(run, "the network, the posterior and the rows are generated; give weights=, "
                        "posterior= and data= to use your own");
    }
    lathe_valla_study_free(&study);
    lathe_config_free(config);
    lathe_json_free(settings);
    return ok;
}

/* The posterior's metadata fills in for keys. Returns the likelihood, or NULL if they conflict. */
static const char *recall(lathe_json *keys, const lathe_valla_saved *saved, lathe_error *error) {
    LATHE_JSON_EACH (item, saved->metadata) {
        double scale;
        if (lathe_json_get(keys, item->key))
            continue;
        if (lathe_listed("arch,input_shape", item->key))
            lathe_json_set(keys, item->key, lathe_json_copy(item));
        else if (lathe_same(item->key, "x_scale") &&
                 lathe_number_parse(lathe_json_to_text(item, ""), &scale) && scale > 0)
            lathe_json_set_number(keys, item->key, scale);
    }
    const char *given = lathe_json_get_text(keys, "likelihood", "auto");
    const char *fitted = lathe_json_get_text(saved->metadata, "likelihood", "");
    if (!lathe_listed(LATHE_VALLA_LIKELIHOODS, fitted))
        return saved->outputs && lathe_same(given, "auto") ? "gaussian" : given;
    if (lathe_same(given, "auto") || lathe_same(given, fitted))
        return fitted;
    lathe_refuse(error, "likelihood: the posterior was fitted with %s", fitted);
    return NULL;
}

static void report(lathe_valla_study *study, const lathe_valla_saved *saved) {
    lathe_run *run = study->run;
    if (!study->data.classifies && !saved->has_noise)
        lathe_warn(run, "the posterior has no noise_var, so the variances leave the noise out");
    lathe_result(run, "n_rows", (double)study->scored->count);
    lathe_valla_lay_probes(study);
    lathe_valla_scores scores = lathe_valla_report_posterior(study);
    lathe_view *view = lathe_valla_calibration_view(study);
    lathe_valla_add_calibration(view, "valla", &scores);
    lathe_show(run, "calibration", view);
}

static void predict(lathe_run *run) {
    lathe_valla_study study = lathe_valla_study_new(run);
    lathe_context *context = study.context;
    lathe_json *keys = lathe_json_copy(study.config->values);
    lathe_valla_saved saved = {0};
    bool ok = (lathe_config_has(study.config, "posterior") || generate(run, keys)) &&
              lathe_valla_posterior_load(context, lathe_json_get_text(keys, "posterior", ""),
                                         &study.posterior, &saved);
    const char *likelihood = ok ? recall(keys, &saved, &context->error) : NULL;
    if (likelihood &&
        lathe_network_open_to_predict(context, &study.network, &study.data, keys,
                                      &(lathe_network_options){LATHE_F64,
                                                               lathe_valla_predicts(likelihood),
                                                               .columns = saved.metadata},
                                      &saved.scaling, saved.inputs, saved.outputs) &&
        lathe_valla_posterior_fits(context, &study.posterior, &saved, &study.network) &&
        lathe_valla_study_settle(&study, likelihood))
        report(&study, &saved);
    lathe_json_free(saved.metadata);
    lathe_json_free(keys);
    lathe_valla_study_free(&study);
}

const lathe_task lathe_valla_predict_task = {
    .name = "valla.predict",
    .summary = "error bars for new rows, from a saved posterior",
    .params = (const lathe_param *const[]){params, lathe_valla_common_params, NULL},
    .views = (const lathe_view_spec[]){LATHE_VALLA_UNCERTAINTY_VIEW(.overview = true),
                                       {"calibration", .title = "Calibration"},
                                       {0}},
    .headline = "f_var",
    .prepare = prepare,
    .run = predict,
};
