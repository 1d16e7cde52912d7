/* Vectors of doubles, summed from first to last, so the bits are the same on every processor. For
 * long vectors the kernels of tensor/kernels.h are several times quicker. */
#ifndef LATHE_NUMERIC_VECTOR_H
#define LATHE_NUMERIC_VECTOR_H

#include <math.h>
#include <stdint.h>

static inline double lathe_dot(int64_t count, const double *a, const double *b) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline double lathe_norm(int64_t count, const double *a) {
    return sqrt(lathe_dot(count, a, a));
}

#endif
