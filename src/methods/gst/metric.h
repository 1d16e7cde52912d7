/* GST between a corpus's measures under one choice of settings: the trees are grown and the
 * measures embedded once, and then a pair costs about as much as its edges. */
#ifndef LATHE_METHODS_GST_METRIC_H
#define LATHE_METHODS_GST_METRIC_H

#include "methods/gst/tree.h"

typedef struct {
    const lathe_json *settings; /* from lathe_gst_settings */
    lathe_run *run;             /* records a Lua file; may be NULL */
    const int32_t *pair;        /* the only two measures that will be compared; NULL for all */
    int64_t trial;              /* above 0: a random root in place of `root`, another each trial */
} lathe_gst_metric_options;

/* End with lathe_gst_metric_free, also after a failure. */
typedef struct {
    const lathe_gst_corpus *corpus;
    lathe_gst_phi phi;
    int64_t roots;
    lathe_gst_tree *trees;           /* [roots] */
    lathe_gst_embedding *embeddings; /* [roots, measures] */
    int lanes;                       /* how many threads may compare at once; 1 with Lua */
    lathe_gst_gaps *gaps;            /* [lanes] */
    double seconds;                  /* spent on trees and embeddings */
} lathe_gst_metric;

/* The keys that decide the distance, without those that this `phi` ignores. */
lathe_json *lathe_gst_settings(const lathe_config *config);

/* Later failures of a Lua function also go into the context. */
bool lathe_gst_metric_open(lathe_context *context, lathe_gst_metric *metric,
                           const lathe_gst_corpus *corpus, lathe_gst_metric_options options);
void lathe_gst_metric_free(lathe_gst_metric *metric);

/* The gaps of two measures on one root's tree, good until that lane is used again. */
const lathe_gst_gaps *lathe_gst_gaps_between(const lathe_gst_metric *metric, int lane, int64_t root,
                                             int64_t a, int64_t b);
/* The mean over the roots. */
double lathe_gst_distance(const lathe_gst_metric *metric, int lane, int64_t a, int64_t b);

#endif
