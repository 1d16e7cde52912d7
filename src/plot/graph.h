/* Graphs, worked out up to the point where cells and pixels differ. */
#ifndef LATHE_PLOT_GRAPH_H
#define LATHE_PLOT_GRAPH_H

#include "plot/layers.h"
#include "plot/options.h"
#include "plot/scale.h"

typedef struct {
    const lathe_view *view;
    lathe_graph_look look; /* with a selection that this graph does not have dropped */
    int node_count, edge_count;
    lathe_view_edge *edges; /* the found ones from the strongest, then the missed and forbidden */
    int tally[LATHE_EDGE_VERDICTS];
    int found, negative;
    double strongest; /* the largest finite size of a found edge's weight */
} lathe_graph_scene;

lathe_graph_scene lathe_graph_scene_of(const lathe_view *view, const lathe_graph_look *look);
void lathe_graph_scene_free(lathe_graph_scene *scene);

static inline const lathe_view_node *lathe_graph_node(const lathe_graph_scene *scene, size_t node) {
    return &scene->view->graph.nodes[node];
}

/* The links for a layout: one for each edge, in their order. While a graph is forming, the
 * strongest edges under the cut follow, so that nodes wait near where they will belong. */
lathe_link *lathe_graph_links(const lathe_graph_scene *scene, int *count);
/* From 0 to 1, against the strongest; 0 for an edge that is not found. */
double lathe_graph_strength(const lathe_graph_scene *scene, const lathe_view_edge *edge);
/* The edge that is drawn between two nodes, or NULL. */
const lathe_view_edge *lathe_graph_edge(const lathe_graph_scene *scene, int from, int to);
/* Whether an edge is the selected one, or else one of the selected node's. */
bool lathe_graph_is_lit(const lathe_graph_scene *scene, const lathe_view_edge *edge);
/* A node's edges as indices into `edges`: from its parents, of which there are `*parents`, and then
 * to its children. The caller frees the array. */
int *lathe_graph_edges_of(const lathe_graph_scene *scene, int node, int *parents, int *count);
/* The node with the most edges. */
int lathe_graph_hub(const lathe_graph_scene *scene);
/* "+0.82" */
lathe_label lathe_graph_weight(const lathe_graph_scene *scene, double weight);

/* New views: a node with its parents and children, and the weights as a signed heatmap. */
lathe_view *lathe_graph_neighbourhood(const lathe_graph_scene *scene, int node);
lathe_view *lathe_graph_matrix(const lathe_graph_scene *scene);

#endif
