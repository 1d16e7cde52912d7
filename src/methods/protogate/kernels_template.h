/* The kernels of kernels.h, written once. A file defines KERNEL_TABLE as the name of the table to
 * make, and KERNEL_AVX2 if it wants those instructions, then includes this. */
#ifndef LATHE_METHODS_PROTOGATE_KERNELS_TEMPLATE_H
#define LATHE_METHODS_PROTOGATE_KERNELS_TEMPLATE_H

#define KERNEL_BITS 32
#include "tensor/kernels_lanes.h"

#include "methods/protogate/product_template.h"

#define AT(base, i) (*(loose_lanes *)((base) + (i)))

INLINE lanes sign_lanes(lanes x) {
    return pick(x > 0, all(1), all(0)) - pick(x < 0, all(1), all(0));
}

/* Phi(x), to 1e-7, and the density there: Abramowitz and Stegun 26.2.17. Past 8 deviations the
 * density is held, so that no gradient becomes subnormal and slow. */
INLINE lanes normal_cdf(lanes x, lanes *density) {
    lanes size = abs_lanes(x), n;
    size = pick(size > 8, all(8), size);
    lanes p = exp_parts(size * size * -0.5F, &n);
    *density = (p + 1) * power_of_two(n) * 0.3989422804F;
    lanes t = 1 / multiply_add(size, all(0.2316419F), all(1));
    lanes sum = multiply_add(t, all(1.330274429F), all(-1.821255978F));
    sum = multiply_add(sum, t, all(1.781477937F));
    sum = multiply_add(sum, t, all(-0.356563782F));
    lanes tail = multiply_add(sum, t, all(0.319381530F)) * t * *density;
    return pick(x > 0, 1 - tail, tail);
}

KERNEL double gate(const lathe_protogate_gating *given) {
    const lathe_protogate_gating g = *given;
    int64_t stride = lathe_protogate_padded(g.batch);
    float sharpness = 1 / g.sigma, weight = g.penalty / g.sigma;
    /* Three short loops, because the processor overlaps their turns better than a long one's. */
    for (int64_t f = 0; f < g.features; f++)
        for (int64_t at = f * stride; at < f * stride + g.batch; at += WIDTH)
            AT(g.open_slope, at) = tanh_lanes(AT(g.scores, at) + g.bias[f]);
    for (int64_t f = 0; f < g.features; f++)
        for (int64_t i = 0, at = f * stride; i < g.batch; i += WIDTH, at += WIDTH) {
            lanes u = AT(g.open_slope, at), s = u + AT(g.noise, f * g.batch + i);
            lanes z = pick(s > 0, AT(g.z, at), all(0));
            AT(g.masked, at) = pick(s < 1, s * z, z);
            AT(g.mask_slope, at) = pick(s < 1, multiply_add(-u, u, all(1)) * z, all(0));
        }
    double open = 0;
    for (int64_t i = 0; i < g.batch; i += WIDTH) {
        whole_lanes present = first_lanes(g.batch - i);
        lanes sum = {0}, factor = pick(present, all(weight), all(0));
        for (int64_t at = i; at < g.features * stride; at += stride) {
            lanes u = AT(g.open_slope, at), density;
            sum += normal_cdf(u * sharpness, &density);
            AT(g.open_slope, at) = multiply_add(-u, u, all(1)) * factor * density;
        }
        open += total_of(pick(present, sum, all(0)));
    }
    return open;
}

KERNEL void gate_backward(const lathe_protogate_gating *given, float *gradient, float *sums) {
    const lathe_protogate_gating g = *given;
    int64_t stride = lathe_protogate_padded(g.batch);
    for (int64_t f = 0; f < g.features; f++) {
        lanes sum = {0};
        for (int64_t at = f * stride; at < f * stride + g.batch; at += WIDTH) {
            lanes slope =
                multiply_add(AT(gradient, at), AT(g.mask_slope, at), AT(g.open_slope, at));
            AT(gradient, at) = slope;
            sum += slope;
        }
        sums[f] = (float)total_of(sum);
    }
}

KERNEL double shrink(int64_t count, float penalty, const float *weights, float *gradient) {
    lanes sum = {0};
    for (int64_t i = 0; i < count; i += WIDTH) {
        lanes w = AT(weights, i);
        sum += abs_lanes(w);
        AT(gradient, i) = multiply_add(sign_lanes(w), all(penalty), AT(gradient, i));
    }
    return total_of(sum);
}

KERNEL void descend(int64_t count, float keep, float rate, const float *gradient, float *weights) {
    for (int64_t i = 0; i < count; i += WIDTH)
        AT(weights, i) = multiply_add(all(-rate), AT(gradient, i), AT(weights, i) * keep);
}

KERNEL void spread(int64_t count, const float *r, float *out) {
    for (int64_t j = 0; j < count; j += WIDTH) {
        lanes own = load(r, j, count - j), sum = {0};
        for (int64_t l = 0; l < count; l++)
            sum += abs_lanes(own - r[l]);
        store(out, j, count - j, sum);
    }
}

KERNEL void spread_backward(int64_t count, const float *r, const float *gradient, float *out) {
    for (int64_t j = 0; j < count; j += WIDTH) {
        lanes own = load(r, j, count - j), slope = load(gradient, j, count - j), sum = {0};
        for (int64_t l = 0; l < count; l++)
            sum += sign_lanes(own - r[l]) * (slope + gradient[l]);
        store(out, j, count - j, sum);
    }
}

const lathe_protogate_kernels KERNEL_TABLE = {product, gate,   gate_backward,  shrink,
                                              descend, spread, spread_backward};

#endif
