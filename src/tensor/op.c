#include "tensor/op.h"

#include "base/pool.h"
#include "base/text.h"

#include <inttypes.h>

lathe_tensor *lathe_poison(void) {
    static const double nothing;
    static const lathe_tensor poison = {.rank = 1, .data = (void *)&nothing};
    return (lathe_tensor *)&poison;
}

lathe_tensor *lathe_misuse(lathe_context *context, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *cause = lathe_vformat(format, arguments);
    va_end(arguments);
    lathe_refuse(&context->error, "%s: %s", name, cause);
    free(cause);
    return lathe_poison();
}

void *lathe_scratch(lathe_context *context, int64_t count, size_t size) {
    if (context->error.code)
        return NULL;
    return lathe_arena_alloc(&context->arena, (size_t)count, size, &context->error);
}

lathe_tensor *lathe_record_op(lathe_context *context, const lathe_op *op, lathe_tensor *result,
                              int count, lathe_tensor *const *inputs, const void *saved,
                              size_t saved_size) {
    if (!lathe_check_tensor(context, op->name, result))
        return lathe_poison();
    bool tracked = false;
    for (int i = 0; i < count; i++) {
        if (!lathe_check_tensor(context, op->name, inputs[i]))
            return lathe_poison();
        tracked |= inputs[i]->tracked;
    }
    if (!tracked || context->no_grad || !op->backward || !lathe_is_float(result->dtype))
        return result;
    if (result->tracked || result->owned)
        result = lathe_tensor_detach(context, result);
    lathe_node *node =
        lathe_scratch(context, 1, sizeof *node + count * sizeof *inputs + saved_size);
    if (!node)
        return lathe_poison();
    node->op = op;
    node->count = count;
    memcpy(node->inputs, inputs, count * sizeof *inputs);
    node->saved = saved_size ? memcpy(node->inputs + count, saved, saved_size) : NULL;
    result->tracked = true;
    result->node = node;
    return result;
}

lathe_tensor *lathe_unchanged(lathe_context *context, lathe_tensor *x) {
    return x->tracked && context->no_grad ? lathe_tensor_detach(context, x) : x;
}

bool lathe_is_float(lathe_dtype dtype) {
    return dtype == LATHE_F32 || dtype == LATHE_F64;
}

bool lathe_has_shape(const lathe_tensor *x, int rank, const int64_t *shape) {
    bool same = x->rank == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = x->shape[axis] == shape[axis];
    return same;
}

bool lathe_check_tensor(lathe_context *context, const char *name, const lathe_tensor *x) {
    if (!lathe_ok(context))
        return false;
    if (x && x != lathe_poison())
        return true;
    lathe_misuse(context, name, x ? "a tensor came from an op that failed" : "a tensor is missing");
    return false;
}

bool lathe_check_floats(lathe_context *context, const char *name, const lathe_tensor *a,
                        const lathe_tensor *b) {
    if (!lathe_check_tensor(context, name, a) || (b && !lathe_check_tensor(context, name, b)))
        return false;
    if (b && b->dtype != a->dtype)
        lathe_misuse(context, name, "%s and %s differ in dtype; cast one",
                     lathe_tensor_describe(a).text, lathe_tensor_describe(b).text);
    else if (!lathe_is_float(a->dtype))
        lathe_misuse(context, name, "needs F32 or F64, not %s", lathe_tensor_describe(a).text);
    return !context->error.code;
}

bool lathe_check_alike(lathe_context *context, const char *name, const lathe_tensor *a,
                       const lathe_tensor *b) {
    if (!lathe_check_tensor(context, name, a) || !lathe_check_tensor(context, name, b))
        return false;
    if (a->dtype == b->dtype && lathe_has_shape(a, b->rank, b->shape))
        return true;
    lathe_misuse(context, name, "%s and %s must have the same dtype and shape",
                 lathe_tensor_describe(a).text, lathe_tensor_describe(b).text);
    return false;
}

bool lathe_check_axis(lathe_context *context, const char *name, const lathe_tensor *x, int *axis) {
    if (!lathe_check_tensor(context, name, x))
        return false;
    if (*axis < -x->rank || *axis >= x->rank) {
        lathe_misuse(context, name, "%s has no axis %d", lathe_tensor_describe(x).text, *axis);
        return false;
    }
    *axis += *axis < 0 ? x->rank : 0;
    return true;
}

const int64_t *lathe_check_indices(lathe_context *context, const char *name, lathe_tensor *indices,
                                   int64_t bound) {
    if (!lathe_check_tensor(context, name, indices))
        return NULL;
    if (lathe_is_float(indices->dtype))
        lathe_misuse(context, name, "indices must be integers, not %s",
                     lathe_tensor_describe(indices).text);
    indices = lathe_op_cast(context, indices, LATHE_I64);
    const int64_t *values = indices->data;
    for (int64_t i = 0; i < indices->count && !context->error.code; i++)
        if (values[i] < 0 || values[i] >= bound)
            lathe_misuse(context, name, "index %" PRId64 " is outside an axis of length %" PRId64,
                         values[i], bound);
    return context->error.code ? NULL : values;
}

/* The numbers in one range: tens of microseconds of work, which repays a worker's waking. */
enum { RANGE_COST = 1 << 16 };

typedef struct {
    const atomic_bool *cancel;
    int64_t count, length;
    void (*work)(void *job, int64_t first, int64_t count);
    void *job;
} ranges;

static void work_on_range(void *context, int64_t index) {
    const ranges *all = context;
    int64_t first = index * all->length, left = all->count - first;
    if (!all->cancel || !atomic_load_explicit(all->cancel, memory_order_relaxed))
        all->work(all->job, first, left < all->length ? left : all->length);
}

void lathe_in_ranges(lathe_context *context, int64_t count, int64_t cost,
                     void (*work)(void *job, int64_t first, int64_t count), void *job) {
    if (count < 1 || context->error.code)
        return;
    if ((double)count * (double)cost <= RANGE_COST) {
        work(job, 0, count);
        return;
    }
    /* An even number of like ranges: op after op, two threads then meet at the same place. Long
     * ones end on cache lines. */
    int64_t longest = (RANGE_COST + cost - 1) / cost, pairs = (count - 1) / (2 * longest) + 1;
    int64_t length = (count - 1) / (2 * pairs) + 1;
    ranges all = {context->cancel, count, length < 1024 ? length : (length + 15) / 16 * 16, work,
                  job};
    lathe_parallel((count + all.length - 1) / all.length, work_on_range, &all);
    lathe_ok(context); /* skipped ranges must not pass for a result */
}
