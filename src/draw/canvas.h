/* An anti-aliased picture in memory. Positions are in pixels from the top left corner, so the
 * middle of the first pixel is (0.5, 0.5). Each call covers its whole shape first and blends once,
 * so a translucent line is no darker where it crosses itself. Anything may lie off the canvas. */
#ifndef LATHE_DRAW_CANVAS_H
#define LATHE_DRAW_CANVAS_H

#include "base/memory.h"

typedef struct {
    uint8_t red, green, blue, alpha;
} lathe_colour;

static inline lathe_colour lathe_rgb(uint32_t hex) {
    return (lathe_colour){(uint8_t)(hex >> 16), (uint8_t)(hex >> 8), (uint8_t)hex, 255};
}

static inline lathe_colour lathe_faded(lathe_colour colour, double opacity) {
    colour.alpha = (uint8_t)(colour.alpha * opacity);
    return colour;
}

/* In a list of points, one that is not finite ends a line or an outline and starts the next. */
typedef struct {
    double x, y;
} lathe_point;

typedef struct {
    double x, y, width, height;
} lathe_rect;

typedef struct {
    int left, top, right, bottom; /* the last two are just outside */
} lathe_bounds;

typedef struct {
    int width, height;
    uint8_t *pixels;   /* red, green and blue, row by row */
    float *coverage;   /* of the shape being drawn; zero between calls */
    lathe_bounds clip; /* set by lathe_canvas_clip */
} lathe_canvas;

/* White. Refuses a side of less than 1 or more than 16384. */
bool lathe_canvas_open(lathe_canvas *canvas, int width, int height, lathe_error *error);
void lathe_canvas_free(lathe_canvas *canvas);
/* The file is replaced whole or not at all. */
bool lathe_canvas_save_png(const lathe_canvas *canvas, const char *path, lathe_error *error);

/* Later drawing stays inside `rect`, or anywhere again if it is NULL. */
void lathe_canvas_clip(lathe_canvas *canvas, const lathe_rect *rect);
/* How much has been drawn in `rect`, in black pixels: for finding a free place for a label. */
double lathe_canvas_darkness(const lathe_canvas *canvas, lathe_rect rect);

typedef struct {
    lathe_colour colour;
    double width;
    double dash, gap; /* their lengths; 0 for a solid line */
} lathe_stroke;

typedef enum {
    LATHE_MARKER_DISC,
    LATHE_MARKER_SQUARE,
    LATHE_MARKER_TRIANGLE,
    LATHE_MARKER_DIAMOND,
    LATHE_MARKER_WEDGE, /* a triangle on its point */
    LATHE_MARKER_CROSS,
} lathe_marker;

/* With round ends and joins. */
void lathe_draw_path(lathe_canvas *canvas, const lathe_point *points, size_t count,
                     lathe_stroke stroke);
void lathe_draw_line(lathe_canvas *canvas, lathe_point from, lathe_point to, lathe_stroke stroke);
/* An outline that runs the other way round than the one around it is a hole. */
void lathe_draw_polygon(lathe_canvas *canvas, const lathe_point *points, size_t count,
                        lathe_colour colour);
/* Snapped to whole pixels, so that its edges are sharp and neighbours leave no seam. */
void lathe_draw_rect(lathe_canvas *canvas, lathe_rect rect, lathe_colour colour);
/* The inner edge of the same. */
void lathe_draw_frame(lathe_canvas *canvas, lathe_rect rect, double width, lathe_colour colour);
void lathe_draw_marker(lathe_canvas *canvas, lathe_point centre, lathe_marker marker, double radius,
                       lathe_colour colour);

#endif
