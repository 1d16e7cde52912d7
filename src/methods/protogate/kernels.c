#include "methods/protogate/kernels.h"

#include "base/text.h"
#include "tensor/kernels.h"

#include <pthread.h>

extern const lathe_protogate_kernels lathe_protogate_kernels_portable, lathe_protogate_kernels_avx2;
void lathe_protogate_product_avx512(const lathe_protogate_product *product);

static lathe_protogate_kernels chosen;

static void choose(void) {
    chosen = lathe_protogate_kernels_portable;
#ifdef __x86_64__
    if (lathe_same(lathe_kernel_path(), "portable"))
        return;
    chosen = lathe_protogate_kernels_avx2;
    if (lathe_vector_bits() == 512)
        chosen.product = lathe_protogate_product_avx512;
#endif
}

const lathe_protogate_kernels *lathe_protogate_kernels_in_use(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return &chosen;
}

void *lathe_protogate_zeros(lathe_arena *arena, int64_t count, size_t size, lathe_error *error) {
    void *block = lathe_arena_alloc(arena, (size_t)count, size, error);
    return block ? memset(block, 0, (size_t)count * size) : NULL;
}
