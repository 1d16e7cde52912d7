/* How someone is looking at a view. */
#ifndef LATHE_PLOT_OPTIONS_H
#define LATHE_PLOT_OPTIONS_H

#include "plot/layers.h"
#include "run/view.h"

typedef enum {
    LATHE_GRAPH_AUTOMATIC, /* the layers if they can be read, else the neighbourhood */
    LATHE_GRAPH_LAYERS,
    LATHE_GRAPH_NEIGHBOURHOOD, /* of the selected node; with none, the strongest edges */
    LATHE_GRAPH_MATRIX,
} lathe_graph_variant;

typedef struct lathe_graph_memory lathe_graph_memory;

typedef struct {
    lathe_graph_variant variant;
    bool has_node,
        has_edge; /* what is selected: a node, and perhaps a pair that it is one end of */
    int node;
    lathe_link edge;
    bool with_list;             /* of the node's edges, beside a wide drawing */
    lathe_graph_memory *memory; /* see graph_pane.h; may be NULL, and pixels never use it */
} lathe_graph_look;

typedef struct {
    int zoom;            /* 0 shows the whole matrix; see plot/mask.h */
    int64_t row, column; /* the entry under the cursor */
    int64_t top, left;   /* where the window starts, as far as the cursor lets it */
} lathe_mask_look;

/* {0} shows the view as its task made it. */
typedef struct {
    bool flip_log;    /* the other scale for y, or for a heatmap's colours */
    double smoothing; /* 0 to below 1; the raw values stay, faint, under the smoothed line */
    bool zoomed;      /* show only x_min to x_max */
    double x_min, x_max;
    bool has_cursor; /* mark cursor_x, and give each series' logged value there in the legend */
    double cursor_x;
    int row, column; /* the first shown of a table, text or bars; a heatmap's selected cell */
    bool compact;    /* one pane of several: leave the caption out */
    bool has_row;    /* of a table or bars: `selected_row` stands out */
    int selected_row;
    /* Of a table, if above 0: so many columns stay at the left, and only one cell of the selected
     * row stands out, in `selected_column`. */
    int name_columns, selected_column;
    lathe_graph_look graph;
    lathe_mask_look mask;
    bool enlarged; /* of images: the selected picture alone */
} lathe_plot_options;

#endif
