/* fmin, fmax and a division that rounds up, for whole numbers. */
#ifndef LATHE_BASE_LEAST_H
#define LATHE_BASE_LEAST_H

#include <stdint.h>

static inline int64_t lathe_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t lathe_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* How many pieces of `piece` cover `length`. */
static inline int64_t lathe_pieces(int64_t length, int64_t piece) {
    return (length + piece - 1) / piece;
}

#endif
