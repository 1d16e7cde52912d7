/* The user's own network: a torch.nn.Sequential that `arch` describes and `weights` fills.
 * docs/networks.md has the rules. A task that also reads `data` calls lathe_network_open (see
 * network_data.h), which does all of this:
 *
 *     lathe_network_read(context, &network, config->values, LATHE_F64) &&
 *     lathe_network_build(context, &network, row_shape, &rng)
 *     lathe_tensor *outputs = lathe_network_forward(context, &network, x, NULL);
 *
 * The parameters are the weights and biases of the linear and conv modules that are not frozen, in
 * PyTorch's order. A batchnorm has none: its scale and shift stay as loaded, or at 1 and 0.
 * A failure goes into the context. */
#ifndef LATHE_NN_NETWORK_H
#define LATHE_NN_NETWORK_H

#include "io/safetensors.h"
#include "nn/layers.h"

/* Rows for a task's table of keys. The arguments end the row of `arch`: .smoke = "linear:1". */
#define LATHE_NETWORK_KEYS(...) LATHE_NETWORK_KEYS_AS(LATHE_ESSENTIAL, __VA_ARGS__)
// clang-format off
#define LATHE_NETWORK_KEYS_AS(shown, ...)                                                          \
    {"arch", LATHE_TEXT, NULL,                                                                     \
     "the modules of a torch.nn.Sequential: conv:8:3,relu,maxpool:2,flatten,linear:10",            \
     (shown) | LATHE_FRESH, __VA_ARGS__},                                                          \
    {"weights", LATHE_INPUT, NULL, "the network's state_dict, as safetensors", .flags = (shown)},  \
    {"input_shape", LATHE_TEXT, NULL, "a row as an image, channels first: 1x8x8", LATHE_FRESH,     \
     .automatic = "the data's own"},                                                               \
    {"x_scale", LATHE_NUMBER, NULL, "multiplies the inputs", LATHE_FRESH, .range = "(0,inf)",      \
     .automatic = "1; 1/255 for bytes"}
// clang-format on

typedef enum {
    LATHE_MODULE_LINEAR,
    LATHE_MODULE_CONV,
    LATHE_MODULE_BATCHNORM,
    LATHE_MODULE_MAXPOOL,
    LATHE_MODULE_AVGPOOL,
    LATHE_MODULE_FLATTEN,
    LATHE_MODULE_ACTIVATION,
    LATHE_MODULE_DROPOUT,
} lathe_module_kind;

/* One example: a vector [channels] with a height and width of 0, or an image. Zeros: unknown. */
typedef struct {
    int64_t channels, height, width;
} lathe_extent;

int64_t lathe_extent_size(lathe_extent extent); /* numbers in all */

typedef struct {
    lathe_module_kind kind;
    char text[48];                    /* the item, in its shortest form: "conv:8:3" */
    int64_t out, kernel, stride, pad; /* where they apply */
    double rate;                      /* dropout's */
    lathe_tensor *(*activation)(lathe_context *context, lathe_tensor *x);
    lathe_extent input, output;
    lathe_tensor *weight, *bias; /* [out, in] or [out, in, K, K], and [out]; NULL if it has none */
    lathe_tensor *mean, *variance; /* a batchnorm's running statistics */
    bool trained;                  /* its weight and bias are parameters */
    int64_t offset;                /* then: of the weight in the flat vector; the bias follows it */
} lathe_module;

/* How raw values become the network's: (x x_scale - x_mean) / x_std, and (y - y_mean) / y_std. */
typedef struct {
    double x_scale;         /* 0 while neither a key, the weights nor the data have decided it */
    double *x_mean, *x_std; /* [inputs] or NULL; the network frees all four */
    double *y_mean, *y_std; /* [outputs] or NULL */
} lathe_scaling;

/* Starts as {0}. End with lathe_network_free, also after a failure. */
typedef struct {
    char *arch; /* the items' `text`, with commas */
    lathe_dtype dtype;
    lathe_module *modules; /* item i of `arch` */
    int count;
    int frozen;         /* leading modules that are held fixed: the key `freeze` */
    lathe_extent input; /* known after reading if `input_shape` or the weights tell, else built */
    int64_t inputs, outputs; /* numbers in a row; `outputs` is known once `arch` ends in a linear */
    bool loaded;             /* from `weights` */
    lathe_scaling scaling;
    /* An object of strings, from the weights. What is set here is saved with them. */
    lathe_json *metadata;

    lathe_parameters parameters; /* for an optimiser, lathe_parameters_flatten and _assign */
    lathe_parameters fixed;      /* the other tensors, untracked */
    lathe_state state;           /* both, as PyTorch names them: give this to lathe_keep_state */

    lathe_safetensors file; /* open between reading and building */
} lathe_network;

/* Takes `arch`, `weights`, `input_shape`, `x_scale` and `freeze` from an object of settings, such
 * as config->values. The metadata of the weights fills in for keys, and must not contradict them.
 */
bool lathe_network_read(lathe_context *context, lathe_network *network, const lathe_json *keys,
                        lathe_dtype dtype);
/* Makes the tensors for rows of this shape: from the weights, or else as PyTorch starts them, from
 * `rng`. `input_shape` wins over a `row` of the same size, and `row` may be zeros if it is known.
 */
bool lathe_network_build(lathe_context *context, lathe_network *network, lathe_extent row,
                         lathe_rng *rng);
/* The same modules, scaling and values, in memory of its own. */
bool lathe_network_copy(lathe_context *context, lathe_network *copy, const lathe_network *network);
void lathe_network_free(lathe_network *network);
/* Checks `arch` and `input_shape` as far as that needs no file: for a task's `prepare`. */
bool lathe_network_check_keys(const lathe_json *keys, lathe_error *error);

/* Writes a state_dict in the network's dtype, with `arch` and the scaling as metadata. */
bool lathe_network_save(const lathe_network *network, const char *path, lathe_error *error);

/* What a module got and gave: [rows, width], or [rows, channels, height, width]. */
typedef struct {
    lathe_tensor *input, *output;
} lathe_module_trace;

/* NULL stands for {0}: the network's own parameters, in evaluation mode. */
typedef struct {
    lathe_tensor
        *flat; /* [parameters], used in their place; the outputs are differentiable in it */
    /* Training mode, for modules that are not frozen: dropout draws from it, and a batchnorm that
     * was not loaded uses the batch's statistics and updates its running ones. */
    lathe_rng *rng;
    /* [count] to fill. lathe_grad by a trained module's `output` gives df / d(pre-activation). */
    lathe_module_trace *trace;
} lathe_network_pass;

/* x is [rows, inputs], already scaled; the result is [rows, outputs]. */
lathe_tensor *lathe_network_forward(lathe_context *context, const lathe_network *network,
                                    lathe_tensor *x, const lathe_network_pass *pass);

/* A linear or conv module as a matrix product at each position (one, for a linear). These can be
 * differentiated. `input` is as traced, and `delta` is shaped like the traced output. */

/* [rows, positions, fan in], in the order of a row of the weight: Kronecker's `a`. */
lathe_tensor *lathe_module_patches(lathe_context *context, const lathe_module *module,
                                   lathe_tensor *input);
/* [rows, positions, out] */
lathe_tensor *lathe_module_deltas(lathe_context *context, const lathe_module *module,
                                  lathe_tensor *delta);
/* [rows, size of weight and bias]: each row's own gradient, laid out as in the flat vector. */
lathe_tensor *lathe_module_gradients(lathe_context *context, const lathe_module *module,
                                     lathe_tensor *input, lathe_tensor *delta);
int64_t lathe_module_size(const lathe_module *module); /* numbers in its weight and bias */

#endif
