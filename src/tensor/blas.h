/* Matrix products on raw, row-major memory:
 *
 *     C = alpha op(A) op(B) + beta C        op(A) is m x k, op(B) is k x n, C is m x n
 *
 * where op transposes if asked, and a stride is the distance between rows as they are stored.
 * With beta = 0, C need not be set. Sizes and strides must fit an int.
 *
 * The work is done by OpenBLAS or by tensor/product.h, as the shape says. A large product is cut
 * into tiles of C, which the pool works through; the bits never depend on the number of threads.
 * Any thread may call, also from inside lathe_parallel. */
#ifndef LATHE_TENSOR_BLAS_H
#define LATHE_TENSOR_BLAS_H

#include "tensor/array.h"

#include <stdatomic.h>
#include <stdbool.h>

void lathe_sgemm(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, float alpha,
                 const float *a, int64_t a_stride, const float *b, int64_t b_stride, float beta,
                 float *c, int64_t c_stride);
void lathe_dgemm(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, double alpha,
                 const double *a, int64_t a_stride, const double *b, int64_t b_stride, double beta,
                 double *c, int64_t c_stride);

/* The same for a dtype that is known only at run time, and with a way to end early. */
typedef struct {
    lathe_dtype dtype; /* F32 or F64 */
    bool transpose_a, transpose_b;
    int64_t m, n, k;
    double alpha, beta;
    const void *a, *b;
    void *c;
    int64_t a_stride, b_stride, c_stride;
    const atomic_bool *cancel; /* may be NULL; once raised, the remaining tiles are left unset */
} lathe_product;

void lathe_gemm(const lathe_product *product);
/* Then adds `bias`, n numbers or NULL, to each row of C, while a tile is still in the cache. */
void lathe_gemm_biased(const lathe_product *product, const void *bias);

#endif
