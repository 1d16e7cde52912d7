/* The prediction loss of one query, through a sort that has a gradient (NeuralSort).
 *
 * r[j] is minus the squared distance to prototype j, of n. For the ranks i = 1 .. k,
 *
 *     P[i] = softmax over j of ((n + 1 - 2i) r[j] - sum over l of |r[j] - r[l]|) / tau
 *     loss = k - sum over i and j of P[i][j] [prototype j has the query's label]
 *
 * As tau falls to 0, P[i] picks the i-th nearest prototype. */
#ifndef LATHE_METHODS_PROTOGATE_SOFT_SORT_H
#define LATHE_METHODS_PROTOGATE_SOFT_SORT_H

#include <stdint.h>

typedef struct {
    int64_t count, k; /* a k above the count means the count */
    double tau;
    const int64_t *labels; /* [count] */
    float *work;           /* [k + 2, count]; its first k rows are left holding P */
} lathe_protogate_sort;

/* `slope` [count], unless NULL, gets the loss's gradient at r. */
double lathe_protogate_sort_loss(const lathe_protogate_sort *sort, const float *r, int64_t label,
                                 float *slope);

#endif
