#include "methods/scale/tasks.h"

#include <math.h>

const lathe_param lathe_scale_column_params[] = {
    {"params_col", LATHE_COLUMN, NULL, "the column of model sizes",
     .automatic = "params, parameters, model size or n"},
    {"tokens_col", LATHE_COLUMN, NULL, "the column of training tokens",
     .automatic = "tokens, training tokens or d", .yields_to = "flops_col"},
    {"flops_col", LATHE_COLUMN, NULL, "the column of training FLOPs, if none gives tokens",
     .automatic = "flops or training flop"},
    {"loss_col", LATHE_COLUMN, NULL, "the column of final losses",
     .automatic = "loss or smoothed loss"},
    {0},
};

const lathe_param lathe_scale_fit_params[] = {
    {"cutoff", LATHE_NUMBER, NULL,
     "fit only runs with at most so many tokens a parameter, and predict the rest",
     LATHE_LIVE | LATHE_LOG | LATHE_ESSENTIAL, .range = "(0,inf)", .automatic = "all runs"},
    {"drop_worst", LATHE_INTEGER, "0", "leave out the runs with the highest losses",
     LATHE_LIVE | LATHE_ESSENTIAL, .range = "[0,inf)", .unit = "runs"},
    {"huber_delta", LATHE_NUMBER, "1e-3", "misses in log loss beyond this count linearly",
     LATHE_LIVE | LATHE_LOG, .range = "[1e-9,inf)"},
    {"starts", LATHE_INTEGER, "200", "random points of the grid to descend from; 4500 is all of it",
     LATHE_FRESH | LATHE_LOG, .range = "[1,4500]", .smoke = "40", .paper = "4500"},
    {"bootstrap", LATHE_INTEGER, "500", "refits on resampled runs, for 95% intervals; 0 for none",
     LATHE_FRESH | LATHE_LOG, .range = "[0,100000]", .smoke = "60"},
    {0},
};

const lathe_param lathe_scale_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the law, tables and pictures"},
    {0},
};

lathe_scale_fit_options lathe_scale_fit_options_of(const lathe_config *config) {
    return (lathe_scale_fit_options){
        .drop_worst = lathe_config_int(config, "drop_worst"),
        .cutoff = lathe_json_get_number(config->values, "cutoff", INFINITY),
        .huber_delta = lathe_config_number(config, "huber_delta"),
        .starts = lathe_config_int(config, "starts"),
        .bootstrap = lathe_config_int(config, "bootstrap"),
        .seed = (uint64_t)lathe_config_int(config, "seed"),
    };
}

bool lathe_scale_runs_of(lathe_scale_runs *runs, const lathe_config *config, lathe_error *error) {
    lathe_scale_columns columns = {
        lathe_config_text(config, "params_col"), lathe_config_text(config, "tokens_col"),
        lathe_config_text(config, "flops_col"), lathe_config_text(config, "loss_col")};
    return lathe_scale_runs_read(runs, lathe_config_text(config, "data"), columns, error);
}

void lathe_scale_cells(lathe_json *row, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        lathe_json_push(row, isnan(numbers[i]) ? lathe_json_null() : lathe_json_number(numbers[i]));
}

const lathe_method lathe_method_scale = {
    .name = "scale",
    .summary = "size an LLM",
    .paper = "Beyond Chinchilla-Optimal, ICML 2024",
    .bring =
        "a quality target or a budget and your traffic, a table of training runs, or a text file",
    .get = "the size and tokens that cost least over the model's life, and your own scaling law",
    .demo = "scale.fit",
    .tasks = (const lathe_task *const[]){&lathe_scale_plan_task, &lathe_scale_fit_task,
                                         &lathe_scale_ladder_task, NULL},
};
