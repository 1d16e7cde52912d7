#include "methods/dp/solve.h"
#include "numeric/gaussian.h"
#include "support/check.h"
#include "support/property.h"

static lathe_dp_bounds account(double sigma, double q, double steps, double delta, bool rough) {
    lathe_dp_phase phase = {sigma, q, steps};
    lathe_dp_bounds bounds;
    lathe_error error = {0};
    assert_ok(lathe_dp_account(&(lathe_dp_course){&phase, 1}, delta,
                               (lathe_dp_effort){.rough = rough}, &bounds, &error),
              &error);
    assert_true(0 <= bounds.lower && bounds.lower <= bounds.epsilon);
    assert_true(bounds.epsilon <= bounds.rdp.epsilon);
    return bounds;
}

static void assert_brackets(lathe_dp_bounds bounds, double truth, double its_precision) {
    assert_true(bounds.epsilon >= truth * (1 - its_precision));
    assert_near(bounds.epsilon, truth, 0.01 * truth);
    assert_true(bounds.lower <= truth * (1 + its_precision));
    assert_near(bounds.lower, truth, 0.1 * truth);
}

/* From Google's dp_accounting, on grids that suit each case. */
TEST(epsilon_matches_a_peer) {
    assert_brackets(account(1.1, 256 / 6e4, 14063, 1e-5, false), 2.3817, 1e-4);
    assert_brackets(account(30, 1, 60, 1e-6, false), 1.098290, 1e-6);
    assert_brackets(account(200, 0.001, 1000, 1e-6, false), 0.0003335, 1e-3);
    assert_brackets(account(1, 0.01, 1000, 2.666e-6, false), 2, 1e-4);
    assert_brackets(account(1, 1e-4, 2e6, 1e-7, false), 0.862676, 2e-4);
    assert_brackets(account(0.4, 0.2, 500, 1e-5, false), 285.329, 1e-5);
    lathe_dp_phase phases[] = {{2, 128 / 5e4, 1000}, {1.5, 256 / 5e4, 1000}, {1.2, 512 / 5e4, 500}};
    lathe_dp_meter meter = {.delta = 1e-5};
    assert_near(lathe_dp_measure(&meter, &(lathe_dp_course){phases, 3}), 1.0628, 6e-4);
}

static long double upper_tail(long double z) {
    return erfcl(z / sqrtl(2)) / 2;
}

/* One step has a closed form: P - exp(epsilon) Q over the outputs whose loss passes epsilon. */
static long double one_step_delta(long double sigma, long double q, long double epsilon) {
    long double excess = expm1l(epsilon) + q, x = sigma * sigma * logl(excess / q) + 0.5L;
    return q * upper_tail((x - 1) / sigma) - excess * upper_tail(x / sigma);
}

TEST(one_step_is_bracketed_over_the_whole_range) {
    const double sigmas[] = {0.02, 0.3, 1, 8, 3000}, rates[] = {1e-9, 1e-4, 0.3, 1 - 1e-9, 1};
    const double deltas[] = {0.2, 1e-5, 1e-18, 1e-60};
    for (size_t s = 0; s < LATHE_COUNT(sigmas); s++)
        for (size_t q = 0; q < LATHE_COUNT(rates); q++)
            for (size_t d = 0; d < LATHE_COUNT(deltas); d++) {
                lathe_dp_bounds bounds = account(sigmas[s], rates[q], 1, deltas[d], false);
                assert_true(one_step_delta(sigmas[s], rates[q], bounds.epsilon) <= deltas[d]);
                if (bounds.epsilon == 0 || deltas[d] < 1e-20)
                    continue;
                assert_true(one_step_delta(sigmas[s], rates[q], bounds.lower) >= deltas[d]);
                assert_true(one_step_delta(sigmas[s], rates[q], bounds.epsilon / 1.01) > deltas[d]);
                assert_true(bounds.lower >= 0.9 * bounds.epsilon);
            }
}

/* The second step's delta is known in closed form at any epsilon, so two steps are one integral. */
static double two_step_delta(double sigma, double q, double epsilon) {
    long double sum = 0, width = 1e-3L;
    for (int i = -14000; i < 18000; i++) {
        long double z = i * width, ratio = 1 - q + q * expl((z - 0.5L / sigma) / sigma);
        long double rest = epsilon - logl(ratio);
        sum += expl(-z * z / 2) * ratio *
               (expm1l(rest) + q > 0 ? one_step_delta(sigma, q, rest) : -expm1l(rest));
    }
    return (double)(sum * width / sqrtl(2 * M_PI));
}

TEST(a_long_thin_tail_is_not_lost_in_round_off) {
    const double cases[][3] = {{0.8, 1e-6, 1e-18}, {0.5, 1e-5, 1e-7}, {2, 0.1, 1e-25}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        double sigma = cases[i][0], q = cases[i][1], delta = cases[i][2];
        lathe_dp_bounds bounds = account(sigma, q, 2, delta, false);
        assert_true(two_step_delta(sigma, q, bounds.epsilon) <= delta);
        assert_true(two_step_delta(sigma, q, bounds.epsilon / 1.01) > delta);
        assert_true(two_step_delta(sigma, q, bounds.lower) > delta);
    }
}

/* Just under q = 1 the FFT does the work, and the exact Gaussian formula is the truth. */
TEST(many_steps_reach_the_gaussian_limit_at_any_delta) {
    const double deltas[] = {0.5, 1e-5, 1e-18, 1e-100, 1e-200};
    for (size_t i = 0; i < LATHE_COUNT(deltas); i++) {
        double exact = lathe_gaussian_epsilon(sqrt(4000) / 20, deltas[i]);
        assert_brackets(account(20, 1 - 1e-9, 4000, deltas[i], false), exact, 1e-8);
    }
    assert_near(lathe_gaussian_epsilon(sqrt(60) / 1.1, 1e-5), 54.0458, 1e-4);
    assert_near(lathe_gaussian_epsilon(1e6, 0.5) / 5e11, 1, 1e-8);
    assert_near(lathe_gaussian_epsilon(1e-8, 1e-5), 0, 0);
    /* As mu vanishes, delta / mu = phi(z) - z Phi(-z) at z = epsilon / mu; here z = 1. */
    assert_near(lathe_gaussian_epsilon(1e-12, 0.0833154706e-12) / 1e-12, 1, 1e-7);
}

TEST(absurd_settings_still_give_ordered_bounds) {
    const double sigmas[] = {1e-300, 1e-5, 0.05, 2, 1e7, 1e300}, rates[] = {1e-300, 1e-3, 1};
    const double deltas[] = {5e-324, 1e-9, 1 - 1e-12};
    for (size_t s = 0; s < LATHE_COUNT(sigmas); s++)
        for (size_t q = 0; q < LATHE_COUNT(rates); q++)
            for (size_t d = 0; d < LATHE_COUNT(deltas); d++) {
                lathe_dp_bounds few = account(sigmas[s], rates[q], 3, deltas[d], true);
                lathe_dp_bounds many = account(sigmas[s], rates[q], 1e12, deltas[d], true);
                assert_true(few.lower <= many.epsilon);
            }
}

TEST(epsilon_moves_the_right_way) {
    double base = account(1.3, 0.01, 900, 1e-6, false).epsilon;
    assert_true(account(1.3, 0.01, 905, 1e-6, false).epsilon > base);
    assert_true(account(1.3, 0.01002, 900, 1e-6, false).epsilon > base);
    assert_true(account(1.301, 0.01, 900, 1e-6, false).epsilon < base);
    assert_true(account(1.3, 0.01, 900, 1.02e-6, false).epsilon < base);
    assert_near(account(1.3, 0.01, 900, 1e-6, true).epsilon, base * 1.01, base * 0.01);
}

TEST(renyi_and_gaussian_dp_match_opacus) {
    lathe_dp_phase phase = {1.1, 256 / 6e4, 14063};
    lathe_dp_course course = {&phase, 1};
    assert_near(lathe_dp_rdp(&course, 1e-5).epsilon, 2.59666, 1e-5);
    assert_near(lathe_dp_gdp(&course, 1e-5), 2.32436, 1e-5);
    /* Order 2 is ln(1 + q^2 (exp(1/sigma^2) - 1)), by the sum and by the quadrature. */
    phase = (lathe_dp_phase){0.7, 1e-9, 1e12};
    double exact = 1e-6 * expm1(1 / 0.49);
    assert_near(lathe_dp_divergence(&course, 2) / exact, 1, 1e-8);
    assert_near(lathe_dp_divergence(&course, 2 + 1e-9) / exact, 1, 1e-8);
    assert_true(account(200, 0.001, 1000, 1e-6, false).rdp.epsilon < 0.001);
}

TEST(solved_settings_meet_the_target_and_waste_nothing) {
    lathe_dp_meter meter = {.delta = 1e-5};
    lathe_dp_phase before = {2, 0.02, 100};
    lathe_dp_course past = {&before, 1};
    const double targets[] = {0.45, 3, 400};
    for (size_t i = 0; i < LATHE_COUNT(targets); i++) {
        double target = targets[i], sigma = lathe_dp_calibrate(&meter, &past, 0.05, 300, target);
        lathe_dp_phase next = {sigma, 0.05, 300};
        assert_true(lathe_dp_measure_after(&meter, &past, next) <= target);
        next.sigma *= 1 - 2e-4;
        assert_true(lathe_dp_measure_after(&meter, &past, next) > target);
        assert_near(lathe_dp_affordable(&meter, &past, (lathe_dp_phase){sigma, 0.05, 1e4}, target),
                    300, 0);
    }
    assert_true(isnan(lathe_dp_calibrate(&meter, &past, 0.05, 300, 0.1)));
    assert_near(lathe_dp_affordable(&meter, &past, before, 0.1), 0, 0);
    assert_near(lathe_dp_whole(0.07 * 100 / 7), 1, 0);
    assert_near(lathe_dp_whole(14062.5), 14063, 0);
}

TEST(a_valid_closed_form_is_safe) {
    for (int power = 3; power <= 7; power += 2) {
        double n = pow(10, power), epsilon = 1.5 / power;
        lathe_dp_recipe recipe = lathe_dp_paper_recipe(n, epsilon, 1 / n);
        assert_true(recipe.feasible);
        double real = account(recipe.sigma, recipe.batch / n, recipe.steps, 1 / n, false).epsilon;
        assert_true(real < 0.6 * epsilon);
        lathe_dp_phase phase = {recipe.sigma, 1.1 * recipe.batch / n, recipe.steps / 1.1};
        lathe_dp_paper paper = lathe_dp_paper_form(&(lathe_dp_course){&phase, 1}, n, 1 / n);
        assert_near(paper.epsilon, epsilon, 1e-12);
        assert_false(paper.valid || paper.holds[LATHE_DP_CONDITION_ROUNDS]);
    }
    assert_false(lathe_dp_paper_recipe(60000, 0.6, 1e-5).feasible);
    assert_false(lathe_dp_paper_recipe(10, 0.1, 0.1).feasible);
}

TEST(cancelling_gives_no_number) {
    atomic_bool cancel = true;
    lathe_error error = {0};
    lathe_dp_meter meter = {.delta = 1e-5, .effort.cancel = &cancel, .error = &error};
    assert_true(isnan(lathe_dp_calibrate(&meter, &(lathe_dp_course){0}, 0.01, 1000, 1)));
    assert_int_equal(error.code, LATHE_CANCELLED);
}

TEST(any_setting_has_tight_bounds_that_move_the_right_way) {
    FOR_EACH_SEED (rng, 12) {
        double sigma = some_scale(&rng, 0.7, 10), q = some_scale(&rng, 1e-3, 0.5);
        double steps = round(some_scale(&rng, 10, 1e4)), delta = some_scale(&rng, 1e-10, 1e-5);
        lathe_dp_bounds base = account(sigma, q, steps, delta, false);
        assert_true(base.lower >= 0.89 * base.epsilon);
        assert_true(account(sigma, q, ceil(1.2 * steps), delta, false).epsilon > base.epsilon);
        assert_true(account(sigma, 1.1 * q, steps, delta, false).epsilon > base.epsilon);
        assert_true(account(1.1 * sigma, q, steps, delta, false).epsilon < base.epsilon);
        assert_true(account(sigma, q, steps, 3 * delta, false).epsilon < base.epsilon);
    }
}

TEST(any_solved_sigma_meets_its_target) {
    FOR_EACH_SEED (rng, 6) {
        lathe_dp_meter meter = {.delta = some_scale(&rng, 1e-9, 1e-4)};
        meter.renyi = some_integer(&rng, 0, 1);
        lathe_dp_course none = {0};
        lathe_dp_phase phase = {.q = some_scale(&rng, 1e-3, 1)};
        phase.steps = round(some_scale(&rng, 10, 1e4));
        double target = some_scale(&rng, 0.1, 10);
        phase.sigma = lathe_dp_calibrate(&meter, &none, phase.q, phase.steps, target);
        double epsilon = lathe_dp_measure_after(&meter, &none, phase);
        assert_true(epsilon <= target && epsilon > 0.99 * target);
    }
}

TEST(any_valid_closed_form_is_above_the_true_epsilon) {
    FOR_EACH_SEED (rng, 12) {
        double n = round(some_scale(&rng, 2e4, 1e7)), delta = some_scale(&rng, 1e-3, 1) / n;
        lathe_dp_recipe recipe = lathe_dp_paper_recipe(n, some_number(&rng, 0.05, 0.49), delta);
        double batch = ceil(recipe.batch * some_number(&rng, 0.2, 1));
        lathe_dp_phase phase = {recipe.sigma, batch / n, ceil(recipe.epochs * n / batch)};
        lathe_dp_paper paper = lathe_dp_paper_form(&(lathe_dp_course){&phase, 1}, n, delta);
        assert_true(recipe.feasible);
        if (paper.valid)
            assert_true(account(phase.sigma, phase.q, phase.steps, delta, true).epsilon <=
                        paper.epsilon);
        else /* the last step can round the epochs up past the condition */
            assert_true(batch > 0.99 * recipe.batch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(epsilon_matches_a_peer),
        cmocka_unit_test(one_step_is_bracketed_over_the_whole_range),
        cmocka_unit_test(a_long_thin_tail_is_not_lost_in_round_off),
        cmocka_unit_test(many_steps_reach_the_gaussian_limit_at_any_delta),
        cmocka_unit_test(absurd_settings_still_give_ordered_bounds),
        cmocka_unit_test(epsilon_moves_the_right_way),
        cmocka_unit_test(renyi_and_gaussian_dp_match_opacus),
        cmocka_unit_test(solved_settings_meet_the_target_and_waste_nothing),
        cmocka_unit_test(a_valid_closed_form_is_safe),
        cmocka_unit_test(cancelling_gives_no_number),
        cmocka_unit_test(any_setting_has_tight_bounds_that_move_the_right_way),
        cmocka_unit_test(any_solved_sigma_meets_its_target),
        cmocka_unit_test(any_valid_closed_form_is_above_the_true_epsilon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
