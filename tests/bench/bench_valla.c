/* Usage: bench_valla ARCH INPUTS POINTS STEPS. Takes VaLLA steps at a batch of 100 on 1,000 random
 * rows, and prints the processor seconds a step of each repeat as a list. */
#include "bench/network_main.h"
#include "methods/valla/posterior.h"

#include <time.h>

enum { ROWS = 1000, BATCH = 100, REPEATS = 7 };

static lathe_json *time_steps(lathe_context *context, lathe_network *network, int64_t points,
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
    return bench_network(count, arguments, time_steps);
}
