/* fmin and fmax for whole numbers. */
#ifndef LATHE_BASE_LEAST_H
#define LATHE_BASE_LEAST_H

#include <stdint.h>

static inline int64_t lathe_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t lathe_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
