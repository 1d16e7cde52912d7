/* Draws a round's markers, or an answer, over a picture of any size. */
#ifndef LATHE_METHODS_PIVOT_ANNOTATE_H
#define LATHE_METHODS_PIVOT_ANNOTATE_H

#include "io/bitmap.h"
#include "methods/pivot/search.h"

/* What to draw. Any pointer may be NULL. A model is sent `round` and `digits`, and no more. */
typedef struct {
    const lathe_pivot_round *round;
    bool digits;
    bool outcome; /* the round's picks, and the ellipse of its fit */
    const double *answer;
    const double *box;  /* the truth: x0, y0, x1, y1 */
    const char *footer; /* on a strip added under the picture */
} lathe_pivot_overlay;

/* `picture` is RGB, and `out` is a new bitmap. */
bool lathe_pivot_annotate(lathe_bitmap *out, const lathe_bitmap *picture,
                          const lathe_pivot_space *space, lathe_pivot_overlay overlay,
                          lathe_error *error);
/* Moves a canvas's pixels into a new bitmap, and frees the canvas. */
lathe_bitmap lathe_pivot_bitmap_of(lathe_canvas *canvas);

#endif
