/* Logistic regression with an L1 penalty, for one class against the rest. With y = +1 or -1, the
 * weights and intercept minimise
 *
 *     sum over rows of c log(1 + exp(-y (x . weights + intercept))) + penalty |weights|_1
 *
 * where c = rows / (2 x the rows on that side) balances the two sides. A penalty of 1 is
 * scikit-learn's C = 1. The features are used as they are, so standardise them first. */
#ifndef LATHE_LEARN_LASSO_H
#define LATHE_LEARN_LASSO_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    int64_t rows, features;
    const float *x;        /* [rows, features] */
    const int64_t *labels; /* [rows] */
    double penalty;
    const atomic_bool *cancel; /* may be NULL */
} lathe_lasso;

/* `weights` gets features + 1 numbers, the last of which is the intercept. That is infinite if one
 * side has no rows. */
bool lathe_lasso_fit(const lathe_lasso *problem, int64_t positive, double *weights,
                     lathe_error *error);
/* The log odds of the class. */
double lathe_lasso_score(int64_t features, const double *weights, const float *row);

#endif
