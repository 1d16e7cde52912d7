#include "learn/dataset.h"
#include "methods/dp/tasks.h"

const lathe_param lathe_dp_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

bool lathe_dp_one_of(const lathe_config *config, const char *key, const char *other,
                     lathe_error *error) {
    if (lathe_config_has(config, key) && lathe_json_get(config->given, key) &&
        lathe_config_has(config, other) && lathe_json_get(config->given, other))
        return lathe_refuse(error, "%s: give either %s or %s, not both", key, key, other);
    return true;
}

bool lathe_dp_wants_secrecy(const lathe_config *config) {
    return !lathe_config_has(config, "seed") &&
           !lathe_dataset_is_builtin(lathe_config_text(config, "data"));
}

void lathe_dp_show_statement(lathe_run *run, const char *text) {
    lathe_artifact_text(run, "statement", "statement.md", text);
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "privacy statement");
    view->text = lathe_copy(text);
    lathe_show(run, "statement", view);
}

lathe_json *lathe_dp_model_settings(const lathe_config *config, const lathe_json *results,
                                    const lathe_json *artifacts) {
    (void)config;
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "model", lathe_json_get_text(artifacts, "model", NULL));
    return settings;
}

const lathe_method lathe_method_dp = {
    .name = "dp",
    .summary = "train with privacy",
    .paper = "Proactive DP, ICML 2024",
    .bring = "a data set size and a privacy budget, or a labelled table",
    .get = "the noise, batch and epochs that meet it, a private classifier and its statement",
    .demo = "dp.train",
    .tasks = (const lathe_task *const[]){&lathe_dp_epsilon_task, &lathe_dp_train_task,
                                         &lathe_dp_plan_task, &lathe_dp_predict_task,
                                         &lathe_dp_release_task, &lathe_dp_ledger_task, NULL},
};
