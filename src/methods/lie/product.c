/* The one op under every layer. A bilinear map and its two gradients are the same trilinear form
 * with a different slot left open, so one kernel serves all three. Samples lie side by side in
 * memory, which makes each term of the form a plain vector loop. */
#include "methods/lie/algebra.h"

#include "base/text.h"
#include "tensor/kernels.h"

typedef double lanes __attribute__((vector_size(32), aligned(8), may_alias));

enum { LANES = 4, BLOCK = 128 }; /* a block of every coordinate stays in the first cache */

typedef struct {
    const lathe_lie_map *map;
    int open;      /* the slot that is written */
    double *at[3]; /* each slot's [channels, size, columns] */
    int64_t columns;
} contraction;

static inline __attribute__((always_inline)) void contract(const contraction *job,
                                                           int64_t channel) {
    const lathe_lie_map *map = job->map;
    int o = job->open, p = (o + 1) % 3, q = (o + 2) % 3;
    int64_t columns = job->columns;
    double *start[3];
    for (int slot = 0; slot < 3; slot++)
        start[slot] = job->at[slot] + channel * map->sizes[slot] * columns;
    memset(start[o], 0, (size_t)(map->sizes[o] * columns) * sizeof(double));
    for (int64_t first = 0; first < columns; first += BLOCK) {
        int64_t end = first + BLOCK < columns ? first + BLOCK : columns;
        for (const lathe_lie_term *term = map->terms; term < map->terms + map->count; term++) {
            const double *a = start[p] + term->at[p] * columns;
            const double *b = start[q] + term->at[q] * columns;
            double *out = start[o] + term->at[o] * columns, value = term->value;
            int64_t s = first;
            for (; s + LANES <= end; s += LANES)
                *(lanes *)(out + s) += value * *(const lanes *)(a + s) * *(const lanes *)(b + s);
            for (; s < end; s++)
                out[s] += value * a[s] * b[s];
        }
    }
}

static void contract_plain(void *job, int64_t first, int64_t count) {
    for (int64_t channel = first; channel < first + count; channel++)
        contract(job, channel);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void contract_wide(void *job, int64_t first, int64_t count) {
    for (int64_t channel = first; channel < first + count; channel++)
        contract(job, channel);
}
#else
#define contract_wide contract_plain
#endif

/* `slots` has a tensor in each place but the open one. */
static lathe_tensor *close_slots(lathe_context *context, const lathe_lie_map *map, int open,
                                 lathe_tensor *const slots[3]) {
    lathe_array form = lathe_tensor_array(slots[(open + 1) % 3]);
    form.shape[1] = map->sizes[open];
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F64, form.rank, form.shape);
    if (!out->count)
        return out;
    contraction job = {map, open, .columns = out->count / form.shape[0] / form.shape[1]};
    for (int slot = 0; slot < 3; slot++)
        job.at[slot] = slot == open ? out->data : slots[slot]->data;
    lathe_in_ranges(context, form.shape[0], map->count * job.columns / LANES + 1,
                    lathe_same(lathe_kernel_path(), "avx2") ? contract_wide : contract_plain, &job);
    return out;
}

static void apply_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *slots[] = {at->inputs[0], at->inputs[1], at->gradient};
    for (int slot = 0; slot < 2; slot++)
        if (at->wanted[slot])
            at->gradients[slot] = close_slots(context, at->saved, slot, slots);
}

lathe_tensor *lathe_lie_apply(lathe_context *context, const lathe_lie_map *map, lathe_tensor *a,
                              lathe_tensor *b) {
    static const lathe_op op = {"lie product", apply_backward, .first_order = true};
    if (!lathe_check_floats(context, op.name, a, b))
        return lathe_poison();
    lathe_array other = lathe_tensor_array(a);
    other.shape[1] = map->sizes[1];
    if (a->dtype != LATHE_F64 || a->rank < 2 || a->shape[1] != map->sizes[0] ||
        !lathe_has_shape(b, other.rank, other.shape))
        return lathe_misuse(context, op.name, "%s and %s do not fit the algebra",
                            lathe_tensor_describe(a).text, lathe_tensor_describe(b).text);
    lathe_tensor *out = close_slots(context, map, 2, (lathe_tensor *[]){a, b, NULL});
    return lathe_record_op(context, &op, out, LATHE_TENSORS(a, b), map, sizeof *map);
}
