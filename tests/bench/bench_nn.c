/* Usage: bench_nn STEPS. Trains a 64-64-64-10 MLP by Adam at batch 32, through the shared trainer,
 * in turn alone and as a run that logs and checkpoints, and prints the seconds a step of each
 * repeat as {"alone": [...], "in_run": [...]}. */
#include "base/clock.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "run/control.h"
#include "run/run.h"
#include "tensor/ops.h"

#include <math.h>

enum { ROWS = 2048, BATCH = 32, REPEATS = 9 };

static int64_t steps;

static void train(lathe_context *context, lathe_loop loop) {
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

    for (size_t i = 0; i < parameters.state.count; i++)
        loop.keep(loop.owner, parameters.state.items[i].name, parameters.state.items[i].array);
    lathe_train(context, &loop, &training);
    lathe_optimizer_free(adam);
    lathe_parameters_free(&parameters);
}

static void train_alone(lathe_error *error) {
    lathe_context context = {0};
    lathe_plain_loop plain = {.key = lathe_key_from_seed(0)};
    train(&context, lathe_loop_plain(&plain));
    lathe_fail_from(error, &context.error);
    lathe_context_free(&context);
}

static void task_body(lathe_run *run) {
    train(lathe_run_context(run), lathe_run_loop(run));
}

/* Everything counts: making the folder, the log, checkpoints, and the last write. */
static void train_in_run(lathe_error *error) {
    static const lathe_task task = {.name = "bench.mlp", .headline = "loss", .run = task_body};
    lathe_config *config = lathe_config_make(&task, NULL, error);
    lathe_run *run = lathe_start(config, NULL, error);
    if (run && lathe_run_wait(run, INFINITY))
        *error = lathe_run_failure(run);
    lathe_run_release(run);
    lathe_config_free(config);
}

int main(int count, char **arguments) {
    steps = count > 1 ? strtol(arguments[1], NULL, 10) : 1000;
    lathe_error error = {0};
    lathe_json *times = lathe_json_object();
    lathe_json *alone = lathe_json_set(times, "alone", lathe_json_array());
    lathe_json *in_run = lathe_json_set(times, "in_run", lathe_json_array());
    for (int turn = 0; turn < 2 * REPEATS && !error.code; turn++) {
        double start = lathe_clock();
        (turn % 2 ? train_in_run : train_alone)(&error);
        lathe_json_push(turn % 2 ? in_run : alone,
                        lathe_json_number((lathe_clock() - start) / (double)steps));
    }
    char *text = lathe_json_text(times, false);
    fputs(error.code ? error.message : text, error.code ? stderr : stdout);
    free(text);
    lathe_json_free(times);
    return error.code != LATHE_OK;
}
