/* Farthest-point clustering (Gonzalez, 1985), whose radius is at most twice the least possible. */
#ifndef LATHE_LEARN_FARTHEST_H
#define LATHE_LEARN_FARTHEST_H

#include "tensor/context.h"

#include <stdint.h>

/* The first centre is the first of `points` [count, width], and each next one is the point farthest
 * from those chosen, until there are `most` or no distinct point is left. Returns their number.
 * `cluster` [count] gets each point's nearest centre, and radius[i] the largest distance to one
 * once i + 1 were chosen. It ends early if the context is cancelled. */
int32_t lathe_cluster_farthest(lathe_context *context, const double *points, int64_t count,
                               int64_t width, int32_t most, int32_t *cluster, double *radius);

/* Computed from differences, so it is 0 for equal points and for no others. */
static inline double lathe_squared_gap(const double *a, const double *b, int64_t width) {
    double sum = 0;
    for (int64_t i = 0; i < width; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

#endif
