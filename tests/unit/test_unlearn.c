#include "support/check.h"
#include "support/property.h"

#include "learn/metrics.h"
#include "methods/unlearn/audit.h"
#include "methods/unlearn/bound.h"
#include "methods/unlearn/lists.h"
#include "methods/unlearn/solve.h"
#include "numeric/gaussian.h"
#include "numeric/linalg.h"
#include "tensor/kernels.h"

typedef struct {
    lathe_context context;
    lathe_network network;
    lathe_unlearn_objective f;
    lathe_unlearn_rows rows;
    lathe_rng rng;
    double *w;
} bench;

static double *vector(bench *b) {
    return lathe_unlearn_vector(&b->context, b->f.size);
}

static void set_up_with(bench *b, lathe_rng rng, const char *arch, lathe_extent row,
                        int64_t count) {
    *b = (bench){.rng = rng};
    lathe_context *context = &b->context;
    lathe_json *keys = lathe_json_object();
    lathe_json_set_text(keys, "arch", arch);
    assert_ok(lathe_network_read(context, &b->network, keys, LATHE_F64) &&
                  lathe_network_build(context, &b->network, row, &b->rng),
              &context->error);
    lathe_json_free(keys);
    b->f = (lathe_unlearn_objective){context, &b->network, 0.05,
                                     lathe_parameters_size(&b->network.parameters)};
    b->rows = (lathe_unlearn_rows){
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(count, b->network.inputs), &b->rng, 1),
        lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(count), 0), count};
    for (int64_t i = 0; i < count; i++)
        lathe_tensor_set(b->rows.y, i, lathe_tensor_at(b->rows.x, i * b->network.inputs) > 0);
    lathe_unlearn_get(&b->network, b->w = vector(b));
}

static void set_up(bench *b, const char *arch, lathe_extent row, int64_t count) {
    set_up_with(b, lathe_rng_seeded(1, "test"), arch, row, count);
}

/* A smooth network of up to two hidden layers, with one logit or several. */
static void set_up_any(bench *b, lathe_rng *rng) {
    static const char *const bends[] = {"tanh", "gelu", "silu", "sigmoid"};
    lathe_buffer arch = {0};
    for (int64_t depth = some_integer(rng, 0, 2); depth > 0; depth--) {
        lathe_buffer_format(&arch, "linear:%d,", (int)some_integer(rng, 1, 5));
        lathe_buffer_format(&arch, "%s,", bends[some_integer(rng, 0, 3)]);
    }
    lathe_buffer_format(&arch, "linear:%d", (int)some_integer(rng, 1, 4));
    lathe_extent row = {.channels = some_integer(rng, 1, 5)};
    int64_t count = some_integer(rng, 1, 30);
    set_up_with(b, lathe_rng_split(rng, 0), arch.data, row, count);
    b->f.decay = some_scale(rng, 1e-4, 1);
    lathe_buffer_free(&arch);
}

static void tear_down(bench *b) {
    assert_ok(lathe_ok(&b->context), &b->context.error);
    lathe_network_free(&b->network);
    lathe_context_free(&b->context);
}

static double *gradient_at(bench *b, double step, const double *direction) {
    double *w = vector(b), *g = vector(b);
    lathe_unlearn_add(b->f.size, 1, b->w, w);
    lathe_unlearn_add(b->f.size, step, direction, w);
    lathe_unlearn_put(&b->network, w);
    lathe_unlearn_gradient(&b->f, b->rows, g);
    lathe_unlearn_put(&b->network, b->w);
    return g;
}

static void assert_product(bench *b, bool at_once) {
    double *v = vector(b), *product = vector(b);
    lathe_fill_normal(&b->rng, LATHE_F64, b->f.size, 1, v);
    const double *up = gradient_at(b, 1e-6, v), *down = gradient_at(b, -1e-6, v);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&b->f, b->rows);
    assert_int_equal(h.graph != NULL, at_once);
    assert_true(lathe_unlearn_product(&h, 0.5, v, product));
    for (int64_t i = 0; i < b->f.size; i++)
        assert_near(product[i], (up[i] - down[i]) / 2e-6 + 0.5 * v[i], 1e-6);
}

static void check_product(const char *arch, lathe_extent row, int64_t count, bool at_once) {
    bench b;
    set_up(&b, arch, row, count);
    assert_product(&b, at_once);
    tear_down(&b);
}

TEST(products_match_finite_differences) {
    check_product("linear:5,tanh,linear:3", (lathe_extent){.channels = 4}, 30, true);
    check_product("linear:5,gelu,linear:1", (lathe_extent){.channels = 4}, 30, true);
    check_product("conv:2:3,tanh,avgpool:2,flatten,linear:2", (lathe_extent){1, 6, 6}, 9, true);
    check_product("linear:300,tanh,linear:2", (lathe_extent){.channels = 1}, 1800, false);
}

static double *solve(bench *b, lathe_unlearn_rows rows, double damping, const double *g) {
    double *x = vector(b), *residual = vector(b), *direction = vector(b);
    lathe_unlearn_add(b->f.size, 1, g, residual);
    lathe_unlearn_add(b->f.size, 1, g, direction);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&b->f, rows);
    while (lathe_unlearn_cg_step(&h, damping, x, residual, direction) > 1e-13)
        continue;
    return x;
}

TEST(lissa_on_all_rows_converges_to_cg_in_flat_memory) {
    bench b;
    set_up(&b, "linear:5,tanh,linear:3", (lathe_extent){.channels = 4}, 40);
    double *g = gradient_at(&b, 0, b.w), *x = solve(&b, b.rows, 2, g), *p = vector(&b);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&b.f, b.rows);
    lathe_unlearn_add(b.f.size, 1, g, p);
    lathe_arena_mark before = lathe_scope_open(&b.context);
    for (int j = 1; j <= 150; j++)
        assert_true(lathe_unlearn_lissa_step(&h, 2, 6, j, g, p));
    lathe_arena_mark after = lathe_scope_open(&b.context);
    assert_memory_equal(&before, &after, sizeof before);
    for (int64_t i = 0; i < b.f.size; i++)
        assert_near(p[i] / 6, x[i], 1e-10);
    for (int j = 1; lathe_unlearn_lissa_step(&h, 2, 0.1, j, g, p); j++)
        assert_true(j < 20);
    assert_contains(b.context.error.message, "scale:");
    b.context.error = (lathe_error){0};
    tear_down(&b);
}

TEST(lanczos_finds_the_dense_hessians_extremes) {
    bench b;
    set_up(&b, "linear:5,tanh,linear:3", (lathe_extent){.channels = 4}, 40);
    int64_t n = b.f.size;
    double *dense = lathe_unlearn_vector(&b.context, n * n), *values = vector(&b);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&b.f, b.rows);
    for (int64_t i = 0; i < n; i++) {
        double *unit = vector(&b);
        unit[i] = 1;
        lathe_unlearn_product(&h, 0, unit, dense + i * n);
    }
    assert_true(lathe_symmetric_eigen(n, dense, values));
    lathe_unlearn_lanczos lanczos = lathe_unlearn_lanczos_new(&b.f, 100, &b.rng);
    lathe_unlearn_spectrum spectrum = lathe_unlearn_lanczos_finish(&lanczos, &h);
    assert_near(spectrum.least, values[0], 1e-9);
    assert_near(spectrum.greatest, values[n - 1], 1e-9);
    tear_down(&b);
}

/* Returns the norm of the gradient that is left. */
static double newton(bench *b, lathe_unlearn_rows rows, int steps, double *w) {
    double *g = vector(b);
    for (int i = 0; i <= steps; i++) {
        lathe_unlearn_put(&b->network, w);
        lathe_unlearn_gradient(&b->f, rows, g);
        if (i < steps)
            lathe_unlearn_add(b->f.size, -1, solve(b, rows, 0, g), w);
    }
    return lathe_unlearn_norm(b->f.size, g);
}

TEST(one_step_on_a_convex_model_nearly_retrains_it) {
    bench b;
    set_up(&b, "linear:2", (lathe_extent){.channels = 4}, 400);
    int64_t places[390], size = b.f.size;
    for (int i = 0; i < 390; i++)
        places[i] = i;
    lathe_unlearn_rows retain = lathe_unlearn_pick(&b.context, b.rows, places, 390);
    double *stepped = vector(&b), *retrained = vector(&b);
    assert_true(newton(&b, b.rows, 10, stepped) < 1e-10);
    assert_true(newton(&b, retain, 10, retrained) < 1e-10);
    double before = lathe_unlearn_distance(size, stepped, retrained);
    double bound = newton(&b, retain, 1, stepped) / b.f.decay;
    double after = lathe_unlearn_distance(size, stepped, retrained);
    assert_true(after < 0.01 * before && after <= bound);
    tear_down(&b);
}

TEST(epsilon_and_sigma_round_trip) {
    for (int power = -4; power <= 14; power++) {
        double epsilon = pow(10, power), sigma = 840 / lathe_gaussian_mu(epsilon, 1e-5);
        assert_near(lathe_unlearn_epsilon(840, sigma, 1e-5) / epsilon, 1, 1e-7);
    }
    assert_near(1 / lathe_gaussian_mu(1, 1e-5), 3.7306316, 1e-6);
    assert_true(isinf(lathe_unlearn_epsilon(840, 0, 1e-5)));
}

TEST(only_positive_curvature_escapes_a_vacuous_bound) {
    lathe_unlearn_constants c = {.max_norm = 20, .damping = 1, .lip_grad = 1, .lip_hess = 1};
    assert_near(lathe_unlearn_bound_of(&c, false).total, 840, 1e-12);
    c.damping = 1e9;
    assert_true(lathe_unlearn_bound_of(&c, false).vacuous);
    c.lambda_min = 30;
    assert_false(lathe_unlearn_bound_of(&c, false).vacuous);
    c.lambda_min = -1e9;
    assert_true(isinf(lathe_unlearn_bound_of(&c, false).total));
}

TEST(on_any_network_products_are_right_and_lissa_meets_cg) {
    FOR_EACH_SEED (rng, 40) {
        bench b;
        set_up_any(&b, &rng);
        assert_product(&b, true);
        lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&b.f, b.rows);
        lathe_unlearn_lanczos lanczos = lathe_unlearn_lanczos_new(&b.f, 100, &b.rng);
        lathe_unlearn_spectrum ends = lathe_unlearn_lanczos_finish(&lanczos, &h);
        /* This damping leaves a condition number under 3, so each term gains a factor of 7 / 9. */
        double damping = fmax(ends.greatest, -ends.least) * some_number(&rng, 2, 9);
        double scale = 1.5 * (damping + ends.greatest);
        double *g = gradient_at(&b, 0, b.w), *x = solve(&b, b.rows, damping, g), *p = vector(&b);
        lathe_unlearn_add(b.f.size, 1, g, p);
        for (int j = 1; j <= 90; j++)
            assert_true(lathe_unlearn_lissa_step(&h, damping, scale, j, g, p));
        for (int64_t i = 0; i < b.f.size; i++)
            assert_near(p[i] / scale, x[i], 1e-8 * lathe_unlearn_norm(b.f.size, x));
        tear_down(&b);
    }
}

TEST(projection_only_shortens_the_weights_into_the_ball) {
    FOR_EACH_SEED (rng, 60) {
        bench b;
        set_up_any(&b, &rng);
        double radius = some_scale(&rng, 1e-2, 1e2), before = lathe_unlearn_norm(b.f.size, b.w);
        double *after = vector(&b), norm = lathe_unlearn_project(&b.network, radius);
        lathe_unlearn_get(&b.network, after);
        assert_true(norm <= radius);
        assert_near(norm, lathe_unlearn_norm(b.f.size, after), 1e-12 * radius);
        for (int64_t i = 0; i < b.f.size; i++)
            assert_near(after[i], b.w[i] * fmin(1, radius / before), 1e-12);
        tear_down(&b);
    }
}

TEST(any_bound_is_vacuous_without_positive_curvature_and_its_noise_round_trips) {
    FOR_EACH_SEED (rng, 200) {
        lathe_unlearn_constants c = {.rho = 0.05, .n_params = 1000};
        double *sizes[] = {&c.max_norm, &c.damping, &c.lip_grad, &c.lip_hess, &c.grad_bound};
        for (size_t i = 0; i < LATHE_COUNT(sizes); i++)
            *sizes[i] = some_scale(&rng, 1e-3, 1e3);
        c.lambda_min = -c.damping * some_number(&rng, 0, 0.99);
        lathe_unlearn_bound exact = lathe_unlearn_bound_of(&c, false);
        assert_true(exact.vacuous && lathe_unlearn_bound_of(&c, true).total > exact.total);
        double epsilon = some_scale(&rng, 1e-3, 1e14), delta = some_scale(&rng, 1e-12, 1e-3);
        double sigma = exact.total / lathe_gaussian_mu(epsilon, delta);
        assert_near(lathe_unlearn_epsilon(exact.total, sigma, delta) / epsilon, 1, 1e-6);
        assert_true(epsilon > 1 ||
                    sigma <= lathe_unlearn_sigma_classical(exact.total, epsilon, delta));
    }
}

TEST(auc_counts_ties_as_half) {
    assert_near(lathe_auc((double[]){2, 1}, 2, (double[]){3, 2, 0}, 3), 3.5 / 6, 1e-15);
}

static void check_list(const char *text, bool table, const char *expected) {
    lathe_error error = {0};
    lathe_json *requests = lathe_json_array();
    lathe_unlearn_roll roll = {(int64_t[]){0, 1, 2, 4}, 4, 5};
    write_text("list", text);
    bool ok = (table ? lathe_unlearn_read_requests : lathe_unlearn_read_list)("list", roll,
                                                                              requests, &error);
    char *read = lathe_json_text(requests, false);
    assert_contains(ok ? read : error.message, expected);
    free(read);
    lathe_json_free(requests);
}

TEST(lists_are_read_or_refused_by_line) {
    check_list("\xef\xbb\xbf# who\r\n 4 \r\n\r\n1.0 # again\r\"2\"", false, "[[4,1,2]]");
    check_list("1\r\n\r\n5\r\n", false, "line 3: there is no row 5");
    check_list("1\n-1\n", false, "line 2: there is no row -1");
    check_list("1.5\n", false, "line 1: there is no row 1.5");
    check_list("1,2\n", false, "line 1: '1,2' is not a row number");
    check_list("3\n", false, "not among the training rows");
    check_list("# nobody\n", false, "lists no row");
    check_list("row,request\n0,10\n4,2\n1,10\n", true, "[[4],[0,1]]");
    check_list("request,row\n1,0\n1,9\n", true, "line 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_finite_differences),
        cmocka_unit_test(lissa_on_all_rows_converges_to_cg_in_flat_memory),
        cmocka_unit_test(lanczos_finds_the_dense_hessians_extremes),
        cmocka_unit_test(one_step_on_a_convex_model_nearly_retrains_it),
        cmocka_unit_test(epsilon_and_sigma_round_trip),
        cmocka_unit_test(only_positive_curvature_escapes_a_vacuous_bound),
        cmocka_unit_test(on_any_network_products_are_right_and_lissa_meets_cg),
        cmocka_unit_test(projection_only_shortens_the_weights_into_the_ball),
        cmocka_unit_test(any_bound_is_vacuous_without_positive_curvature_and_its_noise_round_trips),
        cmocka_unit_test(auc_counts_ties_as_half),
        cmocka_unit_test(lists_are_read_or_refused_by_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
