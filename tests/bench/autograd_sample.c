/* Usage: autograd_sample ACTIVATION sgd|adam|adamw. Prints, as JSON, a small F64 model, its data, a
 * Hessian-vector product and its weights after training, for check_autograd.py to repeat in
 * PyTorch. */
#include "base/text.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "tensor/ops.h"

#include <stdio.h>

enum { ROWS = 40, STEPS = 25 };

static void print(const char *name, const lathe_tensor *x) {
    printf("\"%s\": {\"shape\": %s, \"values\": [", name,
           lathe_shape_describe(x->rank, x->shape).text);
    for (int64_t i = 0; i < x->count; i++)
        printf("%s%.17g", i ? ", " : "", lathe_tensor_at(x, i));
    printf("]},\n");
}

static void print_hessian_product(lathe_context *context, const lathe_parameters *parameters,
                                  const lathe_supervised *task, lathe_rng *rng) {
    lathe_tensor *loss = task->loss(
        context, lathe_mlp_forward(context, task->model, task->inputs, NULL), task->targets);
    lathe_tensor *gradient = lathe_parameters_flatten(
        context, parameters, lathe_parameters_grad(context, parameters, loss, true));
    lathe_tensor *direction = lathe_tensor_normal(context, LATHE_F64, 1, gradient->shape, rng, 1);
    lathe_tensor **product = lathe_parameters_grad(
        context, parameters, lathe_op_dot(context, gradient, direction), false);
    print("direction", direction);
    print("product", lathe_parameters_flatten(context, parameters, product));
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    lathe_context *context = &(lathe_context){0};
    lathe_rng rng = lathe_rng_seeded(0, "sample");
    lathe_parameters parameters = {0};
    lathe_mlp_design design = {LATHE_F64, LATHE_SHAPE(5, 9, 7, 3), arguments[1],
                               .layer_norm = true};
    lathe_mlp mlp = lathe_mlp_new(context, &parameters, "model", &design, &rng);
    lathe_tensor *inputs = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(ROWS, 5), &rng, 1);
    lathe_tensor *labels =
        lathe_op_argmax(context, lathe_op_slice(context, inputs, 1, 0, 3), 1, false);
    lathe_supervised task = {&mlp, inputs, labels, lathe_loss_cross_entropy};
    printf("{");
    print("inputs", inputs);
    print("labels", labels);
    for (size_t i = 0; i < parameters.count; i++)
        print(parameters.state.items[i].name, parameters.items[i]);
    print_hessian_product(context, &parameters, &task, &rng);

    lathe_optimizer_kind kind = lathe_same(arguments[2], "sgd")    ? LATHE_SGD
                                : lathe_same(arguments[2], "adam") ? LATHE_ADAM
                                                                   : LATHE_ADAMW;
    lathe_optimizer_settings settings = lathe_optimizer_defaults(kind, 0.02);
    settings.momentum = 0.9, settings.weight_decay = 0.1, settings.clip_norm = 0.5;
    lathe_optimizer *optimizer = lathe_optimizer_new(context, &parameters, settings);
    lathe_plain_loop plain = {0};
    lathe_loop loop = lathe_loop_plain(&plain);
    bool trained = lathe_train(context, &loop,
                               &(lathe_training){.optimizer = optimizer,
                                                 .rows = ROWS,
                                                 .steps = STEPS,
                                                 .loss = lathe_supervised_loss,
                                                 .user = &task});
    print("trained", lathe_parameters_flatten(context, &parameters, parameters.items));
    printf("\"steps\": %d}\n", STEPS);
    fputs(context->error.message, stderr);
    lathe_optimizer_free(optimizer);
    lathe_parameters_free(&parameters);
    lathe_context_free(context);
    return !trained;
}
