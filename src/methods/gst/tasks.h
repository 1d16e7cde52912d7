/* What the four tasks share: their keys, their inputs, and a loop that follows the live keys. */
#ifndef LATHE_METHODS_GST_TASKS_H
#define LATHE_METHODS_GST_TASKS_H

#include "methods/gst/metric.h"
#include "run/run.h"

extern const lathe_task lathe_gst_distance_task, lathe_gst_pairwise_task, lathe_gst_graph_task,
    lathe_gst_classify_task;
extern const lathe_param lathe_gst_file_params[], lathe_gst_label_params[], lathe_gst_data_params[],
    lathe_gst_metric_params[], lathe_gst_baseline_params[], lathe_gst_out_params[];

bool lathe_gst_prepare(lathe_config *config, lathe_error *error);
bool lathe_gst_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                          lathe_error *error);
/* For a hand-off: the inputs and the metric's keys, as far as `task` takes them. */
lathe_json *lathe_gst_carry_over(const lathe_config *config, const lathe_task *task);

/* `run`, unless NULL, shows the download of a model. */
bool lathe_gst_load(lathe_context *context, lathe_gst_corpus *corpus, const lathe_config *config,
                    lathe_run *run);
/* The same for a run, which also gets the warnings and the results that describe the corpus. */
bool lathe_gst_load_for_run(lathe_run *run, lathe_gst_corpus *corpus);
/* "GST, phi=exp1". The caller frees it. */
char *lathe_gst_phi_label(const lathe_json *settings);

/* A run's passage through a fixed number of pieces of work under one metric. Distances of different
 * metrics cannot be mixed, so an edit that changes it starts the passage again from piece 0. An
 * edit that cannot be used is passed over with a warning. Starts as {run}. */
typedef struct {
    lathe_run *run;
    lathe_gst_corpus corpus;
    lathe_gst_metric metric;
    lathe_json *settings, *tried; /* in force; the latest that were asked for */
    int64_t start, done;          /* the step of piece 0; pieces done since */
} lathe_gst_passage;

/* In an entered stage: keeps its state, and opens the metric. */
bool lathe_gst_passage_begin(lathe_gst_passage *passage);
/* Takes a step, sets the piece that the caller is then to do, and counts that as done. */
bool lathe_gst_passage_step(lathe_gst_passage *passage, int64_t pieces, int64_t *piece);
void lathe_gst_passage_free(lathe_gst_passage *passage);

#endif
