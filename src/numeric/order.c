#include "numeric/order.h"

#include <math.h>
#include <stdlib.h>

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

int lathe_compare_doubles(const void *a, const void *b) {
    return compare(*(const double *)a, *(const double *)b);
}

void lathe_sort(double *values, size_t count) {
    if (count)
        qsort(values, count, sizeof *values, lathe_compare_doubles);
}

double lathe_quantile(const double *sorted, size_t count, double share) {
    double place = share * (double)(count - 1), rest = place - floor(place);
    const double *below = sorted + (size_t)place;
    return rest > 0 ? (1 - rest) * below[0] + rest * below[1] : below[0];
}

static int or_by_index(int order, const lathe_ranked *a, const lathe_ranked *b) {
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static int lowest_first(const void *first, const void *second) {
    const lathe_ranked *a = first, *b = second;
    return or_by_index(compare(a->value, b->value), a, b);
}

static int highest_first(const void *first, const void *second) {
    const lathe_ranked *a = first, *b = second;
    return or_by_index(compare(b->value, a->value), a, b);
}

void lathe_rank_rising(lathe_ranked *items, size_t count) {
    if (count)
        qsort(items, count, sizeof *items, lowest_first);
}

void lathe_rank_falling(lathe_ranked *items, size_t count) {
    if (count)
        qsort(items, count, sizeof *items, highest_first);
}
