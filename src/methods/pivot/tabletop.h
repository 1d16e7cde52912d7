/* The built-in scene for pointing: six flat objects, scattered on a table. */
#ifndef LATHE_METHODS_PIVOT_TABLETOP_H
#define LATHE_METHODS_PIVOT_TABLETOP_H

#include "base/random.h"
#include "io/bitmap.h"

enum { LATHE_PIVOT_OBJECTS = 6, LATHE_PIVOT_TABLE_WIDTH = 640, LATHE_PIVOT_TABLE_HEIGHT = 480 };

typedef struct {
    double boxes[LATHE_PIVOT_OBJECTS][4]; /* x0, y0, x1, y1 */
} lathe_pivot_tabletop;

lathe_pivot_tabletop lathe_pivot_tabletop_make(lathe_rng *rng);
const char *lathe_pivot_object_name(int object); /* "the red ball" */
/* The object whose colour or kind comes first in the text, or -1. */
int lathe_pivot_object_named(const char *text);
bool lathe_pivot_tabletop_draw(const lathe_pivot_tabletop *table, int width, int height,
                               lathe_bitmap *out, lathe_error *error);

#endif
