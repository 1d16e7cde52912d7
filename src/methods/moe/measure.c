/* Sums over a checkpoint's tensors. They are widened first: BF16 norms are too coarse to subtract.
 */
#include "methods/moe/layout.h"

#include "tensor/half.h"
#include "tensor/tensor.h"

#include <math.h>

enum { PIECE = 1 << 18 }; /* elements */

static const lathe_array *in_base(const lathe_model_files *base, const lathe_moe_part *part,
                                  lathe_error *error) {
    const lathe_array *own = part->array, *other = lathe_state_find(&base->tensors, part->name);
    if (other && lathe_stores_floats(other->dtype) && other->rank == own->rank &&
        memcmp(other->shape, own->shape, (size_t)own->rank * sizeof *own->shape) == 0)
        return other;
    lathe_refuse(error,
                 "base: has no %s '%s' of floats in the shape %s; give the model from which "
                 "this one was fine-tuned",
                 part->role == LATHE_MOE_ROUTER ? "router" : "tensor", part->name,
                 lathe_shape_describe(own->rank, own->shape).text);
    return NULL;
}

static float *widened(const lathe_array *array, lathe_error *error) {
    int64_t count = lathe_array_count(array);
    float *values = lathe_alloc_data((size_t)count, sizeof *values, error);
    if (values)
        lathe_floats_load(array->dtype, count, array->data, values);
    return values;
}

/* Whether storing `values` in the dtype would give `stored`. */
static bool rounds_to(const float *values, const float *stored, int64_t count, lathe_dtype dtype) {
    for (int64_t i = 0; i < count; i++) {
        double room;
        float rounded;
        lathe_floats_store(dtype, 1, values + i, &room);
        lathe_floats_load(dtype, 1, &room, &rounded);
        if (rounded != stored[i])
            return false;
    }
    return true;
}

static bool measure_router(const lathe_moe_part *part, const lathe_array *earlier,
                           lathe_moe_scores *scores, bool *moved, lathe_error *error) {
    float *before = widened(earlier, error), *after = widened(part->array, error);
    int64_t count = lathe_array_count(earlier), width = earlier->shape[1];
    size_t place = (size_t)part->layer * (size_t)scores->shape.experts;
    for (int64_t at = 0; before && after && at < count && !error->code; at += width, place++) {
        lathe_moe_score_router(scores, place, before + at, after + at, width);
        double delta = lathe_moe_scores_of(scores, LATHE_MOE_NORM_CHANGE)[place];
        if (!isfinite(delta))
            lathe_refuse(error, "%s: the router '%s' holds a value that is not finite",
                         isfinite(lathe_moe_squares(after + at, NULL, width)) ? "base" : "model",
                         part->name);
        *moved = *moved ||
                 (delta != 0 && !rounds_to(before + at, after + at, width, part->array->dtype) &&
                  !rounds_to(after + at, before + at, width, earlier->dtype));
    }
    free(before);
    free(after);
    return !error->code;
}

bool lathe_moe_measure_routers(const lathe_moe_layout *layout, const lathe_model_files *base,
                               lathe_moe_scores *scores, bool *moved, lathe_error *error) {
    *moved = false;
    for (const lathe_moe_part *part = layout->parts; part < layout->parts + layout->count; part++) {
        if (part->role != LATHE_MOE_ROUTER)
            continue;
        const lathe_array *earlier = in_base(base, part, error);
        if (!earlier || !measure_router(part, earlier, scores, moved, error))
            return false;
    }
    return true;
}

typedef struct {
    const lathe_model_files *folder;
    lathe_array array;
    float *room; /* [PIECE] */
} reader;

/* NULL from a reader without a folder. */
static const float *read_piece(const reader *from, int64_t first, int64_t count) {
    if (!from->folder)
        return NULL;
    lathe_dtype dtype = from->array.dtype;
    lathe_array piece = lathe_vector(
        dtype, (char *)from->array.data + (size_t)first * lathe_dtype_size(dtype), count);
    lathe_floats_load(dtype, count, piece.data, from->room);
    lathe_model_folder_release(from->folder, &piece);
    return from->room;
}

static double squares_between(const reader *a, const reader *b, int64_t first, int64_t count) {
    double sum = 0;
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t size = count - done < PIECE ? count - done : PIECE;
        sum += lathe_moe_squares(read_piece(a, first + done, size),
                                 read_piece(b, first + done, size), size);
    }
    return sum;
}

bool lathe_moe_measure_experts(const lathe_moe_layout *layout, const lathe_model_files *base,
                               lathe_moe_progress progress, double *squares, lathe_error *error) {
    float *room = lathe_alloc(2 * (size_t)PIECE, sizeof *room);
    int experts = layout->shape.experts;
    memset(squares, 0, lathe_moe_size(layout->shape) * sizeof *squares);
    for (size_t i = 0; i < layout->count && !error->code; i++) {
        const lathe_moe_part *part = &layout->parts[i];
        if (part->role < LATHE_MOE_FUSED && (base || part->role != LATHE_MOE_ROUTER))
            continue;
        const lathe_array *earlier = base ? in_base(base, part, error) : part->array;
        if (!earlier || !lathe_moe_go_on(progress, (double)i / (double)layout->count, error))
            break;
        reader own = {layout->folder, *part->array, room}, other = {base, *earlier, room + PIECE};
        int rows = part->role == LATHE_MOE_EXPERT ? 1 : experts;
        int64_t each = lathe_array_count(part->array) / rows;
        for (int row = 0; row < rows; row++)
            squares[part->layer * experts + part->expert + row] +=
                squares_between(&own, &other, row * each, each);
    }
    free(room);
    return !error->code;
}

bool lathe_moe_go_on(lathe_moe_progress progress, double done, lathe_error *error) {
    return !progress.report || progress.report(progress.context, done) ||
           lathe_fail(error, LATHE_CANCELLED, "cancelled");
}
