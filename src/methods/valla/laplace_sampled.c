/* `sampled`: sample-then-optimise. With w0 and eps standard normal, the minimiser of
 *
 *     |sqrt(ratio) Lam^1/2 J w - eps|^2 / 2 + |w - w0|^2 / 2
 *
 * is an exact draw of the linearised network's weights, in units of prior_std around the trained
 * ones. Conjugate gradients find all the draws side by side, one pass over the rows a step. V is
 * their mean square, so it tends to that of `lla`, with a relative error of sqrt(2 / draws).
 *
 * Tuning is MacKay's update of the evidence, with the number of well-determined weights taken from
 * the draws, as Antoran et al. (2023) do. */
#include "methods/valla/laplace.h"

#include "learn/conjugate.h"
#include "tensor/kernels.h"

#include <math.h>

enum { TUNING_ROUNDS = 6 };
/* The Hessian is at least I, so a gradient this short leaves a draw within 5% of a posterior
 * deviation of its minimiser, at every input. */
static const double CLOSE_ENOUGH = 0.05;

/* The search's place, as doubles, for the loop to keep. */
enum { PRIOR_STD, NOISE_VAR, ROUND, ITERATION, UNSETTLED, DONE, FIELDS };

typedef struct {
    lathe_context *context;
    const lathe_valla_problem *problem;
    lathe_rng rng;
    lathe_tensor *w, *residual, *direction; /* [draws, P] */
    double *place;
} search;

static double ratio_of(const search *self) {
    return self->place[PRIOR_STD] * self->place[PRIOR_STD] / self->place[NOISE_VAR];
}

/* With A = sqrt(ratio) Lam^1/2 J: v + A^T A v, less A^T eps if `perturbed`. `squares` gets the sum
 * of |A v|^2 over the draws. */
static lathe_tensor *hessian_times(const search *self, lathe_tensor *v, bool perturbed,
                                   double *squares) {
    lathe_context *context = self->context;
    const lathe_valla_model *model = &self->problem->model;
    lathe_tensor *x = self->problem->train.x;
    lathe_tensor *total = lathe_tensor_from(context, LATHE_F64, v->rank, v->shape, v->data);
    int64_t units = model->network->outputs;
    for (int i = 0; i < model->network->count; i++)
        units += lathe_valla_counts(model, i) ? model->network->modules[i].out : 0;
    int64_t size = lathe_valla_part_size(model, 2 * units * v->shape[0]);
    double root = sqrt(ratio_of(self));
    *squares = 0;
    for (int64_t first = 0; first < x->shape[0] && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_valla_jacobian part =
            lathe_valla_linearise(context, model, lathe_valla_part(context, x, first, size),
                                  (lathe_valla_selection){.weighted = true});
        lathe_tensor *miss = lathe_op_scale(context, lathe_valla_push(context, &part, v), root);
        *squares += lathe_tensor_item(context, lathe_op_dot(context, miss, miss));
        if (perturbed) {
            lathe_rng rng = lathe_rng_split(&self->rng, (uint64_t)first + 1);
            miss = lathe_op_sub(
                context, miss,
                lathe_tensor_normal(context, LATHE_F64, miss->rank, miss->shape, &rng, 1));
        }
        lathe_tensor_add_scaled(context, total, root, lathe_valla_pull(context, &part, miss));
        lathe_scope_close(context, scope);
    }
    return total;
}

/* Every round perturbs in the same way, so that it can start from the last one's draws. */
static void begin_round(const search *self) {
    lathe_context *context = self->context;
    lathe_rng rng = lathe_rng_split(&self->rng, 0);
    lathe_tensor *prior = lathe_tensor_normal(context, LATHE_F64, 2, self->w->shape, &rng, 1);
    double squares;
    lathe_tensor *downhill =
        lathe_op_sub(context, prior, hessian_times(self, self->w, true, &squares));
    lathe_tensor_assign(context, self->residual, downhill);
    lathe_tensor_assign(context, self->direction, downhill);
}

/* Returns the length of the longest gradient that is left. */
static double iterate(const search *self) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double squares, longest = 0;
    const double *bent = hessian_times(self, self->direction, false, &squares)->data;
    int64_t columns = self->w->shape[1];
    for (int64_t at = 0; at < self->w->count && lathe_ok(self->context); at += columns) {
        double *r = (double *)self->residual->data + at, *p = (double *)self->direction->data + at;
        double *w = (double *)self->w->data + at;
        if (f64->sum_squares(columns, r) < 1e-20)
            continue;
        longest = fmax(longest, lathe_conjugate_step(columns, bent + at, w, r, p));
    }
    return longest;
}

/* Returns whether the scales moved enough to draw again. */
static bool retune(const search *self) {
    const lathe_valla_problem *problem = self->problem;
    double squares, *place = self->place, targets = (double)problem->train.y->count;
    hessian_times(self, self->w, false, &squares);
    double determined = fmax(squares / (double)self->w->shape[0], 1e-6);
    double prior = sqrt(lathe_valla_squared_weights(&problem->model) / determined), noise = 1;
    if (problem->model.likelihood == LATHE_VALLA_GAUSSIAN)
        noise = problem->mse * targets / fmax(targets - determined, 1);
    if (!(prior > 0) ||
        fabs(log(prior / place[PRIOR_STD])) + fabs(log(noise / place[NOISE_VAR])) < 0.02)
        return false;
    place[PRIOR_STD] = prior;
    place[NOISE_VAR] = noise;
    return true;
}

static void advance(const search *self) {
    double *place = self->place;
    if (place[ITERATION] == 0)
        begin_round(self);
    place[UNSETTLED] = iterate(self) > CLOSE_ENOUGH;
    if (++place[ITERATION] < (double)self->problem->sampled_steps && place[UNSETTLED] != 0)
        return;
    place[ITERATION] = 0;
    place[DONE] = !(self->problem->tune && ++place[ROUND] < TUNING_ROUNDS && retune(self));
}

static lathe_tensor *covariance(lathe_context *context, const lathe_valla_belief *self,
                                const lathe_valla_jacobian *at, bool full) {
    return lathe_op_scale(
        context, lathe_valla_outer(context, lathe_valla_push(context, at, self->factor), full),
        1 / (double)self->factor->shape[0]);
}

lathe_valla_belief lathe_valla_sampled(lathe_context *context, const lathe_loop *loop,
                                       const lathe_valla_problem *problem) {
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    int64_t draws = problem->sampled_draws, columns = lathe_valla_columns(&problem->model);
    search self = {context, problem, .rng = loop->random_at(loop->owner, "sampled", 0)};
    self.w = lathe_valla_kept_zeros(context, loop, "draws", 0, draws, columns);
    self.residual = lathe_valla_kept_zeros(context, loop, "residual", 0, draws, columns);
    self.direction = lathe_valla_kept_zeros(context, loop, "direction", 0, draws, columns);
    self.place = lathe_valla_kept_zeros(context, loop, "place", 0, 1, FIELDS)->data;
    if (!lathe_ok(context))
        return belief;
    if (self.place[PRIOR_STD] == 0) {
        self.place[PRIOR_STD] = belief.prior_std;
        self.place[NOISE_VAR] = belief.noise_var;
    }
    int64_t steps = problem->sampled_steps * (problem->tune ? TUNING_ROUNDS : 1);
    for (int64_t step; loop->step(loop->owner, self.place[DONE] != 0 ? 0 : steps, &step);) {
        lathe_arena_mark scope = lathe_scope_open(context);
        advance(&self);
        lathe_scope_close(context, scope);
    }
    if (self.place[DONE] != 0 && self.place[UNSETTLED] != 0 && problem->notes)
        lathe_strings_add(problem->notes, "sampled: the draws had not settled when sampled_steps "
                                          "ran out, so its variances may be too small");
    belief.prior_std = self.place[PRIOR_STD];
    belief.noise_var = self.place[NOISE_VAR];
    belief.factor = self.w;
    belief.covariance = covariance;
    for (int i = 0; i < problem->model.network->count; i++)
        belief.width +=
            draws * problem->model.network->modules[i].out / problem->model.network->outputs;
    return belief;
}
