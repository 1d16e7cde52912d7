/* Inside tensor/: convolution and its two adjoints on raw memory, without patches.
 *
 * A few images at a time are copied into planes, one for each channel, in which rows and images
 * follow each other with zeros between them. A stride splits a channel into a plane for each phase.
 * Every tap of the kernel is then a constant offset, and whole planes are swept with vectors; the
 * results that fall on padding are dropped. The work is cut by shapes alone. Wide 3 x 3 layers go
 * to winograd.h instead. */
#ifndef LATHE_TENSOR_CONV_H
#define LATHE_TENSOR_CONV_H

#include "tensor/tensor.h"

typedef struct {
    int64_t in, kernel, out;
} lathe_conv_axis;

/* x is [images, channels, rows.in, columns.in], y is [images, outputs, rows.out, columns.out], and
 * the weight is [outputs, channels, rows.kernel, columns.kernel]. No length but `images` is 0. */
typedef struct {
    lathe_dtype dtype;
    int64_t images, channels, outputs, stride, pad;
    lathe_conv_axis rows, columns;
    /* If set, y holds only the largest of each square of 2 x 2, and these, shaped like it, say
     * which that is. The forward pass writes them. */
    void *choices;
} lathe_conv;

/* Each fills its last array. Scratch memory comes from the context, and so may a failure. */
void lathe_conv_forward(lathe_context *context, const lathe_conv *conv, const void *x,
                        const void *weight, const void *bias, void *y);
void lathe_conv_to_inputs(lathe_context *context, const lathe_conv *conv, const void *y,
                          const void *weight, void *x);
/* With `each` there is a weight for every image. */
void lathe_conv_to_weights(lathe_context *context, const lathe_conv *conv, bool each, const void *x,
                           const void *y, void *weight);

/* The op that puts such a y back in its places, among zeros. */
lathe_tensor *lathe_conv_unpool(lathe_context *context, const lathe_conv *conv, lathe_tensor *y);

/* Adds up partial sums [shares, count], of which there are two or more, in their order. */
void lathe_conv_sum_shares(lathe_context *context, lathe_dtype dtype, int64_t shares, int64_t count,
                           const void *parts, void *total);

#endif
