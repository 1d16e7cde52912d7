/* The items of pivot.eval: pictures, instructions and boxes. */
#ifndef LATHE_METHODS_PIVOT_ITEMS_H
#define LATHE_METHODS_PIVOT_ITEMS_H

#include "run/run.h"

typedef struct {
    char *image, *path; /* as written, and as found */
    char *instruction;
    double box[4];
    int width, height;
} lathe_pivot_item;

/* Starts as {0}. */
typedef struct {
    lathe_pivot_item *items;
    size_t count;
} lathe_pivot_items;

/* Reads the key `data`, and checks every line and every picture. */
bool lathe_pivot_items_read(lathe_pivot_items *items, lathe_run *run);
void lathe_pivot_items_free(lathe_pivot_items *items);

#endif
