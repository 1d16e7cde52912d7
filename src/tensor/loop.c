#include "tensor/loop.h"

void lathe_loop_keep_state(const lathe_loop *loop, const lathe_state *state) {
    for (size_t i = 0; i < state->count; i++)
        loop->keep(loop->owner, state->items[i].name, state->items[i].array);
}

static void keep_nothing(void *owner, const char *name, lathe_array array) {
    (void)owner, (void)name, (void)array;
}

static bool count_step(void *owner, int64_t steps, int64_t *step) {
    lathe_plain_loop *plain = owner;
    *step = plain->next_step;
    if (plain->next_step >= steps)
        return false;
    plain->next_step++;
    return true;
}

static void drop_point(void *owner, const char *name, double value) {
    (void)owner, (void)name, (void)value;
}

static double use_fallback(void *owner, const char *key, double fallback) {
    (void)owner, (void)key;
    return fallback;
}

static lathe_rng keyed_random(void *owner, const char *stream, int64_t step) {
    const lathe_plain_loop *plain = owner;
    return lathe_rng_keyed(&plain->key, stream, (uint64_t)step);
}

lathe_loop lathe_loop_plain(lathe_plain_loop *plain) {
    return (lathe_loop){.owner = plain,
                        .keep = keep_nothing,
                        .step = count_step,
                        .series = drop_point,
                        .number = use_fallback,
                        .random_at = keyed_random};
}
