/* The small private model that dp.predict and dp.release make when they are given none. */
#include "methods/dp/classifier.h"

#include "methods/dp/statement.h"

enum { EXAMPLE_STEPS = 200, EXAMPLE_HIDDEN = 16 };
static const lathe_dp_setting example = {.sigma = 2, .batch = 80, .clip = 1, .lr = 1};

static void promise_example(lathe_dp_promise *promise, double n, lathe_error *error) {
    lathe_dp_phase phase = {example.sigma, example.batch / n, EXAMPLE_STEPS};
    lathe_dp_course course = {&phase, 1};
    lathe_dp_bounds bounds;
    if (!lathe_dp_account(&course, 1 / n, (lathe_dp_effort){0}, &bounds, error))
        return;
    lathe_buffer text = {0};
    lathe_dp_statement(
        &text, &(lathe_dp_guarantee){
                   .subject = "The training of this model",
                   .notice = "**This is a generated example.** It was trained on made-up points, "
                             "with noise from a seed, and protects nobody.",
                   .n = n,
                   .delta = 1 / n,
                   .epsilon = bounds.epsilon,
                   .lower = bounds.lower,
                   .rdp = bounds.rdp.epsilon,
                   .course = &course});
    *promise = (lathe_dp_promise){bounds.epsilon, 1 / n, .generated = true,
                                  .statement = lathe_buffer_take(&text)};
}

/* It takes milliseconds and has nothing to watch, so its steps are not the run's. */
static void train_example(lathe_dp_model *model, lathe_run *run, const lathe_examples *train) {
    int64_t *rows = lathe_alloc((size_t)train->count, sizeof *rows);
    lathe_stage_open(run, "generate");
    lathe_rng first = lathe_random(run, "weights");
    lathe_dp_model_reset(model, &first);
    for (int64_t step = 0; step < EXAMPLE_STEPS; step++) {
        lathe_rng draws = lathe_random_at(run, "batch", step);
        lathe_rng noise = lathe_random_at(run, "noise", step);
        int64_t count =
            lathe_dp_sample(&draws, train->count, example.batch / (double)train->count, rows);
        lathe_dp_sgd_step(model, train, rows, count, example, &noise);
    }
    lathe_stage_close(run);
    free(rows);
}

bool lathe_dp_classifier_generate(lathe_dp_classifier *classifier, lathe_run *run,
                                  lathe_dataset *data) {
    lathe_error *error = lathe_run_error(run);
    lathe_encoding *encoding = &classifier->encoding;
    lathe_examples train = {0};
    if (lathe_dataset_load(data, &(lathe_dataset_options){.data = "moons", .test_fraction = 0.2},
                           error) &&
        lathe_encoding_fit(encoding, data, data->split.train, &(lathe_range){-1.5, 2.5}, error) &&
        lathe_encode(&train, encoding, data, data->split.train, LATHE_F32, error) &&
        lathe_dp_model_make(&classifier->model, (int64_t[]){train.width, EXAMPLE_HIDDEN, 2}, 2,
                            error)) {
        lathe_warn(run, "generated: this model is an example, trained on made-up points; "
                        "model=FILE takes your own");
        train_example(&classifier->model, run, &train);
        promise_example(&classifier->promise, (double)train.count, error);
    }
    lathe_examples_free(&train);
    return !error->code && !lathe_stopping(run);
}
