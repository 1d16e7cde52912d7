/* A classifier, dense or of the user's `arch` (see network.h), and one step of DP-SGD on it.
 *
 * A dense layer's gradient for one record is the outer product of its output gradient and its
 * input (with a 1 for the bias), so its squared norm is |output gradient|^2 (|input|^2 + 1). That
 * gives each record's clipping factor without forming its gradient. Scaling the output gradients
 * by it makes the clipped sum an ordinary matrix product: privacy costs only the noise.
 * A person's rows are clipped as one, and for that their summed gradient is formed. */
#ifndef LATHE_METHODS_DP_MODEL_H
#define LATHE_METHODS_DP_MODEL_H

#include "base/arena.h"
#include "base/random.h"
#include "learn/encoding.h"
#include "tensor/state.h"

/* Records go through the layers at most this many at a time, so memory does not grow with the
 * batch. */
enum { LATHE_DP_CHUNK = 512 };

typedef struct lathe_dp_network lathe_dp_network;

typedef struct {
    int64_t inputs, outputs;
    int64_t offset; /* of its [outputs, inputs] weights in the model's; its biases follow */
    bool biased;
    float *input;  /* [chunk, inputs] */
    float *output; /* [chunk, outputs] after tanh; in the last layer, the logits */
    float *delta;  /* [chunk, outputs] each record's gradient before the activation */
} lathe_dp_layer;

/* End with lathe_dp_model_free, also after a failure. */
typedef struct {
    lathe_dp_layer *layers; /* those that are trained */
    int64_t depth, count;
    int64_t inputs, classes, chunk;
    double work;               /* multiply-adds that take one record forwards */
    float *weights, *gradient; /* [count] */
    float *person;             /* [count] the sum over one person's rows so far */
    float *input;              /* [chunk, inputs] */
    float *slopes;             /* [chunk, classes] each record's gradient in its logits */
    float *sums;               /* scratch, as long as any layer's outputs */
    lathe_dp_network *net;     /* NULL for dense layers */
    lathe_arena arena;
} lathe_dp_model;

/* `widths` holds the inputs, each hidden layer, and the classes: depth + 1 numbers. */
bool lathe_dp_model_make(lathe_dp_model *model, const int64_t *widths, int64_t depth,
                         lathe_error *error);
/* The arrays of a model whose layers and sizes are set. */
bool lathe_dp_model_allocate(lathe_dp_model *model, lathe_error *error);
void lathe_dp_model_free(lathe_dp_model *model);
/* Zeros for softmax regression; otherwise uniform within 1/sqrt(inputs) of zero. */
void lathe_dp_model_reset(lathe_dp_model *model, lathe_rng *rng);
/* Names the weights of dense layers as PyTorch would: layers.0.weight, layers.0.bias, ... */
lathe_state lathe_dp_model_state(const lathe_dp_model *model);

/* Fills `predicted` and `confidence` [examples->count]; the second may be NULL. */
void lathe_dp_predict(lathe_dp_model *model, const lathe_examples *examples, int64_t *predicted,
                      float *confidence);

/* Over the rows that have a label; NaN if none has. */
double lathe_dp_accuracy(const lathe_examples *examples, const int64_t *predicted);

/* Takes each of n records with probability q, into `rows` [n]. Returns how many it took. */
int64_t lathe_dp_sample(lathe_rng *rng, int64_t n, double q, int64_t *rows);

/* Sigma 0 adds no noise, and an infinite clip clips nothing. */
typedef struct {
    double sigma, batch, clip, lr;
} lathe_dp_setting;

/* Sums over the batch. They come straight from its records, and are not private. */
typedef struct {
    int64_t size, clipped; /* records, or people */
    int64_t rows;          /* that the loss is summed over */
    double loss;
} lathe_dp_batch;

/* weights -= lr * (clipped sum + noise) / the EXPECTED batch. An empty batch still gets noise,
 * and a row whose label is -1 adds nothing. */
lathe_dp_batch lathe_dp_sgd_step(lathe_dp_model *model, const lathe_examples *examples,
                                 const int64_t *rows, int64_t count, lathe_dp_setting setting,
                                 lathe_rng *noise);
/* The same for a batch of people. Person p has the examples from first[p] up to first[p + 1]. */
lathe_dp_batch lathe_dp_sgd_step_by_person(lathe_dp_model *model, const lathe_examples *examples,
                                           const int64_t *first, const int64_t *people,
                                           int64_t count, lathe_dp_setting setting,
                                           lathe_rng *noise);

#endif
