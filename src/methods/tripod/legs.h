/* Tripod's three inductive biases, on latents [batch, n] of F32 or F64. */
#ifndef LATHE_METHODS_TRIPOD_LEGS_H
#define LATHE_METHODS_TRIPOD_LEGS_H

#include "tensor/tensor.h"

/* Point `level`, from 0, of the even grid from -1 to 1. */
double lathe_tripod_level(int64_t level, int64_t levels);
/* Finite scalar quantisation: the nearest grid point, with a slope of 1. */
lathe_tensor *lathe_tripod_quantise(lathe_context *context, lathe_tensor *c, int64_t levels);
/* The nearest of each latent's values in `codebook` [n, levels], with a slope of 1 in c. `error`,
 * unless NULL, gets the codebook's and the commitment's mean squared errors, summed. */
lathe_tensor *lathe_tripod_look_up(lathe_context *context, lathe_tensor *c, lathe_tensor *codebook,
                                   lathe_tensor **error);

/* s [n]: each column's population deviation plus 1e-6. Its slope is finite at a constant column. */
lathe_tensor *lathe_tripod_deviations(lathe_context *context, lathe_tensor *c);

/* Kernel-based latent multiinformation, in nats. The joint density has Silverman's widths for
 * deviations s, and the marginals have s itself. With s NULL, every width is 1. */
lathe_tensor *lathe_tripod_klm(lathe_context *context, lathe_tensor *z, lathe_tensor *s);

enum { LATHE_TRIPOD_MOST_LAYERS = 5 };

/* A decoder's hidden activations, each [rows, ...]. */
typedef struct {
    int count;
    lathe_tensor *items[LATHE_TRIPOD_MOST_LAYERS];
} lathe_tripod_layers;

typedef struct {
    lathe_tripod_layers (*hidden)(lathe_context *context, const void *decoder, lathe_tensor *z);
    const void *decoder;
    int64_t directions; /* of each kind, for each row; at least 2 */
    lathe_rng *rng;
} lathe_tripod_probe;

/* For each layer, [kinds, batch]: the variance over directions of the second difference, averaged
 * over units. Kind 0 has directions s * signs, and estimates twice the squared Hessian off its
 * diagonal; kind 1 has s * normal, for all of it. With s NULL there are only unscaled signs. */
lathe_tripod_layers lathe_tripod_curvature(lathe_context *context, const lathe_tripod_probe *probe,
                                           lathe_tensor *z, lathe_tensor *s);
/* The normalised Hessian penalty: kind 0 over kind 1, summed over layers and averaged over the
 * batch. With s NULL it is the plain penalty, kind 0 alone. */
lathe_tensor *lathe_tripod_nhp(lathe_context *context, const lathe_tripod_probe *probe,
                               lathe_tensor *z, lathe_tensor *s);

#endif
