/* A model whose layers are those of the user's `arch`. The shared autograd takes a chunk of records
 * forwards and backwards; model.c then clips and sums as it does for its own dense layers.
 *
 * No module that is allowed here lets one record's gradient depend on another record. */
#ifndef LATHE_METHODS_DP_NETWORK_H
#define LATHE_METHODS_DP_NETWORK_H

#include "methods/dp/model.h"
#include "nn/network_data.h"

struct lathe_dp_network {
    lathe_context *context; /* takes any failure */
    lathe_network network;  /* its parameters are stale until lathe_dp_network_save */
    float *given;           /* [count] the weights that were loaded, or NULL */
    lathe_arena_mark scope;
    lathe_module_trace *trace;
    lathe_tensor *logits;
};

/* Reads the keys of LATHE_NETWORK_KEYS, and `freeze`. */
bool lathe_dp_network_read(lathe_dp_model *model, lathe_context *context, const lathe_json *keys);
/* Refuses a batchnorm that training would have to change. */
bool lathe_dp_network_check(const lathe_dp_model *model, lathe_error *error);
/* Builds it for rows of this shape; zeros will do for weights that Lathe saved. */
bool lathe_dp_network_build(lathe_dp_model *model, lathe_extent row);
void lathe_dp_network_free(lathe_dp_network *net);

/* Makes an encoding that was fitted to `data` suit the network, and builds that: the classes are
 * those of its outputs, and with `raw` the numbers are left for x_scale alone to scale. */
bool lathe_dp_network_fit(lathe_dp_model *model, lathe_encoding *encoding,
                          const lathe_dataset *data, bool raw);
/* Turns encoded rows of `data` into the network's inputs. It does nothing for other models. */
void lathe_dp_network_scale(const lathe_dp_model *model, const lathe_dataset *data,
                            lathe_examples *examples);

/* The loaded weights, or else PyTorch's first values. */
void lathe_dp_network_reset(lathe_dp_model *model, lathe_rng *rng);
/* Gives logits [rows, classes], or NULL after a failure. `dropout` is NULL to evaluate. What this
 * and the next make lasts until lathe_dp_network_release. */
const float *lathe_dp_network_forward(lathe_dp_model *model, const float *input, int64_t rows,
                                      lathe_rng *dropout);
/* From model->slopes, sets every layer's input and delta. */
bool lathe_dp_network_backward(lathe_dp_model *model);
void lathe_dp_network_release(lathe_dp_model *model); /* it does nothing for other models */

/* A state_dict with the present weights, whose metadata also has the members of `metadata`. */
bool lathe_dp_network_save(const lathe_dp_model *model, const char *path,
                           const lathe_json *metadata, lathe_error *error);

#endif
