#ifdef __x86_64__
#define PRODUCT lathe_product_avx512_f64
#define KERNEL_BITS 64
#define KERNEL_AVX512
#include "tensor/product_template.h"
#endif
