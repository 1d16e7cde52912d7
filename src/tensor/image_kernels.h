/* Inside tensor/: the kernels under the ops of image.h. Like those of kernels.h they run on the
 * calling thread. Convolution uses AVX-512 where there is one, with the same bits as AVX2. */
#ifndef LATHE_TENSOR_IMAGE_KERNELS_H
#define LATHE_TENSOR_IMAGE_KERNELS_H

#include "tensor/array.h"

#include <stdbool.h>

/* Convolution works on flat planes of padded images, in which each tap of the kernel is one offset.
 * Lengths count numbers, and are multiples of a cache line. */
enum { LATHE_CONV_LINE = 64 };

/* out[r][p] = bias[r] + the sum over t of weight[r][t] in[offsets[t] + p] */
typedef struct {
    int64_t rows, taps, length, out_stride;
    const int64_t *offsets;
    const void *packed, *bias; /* the weights as `pack` leaves them; the bias may be NULL */
    const void *in;
    void *out;
} lathe_conv_sweep;

/* out[r][t] += the sum over p of y[r][p] x[offsets[t] + p] */
typedef struct {
    int64_t rows, taps, length, y_stride;
    const int64_t *offsets;
    const void *x, *y;
    void *out;
} lathe_conv_match;

/* A block of [planes, height, width] numbers; strides are between planes, rows and columns. */
typedef struct {
    int64_t planes, height, width;
    const void *from;
    void *to;
    int64_t from_strides[3], to_strides[3];
} lathe_conv_copy;

typedef struct {
    /* weight[r][t] is at weights[r row_stride + places[t]]. */
    void (*pack)(int64_t rows, int64_t taps, const void *weights, int64_t row_stride,
                 const int64_t *places, void *packed);
    void (*sweep)(const lathe_conv_sweep *job);
    void (*match)(const lathe_conv_match *job);
    void (*copy)(const lathe_conv_copy *job);
} lathe_conv_kernels;

/* Large planes [height, width], and small ones with a number for each whole square. */
typedef struct {
    int64_t height, width, kernel;
    void *large, *small;
    /* For each square, one of its places, as a number of the dtype; NULL stands for all of them. */
    void *choices;
    bool choose;   /* `shrink` first sets the choices to the largest */
    double factor; /* without choices */
    /* From row to row and plane to plane of `large`. */
    int64_t pitch, area;
    bool gaps; /* for squares of 2 x 2: `large` is padded, and what no square covers is 0 already */
} lathe_pool_job;

/* x is [images, channels, inner]. A set shares a mean: a channel, or an image's group. */
typedef struct {
    int64_t images, channels, inner;
    int64_t groups; /* 0: over the batch */
    double epsilon;
    const void *x, *weight, *bias, *gradient;
    void *out;       /* the result, or the gradient at x, which may be NULL */
    double *moments; /* [sets, 2] mean and variance: written forwards, read backwards */
    void *sums;      /* backwards: [2, images, channels], of g times standard x, and of g */
} lathe_norm_job;

/* Each works on a range of planes or of sets, as lathe_in_ranges asks. */
typedef void lathe_range_kernel(void *job, int64_t first, int64_t count);

typedef struct {
    lathe_conv_kernels conv;
    lathe_range_kernel *shrink, *grow, *normalize, *normalize_backward;
} lathe_image_kernels;

const lathe_image_kernels *lathe_image_kernels_of(lathe_dtype dtype); /* F32 or F64 */

#endif
