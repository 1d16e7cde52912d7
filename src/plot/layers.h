/* The layered layout of a directed graph, after Sugiyama, for cells and pixels alike.
 *
 *   1. Links are taken in the order given, and each puts its end in a later layer than its start.
 *      One that would close a cycle, or need too many layers, stays loose: it may point back.
 *   2. A link that passes a layer gets a bend there, which takes room as a node does.
 *   3. Barycentre sweeps and swaps of neighbours order each layer to reduce crossings.
 *   4. Each vertex moves towards its neighbours, as far as the order and the gaps allow.
 *
 * Lengths are in the caller's unit, and the caller decides whether layers are rows or columns. The
 * same request always gives the same layout. */
#ifndef LATHE_PLOT_LAYERS_H
#define LATHE_PLOT_LAYERS_H

#include "base/memory.h"

typedef struct {
    int from, to;
} lathe_link;

typedef struct {
    int node_count, link_count;
    const lathe_link *links; /* the most important first */
    const double *sizes;     /* of each node, across its layer */
    double gap, lane;        /* wanted between two nodes, and beside a bend */
    double room;             /* across a layer; gaps shrink to keep within it. May be infinite. */
    int most_layers;         /* passed only to keep `most_abreast` */
    int most_abreast;        /* nodes in a layer */
    const double *earlier; /* NULL, or where each node was, from 0 to 1: the layout resembles it */
} lathe_layers_request;

/* Vertices are the nodes, and then the bends. */
typedef struct {
    int layer_count, vertex_count;
    int *layer;
    double *across;  /* of each vertex's middle, from 0 to `breadth` */
    int *first_bend; /* of each link; its bends follow each other, from `from` to `to` */
    double breadth;
    int crossings;
} lathe_layers;

lathe_layers lathe_layers_arrange(const lathe_layers_request *request);
void lathe_layers_free(lathe_layers *layers);
/* Step 1 alone: fills in each node's layer, and returns how many there are. */
int lathe_layers_rank(const lathe_layers_request *request, int *layer);

static inline int lathe_layers_bends(const lathe_layers *layers, lathe_link link) {
    int span = abs(layers->layer[link.to] - layers->layer[link.from]);
    return span ? span - 1 : 0;
}

#endif
