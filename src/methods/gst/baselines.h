/* What GST is compared with. Both baselines move mass along the graph's own shortest paths, in the
 * unit of the first root's tree. A failure goes into the context, and the answer is then NaN. */
#ifndef LATHE_METHODS_GST_BASELINES_H
#define LATHE_METHODS_GST_BASELINES_H

#include "methods/gst/metric.h"
#include "numeric/transport.h"

/* The distances from one measure's support to every node. free(lengths) releases it. */
typedef struct {
    const lathe_gst_corpus *corpus;
    const atomic_bool *cancel;
    int64_t item;
    double *lengths; /* [support, nodes]; NULL after a failure */
} lathe_gst_reach;

lathe_gst_reach lathe_gst_reach_from(lathe_context *context, const lathe_gst_metric *metric,
                                     int64_t item);
/* The problem of moving that measure onto another. Any thread may call. */
lathe_transport lathe_gst_problem(const lathe_gst_reach *reach, int64_t other);
void lathe_gst_problem_free(lathe_transport *problem);

/* Orlicz-Wasserstein: the least t for which some plan has sum(plan * Phi(d / t)) <= 1. The inner
 * problem is exact if `epsilon` is 0, and Sinkhorn's otherwise. */
double lathe_gst_orlicz_wasserstein(lathe_context *context, const lathe_transport *problem,
                                    const lathe_gst_phi *phi, double epsilon);

#endif
