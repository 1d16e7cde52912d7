/* Optimisers, with the update rules of their namesakes in torch.optim. */
#ifndef LATHE_NN_OPTIMIZER_H
#define LATHE_NN_OPTIMIZER_H

#include "nn/parameters.h"

typedef enum {
    LATHE_SGD,
    LATHE_ADAM,  /* weight decay is added to the gradient, as in SGD */
    LATHE_ADAMW, /* weight decay shrinks the weights directly */
} lathe_optimizer_kind;

typedef struct {
    lathe_optimizer_kind kind;
    double lr, weight_decay;
    double clip_norm;             /* bounds the whole gradient's norm, before decay; 0 is off */
    double momentum;              /* SGD's */
    double beta1, beta2, epsilon; /* Adam's */
} lathe_optimizer_settings;

/* Betas of 0.9 and 0.999, an epsilon of 1e-8, and no momentum, decay or clipping. */
lathe_optimizer_settings lathe_optimizer_defaults(lathe_optimizer_kind kind, double lr);

typedef struct {
    lathe_optimizer_settings settings; /* all but the kind may change between steps */
    const lathe_parameters *parameters;
    int64_t steps;        /* taken so far */
    double gradient_norm; /* before the last clipping */
    /* All that a resumed run needs: optimizer.step, and for each parameter either
     * optimizer.NAME.momentum_buffer or optimizer.NAME.exp_avg and optimizer.NAME.exp_avg_sq. */
    lathe_state state;
} lathe_optimizer;

/* The parameters must outlive it, and gain no more items. NULL after a failure, which the functions
 * below accept. */
lathe_optimizer *lathe_optimizer_new(lathe_context *context, const lathe_parameters *parameters,
                                     lathe_optimizer_settings settings);
void lathe_optimizer_free(lathe_optimizer *optimizer);

/* Takes a gradient for each parameter, and leaves them unchanged. It updates all or nothing. */
bool lathe_optimizer_step(lathe_context *context, lathe_optimizer *optimizer,
                          lathe_tensor *const *gradients);
/* A step on the gradient of `loss`, whose value it returns. A loss that is not finite takes no
 * step, so that the weights stay usable. */
double lathe_optimizer_minimize(lathe_context *context, lathe_optimizer *optimizer,
                                lathe_tensor *loss);

#endif
