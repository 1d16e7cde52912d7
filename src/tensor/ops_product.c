/* Matrix products, over BLAS. */
#include "tensor/blas.h"
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <limits.h>

/* The product of the first matrices of a and b, as yet without a place for its result. */
static bool plan(lathe_context *context, const char *name, const lathe_tensor *a,
                 const lathe_tensor *b, const bool transposed[2], lathe_product *product) {
    const int64_t *left = a->shape + a->rank - 2, *right = b->shape + b->rank - 2;
    *product = (lathe_product){.dtype = a->dtype,
                               .transpose_a = transposed[0],
                               .transpose_b = transposed[1],
                               .m = left[transposed[0]],
                               .k = left[!transposed[0]],
                               .n = right[!transposed[1]],
                               .alpha = 1,
                               .a = a->data,
                               .b = b->data,
                               .a_stride = left[1],
                               .b_stride = right[1],
                               .c_stride = right[!transposed[1]],
                               .cancel = context->cancel};
    bool agree = product->k == right[transposed[1]];
    if (agree && product->m <= INT_MAX && product->n <= INT_MAX && product->k <= INT_MAX)
        return true;
    lathe_misuse(context, name, "cannot multiply %s%s by %s%s: %s", lathe_tensor_describe(a).text,
                 transposed[0] ? " transposed" : "", lathe_tensor_describe(b).text,
                 transposed[1] ? " transposed" : "",
                 agree ? "an axis is too long for BLAS" : "the inner lengths differ");
    return false;
}

typedef struct {
    lathe_product product;
    const lathe_tensor *a, *b, *y;
    lathe_walk batches;
} batch_job;

static void multiply_batches(void *context, int64_t first, int64_t count) {
    const batch_job *job = context;
    lathe_product p = job->product;
    for (int64_t i = first; i < first + count; i++) {
        lathe_walk_run run = lathe_walk_from(&job->batches, i, 1);
        p.a = lathe_element(job->a, run.offsets[0] * p.m * p.k);
        p.b = lathe_element(job->b, run.offsets[1] * p.k * p.n);
        p.c = lathe_element(job->y, i * p.m * p.n);
        lathe_gemm(&p);
    }
}

static void matmul_backward(lathe_context *context, const lathe_backward *at) {
    const bool *transposed = at->saved;
    lathe_tensor *a = at->inputs[0], *b = at->inputs[1], *g = at->gradient;
    if (at->wanted[0])
        at->gradients[0] = transposed[0]
                               ? lathe_op_matmul_transposed(context, b, g, transposed[1], true)
                               : lathe_op_matmul_transposed(context, g, b, false, !transposed[1]);
    if (at->wanted[1])
        at->gradients[1] = transposed[1]
                               ? lathe_op_matmul_transposed(context, g, a, true, transposed[0])
                               : lathe_op_matmul_transposed(context, a, g, !transposed[0], false);
}

lathe_tensor *lathe_op_matmul_transposed(lathe_context *context, lathe_tensor *a, lathe_tensor *b,
                                         bool transpose_a, bool transpose_b) {
    static const lathe_op op = {.name = "matmul", .backward = matmul_backward};
    const bool transposed[] = {transpose_a, transpose_b};
    if (!lathe_check_tensor(context, op.name, b) || !lathe_check_floats(context, op.name, a, b))
        return lathe_poison();
    lathe_shape left = lathe_shape_of(a), right = lathe_shape_of(b);
    left.rank -= 2;
    right.rank -= 2;
    lathe_shape batches = left;
    if (left.rank < 0 || right.rank < 0 || !lathe_shape_widen(&batches, &right))
        return lathe_misuse(
            context, op.name,
            "%s and %s are not matrices, or batches of them that broadcast together",
            lathe_tensor_describe(a).text, lathe_tensor_describe(b).text);
    batch_job job = {.a = a, .b = b};
    if (!plan(context, op.name, a, b, transposed, &job.product))
        return lathe_poison();
    lathe_shape shape = batches;
    shape.lengths[shape.rank++] = job.product.m;
    shape.lengths[shape.rank++] = job.product.n;
    lathe_tensor *y = lathe_tensor_empty(context, a->dtype, shape.rank, shape.lengths);
    if (y->count) {
        int64_t each = job.product.m * job.product.n;
        job.y = y;
        job.batches = lathe_walk_broadcast(&batches, &left, &right);
        lathe_walk_simplify(&job.batches);
        lathe_in_ranges(context, y->count / each, each + job.product.k * job.product.n,
                        multiply_batches, &job);
    }
    return lathe_record_op(context, &op, y, LATHE_TENSORS(a, b), transposed, sizeof transposed);
}

lathe_tensor *lathe_op_matmul(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    if (!lathe_check_tensor(context, "matmul", a) || !lathe_check_tensor(context, "matmul", b))
        return lathe_poison();
    bool row = a->rank == 1, column = b->rank == 1;
    lathe_tensor *y = lathe_op_matmul_transposed(
        context, row ? lathe_op_reshape(context, a, LATHE_SHAPE(1, a->count)) : a,
        column ? lathe_op_reshape(context, b, LATHE_SHAPE(b->count, 1)) : b, false, false);
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_shape shape = lathe_shape_of(y);
    if (row)
        shape.lengths[y->rank - 2] = shape.lengths[y->rank - 1];
    return lathe_op_reshape(context, y, y->rank - row - column, shape.lengths);
}

static void linear_backward(lathe_context *context, const lathe_backward *at) {
    if (at->wanted[0])
        at->gradients[0] =
            lathe_op_matmul_transposed(context, at->gradient, at->inputs[1], false, false);
    if (at->wanted[1])
        at->gradients[1] =
            lathe_op_matmul_transposed(context, at->gradient, at->inputs[0], true, false);
    if (at->count == 3)
        at->gradients[2] = at->gradient;
}

lathe_tensor *lathe_op_linear(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                              lathe_tensor *bias) {
    static const lathe_op op = {.name = "linear", .backward = linear_backward};
    if (!lathe_check_floats(context, op.name, weight, bias) ||
        !lathe_check_floats(context, op.name, x, weight))
        return lathe_poison();
    if (x->rank < 1 || weight->rank != 2 || x->shape[x->rank - 1] != weight->shape[1])
        return lathe_misuse(context, op.name,
                            "the input %s and the weight %s are not [..., in] and [out, in]",
                            lathe_tensor_describe(x).text, lathe_tensor_describe(weight).text);
    if (bias && !lathe_has_shape(bias, 1, weight->shape))
        return lathe_misuse(context, op.name, "the bias %s does not fit the weight %s",
                            lathe_tensor_describe(bias).text, lathe_tensor_describe(weight).text);
    lathe_shape shape = lathe_shape_with(x, x->rank - 1, weight->shape[0]);
    lathe_around rows = lathe_around_axis(x, x->rank - 1);
    x = lathe_op_reshape(context, x, LATHE_SHAPE(rows.outer, rows.length));
    lathe_tensor *y =
        lathe_tensor_empty(context, x->dtype, LATHE_SHAPE(rows.outer, weight->shape[0]));
    lathe_product product;
    if (!lathe_ok(context) || !plan(context, op.name, x, weight, (bool[]){false, true}, &product))
        return lathe_poison();
    product.c = y->data;
    lathe_gemm_biased(&product, bias ? bias->data : NULL);
    y = lathe_record_op(context, &op, y, bias ? 3 : 2, (lathe_tensor *[]){x, weight, bias}, NULL,
                        0);
    return lathe_op_reshape(context, y, shape.rank, shape.lengths);
}

static void dot_backward(lathe_context *context, const lathe_backward *at) {
    for (int i = 0; i < 2; i++)
        if (at->wanted[i])
            at->gradients[i] = lathe_op_mul(context, at->inputs[1 - i], at->gradient);
}

lathe_tensor *lathe_op_dot(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const lathe_op op = {.name = "dot", .backward = dot_backward};
    if (!lathe_check_alike(context, op.name, a, b) || !lathe_check_floats(context, op.name, a, b))
        return lathe_poison();
    double total = lathe_kernels_of(a->dtype)->dot(a->count, a->data, b->data);
    return lathe_record_op(context, &op, lathe_tensor_scalar(context, a->dtype, total),
                           LATHE_TENSORS(a, b), NULL, 0);
}
