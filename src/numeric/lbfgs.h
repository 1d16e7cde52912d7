/* Quasi-Newton minimisation of a function with a known gradient, with optional bounds.
 *
 * It is L-BFGS with a weak Wolfe line search, which also copes with kinks such as Huber's. With
 * bounds, unknowns that the gradient presses against one are held, the direction is found among the
 * others, and the line search follows its projection into the box. A problem without bounds and
 * with no more unknowns than `memory` keeps the whole inverse Hessian (plain BFGS): that is cheaper
 * there, and forgets nothing of a long flat valley.
 *
 * Debian's L-BFGS-B is not used because one of its iterations costs several times a small
 * objective, and it writes to standard output. Any thread may call this; it shares nothing. */
#ifndef LATHE_NUMERIC_LBFGS_H
#define LATHE_NUMERIC_LBFGS_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

/* Returns f(x) and fills `gradient`. A value that is not finite makes the search step back. */
typedef double lathe_objective(void *context, const double *x, double *gradient);

typedef struct {
    lathe_objective *f;
    void *context;
    int64_t size;
    const double *low, *high;  /* [size] either may be NULL, and entries may be infinite */
    int memory;                /* pairs of steps and gradient changes kept; 0 means 10 */
    int64_t iterations;        /* at most; 0 means 15000 */
    double value_tolerance;    /* ends once a step gains no more than this share of |f| */
    double gradient_tolerance; /* ends once no free unknown has a steeper slope */
    const atomic_bool *cancel; /* may be NULL */
} lathe_lbfgs;

typedef struct {
    double value; /* not finite only if it was so at the start */
    int64_t iterations, evaluations;
    bool converged; /* a tolerance was met, or rounding leaves no way down */
} lathe_descent;

/* Moves `x` from a start to the least point found. False if memory ran out or it was cancelled. */
bool lathe_lbfgs_minimise(const lathe_lbfgs *problem, double *x, lathe_descent *descent,
                          lathe_error *error);

#endif
