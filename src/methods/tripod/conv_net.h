/* The paper's networks: a residual encoder, and a decoder that is steered through its instance
 * norms. Images of 64 pixels a side or more get four stages, and smaller ones as many as leave a
 * map of 4 to 8. A side that does not divide is padded going in and cut coming out. */
#ifndef LATHE_METHODS_TRIPOD_CONV_NET_H
#define LATHE_METHODS_TRIPOD_CONV_NET_H

#include "methods/tripod/model.h"

/* Release it with free(). `pixel_bias` gets the bias of the last layer. */
lathe_tripod_conv *lathe_tripod_conv_new(lathe_context *context, lathe_parameters *parameters,
                                         const lathe_tripod_design *design, lathe_rng *rng,
                                         lathe_tensor **pixel_bias);
/* From pixels between -1 and 1, the latents before their tanh. */
lathe_tensor *lathe_tripod_conv_encode(lathe_context *context, const lathe_tripod_conv *net,
                                       lathe_tensor *x);
/* The style vector, and the output of every stage but the last. */
lathe_tripod_layers lathe_tripod_conv_hidden(lathe_context *context, const lathe_tripod_conv *net,
                                             lathe_tensor *z);
lathe_tensor *lathe_tripod_conv_decode(lathe_context *context, const lathe_tripod_conv *net,
                                       lathe_tensor *z);

#endif
