/* A U-Net of two levels that predicts the noise in an image. It works at half and a quarter of the
 * image's size, which is padded to a multiple of 4. */
#ifndef LATHE_METHODS_PURIFY_UNET_H
#define LATHE_METHODS_PURIFY_UNET_H

#include "nn/image_layers.h"

enum { LATHE_PURIFY_DEEPEST = 16, LATHE_PURIFY_WIDEST = 1024 };

typedef struct {
    lathe_conv_layer first, second;
    lathe_layer time;
} lathe_purify_unet_block;

typedef struct {
    int64_t depth; /* residual blocks on the way down, at the bottom, and on the way up */
    lathe_layer time;
    lathe_conv_layer enter, down, up, leave;
    lathe_purify_unet_block blocks[3][LATHE_PURIFY_DEEPEST];
} lathe_purify_unet;

/* `width` is the upper level's channels; the lower has twice as many. */
void lathe_purify_unet_make(lathe_context *context, lathe_purify_unet *net,
                            lathe_parameters *parameters, lathe_dtype dtype, int64_t channels,
                            int64_t width, int64_t depth, lathe_rng *rng);
/* `t` has a time for each image, or one for all. */
lathe_tensor *lathe_purify_unet_forward(lathe_context *context, const lathe_purify_unet *net,
                                        lathe_tensor *u, lathe_tensor *t);

#endif
