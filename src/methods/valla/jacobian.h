/* A network's Jacobian in its weights, kept layer by layer in factors. The shared autograd gives
 * D = df / d(a layer's output); with the layer's input a, a linear layer's part of a row of J is
 * D a^T, which is never formed. Everything is a float64 temporary of the open scope. */
#ifndef LATHE_VALLA_JACOBIAN_H
#define LATHE_VALLA_JACOBIAN_H

#include "nn/network.h"
#include "tensor/op.h"

typedef enum {
    LATHE_VALLA_GAUSSIAN,
    LATHE_VALLA_SOFTMAX,
    LATHE_VALLA_BERNOULLI, /* one logit f, which stands for the pair (0, f) */
} lathe_valla_likelihood;

typedef struct {
    const lathe_network *network;
    lathe_valla_likelihood likelihood;
    int first; /* the weights of modules before this one count as certain */
} lathe_valla_model;

/* One layer's columns of J, in the order [out, in], where `in` ends with a 1 if there is a bias. */
typedef struct {
    int64_t out, in, positions; /* a linear layer has one position */
    lathe_tensor *a;            /* [examples x positions, in] */
    lathe_tensor *d;            /* [examples, each, positions x out] */
    lathe_tensor *g;            /* [examples, each, out x in]; NULL with one position */
} lathe_valla_block;

/* J has `each` rows for every example. After a failure it has no blocks. */
typedef struct {
    int64_t examples, each;
    lathe_tensor *f; /* [examples, outputs] */
    lathe_valla_block *blocks;
    int count;
} lathe_valla_jacobian;

/* Which rows. {0} is one for every output. */
typedef struct {
    const int64_t *chosen; /* [examples]: only this output's */
    bool weighted; /* those of Lam^1/2 J, whose Gram matrix is the curvature at a noise_var of 1 */
    bool movable;  /* the factors can be differentiated in x */
} lathe_valla_selection;

lathe_valla_jacobian lathe_valla_linearise(lathe_context *context, const lathe_valla_model *model,
                                           lathe_tensor *x, lathe_valla_selection rows);
/* The same for many examples, a part at a time. It keeps no `f`, and of a convolution only `g`. */
lathe_valla_jacobian lathe_valla_linearise_all(lathe_context *context,
                                               const lathe_valla_model *model, lathe_tensor *x,
                                               lathe_valla_selection rows);

bool lathe_valla_counts(const lathe_valla_model *model, int module); /* are its weights in J? */
int64_t lathe_valla_columns(const lathe_valla_model *model);         /* P */
/* How many examples to take at a time, if each needs `extra` numbers beside its Jacobian. */
int64_t lathe_valla_part_size(const lathe_valla_model *model, int64_t extra);
/* Rows first .. first + size - 1 of x, or as many as it has. */
lathe_tensor *lathe_valla_part(lathe_context *context, lathe_tensor *x, int64_t first,
                               int64_t size);

/* Products. Below, B is `examples` and K is `each`. */

/* J_left J_right^T: [B K, B' K']. */
lathe_tensor *lathe_valla_kernel(lathe_context *context, const lathe_valla_jacobian *left,
                                 const lathe_valla_jacobian *right);
/* F F^T for each example of F [B, K, any]: its diagonal [B, K], or with `full` all [B, K, K]. */
lathe_tensor *lathe_valla_outer(lathe_context *context, lathe_tensor *factor, bool full);
/* The same of J itself. */
lathe_tensor *lathe_valla_own_kernel(lathe_context *context, const lathe_valla_jacobian *jacobian,
                                     bool full);
lathe_tensor *lathe_valla_explicit(lathe_context *context,
                                   const lathe_valla_jacobian *jacobian); /* [B K, P] */
/* J v for each row of `directions` [S, P]: [B, K, S]. */
lathe_tensor *lathe_valla_push(lathe_context *context, const lathe_valla_jacobian *jacobian,
                               lathe_tensor *directions);
/* J^T u for each of the S columns of `weights` [B, K, S]: [S, P]. */
lathe_tensor *lathe_valla_pull(lathe_context *context, const lathe_valla_jacobian *jacobian,
                               lathe_tensor *weights);

/* a b^T */
static inline lathe_tensor *lathe_valla_dots(lathe_context *context, lathe_tensor *a,
                                             lathe_tensor *b) {
    return lathe_op_matmul_transposed(context, a, b, false, true);
}

/* Adds to a total that starts as NULL. */
static inline lathe_tensor *lathe_valla_sum(lathe_context *context, lathe_tensor *total,
                                            lathe_tensor *term) {
    return total ? lathe_op_add(context, total, term) : term;
}

#endif
