/* The distance between two measures, with what is needed to explain it. */
#ifndef LATHE_METHODS_GST_PAIR_H
#define LATHE_METHODS_GST_PAIR_H

#include "methods/gst/tasks.h"

/* It must not move once it is open. Close it also after a failure. */
typedef struct {
    lathe_context context;
    lathe_gst_corpus corpus;
    lathe_json *settings;
    lathe_gst_metric metric;
    int32_t items[2];
    double distance, sobolev; /* means over the roots */

    /* On the first root's tree. */
    const lathe_gst_gaps *gaps;
    lathe_gst_optimum optimum;
    double *share; /* [gaps] of each edge in sum w Phi(k h) */
} lathe_gst_pair;

/* `run` and `cancel` may be NULL. A failure is in the pair's context. */
bool lathe_gst_pair_open(lathe_gst_pair *pair, const lathe_config *config, lathe_run *run,
                         const atomic_bool *cancel);
void lathe_gst_pair_close(lathe_gst_pair *pair);

/* In pair_views.c. */
lathe_view *lathe_gst_tree_view(const lathe_gst_pair *pair);
lathe_view *lathe_gst_objective_view(const lathe_gst_pair *pair);
/* The `most` edges with the largest shares. */
lathe_view *lathe_gst_edge_table(const lathe_gst_pair *pair, int64_t most);

#endif
