#include "support/kernel_paths.h"

#include "base/memory.h"

#include <float.h>

static double get(lathe_dtype dtype, const void *data, int64_t i) {
    return dtype == LATHE_F32 ? ((const float *)data)[i] : ((const double *)data)[i];
}

static void put(lathe_dtype dtype, void *data, int64_t i, double value) {
    if (dtype == LATHE_F32)
        ((float *)data)[i] = (float)value;
    else
        ((double *)data)[i] = value;
}

static double unit(lathe_dtype dtype) {
    return dtype == LATHE_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* Exactly as long as asked, so that a sanitizer sees any overrun. */
static void *noise(lathe_dtype dtype, int64_t count, uint64_t seed) {
    lathe_rng rng = lathe_rng_seeded(seed, "noise");
    void *data = lathe_alloc(count, lathe_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++)
        put(dtype, data, i, 2 * lathe_rng_uniform(&rng) - 1);
    return data;
}

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double softplus(long double x) {
    return (x > 0 ? x : 0) + log1pl(expl(-fabsl(x)));
}

static void check_function(lathe_dtype dtype, lathe_unary_kernel *kernel,
                           long double (*exact)(long double)) {
    static const double special[] = {0,    -0.0, 1,     INFINITY, -INFINITY, NAN,   88.7,
                                     88.8, -87,  -103,  -200,     709.7,     709.9, -708,
                                     -744, -800, 1e-42, 1e-310,   3e38,      1e308, -1};
    enum { COUNT = 20001 };
    void *x = noise(dtype, COUNT, 1), *y = noise(dtype, COUNT, 1);
    for (int i = 0; i < COUNT; i++) {
        double spread = get(dtype, x, i) * (i % 3 ? 1 + i % 40 : pow(10, i % 61 - 30));
        put(dtype, x, i, i < (int)LATHE_COUNT(special) ? special[i] : spread);
    }
    kernel(COUNT, x, y);
    for (int i = 0; i < COUNT; i++) {
        double want = (double)exact(get(dtype, x, i)), got = get(dtype, y, i);
        want = dtype == LATHE_F32 ? (float)want : want;
        double allowed = 3 * unit(dtype) * fabs(want) + (dtype == LATHE_F32 ? FLT_MIN : DBL_MIN);
        if (isnan(want) ? !isnan(got) : isinf(want) ? got != want : !(fabs(got - want) <= allowed))
            fail_msg("at %.17g: got %.17g, want %.17g", get(dtype, x, i), got, want);
    }
    free(x);
    free(y);
}

TEST(functions_match_libm_over_the_whole_range) {
    EACH_FLOAT(dtype) {
        const lathe_kernels *kernels = lathe_kernels_of(dtype);
        check_function(dtype, kernels->exp, expl);
        check_function(dtype, kernels->log, logl);
        check_function(dtype, kernels->tanh, tanhl);
        check_function(dtype, kernels->sigmoid, sigmoid);
        check_function(dtype, kernels->expm1, expm1l);
        check_function(dtype, kernels->log1p, log1pl);
        check_function(dtype, kernels->erf, erfl);
        check_function(dtype, kernels->softplus, softplus);
        check_function(dtype, kernels->sqrt, sqrtl);
    }
}

static void check_sums(lathe_dtype dtype, int64_t count) {
    const lathe_kernels *kernels = lathe_kernels_of(dtype);
    void *a = noise(dtype, count, 1), *b = noise(dtype, count, 2), *y = noise(dtype, count, 2);
    long double sum = 0, squares = 0, dot = 0;
    kernels->axpy(count, 0.5, a, y);
    kernels->scale(count, -2, y, y);
    for (int64_t i = 0; i < count; i++) {
        sum += get(dtype, a, i);
        squares += get(dtype, a, i) * get(dtype, a, i);
        dot += get(dtype, a, i) * get(dtype, b, i);
        assert_near(get(dtype, y, i), -get(dtype, a, i) - 2 * get(dtype, b, i), 4 * unit(dtype));
    }
    double allowed = unit(dtype) * (double)(count + 1);
    assert_near(kernels->sum(count, a), sum, allowed);
    assert_near(kernels->sum_squares(count, a), squares, allowed);
    assert_near(kernels->dot(count, a, b), dot, allowed);
    free(a);
    free(b);
    free(y);
}

TEST(sums_and_updates_hold_at_every_length) {
    EACH_FLOAT(dtype) {
        for (int64_t count = 0; count < 1100; count += 1 + count / 40)
            check_sums(dtype, count);
    }
}

TEST(softmax_survives_large_and_masked_logits) {
    float x[2][3] = {{1000, 1000, -INFINITY}, {-1000, -1001, -1002}};
    double log_sums[2], total = 1 + exp(-1) + exp(-2);
    lathe_kernels_of(LATHE_F32)->softmax(2, 3, x, x, log_sums);
    assert_true(x[0][0] == 0.5 && x[0][2] == 0);
    assert_near(x[1][1], exp(-1) / total, 1e-7);
    assert_near(log_sums[0], 1000 + log(2), 1e-6);
    assert_near(log_sums[1], -1000 + log(total), 1e-6);
}

/* Of draws with deviation 3. Every bound is five standard errors. */
static void check_normals(lathe_dtype dtype, const void *data, int64_t count) {
    static const double cuts[] = {-4.2, -3.7, -3, -2, -1, -0.3, 0, 0.01, 0.7, 1.5, 2.5, 3.7, 4.2};
    static const int lags[] = {1, 2, 4, 8, 16384};
    double moments[4] = {0}, below[LATHE_COUNT(cuts)] = {0}, n = (double)count, error = 5 / sqrt(n);
    double linear[LATHE_COUNT(lags)] = {0}, quadratic[LATHE_COUNT(lags)] = {0};
    for (int64_t i = 0; i < count; i++) {
        double x = get(dtype, data, i) / 3, power = 1;
        for (int k = 0; k < 4; k++)
            moments[k] += (power *= x);
        for (size_t k = 0; k < LATHE_COUNT(cuts); k++)
            below[k] += x < cuts[k];
        for (size_t k = 0; k < LATHE_COUNT(lags) && i >= lags[k]; k++) {
            double other = get(dtype, data, i - lags[k]) / 3;
            linear[k] += x * other;
            quadratic[k] += (x * x - 1) * (other * other - 1);
        }
    }
    assert_near(moments[0] / n, 0, error);
    assert_near(moments[1] / n, 1, error * sqrt(2));
    assert_near(moments[2] / n, 0, error * sqrt(15));
    assert_near(moments[3] / n, 3, error * sqrt(96));
    for (size_t k = 0; k < LATHE_COUNT(cuts); k++) {
        double share = erfc(-cuts[k] * M_SQRT1_2) / 2;
        assert_near(below[k] / n, share, error * sqrt(share * (1 - share)));
    }
    for (size_t k = 0; k < LATHE_COUNT(lags); k++) {
        assert_near(linear[k] / n, 0, error);
        assert_near(quadratic[k] / n, 0, 2 * error);
    }
}

TEST(normals_have_the_right_moments_tails_and_no_correlation) {
    enum { COUNT = 4000003 };
    EACH_FLOAT(dtype) {
        void *data = lathe_alloc(COUNT, lathe_dtype_size(dtype));
        lathe_rng rng = lathe_rng_seeded(7, "normal");
        lathe_fill_normal(&rng, dtype, COUNT, 3, data);
        check_normals(dtype, data, COUNT);
        double first = get(dtype, data, 0);
        lathe_fill_normal(&rng, dtype, 50000, 3, data);
        assert_true(get(dtype, data, 0) != first);
        free(data);
    }
}

TEST(the_rarest_bits_give_a_radius_past_twelve_deviations) {
    EACH_FLOAT(dtype) {
        lathe_rng zeros = {.left = sizeof zeros.buffer};
        double data[16];
        int width = (strcmp(lathe_kernel_path(), "avx2") ? 16 : 32) / (int)lathe_dtype_size(dtype);
        lathe_fill_normal(&zeros, dtype, 2 * width, 1, data);
        double radius = hypot(get(dtype, data, 0), get(dtype, data, width));
        assert_true(radius > 12 && radius < 13);
    }
}

TEST(the_kernels_in_use_are_named) {
    assert_true(strlen(lathe_kernel_path()) > 0);
    if (getenv("LATHE_KERNELS"))
        assert_string_equal(lathe_kernel_path(), "portable");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_match_libm_over_the_whole_range),
        cmocka_unit_test(sums_and_updates_hold_at_every_length),
        cmocka_unit_test(softmax_survives_large_and_masked_logits),
        cmocka_unit_test(normals_have_the_right_moments_tails_and_no_correlation),
        cmocka_unit_test(the_rarest_bits_give_a_radius_past_twelve_deviations),
        cmocka_unit_test(the_kernels_in_use_are_named),
    };
    (void)count;
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
