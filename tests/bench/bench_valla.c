/* Usage: bench_valla ARCH INPUTS POINTS STEPS [SAMPLE]. Takes VaLLA steps at a batch of 100 on
 * 1,000 random rows, and prints each step's objective and the seconds a step of each repeat. With
 * SAMPLE, which gets the weights and rows, it trains on the first batch alone. */
#include "base/clock.h"
#include "bench/network_main.h"
#include "methods/valla/posterior.h"

enum { ROWS = 1000, BATCH = 100, REPEATS = 5 };

static lathe_json *time_steps(lathe_context *context, lathe_network *network, int64_t points,
                              int64_t steps, const char *sample, lathe_rng *rng) {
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
    if (sample) {
        save_sample(context, sample, &network->state,
                    (sample_item[]){{"x", rows.x}, {"y", rows.y}, {0}});
        rows = (lathe_valla_rows){lathe_valla_part(context, rows.x, 0, BATCH),
                                  lathe_valla_part(context, rows.y, 0, BATCH)};
    }
    lathe_json *report = lathe_json_object();
    lathe_json *times = lathe_json_set(report, "seconds", lathe_json_array());
    lathe_json *objectives = lathe_json_set(report, "objectives", lathe_json_array());
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = lathe_clock(), kl;
        for (int64_t step = 0; step < steps && lathe_ok(context); step++) {
            double objective =
                lathe_valla_step(context, &model, &posterior, adam, rows,
                                 (lathe_valla_step_settings){BATCH, 1, true}, rng, &kl);
            lathe_json_push(objectives, lathe_json_number(objective));
        }
        lathe_json_push(times, lathe_json_number((lathe_clock() - start) / (double)steps));
    }
    lathe_optimizer_free(adam);
    lathe_valla_posterior_free(&posterior);
    return report;
}

int main(int count, char **arguments) {
    return bench_network(count, arguments, time_steps);
}
