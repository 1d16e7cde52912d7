/* Masks, worked out up to the point where cells and pixels differ, and the way round one in cells.
 * Zooming halves the tiles until they are single entries, then gives each entry a glyph of its own,
 * and last its number. */
#ifndef LATHE_PLOT_MASK_H
#define LATHE_PLOT_MASK_H

#include "draw/canvas.h"
#include "plot/cells.h"
#include "plot/scale.h"
#include "run/view_mask.h"

typedef enum { LATHE_MASK_KEPT, LATHE_MASK_VALUES, LATHE_MASK_DIFFERENCE } lathe_mask_subject;
typedef enum {
    LATHE_KEPT_BY_NEITHER,
    LATHE_KEPT_BY_A,
    LATHE_KEPT_BY_B,
    LATHE_KEPT_BY_BOTH,
} lathe_mask_fate;

typedef struct {
    lathe_mask_subject subject;
    bool by_fate;      /* tiles are single entries, and show their fate, not a number */
    lathe_scale scale; /* spans the window's tiles, since nearly all are near the mean */
    const char *label;
} lathe_mask_shading;

lathe_mask_shading lathe_mask_shading_of(const lathe_view *view, const lathe_plot_options *options);
/* From 0 to 1; NaN for a value that is not finite. */
double lathe_mask_share(const lathe_mask_shading *shading, const lathe_mask_tile *tile);
lathe_label lathe_mask_reading(const lathe_mask_shading *shading, double value);
/* Of a single entry. Without a second mask it is A or neither. */
lathe_mask_fate lathe_mask_fate_of(const lathe_mask_shading *shading, const lathe_mask_tile *tile);
/* NULL for a fate that cannot occur. */
const char *lathe_mask_fate_name(const lathe_mask_shading *shading, lathe_mask_fate fate);
lathe_colour lathe_mask_fate_colour(lathe_mask_fate fate);

typedef enum { LATHE_MASK_TILES, LATHE_MASK_GLYPHS, LATHE_MASK_NUMBERS } lathe_mask_grain;

/* What a pane has room for, under a look. */
typedef struct {
    lathe_mask_window window;
    lathe_mask_look look; /* as given, but within the matrix, and with the window's start */
    lathe_mask_grain grain;
    int glyph_zoom; /* the zoom at which entries get glyphs; the next is the last */
    int halves;     /* 2 if a cell holds two tiles, one over the other; else 1 */
    int tile_width; /* of glyphs and numbers; tiles are stretched over `area` */
    int64_t group;  /* as the mask's, or 0 where there is no room for rules */
    lathe_box area; /* the cells that show the window */
    int head_rows, bar_rows, reading_rows, bar_width;
} lathe_mask_plan;

/* Only the size and the abilities of `pane` are read. A look's top or left of -1 centres on the
 * cursor. */
lathe_mask_plan lathe_mask_plan_for(const lathe_cells *pane, const lathe_view_mask *mask,
                                    lathe_mask_look look);
/* Where a column of tiles starts, and in which cell row a row of them does, from the area's corner.
 */
int lathe_mask_x(const lathe_mask_plan *plan, int column);
int lathe_mask_y(const lathe_mask_plan *plan, int row);
/* The row of tiles in a half of a cell row, counted in halves if the plan has them. */
int lathe_mask_row_at(const lathe_mask_plan *plan, int half);

#endif
