/* Usage: bench_dp query|solve|epoch
 * Prints the seconds of each repeat, and what was computed, as JSON. */
#include "base/clock.h"
#include "io/json.h"
#include "methods/dp/model.h"
#include "methods/dp/solve.h"

#include <math.h>

enum { REPEATS = 6, ROWS = 15360, INPUTS = 784, HIDDEN = 256, CLASSES = 10, BATCH = 256 };

static lathe_error error;

static void time_accountant(bool solve, lathe_json *report, lathe_json *seconds) {
    lathe_dp_meter meter = {.delta = 1e-5, .error = &error};
    lathe_dp_phase phase = {1.1, 256.0 / 60000, 14063};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = lathe_clock();
        double value =
            solve ? lathe_dp_calibrate(&meter, &(lathe_dp_course){0}, phase.q, phase.steps, 3)
                  : lathe_dp_measure(&meter, &(lathe_dp_course){&phase, 1});
        lathe_json_push(seconds, lathe_json_number(lathe_clock() - start));
        lathe_json_set_number(report, "value", value);
    }
}

/* Uniform inputs, a little raised where their position names the class: as in bench_dp.py. */
static lathe_examples make_examples(lathe_rng *rng) {
    float *x = lathe_alloc((size_t)ROWS * INPUTS, sizeof *x);
    int64_t *labels = lathe_alloc(ROWS, sizeof *labels);
    for (int64_t row = 0; row < ROWS; row++) {
        labels[row] = row % CLASSES;
        for (int64_t i = 0; i < INPUTS; i++)
            x[row * INPUTS + i] =
                (float)(2 * lathe_rng_uniform(rng) - 1 + (i % CLASSES == labels[row] ? 0.2 : 0));
    }
    return (lathe_examples){.count = ROWS, .width = INPUTS, .x.data = x, .labels = labels};
}

/* Each repeat is one epoch from new weights. The value is its mean loss. */
static void time_epoch(lathe_json *report, lathe_json *seconds) {
    static int64_t rows[ROWS];
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_examples examples = make_examples(&rng);
    lathe_dp_model model;
    lathe_dp_setting setting = {.sigma = 1.1, .batch = BATCH, .clip = 1, .lr = 1};
    bool ok = lathe_dp_model_make(&model, (int64_t[]){INPUTS, HIDDEN, CLASSES}, 2, &error);
    for (int repeat = 0; ok && repeat < REPEATS; repeat++) {
        lathe_dp_model_reset(&model, &rng);
        double start = lathe_clock(), loss = 0, records = 0;
        for (int step = 0; step < ROWS / BATCH; step++) {
            int64_t count = lathe_dp_sample(&rng, ROWS, (double)BATCH / ROWS, rows);
            loss += lathe_dp_sgd_step(&model, &examples, rows, count, setting, &rng).loss;
            records += (double)count;
        }
        lathe_json_push(seconds, lathe_json_number(lathe_clock() - start));
        lathe_json_set_number(report, "value", loss / records);
    }
    lathe_dp_model_free(&model);
    free(examples.x.data);
    free(examples.labels);
}

int main(int count, char **arguments) {
    const char *job = count == 2 ? arguments[1] : "";
    lathe_json *report = lathe_json_object();
    lathe_json *seconds = lathe_json_set(report, "seconds", lathe_json_array());
    if (lathe_same(job, "epoch"))
        time_epoch(report, seconds);
    else if (lathe_listed("query,solve", job))
        time_accountant(lathe_same(job, "solve"), report, seconds);
    else
        lathe_refuse(&error, "usage: bench_dp query|solve|epoch");
    char *text = lathe_json_text(report, false);
    fprintf(error.code ? stderr : stdout, "%s\n", error.code ? error.message : text);
    free(text);
    lathe_json_free(report);
    return error.code != LATHE_OK;
}
