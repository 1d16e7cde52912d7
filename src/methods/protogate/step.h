/* One step of training, with its gradient written by hand. In a batch, every row is a query and
 * every row, itself included, is a prototype:
 *
 *     loss = prediction + lambda_global sum |W1| + lambda_local mean over rows of sum Phi(u /
 * sigma)
 *
 * lathe_protogate_step is the whole of it. The four parts are there for a predictor other than the
 * prototypes, which goes between forward and backward.
 *
 * Features are cut into parts, by shape alone, that threads work through a few features at a time.
 * Distances come from one Gram matrix, so nothing is larger than features x batch. */
#ifndef LATHE_METHODS_PROTOGATE_STEP_H
#define LATHE_METHODS_PROTOGATE_STEP_H

#include "methods/protogate/network.h"

enum { LATHE_PROTOGATE_MOST_K = 32 };
#define LATHE_PROTOGATE_DECAY 1e-4

typedef struct {
    double lr, tau, sigma, lambda_global, lambda_local;
    int64_t k;
} lathe_protogate_settings;

/* The loss's three terms, before their lambdas. */
typedef struct {
    double prediction, weights, open;
} lathe_protogate_terms;

double lathe_protogate_total(lathe_protogate_terms terms, const lathe_protogate_settings *settings);

typedef struct {
    lathe_protogate_network *network, gradient;
    lathe_protogate_terms terms; /* of the last batch, before its update */
    int64_t batch, stride;       /* rows in one; that count, padded */
    int64_t *labels;             /* [batch] */
    float *masked;               /* [width, stride] after forward */
    /* For checks against other code: [width, batch] and 16 more floats, in place of fresh noise. */
    const float *fixed_noise;
    struct lathe_protogate_work *work;
} lathe_protogate_stepper;

/* Trains `network` on `count` rows of z [any, width], named by `rows`; `labels` is indexed like z.
 * It copies them, and the arena owns everything. */
bool lathe_protogate_stepper_make(lathe_protogate_stepper *stepper,
                                  lathe_protogate_network *network, const float *z,
                                  const int64_t *labels, const int64_t *rows, int64_t count,
                                  int64_t batch, lathe_arena *arena, lathe_error *error);

void lathe_protogate_step(lathe_protogate_stepper *stepper,
                          const lathe_protogate_settings *settings, lathe_rng *rng);

/* Draws a batch and its noise, and masks it. */
void lathe_protogate_forward(lathe_protogate_stepper *stepper,
                             const lathe_protogate_settings *settings, lathe_rng *rng);
void lathe_protogate_prototype_loss(lathe_protogate_stepper *stepper);
/* Fills `gradient`, from the prediction loss's gradient at `masked` or, if that is NULL, from the
 * prototype loss. Returns its squared norm. */
double lathe_protogate_backward(lathe_protogate_stepper *stepper, const float *at_masked);
/* SGD, with a gradient of that squared norm clipped to 2.5 before the weight decay. Returns what
 * the gradient was multiplied by. A gradient that is not finite changes nothing, and gives 0. */
double lathe_protogate_update(lathe_protogate_stepper *stepper, double squares);

#endif
