#include "methods/protogate/classifier.h"

#include "nn/loss.h"
#include "tensor/grad.h"
#include "tensor/ops.h"

#include <math.h>

enum { UNITS = 100, TENSORS = 4 };

bool lathe_protogate_classifier_make(lathe_context *context, lathe_protogate_classifier *classifier,
                                     int64_t width, int64_t classes, lathe_rng *rng) {
    lathe_mlp_design design = {LATHE_F32, LATHE_SHAPE(width, UNITS, classes), .activation = "tanh"};
    lathe_arena_mark scope = lathe_scope_open(context);
    classifier->mlp = lathe_mlp_new(context, &classifier->parameters, "head", &design, rng);
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

lathe_tensor *lathe_protogate_matrix(lathe_context *context, const float *values, int64_t rows,
                                     int64_t columns) {
    return lathe_tensor_view(context, (lathe_array){LATHE_F32, 2, {rows, columns}, (void *)values});
}

int64_t lathe_protogate_classify(lathe_context *context,
                                 const lathe_protogate_classifier *classifier, const float *row,
                                 int64_t width, double *probability) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *input = lathe_protogate_matrix(context, row, 1, width);
    lathe_tensor *shares =
        lathe_op_softmax(context, lathe_mlp_forward(context, &classifier->mlp, input, NULL), -1);
    int64_t best = 0;
    for (int64_t c = 1; c < shares->count; c++)
        best = lathe_tensor_at(shares, c) > lathe_tensor_at(shares, best) ? c : best;
    if (probability)
        *probability = lathe_tensor_at(shares, best);
    lathe_scope_close(context, scope);
    return best;
}

lathe_tensor *lathe_protogate_cross_entropy(lathe_context *context,
                                            const lathe_protogate_classifier *classifier,
                                            lathe_tensor *rows, const int64_t *labels) {
    lathe_array targets = lathe_vector(LATHE_I64, (void *)labels, rows->shape[0]);
    return lathe_loss_cross_entropy(context,
                                    lathe_mlp_forward(context, &classifier->mlp, rows, NULL),
                                    lathe_tensor_view(context, targets));
}

void lathe_protogate_step_with_head(lathe_context *context, lathe_protogate_stepper *stepper,
                                    lathe_protogate_classifier *head,
                                    const lathe_protogate_settings *settings, lathe_rng *rng) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_protogate_forward(stepper, settings, rng);
    lathe_tensor *masked = lathe_tensor_watch(
        context,
        lathe_protogate_matrix(context, stepper->masked, stepper->network->width, stepper->stride));
    lathe_tensor *rows =
        lathe_op_slice(context, lathe_op_transpose(context, masked, 0, 1), 0, 0, stepper->batch);
    lathe_tensor *loss = lathe_protogate_cross_entropy(context, head, rows, stepper->labels);
    lathe_tensor *inputs[TENSORS + 1] = {[TENSORS] = masked}, *gradients[TENSORS + 1];
    for (int i = 0; i < TENSORS; i++)
        inputs[i] = head->parameters.items[i];
    if (lathe_grad(context, 1, &loss, TENSORS + 1, inputs, NULL, false, gradients)) {
        stepper->terms.prediction = lathe_tensor_item(context, loss);
        double squares = lathe_protogate_backward(stepper, gradients[TENSORS]->data);
        for (int i = 0; i < TENSORS; i++)
            squares +=
                lathe_tensor_item(context, lathe_op_dot(context, gradients[i], gradients[i]));
        double rate = lathe_protogate_update(stepper, squares);
        for (int i = 0; i < TENSORS && isfinite(squares); i++) {
            lathe_tensor_add_scaled(context, inputs[i], -settings->lr * LATHE_PROTOGATE_DECAY,
                                    inputs[i]);
            lathe_tensor_add_scaled(context, inputs[i], -rate, gradients[i]);
        }
    }
    lathe_scope_close(context, scope);
}
