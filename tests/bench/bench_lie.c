/* Usage: bench_lie ALGEBRA ARCH DATA.npz WEIGHTS STEPS. Trains from the weights, on batches of 100
 * rows in order. Prints the loss of every step, and the seconds a step of each repeat. */
#include "base/clock.h"
#include "methods/lie/samples.h"
#include "nn/loss.h"
#include "nn/optimizer.h"

enum { BATCH = 100, REPEATS = 5 };

static void time_steps(lathe_context *context, const lathe_lie_network *network,
                       lathe_parameters *parameters, lathe_lie_samples all, int64_t steps,
                       lathe_json *report) {
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAM, 0.003);
    settings.clip_norm = 1;
    lathe_optimizer *adam = lathe_optimizer_new(context, parameters, settings);
    lathe_json *losses = lathe_json_set(report, "losses", lathe_json_array());
    lathe_json *times = lathe_json_set(report, "seconds", lathe_json_array());
    lathe_tensor *rows = lathe_tensor_range(context, LATHE_I64, all.x->shape[0]);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = lathe_clock();
        for (int64_t step = 0; step < steps && lathe_ok(context); step++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            int64_t first = step * BATCH % rows->count;
            lathe_lie_samples batch = lathe_lie_samples_at(
                context, all, lathe_op_slice(context, rows, 0, first, first + BATCH));
            lathe_tensor *loss =
                lathe_loss_mse(context, lathe_lie_forward(context, network, batch.x), batch.y);
            lathe_json_push(losses,
                            lathe_json_number(lathe_optimizer_minimize(context, adam, loss)));
            lathe_scope_close(context, scope);
        }
        lathe_json_push(times, lathe_json_number((lathe_clock() - start) / (double)steps));
    }
    lathe_optimizer_free(adam);
}

int main(int count, char **arguments) {
    if (count != 6)
        return 2;
    lathe_context context = {0};
    lathe_lie_algebra algebra;
    lathe_lie_source source = {arguments[3], .form = "coords"};
    lathe_lie_samples all;
    lathe_parameters parameters = {0};
    lathe_safetensors file = {0};
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_json *report = lathe_json_object();
    if (lathe_lie_algebra_open(&context, &algebra, arguments[1]) &&
        lathe_lie_samples_read(&context, &algebra, &source, &all) && all.y) {
        lathe_lie_network network = {&algebra, .head = source.head};
        if (lathe_lie_network_parse(&network, arguments[2], &context.error) &&
            lathe_lie_network_build(&context, &network, &parameters, all.x->shape[2],
                                    all.y->shape[1], &rng) &&
            lathe_lie_weights_open(&context, &file, arguments[4], "lie.fit") &&
            lathe_lie_weights_load(&context, &file, &parameters))
            time_steps(&context, &network, &parameters, all, strtol(arguments[5], NULL, 10),
                       report);
    }
    bool ok = lathe_ok(&context);
    char *text = ok ? lathe_json_text(report, false) : lathe_copy(context.error.message);
    fputs(text, ok ? stdout : stderr);
    free(text);
    lathe_json_free(report);
    lathe_safetensors_close(&file);
    lathe_parameters_free(&parameters);
    lathe_context_free(&context);
    return !ok;
}
