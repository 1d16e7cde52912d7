/* Sorting numbers, ranking things by a number, and quantiles. */
#ifndef LATHE_NUMERIC_ORDER_H
#define LATHE_NUMERIC_ORDER_H

#include <stddef.h>
#include <stdint.h>

int lathe_compare_doubles(const void *a, const void *b); /* for qsort and bsearch */
void lathe_sort(double *values, size_t count);           /* rising */
/* Between the two nearest of one or more rising values, as NumPy's default. `share` is 0 to 1. */
double lathe_quantile(const double *sorted, size_t count, double share);

typedef struct {
    double value;
    int64_t index;
} lathe_ranked;

/* Ties go by rising index in both, so the order does not depend on the C library. */
void lathe_rank_rising(lathe_ranked *items, size_t count);
void lathe_rank_falling(lathe_ranked *items, size_t count);

#endif
