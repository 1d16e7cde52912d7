#include "tensor/tensor.h"

#include "base/memory.h"
#include "base/pool.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

lathe_arena_mark lathe_scope_open(const lathe_context *context) {
    return lathe_arena_here(&context->arena);
}

void lathe_scope_close(lathe_context *context, lathe_arena_mark scope) {
    lathe_arena_release(&context->arena, scope);
}

static bool check_shape(lathe_context *context, int rank, const int64_t *shape) {
    if (rank < 0 || rank > LATHE_MAX_RANK)
        return lathe_refuse(&context->error, "a tensor has at most %d axes, not %d", LATHE_MAX_RANK,
                            rank);
    /* Empty axes count as 1, so that no product of some of the lengths can overflow either. */
    double extent = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return lathe_refuse(&context->error, "the shape %s has a negative length",
                                lathe_shape_describe(rank, shape).text);
        extent *= shape[axis] ? (double)shape[axis] : 1;
    }
    return extent < 0x1p56 || lathe_refuse(&context->error, "the shape %s is too large",
                                           lathe_shape_describe(rank, shape).text);
}

/* A tensor without data. */
static lathe_tensor *new_header(lathe_context *context, lathe_dtype dtype, int rank,
                                const int64_t *shape) {
    if (!lathe_ok(context) || !check_shape(context, rank, shape))
        return NULL;
    if (!lathe_is_float(dtype) && dtype != LATHE_I64 && dtype != LATHE_I32 && dtype != LATHE_U8) {
        lathe_refuse(&context->error, "a tensor is F32, F64, I64, I32 or U8");
        return NULL;
    }
    lathe_tensor *x = lathe_scratch(context, 1, sizeof *x);
    if (!x)
        return NULL;
    *x = (lathe_tensor){.dtype = dtype, .rank = rank, .count = 1};
    for (int axis = 0; axis < rank; axis++) {
        x->shape[axis] = shape[axis];
        x->count *= shape[axis];
    }
    return x;
}

lathe_tensor *lathe_tensor_empty(lathe_context *context, lathe_dtype dtype, int rank,
                                 const int64_t *shape) {
    lathe_tensor *x = new_header(context, dtype, rank, shape);
    if (!x)
        return lathe_poison();
    x->data = lathe_scratch(context, x->count, lathe_dtype_size(dtype));
    if (x->data)
        return x;
    lathe_error_at(&context->error, "tensor %s", lathe_tensor_describe(x).text);
    return lathe_poison();
}

lathe_tensor *lathe_tensor_view(lathe_context *context, lathe_array array) {
    lathe_tensor *x = new_header(context, array.dtype, array.rank, array.shape);
    if (!x)
        return lathe_poison();
    if (!array.data && x->count)
        return lathe_misuse(context, "view", "%s has no memory", lathe_tensor_describe(x).text);
    x->data = array.data ? array.data : lathe_poison()->data;
    size_t size = lathe_dtype_size(x->dtype);
    if (((uintptr_t)x->data & (size - 1)) == 0)
        return x;
    void *aligned = lathe_scratch(context, x->count, size);
    if (!aligned)
        return lathe_poison();
    x->data = memcpy(aligned, x->data, x->count * size);
    return x;
}

/* Element i becomes start + i slope, or values[i] if there are values. */
static lathe_tensor *filled(lathe_context *context, lathe_tensor *x, const double *values,
                            double start, double slope) {
    for (int64_t i = 0; i < x->count; i++) {
        double value = values ? values[i] : start + (double)i * slope;
        if (!lathe_tensor_set(x, i, value))
            return lathe_misuse(context, "tensor", "%g does not fit %s", value,
                                lathe_dtype_name(x->dtype));
    }
    return x;
}

lathe_tensor *lathe_tensor_full(lathe_context *context, lathe_dtype dtype, int rank,
                                const int64_t *shape, double value) {
    lathe_tensor *x = lathe_tensor_empty(context, dtype, rank, shape);
    if (!lathe_is_float(dtype))
        return filled(context, x, NULL, value, 0);
    lathe_kernels_of(dtype)->fill(x->count, value, x->data);
    return x;
}

lathe_tensor *lathe_tensor_scalar(lathe_context *context, lathe_dtype dtype, double value) {
    return lathe_tensor_full(context, dtype, 0, NULL, value);
}

lathe_tensor *lathe_tensor_from(lathe_context *context, lathe_dtype dtype, int rank,
                                const int64_t *shape, const double *values) {
    return filled(context, lathe_tensor_empty(context, dtype, rank, shape), values, 0, 0);
}

lathe_tensor *lathe_tensor_range(lathe_context *context, lathe_dtype dtype, int64_t count) {
    return filled(context, lathe_tensor_empty(context, dtype, 1, &count), NULL, 0, 1);
}

lathe_tensor *lathe_tensor_normal(lathe_context *context, lathe_dtype dtype, int rank,
                                  const int64_t *shape, lathe_rng *rng, double deviation) {
    lathe_tensor *x = lathe_tensor_empty(context, dtype, rank, shape);
    if (!lathe_check_floats(context, "normal", x, NULL))
        return lathe_poison();
    lathe_fill_normal(rng, dtype, x->count, deviation, x->data);
    return x;
}

lathe_tensor *lathe_tensor_uniform(lathe_context *context, lathe_dtype dtype, int rank,
                                   const int64_t *shape, lathe_rng *rng, double low, double high) {
    lathe_tensor *x = lathe_tensor_empty(context, dtype, rank, shape);
    if (!lathe_check_floats(context, "uniform", x, NULL))
        return lathe_poison();
    for (int64_t i = 0; i < x->count; i++)
        lathe_tensor_set(x, i, low + (high - low) * lathe_rng_uniform(rng));
    return x;
}

lathe_tensor *lathe_tensor_detach(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_tensor(context, "detach", x))
        return lathe_poison();
    return lathe_tensor_view(context, lathe_tensor_array(x));
}

static lathe_tensor *start_tracking(lathe_tensor *x) {
    if (!lathe_tensor_is_poison(x))
        x->tracked = true;
    return x;
}

lathe_tensor *lathe_tensor_watch(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_floats(context, "watch", x, NULL))
        return lathe_poison();
    return start_tracking(lathe_tensor_detach(context, x));
}

/* The header and the data are one block, and the data starts on a cache line. */
lathe_tensor *lathe_tensor_own(lathe_context *context, lathe_tensor *x) {
    enum { LINE = 64 };
    if (!lathe_check_tensor(context, "own", x))
        return lathe_poison();
    size_t bytes = (size_t)x->count * lathe_dtype_size(x->dtype);
    lathe_tensor *copy = lathe_alloc_data(1, sizeof *copy + LINE + bytes, &context->error);
    if (!copy)
        return lathe_poison();
    char *after = (char *)(copy + 1);
    *copy = (lathe_tensor){.dtype = x->dtype,
                           .rank = x->rank,
                           .count = x->count,
                           .owned = true,
                           .data = after + (-(uintptr_t)after % LINE)};
    memcpy(copy->shape, x->shape, sizeof x->shape);
    memcpy(copy->data, x->data, bytes);
    return copy;
}

lathe_tensor *lathe_tensor_parameter(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_floats(context, "parameter", x, NULL))
        return lathe_poison();
    return start_tracking(lathe_tensor_own(context, x));
}

void lathe_tensor_free(lathe_tensor *x) {
    if (x && x->owned)
        free(x);
}

/* Changes in place go over the pool in pieces, and no cancel leaves one half done. */
enum { PIECE = 1 << 16 };

typedef struct {
    const lathe_tensor *to, *from;
    bool add;
    double factor;
} change;

static void change_piece(void *given, int64_t piece) {
    const change *job = given;
    int64_t left = job->to->count - piece * PIECE, count = left < PIECE ? left : PIECE;
    size_t size = lathe_dtype_size(job->to->dtype), at = (size_t)piece * PIECE * size;
    char *to = (char *)job->to->data + at, *from = (char *)job->from->data + at;
    if (job->add)
        lathe_kernels_of(job->to->dtype)->axpy(count, job->factor, from, to);
    else
        memcpy(to, from, (size_t)count * size);
}

static bool are_large_and_apart(const lathe_tensor *a, const lathe_tensor *b) {
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return a->count > PIECE && (first < second ? second - first : first - second) >=
                                   (size_t)a->count * lathe_dtype_size(a->dtype);
}

void lathe_tensor_assign(lathe_context *context, lathe_tensor *to, lathe_tensor *from) {
    if (!lathe_check_alike(context, "assign", to, from))
        return;
    if (are_large_and_apart(to, from))
        lathe_parallel((to->count + PIECE - 1) / PIECE, change_piece,
                       &(change){to, from, false, 0});
    else
        memmove(to->data, from->data, (size_t)to->count * lathe_dtype_size(to->dtype));
}

void lathe_tensor_add_scaled(lathe_context *context, lathe_tensor *to, double factor,
                             lathe_tensor *from) {
    if (!lathe_check_alike(context, "add_scaled", to, from) ||
        !lathe_check_floats(context, "add_scaled", to, from))
        return;
    if (are_large_and_apart(to, from))
        lathe_parallel((to->count + PIECE - 1) / PIECE, change_piece,
                       &(change){to, from, true, factor});
    else
        lathe_kernels_of(to->dtype)->axpy(to->count, factor, from->data, to->data);
}

bool lathe_tensor_is_poison(const lathe_tensor *x) {
    return x == lathe_poison();
}

double lathe_tensor_item(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_tensor(context, "item", x))
        return NAN;
    if (x->count == 1)
        return lathe_tensor_at(x, 0);
    lathe_misuse(context, "item", "%s is not one number", lathe_tensor_describe(x).text);
    return NAN;
}

double lathe_tensor_at(const lathe_tensor *x, int64_t place) {
    if (place < 0 || place >= x->count)
        return NAN;
    switch (x->dtype) {
    case LATHE_F32:
        return ((const float *)x->data)[place];
    case LATHE_F64:
        return ((const double *)x->data)[place];
    case LATHE_I64:
        return (double)((const int64_t *)x->data)[place];
    case LATHE_I32:
        return ((const int32_t *)x->data)[place];
    default:
        return ((const uint8_t *)x->data)[place];
    }
}

bool lathe_tensor_set(lathe_tensor *x, int64_t place, double value) {
    if (place < 0 || place >= x->count)
        return false;
    if (x->dtype == LATHE_F32)
        ((float *)x->data)[place] = (float)value;
    else if (x->dtype == LATHE_F64)
        ((double *)x->data)[place] = value;
    else if (x->dtype == LATHE_I64 && value >= -0x1p63 && value < 0x1p63)
        ((int64_t *)x->data)[place] = (int64_t)value;
    else if (x->dtype == LATHE_I32 && value > -0x1p31 - 1 && value < 0x1p31)
        ((int32_t *)x->data)[place] = (int32_t)value;
    else if (x->dtype == LATHE_U8 && value > -1 && value < 256)
        ((uint8_t *)x->data)[place] = (uint8_t)value;
    else
        return false;
    return true;
}

lathe_array lathe_tensor_array(const lathe_tensor *x) {
    lathe_array array = {.dtype = x->dtype, .rank = x->rank, .data = x->data};
    memcpy(array.shape, x->shape, sizeof array.shape);
    return array;
}

static lathe_shape_text describe(const char *prefix, int rank, const int64_t *shape) {
    lathe_shape_text out;
    int length = snprintf(out.text, sizeof out.text, "%s[", prefix);
    for (int axis = 0; axis < rank && axis < LATHE_MAX_RANK; axis++)
        length += snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                           axis ? ", " : "", shape[axis]);
    snprintf(out.text + length, sizeof out.text - length, "%s]",
             rank > LATHE_MAX_RANK ? ", ..." : "");
    return out;
}

lathe_shape_text lathe_tensor_describe(const lathe_tensor *x) {
    return describe(lathe_dtype_name(x->dtype), x->rank, x->shape);
}

lathe_shape_text lathe_shape_describe(int rank, const int64_t *shape) {
    return describe("", rank, shape);
}
