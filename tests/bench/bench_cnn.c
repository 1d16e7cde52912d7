/* Usage: bench_cnn ARCH INPUT_SHAPE BATCH STEPS OUT.npz. Trains a network by Adam on random images,
 * and prints the seconds a step of each repeat as a JSON list. The file gets the batch, the first
 * weights and their gradient. */
#include "base/clock.h"
#include "io/npy_writer.h"
#include "nn/loss.h"
#include "nn/network.h"
#include "nn/optimizer.h"
#include "tensor/ops.h"

#include <stdio.h>

enum { REPEATS = 7 };

static void save_start(lathe_context *context, const lathe_network *network, lathe_tensor *x,
                       lathe_tensor *labels, const char *path) {
    const lathe_parameters *all = &network->parameters;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *loss =
        lathe_loss_cross_entropy(context, lathe_network_forward(context, network, x, NULL), labels);
    lathe_tensor *gradient =
        lathe_parameters_flatten(context, all, lathe_parameters_grad(context, all, loss, false));
    lathe_npy_writer *out = lathe_npy_open(path, &context->error);
    lathe_npy_put(out, "images", lathe_tensor_array(x));
    lathe_npy_put(out, "labels", lathe_tensor_array(labels));
    lathe_npy_put(out, "weights",
                  lathe_tensor_array(lathe_parameters_flatten(context, all, all->items)));
    lathe_npy_put(out, "gradient", lathe_tensor_array(gradient));
    lathe_npy_commit(out, &context->error);
    lathe_scope_close(context, scope);
}

int main(int count, char **arguments) {
    if (count != 6)
        return 2;
    int64_t batch = strtol(arguments[3], NULL, 10), steps = strtol(arguments[4], NULL, 10);
    lathe_json *keys = lathe_json_object(), *times = lathe_json_array();
    lathe_json_set_text(keys, "arch", arguments[1]);
    lathe_json_set_text(keys, "input_shape", arguments[2]);
    lathe_context own = {0}, *context = &own;
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_network network = {0};
    if (lathe_network_read(context, &network, keys, LATHE_F32))
        lathe_network_build(context, &network, (lathe_extent){0}, &rng);
    lathe_tensor *x =
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(batch, network.inputs), &rng, 1);
    lathe_tensor *labels = lathe_op_cast(
        context, lathe_tensor_uniform(context, LATHE_F64, 1, &batch, &rng, 0, 10), LATHE_I64);
    save_start(context, &network, x, labels, arguments[5]);
    lathe_optimizer *adam = lathe_optimizer_new(context, &network.parameters,
                                                lathe_optimizer_defaults(LATHE_ADAM, 1e-5));
    for (int repeat = 0; repeat < REPEATS && lathe_ok(context); repeat++) {
        double start = lathe_clock();
        for (int64_t step = 0; step < steps; step++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_tensor *logits =
                lathe_network_forward(context, &network, x, &(lathe_network_pass){.rng = &rng});
            lathe_optimizer_minimize(context, adam,
                                     lathe_loss_cross_entropy(context, logits, labels));
            lathe_scope_close(context, scope);
        }
        lathe_json_push(times, lathe_json_number((lathe_clock() - start) / (double)steps));
    }
    char *text = lathe_json_text(times, false);
    bool ok = lathe_ok(context);
    fputs(ok ? text : context->error.message, ok ? stdout : stderr);
    free(text);
    lathe_json_free(times);
    lathe_json_free(keys);
    lathe_optimizer_free(adam);
    lathe_network_free(&network);
    lathe_context_free(context);
    return !ok;
}
