#include "methods/valla/laplace.h"

#include "numeric/linalg.h"
#include "numeric/search.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

#include <inttypes.h>
#include <math.h>

enum { BAND = 256 };

lathe_valla_baseline *lathe_valla_baseline_named(const char *name) {
    static const struct {
        const char *name;
        lathe_valla_baseline *fit;
    } all[] = {{"map", lathe_valla_map},       {"lla", lathe_valla_lla},
               {"diag", lathe_valla_diag},     {"kron", lathe_valla_kron},
               {"last", lathe_valla_last},     {"ella", lathe_valla_ella},
               {"valla_opt", lathe_valla_opt}, {"sampled", lathe_valla_sampled}};
    for (size_t i = 0; i < LATHE_COUNT(all); i++)
        if (lathe_same(name, all[i].name))
            return all[i].fit;
    return NULL;
}

lathe_valla_model lathe_valla_last_layer(const lathe_valla_model *model) {
    lathe_valla_model last = *model;
    last.first = model->network->count - 1;
    while (last.first >= 0 && model->network->modules[last.first].kind != LATHE_MODULE_LINEAR)
        last.first--;
    return last;
}

static int64_t widest_factor(const lathe_valla_model *model) {
    double widest = 0;
    for (int i = 0; i < model->network->count; i++) {
        const lathe_module *module = &model->network->modules[i];
        if (lathe_valla_counts(model, i))
            widest = fmax(widest, fmax((double)module->out,
                                       (double)lathe_module_size(module) / (double)module->out));
    }
    return (int64_t)widest;
}

bool lathe_valla_baseline_suits(const char *name, const lathe_valla_problem *problem,
                                lathe_error *error) {
    bool last = lathe_same(name, "last");
    lathe_valla_model model = last ? lathe_valla_last_layer(&problem->model) : problem->model;
    int64_t outputs = model.network->outputs, size = 0;
    if (model.first < 0)
        return lathe_refuse(error, "methods: last needs a linear layer, and arch has none");
    if (last || lathe_same(name, "lla")) {
        size = (int64_t)fmin((double)lathe_valla_columns(&model),
                             (double)(problem->train.x->shape[0] * outputs));
    } else if (lathe_same(name, "kron")) {
        size = widest_factor(&model);
    } else if (lathe_same(name, "valla_opt")) {
        if (model.likelihood != LATHE_VALLA_GAUSSIAN)
            return lathe_refuse(error, "methods: valla_opt has a closed form only for regression "
                                       "(likelihood=gaussian)");
        size = problem->z->shape[0] * outputs;
    }
    return size <= LATHE_VALLA_LARGEST_MATRIX ||
           lathe_refuse(
               error,
               "methods: %s is too large here: it would factor a matrix of %" PRId64
               " rows, and the most is %d; leave it out, as in methods=map,diag,ella,valla",
               name, size, LATHE_VALLA_LARGEST_MATRIX);
}

lathe_valla_belief lathe_valla_belief_for(const lathe_valla_problem *problem) {
    bool gaussian = problem->model.likelihood == LATHE_VALLA_GAUSSIAN;
    return (lathe_valla_belief){problem->model, problem->prior_std,
                                .noise_var = gaussian ? problem->noise_var : 1};
}

double lathe_valla_ratio(const lathe_valla_belief *belief) {
    return belief->prior_std * belief->prior_std / belief->noise_var;
}

lathe_valla_belief lathe_valla_map(lathe_context *context, const lathe_loop *loop,
                                   const lathe_valla_problem *problem) {
    (void)context;
    (void)loop;
    lathe_valla_belief belief = lathe_valla_belief_for(problem);
    belief.prior_std = 0;
    if (problem->tune && problem->model.likelihood == LATHE_VALLA_GAUSSIAN)
        belief.noise_var = problem->mse;
    return belief;
}

double lathe_valla_squared_weights(const lathe_valla_model *model) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double total = 0;
    for (int i = 0; i < model->network->count; i++) {
        const lathe_module *module = &model->network->modules[i];
        if (!lathe_valla_counts(model, i))
            continue;
        total += f64->sum_squares(module->weight->count, module->weight->data);
        total += module->bias ? f64->sum_squares(module->bias->count, module->bias->data) : 0;
    }
    return total;
}

typedef struct {
    const lathe_tensor *eigenvalues;
    double untouched, weights;
    double targets,
        errors; /* how many numbers are fitted, and their squared error; 0 for classes */
} evidence;

/* For a given ratio, the best noise has a closed form. */
static double best_noise(const evidence *terms, double ratio) {
    return terms->targets > 0 ? (terms->errors + terms->weights / ratio) / terms->targets : 1;
}

/* -2 log evidence, less a constant. It is convex in the logarithm of the ratio. */
static double evidence_cost(void *context, double log_ratio) {
    const evidence *terms = context;
    double ratio = exp(log_ratio), cost = ratio * terms->untouched;
    for (int64_t i = 0; i < terms->eigenvalues->count; i++)
        cost += log1p(ratio * ((const double *)terms->eigenvalues->data)[i]);
    return cost + (terms->targets > 0 ? terms->targets * log(best_noise(terms, ratio))
                                      : terms->weights / ratio);
}

void lathe_valla_maximise_evidence(const lathe_valla_problem *problem, lathe_valla_belief *belief,
                                   const lathe_tensor *eigenvalues, double untouched) {
    evidence terms = {eigenvalues, untouched,
                      .weights = lathe_valla_squared_weights(&belief->model)};
    if (problem->model.likelihood == LATHE_VALLA_GAUSSIAN) {
        terms.targets = (double)problem->train.y->count;
        terms.errors = terms.targets * problem->mse;
    }
    double ratio = exp(lathe_minimise(evidence_cost, &terms, -40, 25, 1e-6).x);
    belief->noise_var = best_noise(&terms, ratio);
    belief->prior_std = sqrt(ratio * belief->noise_var);
}

bool lathe_valla_pass(lathe_context *context, const lathe_loop *loop,
                      const lathe_valla_model *model, lathe_tensor *x, int64_t size,
                      void (*add)(lathe_context *context, const lathe_valla_jacobian *part,
                                  void *sums),
                      void *sums) {
    int64_t steps = (x->shape[0] + size - 1) / size, step = -1;
    while (lathe_ok(context) && loop->step(loop->owner, steps, &step)) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_valla_jacobian part =
            lathe_valla_linearise(context, model, lathe_valla_part(context, x, step * size, size),
                                  (lathe_valla_selection){.weighted = true});
        if (lathe_ok(context))
            add(context, &part, sums);
        lathe_scope_close(context, scope);
    }
    return step >= steps && lathe_ok(context);
}

lathe_tensor *lathe_valla_kept_zeros(lathe_context *context, const lathe_loop *loop,
                                     const char *name, int number, int64_t rows, int64_t columns) {
    lathe_tensor *zeros = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(rows, columns), 0);
    char *whole = lathe_format("%s.%d", name, number);
    if (lathe_ok(context))
        loop->keep(loop->owner, whole, lathe_tensor_array(zeros));
    free(whole);
    return zeros;
}

void lathe_valla_add_gram(lathe_context *context, lathe_tensor *gram, lathe_tensor *rows) {
    int64_t n = gram->shape[0];
    for (int64_t first = 0; first < n && lathe_ok(context); first += BAND) {
        int64_t height = n - first < BAND ? n - first : BAND;
        lathe_dgemm(true, false, height, first + height, rows->count / n, 1,
                    (const double *)rows->data + first, n, rows->data, n, 1,
                    (double *)gram->data + first * n, n);
    }
}

lathe_tensor *lathe_valla_eigen(lathe_context *context, lathe_tensor *matrix, int64_t count,
                                lathe_tensor **vectors) {
    int64_t n = matrix->shape[0];
    lathe_tensor *values = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(n), 0);
    if (vectors)
        *vectors = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(count, n));
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *copy = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(n, n), matrix->data);
    if (lathe_ok(context) && (!isfinite(lathe_kernels_of(LATHE_F64)->sum(n * n, copy->data)) ||
                              !lathe_leading_eigen(n, copy->data, count, values->data,
                                                   vectors ? (*vectors)->data : NULL)))
        lathe_fail(&context->error, LATHE_FAILED,
                   "the curvature is too large to decompose; standardize the inputs");
    lathe_scope_close(context, scope);
    return lathe_op_relu(context, lathe_op_slice(context, values, 0, 0, count));
}

static lathe_valla_jacobian examples_of(lathe_context *context, const lathe_valla_jacobian *all,
                                        int64_t first, int64_t size) {
    lathe_valla_jacobian part = {size, all->each, NULL,
                                 lathe_scratch(context, all->count, sizeof *part.blocks), 0};
    for (; part.blocks && part.count < all->count; part.count++) {
        lathe_valla_block block = all->blocks[part.count];
        if (block.g) {
            block.g = lathe_valla_part(context, block.g, first, size);
        } else {
            block.a = lathe_valla_part(context, block.a, first, size);
            block.d = lathe_valla_part(context, block.d, first, size);
        }
        part.blocks[part.count] = block;
    }
    return part;
}

lathe_tensor *lathe_valla_gram(lathe_context *context, const lathe_valla_jacobian *rows) {
    int64_t each = rows->each, n = rows->examples * each, size = (BAND + each - 1) / each;
    lathe_tensor *gram = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(n, n), 0);
    for (int64_t first = 0; first < rows->examples && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        int64_t stop = first + size < rows->examples ? first + size : rows->examples;
        lathe_valla_jacobian band = examples_of(context, rows, first, stop - first);
        lathe_valla_jacobian before = examples_of(context, rows, 0, stop);
        const double *kernel = lathe_valla_kernel(context, &band, &before)->data;
        for (int64_t i = 0; i < band.examples * each && lathe_ok(context); i++)
            memcpy((double *)gram->data + (first * each + i) * n, kernel + i * stop * each,
                   (size_t)(stop * each) * sizeof *kernel);
        lathe_scope_close(context, scope);
    }
    return gram;
}
