/* A graph laid out for pixels, at its natural size, in "along" (from layer to layer) and "across"
 * coordinates. Only graph_pixels.c, which draws it, and graph_routes.c include this. */
#ifndef LATHE_PLOT_GRAPH_PICTURE_H
#define LATHE_PLOT_GRAPH_PICTURE_H

#include "plot/figure.h"
#include "plot/graph.h"

/* Natural lengths. */
enum { NAME = 30, REMARK = 19, LONGEST = 330, PORT = 21, GAP = 34, LANE = 26, CHANNEL = 76 };

typedef struct {
    double along, across;
} place;

typedef struct {
    lathe_figure *figure;
    const lathe_graph_scene *scene;
    bool columns;
    lathe_layers layers;
    lathe_link *links;
    double *depths, *sizes; /* by node: along and across */
    double *middles;        /* by layer: along */
    double *thickness;      /* by layer: of its deepest node */
    double channel;         /* between layers */
    double scale, stretch;  /* pixels a natural length, and how much more across */
    double leeway;          /* how far an edge may stray from its bends */
    lathe_point origin;
} picture;

typedef struct {
    lathe_point *points;
    size_t count;
} path;

static inline place lathe_picture_place(const picture *p, int vertex) {
    return (place){p->middles[p->layers.layer[vertex]], p->layers.across[vertex] * p->stretch};
}

static inline lathe_point lathe_picture_point(const picture *p, place at) {
    return (lathe_point){p->origin.x + p->scale * (p->columns ? at.along : at.across),
                         p->origin.y + p->scale * (p->columns ? at.across : at.along)};
}

/* 1 if the edge uses the side of the node that faces the next layer, else -1. */
int lathe_picture_side(const picture *p, int edge, int node);
/* Where an edge meets one of its nodes. */
place lathe_picture_port(const picture *p, int edge, int node);
/* A smooth line that is clear of the other nodes. The caller frees its points. */
path lathe_picture_route(const picture *p, int edge, place start, place end);

#endif
