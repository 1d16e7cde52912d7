/* The inner loops of a training step, on floats. They follow the path of tensor/kernels.h.
 *
 * The products are tall and thin, and each operand is used once, so the packing that BLAS does
 * first costs about as much as the arithmetic. These read their operands where they lie. Each
 * element of a product is summed in one fixed order: its bits depend neither on the other rows and
 * columns nor on whether AVX2 or AVX-512 made it. */
#ifndef LATHE_METHODS_PROTOGATE_KERNELS_H
#define LATHE_METHODS_PROTOGATE_KERNELS_H

#include "base/arena.h"

#include <stdint.h>

/* Rows that are read as vectors are padded with zeros to a multiple of 16 floats. */
static inline int64_t lathe_protogate_padded(int64_t count) {
    return (count + 15) / 16 * 16;
}

/* c[m, n] = a[m, k] b[k, n], or with `add`, c += a b. The rows of b and c are n floats, a padded
 * count. a[i, j] is a[i * a_down + j * a_across], so it may lie either way round. */
typedef struct {
    int64_t m, n, k;
    const float *a;
    int64_t a_down, a_across;
    const float *b;
    float *c;
    bool add;
} lathe_protogate_product;

/* Some features of a batch. Matrices are [features, padded batch], but `noise` is [features, batch]
 * with 16 finite floats after it. With u = tanh(scores + bias) and s = clip(u + noise, 0, 1): */
typedef struct {
    int64_t features, batch;
    const float *scores, *bias, *noise, *z;
    float sigma, penalty;
    float *masked;     /* s z */
    float *mask_slope; /* d masked / d score */
    float *open_slope; /* d (penalty Phi(u / sigma)) / d score */
} lathe_protogate_gating;

typedef struct {
    void (*product)(const lathe_protogate_product *product);
    /* Fills the three outputs, and returns the sum of Phi(u / sigma). */
    double (*gate)(const lathe_protogate_gating *gating);
    /* Turns the gradient at `masked` into that at the scores, in place, and sums each feature's. */
    void (*gate_backward)(const lathe_protogate_gating *gating, float *gradient, float *sums);
    /* gradient += penalty sign(weights). Returns the sum of |weights|. */
    double (*shrink)(int64_t count, float penalty, const float *weights, float *gradient);
    /* weights = keep weights - rate gradient */
    void (*descend)(int64_t count, float keep, float rate, const float *gradient, float *weights);
    /* out[j] = sum over l of |r[j] - r[l]|, and the gradient at r from that at `out`. */
    void (*spread)(int64_t count, const float *r, float *out);
    void (*spread_backward)(int64_t count, const float *r, const float *gradient, float *out);
} lathe_protogate_kernels;

const lathe_protogate_kernels *lathe_protogate_kernels_in_use(void);

/* Aligned zeros, or NULL with an error. */
void *lathe_protogate_zeros(lathe_arena *arena, int64_t count, size_t size, lathe_error *error);

#endif
