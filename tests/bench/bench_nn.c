/* Usage: bench_nn STEPS. Trains a 64-64-64-10 MLP by Adam at batch 32, through the shared trainer,
 * and prints the seconds a step of each repeat, as a JSON list. */
#include "base/clock.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "tensor/ops.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2048, BATCH = 32, REPEATS = 5 };

int main(int count, char **arguments) {
    int64_t steps = count > 1 ? strtol(arguments[1], NULL, 10) : 1000;
    lathe_context *context = &(lathe_context){0};
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_parameters parameters = {0};
    lathe_mlp mlp = lathe_mlp_new(
        context, &parameters, NULL,
        &(lathe_mlp_design){LATHE_F32, LATHE_SHAPE(64, 64, 64, 10), .activation = "relu"}, &rng);
    lathe_tensor *inputs = lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(ROWS, 64), &rng, 1);
    lathe_tensor *labels = lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(ROWS), &rng, 0, 10);
    lathe_supervised task = {&mlp, inputs, lathe_op_cast(context, labels, LATHE_I64),
                             lathe_loss_cross_entropy};
    lathe_optimizer *adam =
        lathe_optimizer_new(context, &parameters, lathe_optimizer_defaults(LATHE_ADAM, 1e-3));
    lathe_training training = {.optimizer = adam,
                               .rows = ROWS,
                               .batch = BATCH,
                               .steps = steps,
                               .loss = lathe_supervised_loss,
                               .user = &task};

    fputs("[", stdout);
    for (int repeat = 0; repeat <= REPEATS; repeat++) {
        lathe_plain_loop plain = {.key = lathe_key_from_seed(repeat)};
        lathe_loop loop = lathe_loop_plain(&plain);
        double start = lathe_clock();
        if (!lathe_train(context, &loop, &training)) {
            fprintf(stderr, "%s\n", context->error.message);
            return 1;
        }
        if (repeat > 0) /* the first warms up */
            printf("%.4g%s", (lathe_clock() - start) / (double)steps,
                   repeat < REPEATS ? ", " : "]\n");
    }
    lathe_optimizer_free(adam);
    lathe_parameters_free(&parameters);
    lathe_context_free(context);
    return 0;
}
