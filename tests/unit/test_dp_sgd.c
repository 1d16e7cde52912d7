#include "methods/dp/model.h"
#include "support/check.h"
#include "support/property.h"

enum { ROWS = 600, INPUTS = 5, WEIGHTS = 6 * 7 + 8 * 4 + 5 * 3 };

static float inputs[ROWS * INPUTS], start[WEIGHTS];
static int64_t labels[ROWS], everyone[ROWS];
static const lathe_examples examples = {ROWS, INPUTS, {.data = inputs}, .labels = labels};
static lathe_dp_model model;

static int set_up(void **state) {
    (void)state;
    lathe_rng rng = lathe_rng_seeded(3, "test");
    for (int row = 0; row < ROWS; row++) {
        everyone[row] = row;
        labels[row] = row % 3;
        for (int i = 0; i < INPUTS; i++)
            inputs[row * INPUTS + i] = (float)(lathe_rng_normal(&rng) * (1 + row % 4));
    }
    assert_true(lathe_dp_model_make(&model, (int64_t[]){INPUTS, 7, 4, 3}, 3, NULL));
    assert_int_equal(model.count, WEIGHTS);
    lathe_dp_model_reset(&model, &rng);
    memcpy(start, model.weights, sizeof start);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    lathe_dp_model_free(&model);
    return 0;
}

/* The clipped sum, as the weights' fall in one step from `start`. */
static lathe_dp_batch clipped_sum(const int64_t *rows, int64_t count, double clip, double *sum) {
    memcpy(model.weights, start, sizeof start);
    lathe_dp_batch batch =
        lathe_dp_sgd_step(&model, &examples, rows, count, (lathe_dp_setting){0, 8, clip, 8}, NULL);
    for (int i = 0; i < WEIGHTS; i++)
        sum[i] = (double)start[i] - model.weights[i];
    return batch;
}

static double plain_loss(const double *weights, int row) {
    double values[8], next[8], total = 0;
    for (int i = 0; i < INPUTS; i++)
        values[i] = inputs[row * INPUTS + i];
    for (int depth = 0; depth < 3; depth++) {
        lathe_dp_layer layer = model.layers[depth];
        for (int out = 0; out < layer.outputs; out++) {
            next[out] = weights[layer.outputs * layer.inputs + out];
            for (int in = 0; in < layer.inputs; in++)
                next[out] += weights[out * layer.inputs + in] * values[in];
            next[out] = depth < 2 ? tanh(next[out]) : next[out];
        }
        weights += layer.outputs * (layer.inputs + 1);
        memcpy(values, next, (size_t)layer.outputs * sizeof *next);
    }
    for (int i = 0; i < 3; i++)
        total += exp(values[i]);
    return log(total) - values[labels[row]];
}

TEST(the_sum_is_of_whole_gradients_clipped_one_by_one) {
    const double clip = 1.3;
    double weights[WEIGHTS], want[WEIGHTS] = {0}, got[WEIGHTS], loss = 0;
    int clipped = 0;
    for (int i = 0; i < WEIGHTS; i++)
        weights[i] = start[i];
    for (int row = 0; row < ROWS; row++) {
        double gradient[WEIGHTS], norm = 0, here = plain_loss(weights, row);
        for (int i = 0; i < WEIGHTS; i++) {
            weights[i] += 1e-7;
            gradient[i] = (plain_loss(weights, row) - here) / 1e-7;
            weights[i] = start[i];
            norm = hypot(norm, gradient[i]);
        }
        for (int i = 0; i < WEIGHTS; i++)
            want[i] += gradient[i] * fmin(1, clip / norm);
        clipped += norm > clip;
        loss += here;
    }
    lathe_dp_batch batch = clipped_sum(everyone, ROWS, clip, got);
    assert_in_range(clipped, ROWS / 10, ROWS * 9 / 10);
    assert_int_equal(batch.clipped, clipped);
    assert_near(batch.loss, loss, 1e-3);
    for (int i = 0; i < WEIGHTS; i++)
        assert_near(got[i], want[i], 2e-3);
}

TEST(one_more_record_moves_the_sum_by_at_most_the_clip) {
    const float extremes[] = {1, 1e6f, 3e38f, NAN};
    for (size_t e = 0; e < LATHE_COUNT(extremes); e++) {
        double without[WEIGHTS], with[WEIGHTS], distance = 0;
        float usual = inputs[9 * INPUTS];
        inputs[9 * INPUTS] = extremes[e];
        clipped_sum(everyone, 9, 0.25, without);
        clipped_sum(everyone, 10, 0.25, with);
        inputs[9 * INPUTS] = usual;
        for (int i = 0; i < WEIGHTS; i++)
            distance = hypot(distance, with[i] - without[i]);
        assert_near(distance, extremes[e] <= 1e6f ? 0.25 - 1e-5 : 0, 1e-5);
    }
}

/* Person 1 has 530 rows, and so reaches over two chunks. */
static const int64_t first[] = {0, 7, 537, 538, ROWS};

static void sum_by_person(const int64_t *people, int64_t count, double clip, double *sum) {
    memcpy(model.weights, start, sizeof start);
    lathe_dp_sgd_step_by_person(&model, &examples, first, people, count,
                                (lathe_dp_setting){0, 8, clip, 8}, NULL);
    for (int i = 0; i < WEIGHTS; i++)
        sum[i] = (double)start[i] - model.weights[i];
}

TEST(a_persons_rows_are_summed_and_then_clipped) {
    const double clip = 8;
    double want[WEIGHTS] = {0}, got[WEIGHTS];
    int clipped = 0;
    for (int person = 0; person < 4; person++) {
        double own[WEIGHTS], norm = 0;
        clipped_sum(everyone + first[person], first[person + 1] - first[person], INFINITY, own);
        for (int i = 0; i < WEIGHTS; i++)
            norm = hypot(norm, own[i]);
        for (int i = 0; i < WEIGHTS; i++)
            want[i] += own[i] * fmin(1, clip / norm);
        clipped += norm > clip;
    }
    assert_in_range(clipped, 1, 3);
    sum_by_person(everyone, 4, clip, got);
    for (int i = 0; i < WEIGHTS; i++)
        assert_near(got[i], want[i], 1e-3);
}

TEST(one_persons_rows_move_the_sum_by_at_most_the_clip) {
    const float extremes[] = {1, 1e6f, NAN};
    for (size_t e = 0; e < LATHE_COUNT(extremes); e++) {
        double without[WEIGHTS], with[WEIGHTS], distance = 0;
        float usual = inputs[9 * INPUTS];
        inputs[9 * INPUTS] = extremes[e];
        sum_by_person((int64_t[]){0, 2, 3}, 3, 0.25, without);
        sum_by_person(everyone, 4, 0.25, with);
        inputs[9 * INPUTS] = usual;
        for (int i = 0; i < WEIGHTS; i++)
            distance = hypot(distance, with[i] - without[i]);
        assert_true(distance <= 0.25);
        assert_near(distance, isnan(extremes[e]) ? 0 : 0.25, 2e-5);
    }
}

TEST(a_row_without_a_label_adds_nothing) {
    double without[WEIGHTS], with[WEIGHTS];
    labels[9] = -1;
    clipped_sum(everyone, 9, 1, without);
    assert_int_equal(clipped_sum(everyone, 10, 1, with).rows, 9);
    labels[9] = 0;
    for (int i = 0; i < WEIGHTS; i++)
        assert_near(with[i], without[i], 1e-6);
}

TEST(an_empty_batch_gets_noise_of_sigma_times_clip_over_the_expected_batch) {
    lathe_rng rng = lathe_rng_seeded(4, "noise");
    double squares = 0;
    for (int step = 0; step < 500; step++) {
        memset(model.weights, 0, sizeof start);
        lathe_dp_sgd_step(&model, &examples, everyone, 0, (lathe_dp_setting){3, 10, 0.5, 2}, &rng);
        for (int i = 0; i < WEIGHTS; i++)
            squares += pow(model.weights[i], 2);
    }
    assert_near(sqrt(squares / 500 / WEIGHTS), 2 * 3 * 0.5 / 10, 0.005);
}

TEST(batches_are_binomial_and_treat_all_records_alike) {
    enum { N = 50, DRAWS = 40000 };
    lathe_rng rng = lathe_rng_seeded(5, "batch");
    int64_t rows[N];
    double taken[N] = {0}, squares = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        int64_t count = lathe_dp_sample(&rng, N, 0.3, rows);
        squares += pow((double)count - N * 0.3, 2);
        for (int64_t i = 0; i < count; i++)
            taken[rows[i]]++;
    }
    assert_near(squares / DRAWS, N * 0.3 * 0.7, 0.3);
    for (int i = 0; i < N; i++)
        assert_near(taken[i] / DRAWS, 0.3, 0.01);
    assert_int_equal(lathe_dp_sample(&rng, N, 1, rows), N);
    assert_int_equal(lathe_dp_sample(&rng, N, 1e-300, rows), 0);
}

TEST(any_record_moves_any_batch_by_at_most_any_clip) {
    FOR_EACH_SEED (rng, 100) {
        double without[WEIGHTS], with[WEIGHTS], distance = 0, clip = some_scale(&rng, 0.01, 10);
        int64_t rows[ROWS], count = some_integer(&rng, 0, 40);
        lathe_rng_permutation(&rng, rows, ROWS);
        float *cell = &inputs[rows[count] * INPUTS + some_integer(&rng, 0, INPUTS - 1)];
        float usual = *cell;
        *cell *= (float)some_scale(&rng, 1e-3, 1e9);
        clipped_sum(rows, count, clip, without);
        clipped_sum(rows, count + 1, clip, with);
        *cell = usual;
        for (int i = 0; i < WEIGHTS; i++)
            distance = hypot(distance, with[i] - without[i]);
        assert_true(distance > 0 && distance <= clip + 1e-5); /* the weights are floats */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sum_is_of_whole_gradients_clipped_one_by_one),
        cmocka_unit_test(one_more_record_moves_the_sum_by_at_most_the_clip),
        cmocka_unit_test(a_persons_rows_are_summed_and_then_clipped),
        cmocka_unit_test(one_persons_rows_move_the_sum_by_at_most_the_clip),
        cmocka_unit_test(a_row_without_a_label_adds_nothing),
        cmocka_unit_test(an_empty_batch_gets_noise_of_sigma_times_clip_over_the_expected_batch),
        cmocka_unit_test(batches_are_binomial_and_treat_all_records_alike),
        cmocka_unit_test(any_record_moves_any_batch_by_at_most_any_clip),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
