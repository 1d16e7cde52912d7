/* Layers for images [count, channels, height, width], by the rules of layers.h. */
#ifndef LATHE_NN_IMAGE_LAYERS_H
#define LATHE_NN_IMAGE_LAYERS_H

#include "nn/layers.h"
#include "tensor/image.h"

typedef struct {
    int64_t in, out, kernel, stride, pad;
    bool no_bias;
} lathe_conv_design;

typedef struct {
    lathe_tensor *weight, *bias; /* [out, in, kernel, kernel], and [out] or NULL */
    int64_t stride, pad;
} lathe_conv_layer;

/* Uniform within 1 / sqrt(in kernel kernel). */
lathe_conv_layer lathe_conv_layer_new(lathe_context *context, lathe_parameters *parameters,
                                      const char *name, lathe_dtype dtype, lathe_conv_design design,
                                      lathe_rng *rng);
lathe_tensor *lathe_conv_layer_forward(lathe_context *context, const lathe_conv_layer *layer,
                                       lathe_tensor *x);

/* For a layer from lathe_layer_norm_new, whose width is the channels. As many groups as channels
 * make it an instance norm. */
lathe_tensor *lathe_group_norm_forward(lathe_context *context, const lathe_layer *layer,
                                       lathe_tensor *x, int64_t groups);

typedef struct {
    lathe_tensor *weight, *bias;
    lathe_tensor *mean, *variance; /* NAME.running_mean and NAME.running_var */
} lathe_batch_norm;

/* The running statistics go into `buffers`, which is saved and kept beside the parameters but given
 * to no optimiser. */
lathe_batch_norm lathe_batch_norm_new(lathe_context *context, lathe_parameters *parameters,
                                      lathe_parameters *buffers, const char *name,
                                      lathe_dtype dtype, int64_t channels);
/* x is [count, channels, ...]. Training uses the batch's statistics, and moves the running ones a
 * tenth of the way to them, if they are finite. */
lathe_tensor *lathe_batch_norm_forward(lathe_context *context, const lathe_batch_norm *layer,
                                       lathe_tensor *x, bool training);

#endif
