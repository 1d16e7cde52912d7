/* A ViT's logits from ops that all have second derivatives, which the full attack takes of the
 * guidance. The fused kernels of nn/vit.h, which are faster, have only the first. */
#ifndef LATHE_METHODS_PURIFY_PLAIN_VIT_H
#define LATHE_METHODS_PURIFY_PLAIN_VIT_H

#include "nn/vit.h"

/* For preprocessed images, and the `vit` layout. */
lathe_tensor *lathe_purify_plain_vit(lathe_context *context, const lathe_vit *vit, lathe_tensor *x);

#endif
