/* Prints the CPU seconds of a hopper's control step, forwards and backwards, for each of 32
 * environments. They run windows of 32 steps from the start pose, under random actions. */
#include "base/assets.h"
#include "methods/ahac/simulator.h"

#include <stdio.h>
#include <time.h>

enum { ENVS = 32, WINDOW = 32, WINDOWS = 20, REPEATS = 7, MOTORS = 3 };

static void run_window(lathe_ahac_batch *batch, lathe_rng *rng) {
    for (int env = 0; env < ENVS; env++) {
        lathe_ahac_batch_reset(batch, env, rng);
        *lathe_ahac_cell(batch->seeds, batch->outcomes, env, AHAC_REWARD) = 1;
        for (int i = 0; i < batch->simulator->size; i++)
            *lathe_ahac_adjoint(batch, env, i) = 0;
    }
    for (int t = 0; t < WINDOW; t++) {
        double actions[ENVS * MOTORS];
        for (int i = 0; i < ENVS * MOTORS; i++)
            actions[i] = lathe_rng_uniform(rng) - 0.5;
        lathe_ahac_batch_step(batch, actions, t);
    }
    for (int t = WINDOW; t--;)
        lathe_ahac_batch_step_back(batch, t);
}

int main(void) {
    lathe_error error = {0};
    lathe_ahac_simulator s = {
        .physics = {2e4, 2e3, 1e3, 0.9, 16, true}, .reward = AHAC_HOPPER, .min_height = 0.8};
    lathe_ahac_batch batch = {0};
    if (!lathe_ahac_robot_read(&s.robot, lathe_asset_find("assets/robots/hopper.xml")->bytes,
                               "hopper", &error) ||
        !lathe_ahac_simulator_build(&s, &error) ||
        !lathe_ahac_batch_open(&batch, &s, ENVS, &error) ||
        !lathe_ahac_batch_reserve(&batch, WINDOW, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    printf("{\"forward\": %zu, \"backward\": %zu, \"seconds\": [", s.substep.forward.length,
           s.substep.backward.length);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        clock_t start = clock();
        for (int i = 0; i < WINDOWS; i++)
            run_window(&batch, &rng);
        printf("%s%.6g", repeat ? ", " : "",
               (double)(clock() - start) / CLOCKS_PER_SEC / (WINDOWS * WINDOW * ENVS));
    }
    printf("]}\n");
    lathe_ahac_batch_free(&batch);
    lathe_ahac_simulator_free(&s);
    return 0;
}
