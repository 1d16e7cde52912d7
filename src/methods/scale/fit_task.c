/* scale.fit: a law from the user's own training runs. */
#include "methods/scale/study.h"
#include "run/reporting.h"

#include <math.h>

static const lathe_param data_params[] = {
    {"data", LATHE_INPUT, "synthetic",
     "a table of runs with their size, tokens and loss (CSV, TSV or JSONL)", LATHE_ESSENTIAL,
     .choices = "synthetic"},
    {0},
};

const lathe_param lathe_scale_predict_params[] = {
    {"predict_params", LATHE_NUMBER, NULL, "the size of a model whose loss to predict",
     LATHE_LIVE | LATHE_LOG, .range = "[1,inf)"},
    {"predict_tokens", LATHE_NUMBER, NULL, "the training tokens of that model",
     LATHE_LIVE | LATHE_LOG, .range = "[1,inf)"},
    {0},
};

bool lathe_scale_check_prediction(lathe_config *config, lathe_error *error) {
    bool sized = lathe_config_has(config, "predict_params");
    return sized == lathe_config_has(config, "predict_tokens") ||
           lathe_refuse(error, "predict_%s: is needed with predict_%s", sized ? "tokens" : "params",
                        sized ? "params" : "tokens");
}

static void report_interval(lathe_run *run, const char *name, lathe_scale_span span) {
    char *low = lathe_format("%s_low", name), *high = lathe_format("%s_high", name);
    lathe_result(run, low, span.low);
    lathe_result(run, high, span.high);
    free(low);
    free(high);
}

static void report_prediction(lathe_run *run, const lathe_scale_evidence *evidence) {
    double params = lathe_config_number(lathe_run_config(run), "predict_params");
    double tokens = lathe_config_number(lathe_run_config(run), "predict_tokens");
    if (isnan(params) || isnan(tokens))
        return;
    lathe_result(run, "predicted_loss", lathe_scale_loss(&evidence->law, params, tokens));
    double *losses = lathe_alloc(evidence->draw_count, sizeof *losses);
    for (size_t i = 0; i < evidence->draw_count; i++)
        losses[i] = lathe_scale_loss(&evidence->draws[i], params, tokens);
    if (evidence->draw_count)
        report_interval(run, "predicted_loss", lathe_scale_interval(losses, evidence->draw_count));
    free(losses);
    char *beyond = lathe_scale_beyond(evidence, params, tokens);
    if (beyond)
        lathe_warn(run, "predicted_loss is extrapolated to %s", beyond);
    free(beyond);
}

static void warn(lathe_run *run, const lathe_scale_study *study) {
    const char *why = lathe_scale_unidentifiable(&study->problem);
    if (why)
        lathe_warn(run,
                   "the law is not identifiable: %s, so other coefficients fit as well, and these "
                   "get no intervals and no plan; add runs until three or more sizes each have "
                   "several ratios of tokens to parameters",
                   why);
    else if (!lathe_scale_law_falls(&study->fit.law))
        lathe_warn(run, "the fitted loss does not fall with both size and tokens, so it cannot be "
                        "planned with; check the columns, and look for runs that diverged");
    else if (study->fit.agreeing < 2)
        lathe_warn(run, "only one start reached this fit, so a better one may exist; raise starts");
    if (lathe_stopping(run))
        lathe_warn(run, "stopped after %.0f starts and %zu bootstrap draws", study->fit.tried,
                   study->evidence.draw_count);
}

static void save_artifacts(lathe_run *run, const lathe_scale_study *study) {
    lathe_error *error = lathe_run_error(run);
    lathe_view *residuals = lathe_scale_residual_table(study);
    lathe_scale_evidence_save(&study->evidence, lathe_artifact(run, "law", "law.json"), error);
    lathe_view_save_csv(residuals, lathe_artifact(run, "residuals", "residuals.csv"), error);
    lathe_view_free(residuals);
    lathe_artifact_view(run, "ablation", "ablation.csv", "ablation");
    lathe_artifact_view(run, "plot", "fit.png", "fit");
}

void lathe_scale_study_report(const lathe_scale_study *study, lathe_run *run) {
    const lathe_scale_problem *problem = &study->problem;
    const lathe_scale_law *law = &study->fit.law;
    lathe_result(run, "rmse", lathe_scale_score(law, problem->runs, problem->fitted).rmse);
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
        lathe_result(run, lathe_scale_coefficient_names[i], law->at[i]);
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS && study->evidence.draw_count; i++)
        report_interval(run, lathe_scale_coefficient_names[i],
                        lathe_scale_coefficient_interval(&study->evidence, i));
    lathe_result(run, "fit_objective", study->fit.objective);
    lathe_result_bool(run, "identifiable", study->evidence.identifiable);
    lathe_result(run, "runs", (double)problem->fitted);
    lathe_result(run, "holdout_runs", (double)problem->held);
    if (problem->held) {
        lathe_scale_misses misses =
            lathe_scale_score(law, problem->runs + problem->fitted, problem->held);
        lathe_result(run, "holdout_bias", misses.bias);
        lathe_result(run, "holdout_rmse", misses.rmse);
    }
    report_prediction(run, &study->evidence);
    warn(run, study);
    lathe_scale_study_show(study, run);
    save_artifacts(run, study);
}

static void run_fit(lathe_run *run) {
    lathe_scale_runs runs = {0};
    lathe_scale_study study = {0};
    if (lathe_scale_runs_of(&runs, lathe_run_config(run), lathe_run_error(run))) {
        lathe_warn_each(run, &runs.notes);
        if (lathe_scale_study_run(&study, run, &runs, &(lathe_scale_tally){0}))
            lathe_scale_study_report(&study, run);
        lathe_result(run, "skipped", (double)runs.skipped);
    }
    lathe_scale_study_free(&study);
    lathe_scale_runs_free(&runs);
}

/* A fit that is still going has saved no law yet, so the planner gets its data to fit. */
static lathe_json *plan_settings(const lathe_config *config, const lathe_json *results,
                                 const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    const char *law = lathe_json_get_text(artifacts, "law", NULL);
    lathe_json_set_text(settings, "law", law);
    LATHE_JSON_EACH (setting, law ? NULL : config->given)
        if (lathe_task_param(&lathe_scale_plan_task, setting->key, NULL) &&
            !lathe_listed("out,pace,checkpoint_every", setting->key))
            lathe_json_set(settings, setting->key, lathe_json_copy(setting));
    for (const lathe_param *key = lathe_scale_fit_params; !law && key->name; key++)
        if (key->flags & LATHE_LIVE)
            lathe_json_set(settings, key->name,
                           lathe_json_copy(lathe_json_get(config->values, key->name)));
    if (!law)
        lathe_json_set_text(settings, "data", lathe_config_text(config, "data"));
    return settings;
}

static const lathe_view_spec views[] = {
    {"fit", "loss by tokens a parameter", .overview = true},
    {"residuals", "predicted - actual loss", .overview = true},
    {"law", .title = "the law"},
    {"ablation", .title = "fits up to a cutoff"},
    {"exponents", "exponents", "alpha,alpha_low,alpha_high,beta,beta_low,beta_high",
     .caption = "The best start so far, then 95% intervals as bootstrap draws come in."},
    {"search", "the best objective so far", "fit_objective", .log_y = true},
    {0},
};

const lathe_task lathe_scale_fit_task = {
    .name = "scale.fit",
    .summary = "a scaling law with intervals, from a table of training runs",
    .params =
        (const lathe_param *const[]){data_params, lathe_scale_column_params, lathe_scale_fit_params,
                                     lathe_scale_predict_params, lathe_scale_out_params, NULL},
    .views = views,
    .headline = "fit_objective",
    .brief = true,
    .prepare = lathe_scale_check_prediction,
    .run = run_fit,
    .handoffs = (const lathe_handoff[]){{"scale.plan", "plan with this law", plan_settings}, {0}},
};
