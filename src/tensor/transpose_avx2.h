/* Inside tensor/: transposing 8 x 8 floats with AVX2. Only their bits are moved. */
#ifndef LATHE_TENSOR_TRANSPOSE_AVX2_H
#define LATHE_TENSOR_TRANSPOSE_AVX2_H

#include <immintrin.h>
#include <stdint.h>

/* Rows are `stride` bytes apart, and need no alignment. */
__attribute__((target("avx2"), always_inline)) static inline void
lathe_load_columns(const void *rows, int64_t stride, __m256 columns[8]) {
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; half++) {
        __m256 x[4];
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; i++) {
            const char *upper = (const char *)rows + i * stride + 16 * half;
            x[i] = _mm256_castsi256_ps(_mm256_loadu2_m128i((const __m128i_u *)(upper + 4 * stride),
                                                           (const __m128i_u *)upper));
        }
        __m256 a = _mm256_unpacklo_ps(x[0], x[1]), b = _mm256_unpackhi_ps(x[0], x[1]);
        __m256 c = _mm256_unpacklo_ps(x[2], x[3]), d = _mm256_unpackhi_ps(x[2], x[3]);
        columns[4 * half] = _mm256_shuffle_ps(a, c, 0x44);
        columns[4 * half + 1] = _mm256_shuffle_ps(a, c, 0xee);
        columns[4 * half + 2] = _mm256_shuffle_ps(b, d, 0x44);
        columns[4 * half + 3] = _mm256_shuffle_ps(b, d, 0xee);
    }
}

#endif
