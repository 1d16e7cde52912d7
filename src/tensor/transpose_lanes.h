/* Transposes a square of kernels_lanes.h's vectors, with AVX2 or AVX-512. */
#ifndef LATHE_TENSOR_TRANSPOSE_LANES_H
#define LATHE_TENSOR_TRANSPOSE_LANES_H

#include "tensor/kernels_lanes.h"

#define UNROLLED _Pragma("GCC unroll 16")

#ifdef KERNEL_AVX512
/* The lanes of a and b in turn, from their first or second halves. */
INLINE lanes interleave(lanes a, lanes b, int half) {
    whole_lanes places = {0};
    UNROLLED for (int i = 0; i < WIDTH; i++) {
        places[i] = i / 2 + i % 2 * WIDTH + half * WIDTH / 2;
    }
    return INTRINSIC(permutex2var)(a, (__m512i)places, b);
}
#else
INLINE lanes interleave(lanes a, lanes b, int half) {
    lanes low = INTRINSIC(unpacklo)(a, b), high = INTRINSIC(unpackhi)(a, b);
    return half ? INTRINSIC(permute2f128)(low, high, 0x31)
                : INTRINSIC(permute2f128)(low, high, 0x20);
}
#endif

/* Interleaving the upper rows with the lower ones, log2(WIDTH) times, transposes them. */
INLINE void transpose(lanes rows[WIDTH]) {
    UNROLLED for (int pass = 0; pass < __builtin_ctz(WIDTH); pass++) {
        lanes next[WIDTH];
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            next[i] = interleave(rows[i / 2], rows[i / 2 + WIDTH / 2], i % 2);
        }
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            rows[i] = next[i];
        }
    }
}

#endif
