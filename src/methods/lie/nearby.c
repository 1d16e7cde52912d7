#include "methods/lie/nearby.h"

#include "tensor/op.h"

#include <math.h>

enum { LEAF = 12 };

static int longest_axis(lathe_lie_nearby part) {
    double spans[3];
    for (int axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (const lathe_lie_point *at = part.points; at < part.points + part.count; at++) {
            low = at->p[axis] < low ? at->p[axis] : low;
            high = at->p[axis] > high ? at->p[axis] : high;
        }
        spans[axis] = high - low;
    }
    int axis = spans[1] > spans[0];
    return spans[2] > spans[axis] ? 2 : axis;
}

/* Hoare's selection. Its pivots come from a fixed scrambled sequence, as scans are often sorted. */
static void select_middle(lathe_lie_nearby part, int axis) {
    lathe_lie_point *points = part.points;
    uint64_t scrambled = 1;
    for (int64_t low = 0, high = part.count - 1, middle = part.count / 2; low < high;) {
        scrambled = scrambled * 6364136223846793005u + 1442695040888963407u;
        double pivot = points[low + (int64_t)(scrambled >> 24) % (high - low + 1)].p[axis];
        int64_t i = low, j = high;
        while (i <= j) {
            while (points[i].p[axis] < pivot)
                i++;
            while (points[j].p[axis] > pivot)
                j--;
            if (i <= j) {
                lathe_lie_point kept = points[i];
                points[i++] = points[j];
                points[j--] = kept;
            }
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
}

static lathe_lie_nearby half_of(lathe_lie_nearby part, bool upper) {
    int64_t middle = part.count / 2;
    return upper ? (lathe_lie_nearby){part.points + middle + 1, part.count - middle - 1}
                 : (lathe_lie_nearby){part.points, middle};
}

static void split(lathe_lie_nearby part) {
    if (part.count <= LEAF)
        return;
    int axis = longest_axis(part);
    select_middle(part, axis);
    part.points[part.count / 2].axis = axis;
    split(half_of(part, false));
    split(half_of(part, true));
}

lathe_lie_nearby lathe_lie_nearby_of(lathe_context *context, const double *xyz, int64_t count) {
    lathe_lie_nearby tree = {lathe_scratch(context, count, sizeof *tree.points), count};
    if (!tree.points || !lathe_ok(context))
        return (lathe_lie_nearby){0};
    for (int64_t i = 0; i < count; i++, xyz += 3)
        tree.points[i] = (lathe_lie_point){{xyz[0], xyz[1], xyz[2]}, .row = i};
    split(tree);
    return tree;
}

static void offer(const lathe_lie_point *point, const lathe_lie_search *search) {
    const double *a = search->p, *b = point->p;
    double distance = (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
                      (a[2] - b[2]) * (a[2] - b[2]);
    if (distance <= *search->reach)
        search->see(search->user, point, distance);
}

void lathe_lie_nearby_search(lathe_lie_nearby tree, const lathe_lie_search *search) {
    if (tree.count <= LEAF) {
        for (int64_t i = 0; i < tree.count; i++)
            offer(&tree.points[i], search);
        return;
    }
    const lathe_lie_point *middle = &tree.points[tree.count / 2];
    double past = search->p[middle->axis] - middle->p[middle->axis];
    lathe_lie_nearby_search(half_of(tree, past > 0), search);
    if (past * past <= *search->reach) {
        offer(middle, search);
        lathe_lie_nearby_search(half_of(tree, !(past > 0)), search);
    }
}
