#ifdef __x86_64__
#define PRODUCT lathe_product_avx2_f32
#define KERNEL_BITS 32
#define KERNEL_AVX2
#include "tensor/product_template.h"
#endif
