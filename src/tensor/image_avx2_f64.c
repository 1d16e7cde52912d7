#ifdef __x86_64__
#define KERNEL_TABLE lathe_image_avx2_f64
#define KERNEL_BITS 64
#define KERNEL_AVX2
#include "tensor/image_template.h"
#endif
