/* The tree of shortest paths from a root, and measures as the mass at or below each of its edges.
 * An edge goes by the number of its lower node. */
#ifndef LATHE_METHODS_GST_TREE_H
#define LATHE_METHODS_GST_TREE_H

#include "methods/gst/corpus.h"
#include "methods/gst/phi.h"

typedef struct {
    int32_t root, reached;
    int32_t *order;  /* [reached] from the root outwards */
    int32_t *parent; /* [nodes] -1 at the root, and where it cannot reach */
    double *weight;  /* [nodes] of the edge to the parent, divided by `unit` */
    double unit;     /* 1, or if rescaled the mean weight of the tree's edges */
    int64_t ties;    /* nodes with several shortest paths; the lowest-numbered parent wins */
} lathe_gst_tree;

/* Sparse: only the edges between the root and the support. free(mass) releases it. */
typedef struct {
    double *mass;
    int32_t *edge;
    int64_t count;
} lathe_gst_embedding;

lathe_gst_tree lathe_gst_tree_grow(const lathe_links *network, int32_t root, bool rescale);
void lathe_gst_tree_free(lathe_gst_tree *tree);

/* The root must reach all of the measure's support. */
lathe_gst_embedding lathe_gst_embed(const lathe_gst_tree *tree, lathe_gst_measure measure,
                                    const lathe_gst_gaps *scratch, lathe_error *error);
/* Fills `gaps`, leaving out those that are only rounding. */
void lathe_gst_compare(const lathe_gst_tree *tree, const lathe_gst_embedding *a,
                       const lathe_gst_embedding *b, lathe_gst_gaps *gaps);

#endif
