/* A vector of numbers, `lanes`, and the functions of one. KERNEL_BITS (32 or 64) picks the number
 * and KERNEL_AVX2 or KERNEL_AVX512 the instructions. Only templates of kernels include this: the
 * engine's kernels_template.h, and that of a method with fused kernels of its own. */
#ifndef LATHE_TENSOR_KERNELS_LANES_H
#define LATHE_TENSOR_KERNELS_LANES_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#if KERNEL_BITS == 32
typedef float real;
typedef int32_t whole;
typedef uint32_t word;
/* The series are cut where the next term is below the rounding error. */
enum { MANTISSA = 23, BIAS = 127, EXP_TERMS = 7, LOG_TERMS = 5, SINE_TERMS = 5 };
static const real SMALLEST_NORMAL = FLT_MIN, EXP_LOWEST = -104, EXP_HIGHEST = 89;
#else
typedef double real;
typedef int64_t whole;
typedef uint64_t word;
enum { MANTISSA = 52, BIAS = 1023, EXP_TERMS = 13, LOG_TERMS = 11, SINE_TERMS = 9 };
static const real SMALLEST_NORMAL = DBL_MIN, EXP_LOWEST = -746, EXP_HIGHEST = 710;
#endif

#if defined KERNEL_AVX512
#include <immintrin.h>
#define KERNEL static __attribute__((target("avx512f,avx512dq,fma")))
enum { VECTOR_BYTES = 64 };
#elif defined KERNEL_AVX2
#include <immintrin.h>
#define KERNEL static __attribute__((target("avx2,fma")))
enum { VECTOR_BYTES = 32 };
#else
#define KERNEL static
enum { VECTOR_BYTES = 16 };
#endif
#define INLINE KERNEL inline __attribute__((always_inline))

enum { WIDTH = VECTOR_BYTES / sizeof(real) };
typedef real lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef whole whole_lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef word word_lanes __attribute__((vector_size(VECTOR_BYTES)));

INLINE lanes all(real value) {
    return value - (lanes){0};
}

INLINE whole_lanes first_lanes(int64_t count) {
    static const whole places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    whole_lanes place;
    memcpy(&place, places, sizeof place);
    return place < (whole)(count < WIDTH ? count : WIDTH);
}

#if defined KERNEL_AVX512 && KERNEL_BITS == 32
#define INTRINSIC(name) _mm512_##name##_ps
#elif defined KERNEL_AVX512
#define INTRINSIC(name) _mm512_##name##_pd
#elif defined KERNEL_AVX2 && KERNEL_BITS == 32
#define INTRINSIC(name) _mm256_##name##_ps
#elif defined KERNEL_AVX2
#define INTRINSIC(name) _mm256_##name##_pd
#endif

#ifdef INTRINSIC
INLINE lanes multiply_add(lanes a, lanes b, lanes c) {
    return INTRINSIC(fmadd)(a, b, c);
}

INLINE lanes sqrt_lanes(lanes x) {
    return INTRINSIC(sqrt)(x);
}

INLINE lanes load_part(const real *from, int64_t count) {
#ifdef KERNEL_AVX512
    return INTRINSIC(maskz_loadu)((1U << count) - 1, from);
#else
    return INTRINSIC(maskload)(from, (__m256i)first_lanes(count));
#endif
}
#else
INLINE lanes multiply_add(lanes a, lanes b, lanes c) {
    return a * b + c;
}

INLINE lanes sqrt_lanes(lanes x) {
    for (int i = 0; i < WIDTH; i++)
        x[i] = _Generic(x[i], float : sqrtf, default : sqrt)(x[i]);
    return x;
}

INLINE lanes load_part(const real *from, int64_t count) {
    lanes x = {0};
    for (int i = 0; i < count; i++)
        x[i] = from[i];
    return x;
}
#endif

/* `left` numbers remain at the address; lanes past them read as 0 and are not written. */
INLINE lanes load(const void *base, int64_t at, int64_t left) {
    const real *from = (const real *)base + at;
    if (__builtin_expect(left < WIDTH, 0))
        return load_part(from, left);
    lanes x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(void *base, int64_t at, int64_t left, lanes x) {
    real *to = (real *)base + at;
    if (__builtin_expect(left >= WIDTH, 1)) {
        memcpy(to, &x, sizeof x);
        return;
    }
#ifdef KERNEL_AVX512
    INTRINSIC(mask_storeu)(to, (1U << left) - 1, x);
#else
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH - 1; i++)
        if (i < left)
            to[i] = x[i];
#endif
}

INLINE lanes pick(whole_lanes where, lanes yes, lanes no) {
    return (lanes)((where & (whole_lanes)yes) | (~where & (whole_lanes)no));
}

INLINE whole_lanes is_nan(lanes x) {
    return x != x; // NOLINT(misc-redundant-expression)
}

INLINE double total_of(lanes x) {
    double total = 0;
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i += 2)
        total += x[i] + x[i + 1];
    return total;
}

INLINE lanes abs_lanes(lanes x) {
    return (lanes)((word_lanes)x << 1 >> 1);
}

static const real INVERSE_FACTORIAL[] = {1,
                                         1,
                                         1. / 2,
                                         1. / 6,
                                         1. / 24,
                                         1. / 120,
                                         1. / 720,
                                         1. / 5040,
                                         1. / 40320,
                                         1. / 362880,
                                         1. / 3628800,
                                         1. / 39916800,
                                         1. / 479001600,
                                         1. / 6227020800,
                                         1. / 87178291200,
                                         1. / 1307674368000,
                                         1. / 20922789888000,
                                         1. / 355687428096000};

/* The sum over k < terms of x^k / (first + stride k)!. */
INLINE lanes factorial_series(lanes x, int first, int stride, int terms) {
    lanes sum = all(INVERSE_FACTORIAL[first + stride * (terms - 1)]);
#pragma GCC unroll 16
    for (int k = terms - 2; k >= 0; k--)
        sum = multiply_add(sum, x, all(INVERSE_FACTORIAL[first + stride * k]));
    return sum;
}

/* Adding this leaves a small number's nearest integer in the low bits of the mantissa. */
static const real ROUNDER = (real)((word)3 << (MANTISSA - 1));
/* ln 2 in two parts. The first is short, so that its multiples are exact. */
static const real LN2_HIGH = 0.693359375, LN2_LOW = -2.121944400546905827679e-4;

INLINE lanes nearest_whole(lanes x) {
    return (x + ROUNDER) - ROUNDER;
}

INLINE lanes power_of_two(lanes n) {
    return (lanes)((word_lanes)(n + (ROUNDER + BIAS)) << MANTISSA);
}

/* Gives n and p such that exp(x) = 2^n (1 + p). */
INLINE lanes exp_parts(lanes x, lanes *n) {
    *n = nearest_whole(x * (real)M_LOG2E);
    lanes rest = multiply_add(*n, all(-LN2_LOW), multiply_add(*n, all(-LN2_HIGH), x));
    return multiply_add(rest * rest, factorial_series(rest, 2, 1, EXP_TERMS - 1), rest);
}

INLINE lanes exp_lanes(lanes x) {
    x = pick(x < EXP_LOWEST, all(EXP_LOWEST), pick(x > EXP_HIGHEST, all(EXP_HIGHEST), x));
    lanes n, p = exp_parts(x, &n);
    /* In two halves, because 2^n alone overflows or vanishes before the result does. */
    lanes half = nearest_whole(n * (real)0.5);
    return (p + 1) * power_of_two(half) * power_of_two(n - half);
}

/* t / (t + 2) with t = exp(2|x|) - 1, which keeps its precision near 0. */
INLINE lanes tanh_lanes(lanes x) {
    lanes size = abs_lanes(x);
    lanes n, p = exp_parts(pick(size > 20, all(40), size + size), &n);
    lanes scale = power_of_two(n), t = multiply_add(scale, p, scale - 1);
    return (lanes)((word_lanes)(t / (t + 2)) | ((word_lanes)x ^ (word_lanes)size));
}

/* For finite, normal, positive x: with x = 2^n m and m near 1, log m = 2 atanh((m-1) / (m+1)). */
INLINE lanes log_of_normal(lanes x, lanes extra_exponent) {
    word_lanes low = (word_lanes)all(M_SQRT1_2);
    word_lanes shifted = (word_lanes)x + ((word_lanes)all(1) - low);
    lanes m = (lanes)((shifted & (((word)1 << MANTISSA) - 1)) + low);
    lanes n = (lanes)(shifted >> MANTISSA | (word_lanes)all(ROUNDER)) - (ROUNDER + BIAS);
    n += extra_exponent;
    lanes s = (m - 1) / (m + 1), square = s * s, sum = {0};
#pragma GCC unroll 16
    for (int k = LOG_TERMS - 1; k >= 1; k--)
        sum = multiply_add(sum, square, all((real)2 / (real)(2 * k + 1)));
    lanes small = multiply_add(s * square, sum, n * LN2_LOW);
    return multiply_add(n, all(LN2_HIGH), small + (s + s));
}

INLINE lanes log_lanes(lanes x) {
    whole_lanes subnormal = x < SMALLEST_NORMAL;
    lanes y = log_of_normal(x * pick(subnormal, all((real)((word)1 << MANTISSA)), all(1)),
                            pick(subnormal, all(-MANTISSA), all(0)));
    y = pick(x < (real)INFINITY, y, x);
    return pick(x < 0, all(NAN), pick(x == 0, all(-INFINITY), y));
}

#endif
