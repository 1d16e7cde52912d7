/* Searches along one number, for functions that are costly to evaluate. */
#ifndef LATHE_NUMERIC_SEARCH_H
#define LATHE_NUMERIC_SEARCH_H

#include <stdbool.h>

typedef double (*lathe_curve)(void *context, double x);

/* Where a monotone function of a positive x crosses zero. The search works on ln x, so it is
 * quickest when f is the logarithm of something like a power of x. f may be infinite. */
typedef struct {
    lathe_curve f;
    void *context;
    double low, high, start; /* 0 < low <= high */
    double tolerance;        /* relative, in x */
    bool falling;            /* f falls as x rises */
    bool whole;              /* only whole x, and to the last one whatever the tolerance */
} lathe_crossing;

/* The x nearest the crossing at which f was seen to be at most zero: the greatest for a rising f,
 * the least for a falling one. NaN if there is none in range, or as soon as f gives NaN. */
double lathe_find_crossing(const lathe_crossing *crossing);

typedef struct {
    double x, value;
} lathe_minimum;

/* The least value seen of a function with one valley in [low, high], by golden sections until x is
 * known to within `tolerance`. */
lathe_minimum lathe_minimise(lathe_curve f, void *context, double low, double high,
                             double tolerance);

#endif
