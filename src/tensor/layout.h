/* Arithmetic on shapes, for the ops: broadcasting, strides, and a tensor seen around one axis. */
#ifndef LATHE_TENSOR_LAYOUT_H
#define LATHE_TENSOR_LAYOUT_H

#include "tensor/tensor.h"

typedef struct {
    int rank;
    int64_t lengths[LATHE_MAX_RANK];
} lathe_shape;

lathe_shape lathe_shape_of(const lathe_tensor *x);
lathe_shape lathe_shape_with(const lathe_tensor *x, int axis, int64_t length);
/* Widens `shape` to what it and `other` both broadcast to. False if there is no such shape. */
bool lathe_shape_widen(lathe_shape *shape, const lathe_shape *other);
bool lathe_broadcasts_to(const lathe_shape *shape, int rank, const int64_t *lengths);

/* A tensor as [outer, length, inner], with `length` that of one axis. */
typedef struct {
    int64_t outer, length, inner;
} lathe_around;

lathe_around lathe_around_axis(const lathe_tensor *x, int axis);

/* Where two sources hold each element of a result. Strides count elements, and are 0 along an axis
 * that a source is broadcast over. */
typedef struct {
    lathe_shape shape;
    int64_t strides[2][LATHE_MAX_RANK];
} lathe_walk;

lathe_walk lathe_walk_broadcast(const lathe_shape *result, const lathe_shape *a,
                                const lathe_shape *b);
/* Joins axes that the sources run through evenly, so that runs are long. Leaves at least one. */
void lathe_walk_simplify(lathe_walk *walk);

/* Consecutive elements of the result that lie a fixed step apart in each source. `repeats` runs
 * of this length follow one another, this one included, each a leap further in the sources. */
typedef struct {
    int64_t count, offsets[2], steps[2], repeats, leaps[2];
} lathe_walk_run;

static inline void lathe_walk_repeat(lathe_walk_run *run) {
    run->repeats--;
    run->offsets[0] += run->leaps[0];
    run->offsets[1] += run->leaps[1];
}

/* The run from place `first` of the result, cut at `most` elements. The walk must be simplified. */
lathe_walk_run lathe_walk_from(const lathe_walk *walk, int64_t first, int64_t most);

/* The address of an element. */
void *lathe_element(const lathe_tensor *x, int64_t place);

#endif
