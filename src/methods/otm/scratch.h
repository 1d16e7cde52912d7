/* Arrays that last until their context's arena is released. After a failure these give NULL, so
 * allocate several and then check lathe_ok once. */
#ifndef LATHE_METHODS_OTM_SCRATCH_H
#define LATHE_METHODS_OTM_SCRATCH_H

#include "tensor/context.h"

#include <stdint.h>
#include <string.h>

static inline void *lathe_otm_zeros(lathe_context *context, int64_t count, size_t size) {
    void *block = lathe_arena_alloc(&context->arena, (size_t)count + 1, size, &context->error);
    return block ? memset(block, 0, (size_t)count * size) : NULL;
}

static inline double *lathe_otm_numbers(lathe_context *context, int64_t count) {
    return lathe_otm_zeros(context, count, sizeof(double));
}

static inline void lathe_otm_copy(int64_t count, const double *from, double *to) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

#endif
