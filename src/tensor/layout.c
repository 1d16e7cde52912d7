#include "tensor/layout.h"

#include <string.h>

lathe_shape lathe_shape_of(const lathe_tensor *x) {
    lathe_shape shape = {.rank = x->rank};
    memcpy(shape.lengths, x->shape, sizeof shape.lengths);
    return shape;
}

lathe_shape lathe_shape_with(const lathe_tensor *x, int axis, int64_t length) {
    lathe_shape shape = lathe_shape_of(x);
    shape.lengths[axis] = length;
    return shape;
}

/* The last axis is 1 from the end, and axes before the first have length 1. */
static int64_t from_end(const lathe_shape *shape, int back) {
    return back <= shape->rank ? shape->lengths[shape->rank - back] : 1;
}

bool lathe_shape_widen(lathe_shape *shape, const lathe_shape *other) {
    lathe_shape wide = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= wide.rank; back++) {
        int64_t a = from_end(shape, back), b = from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return false;
        wide.lengths[wide.rank - back] = a == 1 ? b : a;
    }
    *shape = wide;
    return true;
}

bool lathe_broadcasts_to(const lathe_shape *shape, int rank, const int64_t *lengths) {
    bool fits = shape->rank <= rank;
    for (int back = 1; fits && back <= shape->rank; back++)
        fits = from_end(shape, back) == 1 || from_end(shape, back) == lengths[rank - back];
    return fits;
}

lathe_around lathe_around_axis(const lathe_tensor *x, int axis) {
    lathe_around around = {1, x->shape[axis], 1};
    for (int other = 0; other < axis; other++)
        around.outer *= x->shape[other];
    for (int other = axis + 1; other < x->rank; other++)
        around.inner *= x->shape[other];
    return around;
}

lathe_walk lathe_walk_broadcast(const lathe_shape *result, const lathe_shape *a,
                                const lathe_shape *b) {
    lathe_walk walk = {.shape = *result};
    for (int source = 0; source < 2; source++) {
        int64_t stride = 1;
        for (int back = 1; back <= result->rank; back++) {
            int64_t length = from_end(source ? b : a, back);
            walk.strides[source][result->rank - back] = length == 1 ? 0 : stride;
            stride *= length;
        }
    }
    return walk;
}

void lathe_walk_simplify(lathe_walk *walk) {
    lathe_walk simple = {.shape = {.rank = 0, .lengths = {1}}};
    for (int axis = 0; axis < walk->shape.rank; axis++) {
        int64_t length = walk->shape.lengths[axis];
        if (length == 1)
            continue;
        int last = simple.shape.rank - 1;
        bool joins = last >= 0;
        for (int source = 0; joins && source < 2; source++)
            joins = simple.strides[source][last] == walk->strides[source][axis] * length;
        if (joins)
            simple.shape.lengths[last] *= length;
        else
            simple.shape.lengths[last = simple.shape.rank++] = length;
        for (int source = 0; source < 2; source++)
            simple.strides[source][last] = walk->strides[source][axis];
    }
    simple.shape.rank += simple.shape.rank == 0;
    *walk = simple;
}

lathe_walk_run lathe_walk_from(const lathe_walk *walk, int64_t first, int64_t most) {
    int last = walk->shape.rank - 1;
    lathe_walk_run run = {.steps = {walk->strides[0][last], walk->strides[1][last]}, .repeats = 1};
    for (int axis = last; axis >= 0; axis--) {
        int64_t length = walk->shape.lengths[axis], position = first;
        if (axis > 0) {
            position = first % length;
            first /= length;
        }
        if (axis == last)
            run.count = length - position < most ? length - position : most;
        if (axis == last - 1 && run.count > 0 && run.count == walk->shape.lengths[last]) {
            run.repeats =
                length - position < most / run.count ? length - position : most / run.count;
            run.leaps[0] = walk->strides[0][axis];
            run.leaps[1] = walk->strides[1][axis];
        }
        for (int source = 0; source < 2; source++)
            run.offsets[source] += position * walk->strides[source][axis];
    }
    return run;
}

void *lathe_element(const lathe_tensor *x, int64_t place) {
    return (char *)x->data + place * (int64_t)lathe_dtype_size(x->dtype);
}
