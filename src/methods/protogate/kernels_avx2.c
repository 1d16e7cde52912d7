#ifdef __x86_64__
#define KERNEL_TABLE lathe_protogate_kernels_avx2
#define KERNEL_AVX2
#include "methods/protogate/kernels_template.h"
#endif
