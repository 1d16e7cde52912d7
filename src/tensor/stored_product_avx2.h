/* How stored_product.c, which defines PANEL, reads F32 and BF16 where there is AVX2. A BF16 is the
 * upper half of a float. */
#ifndef LATHE_TENSOR_STORED_PRODUCT_AVX2_H
#define LATHE_TENSOR_STORED_PRODUCT_AVX2_H

#include "tensor/transpose_avx2.h"

#define AVX2 static __attribute__((target("avx2,fma")))

/* Eight columns of a panel from eight rows of B, `stride` bytes apart. 16 divides the depth. */
AVX2 void turn_eight(bool bf16, const char *b, int64_t stride, int64_t depth, float *panel) {
    __m256 x[8];
    for (int64_t p = 0; !bf16 && p < depth; p += 8) {
        lathe_load_columns(b + 4 * p, stride, x);
#pragma GCC unroll 8
        for (int64_t i = 0; i < 8; i++)
            _mm256_store_ps(panel + (p + i) * PANEL, x[i]);
    }
    for (int64_t p = 0; bf16 && p < depth; p += 16) {
        lathe_load_columns(b + 2 * p, stride, x);
#pragma GCC unroll 8
        for (int64_t i = 0; i < 8; i++) {
            __m256i pairs = _mm256_castps_si256(x[i]);
            __m256i *to = (__m256i *)(panel + (p + 2 * i) * PANEL);
            to[0] = _mm256_slli_epi32(pairs, 16);
            to[PANEL / 8] = _mm256_and_si256(pairs, _mm256_set1_epi32(-65536));
        }
    }
}

AVX2 inline __attribute__((always_inline)) __m256 load_eight(bool bf16, const char *b, int64_t at) {
    if (!bf16)
        return _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i_u *)(b + 4 * at)));
    __m256i halves = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)(b + 2 * at)));
    return _mm256_castsi256_ps(_mm256_slli_epi32(halves, 16));
}

/* A whole panel from rows of B as they lie. */
AVX2 void copy_panel(bool bf16, const char *b, int64_t stride, int64_t depth, float *panel) {
    for (; depth--; b += stride, panel += PANEL)
#pragma GCC unroll 8
        for (int64_t j = 0; j < PANEL; j += 8)
            _mm256_store_ps(panel + j, load_eight(bf16, b, j));
}

/* 32 divides the count. Memory sets the pace, so the rows to come are asked for early. */
AVX2 inline __attribute__((always_inline)) float dot_of(bool bf16, int64_t count, const float *a,
                                                        const char *b) {
    enum { AHEAD = 2048 };
    __m256 sums[4] = {0};
    for (int64_t at = 0; at < count; at += 32) {
        __builtin_prefetch(b + (bf16 ? 2 : 4) * at + AHEAD);
        if (!bf16)
            __builtin_prefetch(b + 4 * at + AHEAD + 64);
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; i++)
            sums[i] = _mm256_fmadd_ps(_mm256_loadu_ps(a + at + 8 * i),
                                      load_eight(bf16, b, at + 8 * i), sums[i]);
    }
    __m256 all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    __m128 half = _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
    return (half[0] + half[1]) + (half[2] + half[3]);
}

AVX2 float dot_avx2(bool bf16, int64_t count, const float *a, const char *b) {
    return bf16 ? dot_of(true, count, a, b) : dot_of(false, count, a, b);
}

#undef AVX2
#endif
