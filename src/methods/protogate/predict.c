/* protogate.predict: a saved model's predictions for new rows, each with its reasons. */
#include "methods/protogate/report.h"
#include "methods/protogate/tasks.h"
#include "methods/protogate/training.h"
#include "methods/protogate/views.h"

static const lathe_param params[] = {
    {"model", LATHE_INPUT, NULL, "a model folder from protogate.fit", LATHE_ESSENTIAL,
     .automatic = "generated"},
    {"data", LATHE_INPUT, NULL, "a table with the model's features, in any order", LATHE_ESSENTIAL,
     .choices = LATHE_PROTOGATE_GENERATED "," LATHE_BUILTIN_DATA, .automatic = "generated"},
    {"target", LATHE_COLUMN, NULL, "the column of true labels, to score by if it is there",
     .automatic = "the model's, else label"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "data") && !lathe_config_has(config, "model"))
        return lathe_refuse(error, "model: is needed (a model folder from protogate.fit)");
    if (lathe_config_has(config, "model") && !lathe_config_has(config, "data"))
        return lathe_refuse(error, "data: is needed (the table of rows to predict)");
    return lathe_protogate_check_layout(config, error);
}

/* With no input at all: trains on four fifths of `planted`, and gives the rest as new rows. */
static bool generate(lathe_run *run, const char *folder, lathe_protogate_samples *new_rows) {
    lathe_error *error = lathe_run_error(run);
    lathe_json *settings = lathe_json_object();
    if (lathe_config_is(lathe_run_config(run), "preset", "smoke"))
        lathe_json_set_text(settings, "preset", "smoke");
    lathe_config *config = lathe_config_make(&lathe_protogate_fit_task, settings, error);
    lathe_protogate_trial trial = {0};
    lathe_protogate_fitting fitting = {run, config, .trial = &trial};
    lathe_protogate_samples all = {0}, *train = &fitting.model.train;
    lathe_split_rows rows = {lathe_rows_range(0, 96), lathe_rows_range(96, 24)};
    bool ok = config && lathe_protogate_generate(&all, "planted", error) &&
              lathe_protogate_samples_take(train, &all, rows.train, error) &&
              lathe_protogate_samples_take(new_rows, &all, rows.test, error) &&
              lathe_protogate_trial_of_all(&trial, new_rows, train, error) &&
              lathe_protogate_train(&fitting) &&
              lathe_protogate_model_save(&fitting.model, folder, error);
    lathe_result_text(run, "source", "generated");
    lathe_warn(run, "the model and the rows are generated; give model= and data= to use your own");
    lathe_protogate_trial_free(&trial);
    lathe_protogate_model_free(&fitting.model);
    lathe_protogate_samples_free(&all);
    lathe_split_free(&rows);
    lathe_config_free(config);
    lathe_json_free(settings);
    return ok;
}

static void predict(lathe_run *run) {
    const char *given = lathe_config_text(lathe_run_config(run), "model");
    const char *folder = given ? given : lathe_artifact(run, "model", "model");
    lathe_protogate_model model = {0};
    lathe_protogate_samples rows = {0};
    lathe_protogate_trial trial = {0};
    lathe_protogate_trials trials = {&trial, 1};
    if ((given || generate(run, folder, &rows)) &&
        lathe_protogate_model_load(lathe_run_context(run), &model, folder) &&
        (!given || lathe_protogate_read(run, "data", &model.train, &rows)) &&
        lathe_protogate_trial_of_all(&trial, &rows, &model.train, lathe_run_error(run)) &&
        lathe_protogate_answer_all(run, &trial, &model)) {
        lathe_result(run, "n_rows", (double)rows.count);
        lathe_protogate_report_scores(run, trials);
        lathe_protogate_report_gates(run, trials, false);
        lathe_protogate_write_predictions(run, trials);
        lathe_protogate_show_samples(run, trials, 0);
        lathe_protogate_show_features(run, trials);
    }
    lathe_protogate_trial_free(&trial);
    lathe_protogate_samples_free(&rows);
    lathe_protogate_model_free(&model);
}

const lathe_task lathe_protogate_predict_task = {
    .name = "protogate.predict",
    .summary = "predict new rows with a saved model, by column name",
    .params = (const lathe_param *const[]){params, lathe_protogate_layout_params, NULL},
    .views = lathe_protogate_predict_views,
    .headline = "balanced_accuracy",
    .higher_is_better = true,
    .prepare = prepare,
    .run = predict,
};
