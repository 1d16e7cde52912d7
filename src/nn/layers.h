/* Layers. A layer is a plain value that points at tensors which a lathe_parameters owns, so it
 * needs no freeing. Names, layouts and the distributions of first values are PyTorch's: the state
 * of a model loads into the matching torch.nn module. A failure goes into the context. */
#ifndef LATHE_NN_LAYERS_H
#define LATHE_NN_LAYERS_H

#include "nn/parameters.h"

typedef struct {
    lathe_tensor *weight, *bias; /* NAME.weight and NAME.bias */
} lathe_layer;

/* weight [out, in] and bias [out], uniform within 1 / sqrt(in). */
lathe_layer lathe_linear_new(lathe_context *context, lathe_parameters *parameters, const char *name,
                             lathe_dtype dtype, int64_t in, int64_t out, lathe_rng *rng);
lathe_tensor *lathe_linear_forward(lathe_context *context, const lathe_layer *layer,
                                   lathe_tensor *x);

/* Over the last axis, with 1e-5 added to the variance. */
lathe_layer lathe_layer_norm_new(lathe_context *context, lathe_parameters *parameters,
                                 const char *name, lathe_dtype dtype, int64_t width);
lathe_tensor *lathe_layer_norm_forward(lathe_context *context, const lathe_layer *layer,
                                       lathe_tensor *x);

/* Zeroes each element with probability `rate`, and scales the rest to keep the mean. Without an
 * rng, as in evaluation, it returns x. */
lathe_tensor *lathe_dropout(lathe_context *context, lathe_tensor *x, double rate, lathe_rng *rng);

/* For a task's table of keys. */
#define LATHE_ACTIVATIONS "relu,tanh,sigmoid,softplus,gelu,silu"

enum { LATHE_MLP_MOST_LAYERS = 32 };

typedef struct {
    lathe_dtype dtype;
    int width_count;
    const int64_t *widths;  /* the input's, the hidden ones, the output's */
    const char *activation; /* one of LATHE_ACTIVATIONS; NULL means relu */
    bool layer_norm;
    double dropout;
} lathe_mlp_design;

/* A torch.nn.Sequential in which each hidden layer is Linear, LayerNorm if asked, the activation,
 * and Dropout if asked; then a last Linear. Modules are named by position: 0.weight, 2.weight. */
typedef struct {
    int depth; /* linear layers */
    lathe_layer linear[LATHE_MLP_MOST_LAYERS], norm[LATHE_MLP_MOST_LAYERS];
    lathe_tensor *(*activation)(lathe_context *context, lathe_tensor *x);
    double dropout;
} lathe_mlp;

/* `name` goes before the modules' names, and may be NULL. */
lathe_mlp lathe_mlp_new(lathe_context *context, lathe_parameters *parameters, const char *name,
                        const lathe_mlp_design *design, lathe_rng *rng);
/* `rng` is for dropout; pass NULL to evaluate. */
lathe_tensor *lathe_mlp_forward(lathe_context *context, const lathe_mlp *mlp, lathe_tensor *x,
                                lathe_rng *rng);

#endif
