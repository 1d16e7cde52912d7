/* Lie Neurons, in float64. Samples are [n, N, C, k]: sets of N elements with C channels. Between
 * layers, features are [C, k, n, N], so that mixing channels is one matrix product. */
#ifndef LATHE_LIE_NETWORK_H
#define LATHE_LIE_NETWORK_H

#include "io/safetensors.h"
#include "methods/lie/algebra.h"
#include "nn/parameters.h"

typedef enum {
    LATHE_LIE_LINEAR,
    LATHE_LIE_RELU,
    LATHE_LIE_LEAKY,
    LATHE_LIE_BRACKET,
    LATHE_LIE_MIX,
    LATHE_LIE_MAXPOOL,
    LATHE_LIE_MEANPOOL,
} lathe_lie_kind;

typedef enum { LATHE_LIE_EQUIVARIANT, LATHE_LIE_INVARIANT, LATHE_LIE_CLASS } lathe_lie_head;
extern const char *const lathe_lie_head_names[3];

typedef struct {
    lathe_lie_kind kind;
    int64_t width;
    lathe_tensor *w, *u, *v; /* [out, in]; NULL where the kind has none */
} lathe_lie_layer;

enum { LATHE_LIE_MOST_LAYERS = 32 };

/* It points at an algebra and at parameters, and owns nothing. */
typedef struct {
    const lathe_lie_algebra *algebra;
    int depth;
    lathe_lie_layer layers[LATHE_LIE_MOST_LAYERS];
    lathe_lie_head head;
    lathe_tensor *head_w, *head_b;
} lathe_lie_network;

/* PREFIX.NAME [out, in], uniform within 1 / sqrt(in). */
lathe_tensor *lathe_lie_weight(lathe_context *context, lathe_parameters *parameters,
                               const char *prefix, const char *name, int64_t out, int64_t in,
                               lathe_rng *rng);
/* Gives weights to a layer that has its kind and width. */
void lathe_lie_layer_build(lathe_context *context, lathe_lie_layer *layer,
                           lathe_parameters *parameters, const char *prefix, int64_t channels,
                           lathe_rng *rng);
lathe_tensor *lathe_lie_layer_forward(lathe_context *context, const lathe_lie_algebra *algebra,
                                      const lathe_lie_layer *layer, lathe_tensor *features);

/* Sets the layers' kinds and widths from "relu:32,maxpool". */
bool lathe_lie_network_parse(lathe_lie_network *network, const char *arch, lathe_error *error);
/* Gives weights to a parsed network that has its algebra and head. */
bool lathe_lie_network_build(lathe_context *context, lathe_lie_network *network,
                             lathe_parameters *parameters, int64_t channels, int64_t outputs,
                             lathe_rng *rng);
/* [n, outputs, k] from an equivariant head, and else [n, outputs]. */
lathe_tensor *lathe_lie_forward(lathe_context *context, const lathe_lie_network *network,
                                lathe_tensor *samples);
/* The same without a history, a few samples at a time. */
lathe_tensor *lathe_lie_predict(lathe_context *context, const lathe_lie_network *network,
                                lathe_tensor *samples);
/* |f(Ad x) - Ad f(x)| / |f(x)|, with a frame for each sample. */
double lathe_lie_equivariance_error(lathe_context *context, const lathe_lie_network *network,
                                    lathe_tensor *samples, lathe_tensor *frames);

/* A weights file holds the parameters, the tensor `basis`, and text: format, task and `notes`,
 * which is taken. A file from elsewhere may hold the parameters alone. */
bool lathe_lie_weights_save(lathe_context *context, const char *path, const char *task,
                            const lathe_lie_algebra *algebra, const lathe_parameters *parameters,
                            lathe_json *notes);
/* Refuses a later format, and another task's weights. Close the file whatever the outcome. */
bool lathe_lie_weights_open(lathe_context *context, lathe_safetensors *file, const char *path,
                            const char *task);
/* Refuses, by name, a tensor that is missing, left over, of another shape or not finite. */
bool lathe_lie_weights_load(lathe_context *context, const lathe_safetensors *file,
                            lathe_parameters *parameters);

#endif
