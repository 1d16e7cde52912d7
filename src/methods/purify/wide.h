/* The pre-activation WideResNet of Zagoruyko and Komodakis, with the tensor names of RobustBench's
 * WideResNet module. */
#ifndef LATHE_METHODS_PURIFY_WIDE_H
#define LATHE_METHODS_PURIFY_WIDE_H

#include "nn/image_layers.h"

typedef struct {
    lathe_batch_norm norms[2];
    lathe_conv_layer convs[2], shortcut; /* its weight is NULL where it is the identity */
} lathe_purify_wide_block;

typedef struct {
    lathe_conv_layer stem;
    lathe_purify_wide_block *blocks;
    size_t block_count;
    lathe_batch_norm norm;
    lathe_layer head;
} lathe_purify_wide;

typedef struct {
    int64_t depth, widen; /* the D and K of wrn-D-K */
    int64_t channels, classes;
} lathe_purify_wide_design;

/* Whether the depth and the widening make a network. */
bool lathe_purify_wide_check(lathe_purify_wide_design design, lathe_error *error);
/* End with free(net->blocks), whatever the outcome. */
bool lathe_purify_wide_make(lathe_context *context, lathe_purify_wide *net,
                            lathe_purify_wide_design design, lathe_parameters *parameters,
                            lathe_parameters *buffers, lathe_dtype dtype, lathe_rng *rng);
lathe_tensor *lathe_purify_wide_forward(lathe_context *context, const lathe_purify_wide *net,
                                        lathe_tensor *x, bool training);

#endif
