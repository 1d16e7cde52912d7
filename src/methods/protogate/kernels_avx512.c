#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static __attribute__((target("avx512f")))
#define INLINE KERNEL inline __attribute__((always_inline))
#define all _mm512_set1_ps
#define multiply_add _mm512_fmadd_ps

enum { WIDTH = 16 };
typedef __m512 lanes;

#include "methods/protogate/product_template.h"

void lathe_protogate_product_avx512(const lathe_protogate_product *given) {
    product(given);
}
#endif
