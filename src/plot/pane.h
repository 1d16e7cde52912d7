/* What the kinds share when they draw in cells. Each gets a blank grid of its own, of one cell at
 * least, so that nothing can spill out of its box. */
#ifndef LATHE_PLOT_PANE_H
#define LATHE_PLOT_PANE_H

#include "base/least.h"
#include "plot/cells.h"
#include "plot/scale.h"

/* `rich`, or `plain` on a grid that is held to ASCII. */
int32_t lathe_pane_glyph(const lathe_cells *pane, int32_t rich, char plain);
void lathe_pane_put(lathe_cells *pane, int x, int y, int32_t glyph, int ink);
/* Text that ends just before column `end`, in `width` cells at most. Returns the cells used. */
int lathe_pane_text_before(lathe_cells *pane, int end, int y, int width, const char *text, int ink);
/* Reverses the cells of one row. */
void lathe_pane_highlight(lathe_cells *pane, lathe_box line);
/* Whether `width` cells from (x, y) are inside the grid and blank. */
bool lathe_pane_is_free(const lathe_cells *pane, int x, int y, int width);
/* Says in the middle why there is nothing to draw. */
lathe_plot_layout lathe_pane_message(lathe_cells *pane, const char *message);
/* Such as "rows 1-20 of 300", in the last row, left of what is there. */
void lathe_pane_position(lathe_cells *pane, const char *unit, int first, int shown, int total);
int lathe_pane_widest(const lathe_cells *pane, const lathe_strings *texts);
int lathe_series_ink(size_t series);

/* An axis line in row `y` under the columns of `area`, with its ticks' labels in the next row.
 * `name`, which may be NULL, takes the right end of that row. */
void lathe_pane_x_axis(lathe_cells *pane, lathe_box area, int y, const lathe_scale *scale,
                       const char *name);

typedef struct {
    int32_t glyph; /* 0 for none */
    int ink;       /* of the glyph, or else of the name */
    char *name, *value;
} lathe_pane_key;

/* The top rows of a pane. Starts as {0}. */
typedef struct {
    lathe_pane_key *keys;
    size_t count;
} lathe_pane_legend;

/* Leaves out a key that has neither name nor value. */
void lathe_pane_legend_add(lathe_pane_legend *legend, int32_t glyph, int ink, const char *name,
                           const char *value);
/* Draws and frees the legend, and returns the rows used. Names are cut before keys are dropped,
 * and omissions are never dropped. */
int lathe_pane_legend_draw(lathe_cells *pane, lathe_pane_legend *legend,
                           const lathe_omissions *omissions, int most_rows);

#endif
