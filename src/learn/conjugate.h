/* Conjugate gradients for A x = b, a step at a time, so that the caller owns the loop and its
 * state. A is symmetric and positive definite, and known only by its products. */
#ifndef LATHE_LEARN_CONJUGATE_H
#define LATHE_LEARN_CONJUGATE_H

#include <stdint.h>

/* All are [size]. They start at any x, with residual = direction = b - A x; `product` is
 * A direction. Returns the new |residual|, or NaN if A does not curve upwards along the direction,
 * and x is then of no use. The caller stops before the residual is zero. */
double lathe_conjugate_step(int64_t size, const double *product, double *x, double *residual,
                            double *direction);

#endif
