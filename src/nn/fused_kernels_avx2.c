#ifdef __x86_64__
#define KERNEL_TABLE lathe_fused_avx2
#define KERNEL_AVX2
#include "nn/fused_kernels_template.h"
#endif
