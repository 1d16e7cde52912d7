/* Between float and the dtypes that weights are stored in: F32, F16, BF16 and F64. Stored memory
 * needs no alignment. */
#ifndef LATHE_TENSOR_HALF_H
#define LATHE_TENSOR_HALF_H

#include "tensor/array.h"

#include <stdbool.h>

bool lathe_stores_floats(lathe_dtype dtype);
void lathe_floats_load(lathe_dtype dtype, int64_t count, const void *stored, float *out);
/* Rounds to the nearest, and to even on a tie. */
void lathe_floats_store(lathe_dtype dtype, int64_t count, const float *values, void *stored);
/* `out` [columns, rows] from `x` [rows, columns]. */
void lathe_floats_transpose(int64_t rows, int64_t columns, const float *x, float *out);

#endif
