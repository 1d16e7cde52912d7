/* Ridge regression: the weights and intercept that minimise
 *
 *     sum over rows of (y - x . weights - intercept)^2 + penalty |weights|^2
 *
 * The features are used as they are, so standardise them first if their units differ. */
#ifndef LATHE_LEARN_RIDGE_H
#define LATHE_LEARN_RIDGE_H

#include "base/error.h"

#include <stdint.h>

/* x is rows x features and y has a number a row. `weights` gets features + 1 numbers, the last of
 * which is the intercept. With a penalty above zero, constant and identical features are fine. */
bool lathe_ridge_fit(int64_t rows, int64_t features, const double *x, const double *y,
                     double penalty, double *weights, lathe_error *error);
double lathe_ridge_predict(int64_t features, const double *weights, const double *row);

#endif
