#include "methods/gst/tasks.h"

bool lathe_gst_passage_begin(lathe_gst_passage *passage) {
    lathe_run *run = passage->run;
    passage->settings = lathe_gst_settings(lathe_run_config(run));
    passage->tried = lathe_json_copy(passage->settings);
    lathe_keep_json(run, "settings", &passage->settings);
    lathe_keep_json(run, "tried", &passage->tried);
    lathe_keep(run, "start", lathe_vector(LATHE_I64, &passage->start, 1));
    lathe_keep(run, "done", lathe_vector(LATHE_I64, &passage->done, 1));
    return lathe_gst_metric_open(lathe_run_context(run), &passage->metric, &passage->corpus,
                                 (lathe_gst_metric_options){passage->settings, run, NULL, 0});
}

/* The new metric is opened beside the old, under a context of its own, so that a refusal costs the
 * run nothing. */
static bool switch_metric(lathe_gst_passage *passage) {
    lathe_run *run = passage->run;
    lathe_context trial = {.cancel = lathe_run_context(run)->cancel};
    lathe_gst_metric metric;
    lathe_gst_metric_options options = {passage->tried, run, NULL, 0};
    bool usable = lathe_gst_metric_open(&trial, &metric, &passage->corpus, options);
    lathe_gst_metric_free(usable ? &passage->metric : &metric);
    if (usable) {
        passage->metric = metric;
        passage->metric.phi.error = lathe_run_error(run);
        lathe_json_replace(&passage->settings, lathe_json_copy(passage->tried));
        lathe_log(run, "the distance has changed, so the matrix starts again");
    } else if (trial.error.code == LATHE_BAD_INPUT) {
        lathe_warn(run, "an edit was not used, and the distance stayed as it was: %s",
                   trial.error.message);
    } else {
        lathe_fail_from(lathe_run_error(run), &trial.error);
    }
    lathe_context_free(&trial);
    return usable;
}

static bool follow_edits(lathe_gst_passage *passage) {
    lathe_json *wanted = lathe_gst_settings(lathe_run_config(passage->run));
    bool is_new =
        !lathe_json_equal(wanted, passage->tried) && !lathe_json_equal(wanted, passage->settings);
    lathe_json_replace(&passage->tried, wanted);
    return is_new && switch_metric(passage);
}

/* No boundary follows the last piece, so a fork of a finished run still has one for its edits. */
bool lathe_gst_passage_step(lathe_gst_passage *passage, int64_t pieces, int64_t *piece) {
    int64_t step;
    if (passage->done >= pieces || !lathe_step(passage->run, passage->start + pieces, &step))
        return false;
    if (follow_edits(passage))
        passage->start = step;
    *piece = step - passage->start;
    passage->done = *piece + 1;
    return lathe_ok(lathe_run_context(passage->run));
}

void lathe_gst_passage_free(lathe_gst_passage *passage) {
    lathe_gst_metric_free(&passage->metric);
    lathe_gst_corpus_free(&passage->corpus);
    lathe_json_free(passage->settings);
    lathe_json_free(passage->tried);
}
