/* Inside tensor/: wide 3 x 3 convolutions by Winograd's F(2 x 2, 3 x 3), with 16 products for a
 * tile of 2 x 2 results where the plain way needs 36. For a patch d of 4 x 4 pixels and a kernel g,
 *
 *     y = A^T [(G g G^T) * (B^T d B)] A
 *
 * Summed over channels, each of the 16 points of the bracket is a matrix product. Vectors run along
 * the channels, so pixels are transposed on their way in and out. */
#ifndef LATHE_TENSOR_WINOGRAD_H
#define LATHE_TENSOR_WINOGRAD_H

#include "tensor/conv.h"

#ifdef __x86_64__
/* As in conv.h. Each returns false, having done nothing, unless this way is the faster. */
bool lathe_winograd_forward(lathe_context *context, const lathe_conv *conv, const void *x,
                            const void *weight, const void *bias, void *y);
bool lathe_winograd_to_inputs(lathe_context *context, const lathe_conv *conv, const void *y,
                              const void *weight, void *x);
bool lathe_winograd_to_weights(lathe_context *context, const lathe_conv *conv, const void *x,
                               const void *y, void *weight);
#else
#define lathe_winograd_forward(...) false
#define lathe_winograd_to_inputs(...) false
#define lathe_winograd_to_weights(...) false
#endif

#endif
