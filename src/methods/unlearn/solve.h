/* Solving (H + damping I) x = g from Hessian-vector products alone. */
#ifndef LATHE_UNLEARN_SOLVE_H
#define LATHE_UNLEARN_SOLVE_H

#include "methods/unlearn/objective.h"

typedef struct {
    double least, greatest;
} lathe_unlearn_spectrum;

/* The extreme eigenvalues after Lanczos steps, fully reorthogonalised. They lie inside the true
 * ones. NaN after a failure. */
lathe_unlearn_spectrum lathe_unlearn_lanczos(const lathe_unlearn_hessian *h, int64_t steps,
                                             lathe_rng *rng);
/* The largest top eigenvalue among ten batches. */
double lathe_unlearn_batch_top(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                               int64_t batch, lathe_rng *rng);

/* Term j of LiSSA, from 1: p = g + p - (H + damping I) p / scale. It starts at p = g, and p / scale
 * tends to x. A series that explodes is refused. */
bool lathe_unlearn_lissa_step(const lathe_unlearn_hessian *h, double damping, double scale,
                              int64_t j, const double *g, double *p);

/* One step of conjugate gradients, which start at x = 0 and residual = direction = g. Returns
 * |residual|, or NaN after refusing a matrix that is not positive definite. */
double lathe_unlearn_cg_step(const lathe_unlearn_hessian *h, double damping, double *x,
                             double *residual, double *direction);

#endif
