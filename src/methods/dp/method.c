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

const lathe_method lathe_method_dp = {
    .name = "dp",
    .summary = "plan a privacy budget",
    .paper = "Proactive DP, ICML 2024",
    .bring = "a data set size and a privacy budget, or a labelled table",
    .get = "the noise, batch and epochs that meet it, a private classifier and its statement",
    .demo = "dp.train",
    .tasks = (const lathe_task *const[]){&lathe_dp_epsilon_task, &lathe_dp_train_task,
                                         &lathe_dp_plan_task, NULL},
};
