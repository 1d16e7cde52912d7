/* The rarer functions of a vector, on top of kernels_lanes.h. */
#ifndef LATHE_TENSOR_KERNELS_SPECIAL_H
#define LATHE_TENSOR_KERNELS_SPECIAL_H

#include "tensor/kernels_lanes.h"

/* Far from 0 the 1 costs no digits, and the power of two alone could overflow. */
INLINE lanes expm1_lanes(lanes x) {
    whole_lanes near = abs_lanes(x) < 20;
    lanes n, p = exp_parts(pick(near, x, all(0)), &n), scale = power_of_two(n);
    return pick(x == 0, x, pick(near, multiply_add(scale, p, scale - 1), exp_lanes(x) - 1));
}

/* log(1 + x), less the slope times what rounding added to 1 + x. */
INLINE lanes log1p_lanes(lanes x) {
    lanes u = 1 + x, added = ((u - 1) - x) / u;
    return pick(u == 1, x, log_lanes(u) - pick(is_nan(added), all(0), added));
}

/* Chebyshev interpolants, highest power first: of erf(x) / x - 1 in x^2 up to x = 1, and from there
 * to ERF_IS_ONE of exp(x^2) erfc(x) in (x - 2) / (x + 2). */
#if KERNEL_BITS == 32
static const real ERF_IS_ONE = 4;
static const real ERF_NEAR[] = {7.87587506e-05, -0.000801686429, 0.00518908742, -0.026854212,
                                0.112835947,    -0.376126267,    0.128379166};
static const real ERF_FAR[] = {-0.000837975439, 0.00681114013, 0.00373237176, -0.0789683061,
                               0.241658202,     -0.42718599,   0.255395676};
#else
static const real ERF_IS_ONE = 6;
static const real ERF_NEAR[] = {
    5.9571761477489113e-11,  -1.1372848856791674e-09, 1.4659775274047436e-08,
    -1.6350312701054695e-07, 1.6461000484121368e-06,  -1.4925595266831182e-05,
    0.0001205533111164271,   -0.000854832698083379,   0.0052239776248180145,
    -0.026866170645076792,   0.11283791670954879,     -0.37612638903183748,
    0.12837916709551259};
static const real ERF_FAR[] = {
    -1.1352571477273627e-06, 1.2725676618402281e-06,  4.0117496473250669e-06,
    1.3058577122278017e-06,  -1.3998283772784976e-05, -2.7562209161129353e-05,
    2.7527175557227246e-05,  0.00017435947400205157,  4.3555586865754817e-05,
    -0.00098197694110386418, -0.00084714325299195005, 0.0069974617369715783,
    0.0037328924043978336,   -0.078978581015706109,   0.24165819424246585,
    -0.42718584741395849,    0.25539567631050575};
#endif

INLINE lanes polynomial(lanes x, const real *terms, int count) {
    lanes sum = all(terms[0]);
#pragma GCC unroll 20
    for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, all(terms[i]));
    return sum;
}

INLINE lanes erf_lanes(lanes x) {
    word_lanes sign = (word_lanes)x ^ (word_lanes)abs_lanes(x);
    lanes size = pick(abs_lanes(x) > ERF_IS_ONE, all(ERF_IS_ONE), abs_lanes(x));
    lanes near = polynomial(size * size, ERF_NEAR, sizeof ERF_NEAR / sizeof(real));
    lanes far = polynomial((size - 2) / (size + 2), ERF_FAR, sizeof ERF_FAR / sizeof(real));
    lanes n, p = exp_parts(-size * size, &n), bell = (p + 1) * power_of_two(n);
    lanes y = pick(size < 1, multiply_add(near, size, size), multiply_add(-bell, far, all(1)));
    return (lanes)((word_lanes)y | sign);
}

#endif
