/* What every op takes first. One thread uses a context at a time. */
#ifndef LATHE_TENSOR_CONTEXT_H
#define LATHE_TENSOR_CONTEXT_H

#include "base/arena.h"

#include <stdatomic.h>

/* Starts as {0}; end with lathe_context_free. */
typedef struct {
    lathe_error error;         /* the first failure; later ops do nothing */
    lathe_arena arena;         /* temporaries; its limit is the memory limit */
    const atomic_bool *cancel; /* another thread sets it to end the work; may be NULL */
    bool no_grad;              /* while set, ops record nothing for lathe_grad */
} lathe_context;

/* False after a failure. A raised cancel flag becomes one here, so long loops poll this. */
bool lathe_ok(lathe_context *context);
void lathe_context_free(lathe_context *context);

#endif
