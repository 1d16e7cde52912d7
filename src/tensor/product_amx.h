/* Large products of stored_product.h on the matrix unit (AMX) of Intel's server processors.
 *
 * The unit multiplies BF16 and sums in F32. A float is exactly the sum of three BF16 parts, so it
 * takes three passes to multiply by a BF16 matrix. An F32 matrix takes the six largest of nine,
 * and what they leave out is below the rounding of a float. Parts under 1e-38 count as zero, and
 * an infinite operand gives NaN. */
#ifndef LATHE_TENSOR_PRODUCT_AMX_H
#define LATHE_TENSOR_PRODUCT_AMX_H

#include "tensor/stored_product.h"

/* Whether the unit is there, the system allows it, and LATHE_KERNELS does not hold it back. */
bool lathe_has_amx(void);
/* False, with nothing done, without the unit or for a product that it does not suit. */
bool lathe_product_by_amx(const lathe_stored_product *product);

#endif
