/* `diag` and `kron`. Both make each layer's G diagonal [out, in] in some basis: that of the weights
 * themselves, or the eigenvectors of the two Kronecker factors. */
#include "methods/valla/laplace.h"

/* A belief's `layers` has these for each block. */
enum { SPECTRUM, IN_AXES, OUT_AXES, SLOTS };

static void add_diagonal(lathe_context *context, const lathe_valla_jacobian *part, void *sums) {
    for (int64_t b = 0; b < part->count; b++) {
        const lathe_valla_block *block = &part->blocks[b];
        lathe_tensor *squares = lathe_op_sum(
            context, lathe_op_square(context, block->g ? block->g : block->d), 1, false);
        lathe_tensor *sum =
            block->g ? lathe_op_sum(context, squares, 0, false)
                     : lathe_op_matmul_transposed(context, squares,
                                                  lathe_op_square(context, block->a), true, false);
        lathe_tensor_add_scaled(context, ((lathe_tensor **)sums)[SLOTS * b + SPECTRUM], 1,
                                lathe_op_reshape(context, sum, LATHE_SHAPE(block->out, block->in)));
    }
}

static void add_factors(lathe_context *context, const lathe_valla_jacobian *part, void *sums) {
    for (int64_t b = 0; b < part->count; b++) {
        lathe_tensor **layer = (lathe_tensor **)sums + SLOTS * b;
        lathe_valla_add_gram(context, layer[IN_AXES], part->blocks[b].a);
        lathe_valla_add_gram(context, layer[OUT_AXES], part->blocks[b].d);
    }
}

/* x [..., width] in a basis, which is NULL for the weights' own. */
static lathe_tensor *turned(lathe_context *context, lathe_tensor *x, lathe_tensor *axes) {
    return axes ? lathe_op_linear(context, x, axes, NULL) : x;
}

/* F with F F^T the block's part of V. By now SPECTRUM holds the variances of the weights. */
static lathe_tensor *block_factor(lathe_context *context, const lathe_valla_jacobian *at,
                                  const lathe_valla_block *block, lathe_tensor *const *layer) {
    if (!block->g) {
        lathe_tensor *a = lathe_op_square(context, turned(context, block->a, layer[IN_AXES]));
        lathe_tensor *spread =
            lathe_op_sqrt(context, lathe_valla_dots(context, a, layer[SPECTRUM]));
        return lathe_op_mul(context, turned(context, block->d, layer[OUT_AXES]),
                            lathe_op_reshape(context, spread, LATHE_SHAPE(at->examples, 1, -1)));
    }
    lathe_tensor *g =
        turned(context, lathe_op_reshape(context, block->g, LATHE_SHAPE(-1, block->out, block->in)),
               layer[IN_AXES]);
    if (layer[OUT_AXES])
        g = lathe_op_matmul(context, layer[OUT_AXES], g);
    return lathe_op_reshape(context,
                            lathe_op_mul(context, g, lathe_op_sqrt(context, layer[SPECTRUM])),
                            LATHE_SHAPE(at->examples, at->each, -1));
}

static lathe_tensor *covariance(lathe_context *context, const lathe_valla_belief *self,
                                const lathe_valla_jacobian *at, bool full) {
    lathe_tensor *total = NULL;
    for (int64_t b = 0; b < at->count; b++) {
        lathe_tensor *factor = block_factor(context, at, &at->blocks[b], self->layers + SLOTS * b);
        total = lathe_valla_sum(context, total, lathe_valla_outer(context, factor, full));
    }
    return total ? total : lathe_poison();
}

/* Replaces both factors with their eigenvectors. A is a mean over `places`, and B a sum. */
static void diagonalise(lathe_context *context, lathe_tensor **layer, int64_t places) {
    lathe_tensor *in = layer[IN_AXES], *out = layer[OUT_AXES];
    in = lathe_valla_eigen(context, in, in->shape[0], &layer[IN_AXES]);
    out = lathe_valla_eigen(context, out, out->shape[0], &layer[OUT_AXES]);
    layer[SPECTRUM] = lathe_op_mul(context, lathe_op_reshape(context, out, LATHE_SHAPE(-1, 1)),
                                   lathe_op_scale(context, in, 1 / (double)places));
}

static lathe_valla_belief by_layers(lathe_context *context, const lathe_loop *loop,
                                    const lathe_valla_problem *problem, bool kronecker) {
    const lathe_valla_model *model = &problem->model;
    lathe_tensor *x = problem->train.x;
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    lathe_valla_jacobian sizes = lathe_valla_linearise(
        context, model, lathe_valla_part(context, x, 0, 1), (lathe_valla_selection){0});
    int64_t count = sizes.count;
    lathe_tensor **layers = lathe_scratch(context, (SLOTS + 1) * count, sizeof *layers);
    if (!lathe_ok(context))
        return belief;
    for (int64_t b = 0; b < count; b++) {
        int64_t in = sizes.blocks[b].in, out = sizes.blocks[b].out;
        lathe_tensor **layer = layers + SLOTS * b;
        layer[SPECTRUM] = layer[IN_AXES] = layer[OUT_AXES] = NULL;
        if (kronecker) {
            layer[IN_AXES] = lathe_valla_kept_zeros(context, loop, "a", (int)b, in, in);
            layer[OUT_AXES] = lathe_valla_kept_zeros(context, loop, "b", (int)b, out, out);
        } else {
            layer[SPECTRUM] = lathe_valla_kept_zeros(context, loop, "diagonal", (int)b, out, in);
        }
    }
    if (!lathe_valla_pass(context, loop, model, x, lathe_valla_part_size(model, 0),
                          kronecker ? add_factors : add_diagonal, layers))
        return belief;
    lathe_tensor **spectra = layers + SLOTS * count;
    for (int64_t b = 0; b < count; b++) {
        if (kronecker)
            diagonalise(context, layers + SLOTS * b, x->shape[0] * sizes.blocks[b].positions);
        spectra[b] = lathe_op_reshape(context, layers[SLOTS * b + SPECTRUM], LATHE_SHAPE(-1));
    }
    if (problem->tune)
        lathe_valla_maximise_evidence(problem, &belief,
                                      lathe_op_concat(context, sizes.count, spectra, 0), 0);
    for (int64_t b = 0; b < count; b++) {
        lathe_tensor **spectrum = &layers[SLOTS * b + SPECTRUM];
        lathe_tensor *gain = lathe_op_scale(context, *spectrum, lathe_valla_ratio(&belief));
        *spectrum = lathe_op_power(context, lathe_op_shift(context, gain, 1), -1);
    }
    belief.layers = layers;
    belief.covariance = covariance;
    return belief;
}

lathe_valla_belief lathe_valla_diag(lathe_context *context, const lathe_loop *loop,
                                    const lathe_valla_problem *problem) {
    return by_layers(context, loop, problem, false);
}

lathe_valla_belief lathe_valla_kron(lathe_context *context, const lathe_loop *loop,
                                    const lathe_valla_problem *problem) {
    return by_layers(context, loop, problem, true);
}
