/* fmin, fmax, a clamp and a division that rounds up, for whole numbers. */
#ifndef LATHE_BASE_LEAST_H
#define LATHE_BASE_LEAST_H

#include <stdint.h>

static inline int64_t lathe_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t lathe_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* `low` wins if the two cross. */
static inline int lathe_clamp(int value, int low, int high) {
    return (int)lathe_most(low, lathe_least(value, high));
}

/* How many pieces of `piece` cover `length`. */
static inline int64_t lathe_pieces(int64_t length, int64_t piece) {
    return (length + piece - 1) / piece;
}

#endif
