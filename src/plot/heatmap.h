/* Heatmaps, worked out up to the point where cells and pixels differ. A grid that is finer than
 * the room for it is pooled into tiles, and a tile shows its most extreme value, or the mean
 * where the view asks for that. */
#ifndef LATHE_PLOT_HEATMAP_H
#define LATHE_PLOT_HEATMAP_H

#include "plot/options.h"
#include "plot/scale.h"

typedef struct {
    const lathe_view *view;
    lathe_scale scale;
    double mean; /* what a value is extreme against */
    bool diverging;
    lathe_omissions omissions;
    int rows, columns; /* of tiles */
} lathe_heatmap;

bool lathe_heatmap_is_empty(const lathe_view *view);
/* Starts with one tile for each value. */
lathe_heatmap lathe_heatmap_fit(const lathe_view *view, const lathe_plot_options *options);
/* On a diverging scale, how far a share is from zero: -1 to 1. */
double lathe_heatmap_lean(const lathe_heatmap *map, double share);
/* Pools into at most this many tiles, and says whether any holds several values. */
bool lathe_heatmap_pool(lathe_heatmap *map, int rows, int columns);
/* NaN if the tile is empty. */
double lathe_heatmap_tile(const lathe_heatmap *map, int row, int column);
/* The first of `count` rows or columns that falls in a tile. */
size_t lathe_heatmap_first(int tile, int tiles, size_t count);
/* The tile that a mark points at; false if it points at none. */
bool lathe_heatmap_locate(const lathe_heatmap *map, const lathe_mark *mark, int *row, int *column);

#endif
