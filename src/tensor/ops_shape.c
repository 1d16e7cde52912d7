/* Ops that move elements without changing them. */
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <string.h>

/* x's memory from one place on, under another shape. */
static lathe_tensor *view(lathe_context *context, const lathe_tensor *x, int64_t first,
                          const lathe_shape *shape) {
    lathe_array array = {.dtype = x->dtype, .rank = shape->rank, .data = lathe_element(x, first)};
    memcpy(array.shape, shape->lengths, sizeof array.shape);
    return lathe_tensor_view(context, array);
}

static void reshape_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_reshape(context, at->gradient, at->inputs[0]->rank, at->inputs[0]->shape);
}

/* Fills in a length of -1. False unless the shape then holds `count` elements. */
static bool complete(lathe_shape *shape, int64_t count) {
    int64_t known = 1, *unknown = NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t *length = &shape->lengths[axis];
        if (*length == -1 && !unknown)
            unknown = length;
        else if (*length < 0 || __builtin_mul_overflow(known, *length, &known))
            return false;
    }
    if (!unknown)
        return known == count;
    *unknown = known ? count / known : 0;
    return known && count % known == 0;
}

lathe_tensor *lathe_op_reshape(lathe_context *context, lathe_tensor *x, int rank,
                               const int64_t *shape) {
    static const lathe_op op = {.name = "reshape", .backward = reshape_backward};
    if (!lathe_check_tensor(context, op.name, x))
        return lathe_poison();
    if (lathe_has_shape(x, rank, shape))
        return lathe_unchanged(context, x);
    lathe_shape wanted = {.rank = rank};
    for (int axis = 0; axis < rank && axis < LATHE_MAX_RANK; axis++)
        wanted.lengths[axis] = shape[axis];
    if (rank > LATHE_MAX_RANK || !complete(&wanted, x->count))
        return lathe_misuse(context, op.name, "%s cannot become %s", lathe_tensor_describe(x).text,
                            lathe_shape_describe(rank, shape).text);
    return lathe_record_op(context, &op, view(context, x, 0, &wanted), 1, &x, NULL, 0);
}

typedef struct {
    const lathe_tensor *x;
    lathe_tensor *y;
    lathe_walk walk;
} copy_job;

/* Inlined with a constant size, each memcpy becomes one move. */
static inline void copy_spaced(char *to, const char *from, int64_t count, int64_t step,
                               size_t size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * step * size, size);
}

static void copy_range(void *context, int64_t first, int64_t count) {
    const copy_job *job = context;
    size_t size = lathe_dtype_size(job->x->dtype);
    for (int64_t end = first + count; first < end;) {
        lathe_walk_run run = lathe_walk_from(&job->walk, first, end - first);
        for (; run.repeats > 0; lathe_walk_repeat(&run), first += run.count) {
            char *to = (char *)job->y->data + first * size;
            const char *from = (const char *)job->x->data + run.offsets[0] * size;
            if (run.steps[0] == 1)
                memcpy(to, from, run.count * size);
            else if (run.steps[0] == 0 && lathe_is_float(job->x->dtype))
                lathe_kernels_of(job->x->dtype)
                    ->fill(run.count, lathe_tensor_at(job->x, run.offsets[0]), to);
            else if (size == 4)
                copy_spaced(to, from, run.count, run.steps[0], 4);
            else if (size == 8)
                copy_spaced(to, from, run.count, run.steps[0], 8);
            else
                copy_spaced(to, from, run.count, run.steps[0], size);
        }
    }
}

/* The elements of x, the walk's first source, in the walk's order. */
static lathe_tensor *copy_walk(lathe_context *context, const lathe_tensor *x, lathe_walk walk) {
    copy_job job = {x, lathe_tensor_empty(context, x->dtype, walk.shape.rank, walk.shape.lengths),
                    walk};
    if (job.y->count) {
        lathe_walk_simplify(&job.walk);
        lathe_in_ranges(context, job.y->count, 1, copy_range, &job);
    }
    return job.y;
}

static void broadcast_backward(lathe_context *context, const lathe_backward *at) {
    (void)context;
    at->gradients[0] = at->gradient;
}

lathe_tensor *lathe_op_broadcast(lathe_context *context, lathe_tensor *x, int rank,
                                 const int64_t *shape) {
    static const lathe_op op = {.name = "broadcast", .backward = broadcast_backward};
    if (!lathe_check_tensor(context, op.name, x))
        return lathe_poison();
    if (lathe_has_shape(x, rank, shape))
        return lathe_unchanged(context, x);
    lathe_shape from = lathe_shape_of(x), to = {.rank = rank};
    if (rank > LATHE_MAX_RANK || !lathe_broadcasts_to(&from, rank, shape))
        return lathe_misuse(context, op.name, "%s does not broadcast to %s",
                            lathe_tensor_describe(x).text, lathe_shape_describe(rank, shape).text);
    memcpy(to.lengths, shape, rank * sizeof *shape);
    lathe_tensor *y = copy_walk(context, x, lathe_walk_broadcast(&to, &from, &from));
    return lathe_record_op(context, &op, y, 1, &x, NULL, 0);
}

static void permute_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = lathe_op_permute(context, at->gradient, at->gradient->rank, at->saved);
}

lathe_tensor *lathe_op_permute(lathe_context *context, lathe_tensor *x, int rank,
                               const int64_t *axes) {
    static const lathe_op op = {.name = "permute", .backward = permute_backward};
    if (!lathe_check_tensor(context, op.name, x))
        return lathe_poison();
    lathe_walk walk = {.shape.rank = x->rank};
    int64_t inverse[LATHE_MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; rank == x->rank && i < rank && axes[i] >= -rank && axes[i] < rank; i++) {
        int axis = (int)(axes[i] < 0 ? axes[i] + rank : axes[i]);
        seen |= 1u << axis;
        inverse[axis] = i;
        walk.shape.lengths[i] = x->shape[axis];
        walk.strides[0][i] = lathe_around_axis(x, axis).inner;
    }
    if (rank != x->rank || seen != (1u << x->rank) - 1)
        return lathe_misuse(context, op.name, "%s does not name each axis of %s once",
                            lathe_shape_describe(rank, axes).text, lathe_tensor_describe(x).text);
    return lathe_record_op(context, &op, copy_walk(context, x, walk), 1, &x, inverse,
                           sizeof inverse);
}

lathe_tensor *lathe_op_transpose(lathe_context *context, lathe_tensor *x, int axis,
                                 int other_axis) {
    if (!lathe_check_axis(context, "transpose", x, &axis) ||
        !lathe_check_axis(context, "transpose", x, &other_axis))
        return lathe_poison();
    if (axis == other_axis)
        return lathe_unchanged(context, x);
    int64_t axes[LATHE_MAX_RANK];
    for (int i = 0; i < LATHE_MAX_RANK; i++)
        axes[i] = i == axis ? other_axis : i == other_axis ? axis : i;
    return lathe_op_permute(context, x, x->rank, axes);
}

/* Copies `length` positions of an axis between tensors that are alike in their other axes. */
static void copy_positions(lathe_tensor *to, int64_t to_start, const lathe_tensor *from,
                           int64_t from_start, int axis, int64_t length) {
    if (!to->count || !from->count)
        return;
    lathe_around around = lathe_around_axis(from, axis);
    for (int64_t i = 0; i < around.outer; i++)
        memcpy(lathe_element(to, (i * to->shape[axis] + to_start) * around.inner),
               lathe_element(from, (i * around.length + from_start) * around.inner),
               length * around.inner * lathe_dtype_size(from->dtype));
}

/* Where a smaller tensor lies in a larger. */
typedef struct {
    int axis;
    int64_t start;
} window;

static void slice_backward(lathe_context *context, const lathe_backward *at) {
    const window *part = at->saved;
    int64_t after = at->inputs[0]->shape[part->axis] - part->start - at->result->shape[part->axis];
    at->gradients[0] = lathe_op_pad(context, at->gradient, part->axis, part->start, after);
}

lathe_tensor *lathe_op_slice(lathe_context *context, lathe_tensor *x, int axis, int64_t start,
                             int64_t stop) {
    static const lathe_op op = {.name = "slice", .backward = slice_backward};
    if (!lathe_check_axis(context, op.name, x, &axis))
        return lathe_poison();
    if (start < 0 || start > stop || stop > x->shape[axis])
        return lathe_misuse(context, op.name,
                            "%" PRId64 " to %" PRId64 " is not within axis %d of %s", start, stop,
                            axis, lathe_tensor_describe(x).text);
    lathe_shape shape = lathe_shape_with(x, axis, stop - start);
    lathe_tensor *y;
    if (axis == 0) {
        y = view(context, x, start * lathe_around_axis(x, 0).inner, &shape);
    } else {
        y = lathe_tensor_empty(context, x->dtype, shape.rank, shape.lengths);
        copy_positions(y, 0, x, start, axis, stop - start);
    }
    return lathe_record_op(context, &op, y, 1, &x, &(window){axis, start}, sizeof(window));
}

static void pad_backward(lathe_context *context, const lathe_backward *at) {
    const window *part = at->saved;
    int64_t stop = part->start + at->inputs[0]->shape[part->axis];
    at->gradients[0] = lathe_op_slice(context, at->gradient, part->axis, part->start, stop);
}

lathe_tensor *lathe_op_pad(lathe_context *context, lathe_tensor *x, int axis, int64_t before,
                           int64_t after) {
    static const lathe_op op = {.name = "pad", .backward = pad_backward};
    if (!lathe_check_axis(context, op.name, x, &axis))
        return lathe_poison();
    if (before < 0 || after < 0 || before > INT64_MAX / 4 || after > INT64_MAX / 4)
        return lathe_misuse(context, op.name, "cannot add %" PRId64 " and %" PRId64 " zeros",
                            before, after);
    lathe_shape shape = lathe_shape_with(x, axis, before + x->shape[axis] + after);
    lathe_tensor *y = lathe_tensor_full(context, x->dtype, shape.rank, shape.lengths, 0);
    copy_positions(y, before, x, 0, axis, x->shape[axis]);
    return lathe_record_op(context, &op, y, 1, &x, &(window){axis, before}, sizeof(window));
}

static void concat_backward(lathe_context *context, const lathe_backward *at) {
    int axis = *(const int *)at->saved;
    int64_t start = 0;
    for (int i = 0; i < at->count; i++) {
        int64_t stop = start + at->inputs[i]->shape[axis];
        if (at->wanted[i])
            at->gradients[i] = lathe_op_slice(context, at->gradient, axis, start, stop);
        start = stop;
    }
}

lathe_tensor *lathe_op_concat(lathe_context *context, int count, lathe_tensor *const *parts,
                              int axis) {
    static const lathe_op op = {.name = "concat", .backward = concat_backward};
    if (!lathe_check_axis(context, op.name, count > 0 ? parts[0] : NULL, &axis))
        return lathe_poison();
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        if (!lathe_check_tensor(context, op.name, parts[i]))
            return lathe_poison();
        lathe_shape fitting = lathe_shape_with(parts[0], axis, parts[i]->shape[axis]);
        if (parts[i]->dtype != parts[0]->dtype ||
            !lathe_has_shape(parts[i], fitting.rank, fitting.lengths) ||
            __builtin_add_overflow(length, parts[i]->shape[axis], &length))
            return lathe_misuse(context, op.name, "%s and %s do not join along axis %d",
                                lathe_tensor_describe(parts[0]).text,
                                lathe_tensor_describe(parts[i]).text, axis);
    }
    lathe_shape shape = lathe_shape_with(parts[0], axis, length);
    lathe_tensor *y = lathe_tensor_empty(context, parts[0]->dtype, shape.rank, shape.lengths);
    for (int64_t i = 0, start = 0; i < count; start += parts[i++]->shape[axis])
        copy_positions(y, start, parts[i], 0, axis, parts[i]->shape[axis]);
    return lathe_record_op(context, &op, y, count, parts, &axis, sizeof axis);
}
