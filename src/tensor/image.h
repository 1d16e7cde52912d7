/* Ops on batches of images, [count, channels, height, width] as in PyTorch. They follow the rules
 * of ops.h, and can be differentiated to any order. Padding is with zeros, on all four sides. */
#ifndef LATHE_TENSOR_IMAGE_H
#define LATHE_TENSOR_IMAGE_H

#include "tensor/tensor.h"

/* torch.nn.functional.conv2d: weight is [out, channels, height, width]; bias [out] may be NULL. */
lathe_tensor *lathe_op_conv(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                            lathe_tensor *bias, int64_t stride, int64_t pad);
/* Its adjoint in x, conv_transpose2d: from y shaped like its result, images of this size. */
lathe_tensor *lathe_op_conv_transposed(lathe_context *context, lathe_tensor *y,
                                       lathe_tensor *weight, int64_t stride, int64_t pad,
                                       int64_t height, int64_t width);
/* Its adjoint in a weight of this height and width. */
lathe_tensor *lathe_op_conv_weights(lathe_context *context, lathe_tensor *x, lathe_tensor *y,
                                    int64_t stride, int64_t pad, int64_t height, int64_t width);
/* The same for each image alone: [count, out, channels, kernel, kernel]. */
lathe_tensor *lathe_op_conv_weights_each(lathe_context *context, lathe_tensor *x, lathe_tensor *y,
                                         int64_t kernel, int64_t stride, int64_t pad);
/* The patches that a convolution sees: [count, channels kernel kernel, positions]. */
lathe_tensor *lathe_op_unfold(lathe_context *context, lathe_tensor *x, int64_t kernel,
                              int64_t stride, int64_t pad);

/* Over squares that do not overlap; rows and columns that fill no square are left out. The maximum
 * is the first of equals, or a NaN. */
lathe_tensor *lathe_op_max_pool(lathe_context *context, lathe_tensor *x, int64_t kernel);
lathe_tensor *lathe_op_avg_pool(lathe_context *context, lathe_tensor *x, int64_t kernel);
/* max_pool(conv(...), kernel). In a narrow layer the large images then never leave the cache. */
lathe_tensor *lathe_op_conv_max_pool(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                     lathe_tensor *bias, int64_t stride, int64_t pad,
                                     int64_t kernel);
/* Repeats each pixel `factor` times along both axes. */
lathe_tensor *lathe_op_upsample(lathe_context *context, lathe_tensor *x, int64_t factor);

/* What torch.nn's norms add to a variance. */
#define LATHE_NORM_EPSILON 1e-5

/* These take [count, channels, ...], and give weight (x - mean) / sqrt(variance + epsilon) + bias.
 * Both weight and bias are [channels], or both are NULL. */

/* Over each image's groups of adjacent channels. A group for each channel is instance norm. */
lathe_tensor *lathe_op_group_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                  lathe_tensor *bias, int64_t groups, double epsilon);
/* Over each channel of the whole batch, as in training. `moments`, unless NULL, gets a constant
 * F64 [channels, 2] of means and population variances. */
lathe_tensor *lathe_op_batch_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                  lathe_tensor *bias, double epsilon, lathe_tensor **moments);

#endif
