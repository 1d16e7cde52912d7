/* The contrastive loss that guides the reverse steps, and the head that may come before it. */
#ifndef LATHE_METHODS_PURIFY_CONTRAST_H
#define LATHE_METHODS_PURIFY_CONTRAST_H

#include "tensor/tensor.h"

typedef struct {
    bool hard; /* else InfoNCE */
    double temperature, beta, tau_plus;
} lathe_purify_contrast;

/* L in F64, from the features [images, n] of two successive states. Each of their rows is an
 * anchor, whose positive is the same image in the other state. */
lathe_tensor *lathe_purify_contrast_loss(lathe_context *context, lathe_purify_contrast contrast,
                                         lathe_tensor *current, lathe_tensor *previous);

/* Three blocks y + W3 (silu(W1 y) W2 y), twice as wide inside as y. The weights are one vector. */
lathe_tensor *lathe_purify_head_new(lathe_context *context, lathe_dtype dtype, int64_t classes,
                                    lathe_rng *rng);
lathe_tensor *lathe_purify_head_forward(lathe_context *context, lathe_tensor *weights,
                                        lathe_tensor *y);

#endif
