/* Products with a factored Jacobian. */
#include "methods/valla/jacobian.h"

#include "tensor/kernels.h"

static void gram_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *both =
        lathe_op_add(context, at->gradient, lathe_op_transpose(context, at->gradient, 0, 1));
    at->gradients[0] = lathe_op_matmul(context, both, at->inputs[0]);
}

/* The inner products of the rows of two factors, over their last axis. A factor with itself takes
 * one product on the way back, where a plain matmul would take two. */
static lathe_tensor *inner(lathe_context *context, lathe_tensor *left, lathe_tensor *right,
                           int64_t width) {
    static const lathe_op op = {.name = "gram", .backward = gram_backward};
    lathe_tensor *rows = lathe_op_reshape(context, left, LATHE_SHAPE(-1, width));
    if (left != right)
        return lathe_valla_dots(context, rows,
                                lathe_op_reshape(context, right, LATHE_SHAPE(-1, width)));
    lathe_tensor *fixed = lathe_tensor_detach(context, rows);
    return lathe_record_op(context, &op, lathe_valla_dots(context, fixed, fixed),
                           LATHE_TENSORS(rows), NULL, 0);
}

static lathe_tensor *block_kernel(lathe_context *context, const lathe_valla_jacobian *left,
                                  const lathe_valla_jacobian *right, int b) {
    const lathe_valla_block *l = &left->blocks[b], *r = &right->blocks[b];
    if (l->g)
        return inner(context, l->g, r->g, l->out * l->in);
    lathe_tensor *inputs = inner(context, l->a, r->a, l->in);
    lathe_tensor *deltas = inner(context, l->d, r->d, l->out);
    if (left->each == 1 && right->each == 1)
        return lathe_op_mul(context, inputs, deltas);
    inputs = lathe_op_reshape(context, inputs, LATHE_SHAPE(left->examples, 1, right->examples, 1));
    deltas = lathe_op_reshape(
        context, deltas, LATHE_SHAPE(left->examples, left->each, right->examples, right->each));
    return lathe_op_reshape(context, lathe_op_mul(context, inputs, deltas),
                            LATHE_SHAPE(left->examples * left->each, -1));
}

lathe_tensor *lathe_valla_kernel(lathe_context *context, const lathe_valla_jacobian *left,
                                 const lathe_valla_jacobian *right) {
    lathe_tensor *total = NULL;
    for (int b = 0; b < left->count && b < right->count; b++)
        total = lathe_valla_sum(context, total, block_kernel(context, left, right, b));
    return total ? total : lathe_poison();
}

/* The squared length along the last axis. It is a constant. */
static lathe_tensor *lengths(lathe_context *context, const lathe_tensor *x) {
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_tensor *sums = lathe_tensor_empty(context, LATHE_F64, x->rank - 1, x->shape);
    int64_t width = x->shape[x->rank - 1];
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    for (int64_t i = 0; i < sums->count; i++)
        ((double *)sums->data)[i] = f64->sum_squares(width, (const double *)x->data + i * width);
    return sums;
}

lathe_tensor *lathe_valla_outer(lathe_context *context, lathe_tensor *factor, bool full) {
    return full ? lathe_valla_dots(context, factor, factor) : lengths(context, factor);
}

lathe_tensor *lathe_valla_own_kernel(lathe_context *context, const lathe_valla_jacobian *jacobian,
                                     bool full) {
    lathe_tensor *total = NULL;
    const int64_t each_example[] = {jacobian->examples, 1, 1};
    for (int b = 0; b < jacobian->count; b++) {
        const lathe_valla_block *block = &jacobian->blocks[b];
        lathe_tensor *term = lathe_valla_outer(context, block->g ? block->g : block->d, full);
        if (!block->g)
            term = lathe_op_mul(
                context, term,
                lathe_op_reshape(context, lengths(context, block->a), 2 + full, each_example));
        total = lathe_valla_sum(context, total, term);
    }
    return total ? total : lathe_poison();
}

static lathe_tensor **list_for(lathe_context *context, const lathe_valla_jacobian *jacobian) {
    return lathe_scratch(context, jacobian->count + 1, sizeof(lathe_tensor *));
}

lathe_tensor *lathe_valla_explicit(lathe_context *context, const lathe_valla_jacobian *jacobian) {
    int64_t examples = jacobian->examples, each = jacobian->each;
    lathe_tensor **parts = list_for(context, jacobian);
    for (int b = 0; parts && b < jacobian->count; b++) {
        const lathe_valla_block *block = &jacobian->blocks[b];
        lathe_tensor *g =
            block->g
                ? block->g
                : lathe_op_mul(context,
                               lathe_op_reshape(context, block->d, LATHE_SHAPE(examples, -1, 1)),
                               lathe_op_reshape(context, block->a, LATHE_SHAPE(examples, 1, -1)));
        parts[b] = lathe_op_reshape(context, g, LATHE_SHAPE(examples * each, -1));
    }
    return parts ? lathe_op_concat(context, jacobian->count, parts, 1) : lathe_poison();
}

lathe_tensor *lathe_valla_push(lathe_context *context, const lathe_valla_jacobian *jacobian,
                               lathe_tensor *directions) {
    lathe_tensor *total = NULL;
    int64_t first = 0;
    for (int b = 0; b < jacobian->count; b++) {
        const lathe_valla_block *block = &jacobian->blocks[b];
        int64_t size = block->out * block->in;
        lathe_tensor *own = jacobian->count == 1
                                ? directions
                                : lathe_op_slice(context, directions, 1, first, first + size);
        lathe_tensor *term;
        if (block->g) {
            term = lathe_op_linear(context, block->g, own, NULL);
        } else {
            lathe_tensor *moved = lathe_valla_dots(
                context, block->a, lathe_op_reshape(context, own, LATHE_SHAPE(-1, block->in)));
            term = lathe_valla_dots(
                context, block->d,
                lathe_op_reshape(context, moved, LATHE_SHAPE(jacobian->examples, -1, block->out)));
        }
        total = lathe_valla_sum(context, total, term);
        first += size;
    }
    return total ? total : lathe_poison();
}

lathe_tensor *lathe_valla_pull(lathe_context *context, const lathe_valla_jacobian *jacobian,
                               lathe_tensor *weights) {
    int64_t rows = jacobian->examples * jacobian->each;
    lathe_tensor **parts = list_for(context, jacobian);
    for (int b = 0; parts && b < jacobian->count; b++) {
        const lathe_valla_block *block = &jacobian->blocks[b];
        lathe_tensor *left, *right;
        if (block->g) {
            left = lathe_op_reshape(context, weights, LATHE_SHAPE(rows, -1));
            right = lathe_op_reshape(context, block->g, LATHE_SHAPE(rows, -1));
        } else {
            left = lathe_op_reshape(
                context, lathe_op_matmul_transposed(context, weights, block->d, true, false),
                LATHE_SHAPE(jacobian->examples, -1));
            right = block->a;
        }
        parts[b] =
            lathe_op_reshape(context, lathe_op_matmul_transposed(context, left, right, true, false),
                             LATHE_SHAPE(-1, block->out * block->in));
    }
    return parts ? lathe_op_concat(context, jacobian->count, parts, 1) : lathe_poison();
}
