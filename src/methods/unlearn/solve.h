/* Solving (H + damping I) x = g from Hessian-vector products alone. */
#ifndef LATHE_UNLEARN_SOLVE_H
#define LATHE_UNLEARN_SOLVE_H

#include "methods/unlearn/objective.h"

typedef struct {
    double least, greatest;
} lathe_unlearn_spectrum;

/* Lanczos's method, fully reorthogonalised. It lasts until the open scope closes. */
typedef struct {
    int64_t steps, done;
    double *diagonal, *beside; /* [steps] */
    double *basis;             /* [steps + 1, size] */
    double length;             /* of the newest row of the basis */
} lathe_unlearn_lanczos;

lathe_unlearn_lanczos lathe_unlearn_lanczos_new(const lathe_unlearn_objective *f, int64_t steps,
                                                lathe_rng *rng);
/* Takes one product. False once there is none left to take, or after a failure. */
bool lathe_unlearn_lanczos_step(lathe_unlearn_lanczos *l, const lathe_unlearn_hessian *h);
/* Takes the remaining steps, and returns the extreme eigenvalues. They lie inside the true ones.
 * NaN after a failure. */
lathe_unlearn_spectrum lathe_unlearn_lanczos_finish(lathe_unlearn_lanczos *l,
                                                    const lathe_unlearn_hessian *h);
/* The top eigenvalue of one random batch. */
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
