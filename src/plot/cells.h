/* A view drawn into terminal cells. It knows no terminal: a front end copies the cells out. */
#ifndef LATHE_PLOT_CELLS_H
#define LATHE_PLOT_CELLS_H

#include "plot/options.h"

typedef enum { LATHE_GLYPHS_BRAILLE, LATHE_GLYPHS_BLOCK, LATHE_GLYPHS_ASCII } lathe_glyphs;

/* Colours by role. */
enum {
    LATHE_INK_PLAIN, /* the terminal's own */
    LATHE_INK_FAINT,
    LATHE_INK_ACCENT,
    LATHE_INK_GOOD,
    LATHE_INK_WARNING,
    LATHE_INK_BAD,
    LATHE_INK_SERIES, /* the first of LATHE_SERIES_INKS */
    LATHE_SERIES_INKS = 8,
    LATHE_INK_RAMP = LATHE_INK_SERIES + LATHE_SERIES_INKS, /* low to high */
    LATHE_RAMP_INKS = 16,
    LATHE_INK_COUNT = LATHE_INK_RAMP + LATHE_RAMP_INKS,
};

/* An ink's colour on a terminal of `colours` colours (8, 16 or 256), or -1 for its own. */
int lathe_ink_colour(int ink, int colours);

/* A picture's ink: two colours, 0xRRGGBB, for a glyph and the rest of its cell, kept to five bits a
 * channel. Only for a grid that is `rich`. */
int32_t lathe_ink_of_paints(uint32_t glyph, uint32_t ground);
/* False for an ink that is a role. */
bool lathe_ink_paints(int32_t ink, uint32_t *glyph, uint32_t *ground);
/* The nearest of a 256-colour terminal's colours from 16 on, and the colour of one of those. */
int lathe_palette_nearest(uint32_t colour);
uint32_t lathe_palette_colour(int index);

enum { LATHE_BOLD = 1, LATHE_DIM = 2, LATHE_REVERSE = 4, LATHE_UNDERLINE = 8 };

typedef struct {
    int32_t glyph; /* a code point; 0 in the second cell of a wide one */
    int32_t ink;
    uint8_t attributes;
} lathe_cell;

typedef struct {
    int x, y, width, height;
} lathe_box;

typedef struct {
    int width, height;
    lathe_cell *cells; /* row by row */
    lathe_glyphs glyphs;
    bool colour; /* without it, glyphs alone tell series and values apart */
    bool rich;   /* it has 256 colours or more, so pictures can be painted */
} lathe_cells;

lathe_cells lathe_cells_new(int width, int height, lathe_glyphs glyphs, bool colour); /* blank */
void lathe_cells_free(lathe_cells *cells);
/* Both clip to the grid, and mend a wide glyph that they cut in half. */
void lathe_cells_put(lathe_cells *cells, int x, int y, lathe_cell cell);
void lathe_cells_fill(lathe_cells *cells, lathe_box box, lathe_cell cell);
/* Any text, escaped, in `width` cells at most, with an ellipsis if cut. Returns the cells used. */
int lathe_cells_text(lathe_cells *cells, int x, int y, int width, const char *text, int ink,
                     int attributes);
/* The cells that lathe_cells_text needs for all of `text`. */
int lathe_cells_measure(const lathe_cells *cells, const char *text);
/* Text broken at spaces and line ends into lines of `width` cells at most. */
lathe_strings lathe_cells_wrap(const lathe_cells *cells, const char *text, int width);
void lathe_cells_sparkline(lathe_cells *cells, int x, int y, int width, const double *values,
                           size_t count, int ink);
/* The grid as lines of UTF-8, without colour. The caller frees it. */
char *lathe_cells_dump(const lathe_cells *cells);

/* Where things went, for a cursor, the mouse and scrolling. */
typedef struct {
    lathe_box area;      /* the cells that hold data */
    double x_min, x_max; /* of that area */
    bool x_log;
    int rows, rows_shown; /* for the kinds that scroll */
    int columns, columns_shown;
} lathe_plot_layout;

/* Draws legend, axes, data and caption over a box of any size. The pane's frame shows the title.
 * `options` may be NULL, which also leaves a heatmap without a selected cell, as a row of -1 does.
 */
lathe_plot_layout lathe_plot_cells(lathe_cells *cells, lathe_box box, const lathe_view *view,
                                   const lathe_plot_options *options);

#endif
