/* `ella` and `valla_opt`: the exact posterior within the span Q of some rows Jz of the Jacobian.
 * With (e, U) the eigenpairs of Jz Jz^T, Q = Jz^T U e^-1/2, so the features J Q come from the
 * kernel alone. `projection` takes a kernel row to them, and `factor` has their posterior
 * deviations. */
#include "methods/valla/laplace.h"

#include <math.h>

enum { MOST_JUDGED_ROWS = 2000 };

static lathe_tensor *features(lathe_context *context, const lathe_valla_belief *self,
                              const lathe_valla_jacobian *at) {
    lathe_tensor *kernel = lathe_valla_kernel(context, at, &self->anchors);
    return lathe_op_reshape(context, lathe_valla_dots(context, kernel, self->projection),
                            LATHE_SHAPE(at->examples, at->each, -1));
}

static lathe_tensor *inside(lathe_context *context, const lathe_valla_belief *self,
                            const lathe_valla_jacobian *at, bool full) {
    return lathe_valla_outer(
        context, lathe_op_mul(context, features(context, self, at), self->factor), full);
}

/* Outside the span, the prior is left as it was. */
static lathe_tensor *everywhere(lathe_context *context, const lathe_valla_belief *self,
                                const lathe_valla_jacobian *at, bool full) {
    lathe_tensor *own = features(context, self, at);
    lathe_tensor *outside = lathe_op_sub(context, lathe_valla_own_kernel(context, at, full),
                                         lathe_valla_outer(context, own, full));
    return lathe_op_add(context, outside,
                        lathe_valla_outer(context, lathe_op_mul(context, own, self->factor), full));
}

static void span(lathe_context *context, lathe_valla_belief *belief, int64_t most) {
    int64_t rows = belief->anchors.examples * belief->anchors.each, first = 0;
    int64_t count = most < rows ? most : rows;
    lathe_tensor *vectors,
        *values = lathe_valla_eigen(context, lathe_valla_gram(context, &belief->anchors), count,
                                    &vectors);
    double greatest = lathe_tensor_at(values, count - 1);
    while (first < count - 1 && lathe_tensor_at(values, first) <= 1e-12 * greatest)
        first++;
    lathe_tensor *scales =
        lathe_op_power(context, lathe_op_clamp(context, values, 1e-300, INFINITY), -0.5);
    vectors = lathe_op_mul(context, vectors, lathe_op_reshape(context, scales, LATHE_SHAPE(-1, 1)));
    belief->projection = lathe_op_slice(context, vectors, 0, first, count);
    belief->width = 2 * belief->anchors.count * rows;
}

typedef struct {
    lathe_valla_belief *belief;
    lathe_tensor *gram, *trace; /* Q^T G Q, and tr G */
} curvature;

static void add_features(lathe_context *context, const lathe_valla_jacobian *part, void *sums) {
    const curvature *so_far = sums;
    lathe_valla_add_gram(context, so_far->gram, features(context, so_far->belief, part));
    lathe_tensor *own = lathe_valla_own_kernel(context, part, false);
    lathe_tensor_add_scaled(context, so_far->trace, 1,
                            lathe_op_sum(context, own, LATHE_ALL_AXES, true));
}

static bool sum_curvature(lathe_context *context, const lathe_loop *loop, lathe_tensor *x,
                          curvature *sums) {
    const lathe_valla_belief *belief = sums->belief;
    int64_t rank = belief->projection->shape[0];
    sums->gram = lathe_valla_kept_zeros(context, loop, "curvature", 0, rank, rank);
    sums->trace = lathe_valla_kept_zeros(context, loop, "trace", 0, 1, 1);
    int64_t size =
        lathe_valla_part_size(&belief->model, belief->width * belief->model.network->outputs);
    return lathe_valla_pass(context, loop, &belief->model, x, size, add_features, sums);
}

/* Turns the features so that the curvature is diagonal in them, and returns that diagonal. */
static lathe_tensor *align(lathe_context *context, lathe_valla_belief *belief, lathe_tensor *gram) {
    lathe_tensor *vectors, *values = lathe_valla_eigen(context, gram, gram->shape[0], &vectors);
    belief->projection = lathe_op_matmul(context, vectors, belief->projection);
    return values;
}

static lathe_tensor *deviations(lathe_context *context, const lathe_valla_belief *belief,
                                lathe_tensor *values) {
    lathe_tensor *gain = lathe_op_scale(context, values, lathe_valla_ratio(belief));
    return lathe_op_power(context, lathe_op_shift(context, gain, 1), -0.5);
}

/* The squared features [rows, outputs, rank] of the rows that judge the grid. */
static lathe_tensor *squared_features(lathe_context *context, const lathe_valla_belief *belief,
                                      lathe_tensor *x) {
    int64_t outputs = belief->model.network->outputs, rank = belief->projection->shape[0];
    int64_t size = lathe_valla_part_size(&belief->model, belief->width * outputs);
    lathe_tensor *all =
        lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(x->shape[0], outputs, rank));
    for (int64_t first = 0; first < x->shape[0] && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_valla_jacobian part = lathe_valla_linearise(context, &belief->model,
                                                          lathe_valla_part(context, x, first, size),
                                                          (lathe_valla_selection){0});
        lathe_tensor_assign(context, lathe_valla_part(context, all, first, size),
                            lathe_op_square(context, features(context, belief, &part)));
        lathe_scope_close(context, scope);
    }
    return all;
}

/* The NLL of one point of the grid. `at` has the rows' outputs, and no variance yet. */
static double judge(lathe_context *context, const lathe_valla_belief *trial, lathe_tensor *values,
                    lathe_tensor *squares, lathe_valla_prediction at, const lathe_tensor *y) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *spread = lathe_op_square(
        context, lathe_op_scale(context, deviations(context, trial, values), trial->prior_std));
    lathe_tensor *v = lathe_op_sum(context, lathe_op_mul(context, squares, spread), 2, false);
    at.variance = v->data;
    at.noise_var = trial->noise_var;
    if (at.classes)
        at.log_p =
            lathe_valla_probit(context,
                               lathe_tensor_from(context, LATHE_F64, v->rank, v->shape, at.mean), v)
                ->data;
    double nll = lathe_ok(context) ? lathe_valla_score(&at, y, NULL).nll : NAN;
    lathe_scope_close(context, scope);
    return nll;
}

/* Picks prior_std from 0.001 to 100, and noise_var from a quarter of the training error to 16 times
 * it, by the NLL of `rows`. */
static void search_grid(lathe_context *context, const lathe_valla_problem *problem,
                        const curvature *sums, lathe_valla_rows rows, lathe_rng *rng) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_valla_belief *best = sums->belief, trial = *best;
    rows = lathe_valla_batch(context, rows, MOST_JUDGED_ROWS, rng);
    lathe_tensor *values = align(context, &trial, sums->gram);
    lathe_tensor *squares = squared_features(context, &trial, rows.x);
    lathe_valla_prediction at;
    lathe_valla_predict(context, &(lathe_valla_belief){.model = trial.model}, rows.x, NULL, &at);
    double least = INFINITY;
    for (int i = -12; i <= 8; i++)
        for (int j = -4; j <= (at.classes ? -4 : 8); j++) {
            trial.prior_std = pow(10, i / 4.0);
            trial.noise_var = at.classes ? 1 : problem->mse * pow(2, j / 2.0);
            double nll = judge(context, &trial, values, squares, at, rows.y);
            if (nll < least) {
                least = nll;
                best->prior_std = trial.prior_std;
                best->noise_var = trial.noise_var;
            }
        }
    lathe_scope_close(context, scope);
}

/* Rows drawn without replacement, each at its true label. */
static lathe_valla_jacobian draw_anchors(lathe_context *context, const lathe_valla_problem *problem,
                                         lathe_rng *rng) {
    int64_t count = problem->train.x->shape[0], outputs = problem->model.network->outputs;
    lathe_tensor *order = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(count));
    lathe_rng_permutation(rng, order->data, order->count);
    lathe_valla_rows rows = lathe_valla_pick(
        context, problem->train, lathe_valla_part(context, order, 0, problem->ella_samples));
    int64_t *chosen = lathe_scratch(context, rows.x->shape[0], sizeof *chosen);
    for (int64_t n = 0; chosen && n < rows.x->shape[0]; n++)
        chosen[n] = (rows.y->dtype == LATHE_I64 ? ((int64_t *)rows.y->data)[n] : n) % outputs;
    return lathe_valla_linearise_all(context, &problem->model, rows.x,
                                     (lathe_valla_selection){.chosen = chosen});
}

lathe_valla_belief lathe_valla_ella(lathe_context *context, const lathe_loop *loop,
                                    const lathe_valla_problem *problem) {
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    lathe_rng rng = loop->random_at(loop->owner, "ella", 0);
    belief.anchors = draw_anchors(context, problem, &rng);
    span(context, &belief, problem->ella_rank);
    /* The rows that judge the grid join the curvature only afterwards. */
    bool held_out = problem->tune && problem->validation.x;
    curvature sums = {.belief = &belief}, rest = sums;
    if (!sum_curvature(context, loop, held_out ? problem->fitting.x : problem->train.x, &sums))
        return belief;
    if (problem->tune)
        search_grid(context, problem, &sums, held_out ? problem->validation : problem->train, &rng);
    lathe_plain_loop plain = {0};
    lathe_loop unsteered = lathe_loop_plain(&plain);
    if (held_out && sum_curvature(context, &unsteered, problem->validation.x, &rest))
        sums.gram = lathe_op_add(context, sums.gram, rest.gram);
    belief.factor = deviations(context, &belief, align(context, &belief, sums.gram));
    belief.covariance = inside;
    return belief;
}

lathe_valla_belief lathe_valla_opt(lathe_context *context, const lathe_loop *loop,
                                   const lathe_valla_problem *problem) {
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    belief.anchors =
        lathe_valla_linearise_all(context, &problem->model, problem->z, (lathe_valla_selection){0});
    span(context, &belief, INT64_MAX);
    curvature sums = {.belief = &belief};
    if (!sum_curvature(context, loop, problem->train.x, &sums))
        return belief;
    lathe_tensor *values = align(context, &belief, sums.gram);
    double spanned = lathe_tensor_item(context, lathe_op_sum(context, values, 0, false));
    if (problem->tune)
        lathe_valla_maximise_evidence(problem, &belief, values,
                                      fmax(0, lathe_tensor_at(sums.trace, 0) - spanned));
    belief.factor = deviations(context, &belief, values);
    belief.covariance = everywhere;
    return belief;
}
