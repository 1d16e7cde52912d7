/* Usage: bench_mlp INPUTS WIDTH BATCH STEPS [SAMPLE]. Trains an MLP with two hidden layers and ten
 * classes by Adam, through the shared trainer, and prints the seconds a step of each repeat. With
 * SAMPLE it saves the weights and rows there, and prints each step's rows and loss too. */
#include "base/clock.h"
#include "bench/mlp_training.h"
#include "bench/sample_file.h"

enum { REPEATS = 5 };

static lathe_json *rows, *losses;

static lathe_tensor *noted_loss(lathe_context *context, lathe_batch *batch, void *task) {
    lathe_tensor *loss = lathe_supervised_loss(context, batch, task);
    for (int64_t i = 0; i < batch->rows->count; i++)
        lathe_json_push(rows, lathe_json_number(lathe_tensor_at(batch->rows, i)));
    lathe_json_push(losses, lathe_json_number(lathe_tensor_item(context, loss)));
    return loss;
}

int main(int count, char **arguments) {
    if (count != 5 && count != 6)
        return 2;
    int64_t sizes[4];
    for (int i = 0; i < 4; i++)
        sizes[i] = strtol(arguments[1 + i], NULL, 10);
    lathe_context context = {0};
    mlp_training mlp;
    mlp_training_open(&context, &mlp, sizes[0], sizes[1], sizes[2], sizes[3]);
    lathe_json *report = lathe_json_object();
    lathe_json *seconds = lathe_json_set(report, "seconds", lathe_json_array());
    if (count == 6) {
        save_sample(&context, arguments[5], &mlp.parameters.state,
                    (sample_item[]){{"x", mlp.task.inputs}, {"y", mlp.task.targets}, {0}});
        rows = lathe_json_set(report, "rows", lathe_json_array());
        losses = lathe_json_set(report, "losses", lathe_json_array());
        mlp.training.loss = noted_loss;
    }
    for (int repeat = 0; repeat < (count == 6 ? 1 : REPEATS); repeat++) {
        lathe_plain_loop plain = {.key = lathe_key_from_seed((uint64_t)repeat)};
        lathe_loop loop = lathe_loop_plain(&plain);
        double start = lathe_clock();
        lathe_train(&context, &loop, &mlp.training);
        lathe_json_push(seconds, lathe_json_number((lathe_clock() - start) / (double)sizes[3]));
    }
    mlp_training_close(&mlp);
    return finish(&context, report);
}
