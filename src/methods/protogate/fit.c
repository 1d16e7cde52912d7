/* protogate.fit: one model on a whole table, saved, and scored on a second table if there is one.
 */
#include "methods/protogate/report.h"
#include "methods/protogate/tasks.h"
#include "methods/protogate/training.h"
#include "methods/protogate/views.h"
#include "run/out_folder.h"

/* A class is rare here if it would be so in protogate.cv's default folds. */
enum { USUAL_FOLDS = 5 };

static const lathe_param params[] = {
    {"test", LATHE_INPUT, .help = "a second table, to score the saved model on",
     .flags = LATHE_ESSENTIAL},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_bool(config, "fidelity") && !lathe_config_has(config, "test"))
        return lathe_refuse(error, "test: fidelity=true needs a table to score on");
    return lathe_protogate_prepare(config, error);
}

/* How the model uses its features, over the rows that it was trained on. */
static void describe_model(lathe_run *run, lathe_protogate_model *model, bool show_rows) {
    lathe_protogate_trial own;
    lathe_protogate_trials trials = {&own, 1};
    if (lathe_protogate_trial_of_all(&own, &model->train, &model->train, lathe_run_error(run))) {
        lathe_protogate_trial_answer(lathe_run_context(run), &own, model, &model->prototypes);
        lathe_protogate_write_features(run, trials);
        lathe_protogate_show_features(run, trials);
    }
    if (show_rows && lathe_ok(lathe_run_context(run))) {
        lathe_protogate_report_gates(run, trials,
                                     lathe_config_is(lathe_run_config(run), "gates", "on"));
        lathe_protogate_explain(&own, model);
        lathe_protogate_show_samples(run, trials, 0);
    }
    lathe_protogate_trial_free(&own);
}

/* The scores come from the model as it is on disk, which is the one that the user gets. */
static void score_saved(lathe_run *run, lathe_protogate_trial *trial, const char *folder) {
    lathe_protogate_model saved;
    lathe_protogate_trials trials = {trial, 1};
    if (lathe_protogate_model_load(lathe_run_context(run), &saved, folder) &&
        lathe_protogate_answer_all(run, trial, &saved)) {
        lathe_protogate_report_scores(run, trials);
        lathe_protogate_report_gates(run, trials,
                                     lathe_config_is(lathe_run_config(run), "gates", "on"));
        lathe_protogate_write_predictions(run, trials);
        lathe_protogate_show_samples(run, trials, 0);
        lathe_protogate_show_scores(run, trials);
    }
    lathe_protogate_model_free(&saved);
}

static void fit_and_save(lathe_protogate_fitting *fitting, const lathe_protogate_samples *test) {
    lathe_run *run = fitting->run;
    const lathe_config *config = fitting->config;
    lathe_protogate_model *model = &fitting->model;
    int64_t rows = model->train.count, classes = (int64_t)model->train.classes.count;
    bool compared = test && test->target;
    lathe_expect_steps(run,
                       lathe_protogate_training_steps(config) +
                           (compared ? lathe_protogate_baseline_steps(config, rows, classes) : 0));
    if (!lathe_protogate_train(fitting))
        return;
    lathe_result(run, "final_loss", lathe_protogate_final_loss(fitting));
    if (lathe_config_bool(config, "tune")) {
        lathe_result(run, "tuned_lambda_global", fitting->tuned[0]);
        lathe_result(run, "tuned_k", fitting->tuned[1]);
    }
    if (compared)
        lathe_protogate_baselines(fitting);
    else if (test)
        lathe_warn(run, "the test table has no labels, so it gets predictions and no accuracy");
    const char *folder = lathe_artifact(run, "model", "model");
    if (!lathe_ok(lathe_run_context(run)) ||
        !lathe_protogate_model_save(model, folder, lathe_run_error(run)))
        return;
    lathe_warn(run, "the model holds every training row, with its id and label: share it only "
                    "where you could share the table");
    describe_model(run, model, !test);
    if (test)
        score_saved(run, fitting->trial, folder);
    lathe_protogate_report_counts(run, &model->train, USUAL_FOLDS);
}

static void fit(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "model", lathe_run_error(run)))
        return;
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_protogate_trial trial = {0};
    lathe_protogate_fitting fitting = {run, config, .trial = &trial};
    lathe_protogate_samples *train = &fitting.model.train, test = {0};
    bool tested = lathe_config_has(config, "test");
    if (lathe_protogate_read(run, "data", NULL, train) &&
        lathe_protogate_check_classes(run, train, USUAL_FOLDS) &&
        lathe_protogate_check_k(config, train->count, error) &&
        (!tested || lathe_protogate_read(run, "test", train, &test) ||
         lathe_error_at(error, "test")) &&
        lathe_protogate_trial_of_all(&trial, tested ? &test : train, train, error))
        fit_and_save(&fitting, tested ? &test : NULL);
    lathe_protogate_trial_free(&trial);
    lathe_protogate_samples_free(&test);
    lathe_protogate_model_free(&fitting.model);
}

static lathe_json *settings_to_predict(const lathe_config *config, const lathe_json *results,
                                       const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "model", lathe_json_get_text(artifacts, "model", NULL));
    lathe_json_set_text(settings, "data", lathe_config_text(config, "test"));
    lathe_json_set_text(settings, "id_column", lathe_config_text(config, "id_column"));
    if (lathe_config_bool(config, "transpose"))
        lathe_json_set_bool(settings, "transpose", true);
    return settings;
}

const lathe_task lathe_protogate_fit_task = {
    .name = "protogate.fit",
    .summary = "train ProtoGate on a whole table, and save the model",
    .params = (const lathe_param *const[]){lathe_protogate_data_params, params,
                                           lathe_protogate_training_params,
                                           lathe_protogate_layout_params, NULL},
    .views = lathe_protogate_training_views,
    .headline = "final_loss",
    .prepare = prepare,
    .allow_edit = lathe_protogate_allow_edit,
    .run = fit,
    .handoffs =
        (const lathe_handoff[]){{"protogate.predict", "predict new rows", settings_to_predict},
                                {0}},
};
