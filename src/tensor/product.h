/* Lathe's own matrix product for AVX2 and AVX-512, which tensor/blas.c uses where it can. OpenBLAS
 * copies both operands and clears C first, which takes a third of the time at the sizes of a
 * network's layers. This reads A in place, and B too where that is quicker.
 *
 * Each element of C is summed in an order that depends on k alone, with either instruction set. */
#ifndef LATHE_TENSOR_PRODUCT_H
#define LATHE_TENSOR_PRODUCT_H

#include "tensor/blas.h"

/* On the calling thread; m, n and k are at least 1. Each is product_template.h in a file of its
 * own. */
void lathe_product_avx2_f32(const lathe_product *product);
void lathe_product_avx2_f64(const lathe_product *product);
void lathe_product_avx512_f32(const lathe_product *product);
void lathe_product_avx512_f64(const lathe_product *product);

#endif
