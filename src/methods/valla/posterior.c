#include "methods/valla/posterior.h"

#include "numeric/linalg.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

#include <math.h>
#include <string.h>

static lathe_tensor *identity(lathe_context *context, int64_t size) {
    lathe_tensor *matrix = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(size, size));
    if (matrix->count)
        lathe_set_identity(size, matrix->data);
    return matrix;
}

bool lathe_valla_posterior_make(lathe_context *context, lathe_valla_posterior *posterior,
                                lathe_tensor *z, lathe_tensor *z_class, lathe_tensor *l,
                                double prior_std, double noise_var) {
    lathe_parameters *all = &posterior->parameters;
    posterior->z = lathe_parameters_add(context, all, NULL, "z", z);
    posterior->l =
        lathe_parameters_add(context, all, NULL, "l", l ? l : identity(context, z->shape[0]));
    posterior->log_prior_std =
        lathe_parameters_add(context, all, NULL, "log_prior_std",
                             lathe_tensor_scalar(context, LATHE_F64, log(prior_std)));
    posterior->log_noise_var =
        lathe_parameters_add(context, all, NULL, "log_noise_var",
                             lathe_tensor_scalar(context, LATHE_F64, log(noise_var)));
    posterior->z_class = lathe_tensor_own(context, z_class);
    return lathe_ok(context);
}

void lathe_valla_posterior_free(lathe_valla_posterior *posterior) {
    lathe_parameters_free(&posterior->parameters);
    lathe_tensor_free(posterior->z_class);
    *posterior = (lathe_valla_posterior){0};
}

/* R = chol(I + S)^-1, so that H^-1 = R^T R for H = I + S, where S = L^T Kz L. Since
 * tr(Kz T) = M - tr H^-1, R also gives the KL, which is NaN if there is no such R. */
static lathe_tensor *inverse_root(lathe_context *context, lathe_tensor *s, double *kl) {
    int64_t m = s->shape[0];
    lathe_tensor *root = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(m, m), s->data);
    double *r = root->data, half_logdet = 0;
    *kl = NAN;
    if (!lathe_ok(context))
        return root;
    for (int64_t i = 0; i < m; i++)
        r[i * m + i] += 1;
    if (!lathe_cholesky(m, r))
        return root;
    for (int64_t i = 0; i < m; i++)
        half_logdet += log(r[i * m + i]);
    lathe_triangular_invert(m, r);
    *kl =
        fmax(0, half_logdet + (lathe_kernels_of(LATHE_F64)->sum_squares(m * m, r) - (double)m) / 2);
    return root;
}

typedef struct {
    lathe_tensor *root, *white; /* R, and P R^T */
} saved_factors;

/* With U = P H^-1, g the gradient in each row's number and w that in the KL:
 *     dP = 2 diag(g) U,      dH = -U^T diag(g) U + w (H^-1 - H^-2) / 2. */
static void explain_backward(lathe_context *context, const lathe_backward *at) {
    const saved_factors *saved = at->saved;
    int64_t rows = saved->white->shape[0], m = saved->white->shape[1];
    double w = lathe_tensor_at(at->gradient, rows);
    lathe_tensor *g = lathe_op_reshape(context, lathe_op_slice(context, at->gradient, 0, 0, rows),
                                       LATHE_SHAPE(rows, 1));
    lathe_tensor *u = lathe_op_matmul(context, saved->white, saved->root);
    lathe_tensor *d_p = lathe_op_mul(context, u, lathe_op_scale(context, g, 2));
    lathe_tensor *inverse =
        lathe_op_matmul_transposed(context, saved->root, saved->root, true, false);
    lathe_tensor *d_h = lathe_op_scale(context, inverse, w / 2);
    if (!lathe_ok(context))
        return;
    lathe_dgemm(false, false, m, m, m, -w / 2, inverse->data, m, inverse->data, m, 1, d_h->data, m);
    lathe_dgemm(true, false, m, m, rows, -0.5, u->data, m, d_p->data, m, 1, d_h->data, m);
    at->gradients[0] = d_p;
    at->gradients[1] = d_h;
}

/* For P = Kxz L [rows, M] and S: [rows + 1], which is diag(P H^-1 P^T), the variance that the
 * inducing points explain, and then the KL. */
static lathe_tensor *explain(lathe_context *context, lathe_tensor *p, lathe_tensor *s) {
    static const lathe_op op = {"valla_explain", explain_backward, .first_order = true};
    double kl;
    saved_factors saved = {.root = inverse_root(context, s, &kl)};
    saved.white = lathe_valla_dots(context, lathe_tensor_detach(context, p), saved.root);
    lathe_tensor *parts[] = {lathe_valla_outer(context, saved.white, false),
                             lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(1), kl)};
    return lathe_record_op(context, &op, lathe_op_concat(context, 2, parts, 0), LATHE_TENSORS(p, s),
                           &saved, sizeof saved);
}

/* The sum of -e_n. The alpha form is written so that it stays exact as alpha nears 0:
 *     -2 e = log(2 pi s2) + (y - f)^2 / (s2 + alpha V) + log(1 + alpha V / s2) / alpha. */
static lathe_tensor *gaussian_cost(lathe_context *context, lathe_tensor *miss, lathe_tensor *v,
                                   lathe_tensor *log_noise, double alpha) {
    lathe_tensor *noise = lathe_op_exp(context, log_noise), *spread = noise;
    lathe_tensor *width = lathe_op_div(context, v, noise);
    if (alpha > 0) {
        spread = lathe_op_add(context, noise, lathe_op_scale(context, v, alpha));
        width = lathe_op_scale(
            context, lathe_op_log1p(context, lathe_op_scale(context, width, alpha)), 1 / alpha);
    }
    lathe_tensor *fit = lathe_op_div(context, lathe_op_square(context, miss), spread);
    lathe_tensor *each = lathe_op_add(context, lathe_op_add(context, fit, width),
                                      lathe_op_shift(context, log_noise, log(2 * M_PI)));
    return lathe_op_scale(context, lathe_op_sum(context, each, LATHE_ALL_AXES, false), 0.5);
}

static lathe_tensor *class_cost(lathe_context *context, lathe_tensor *f, lathe_tensor *v,
                                lathe_tensor *labels) {
    lathe_tensor *log_p = lathe_op_gather(context, lathe_valla_probit(context, f, v),
                                          lathe_op_reshape(context, labels, LATHE_SHAPE(-1, 1)), 1);
    return lathe_op_neg(context, lathe_op_sum(context, log_p, LATHE_ALL_AXES, false));
}

static lathe_tensor *sandwich(lathe_context *context, lathe_tensor *left, lathe_tensor *middle,
                              lathe_tensor *right) {
    return lathe_op_matmul_transposed(context, left, lathe_op_matmul(context, middle, right), true,
                                      false);
}

lathe_tensor *lathe_valla_objective(lathe_context *context, const lathe_valla_model *model,
                                    const lathe_valla_posterior *posterior, lathe_valla_rows batch,
                                    int64_t all_rows, double alpha, double *kl) {
    lathe_valla_jacobian at =
        lathe_valla_linearise(context, model, batch.x, (lathe_valla_selection){0});
    lathe_valla_jacobian anchors = lathe_valla_linearise(
        context, model, posterior->z,
        (lathe_valla_selection){.chosen = posterior->z_class->data, .movable = true});
    /* The kernels are J J^T alone, and their s0^2 rides on L. */
    lathe_tensor *prior =
        lathe_op_exp(context, lathe_op_scale(context, posterior->log_prior_std, 2));
    lathe_tensor *l = lathe_op_mul(context, posterior->l, prior);
    lathe_tensor *both = explain(
        context, lathe_op_matmul(context, lathe_valla_kernel(context, &at, &anchors), l),
        sandwich(context, posterior->l, lathe_valla_kernel(context, &anchors, &anchors), l));
    int64_t rows = at.examples * at.each;
    lathe_tensor *explained = lathe_op_reshape(context, lathe_op_slice(context, both, 0, 0, rows),
                                               LATHE_SHAPE(at.examples, at.each));
    lathe_tensor *own = lathe_op_mul(context, lathe_valla_own_kernel(context, &at, false), prior);
    lathe_tensor *v = lathe_op_relu(context, lathe_op_sub(context, own, explained));
    lathe_tensor *cost = model->likelihood == LATHE_VALLA_GAUSSIAN
                             ? gaussian_cost(context, lathe_op_sub(context, batch.y, at.f), v,
                                             posterior->log_noise_var, alpha)
                             : class_cost(context, at.f, v, batch.y);
    *kl = lathe_tensor_at(both, rows);
    return lathe_op_add(context,
                        lathe_op_scale(context, cost, (double)all_rows / (double)at.examples),
                        lathe_op_slice(context, both, 0, rows, rows + 1));
}

double lathe_valla_step(lathe_context *context, const lathe_valla_model *model,
                        lathe_valla_posterior *posterior, lathe_optimizer *adam,
                        lathe_valla_rows rows, lathe_valla_step_settings settings, lathe_rng *rng,
                        double *kl) {
    lathe_arena_mark scope = lathe_scope_open(context);
    double *scales[] = {posterior->log_prior_std->data, posterior->log_noise_var->data};
    double before[] = {*scales[0], *scales[1]}, *l = posterior->l->data;
    lathe_valla_rows batch = lathe_valla_batch(context, rows, settings.batch, rng);
    double objective =
        lathe_optimizer_minimize(context, adam,
                                 lathe_valla_objective(context, model, posterior, batch,
                                                       rows.x->shape[0], settings.alpha, kl));
    /* Adam moves each number by its own gradient, so putting one back is the same as fixing it. */
    for (int i = 0; i < 2 && !settings.tune; i++)
        *scales[i] = before[i];
    for (int64_t m = posterior->l->shape[0], i = 0; i < m; i++)
        memset(l + i * m + i + 1, 0, (size_t)(m - i - 1) * sizeof *l);
    lathe_scope_close(context, scope);
    return objective;
}

/* `projection` is s0 R L^T. */
static lathe_tensor *covariance(lathe_context *context, const lathe_valla_belief *self,
                                const lathe_valla_jacobian *at, bool full) {
    lathe_tensor *white = lathe_valla_dots(context, lathe_valla_kernel(context, at, &self->anchors),
                                           self->projection);
    white = lathe_op_reshape(context, white, LATHE_SHAPE(at->examples, at->each, -1));
    return lathe_op_sub(context, lathe_valla_own_kernel(context, at, full),
                        lathe_valla_outer(context, white, full));
}

lathe_valla_belief lathe_valla_believe(lathe_context *context, const lathe_valla_model *model,
                                       const lathe_valla_posterior *posterior, double *kl) {
    lathe_valla_belief belief = {*model, exp(lathe_tensor_at(posterior->log_prior_std, 0)),
                                 exp(lathe_tensor_at(posterior->log_noise_var, 0)), covariance,
                                 .width = 3 * model->network->count * posterior->z->shape[0]};
    belief.anchors =
        lathe_valla_linearise_all(context, model, lathe_tensor_detach(context, posterior->z),
                                  (lathe_valla_selection){.chosen = posterior->z_class->data});
    lathe_tensor *l =
        lathe_op_scale(context, lathe_tensor_detach(context, posterior->l), belief.prior_std);
    double divergence;
    lathe_tensor *root = inverse_root(
        context,
        sandwich(context, l, lathe_valla_kernel(context, &belief.anchors, &belief.anchors), l),
        &divergence);
    if (isnan(divergence))
        lathe_fail(&context->error, LATHE_FAILED,
                   "the posterior's numbers are too large to factor; standardize the inputs, or "
                   "lower prior_std or lr");
    belief.projection = lathe_valla_dots(context, root, l);
    if (kl)
        *kl = divergence;
    return belief;
}
