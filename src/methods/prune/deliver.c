/* What a user takes away: the pruned folder, and what it cost. */
#include "methods/prune/job.h"

#include "base/version.h"
#include "methods/prune/census.h"
#include "run/model_artifact.h"

#include <math.h>

lathe_view *lathe_prune_perplexity_view(const lathe_prune_job *job, lathe_prune_score dense) {
    const lathe_windows *windows = &job->setup.evaluation;
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Perplexity");
    lathe_view_label(view, NULL, "perplexity");
    view->caption = lathe_format("Lower is better. %lld windows of %lld tokens%s.",
                                 (long long)windows->count, (long long)windows->length,
                                 lathe_config_has(job->config, "data") ? "" : " of generated text");
    lathe_prune_add_perplexity(view, "dense", dense, dense);
    return view;
}

void lathe_prune_add_perplexity(lathe_view *view, const char *name, lathe_prune_score score,
                                lathe_prune_score dense) {
    lathe_buffer note = {0};
    double ratio = score.perplexity / dense.perplexity;
    if (view->rows.count && ratio < 2)
        lathe_buffer_format(&note, "%+.1f%%", 100 * (ratio - 1));
    else if (view->rows.count)
        lathe_buffer_format(&note, "x%.3g", ratio);
    if (!isnan(score.accuracy))
        lathe_buffer_format(&note, "%saccuracy %.1f%%", note.length ? ", " : "",
                            100 * score.accuracy);
    lathe_view_add_bar(view, name, score.perplexity, note.data);
    lathe_buffer_free(&note);
}

/* The folder may be shared, so it names files without their paths. */
static void set_name(lathe_json *settings, const char *key, const char *path) {
    lathe_json_set_text(settings, key, path && *path == '/' ? lathe_path_name(path) : path);
}

static lathe_json *describe(const lathe_prune_job *job, const lathe_prune_metric *metric,
                            const char *name, double ppl, double ppl_dense) {
    const lathe_prune_rule *rule = &metric->rule;
    const lathe_json *values = job->config->values;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_number(settings, "format", 1);
    lathe_json_set_text(settings, "lathe", LATHE_VERSION);
    set_name(settings, "model", lathe_json_get_text(values, "model", LATHE_LM_BUILTIN));
    set_name(settings, "metric", name);
    char *formula = metric->formula.count ? lathe_formula_text(&metric->formula) : NULL;
    lathe_json_set_text(settings, "formula", formula);
    free(formula);
    lathe_json_set_number(settings, "sparsity",
                          rule->of ? 1 - (double)rule->keep / rule->of : rule->sparsity);
    lathe_json_set_text(settings, "pattern", lathe_json_get_text(values, "pattern", "none"));
    if (metric->sparsegpt)
        lathe_json_set_number(settings, "damp", metric->damp);
    else if (!rule->of)
        lathe_json_set_text(settings, "group", rule->whole_matrix ? "matrix" : "row");
    set_name(settings, "data", lathe_json_get_text(values, "data", "generated"));
    set_name(settings, "calib", lathe_json_get_text(values, "calib", NULL));
    lathe_json_set_number(settings, "seq_len", (double)job->setup.calibration.length);
    lathe_json_set_number(settings, "samples", (double)job->setup.calibration.count);
    lathe_json_set_number(settings, "eval_windows", (double)job->setup.evaluation.count);
    lathe_json_set_number(settings, "ppl_dense", ppl_dense);
    lathe_json_set_number(settings, "ppl", ppl);
    return settings;
}

static bool write_model(lathe_prune_job *job, lathe_prune_pass *pass, const char *folder,
                        const char *name, lathe_prune_score dense) {
    lathe_prune_score score;
    pass->writer = lathe_model_writer_open(folder, job->setup.lm->folder);
    bool ok = lathe_prune_job_pass(job, pass, "prune", NULL, &score);
    bool written = !pass->done && lathe_is_folder(folder); /* by an earlier attempt */
    if (ok && !written && (ok = lathe_prune_job_catch_up(job, pass, INT64_MAX))) {
        lathe_json *settings =
            describe(job, pass->metric, name, score.perplexity, dense.perplexity);
        lathe_model_writer_json(pass->writer, LATHE_PRUNE_RECORD, settings);
        lathe_json_free(settings);
        return lathe_model_writer_commit(pass->writer, &job->context->error);
    }
    lathe_model_writer_discard(pass->writer);
    return ok;
}

void lathe_prune_job_deliver(lathe_prune_job *job, const lathe_prune_metric *metric,
                             const char *name, bool save_x, lathe_prune_score dense) {
    const char *folder = lathe_model_artifact(job->run);
    lathe_prune_pass pass = {&job->setup, &job->setup.evaluation, metric, .leaves = job->leaves,
                             .save_x = save_x};
    bool ok = write_model(job, &pass, folder, name, dense);
    lathe_prune_pass_close(&pass);
    lathe_lm *pruned = ok ? lathe_lm_open(folder, &job->context->error) : NULL;
    lathe_prune_score score;
    if (pruned && lathe_prune_report_census(job->run, pruned, job->setup.lm) &&
        lathe_prune_job_evaluate(job, pruned, "reloaded", NULL, &score)) {
        lathe_view *view = lathe_prune_perplexity_view(job, dense);
        lathe_prune_add_perplexity(view, "pruned", score, dense);
        lathe_show(job->run, "perplexity", view);
        lathe_result_text(job->run, "note",
                          "zeros in a dense file make a model neither smaller nor faster");
    }
    lathe_lm_free(pruned);
}
