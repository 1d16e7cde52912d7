#ifdef __x86_64__
#define KERNEL_BITS 64
#define KERNEL_AVX512
#include "tensor/kernels_each_template.h"

void lathe_kernels_avx512_f64(lathe_kernels *table) {
    set_elementwise_kernels(table);
}
#endif
