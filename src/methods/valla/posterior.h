/* VaLLA's posterior: a sparse Gaussian process around the network, with the kernel
 * k = s0^2 J J^T at M inducing inputs z. With H = I + L^T Kz L and T = L H^-1 L^T,
 *
 *     V(x) = k(x, x) - Kxz T Kxz^T,      KL = (logdet H - tr(Kz T)) / 2. */
#ifndef LATHE_VALLA_POSTERIOR_H
#define LATHE_VALLA_POSTERIOR_H

#include "methods/valla/belief.h"
#include "nn/optimizer.h"

/* Starts as {0}. End with lathe_valla_posterior_free, also after a failure. */
typedef struct {
    lathe_parameters parameters; /* owns these four */
    lathe_tensor *z, *l;         /* [M, inputs], and [M, M] lower triangular */
    lathe_tensor *log_prior_std, *log_noise_var;
    lathe_tensor *z_class; /* I64 [M]: the output that each z is tied to */
} lathe_valla_posterior;

/* Copies its arguments. A NULL `l` is the identity. */
bool lathe_valla_posterior_make(lathe_context *context, lathe_valla_posterior *posterior,
                                lathe_tensor *z, lathe_tensor *z_class, lathe_tensor *l,
                                double prior_std, double noise_var);
void lathe_valla_posterior_free(lathe_valla_posterior *posterior);

/* Training rows: x [N, inputs], and y as I64 [N] or [N, outputs]. */
typedef struct {
    lathe_tensor *x, *y;
} lathe_valla_rows;

lathe_valla_rows lathe_valla_pick(lathe_context *context, lathe_valla_rows rows,
                                  lathe_tensor *indices);
/* Fills z [M, inputs] with k-means centres, within each class if there are classes, and z_class.
 * With as many points as rows, they are the rows. */
void lathe_valla_place(lathe_context *context, const lathe_valla_model *model,
                       lathe_valla_rows rows, lathe_rng *rng, lathe_tensor *z,
                       lathe_tensor *z_class);

/* `size` of the rows, each as likely as any other, at a cost that does not grow with their number.
 */
lathe_valla_rows lathe_valla_batch(lathe_context *context, lathe_valla_rows rows, int64_t size,
                                   lathe_rng *rng);

/* -(N / B) sum e_n + KL for a batch of N rows, differentiable once in the parameters. It is NaN if
 * H cannot be factored. */
lathe_tensor *lathe_valla_objective(lathe_context *context, const lathe_valla_model *model,
                                    const lathe_valla_posterior *posterior, lathe_valla_rows batch,
                                    int64_t all_rows, double alpha, double *kl);

typedef struct {
    int64_t batch;
    double alpha;
    bool tune; /* prior_std and noise_var move too */
} lathe_valla_step_settings;

/* One step of `adam`, which is over the posterior's parameters. Returns the objective before it. */
double lathe_valla_step(lathe_context *context, const lathe_valla_model *model,
                        lathe_valla_posterior *posterior, lathe_optimizer *adam,
                        lathe_valla_rows rows, lathe_valla_step_settings settings, lathe_rng *rng,
                        double *kl);

/* `kl` may be NULL. */
lathe_valla_belief lathe_valla_believe(lathe_context *context, const lathe_valla_model *model,
                                       const lathe_valla_posterior *posterior, double *kl);

#endif
