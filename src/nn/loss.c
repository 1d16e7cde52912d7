#include "nn/loss.h"

#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

typedef struct {
    const int64_t *labels;
    const lathe_tensor *softmax;
} forward_pass;

/* (softmax - one-hot) times each row's gradient: from ops if it may be differentiated again. */
static void cross_entropy_backward(lathe_context *context, const lathe_backward *at) {
    const forward_pass *pass = at->saved;
    lathe_tensor *logits = at->inputs[0];
    int64_t classes = logits->shape[logits->rank - 1];
    if (!context->no_grad) {
        lathe_shape column = lathe_shape_with(logits, logits->rank - 1, 1);
        lathe_tensor *g = lathe_op_reshape(context, at->gradient, column.rank, column.lengths);
        lathe_tensor *labels =
            lathe_op_reshape(context, at->inputs[1], column.rank, column.lengths);
        lathe_tensor *spread = lathe_op_mul(context, g, lathe_op_softmax(context, logits, -1));
        at->gradients[0] =
            lathe_op_sub(context, spread, lathe_op_scatter_add(context, g, labels, -1, classes));
        return;
    }
    const lathe_kernels *kernels = lathe_kernels_of(logits->dtype);
    lathe_tensor *out = lathe_tensor_empty(context, logits->dtype, logits->rank, logits->shape);
    for (int64_t row = 0, start = 0; start < out->count; row++, start += classes) {
        double g = lathe_tensor_at(at->gradient, row);
        int64_t label = start + pass->labels[row];
        kernels->scale(classes, g, lathe_element(pass->softmax, start), lathe_element(out, start));
        lathe_tensor_set(out, label, g * (lathe_tensor_at(pass->softmax, label) - 1));
    }
    at->gradients[0] = out;
}

static lathe_tensor *against_labels(lathe_context *context, lathe_tensor *logits,
                                    lathe_tensor *labels) {
    static const lathe_op op = {.name = "cross_entropy", .backward = cross_entropy_backward};
    if (!lathe_has_shape(labels, logits->rank - 1, logits->shape))
        return lathe_misuse(context, op.name, "the logits %s need one label a row, not %s",
                            lathe_tensor_describe(logits).text, lathe_tensor_describe(labels).text);
    int64_t classes = logits->shape[logits->rank - 1];
    lathe_tensor *softmax = lathe_tensor_empty(context, logits->dtype, logits->rank, logits->shape);
    forward_pass pass = {lathe_check_indices(context, op.name, labels, classes), softmax};
    double *losses = lathe_scratch(context, labels->count, sizeof *losses);
    if (!losses)
        return lathe_poison();
    lathe_kernels_of(logits->dtype)
        ->softmax(labels->count, classes, logits->data, softmax->data, losses);
    for (int64_t row = 0; row < labels->count; row++)
        losses[row] -= lathe_tensor_at(logits, row * classes + pass.labels[row]);
    lathe_tensor *y =
        lathe_tensor_from(context, logits->dtype, labels->rank, labels->shape, losses);
    return lathe_record_op(context, &op, y, LATHE_TENSORS(logits, labels), &pass, sizeof pass);
}

lathe_tensor *lathe_loss_cross_entropy_each(lathe_context *context, lathe_tensor *logits,
                                            lathe_tensor *targets) {
    const char *name = "cross_entropy";
    if (!lathe_check_floats(context, name, logits, NULL) ||
        !lathe_check_tensor(context, name, targets))
        return lathe_poison();
    if (!lathe_is_float(targets->dtype))
        return against_labels(context, logits, targets);
    if (targets->dtype != logits->dtype || !lathe_has_shape(targets, logits->rank, logits->shape))
        return lathe_misuse(
            context, name,
            "the targets %s are neither integer labels nor probabilities like the logits %s",
            lathe_tensor_describe(targets).text, lathe_tensor_describe(logits).text);
    lathe_tensor *terms = lathe_op_mul(context, targets, lathe_op_log_softmax(context, logits, -1));
    return lathe_op_neg(context, lathe_op_sum(context, terms, -1, false));
}

static lathe_tensor *mean(lathe_context *context, lathe_tensor *losses) {
    return lathe_op_mean(context, losses, LATHE_ALL_AXES, false);
}

lathe_tensor *lathe_loss_cross_entropy(lathe_context *context, lathe_tensor *logits,
                                       lathe_tensor *targets) {
    return mean(context, lathe_loss_cross_entropy_each(context, logits, targets));
}

lathe_tensor *lathe_loss_mse(lathe_context *context, lathe_tensor *predictions,
                             lathe_tensor *targets) {
    if (!lathe_check_alike(context, "mse", predictions, targets))
        return lathe_poison();
    return mean(context, lathe_op_square(context, lathe_op_sub(context, predictions, targets)));
}

/* -y log sigmoid(x) - (1 - y) log sigmoid(-x) = softplus(x) - x y */
lathe_tensor *lathe_loss_binary_cross_entropy(lathe_context *context, lathe_tensor *logits,
                                              lathe_tensor *targets) {
    const char *name = "binary_cross_entropy";
    if (!lathe_check_floats(context, name, logits, NULL) ||
        !lathe_check_tensor(context, name, targets))
        return lathe_poison();
    if (!lathe_is_float(targets->dtype))
        targets = lathe_op_cast(context, targets, logits->dtype);
    if (!lathe_check_alike(context, name, logits, targets))
        return lathe_poison();
    for (int64_t i = 0; i < targets->count; i++)
        if (lathe_tensor_at(targets, i) < 0 || lathe_tensor_at(targets, i) > 1)
            return lathe_misuse(context, name, "targets lie from 0 to 1, and %g does not",
                                lathe_tensor_at(targets, i));
    lathe_tensor *hit = lathe_op_mul(context, logits, targets);
    return mean(context, lathe_op_sub(context, lathe_op_softplus(context, logits), hit));
}
