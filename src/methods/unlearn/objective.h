/* F_S(w) = mean cross-entropy on the rows S + (decay / 2) |w|^2, and its derivatives, in float64.
 * w is the network's parameters; as a vector it is `size` doubles in their order. */
#ifndef LATHE_UNLEARN_OBJECTIVE_H
#define LATHE_UNLEARN_OBJECTIVE_H

#include "nn/network.h"
#include "nn/optimizer.h"

typedef struct {
    lathe_tensor *x, *y; /* [count, inputs], and I64 [count] */
    int64_t count;
} lathe_unlearn_rows;

typedef struct {
    lathe_context *context;
    lathe_network *network;
    double decay;
    int64_t size;
} lathe_unlearn_objective;

/* Temporaries, of zeros; NULL after a failure. */
double *lathe_unlearn_vector(lathe_context *context, int64_t count);
int64_t *lathe_unlearn_indices(lathe_context *context, int64_t count);

double lathe_unlearn_dot(int64_t size, const double *a, const double *b);
double lathe_unlearn_norm(int64_t size, const double *a);
double lathe_unlearn_distance(int64_t size, const double *a, const double *b);
void lathe_unlearn_add(int64_t size, double factor, const double *from, double *to);

void lathe_unlearn_get(const lathe_network *network, double *w);
void lathe_unlearn_put(lathe_network *network, const double *w);
/* Rescales the weights to `max_norm` if they are longer, and returns their norm. */
double lathe_unlearn_project(lathe_network *network, double max_norm);

lathe_unlearn_rows lathe_unlearn_pick(lathe_context *context, lathe_unlearn_rows rows,
                                      const int64_t *places, int64_t count);
/* `count` rows, with replacement. */
lathe_unlearn_rows lathe_unlearn_draw(lathe_context *context, lathe_unlearn_rows rows,
                                      int64_t count, lathe_rng *rng);

/* [rows, classes]; a single logit f is the pair (0, f). */
int64_t lathe_unlearn_classes(const lathe_network *network);
/* The logarithms of the class probabilities, [rows, classes]: a temporary, or NULL. */
double *lathe_unlearn_predict(const lathe_unlearn_objective *f, lathe_unlearn_rows rows);
/* The mean cross-entropy, without decay. With `rng`, in training mode. */
lathe_tensor *lathe_unlearn_loss(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                                 lathe_rng *rng);
/* Fills `gradient`, and returns the mean cross-entropy. */
double lathe_unlearn_gradient(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                              double *gradient);

/* The true Hessian at the network's present weights. If the rows are few, it holds the graph of
 * their gradient for all its products, so it lasts until the open scope closes. */
typedef struct {
    const lathe_unlearn_objective *f;
    lathe_unlearn_rows rows;
    lathe_tensor **graph;
} lathe_unlearn_hessian;

lathe_unlearn_hessian lathe_unlearn_hessian_at(const lathe_unlearn_objective *f,
                                               lathe_unlearn_rows rows);
/* out = (H + damping I) v */
bool lathe_unlearn_product(const lathe_unlearn_hessian *h, double damping, const double *v,
                           double *out);

#endif
