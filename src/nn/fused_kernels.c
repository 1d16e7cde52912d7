#define KERNEL_TABLE lathe_fused_portable
#include "nn/fused_kernels_template.h"

#include "base/text.h"
#include "tensor/kernels.h"

extern const lathe_fused_kernels lathe_fused_avx2;

const lathe_fused_kernels *lathe_fused_kernels_in_use(void) {
#ifdef __x86_64__
    if (!lathe_same(lathe_kernel_path(), "portable"))
        return &lathe_fused_avx2;
#endif
    return &lathe_fused_portable;
}
