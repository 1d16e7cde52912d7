/* prune.apply: one metric, and a pruned folder. */
#include "methods/prune/inspector.h"
#include "methods/prune/job.h"
#include "methods/prune/tasks.h"

static const lathe_param own_params[] = {
    {"metric", LATHE_TEXT, "pruner_zero",
     "magnitude, wanda, sparsegpt, pruner_zero, a formula, or a .json, .txt or .lua file",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"simplify", LATHE_BOOLEAN, "false", "cancel opposing operations in the formula first",
     .flags = LATHE_FRESH},
    {"against", LATHE_INPUT, NULL, .help = "another pruned folder, whose masks are compared"},
    {0},
};

static const lathe_view_spec views[] = {
    LATHE_PRUNE_INSPECTOR_VIEWS(true),
    {"perplexity", "Perplexity", .overview = true},
    {0},
};

static void report_formula(lathe_run *run, const lathe_formula *formula, int nodes) {
    lathe_formula simple = *formula;
    lathe_formula_simplify(&simple);
    char *text = lathe_formula_text(formula);
    lathe_result_text(run, "formula", text);
    lathe_result(run, "nodes", nodes);
    lathe_result(run, "nodes_simplified", simple.count);
    free(text);
}

static void apply(lathe_run *run) {
    lathe_prune_job job;
    lathe_prune_metric metric = {0};
    lathe_prune_score dense;
    const lathe_config *config = lathe_run_config(run);
    const char *name = lathe_config_text(config, "metric");
    int nodes;
    if (lathe_prune_job_open(&job, run, true) &&
        lathe_prune_job_metric(&job, name, lathe_config_bool(config, "simplify"), &metric,
                               &nodes)) {
        bool uses_g = lathe_prune_metric_uses(&metric, LATHE_OP_G);
        if (nodes)
            report_formula(run, &metric.formula, nodes);
        lathe_expect_steps(run, 2 * lathe_prune_job_evaluate_steps(&job) +
                                    uses_g * lathe_prune_survey_units(&job.gradients) +
                                    lathe_prune_job_pass_steps(&job, &metric));
        if (lathe_prune_job_evaluate(&job, job.setup.lm, "dense", "dense", &dense) &&
            (!uses_g || lathe_prune_job_gradients(&job)))
            lathe_prune_job_deliver(&job, &metric, name, true, dense);
    }
    lathe_function_close(metric.function);
    lathe_prune_job_close(&job);
}

const lathe_task lathe_prune_apply_task = {
    .name = "prune.apply",
    .summary = "prune a language model, and measure what it cost",
    .params = (const lathe_param *const[]){lathe_prune_input_params, own_params,
                                           lathe_prune_shared_params, lathe_prune_damp_params,
                                           lathe_prune_model_out_params,
                                           lathe_prune_inspector_params, NULL},
    .views = views,
    .headline = "ppl",
    .prepare = lathe_prune_prepare,
    .run = apply,
};
