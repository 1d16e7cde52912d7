/* Linear algebra, optimal transport, ridge regression and forests. */
#include "support/check.h"

#include "base/random.h"
#include "learn/forest.h"
#include "learn/ridge.h"
#include "numeric/linalg.h"
#include "numeric/transport.h"

static void assert_all_near(const double *got, const double *want, int count, double tolerance) {
    for (int i = 0; i < count; i++)
        assert_near(got[i], want[i], tolerance);
}

TEST(factors_and_solves) {
    double a[] = {4, 2, 2, 10}, b[] = {8, 22, 4, 2}, flat[] = {1, 2, 2, 4};
    assert_true(lathe_cholesky(2, a));
    assert_all_near(a, (double[]){2, 0, 1, 3}, 4, 1e-14);
    lathe_cholesky_solve(2, a, 2, b);
    assert_all_near(b, (double[]){1, 2, 1, 0}, 4, 1e-14);
    lathe_cholesky_invert(2, a);
    assert_all_near(a, (double[]){10 / 36., -2 / 36., -2 / 36., 4 / 36.}, 4, 1e-14);
    assert_false(lathe_cholesky(2, (double[]){1, 2, 2, 1}));

    double side[] = {4, 11}, values[2], symmetric[] = {2, 1, 1, 2};
    assert_true(lathe_solve(2, (double[]){0, 2, 3, 4}, 1, side));
    assert_all_near(side, (double[]){1, 2}, 2, 1e-14);
    assert_false(lathe_solve(2, flat, 1, side));
    assert_true(lathe_symmetric_eigen(2, symmetric, values));
    assert_all_near(values, (double[]){1, 3}, 2, 1e-14);
    assert_near(symmetric[2], symmetric[3], 1e-14);
}

TEST(the_exponential_of_a_generator_rotates) {
    double out[4], work[16];
    lathe_matrix_exp(2, (double[]){0, -7, 7, 0}, out, work);
    assert_all_near(out, (double[]){cos(7), -sin(7), sin(7), cos(7)}, 4, 1e-13);
    lathe_squared_distances(1, (double[]){1, 1}, 2, (double[]){4, 5, 1, 1}, 2, out);
    assert_all_near(out, (double[]){25, 0}, 2, 1e-13);
}

/* On a line, the distance is the area between the two distribution functions. */
TEST(transport_on_a_line_has_a_closed_form) {
    enum { M = 23, N = 17 };
    lathe_rng rng = lathe_rng_seeded(1, "line");
    for (int trial = 0; trial < 50; trial++) {
        double from[M] = {0}, to[N] = {0}, cost[M * N], plan[M * N], want = 0, carried = 0;
        for (int unit = 0; unit < 30; unit++) { /* few units, so that many masses are 0 or tie */
            from[lathe_rng_below(&rng, M)] += 1 / 30.;
            to[lathe_rng_below(&rng, N)] += 1 / 30.;
        }
        for (int i = 0; i < M; i++) {
            carried += from[i] - (i < N ? to[i] : 0);
            want += fabs(carried);
            for (int j = 0; j < N; j++)
                cost[i * N + j] = abs(i - j);
        }
        lathe_transport problem = {M, N, from, to, cost, NULL};
        assert_near(lathe_transport_exact(&problem, plan), want, 1e-12);
        for (int i = 0; i < M; i++) {
            double sent = 0;
            for (int j = 0; j < N; j++)
                sent += plan[i * N + j];
            assert_near(sent, from[i], 1e-12);
        }
        if (trial < 5) /* exp(-cost / epsilon) underflows here */
            assert_near(lathe_transport_sinkhorn(&problem, 0.01, 20000, 1e-6, plan), want, 1e-3);
    }
}

TEST(assignment_agrees_with_the_simplex) {
    enum { N = 40 };
    lathe_rng rng = lathe_rng_seeded(2, "costs");
    double cost[N * N];
    int64_t match[N];
    for (int trial = 0; trial < 20; trial++) {
        for (int i = 0; i < N * N; i++)
            cost[i] = trial % 2 ? lathe_rng_normal(&rng) : (double)lathe_rng_below(&rng, 30);
        double exact = lathe_transport_exact(&(lathe_transport){N, N, .cost = cost}, NULL);
        assert_near(lathe_assign(N, cost, match) / N, exact, 1e-12);
    }
    for (int i = 0; i < N * N; i++)
        cost[i] = NAN;
    lathe_assign(N, cost, match);
    uint64_t taken = 0;
    for (int i = 0; i < N; i++)
        taken |= UINT64_C(1) << match[i];
    assert_int_equal(taken, (UINT64_C(1) << N) - 1);
}

TEST(ridge_shares_a_weight_between_identical_features) {
    double x[] = {1, 1, 5, 2, 2, 5, 3, 3, 5}, y[] = {10, 12, 14}, weights[4];
    lathe_error error = {0};
    assert_ok(lathe_ridge_fit(3, 3, x, y, 1, weights, &error), &error);
    assert_all_near(weights, (double[]){0.8, 0.8, 0, 8.8}, 4, 1e-12);
    assert_near(lathe_ridge_predict(3, weights, x + 3), 12, 1e-12);
    assert_false(lathe_ridge_fit(3, 3, x, y, 0, weights, &error));
}

TEST(a_forest_finds_a_corner_and_ignores_noise) {
    enum { ROWS = 400 };
    double x[ROWS][3], y[ROWS][2], out[2];
    lathe_rng rng = lathe_rng_seeded(3, "forest");
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < 3; j++)
            x[i][j] = lathe_rng_uniform(&rng);
        y[i][0] = x[i][0] > 0.5 && x[i][2] > 0.3;
        y[i][1] = 1 - y[i][0];
    }
    lathe_forest *forest =
        lathe_forest_fit(ROWS, 3, x[0], 2, y[0],
                         &(lathe_forest_options){20, 8, 0.5, .split_features = 2}, &rng, NULL);
    lathe_forest_predict(forest, (double[]){0.8, 0.5, 0.8}, out);
    assert_all_near(out, (double[]){1, 0}, 2, 0.06);
    lathe_forest_predict(forest, (double[]){0.8, 0.5, 0.1}, out);
    assert_all_near(out, (double[]){0, 1}, 2, 0.06);
    const double *importances = lathe_forest_importances(forest);
    assert_true(importances[1] < 0.1 * importances[2]);
    lathe_forest_free(forest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_and_solves),
        cmocka_unit_test(the_exponential_of_a_generator_rotates),
        cmocka_unit_test(transport_on_a_line_has_a_closed_form),
        cmocka_unit_test(assignment_agrees_with_the_simplex),
        cmocka_unit_test(ridge_shares_a_weight_between_identical_features),
        cmocka_unit_test(a_forest_finds_a_corner_and_ignores_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
