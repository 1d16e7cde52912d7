/* The baselines: other ways to the posterior of the linearised network. Throughout, G is the
 * curvature sum_n J_n^T Lam_n J_n at a noise_var of 1, and the `ratio` is prior_std^2 / noise_var,
 * so that the precision of the weights is (I + ratio G) / prior_std^2. */
#ifndef LATHE_VALLA_LAPLACE_H
#define LATHE_VALLA_LAPLACE_H

#include "methods/valla/posterior.h"
#include "tensor/loop.h"

typedef struct {
    lathe_valla_model model;
    lathe_valla_rows train;
    lathe_valla_rows fitting, validation; /* `train` in two; the second has a NULL x if empty */
    double mse;                           /* of the network on `train` */
    double prior_std, noise_var;          /* used as they are unless `tune` */
    bool tune;
    int64_t ella_samples, ella_rank, sampled_draws, sampled_steps;
    lathe_tensor *z;      /* for valla_opt */
    lathe_strings *notes; /* gets warnings; may be NULL */
} lathe_valla_problem;

/* Each passes over the rows in one loop of steps, and keeps its sums in it. If the loop is cut
 * short or the context fails, the belief is not to be used. */
typedef lathe_valla_belief lathe_valla_baseline(lathe_context *context, const lathe_loop *loop,
                                                const lathe_valla_problem *problem);
lathe_valla_baseline lathe_valla_map, lathe_valla_lla, lathe_valla_last, lathe_valla_diag,
    lathe_valla_kron, lathe_valla_ella, lathe_valla_opt, lathe_valla_sampled;

#define LATHE_VALLA_BASELINES "map,lla,diag,kron,last,ella,valla_opt,sampled"

lathe_valla_baseline *lathe_valla_baseline_named(const char *name); /* or NULL */
enum { LATHE_VALLA_LARGEST_MATRIX = 8000 }; /* rows, of one that a baseline factors */
/* Refuses a baseline that does not suit the problem, such as one that is too large. */
bool lathe_valla_baseline_suits(const char *name, const lathe_valla_problem *problem,
                                lathe_error *error);

/* What the baselines share. */

/* The model in which only the last linear layer is uncertain; `first` is -1 if there is none. */
lathe_valla_model lathe_valla_last_layer(const lathe_valla_model *model);
/* A belief with the problem's own prior_std and noise_var, and no covariance yet. */
lathe_valla_belief lathe_valla_belief_for(const lathe_valla_problem *problem);
double lathe_valla_ratio(const lathe_valla_belief *belief);
double lathe_valla_squared_weights(const lathe_valla_model *model);
/* Sets prior_std and noise_var to maximise the Laplace evidence, given the eigenvalues of G.
 * `untouched` is the part of tr G that they leave out, which the variational bound charges for. */
void lathe_valla_maximise_evidence(const lathe_valla_problem *problem, lathe_valla_belief *belief,
                                   const lathe_tensor *eigenvalues, double untouched);

/* Calls `add` with the weighted Jacobian of `size` rows of x at each step.
 * False if the loop was cut short. */
bool lathe_valla_pass(lathe_context *context, const lathe_loop *loop,
                      const lathe_valla_model *model, lathe_tensor *x, int64_t size,
                      void (*add)(lathe_context *context, const lathe_valla_jacobian *part,
                                  void *sums),
                      void *sums);
/* Zeros that the loop keeps under NAME and a number. */
lathe_tensor *lathe_valla_kept_zeros(lathe_context *context, const lathe_loop *loop,
                                     const char *name, int number, int64_t rows, int64_t columns);
/* Adds rows^T rows to `gram`. Only its lower triangle is to be read. */
void lathe_valla_add_gram(lathe_context *context, lathe_tensor *gram, lathe_tensor *rows);
/* The `count` greatest eigenvalues of a matrix, from its lower triangle: rising, and never
 * negative. `vectors` may be NULL, and else gets a row for each. */
lathe_tensor *lathe_valla_eigen(lathe_context *context, lathe_tensor *matrix, int64_t count,
                                lathe_tensor **vectors);
/* The kernel of rows with themselves, built a band at a time; only its lower triangle is set. */
lathe_tensor *lathe_valla_gram(lathe_context *context, const lathe_valla_jacobian *rows);

#endif
