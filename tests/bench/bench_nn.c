/* Usage: bench_nn STEPS. Trains a 64-64-64-10 MLP by Adam at batch 32, through the shared trainer,
 * in turn alone and as a run that logs and checkpoints, and prints the seconds a step of each
 * repeat as {"alone": [...], "in_run": [...]}. */
#include "base/clock.h"
#include "bench/mlp_training.h"
#include "run/control.h"
#include "run/run.h"

#include <math.h>

enum { REPEATS = 9 };

static int64_t steps;

static void train(lathe_context *context, lathe_loop loop) {
    mlp_training mlp;
    mlp_training_open(context, &mlp, 64, 64, 32, steps);
    lathe_loop_keep_state(&loop, &mlp.parameters.state);
    lathe_train(context, &loop, &mlp.training);
    mlp_training_close(&mlp);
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
