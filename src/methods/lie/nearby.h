/* A k-d tree over points in space, for neighbours in n log n time. */
#ifndef LATHE_LIE_NEARBY_H
#define LATHE_LIE_NEARBY_H

#include "tensor/context.h"

#include <stdint.h>

typedef struct {
    double p[3];
    int64_t row;
    int axis; /* along which it splits its part of the tree */
} lathe_lie_point;

/* The middle point of each part splits it. It lives in the context's present scope, and has no
 * points after a failure. */
typedef struct {
    lathe_lie_point *points;
    int64_t count;
} lathe_lie_nearby;

lathe_lie_nearby lathe_lie_nearby_of(lathe_context *context, const double *xyz, int64_t count);

/* Calls `see` for every point whose squared distance from `p` is at most `*reach`, which it may
 * lower as it goes. */
typedef struct {
    const double *p, *reach;
    void (*see)(void *user, const lathe_lie_point *point, double squared_distance);
    void *user;
} lathe_lie_search;

void lathe_lie_nearby_search(lathe_lie_nearby tree, const lathe_lie_search *search);

#endif
