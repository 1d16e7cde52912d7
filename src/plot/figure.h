/* What the kinds share when they draw in pixels. A figure is laid out from the edges inwards: each
 * part takes a strip off `area`, and the data get what is left, so that nothing covers them. */
#ifndef LATHE_PLOT_FIGURE_H
#define LATHE_PLOT_FIGURE_H

#include "draw/font.h"
#include "plot/kinds.h"
#include "plot/scale.h"

struct lathe_figure {
    lathe_canvas canvas;
    lathe_rect area;
    double unit; /* of every length and type size: one pixel at 1600x1000 */
};

/* For lathe_rgb. */
enum {
    LATHE_HUE_TEXT = 0x1f2328,
    LATHE_HUE_QUIET = 0x59636e,
    LATHE_HUE_GRID = 0xe6e8eb,
    LATHE_HUE_PANEL = 0xf4f5f7,
    LATHE_HUE_WARNING = 0x9a5b00,
    LATHE_HUE_BAD = 0xcf222e,
    LATHE_HUE_PAPER = 0xffffff,
};

/* Sizes of type, in units. */
enum { LATHE_TYPE_TITLE = 36, LATHE_TYPE_LABEL = 26, LATHE_TYPE_SMALL = 22 };

enum { LATHE_SERIES_COLOURS = 8 };
lathe_colour lathe_series_colour(size_t series);
lathe_colour lathe_colour_between(lathe_colour a, lathe_colour b, double t);
/* Viridis: from dark to light, also for colour-blind readers and in grey. */
lathe_colour lathe_ramp_colour(double share);

lathe_lettering lathe_figure_type(const lathe_figure *figure, double size, uint32_t hue);
/* The widest of some texts, but no more than `most`. */
double lathe_figure_widest(lathe_lettering lettering, const lathe_strings *texts, double most);
/* Lines of `lettering.room`, `most` at most, with their middle at `at`. */
void lathe_figure_paragraph(lathe_figure *figure, lathe_point at, const char *text,
                            lathe_lettering lettering, size_t most);
/* Says in the middle of the area why there is nothing to draw. */
void lathe_figure_message(lathe_figure *figure, const char *message);

typedef enum { LATHE_TOP, LATHE_BOTTOM, LATHE_LEFT, LATHE_RIGHT } lathe_side;

/* Takes a strip off the area, and returns it. The area keeps a pixel at least. */
lathe_rect lathe_figure_take(lathe_figure *figure, lathe_side side, double pixels);
/* These take a strip from the bottom, if there is anything to say. */
void lathe_figure_footnote(lathe_figure *figure, const char *text, uint32_t hue);
void lathe_figure_omissions(lathe_figure *figure, const lathe_omissions *omissions);
/* The depth of the strip that an axis' name needs. */
double lathe_figure_name_depth(const lathe_figure *figure, const char *name, bool log);
/* Writes it in that strip, centred on the area as it now is, and upright on the left or right. */
void lathe_figure_name(lathe_figure *figure, lathe_rect strip, lathe_side side, const char *name,
                       bool log);

typedef struct {
    const char *name;
    lathe_stroke stroke; /* its colour; with a width, a line, and otherwise a marker */
    lathe_marker marker;
    bool hollow;
} lathe_figure_key;

/* Takes rows from the top. Keys without a name are left out. */
void lathe_figure_legend(lathe_figure *figure, const lathe_figure_key *keys, size_t count);

/* Where shares of the two scales lie in the area. */
lathe_point lathe_figure_place(const lathe_figure *figure, double x, double y);
/* A sharp line across the area: upright at a share of its width, or level at one of its height. */
void lathe_figure_rule(lathe_figure *figure, bool upright, double share, lathe_stroke stroke);
/* Grid lines, the axis under the area, and labels in the next LATHE_TICK_DEPTH units. */
void lathe_figure_x_axis(lathe_figure *figure, const lathe_scale *scale);
enum { LATHE_TICK_DEPTH = 44 };
/* A line with a cap at each end. */
void lathe_figure_whisker(lathe_figure *figure, lathe_point from, lathe_point to,
                          lathe_colour colour);

typedef struct {
    double share;
    const char *label;
    uint32_t hue;
    double above, below; /* shares of the height that its line leaves out */
} lathe_flag;

/* Upright dashed rules, with their labels in rows that it takes from the top. A label that finds
 * no room in four rows is left out. Call it twice: to take the rows, then to draw. */
void lathe_figure_flags(lathe_figure *figure, const lathe_flag *flags, size_t count, bool drawing);

#endif
