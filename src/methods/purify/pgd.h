/* Projected gradient descent on F32 images in [0, 1], and the three ways to get its gradient. */
#ifndef LATHE_METHODS_PURIFY_PGD_H
#define LATHE_METHODS_PURIFY_PGD_H

#include "methods/purify/purifier.h"

typedef struct {
    bool l2; /* else Linf */
    double eps, step_size;
} lathe_purify_ball;

/* These change x in place, and leave it in [0, 1] and within eps of `clean`. */

/* Puts x at a uniform point of the ball, or at `clean` if `rng` is NULL. */
void lathe_purify_pgd_start(lathe_context *context, lathe_purify_ball ball, lathe_tensor *clean,
                            lathe_tensor *x, lathe_rng *rng);
/* A gradient that is not finite fails the context: to pass over it would flatter the defence. */
void lathe_purify_pgd_step(lathe_context *context, lathe_purify_ball ball, lathe_tensor *clean,
                           lathe_tensor *x, lathe_tensor *gradient);

/* The greatest distance between two batches' images, in the ball's norm. */
double lathe_purify_farthest(lathe_purify_ball ball, const lathe_tensor *clean,
                             const lathe_tensor *x);

typedef enum {
    LATHE_PURIFY_CLEAN,    /* no attack */
    LATHE_PURIFY_TRANSFER, /* the bare classifier's gradient */
    LATHE_PURIFY_BPDA,     /* the classifier's gradient at the purified image */
    LATHE_PURIFY_FULL,     /* through the purifier */
    LATHE_PURIFY_ATTACKS,
} lathe_purify_attack;

extern const char *const lathe_purify_attack_names[LATHE_PURIFY_ATTACKS];

/* One draw of the attack's gradient, and the logits that the attacker saw. */
lathe_tensor *lathe_purify_attack_gradient(lathe_context *context, lathe_purify_attack attack,
                                           const lathe_purifier *purifier, lathe_tensor *x,
                                           lathe_tensor *labels, const lathe_rng *rng,
                                           lathe_tensor **logits);

/* A whole attack on a bare classifier. `rng` is for a random start, and may be NULL. */
lathe_tensor *lathe_purify_pgd(lathe_context *context, const lathe_purify_classifier *classifier,
                               lathe_purify_ball ball, int64_t steps, lathe_tensor *clean,
                               lathe_tensor *labels, lathe_rng *rng);

#endif
