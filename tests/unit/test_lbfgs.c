#include "numeric/lbfgs.h"
#include "support/check.h"

enum { MANY = 40 };

static double rosenbrock(void *context, const double *x, double *gradient) {
    int size = *(const int *)context;
    double value = 0;
    memset(gradient, 0, (size_t)size * sizeof *gradient);
    for (int i = 0; i + 1 < size; i++) {
        double bend = x[i + 1] - x[i] * x[i];
        value += 100 * bend * bend + (1 - x[i]) * (1 - x[i]);
        gradient[i] -= 400 * x[i] * bend + 2 * (1 - x[i]);
        gradient[i + 1] += 200 * bend;
    }
    return value;
}

TEST(follows_a_curved_valley_with_the_whole_matrix_and_with_pairs) {
    for (int size = 2; size <= MANY; size += MANY - 2) {
        double x[MANY] = {0};
        lathe_lbfgs problem = {rosenbrock, &size, size, .gradient_tolerance = 1e-9};
        lathe_descent descent;
        assert_true(lathe_lbfgs_minimise(&problem, x, &descent, NULL));
        assert_true(descent.converged);
        assert_in_range(descent.evaluations, 10, 20 * size + 20);
        for (int i = 0; i < size; i++)
            assert_near(x[i], 1, 1e-7);
    }
}

TEST(meets_the_optimality_conditions_in_a_box) {
    int size = MANY, held = 0;
    double x[MANY], low[MANY], high[MANY], gradient[MANY];
    for (int i = 0; i < size; i++) {
        x[i] = 3;
        low[i] = i % 7 == 3 ? 1.1 : -INFINITY;
        high[i] = i % 7 == 0 ? 0.6 : INFINITY;
    }
    lathe_lbfgs problem = {rosenbrock, &size, size, .low = low, .high = high};
    lathe_descent descent;
    assert_true(lathe_lbfgs_minimise(&problem, x, &descent, NULL));
    assert_near(rosenbrock(&size, x, gradient), descent.value, 0);
    for (int i = 0; i < size; i++) {
        assert_true(x[i] >= low[i] && x[i] <= high[i]);
        if ((x[i] == low[i] && gradient[i] > 0) || (x[i] == high[i] && gradient[i] < 0))
            held++;
        else
            assert_near(gradient[i], 0, 1e-4);
    }
    assert_true(held >= 6);
}

static double barrier(void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = 100 - 1 / x[0];
    return 100 * x[0] - log(x[0]);
}

TEST(steps_back_from_where_the_function_is_undefined) {
    lathe_lbfgs problem = {barrier, .size = 1};
    lathe_descent descent;
    double x = 0.5;
    assert_true(lathe_lbfgs_minimise(&problem, &x, &descent, NULL));
    assert_near(x, 0.01, 1e-8);
    x = -1;
    assert_true(lathe_lbfgs_minimise(&problem, &x, &descent, NULL));
    assert_true(isinf(descent.value) && !descent.converged);
}

TEST(stops_at_its_limit_and_when_cancelled) {
    int size = 2;
    atomic_bool cancel = false;
    double x[2] = {-1.2, 1};
    lathe_lbfgs problem = {rosenbrock, &size, size, .iterations = 3, .cancel = &cancel};
    lathe_descent descent;
    lathe_error error = {0};
    assert_true(lathe_lbfgs_minimise(&problem, x, &descent, &error));
    assert_true(descent.iterations == 3 && !descent.converged);
    cancel = true;
    assert_false(lathe_lbfgs_minimise(&problem, x, &descent, &error));
    assert_int_equal(error.code, LATHE_CANCELLED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_curved_valley_with_the_whole_matrix_and_with_pairs),
        cmocka_unit_test(meets_the_optimality_conditions_in_a_box),
        cmocka_unit_test(steps_back_from_where_the_function_is_undefined),
        cmocka_unit_test(stops_at_its_limit_and_when_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
