/* Losses. Each can be differentiated to any order. Targets are never broadcast, because [n, 1]
 * against [n] would quietly compare every pair. */
#ifndef LATHE_NN_LOSS_H
#define LATHE_NN_LOSS_H

#include "tensor/tensor.h"

/* For logits [..., classes], one loss in nats for each of [...]. The targets are integer labels
 * [...], or probabilities shaped like the logits. */
lathe_tensor *lathe_loss_cross_entropy_each(lathe_context *context, lathe_tensor *logits,
                                            lathe_tensor *targets);

/* Means. */
lathe_tensor *lathe_loss_cross_entropy(lathe_context *context, lathe_tensor *logits,
                                       lathe_tensor *targets);
lathe_tensor *lathe_loss_mse(lathe_context *context, lathe_tensor *predictions,
                             lathe_tensor *targets);
/* It takes logits, not probabilities. The targets lie from 0 to 1, and may be integers. */
lathe_tensor *lathe_loss_binary_cross_entropy(lathe_context *context, lathe_tensor *logits,
                                              lathe_tensor *targets);

#endif
