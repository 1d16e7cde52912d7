/* A view is data that says what to show; plot/ decides how, in cells and in pixels.
 * It owns everything that it points at. Set its texts with lathe_replace. */
#ifndef LATHE_RUN_VIEW_H
#define LATHE_RUN_VIEW_H

#include "run/view_graph.h"

typedef enum {
    LATHE_VIEW_LINES,   /* series */
    LATHE_VIEW_SCATTER, /* series */
    LATHE_VIEW_BARS,    /* series of y, one bar each for every name in `rows` */
    LATHE_VIEW_HEATMAP, /* values */
    LATHE_VIEW_GRAPH,   /* graph */
    LATHE_VIEW_LADDER,  /* series placed in column x at row y, counted from the bottom, with spans
                           from low to high; point marks are landmarks */
    LATHE_VIEW_MASK,    /* mask */
    LATHE_VIEW_IMAGES,  /* images */
    LATHE_VIEW_SCENE,   /* series as strokes, at one scale for x and y. NaN lifts the pen, and a
                           band is the stroke's width there; point marks are labels */
    LATHE_VIEW_TABLE,   /* cells */
    LATHE_VIEW_TEXT,    /* text */
} lathe_view_kind;

typedef enum {
    LATHE_STYLE_USUAL, /* the kind's own: a line, points or bars */
    LATHE_STYLE_LINE,
    LATHE_STYLE_DASHED, /* an estimate or a reference; hollow as a bar */
    LATHE_STYLE_POINTS,
} lathe_style;

enum { LATHE_GREY = -1 };

typedef struct {
    char *name;
    lathe_style style;
    double *x, *y;      /* y may be NaN or infinite: a marked gap */
    double *low, *high; /* a band or error bars around y; NULL for none */
    size_t count;
    /* In a chart. 0: by its place; n: as the nth series, from 1; or LATHE_GREY. Series of one name
     * that follow each other and choose their colours share a marker and a place in the legend. */
    int colour;
} lathe_series;

typedef enum {
    LATHE_MARK_POINT,      /* "you are here" at (x, y); on a heatmap, column x and row y */
    LATHE_MARK_X_RULE,     /* a labelled vertical line */
    LATHE_MARK_Y_RULE,     /* a labelled level; on bars, a line across them */
    LATHE_MARK_EDIT,       /* E on the x axis */
    LATHE_MARK_CHECKPOINT, /* C on the x axis */
} lathe_mark_kind;

typedef struct {
    lathe_mark_kind kind;
    double x, y;
    char *label; /* may be NULL */
} lathe_mark;

typedef struct {
    char *label;
    bool log;
    double min, max; /* NaN: from the data */
    bool round_up;   /* printed values are never below the true ones: for epsilon and noise */
    bool diverging;  /* of colours: zero is pale, and each sign has a hue */
    bool averaged;   /* of colours: a tile of several values shows their mean */
} lathe_axis;

typedef struct lathe_view_mask lathe_view_mask;
typedef struct lathe_view_images lathe_view_images;

struct lathe_view {
    lathe_view_kind kind;
    char *title;
    char *caption;          /* a sentence under it: what to read from it, or what not to */
    lathe_axis x, y, value; /* `value` is a heatmap's colour scale */
    lathe_series **series;
    size_t series_count;
    lathe_mark *marks;
    size_t mark_count;
    lathe_strings rows, columns; /* names; a table has columns only */
    lathe_strings notes;         /* for bars and ladders: a remark beside each row, or none */
    double *values;              /* rows.count x columns.count, row by row; NaN is empty */
    lathe_json *cells;           /* an array of rows, each an array of numbers, text or null */
    char *text;
    lathe_view_graph graph;    /* see view_graph.h; `value.label` says what the weights are */
    lathe_view_mask *mask;     /* see view_mask.h; may be NULL */
    lathe_view_images *images; /* see view_images.h; may be NULL */
    /* Of a view that was computed in a hurry (task.h): what it still lacks, or NULL, and the share
     * of that which is done. Neither is stored. */
    char *awaited;
    double progress;
};

lathe_view *lathe_view_new(lathe_view_kind kind, const char *title);
lathe_view *lathe_view_copy(const lathe_view *view);
void lathe_view_free(lathe_view *view);
void lathe_view_label(lathe_view *view, const char *x_label, const char *y_label);

/* The series stays where it is for the life of the view. Grow it only with the two below. */
lathe_series *lathe_view_add_series(lathe_view *view, const char *name, lathe_style style);
void lathe_series_add(lathe_series *series, double x, double y);
void lathe_series_add_band(lathe_series *series, double x, double y, double low, double high);
/* Adds many points at once. */
void lathe_series_extend(lathe_series *series, const double *x, const double *y, size_t count);
void lathe_view_mark(lathe_view *view, lathe_mark_kind kind, double x, double y, const char *label);
void lathe_view_clear_marks(lathe_view *view);
/* Adds a row of bars with its value in the first series, which it makes if need be. `note` may be
 * NULL. For grouped bars, add to the other series with x as the row's index. */
void lathe_view_add_bar(lathe_view *view, const char *name, double value, const char *note);
/* Sizes `values` for the rows and columns named so far, all NaN, and returns it. */
double *lathe_view_grid(lathe_view *view);
/* Adds a row to a table, and returns the array to push its cells onto. */
lathe_json *lathe_view_add_row(lathe_view *view);

/* The index of a series' bar in a row, or its count if it has none there. */
size_t lathe_series_find_row(const lathe_series *series, size_t row);
/* What bars measure: y's label, though they lie across the page, or else x's. Never NULL. */
const char *lathe_bars_label(const lathe_view *view);
/* A table's columns, counting the unnamed ones of its longest row. */
size_t lathe_view_table_width(const lathe_view *table);

lathe_json *lathe_view_to_json(const lathe_view *view);
/* Checks everything, so that what it returns is safe to draw even from a damaged file. */
lathe_view *lathe_view_from_json(const lathe_json *json, lathe_error *error);
/* For a kind's own reader: calls `read` on each item of a list, which may be absent. */
bool lathe_view_read_each(lathe_view *view, const lathe_json *json, const char *key,
                          bool (*read)(lathe_view *, const lathe_json *, lathe_error *),
                          lathe_error *error);

/* Any view's numbers as a table view, and as CSV in which no text becomes a formula. */
lathe_view *lathe_view_as_table(const lathe_view *view);
bool lathe_view_save_csv(const lathe_view *view, const char *path, lathe_error *error);

#endif
