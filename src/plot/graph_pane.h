/* A graph in cells, for a front end that lets people move around in it. */
#ifndef LATHE_PLOT_GRAPH_PANE_H
#define LATHE_PLOT_GRAPH_PANE_H

#include "base/hash.h"
#include "plot/graph.h"
#include "plot/wires.h"

/* Where a node or an edge was drawn. */
typedef struct {
    lathe_box box;
    lathe_link what; /* a node has it at both ends */
} lathe_graph_spot;

/* The layered drawing: a box for each node, and a wire for each edge, sorted by its ends. */
typedef struct {
    lathe_board board;  /* without boxes if the graph does not fit */
    lathe_digest names; /* of the nodes that it is for */
    int *layer;
    int strain;     /* the edges that did not point forward when the nodes were placed */
    int complaints; /* changes of edges in a row after which it was worse than that */
    bool forming;
} lathe_graph_diagram;

/* What one pane's frames pass on: with it, nodes hold still while edges come and go, and a frame in
 * which no edge did costs no routing. Starts as {0}. */
struct lathe_graph_memory {
    lathe_graph_diagram diagram, other; /* the one shown; of those with and without missed edges */
    bool without_missed;
    lathe_graph_variant shown; /* in the last frame */
    lathe_graph_spot *spots;   /* of the last frame, from the corner of its layout's area */
    size_t spot_count;
    int top, left; /* of the matrix */
};

/* Leaves it as {0}, so that the next frame is laid out afresh. */
void lathe_graph_forget(lathe_graph_memory *memory);

/* These change a look as keys and clicks do, going by the last frame. */
void lathe_graph_move(lathe_graph_look *look, const lathe_view *view, int right, int down);
/* From a node into its edges, and from an edge to the node at its far end. */
void lathe_graph_enter(lathe_graph_look *look, const lathe_view *view);
void lathe_graph_click(lathe_graph_look *look, int x, int y);

/* The selected node's remark, parents and children. Returns the rows that all of it needs. */
int lathe_graph_list(lathe_cells *cells, lathe_box box, const lathe_view *view,
                     const lathe_graph_look *look);

/* The rest is shared by the files that draw. */

typedef struct {
    lathe_cells *cells;
    lathe_graph_scene scene;
    lathe_graph_memory *memory;
    lathe_box area;
} lathe_graph_pane;

/* Brings the diagram up to date with a scene and a size, moving nodes only if it has to. Returns
 * whether the graph fits. */
bool lathe_graph_diagram_fit(lathe_graph_diagram *diagram, const lathe_graph_pane *pane);
void lathe_graph_diagram_free(lathe_graph_diagram *diagram);

/* How an edge looks. */
int lathe_graph_ink(const lathe_view_edge *edge);
char lathe_graph_badge(lathe_edge_verdict verdict); /* a letter, or 0 */
int32_t lathe_graph_line(const lathe_graph_pane *pane, const lathe_view_edge *edge,
                         lathe_heading in, lathe_heading out);
int32_t lathe_graph_arrow(const lathe_graph_pane *pane, const lathe_view_edge *edge,
                          lathe_heading heading);
int lathe_graph_node_ink(const lathe_graph_pane *pane, size_t node);
const char *lathe_graph_brackets(size_t group); /* they tell groups apart without colour */
void lathe_graph_add_spot(lathe_graph_pane *pane, lathe_box box, size_t from, size_t to);

/* Each fills the pane's area. */
void lathe_graph_draw_diagram(lathe_graph_pane *pane);
void lathe_graph_draw_edge_list(lathe_graph_pane *pane);
void lathe_graph_draw_neighbourhood(lathe_graph_pane *pane);
void lathe_graph_draw_matrix(lathe_graph_pane *pane);
int lathe_graph_draw_list(lathe_graph_pane *pane, lathe_box box);

#endif
