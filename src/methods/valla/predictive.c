/* From a belief to predictions. */
#include "methods/valla/belief.h"

#include "numeric/linalg.h"

#include <math.h>
#include <string.h>

static lathe_tensor *log_probabilities(lathe_context *context, lathe_tensor *logits) {
    if (logits->shape[1] == 1)
        logits = lathe_op_pad(context, logits, 1, 1, 0);
    return lathe_op_log_softmax(context, logits, 1);
}

lathe_tensor *lathe_valla_probit(lathe_context *context, lathe_tensor *f, lathe_tensor *variance) {
    lathe_tensor *widened = lathe_op_shift(context, lathe_op_scale(context, variance, M_PI / 8), 1);
    return log_probabilities(context, lathe_op_div(context, f, lathe_op_sqrt(context, widened)));
}

static lathe_tensor *plain_pass(lathe_context *context, const lathe_network *network,
                                lathe_tensor *x) {
    bool before = lathe_no_grad(context, true);
    lathe_tensor *f = lathe_network_forward(context, network, x, NULL);
    lathe_no_grad(context, before);
    return f;
}

static void store(double *to, const lathe_tensor *from) {
    if (from->count)
        memcpy(to, from->data, (size_t)from->count * sizeof *to);
}

lathe_tensor *lathe_valla_outputs(lathe_context *context, const lathe_valla_model *model,
                                  lathe_tensor *x) {
    int64_t outputs = model->network->outputs, size = lathe_valla_part_size(model, 0);
    lathe_tensor *f = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(x->shape[0], outputs));
    for (int64_t first = 0; first < x->shape[0] && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        store((double *)f->data + first * outputs,
              plain_pass(context, model->network, lathe_valla_part(context, x, first, size)));
        lathe_scope_close(context, scope);
    }
    return f;
}

/* Draws through the eigenvectors of V, which may be singular. `noise` is the
 * same for every row, so that a row's answer does not depend on its place in the file. */
static void average_draws(lathe_context *context, lathe_tensor *f, lathe_tensor *covariance,
                          lathe_tensor *noise, double *log_p) {
    int64_t outputs = f->count;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *values = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(outputs, 1));
    lathe_tensor *axes = lathe_op_reshape(context, covariance, LATHE_SHAPE(outputs, outputs));
    if (lathe_ok(context) && !lathe_symmetric_eigen(outputs, axes->data, values->data))
        lathe_fail(&context->error, LATHE_FAILED, "link: a row's covariance is not finite");
    lathe_tensor *spread = lathe_op_sqrt(context, lathe_op_relu(context, values));
    /* The symmetric root does not depend on the signs that the eigenvectors happen to get. */
    lathe_tensor *root =
        lathe_op_matmul_transposed(context, axes, lathe_op_mul(context, axes, spread), true, false);
    lathe_tensor *logits = lathe_op_add(context, lathe_op_matmul(context, noise, root), f);
    lathe_tensor *total = lathe_op_logsumexp(context, log_probabilities(context, logits), 0, false);
    store(log_p, lathe_op_shift(context, total, -log((double)noise->shape[0])));
    lathe_scope_close(context, scope);
}

static void predict_part(lathe_context *context, const lathe_valla_belief *belief, lathe_tensor *x,
                         lathe_tensor *noise, int64_t first, lathe_valla_prediction *all) {
    int64_t rows = x->shape[0], outputs = all->outputs;
    lathe_tensor *own = plain_pass(context, belief->model.network, x), *f = own, *v = NULL;
    if (belief->covariance) {
        lathe_valla_jacobian at =
            lathe_valla_linearise(context, &belief->model, x, (lathe_valla_selection){0});
        f = at.f;
        v = lathe_op_scale(context, belief->covariance(context, belief, &at, noise != NULL),
                           belief->prior_std * belief->prior_std);
    }
    lathe_tensor *diagonal = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(rows, outputs), 0);
    if (!lathe_ok(context))
        return;
    for (int64_t i = 0; i < rows * outputs; i++) {
        double variance = v ? lathe_tensor_at(v, noise ? i * outputs + i % outputs : i) : 0;
        ((double *)diagonal->data)[i] = variance < 0 ? 0 : variance;
        all->mean_shift =
            fmax(all->mean_shift, fabs(lathe_tensor_at(f, i) - lathe_tensor_at(own, i)));
    }
    store(all->mean + first * outputs, f);
    store(all->variance + first * outputs, diagonal);
    if (all->classes && !noise)
        store(all->log_p + first * all->classes, lathe_valla_probit(context, f, diagonal));
    for (int64_t n = 0; noise && v && n < rows; n++)
        average_draws(context, lathe_valla_part(context, f, n, 1),
                      lathe_valla_part(context, v, n, 1), noise,
                      all->log_p + (first + n) * all->classes);
}

static double doubt_of(const lathe_valla_prediction *all, int64_t row) {
    double total = 0;
    for (int64_t c = 0; c < all->classes; c++)
        total -= exp(all->log_p[row * all->classes + c]) * all->log_p[row * all->classes + c];
    for (int64_t c = 0; !all->classes && c < all->outputs; c++)
        total += all->variance[row * all->outputs + c] / (double)all->outputs;
    return total;
}

bool lathe_valla_predict(lathe_context *context, const lathe_valla_belief *belief, lathe_tensor *x,
                         lathe_tensor *noise, lathe_valla_prediction *prediction) {
    const lathe_valla_model *model = &belief->model;
    int64_t rows = x->shape[0], outputs = model->network->outputs;
    int64_t classes = model->likelihood == LATHE_VALLA_GAUSSIAN ? 0 : outputs + (outputs == 1);
    *prediction = (lathe_valla_prediction){
        rows,
        outputs,
        classes,
        .mean = lathe_scratch(context, rows * outputs, sizeof(double)),
        .variance = lathe_scratch(context, rows * outputs, sizeof(double)),
        .log_p = lathe_scratch(context, rows * classes + 1, sizeof(double)),
        .doubt = lathe_scratch(context, rows, sizeof(double)),
        .noise_var = belief->noise_var};
    noise = classes && belief->covariance ? noise : NULL;
    int64_t size = lathe_valla_part_size(model, outputs * belief->width);
    for (int64_t first = 0; first < rows && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        predict_part(context, belief, lathe_valla_part(context, x, first, size), noise, first,
                     prediction);
        lathe_scope_close(context, scope);
    }
    if (!lathe_ok(context))
        return false;
    for (int64_t n = 0; n < rows; n++)
        prediction->doubt[n] = doubt_of(prediction, n);
    return true;
}

int64_t lathe_valla_likeliest(const lathe_valla_prediction *prediction, int64_t row) {
    /* By the network's own logits: the probit rule scales each apart, and could swap two. */
    const double *f = prediction->mean + row * prediction->outputs;
    int64_t best = 0;
    for (int64_t c = 1; c < prediction->outputs; c++)
        best = f[c] > f[best] ? c : best;
    return prediction->outputs == 1 ? f[0] > 0 : best;
}
