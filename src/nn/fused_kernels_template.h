/* The kernels of fused_kernels.h, and the table KERNEL_TABLE. See tensor/kernels_lanes.h. */
#ifndef LATHE_NN_FUSED_KERNELS_TEMPLATE_H
#define LATHE_NN_FUSED_KERNELS_TEMPLATE_H

#define KERNEL_BITS 32
#include "tensor/kernels_lanes.h"

#include "nn/fused_kernels.h"

#include <stdbool.h>

/* Runs the statement for each vector at `i`, of which `left` numbers are real. The whole vectors
 * have a loop of their own, without tests. */
#define BY_VECTORS(first, count, ...)                                                              \
    do {                                                                                           \
        int64_t i = (first), stop = i + (count);                                                   \
        for (const int64_t left = WIDTH; i + left <= stop; i += left) {                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        const int64_t left = stop - i;                                                             \
        if (left > 0) {                                                                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* exp(x) for x <= 0. Below 1e-26 it is 0, which keeps products of it clear of the slow subnormals.
 */
INLINE lanes decay(lanes x) {
    lanes n, p = exp_parts(x, &n), scale = power_of_two(n);
    return (lanes)(~(x < -60) & (whole_lanes)multiply_add(p, scale, scale));
}

/* Each gate also gives its derivative. */
INLINE lanes sigmoid_gate(lanes x, lanes *slope) {
    lanes small = decay(-abs_lanes(x)), large = 1 / (1 + small);
    *slope = small * large * large;
    return pick(x < 0, small * large, large);
}

/* (1 + tanh(u)) / 2 = sigmoid(2u), with u = sqrt(2 / pi) (x + 0.044715 x^3). */
INLINE lanes tanh_gate(lanes x, lanes *slope) {
    const double linear = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715 * linear;
    lanes gate = sigmoid_gate(x * multiply_add(x * x, all((real)cubic), all((real)linear)), slope);
    *slope *= multiply_add(x * x, all((real)(3 * cubic)), all((real)linear));
    return gate;
}

/* The normal distribution function. Its tail beyond |x| is exp(-x^2 / 2) times a polynomial in
 * t = 1 / (1 + |x| / 4), fitted by least squares on [0, 8] to within 1e-8. The textbook one of five
 * terms errs by 8e-8, always the same way, and a ViT's wide layers add that up. */
INLINE lanes normal_gate(lanes x, lanes *slope) {
    static const float terms[] = {0.0138179529f, -0.168764338f,  0.524355829f, -0.504680693f,
                                  0.464300543f,  -0.0586654432f, 0.133001268f, 0.0966348723f};
    lanes t = 1 / multiply_add(abs_lanes(x), all(0.25f), all(1)), sum = all(terms[0]);
#pragma GCC unroll 8
    for (int i = 1; i < 8; i++)
        sum = multiply_add(sum, t, all(terms[i]));
    lanes density = decay(x * x * -0.5f), tail = sum * t * density;
    *slope = density * (real)(M_2_SQRTPI * M_SQRT1_2 / 2);
    return pick(x < 0, tail, 1 - tail);
}

INLINE void gate_vector(const lathe_gating *job, lathe_gate kind, bool back, int64_t i,
                        int64_t left) {
    lanes x = load(job->x, i, left), up = job->up ? load(job->up, i, left) : all(1), slope;
    lanes gate = kind == LATHE_GATE_SIGMOID ? sigmoid_gate(x, &slope)
                 : kind == LATHE_GATE_TANH  ? tanh_gate(x, &slope)
                                            : normal_gate(x, &slope);
    if (!back) {
        store(job->y, i, left, gate * x * up);
        return;
    }
    lanes in_y = load(job->in_y, i, left);
    store(job->in_x, i, left, multiply_add(slope, x, gate) * in_y * up);
    if (job->up)
        store(job->in_up, i, left, gate * x * in_y);
}

INLINE void gate_range(lathe_gating job, bool back, int64_t first, int64_t count) {
    if (job.gate == LATHE_GATE_SIGMOID)
        BY_VECTORS(first, count, gate_vector(&job, LATHE_GATE_SIGMOID, back, i, left));
    else if (job.gate == LATHE_GATE_TANH)
        BY_VECTORS(first, count, gate_vector(&job, LATHE_GATE_TANH, back, i, left));
    else
        BY_VECTORS(first, count, gate_vector(&job, LATHE_GATE_NORMAL, back, i, left));
}

KERNEL void gate(void *job, int64_t first, int64_t count) {
    gate_range(*(const lathe_gating *)job, false, first, count);
}

KERNEL void gate_back(void *job, int64_t first, int64_t count) {
    gate_range(*(const lathe_gating *)job, true, first, count);
}

INLINE lanes larger(lanes a, lanes b) {
#ifdef KERNEL_AVX2
    return INTRINSIC(max)(a, b);
#else
    return pick(a > b, a, b);
#endif
}

/* The largest number if that is finite, and else 0. */
INLINE real shift_for(int64_t count, const real *x) {
    lanes best = all(-INFINITY), other = best;
    int64_t at = 0;
    for (; count - at >= 2 * (int64_t)WIDTH; at += 2 * (int64_t)WIDTH) {
        best = larger(load(x, at, WIDTH), best);
        other = larger(load(x, at + WIDTH, WIDTH), other);
    }
    BY_VECTORS(at, count - at,
               best = larger(pick(first_lanes(left), load(x, i, left), best), best));
    best = larger(best, other);
    real largest = best[0];
#pragma GCC unroll 8
    for (int i = 1; i < WIDTH; i++)
        largest = best[i] > largest ? best[i] : largest;
    return isfinite(largest) ? largest : 0;
}

/* x becomes exp(factor (x - shift)), whose sum is returned. The sum is compensated, as Kahan's: its
 * error would scale a whole row of attention, and a ViT's first layers magnify that. */
INLINE double exponentiate(int64_t count, real shift, real factor, real *x) {
    lanes sum = all(0), excess = all(0);
    BY_VECTORS(0, count, {
        lanes y = decay((load(x, i, left) - shift) * factor);
        store(x, i, left, y);
        lanes next = sum + (y = pick(first_lanes(left), y, all(0)));
        excess += (next - sum) - y;
        sum = next;
    });
    double total = 0;
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i++)
        total += sum[i];
    return total - total_of(excess);
}

KERNEL void softmax(int64_t count, real factor, real *x) {
    real share = (real)(1 / exponentiate(count, shift_for(count, x), factor, x));
    BY_VECTORS(0, count, store(x, i, left, load(x, i, left) * share));
}

KERNEL void softmax_back(int64_t count, real factor, const real *p, real *d) {
    lanes sum = all(0);
    BY_VECTORS(0, count, sum = multiply_add(load(p, i, left), load(d, i, left), sum));
    real mean = (real)total_of(sum);
    BY_VECTORS(0, count, store(d, i, left, (load(d, i, left) - mean) * load(p, i, left) * factor));
}

KERNEL double log_sum_exp(int64_t count, real *x) {
    real shift = shift_for(count, x);
    return shift + log(exponentiate(count, shift, 1, x));
}

KERNEL void scaled_exp(int64_t count, real shift, real factor, real *x) {
    BY_VECTORS(0, count, store(x, i, left, decay(load(x, i, left) - shift) * factor));
}

const lathe_fused_kernels KERNEL_TABLE = {gate,         gate_back,   softmax,
                                          softmax_back, log_sum_exp, scaled_exp};

#endif
