/* How a loop below the run layer, such as the shared trainer, is steered without knowing of runs.
 * lathe_run_loop() gives one; each member does what its namesake in run/run.h does. */
#ifndef LATHE_TENSOR_LOOP_H
#define LATHE_TENSOR_LOOP_H

#include "base/random.h"
#include "tensor/state.h"

typedef struct {
    void *owner;
    void (*keep)(void *owner, const char *name, lathe_array array);
    bool (*step)(void *owner, int64_t steps, int64_t *step);
    void (*series)(void *owner, const char *name, double value);
    /* The present value of a key, or `fallback` if the task has none or it is unset. */
    double (*number)(void *owner, const char *key, double fallback);
    lathe_rng (*random_at)(void *owner, const char *stream, int64_t step);
} lathe_loop;

void lathe_loop_keep_state(const lathe_loop *loop, const lathe_state *state);

/* A loop that nobody steers, for maths that runs without a run. Start it as {.key = ...}. */
typedef struct {
    lathe_key key;
    int64_t next_step;
} lathe_plain_loop;

lathe_loop lathe_loop_plain(lathe_plain_loop *plain); /* `plain` must outlive it */

#endif
