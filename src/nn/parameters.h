/* A model's parameters: the one owner of its tensors, in a fixed order and by name. Layers only
 * point into it, so freeing it frees the model, and its `state` is what checkpoints and
 * safetensors files hold. */
#ifndef LATHE_NN_PARAMETERS_H
#define LATHE_NN_PARAMETERS_H

#include "tensor/state.h"
#include "tensor/tensor.h"

/* Starts as {0}. */
typedef struct {
    lathe_tensor **items;
    size_t count;
    lathe_state state; /* the same memory, in the same order */
} lathe_parameters;

/* Adds a tracked copy of `initial`, named PREFIX.NAME, or NAME if the prefix is NULL or empty. */
lathe_tensor *lathe_parameters_add(lathe_context *context, lathe_parameters *parameters,
                                   const char *prefix, const char *name, lathe_tensor *initial);
/* The same, but untracked and of any dtype: for a list of tensors that no optimiser gets. */
lathe_tensor *lathe_parameters_hold(lathe_context *context, lathe_parameters *held,
                                    const char *prefix, const char *name, lathe_tensor *initial);
lathe_tensor *lathe_parameters_find(const lathe_parameters *parameters,
                                    const char *name);             /* or NULL */
int64_t lathe_parameters_size(const lathe_parameters *parameters); /* numbers in all */
void lathe_parameters_free(lathe_parameters *parameters);

/* Takes each parameter's value from the array of its name, converting the dtype; other arrays are
 * ignored. If one is missing or has another shape, it fails the context and changes nothing. */
bool lathe_parameters_load(lathe_context *context, lathe_parameters *parameters,
                           const lathe_state *from);

/* The gradient of one number in each parameter: a temporary list, or NULL after a failure. */
lathe_tensor **lathe_parameters_grad(lathe_context *context, const lathe_parameters *parameters,
                                     lathe_tensor *loss, bool create_graph);

/* For methods that treat a model as one vector. `tensors` is the items, or their gradients. */
lathe_tensor *lathe_parameters_flatten(lathe_context *context, const lathe_parameters *parameters,
                                       lathe_tensor *const *tensors);
void lathe_parameters_assign(lathe_context *context, lathe_parameters *parameters,
                             lathe_tensor *flat);

#endif
