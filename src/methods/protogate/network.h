/* The gating network, the only part of ProtoGate that is trained:
 *
 *     u = tanh(W2 tanh(W1 z + b1) + b2)        gates s = clip(u, 0, 1)
 *
 * Both matrices are held a feature to a row, so W1 is the transpose of the paper's. A run of
 * features is then one stretch of memory, which a thread can take through a whole step. */
#ifndef LATHE_METHODS_PROTOGATE_NETWORK_H
#define LATHE_METHODS_PROTOGATE_NETWORK_H

#include "base/random.h"
#include "methods/protogate/kernels.h"

typedef struct {
    int64_t width, hidden;
    int64_t stride; /* `hidden`, padded; the padding is zero and stays so */
    int64_t size;   /* floats from `w1` on: all four lie in one block */
    float *w1, *w2; /* [width, stride] */
    float *b1, *b2; /* [stride], [width] */
} lathe_protogate_network;

/* All zeros. The arena owns it. */
bool lathe_protogate_network_make(lathe_protogate_network *network, int64_t width, int64_t hidden,
                                  lathe_arena *arena, lathe_error *error);
/* Weights normal with a deviation of 0.015, cut at two deviations; biases zero. */
void lathe_protogate_network_start(lathe_protogate_network *network, lathe_rng *rng);
/* Makes a network of zeros hold every gate at exactly 1. */
void lathe_protogate_network_open(lathe_protogate_network *network);

/* u for z, both [count, width]. No bit of a row depends on another row. */
void lathe_protogate_network_apply(const lathe_protogate_network *network, int64_t count,
                                   const float *z, float *u);
/* A feature's global importance: the norm of its weights in W1. */
double lathe_protogate_importance(const lathe_protogate_network *network, int64_t feature);

#endif
