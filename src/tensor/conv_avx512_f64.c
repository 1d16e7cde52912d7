#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static __attribute__((target("avx512f")))
#define INLINE KERNEL inline __attribute__((always_inline))
#define all _mm512_set1_pd
#define multiply_add _mm512_fmadd_pd

typedef double real;
typedef __m512d lanes;

#include "tensor/conv_template.h"

const lathe_conv_kernels lathe_conv_avx512_f64 = {pack, sweep, match, copy};
#endif
