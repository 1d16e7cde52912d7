/* How someone is looking at a view. */
#ifndef LATHE_PLOT_OPTIONS_H
#define LATHE_PLOT_OPTIONS_H

#include "run/view.h"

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
} lathe_plot_options;

#endif
