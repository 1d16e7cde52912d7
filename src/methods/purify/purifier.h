/* Purification: noise images up to t_star, and take reverse steps back to 0, guided or not. A
 * batch's noise and its head all come from one generator, which is not advanced, so that any step
 * can be made again. */
#ifndef LATHE_METHODS_PURIFY_PURIFIER_H
#define LATHE_METHODS_PURIFY_PURIFIER_H

#include "methods/purify/classifier.h"
#include "methods/purify/contrast.h"
#include "methods/purify/denoiser.h"

typedef struct {
    const lathe_purify_denoiser *denoiser;
    const lathe_purify_classifier *classifier; /* which guides, and which is attacked */
    double t_star;                             /* 0 leaves images as they are */
    int64_t steps, guide_from;
    bool ode, online_head;
    double guidance;
    lathe_purify_contrast contrast;
} lathe_purifier;

/* Sees the state after `step` reverse steps, from 0, as pixels that last for the call. `loss` is
 * the L that guided that step, or NaN. */
typedef struct {
    void (*see)(void *user, int64_t step, lathe_tensor *pixels, double loss);
    void *user;
} lathe_purify_observer;

/* The result is a constant. `observer` may be NULL. */
lathe_tensor *lathe_purify(lathe_context *context, const lathe_purifier *purifier, lathe_tensor *x,
                           const lathe_rng *rng, const lathe_purify_observer *observer);

/* The gradient in x of the classifier's summed cross-entropy on the purified images, through every
 * reverse step and its guidance; an online head counts as a constant. It holds one step's graph and
 * a fixed number of states, however many steps there are. `logits` gets the classifier's. */
lathe_tensor *lathe_purify_gradient(lathe_context *context, const lathe_purifier *purifier,
                                    lathe_tensor *x, lathe_tensor *labels, const lathe_rng *rng,
                                    lathe_tensor **logits);

#endif
