/* `lla` and `last`: the exact posterior of the linearised network, over its weights or over its
 * training outputs, whichever are fewer. `factor` is the Cholesky factor of I + ratio G. */
#include "methods/valla/laplace.h"

#include "numeric/linalg.h"
#include "tensor/blas.h"

#include <math.h>

static bool is_one_linear_layer(const lathe_valla_model *model) {
    int layers = 0;
    for (int i = 0; i < model->network->count; i++)
        if (lathe_valla_counts(model, i))
            layers += model->network->modules[i].kind == LATHE_MODULE_LINEAR ? 1 : 2;
    return layers == 1;
}

static void add_rows(lathe_context *context, const lathe_valla_jacobian *part, void *gram) {
    lathe_valla_add_gram(context, gram, lathe_valla_explicit(context, part));
}

/* One linear layer has G = sum_n (D^T Lam D) (x) a a^T, so its Jacobian is never built. */
static void add_layer(lathe_context *context, const lathe_valla_jacobian *part, void *sums) {
    const lathe_valla_block *block = part->blocks;
    int64_t rows = part->examples, in = block->in, columns = block->out * in;
    lathe_tensor *gram = sums, *a = lathe_op_reshape(context, block->a, LATHE_SHAPE(rows, 1, in));
    lathe_tensor *curvature = lathe_op_matmul_transposed(context, block->d, block->d, true, false);
    for (int64_t o = 0; o < block->out; o++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *column = lathe_op_slice(context, curvature, 2, o, o + 1);
        lathe_tensor *right =
            lathe_op_mul(context, lathe_op_slice(context, column, 1, 0, o + 1), a);
        if (lathe_ok(context))
            lathe_dgemm(true, false, in, (o + 1) * in, rows, 1, a->data, in, right->data,
                        (o + 1) * in, 1, (double *)gram->data + o * in * columns, columns);
        lathe_scope_close(context, scope);
    }
}

/* Spoils `rows`. */
static lathe_tensor *whitened_outer(lathe_context *context, const lathe_valla_belief *self,
                                    const lathe_valla_jacobian *at, lathe_tensor *rows, bool full) {
    if (lathe_ok(context))
        lathe_triangular_solve(self->factor->shape[0], self->factor->data, rows->shape[0],
                               rows->data);
    return lathe_valla_outer(
        context, lathe_op_reshape(context, rows, LATHE_SHAPE(at->examples, at->each, -1)), full);
}

static lathe_tensor *over_weights(lathe_context *context, const lathe_valla_belief *self,
                                  const lathe_valla_jacobian *at, bool full) {
    return whitened_outer(context, self, at, lathe_valla_explicit(context, at), full);
}

/* Here `factor` has been inverted. */
static lathe_tensor *over_one_layer(lathe_context *context, const lathe_valla_belief *self,
                                    const lathe_valla_jacobian *at, bool full) {
    return lathe_valla_outer(context, lathe_valla_push(context, at, self->factor), full);
}

/* By Woodbury's identity, with the training rows' kernel in the place of G. */
static lathe_tensor *over_outputs(lathe_context *context, const lathe_valla_belief *self,
                                  const lathe_valla_jacobian *at, bool full) {
    lathe_tensor *explained =
        whitened_outer(context, self, at, lathe_valla_kernel(context, at, &self->anchors), full);
    return lathe_op_sub(context, lathe_valla_own_kernel(context, at, full),
                        lathe_op_scale(context, explained, lathe_valla_ratio(self)));
}

static void factor(lathe_context *context, const lathe_valla_problem *problem,
                   lathe_valla_belief *belief) {
    int64_t n = belief->factor->shape[0];
    if (problem->tune)
        lathe_valla_maximise_evidence(problem, belief,
                                      lathe_valla_eigen(context, belief->factor, n, NULL), 0);
    if (!lathe_ok(context))
        return;
    double *matrix = belief->factor->data, ratio = lathe_valla_ratio(belief);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++)
            matrix[i * n + j] = ratio * matrix[i * n + j] + (i == j);
    if (!lathe_cholesky(n, matrix))
        lathe_fail(&context->error, LATHE_FAILED,
                   "the curvature is too ill-conditioned to factor; standardize the inputs, lower "
                   "prior_std or raise noise_var");
}

static lathe_valla_belief exact(lathe_context *context, const lathe_loop *loop,
                                const lathe_valla_problem *problem, lathe_valla_model model) {
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    lathe_tensor *x = problem->train.x;
    int64_t columns = lathe_valla_columns(&model), outputs = model.network->outputs;
    belief.model = model;
    if (x->shape[0] * outputs < columns) {
        belief.anchors = lathe_valla_linearise_all(context, &model, x,
                                                   (lathe_valla_selection){.weighted = true});
        belief.factor = lathe_valla_gram(context, &belief.anchors);
        belief.covariance = over_outputs;
        belief.width = 2 * belief.anchors.count * x->shape[0] * outputs;
        factor(context, problem, &belief);
        return belief;
    }
    bool layer = is_one_linear_layer(&model);
    belief.factor = lathe_valla_kept_zeros(context, loop, "curvature", 0, columns, columns);
    belief.covariance = layer ? over_one_layer : over_weights;
    belief.width = 2 * columns;
    if (lathe_valla_pass(context, loop, &model, x,
                         lathe_valla_part_size(&model, belief.width * (layer ? 1 : outputs)),
                         layer ? add_layer : add_rows, belief.factor)) {
        factor(context, problem, &belief);
        if (layer && lathe_ok(context))
            lathe_triangular_invert(columns, belief.factor->data);
    }
    return belief;
}

lathe_valla_belief lathe_valla_lla(lathe_context *context, const lathe_loop *loop,
                                   const lathe_valla_problem *problem) {
    return exact(context, loop, problem, problem->model);
}

lathe_valla_belief lathe_valla_last(lathe_context *context, const lathe_loop *loop,
                                    const lathe_valla_problem *problem) {
    return exact(context, loop, problem, lathe_valla_last_layer(&problem->model));
}
