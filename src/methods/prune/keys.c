/* The keys that apply, compare and search share. */
#include "methods/prune/formula.h"
#include "methods/prune/mask.h"
#include "methods/prune/tasks.h"
#include "nn/lm_source.h"
#include "run/function.h"

const lathe_param lathe_prune_input_params[] = {
    {"model", LATHE_INPUT, LATHE_LM_BUILTIN, "a LLaMA or GPT-2 model: its folder, or its hub name",
     .flags = LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN},
    {"data", LATHE_INPUT, NULL, "the text on which perplexity is measured",
     .flags = LATHE_ESSENTIAL, .unit = "text", .automatic = "generated"},
    {"calib", LATHE_INPUT, NULL, "the text from which gradients and inputs are measured",
     .automatic = "the first half of data"},
    {"choices", LATHE_INPUT, NULL,
     .help = "multiple-choice questions (JSONL), for accuracy before and after"},
    {0},
};

const lathe_param lathe_prune_shared_params[] = {
    {"sparsity", LATHE_NUMBER, "0.5", "the share of weights to remove",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[0,1]"},
    {"pattern", LATHE_TEXT, "none", "N:M keeps N of every M inputs, whatever the sparsity: 2:4",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"group", LATHE_CHOICE, NULL, "where weights compete: in each row, or in the whole matrix",
     LATHE_FRESH, .choices = "row,matrix", .automatic = "row; matrix for magnitude"},
    {"seq_len", LATHE_INTEGER, "128", "the length of a window", LATHE_FRESH, "[2,1000000]",
     .unit = "tokens", .automatic = "the context, up to 2048", .smoke = "32", .paper = ""},
    {"samples", LATHE_INTEGER, "16", "calibration windows", LATHE_FRESH, "[1,100000]", .smoke = "2",
     .paper = "128"},
    {"eval_windows", LATHE_INTEGER, "32", "windows of data to evaluate; 0 takes all", LATHE_FRESH,
     "[0,10000000]", .smoke = "2", .paper = "0"},
    {0},
};

const lathe_param lathe_prune_damp_params[] = {
    {"damp", LATHE_NUMBER, "0.01", "SparseGPT adds this share of H's mean diagonal to its diagonal",
     LATHE_FRESH, .range = "[0,10]"},
    {0},
};

const lathe_param lathe_prune_model_out_params[] = {
    {"out", LATHE_OUTPUT, NULL, "a folder for the pruned model", .flags = LATHE_ESSENTIAL},
    {0},
};

bool lathe_prune_prepare(lathe_config *config, lathe_error *error) {
    const char *metric = lathe_config_text(config, "metric");
    if (!lathe_prune_rule_read(&(lathe_prune_rule){0}, config, metric, error))
        return false;
    if (lathe_function_is_file(metric) || lathe_formula_is_file(metric)) {
        char *path = lathe_path_absolute(metric);
        lathe_json_set_text(config->values, "metric", path);
        lathe_json_set_text(config->given, "metric", path);
        free(path);
        return true;
    }
    return !metric || lathe_same(metric, "sparsegpt") ||
           lathe_formula_parse(&(lathe_formula){0}, metric, error) ||
           lathe_error_at(error, "metric");
}

lathe_json *lathe_prune_apply_settings(const lathe_config *config, const char *metric) {
    const lathe_param *tables[] = {lathe_prune_input_params, lathe_prune_shared_params,
                                   lathe_prune_damp_params};
    lathe_json *settings = lathe_json_object();
    lathe_json_set(settings, "preset", lathe_json_copy(lathe_json_get(config->given, "preset")));
    for (size_t i = 0; i < LATHE_COUNT(tables); i++)
        for (const lathe_param *param = tables[i]; param->name; param++)
            lathe_json_set(settings, param->name,
                           lathe_json_copy(lathe_json_get(config->given, param->name)));
    lathe_json_set_text(settings, "metric", metric);
    return settings;
}
