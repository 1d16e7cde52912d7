#include "tensor/context.h"

bool lathe_ok(lathe_context *context) {
    if (context->cancel && atomic_load_explicit(context->cancel, memory_order_relaxed))
        lathe_fail(&context->error, LATHE_CANCELLED, "cancelled");
    return context->error.code == LATHE_OK;
}

void lathe_context_free(lathe_context *context) {
    lathe_arena_free(&context->arena);
}
