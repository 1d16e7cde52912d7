/* Picking elements by index, and adding them back. Each op is the other's gradient. */
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <string.h>

/* How the elements of `picked`, [outer, length, inner], lie in `whole`, whose axis is `bound` long.
 */
typedef struct {
    lathe_around picked;
    int64_t bound;
    const int64_t *indices;
    bool each; /* one index for each element; else one for each position of the axis */
} mapping;

/* Blocks are the pieces that move together: elements, or else runs of `inner` of them. */
static int64_t block_length(const mapping *map) {
    return map->each ? 1 : map->picked.inner;
}

static int64_t place_in_whole(const mapping *map, int64_t block) {
    int64_t length = map->picked.length, inner = map->picked.inner;
    if (map->each)
        return (block / (length * inner) * map->bound + map->indices[block]) * inner +
               block % inner;
    return (block / length * map->bound + map->indices[block % length]) * inner;
}

typedef struct {
    const mapping *map;
    const lathe_tensor *x, *y;
} pick_job;

static void pick_range(void *context, int64_t first, int64_t count) {
    const pick_job *job = context;
    size_t size = lathe_dtype_size(job->x->dtype), bytes = (size_t)block_length(job->map) * size;
    for (int64_t block = first; block < first + count; block++)
        memcpy((char *)job->y->data + (size_t)block * bytes,
               (const char *)job->x->data + (size_t)place_in_whole(job->map, block) * size, bytes);
}

static lathe_tensor *pick(lathe_context *context, const lathe_op *op, bool each, lathe_tensor *x,
                          lathe_tensor *indices, int axis) {
    if (!lathe_check_axis(context, op->name, x, &axis))
        return lathe_poison();
    mapping map = {.bound = x->shape[axis], .each = each};
    map.indices = lathe_check_indices(context, op->name, indices, map.bound);
    if (!map.indices)
        return lathe_poison();
    lathe_shape shape = lathe_shape_with(x, axis, indices->shape[each ? axis : 0]);
    if (each ? !lathe_has_shape(indices, shape.rank, shape.lengths) : indices->rank != 1)
        return lathe_misuse(context, op->name, "the indices %s do not fit axis %d of %s",
                            lathe_tensor_describe(indices).text, axis,
                            lathe_tensor_describe(x).text);
    lathe_tensor *y = lathe_tensor_empty(context, x->dtype, shape.rank, shape.lengths);
    map.picked = lathe_around_axis(y, axis);
    if (y->count)
        lathe_in_ranges(context, y->count / block_length(&map), 4 * block_length(&map), pick_range,
                        &(pick_job){&map, x, y});
    return lathe_record_op(context, op, y, LATHE_TENSORS(x, indices), &axis, sizeof axis);
}

/* On one thread and in order, so that repeated indices always add up to the same bits. */
static lathe_tensor *add_back(lathe_context *context, const lathe_op *op, bool each,
                              lathe_tensor *x, lathe_tensor *indices, int axis, int64_t bound) {
    if (!lathe_check_floats(context, op->name, x, NULL) ||
        !lathe_check_axis(context, op->name, x, &axis))
        return lathe_poison();
    mapping map = {lathe_around_axis(x, axis), bound,
                   lathe_check_indices(context, op->name, indices, bound), each};
    if (!map.indices)
        return lathe_poison();
    if (!lathe_has_shape(indices, each ? x->rank : 1, each ? x->shape : x->shape + axis))
        return lathe_misuse(context, op->name, "the indices %s do not fit axis %d of %s",
                            lathe_tensor_describe(indices).text, axis,
                            lathe_tensor_describe(x).text);
    lathe_shape shape = lathe_shape_with(x, axis, bound);
    lathe_tensor *y = lathe_tensor_full(context, x->dtype, shape.rank, shape.lengths, 0);
    const lathe_kernels *kernels = lathe_kernels_of(x->dtype);
    int64_t length = block_length(&map);
    for (int64_t block = 0, at = 0; y->count && at < x->count; block++, at += length)
        kernels->axpy(length, 1, lathe_element(x, at),
                      lathe_element(y, place_in_whole(&map, block)));
    return lathe_record_op(context, op, y, LATHE_TENSORS(x, indices), &axis, sizeof axis);
}

static void index_select_backward(lathe_context *context, const lathe_backward *at) {
    int axis = *(const int *)at->saved;
    at->gradients[0] =
        lathe_op_index_add(context, at->gradient, at->inputs[1], axis, at->inputs[0]->shape[axis]);
}

lathe_tensor *lathe_op_index_select(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                    int axis) {
    static const lathe_op op = {.name = "index_select", .backward = index_select_backward};
    return pick(context, &op, false, x, indices, axis);
}

static void index_add_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_index_select(context, at->gradient, at->inputs[1], *(const int *)at->saved);
}

lathe_tensor *lathe_op_index_add(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                 int axis, int64_t length) {
    static const lathe_op op = {.name = "index_add", .backward = index_add_backward};
    return add_back(context, &op, false, x, indices, axis, length);
}

static void gather_backward(lathe_context *context, const lathe_backward *at) {
    int axis = *(const int *)at->saved;
    at->gradients[0] = lathe_op_scatter_add(context, at->gradient, at->inputs[1], axis,
                                            at->inputs[0]->shape[axis]);
}

lathe_tensor *lathe_op_gather(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                              int axis) {
    static const lathe_op op = {.name = "gather", .backward = gather_backward};
    return pick(context, &op, true, x, indices, axis);
}

static void scatter_add_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_gather(context, at->gradient, at->inputs[1], *(const int *)at->saved);
}

lathe_tensor *lathe_op_scatter_add(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                   int axis, int64_t length) {
    static const lathe_op op = {.name = "scatter_add", .backward = scatter_add_backward};
    return add_back(context, &op, true, x, indices, axis, length);
}
