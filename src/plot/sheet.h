/* Some rows of a table as text, ready to be laid out in cells or pixels. */
#ifndef LATHE_PLOT_SHEET_H
#define LATHE_PLOT_SHEET_H

#include "draw/wrap.h"
#include "run/view.h"

typedef struct {
    lathe_strings texts; /* its name, then one for each row */
    bool numeric;        /* to be set flush right; its numbers are padded to align their points */
    double width;
} lathe_sheet_column;

typedef struct {
    lathe_sheet_column *columns;
    size_t count;
} lathe_sheet;

/* `padding` is a space as wide as a digit, then one as wide as a point. */
lathe_sheet lathe_sheet_new(const lathe_view *table, size_t first_row, size_t rows,
                            const char *const padding[2]);
/* Sets each column's width from whole texts, and returns their sum. */
double lathe_sheet_measure(lathe_sheet *sheet, lathe_measure *measure, const void *context);
/* Narrows the widest columns of text, to no less than `least`, until `excess` is saved. */
void lathe_sheet_narrow(lathe_sheet *sheet, double excess, double least);
void lathe_sheet_free(lathe_sheet *sheet);

#endif
