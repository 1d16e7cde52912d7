/* Drawing on cells: lines of text, paragraphs, frames and lists. All of it clips, so a screen can
 * lay itself out without asking whether there is room. A style is an ink, or-ed with the below. */
#ifndef LATHE_TUI_PAINT_H
#define LATHE_TUI_PAINT_H

#include "base/least.h"
#include "plot/cells.h"

enum { LATHE_STRONG = LATHE_BOLD << 8, LATHE_PICKED = LATHE_REVERSE << 8 };

bool lathe_box_holds(lathe_box box, int x, int y);
/* Takes rows off the top or the bottom of a box, and returns them. */
lathe_box lathe_box_cut_top(lathe_box *box, int rows);
lathe_box lathe_box_cut_bottom(lathe_box *box, int rows);
/* The same for frames, which share the line between them. */
lathe_box lathe_box_split_left(lathe_box *box, int width);
lathe_box lathe_box_split_top(lathe_box *box, int height);

/* Writes along one row, from x up to `end`. */
typedef struct {
    lathe_cells *cells;
    int x, y, end;
} lathe_pen;

lathe_pen lathe_pen_at(lathe_cells *cells, lathe_box box, int row);
void lathe_pen_write(lathe_pen *pen, int style, const char *format, ...) LATHE_PRINTF(3, 4);
/* Writes against the end, which then moves left. Leaves out text that does not fit. */
void lathe_pen_right(lathe_pen *pen, int style, const char *format, ...) LATHE_PRINTF(3, 4);
/* A name that is too long loses its middle, since names often differ only in their ends. */
void lathe_pen_name(lathe_pen *pen, int style, const char *name);
/* Exactly `width` cells, cut or padded. */
void lathe_pen_column(lathe_pen *pen, int width, int style, const char *text);

/* A bar of `width` cells, of which the share `part` is filled. */
void lathe_pen_bar(lathe_pen *pen, int width, double part, int ink);

const char *lathe_paint_glyph(const lathe_cells *cells, const char *unicode, const char *ascii);
void lathe_paint_clear(lathe_cells *cells, lathe_box box);
void lathe_paint_select(lathe_cells *cells, lathe_box box, int row); /* in reverse video */
/* Wraps text into the top of `box`, and takes those rows off it. NULL draws nothing. */
void lathe_paint_text(lathe_cells *cells, lathe_box *box, int style, const char *text);
int lathe_paint_text_height(const lathe_cells *cells, const char *text, int width);
/* Joins the frames that it touches; draw upper ones first. Returns the inside, less a margin. */
lathe_box lathe_paint_frame(lathe_cells *cells, lathe_box box, const char *title, bool focused);
/* Moves `*top` so that row `at` of `count` shows in `inside`, and marks on the frame beside it
 * that there is more. */
void lathe_paint_scroll(lathe_cells *cells, lathe_box inside, int at, int count, int *top);

/* A listing is an array of [label, text, style]: labels in a column, with text wrapped beside. */
void lathe_listing_line(lathe_json *listing, const char *label, int style, const char *format, ...)
    LATHE_PRINTF(4, 5);
/* Draws from line `top`, and returns how many lines there are in all. */
int lathe_paint_listing(lathe_cells *cells, lathe_box box, const lathe_json *listing, int top);

#endif
