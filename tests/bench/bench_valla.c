/* Usage: bench_valla ARCH INPUTS POINTS STEPS. Takes VaLLA steps at a batch of 100 on 1,000 random
 * rows, and prints the processor seconds a step of each repeat as a list. */
#include "methods/valla/posterior.h"

#include <time.h>

enum { ROWS = 1000, BATCH = 100, REPEATS = 7 };

static lathe_json *time_steps(lathe_context *context, const lathe_network *network, int64_t points,
                              int64_t steps, lathe_rng *rng) {
    lathe_valla_model model = {network, LATHE_VALLA_GAUSSIAN, 0};
    lathe_valla_rows rows = {
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(ROWS, network->inputs), rng, 1),
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(ROWS, 1), rng, 1)};
    lathe_valla_posterior posterior = {0};
    lathe_valla_posterior_make(context, &posterior, lathe_valla_part(context, rows.x, 0, points),
                               lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(points), 0), NULL,
                               1, 1);
    lathe_optimizer *adam = lathe_optimizer_new(context, &posterior.parameters,
                                                lathe_optimizer_defaults(LATHE_ADAM, 0.01));
    lathe_json *times = lathe_json_array();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = (double)clock(), kl;
        for (int64_t step = 0; step < steps && lathe_ok(context); step++)
            lathe_valla_step(context, &model, &posterior, adam, rows,
                             (lathe_valla_step_settings){BATCH, 1, true}, rng, &kl);
        lathe_json_push(
            times, lathe_json_number(((double)clock() - start) / CLOCKS_PER_SEC / (double)steps));
    }
    lathe_optimizer_free(adam);
    lathe_valla_posterior_free(&posterior);
    return times;
}

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    lathe_context context = {0};
    lathe_network network = {0};
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_json *keys = lathe_json_object(), *times = NULL;
    lathe_json_set_text(keys, "arch", arguments[1]);
    lathe_extent row = {.channels = strtol(arguments[2], NULL, 10)};
    if (lathe_network_read(&context, &network, keys, LATHE_F64) &&
        lathe_network_build(&context, &network, row, &rng))
        times = time_steps(&context, &network, strtol(arguments[3], NULL, 10),
                           strtol(arguments[4], NULL, 10), &rng);
    bool ok = lathe_ok(&context);
    char *text = ok ? lathe_json_text(times, false) : lathe_copy(context.error.message);
    fputs(text, ok ? stdout : stderr);
    free(text);
    lathe_json_free(times);
    lathe_json_free(keys);
    lathe_network_free(&network);
    lathe_context_free(&context);
    return !ok;
}
