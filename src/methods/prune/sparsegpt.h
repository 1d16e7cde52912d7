/* SparseGPT (Frantar and Alistarh, 2023): removes weights column by column, and lets the weights to
 * their right make up for each loss. */
#ifndef LATHE_METHODS_PRUNE_SPARSEGPT_H
#define LATHE_METHODS_PRUNE_SPARSEGPT_H

#include "methods/prune/mask.h"
#include "tensor/context.h"

/* Starts as {0}. One serves all the matrices that share an input. */
typedef struct {
    int64_t size;
    float *values; /* [size, size]: the lower triangle of H, and once factorised, U */
    bool *dead;    /* the inputs that were always 0; set by factorising */
    double damp;   /* what factorising took */
} lathe_hessian;

/* H += factor x^T x, for x [tokens, size]. */
bool lathe_hessian_add(lathe_hessian *hessian, const float *x, int64_t tokens, int64_t size,
                       double factor, lathe_error *error);
/* U is the upper Cholesky factor of the inverse of H + damp mean(diag H) I. While that fails, the
 * damping grows tenfold. */
bool lathe_hessian_factorise(lathe_hessian *hessian, double damp, lathe_error *error);
void lathe_hessian_free(lathe_hessian *hessian);

/* Prunes w [rows, size] in place. The rule's `whole_matrix` plays no part. */
bool lathe_sparsegpt(lathe_context *context, const lathe_hessian *hessian,
                     const lathe_prune_rule *rule, float *w, int64_t rows);

#endif
