#include "support/check.h"

#include "base/random.h"
#include "learn/lasso.h"
#include "learn/neighbours.h"

TEST(equal_distances_go_to_the_earlier_row) {
    const float known[] = {3, 4, 0, 1, -3, 4, 1, 0, 0, 0};
    int64_t nearest[5 * 4];
    double distances[5 * 4];
    lathe_neighbours_find(&(lathe_neighbour_search){2, known, known + 8, 5, 1, .k = 4}, nearest,
                          distances);
    assert_memory_equal(nearest, ((int64_t[]){4, 1, 3, 0}), 4 * sizeof *nearest);
    assert_memory_equal(distances, ((double[]){0, 1, 1, 5}), 4 * sizeof *distances);
    lathe_neighbours_find(
        &(lathe_neighbour_search){2, known, known, 5, 5, 1, .leave_one_out = true}, nearest,
        distances);
    assert_memory_equal(nearest, ((int64_t[]){1, 4, 1, 4, 1}), 5 * sizeof *nearest);
}

TEST(a_tied_vote_goes_to_the_tied_class_with_the_nearest_row) {
    const int64_t labels[] = {0, 2, 1, 1, 2}, nearest[] = {0, 1, 2, 3, 4};
    double share;
    assert_int_equal(lathe_neighbours_vote(labels, nearest, 5, &share), 2);
    assert_near(share, 0.4, 1e-15);
    assert_int_equal(lathe_neighbours_vote(labels, nearest, 4, NULL), 1);
}

TEST(the_lasso_meets_the_conditions_of_its_optimum) {
    enum { ROWS = 40, FEATURES = 150, POSITIVES = 10 };
    static float x[ROWS][FEATURES];
    int64_t labels[ROWS];
    lathe_rng rng = lathe_rng_seeded(0, "lasso");
    for (int i = 0; i < ROWS; i++) {
        labels[i] = i < POSITIVES ? 7 : i % 2;
        for (int f = 2; f < FEATURES; f++) /* the first is constant, the second a copy */
            x[i][f] = (float)(lathe_rng_normal(&rng) + (f < 5 && i < POSITIVES ? 2 : 0));
        x[i][1] = x[i][2];
    }
    lathe_error error = {0};
    lathe_lasso problem = {ROWS, FEATURES, &x[0][0], labels, .penalty = 1};
    double weights[FEATURES + 1], slopes[FEATURES + 1] = {0};
    assert_ok(lathe_lasso_fit(&problem, 7, weights, &error), &error);
    for (int i = 0; i < ROWS; i++) {
        double p = 1 / (1 + exp(-lathe_lasso_score(FEATURES, weights, x[i])));
        double miss =
            i < POSITIVES ? (p - 1) * ROWS / 2 / POSITIVES : p * ROWS / 2 / (ROWS - POSITIVES);
        for (int f = 0; f <= FEATURES; f++)
            slopes[f] += miss * (f < FEATURES ? x[i][f] : 1);
    }
    int used = 0;
    for (int f = 0; f < FEATURES; f++) {
        used += weights[f] != 0;
        if (weights[f] != 0)
            assert_near(slopes[f], -copysign(1, weights[f]), 1e-4);
        assert_true(fabs(slopes[f]) < 1 + 1e-4);
    }
    assert_near(slopes[FEATURES], 0, 1e-4);
    assert_in_range(used, 3, 25);
    assert_ok(lathe_lasso_fit(&problem, 5, weights, &error), &error);
    assert_true(lathe_lasso_score(FEATURES, weights, x[0]) == -INFINITY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_distances_go_to_the_earlier_row),
        cmocka_unit_test(a_tied_vote_goes_to_the_tied_class_with_the_nearest_row),
        cmocka_unit_test(the_lasso_meets_the_conditions_of_its_optimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
