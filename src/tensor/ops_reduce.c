/* Reductions, and the softmax family. */
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <math.h>

/* Reduces one valid axis of a float tensor to length 1. */
typedef lathe_tensor *reduction(lathe_context *context, lathe_tensor *x, int axis);

/* What the reductions share: checks, all axes at once, and dropping the axis. */
static lathe_tensor *reduce(lathe_context *context, const char *name, reduction *along,
                            lathe_tensor *x, int axis, bool keep) {
    if (!lathe_check_floats(context, name, x, NULL))
        return lathe_poison();
    lathe_shape shape = {0};
    bool all = axis == LATHE_ALL_AXES;
    if (!all && !lathe_check_axis(context, name, x, &axis))
        return lathe_poison();
    for (int i = 0; i < x->rank; i++)
        if (keep || !(all || i == axis))
            shape.lengths[shape.rank++] = all || i == axis ? 1 : x->shape[i];
    if (all)
        x = lathe_op_reshape(context, x, LATHE_SHAPE(x->count));
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_tensor *y = along(context, x, all ? 0 : axis);
    if (context->error.code == LATHE_BAD_INPUT)
        lathe_error_at(&context->error, "%s", name);
    return lathe_op_reshape(context, y, shape.rank, shape.lengths);
}

typedef struct {
    const lathe_tensor *x;
    lathe_tensor *y;
    lathe_around around;
    double sign; /* for positions: 1 seeks the largest and -1 the smallest */
} reduce_job;

static reduce_job new_job(lathe_context *context, lathe_tensor *x, int axis, lathe_dtype dtype) {
    lathe_shape shape = lathe_shape_with(x, axis, 1);
    return (reduce_job){.x = x,
                        .y = lathe_tensor_empty(context, dtype, shape.rank, shape.lengths),
                        .around = lathe_around_axis(x, axis)};
}

static void sum_range(void *context, int64_t first, int64_t count) {
    const reduce_job *job = context;
    const lathe_kernels *kernels = lathe_kernels_of(job->x->dtype);
    int64_t length = job->around.length, inner = job->around.inner;
    for (int64_t i = first; i < first + count; i++) {
        const void *from = lathe_element(job->x, i * length * inner);
        if (inner == 1)
            lathe_tensor_set(job->y, i, kernels->sum(length, from));
        else
            kernels->column_sums(length, inner, from, lathe_element(job->y, i * inner));
    }
}

static void sum_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_broadcast(context, at->gradient, at->inputs[0]->rank, at->inputs[0]->shape);
}

static lathe_tensor *sum_along(lathe_context *context, lathe_tensor *x, int axis) {
    static const lathe_op op = {.name = "sum", .backward = sum_backward};
    reduce_job job = new_job(context, x, axis, x->dtype);
    if (job.y->count)
        lathe_in_ranges(context, job.around.outer, job.around.length * job.around.inner, sum_range,
                        &job);
    return lathe_record_op(context, &op, job.y, 1, &x, NULL, 0);
}

lathe_tensor *lathe_op_sum(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "sum", sum_along, x, axis, keep);
}

static lathe_tensor *mean_along(lathe_context *context, lathe_tensor *x, int axis) {
    lathe_tensor *length = lathe_tensor_scalar(context, x->dtype, (double)x->shape[axis]);
    return lathe_op_div(context, sum_along(context, x, axis), length);
}

lathe_tensor *lathe_op_mean(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "mean", mean_along, x, axis, keep);
}

lathe_tensor *lathe_op_sum_to(lathe_context *context, lathe_tensor *x, int rank,
                              const int64_t *shape) {
    if (!lathe_check_floats(context, "sum_to", x, NULL))
        return lathe_poison();
    if (lathe_has_shape(x, rank, shape))
        return lathe_unchanged(context, x);
    lathe_shape target = {.rank = rank};
    for (int axis = 0; axis < rank && axis < x->rank; axis++)
        target.lengths[axis] = shape[axis];
    if (rank < 0 || !lathe_broadcasts_to(&target, x->rank, x->shape))
        return lathe_misuse(context, "sum_to", "%s is not a broadcast of %s",
                            lathe_tensor_describe(x).text, lathe_shape_describe(rank, shape).text);
    int added = x->rank - rank;
    for (int axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] != (axis < added ? 1 : target.lengths[axis - added]) &&
            lathe_ok(context))
            x = sum_along(context, x, axis);
    return lathe_op_reshape(context, x, rank, shape);
}

static void position_range(void *context, int64_t first, int64_t count) {
    const reduce_job *job = context;
    int64_t length = job->around.length, inner = job->around.inner;
    for (int64_t i = first; i < first + count; i++) {
        int64_t start = i / inner * length * inner + i % inner, position = 0;
        double best = job->sign * lathe_tensor_at(job->x, start);
        for (int64_t j = 1; j < length && !isnan(best); j++) {
            double value = job->sign * lathe_tensor_at(job->x, start + j * inner);
            if (!(value <= best)) {
                best = value;
                position = j;
            }
        }
        ((int64_t *)job->y->data)[i] = position;
    }
}

static lathe_tensor *position_along(lathe_context *context, lathe_tensor *x, int axis,
                                    double sign) {
    if (x->shape[axis] == 0)
        lathe_refuse(&context->error, "%s has nothing along axis %d", lathe_tensor_describe(x).text,
                     axis);
    reduce_job job = new_job(context, x, axis, LATHE_I64);
    job.sign = sign;
    lathe_in_ranges(context, job.y->count, 4 * job.around.length, position_range, &job);
    return job.y;
}

static lathe_tensor *argmax_along(lathe_context *context, lathe_tensor *x, int axis) {
    return position_along(context, x, axis, 1);
}

lathe_tensor *lathe_op_argmax(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "argmax", argmax_along, x, axis, keep);
}

static lathe_tensor *argmin_along(lathe_context *context, lathe_tensor *x, int axis) {
    return position_along(context, x, axis, -1);
}

lathe_tensor *lathe_op_argmin(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "argmin", argmin_along, x, axis, keep);
}

static lathe_tensor *max_along(lathe_context *context, lathe_tensor *x, int axis) {
    return lathe_op_gather(context, x, argmax_along(context, x, axis), axis);
}

lathe_tensor *lathe_op_max(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "max", max_along, x, axis, keep);
}

static lathe_tensor *min_along(lathe_context *context, lathe_tensor *x, int axis) {
    return lathe_op_gather(context, x, argmin_along(context, x, axis), axis);
}

lathe_tensor *lathe_op_min(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "min", min_along, x, axis, keep);
}

/* The softmax family works on rows. Another axis is swapped with the last, and back. */

typedef struct {
    const lathe_tensor *x;
    lathe_tensor *softmax;
    double *log_sums;
    int64_t rows, columns;
} softmax_job;

static void softmax_range(void *context, int64_t first, int64_t count) {
    const softmax_job *job = context;
    int64_t start = first * job->columns;
    lathe_kernels_of(job->x->dtype)
        ->softmax(count, job->columns, lathe_element(job->x, start),
                  lathe_element(job->softmax, start), job->log_sums ? job->log_sums + first : NULL);
}

static softmax_job softmax_of_rows(lathe_context *context, lathe_tensor *x, bool with_log_sums) {
    lathe_around around = lathe_around_axis(x, x->rank - 1);
    softmax_job job = {.x = x, .rows = around.outer, .columns = around.length};
    job.log_sums = with_log_sums ? lathe_scratch(context, job.rows, sizeof *job.log_sums) : NULL;
    job.softmax = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
    if (x->count || with_log_sums)
        lathe_in_ranges(context, job.rows, 2 * job.columns, softmax_range, &job);
    return job;
}

static lathe_tensor *as_rows(lathe_context *context, const char *name,
                             lathe_tensor *(*of_rows)(lathe_context *, lathe_tensor *),
                             lathe_tensor *x, int axis) {
    if (!lathe_check_floats(context, name, x, NULL) || !lathe_check_axis(context, name, x, &axis))
        return lathe_poison();
    return lathe_op_transpose(context, of_rows(context, lathe_op_transpose(context, x, axis, -1)),
                              axis, -1);
}

static void softmax_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *mean =
        lathe_op_sum(context, lathe_op_mul(context, at->gradient, at->result), -1, true);
    at->gradients[0] = lathe_op_mul(context, at->result, lathe_op_sub(context, at->gradient, mean));
}

static lathe_tensor *softmax_rows(lathe_context *context, lathe_tensor *x) {
    static const lathe_op op = {.name = "softmax", .backward = softmax_backward};
    return lathe_record_op(context, &op, softmax_of_rows(context, x, false).softmax, 1, &x, NULL,
                           0);
}

lathe_tensor *lathe_op_softmax(lathe_context *context, lathe_tensor *x, int axis) {
    return as_rows(context, "softmax", softmax_rows, x, axis);
}

static void log_softmax_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *total = lathe_op_sum(context, at->gradient, -1, true);
    at->gradients[0] = lathe_op_sub(
        context, at->gradient, lathe_op_mul(context, lathe_op_exp(context, at->result), total));
}

/* The subtraction is in double, so that large F32 logits keep their differences. */
static lathe_tensor *log_softmax_rows(lathe_context *context, lathe_tensor *x) {
    static const lathe_op op = {.name = "log_softmax", .backward = log_softmax_backward};
    softmax_job job = softmax_of_rows(context, x, true);
    for (int64_t row = 0; row < job.rows && lathe_ok(context); row++)
        for (int64_t i = row * job.columns; i < (row + 1) * job.columns; i++)
            lathe_tensor_set(job.softmax, i, lathe_tensor_at(x, i) - job.log_sums[row]);
    return lathe_record_op(context, &op, job.softmax, 1, &x, NULL, 0);
}

lathe_tensor *lathe_op_log_softmax(lathe_context *context, lathe_tensor *x, int axis) {
    return as_rows(context, "log_softmax", log_softmax_rows, x, axis);
}

static void logsumexp_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_mul(context, at->gradient, lathe_op_softmax(context, at->inputs[0], -1));
}

static lathe_tensor *logsumexp_rows(lathe_context *context, lathe_tensor *x) {
    static const lathe_op op = {.name = "logsumexp", .backward = logsumexp_backward};
    softmax_job job = softmax_of_rows(context, x, true);
    lathe_shape shape = lathe_shape_with(x, x->rank - 1, 1);
    lathe_tensor *y = lathe_tensor_from(context, x->dtype, shape.rank, shape.lengths, job.log_sums);
    return lathe_record_op(context, &op, y, 1, &x, NULL, 0);
}

static lathe_tensor *logsumexp_along(lathe_context *context, lathe_tensor *x, int axis) {
    return as_rows(context, "logsumexp", logsumexp_rows, x, axis);
}

lathe_tensor *lathe_op_logsumexp(lathe_context *context, lathe_tensor *x, int axis, bool keep) {
    return reduce(context, "logsumexp", logsumexp_along, x, axis, keep);
}
