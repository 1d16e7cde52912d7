/* A perceptron on raw doubles: Linear, ELU and LayerNorm for each hidden layer, then Linear. Its
 * backward pass alternates with the simulator's, a few rows at a time, so it keeps no graph. */
#ifndef LATHE_METHODS_AHAC_NET_H
#define LATHE_METHODS_AHAC_NET_H

#include "base/memory.h"
#include "base/random.h"
#include "tensor/state.h"

enum { AHAC_MOST_DEPTH = 9 };

typedef struct {
    int layers; /* linear ones */
    int widths[AHAC_MOST_DEPTH + 1];
    bool normed;
    int extra; /* numbers that are trained with it, at the end of its weights */
} lathe_ahac_design;

typedef struct {
    int64_t at;                   /* of its weight [out, in], bias, and the norm's gain and bias */
    double *output, *slope;       /* [rows, out]; the second is ELU's */
    double *standard, *sharpness; /* the norm's [rows, out] before its gain, and 1 / deviation */
} lathe_ahac_layer;

/* Starts as {0}. */
typedef struct {
    lathe_ahac_design design;
    lathe_ahac_layer layers[AHAC_MOST_DEPTH];
    int64_t size;
    double *weights;  /* [size]; the block goes on with Adam's two moments and its step count */
    double *gradient; /* [size] */
    double *scratch[2], *memory;
} lathe_ahac_net;

/* Remembers up to `rows` rows. Weights start as in PyTorch, or else orthogonal with gain sqrt 2;
 * with no generator, at zero. */
bool lathe_ahac_net_open(lathe_ahac_net *net, const lathe_ahac_design *design, int64_t rows,
                         bool orthogonal, lathe_rng *rng, lathe_error *error);
/* Forgets its rows, and makes room for so many. After a failure it can only be freed. */
bool lathe_ahac_net_reserve(lathe_ahac_net *net, int64_t rows, lathe_error *error);
void lathe_ahac_net_free(lathe_ahac_net *net);
lathe_array lathe_ahac_net_training_state(const lathe_ahac_net *net);
/* With the names of the matching torch.nn.Sequential. */
void lathe_ahac_net_name_weights(const lathe_ahac_net *net, lathe_state *state);

/* x is [rows, in], and is remembered from row `first` on. Returns [rows, out]. */
const double *lathe_ahac_net_forward(lathe_ahac_net *net, const double *x, int64_t first,
                                     int64_t rows);
/* From the gradient in those outputs. Adds to `gradient` if `learning`, and sets dx if given. */
void lathe_ahac_net_backward(lathe_ahac_net *net, const double *x, int64_t first, int64_t rows,
                             const double *dy, bool learning, double *dx);

typedef struct {
    double rate, beta1, beta2, clip; /* clip may be infinite */
} lathe_ahac_adam;

/* Uses and clears `gradient`, and returns its norm. One that is not finite changes nothing. */
double lathe_ahac_net_update(lathe_ahac_net *net, lathe_ahac_adam adam);

#endif
