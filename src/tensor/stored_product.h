/* Matrix products whose right side is read straight from the dtype that it is stored in:
 *
 *     C (+)= A op(B)        A is m x k and C is m x n, both F32; op(B) is k x n
 *
 * B is widened in panels that stay in the cache, so a BF16 checkpoint is never held as floats.
 * Every element of C is summed in an order that depends on the shapes alone, so the bits depend
 * neither on the number of threads nor on whether AVX2 or AVX-512 does the work. Large products go
 * to product_amx.h where it can be used, which rounds in its own way. */
#ifndef LATHE_TENSOR_STORED_PRODUCT_H
#define LATHE_TENSOR_STORED_PRODUCT_H

#include "tensor/array.h"

#include <stdatomic.h>
#include <stdbool.h>

/* An F32 B of this width, without gaps and aligned to a cache line, is used where it lies. */
enum { LATHE_PANEL = 64 };

typedef struct {
    int64_t m, n, k; /* k is at least 1 */
    const float *a;
    const void *b; /* needs no alignment */
    float *c;
    int64_t a_stride, b_stride, c_stride; /* in elements */
    lathe_dtype b_dtype;
    bool transpose_a, transpose_b;
    bool add;                  /* to what C holds */
    const atomic_bool *cancel; /* may be NULL; once raised, parts of C are left unset */
    const float *bias;         /* [n], added to every row; NULL for none, and with `add` */
    bool short_sums;           /* rounds less where the terms are alike, and is a little slower */
    bool alone;                /* keeps to the calling thread, which is already one of many */
} lathe_stored_product;

/* Large ones are shared over the pool. Any thread may call, also from inside lathe_parallel. */
void lathe_stored_gemm(const lathe_stored_product *product);

#endif
