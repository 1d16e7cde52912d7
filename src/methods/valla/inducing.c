/* Choosing rows: batches, and where the inducing points start. */
#include "methods/valla/posterior.h"

#include "learn/kmeans.h"

#include <math.h>

enum { CLUSTERED_ROWS = 100 }; /* for each centre: more would only move it a little */

lathe_valla_rows lathe_valla_pick(lathe_context *context, lathe_valla_rows rows,
                                  lathe_tensor *indices) {
    return (lathe_valla_rows){lathe_op_index_select(context, rows.x, indices, 0),
                              lathe_op_index_select(context, rows.y, indices, 0)};
}

/* One row from each of `size` equal stretches. */
lathe_valla_rows lathe_valla_batch(lathe_context *context, lathe_valla_rows rows, int64_t size,
                                   lathe_rng *rng) {
    int64_t count = rows.x->shape[0];
    if (size >= count)
        return rows;
    lathe_tensor *indices = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(size));
    for (int64_t i = 0; i < indices->count; i++)
        ((int64_t *)indices->data)[i] =
            (i * count + (int64_t)lathe_rng_below(rng, (uint64_t)count)) / size;
    return lathe_valla_pick(context, rows, indices);
}

static void cluster(lathe_context *context, lathe_valla_rows rows, int64_t count, lathe_rng *rng,
                    double *centres) {
    lathe_tensor *x = lathe_valla_batch(context, rows, CLUSTERED_ROWS * count, rng).x;
    if (lathe_ok(context))
        lathe_kmeans(context, x->data, x->shape[0], x->shape[1], count, rng, centres);
}

/* Deals the points to the classes in turn, passing over one that has no rows left. */
static void place_in_classes(lathe_context *context, lathe_valla_rows rows, int64_t outputs,
                             lathe_rng *rng, lathe_tensor *z, int64_t *z_class) {
    int64_t count = rows.x->shape[0], classes = outputs + (outputs == 1), placed = 0;
    int64_t *sizes = lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(2 * classes), 0)->data;
    lathe_tensor *members = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(count));
    if (!lathe_ok(context))
        return;
    const int64_t *labels = rows.y->data;
    int64_t *shares = sizes + classes;
    for (int64_t n = 0; n < count; n++)
        sizes[labels[n]]++;
    for (int64_t dealt = 0, c = 0; dealt < z->shape[0]; c = (c + 1) % classes) {
        dealt += shares[c] < sizes[c];
        shares[c] += shares[c] < sizes[c];
    }
    for (int64_t c = 0; c < classes; placed += shares[c++]) {
        if (!shares[c])
            continue;
        for (int64_t n = 0, found = 0; n < count; n++)
            if (labels[n] == c)
                ((int64_t *)members->data)[found++] = n;
        lathe_arena_mark scope = lathe_scope_open(context);
        cluster(context,
                lathe_valla_pick(context, rows, lathe_valla_part(context, members, 0, sizes[c])),
                shares[c], rng, (double *)z->data + placed * z->shape[1]);
        lathe_scope_close(context, scope);
        for (int64_t i = 0; i < shares[c]; i++)
            z_class[placed + i] = c % outputs;
    }
}

void lathe_valla_place(lathe_context *context, const lathe_valla_model *model,
                       lathe_valla_rows rows, lathe_rng *rng, lathe_tensor *z,
                       lathe_tensor *z_class) {
    if (!lathe_ok(context))
        return;
    int64_t count = z->shape[0], outputs = model->network->outputs, *tied = z_class->data;
    bool classes = model->likelihood != LATHE_VALLA_GAUSSIAN, all = count == rows.x->shape[0];
    lathe_arena_mark scope = lathe_scope_open(context);
    for (int64_t m = 0; m < count; m++)
        tied[m] = (classes && all ? ((const int64_t *)rows.y->data)[m] : m) % outputs;
    if (all)
        lathe_tensor_assign(context, z, rows.x);
    else if (classes)
        place_in_classes(context, rows, outputs, rng, z, tied);
    else
        cluster(context, rows, count, rng, z->data);
    lathe_scope_close(context, scope);
}
