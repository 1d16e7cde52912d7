/* The kinds of view, each drawn twice. A kind is a row of lathe_plot_kinds and three files: what
 * both drawings share (bars.c), the drawing in cells (bars_cells.c, with pane.h) and the one in
 * pixels (bars_pixels.c, with figure.h). Titles and captions are drawn for it. */
#ifndef LATHE_PLOT_KINDS_H
#define LATHE_PLOT_KINDS_H

#include "plot/cells.h"

typedef struct lathe_figure lathe_figure;

/* `options` is never NULL here. */
typedef lathe_plot_layout lathe_draw_cells(lathe_cells *pane, const lathe_view *view,
                                           const lathe_plot_options *options);
typedef void lathe_draw_pixels(lathe_figure *figure, const lathe_view *view,
                               const lathe_plot_options *options);

typedef struct {
    lathe_draw_cells *cells;
    lathe_draw_pixels *pixels;
} lathe_plot_kind;

extern const lathe_plot_kind lathe_plot_kinds[]; /* by lathe_view_kind */

lathe_draw_cells lathe_chart_cells, lathe_bars_cells, lathe_heatmap_cells, lathe_table_cells,
    lathe_text_cells;
lathe_draw_pixels lathe_chart_pixels, lathe_bars_pixels, lathe_heatmap_pixels, lathe_table_pixels,
    lathe_text_pixels;
lathe_draw_cells lathe_graph_cells, lathe_ladder_cells;
lathe_draw_pixels lathe_graph_pixels, lathe_ladder_pixels;
lathe_draw_cells lathe_mask_cells, lathe_images_cells;
lathe_draw_pixels lathe_mask_pixels, lathe_images_pixels;
lathe_draw_cells lathe_scene_cells;
lathe_draw_pixels lathe_scene_pixels;

#endif
