/* The bound on |w' - w_retrained|, the noise that hides it, and the certificate that says so. */
#ifndef LATHE_UNLEARN_BOUND_H
#define LATHE_UNLEARN_BOUND_H

#include "run/config.h"

/* All doubles, so that a stage can keep it. What was not measured is NaN. */
typedef struct {
    double max_norm, damping, lambda_min, lambda_max; /* C, lam, and the spectrum of H */
    double lip_grad, lip_hess, grad_bound, rho;       /* L, M, G, and LiSSA's chance of failure */
    double n_params, lissa_steps;
} lathe_unlearn_constants;

typedef struct {
    double newton, lissa, total; /* infinite unless damping + lambda_min > 0; lissa is 0 for cg */
    double steps_needed;         /* by LiSSA's term */
    bool vacuous;
} lathe_unlearn_bound;

lathe_unlearn_constants lathe_unlearn_constants_of(const lathe_config *config);
lathe_unlearn_bound lathe_unlearn_bound_of(const lathe_unlearn_constants *c, bool lissa);

double lathe_unlearn_epsilon(double bound, double sigma, double delta);
/* The key `sigma`, or the least that gives the key `epsilon`. */
double lathe_unlearn_sigma(const lathe_config *config, double bound);
/* The paper's, which is valid only for epsilon <= 1. */
double lathe_unlearn_sigma_classical(double bound, double epsilon, double delta);
bool lathe_unlearn_refuse_damping(lathe_error *error, double damping, double lambda_min);

/* A new certificate for one release. `precision` is the sum of 1 / sigma^2 over all the copies
 * that are published, this one included. */
lathe_json *lathe_unlearn_certificate(const lathe_config *config, const lathe_unlearn_constants *c,
                                      double bound, double sigma, double precision);
/* Records a precondition; `held` is 1, 0, or NaN if nothing can check it. */
void lathe_unlearn_precondition(lathe_json *certificate, const char *name, double held,
                                const char *meaning);
char *lathe_unlearn_certificate_text(const lathe_json *certificate);

#endif
