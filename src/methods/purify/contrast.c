#include "methods/purify/contrast.h"

#include "tensor/op.h"

#include <math.h>

enum { BLOCKS = 3 };

static lathe_tensor *unit_rows(lathe_context *context, lathe_tensor *x) {
    x = lathe_op_cast(context, x, LATHE_F64);
    lathe_tensor *square = lathe_op_sum(context, lathe_op_square(context, x), 1, true);
    return lathe_op_div(context, x, lathe_op_sqrt(context, lathe_op_shift(context, square, 1e-24)));
}

/* [2 images, 2 images]: 0 at a negative, and what no exponential survives at the other two. */
static lathe_tensor *bar_all_but_negatives(lathe_context *context, int64_t images) {
    int64_t rows = 2 * images;
    lathe_tensor *bar = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(rows, rows), 0);
    for (int64_t row = 0; row < rows; row++) {
        lathe_tensor_set(bar, row * rows + row, -1e4);
        lathe_tensor_set(bar, row * rows + (row + images) % rows, -1e4);
    }
    return bar;
}

/* Every S is divided by exp(1 / temperature), which cancels in L and keeps all of them below 1. */
lathe_tensor *lathe_purify_contrast_loss(lathe_context *context, lathe_purify_contrast contrast,
                                         lathe_tensor *current, lathe_tensor *previous) {
    int64_t images = current->shape[0];
    double sharpness = 1 / contrast.temperature, negatives = 2 * (double)images - 2;
    current = unit_rows(context, current);
    previous = unit_rows(context, previous);
    lathe_tensor *cosine =
        lathe_op_sum(context, lathe_op_mul(context, current, previous), 1, false);
    if (images == 1)
        return lathe_op_scale(context, lathe_op_sum(context, cosine, 0, false), -sharpness);
    lathe_tensor *log_p = lathe_op_scale(context, lathe_op_shift(context, cosine, -1), sharpness);
    log_p = lathe_op_concat(context, LATHE_TENSORS(log_p, log_p), 0);
    lathe_tensor *p = lathe_op_exp(context, log_p);

    lathe_tensor *all = lathe_op_concat(context, LATHE_TENSORS(current, previous), 0);
    lathe_tensor *log_s = lathe_op_matmul_transposed(context, all, all, false, true);
    log_s = lathe_op_scale(context, lathe_op_shift(context, log_s, -1), sharpness);
    lathe_tensor *bar = bar_all_but_negatives(context, images), *g;
    if (contrast.hard) {
        lathe_tensor *shares = lathe_op_softmax(
            context, lathe_op_add(context, lathe_op_scale(context, log_s, contrast.beta), bar), 1);
        g = lathe_op_sum(context, lathe_op_mul(context, shares, lathe_op_exp(context, log_s)), 1,
                         false);
        g = lathe_op_sub(context, g, lathe_op_scale(context, p, contrast.tau_plus));
        g = lathe_op_clamp(context, lathe_op_scale(context, g, negatives / (1 - contrast.tau_plus)),
                           negatives * exp(-2 * sharpness), INFINITY);
    } else {
        g = lathe_op_sum(context, lathe_op_exp(context, lathe_op_add(context, log_s, bar)), 1,
                         false);
    }
    lathe_tensor *each =
        lathe_op_sub(context, lathe_op_log(context, lathe_op_add(context, p, g)), log_p);
    return lathe_op_mean(context, each, 0, false);
}

lathe_tensor *lathe_purify_head_new(lathe_context *context, lathe_dtype dtype, int64_t classes,
                                    lathe_rng *rng) {
    lathe_tensor *matrices[3 * BLOCKS];
    for (int i = 0; i < 3 * BLOCKS; i++) {
        double bound = 1 / sqrt((double)(i % 3 == 2 ? 2 * classes : classes));
        matrices[i] = lathe_tensor_uniform(context, dtype, LATHE_SHAPE(2 * classes * classes), rng,
                                           -bound, bound);
    }
    return lathe_op_concat(context, 3 * BLOCKS, matrices, 0);
}

static lathe_tensor *times_matrix(lathe_context *context, lathe_tensor *weights, int64_t index,
                                  lathe_tensor *y) {
    int64_t size = weights->count / (3L * BLOCKS);
    lathe_tensor *matrix = lathe_op_slice(context, weights, 0, index * size, (index + 1) * size);
    return lathe_op_linear(context, y,
                           lathe_op_reshape(context, matrix, LATHE_SHAPE(-1, y->shape[1])), NULL);
}

lathe_tensor *lathe_purify_head_forward(lathe_context *context, lathe_tensor *weights,
                                        lathe_tensor *y) {
    for (int64_t block = 0; block < BLOCKS; block++) {
        lathe_tensor *gate = lathe_op_silu(context, times_matrix(context, weights, 3 * block, y));
        lathe_tensor *hidden =
            lathe_op_mul(context, gate, times_matrix(context, weights, 3 * block + 1, y));
        y = lathe_op_add(context, y, times_matrix(context, weights, 3 * block + 2, hidden));
    }
    return y;
}
