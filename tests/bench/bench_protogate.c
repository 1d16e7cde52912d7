/* Usage: bench_protogate FILE STEPS. FILE is safetensors with z, labels, w1 and w2 (both a feature
 * to a row), and noise. Prints {"losses": [...], "seconds": [...]}: the loss of the first steps
 * under that noise, and then the processor's seconds a step of each repeat under fresh noise. */
#include "io/safetensors.h"
#include "learn/split.h"
#include "methods/protogate/step.h"

#include <time.h>

enum { CHECKED_STEPS = 5, REPEATS = 5 };

static const lathe_protogate_settings settings = {0.1, 16, 0.5, 2e-4, 1e-3, 3};

static double processor_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static void step(lathe_protogate_stepper *stepper, int64_t number) {
    lathe_rng rng = lathe_rng_keyed(&(lathe_key){0}, "batch", (uint64_t)number);
    lathe_protogate_step(stepper, &settings, &rng);
}

static void measure(lathe_protogate_stepper *stepper, int64_t steps) {
    lathe_json *report = lathe_json_object();
    lathe_json *losses = lathe_json_set(report, "losses", lathe_json_array());
    lathe_json *seconds = lathe_json_set(report, "seconds", lathe_json_array());
    for (int i = 0; i < CHECKED_STEPS; i++) {
        step(stepper, i);
        lathe_json_push(losses,
                        lathe_json_number(lathe_protogate_total(stepper->terms, &settings)));
    }
    stepper->fixed_noise = NULL;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = processor_seconds();
        for (int64_t i = 0; i < steps; i++)
            step(stepper, repeat * steps + i);
        lathe_json_push(seconds, lathe_json_number((processor_seconds() - start) / (double)steps));
    }
    char *text = lathe_json_text(report, false);
    fputs(text, stdout);
    free(text);
    lathe_json_free(report);
}

static void bench(const lathe_state *file, int64_t steps, lathe_error *error) {
    const lathe_array *z = lathe_state_find(file, "z"), *w1 = lathe_state_find(file, "w1");
    const float *weights[] = {w1->data, lathe_state_find(file, "w2")->data};
    int64_t width = z->shape[1], hidden = w1->shape[1];
    lathe_rows rows = lathe_rows_range(0, z->shape[0]);
    lathe_arena arena = {0};
    lathe_protogate_network network;
    lathe_protogate_stepper stepper;
    if (lathe_protogate_network_make(&network, width, hidden, &arena, error) &&
        lathe_protogate_stepper_make(&stepper, &network, z->data,
                                     lathe_state_find(file, "labels")->data, rows.items, rows.count,
                                     64, &arena, error)) {
        for (int64_t row = 0; row < 2 * width; row++)
            memcpy(network.w1 + row * network.stride, weights[row / width] + row % width * hidden,
                   (size_t)hidden * sizeof(float));
        stepper.fixed_noise = lathe_state_find(file, "noise")->data;
        measure(&stepper, steps);
    }
    free(rows.items);
    lathe_arena_free(&arena);
}

int main(int count, char **arguments) {
    lathe_error error = {0};
    lathe_safetensors file;
    if (count == 3 && lathe_safetensors_open(&file, arguments[1], &error)) {
        bench(&file.state, strtol(arguments[2], NULL, 10), &error);
        lathe_safetensors_close(&file);
    }
    fputs(error.message, stderr);
    return count != 3 || error.code != LATHE_OK;
}
