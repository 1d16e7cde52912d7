#include "base/random.h"
#include "numeric/fft.h"
#include "numeric/search.h"
#include "numeric/special.h"
#include "support/check.h"

TEST(fft_matches_the_plain_sum_and_inverts) {
    lathe_rng rng = lathe_rng_seeded(1, "fft");
    for (size_t size = 8; size <= 2048; size *= 2) {
        double *x = lathe_alloc(size + 2, sizeof *x);
        for (size_t j = 0; j < size; j++)
            x[j] = lathe_rng_normal(&rng);
        double *data = lathe_duplicate(x, size + 2, sizeof *x);
        lathe_fft fft = {0};
        assert_true(lathe_fft_plan(&fft, size, NULL));
        lathe_fft_forward(&fft, data);
        for (size_t k = 0; k <= size / 2; k++) {
            double real = 0, imaginary = 0;
            for (size_t j = 0; j < size; j++) {
                double angle = -2 * M_PI * (double)(j * k % size) / (double)size;
                real += x[j] * cos(angle);
                imaginary += x[j] * sin(angle);
            }
            assert_near(data[2 * k], real, 1e-11);
            assert_near(data[2 * k + 1], imaginary, 1e-11);
        }
        lathe_fft_inverse(&fft, data);
        for (size_t j = 0; j < size; j++)
            assert_near(data[j], x[j], 1e-14);
        lathe_fft_free(&fft);
        free(data);
        free(x);
    }
}

TEST(normal_tails_keep_their_digits) {
    for (int z = -35; z <= 0; z++)
        assert_near(lathe_log_normal_cdf(z), log(erfc(-z / sqrt(2)) / 2), 1e-12);
    /* The asymptotic series, where erfc has long underflowed. */
    assert_near(lathe_log_normal_cdf(-1000), -5e5 - log(1000 * sqrt(2 * M_PI)) - 1e-6, 1e-9);
    assert_near(lathe_log_normal_cdf(10) / -7.619853024160527e-24, 1, 1e-12);
    assert_near(lathe_log_mills(0), log(sqrt(M_PI / 2)), 1e-15);
    assert_near(lathe_log_mills(1e8), log(1e-8), 1e-13);
    assert_near(lathe_normal_quantile(0.975), 1.959963984540054, 1e-12);
    assert_near(lathe_log_normal_cdf(lathe_normal_quantile(1e-300)), log(1e-300), 1e-9);
    assert_near(lathe_log_add(1000, 1000), 1000 + M_LN2, 1e-12);
    assert_true(lathe_log_add(-INFINITY, -INFINITY) == -INFINITY);
    assert_near(lathe_log_expm1(1e-20), log(1e-20), 1e-12);
}

static double above_cube_root_of_1e9(void *calls, double x) {
    ++*(int *)calls;
    return log(x * x * x / 1.0000001e9);
}

static double cliff_at_5(void *unused, double x) {
    (void)unused;
    return x < 5 ? INFINITY : -INFINITY;
}

TEST(a_crossing_comes_from_the_safe_side) {
    int calls = 0;
    lathe_crossing search = {above_cube_root_of_1e9, &calls, 1, 1e12, 3, .tolerance = 1e-6};
    double x = lathe_find_crossing(&search);
    assert_true(x <= cbrt(1.0000001e9) && x > 1000 * (1 - 1e-6));
    assert_in_range(calls, 2, 12);
    search.whole = true;
    for (search.start = 1; search.start < 1e12; search.start *= 9.99)
        assert_near(lathe_find_crossing(&search), 1000, 0);
    search.high = 40;
    assert_near(lathe_find_crossing(&search), 40, 0);
    search.low = search.high = 2000;
    assert_true(isnan(lathe_find_crossing(&search)));

    x = lathe_find_crossing(
        &(lathe_crossing){cliff_at_5, NULL, 1e-9, 1e9, 1e6, .tolerance = 1e-4, .falling = true});
    assert_true(x >= 5 && x <= 5.0005);
}

static double valley(void *unused, double x) {
    (void)unused;
    return exp(x) - 2 * x;
}

TEST(minimising_finds_a_valley_or_an_end) {
    assert_near(lathe_minimise(valley, NULL, -40, 30, 1e-6).x, M_LN2, 1e-6);
    assert_near(lathe_minimise(valley, NULL, 2, 3, 1e-6).value, exp(2) - 4, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fft_matches_the_plain_sum_and_inverts),
        cmocka_unit_test(normal_tails_keep_their_digits),
        cmocka_unit_test(a_crossing_comes_from_the_safe_side),
        cmocka_unit_test(minimising_finds_a_valley_or_an_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
