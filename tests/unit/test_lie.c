#include "methods/lie/cloud.h"
#include "methods/lie/group.h"
#include "methods/lie/nearby.h"
#include "methods/lie/samples.h"
#include "methods/lie/spin.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"
#include "support/check.h"
#include "support/property.h"

static lathe_context shared, *const context = &shared;
static lathe_rng rng;

static int start(void **state __attribute__((unused))) {
    shared = (lathe_context){0};
    rng = lathe_rng_seeded(1, "lie");
    return 0;
}

static int finish(void **state __attribute__((unused))) {
    lathe_context_free(context);
    return 0;
}

static lathe_lie_algebra named(const char *name) {
    lathe_lie_algebra algebra = {0};
    assert_ok(lathe_lie_algebra_open(context, &algebra, name), &context->error);
    return algebra;
}

static lathe_tensor *uniform(int rank, const int64_t *shape) {
    return lathe_tensor_uniform(context, LATHE_F64, rank, shape, &rng, -0.5, 0.5);
}

static double apart(lathe_tensor *a, lathe_tensor *b) {
    lathe_tensor *miss = lathe_op_sub(context, a, b);
    assert_ok(lathe_ok(context), &context->error);
    return lathe_norm(miss->count, miss->data);
}

static const char *const names[] = {"so3", "sl3", "sp4", "sl2", "so5", "sl4"};

TEST(algebras_obey_their_identities) {
    static const double traces[] = {1, 6, 6, 4, 3, 8}; /* B = this times tr(XY) */
    for (size_t n = 0; n < LATHE_COUNT(names); n++) {
        lathe_lie_algebra algebra = named(names[n]);
        int64_t k = algebra.k, m = algebra.m;
        double *x = uniform(LATHE_SHAPE(3, k))->data, matrix[25], square[25], back[15], inner[15];
        double jacobi[15] = {0}, trace = 0, form = 0;
        lathe_lie_hat(&algebra, x, matrix);
        assert_near(lathe_lie_vee(&algebra, matrix, back), 0, 1e-14);
        lathe_lie_multiply(m, matrix, matrix, square);
        for (int64_t i = 0; i < m; i++)
            trace += square[i * m + i];
        for (int64_t i = 0; i < k; i++) {
            assert_near(back[i], x[i], 1e-14);
            form += x[i] * lathe_dot(k, (double *)algebra.killing->data + i * k, x);
        }
        assert_near(form, traces[n] * trace, 1e-12);
        for (int64_t turn = 0; turn < 3; turn++) {
            lathe_lie_bracket(&algebra, x + (turn + 1) % 3 * k, x + (turn + 2) % 3 * k, inner);
            lathe_lie_bracket(&algebra, x + turn * k, inner, back);
            for (int64_t i = 0; i < k; i++)
                jacobi[i] += back[i];
        }
        assert_near(lathe_norm(k, jacobi), 0, 1e-13);
        for (int rotations = 0; rotations < 2; rotations++) {
            lathe_tensor *ad = lathe_lie_random_frames(context, &algebra, rotations, 4, &rng);
            lathe_tensor *k_ad = lathe_op_matmul(context, algebra.killing, ad);
            assert_near(
                apart(lathe_op_matmul_transposed(context, ad, k_ad, true, false), algebra.killing),
                0, 1e-9);
        }
        assert_near(apart(lathe_lie_turned_frame(context, &algebra, 360, true),
                          lathe_lie_turned_frame(context, &algebra, 0, true)),
                    0, 1e-9);
    }
}

static void assert_refused(lathe_tensor *basis, const char *word) {
    lathe_lie_algebra algebra;
    assert_false(lathe_lie_algebra_make(context, &algebra, basis));
    assert_int_equal(context->error.code, LATHE_BAD_INPUT);
    assert_contains(context->error.message, word);
    context->error = (lathe_error){0};
}

TEST(a_bad_basis_is_refused_by_its_first_fault) {
    lathe_tensor *two = lathe_op_slice(context, lathe_lie_basis(context, "so3"), 0, 0, 2);
    assert_refused(lathe_op_concat(context, LATHE_TENSORS(two, two), 0), "not independent");
    assert_refused(two, "not closed");
    assert_refused(lathe_lie_basis(context, "se3"), "not semisimple");
    assert_refused(lathe_lie_basis(context, "gl3"), "not semisimple");
    assert_refused(lathe_lie_basis(context, "so2"), "not semisimple");
}

TEST(a_skewed_and_scaled_basis_is_the_same_algebra) {
    lathe_tensor *flat = lathe_op_reshape(context, named("sl3").basis, LATHE_SHAPE(8, 9));
    lathe_tensor *mixed = lathe_op_matmul(context, uniform(LATHE_SHAPE(8, 8)), flat);
    lathe_lie_algebra algebra;
    assert_true(lathe_lie_algebra_make(
        context, &algebra,
        lathe_op_reshape(context, lathe_op_scale(context, mixed, 1e-4), LATHE_SHAPE(8, 3, 3))));
    assert_int_equal(algebra.positive, 5);
}

/* The gradient along a random direction, against a central difference. */
static void assert_gradient(lathe_tensor *x, lathe_tensor *(*f)(void *, lathe_tensor *),
                            void *user) {
    lathe_tensor *watched = lathe_tensor_watch(context, x), *y = f(user, watched);
    lathe_tensor *seed = uniform(y->rank, y->shape), *way = uniform(x->rank, x->shape);
    lathe_tensor *gradient = lathe_grad_of(context, lathe_op_dot(context, y, seed), watched, false);
    lathe_tensor *step = lathe_op_scale(context, way, 1e-6);
    lathe_tensor *change = lathe_op_sub(context, f(user, lathe_op_add(context, x, step)),
                                        f(user, lathe_op_sub(context, x, step)));
    double want = lathe_tensor_item(context, lathe_op_dot(context, change, seed)) / 2e-6;
    assert_near(lathe_tensor_item(context, lathe_op_dot(context, gradient, way)), want,
                1e-6 * fabs(want) + 1e-8);
}

static lathe_tensor *forward(void *network, lathe_tensor *x) {
    return lathe_lie_forward(context, network, x);
}

static lathe_tensor *nearest(void *unused __attribute__((unused)), lathe_tensor *m) {
    return lathe_lie_op_nearest_rotation(context, m);
}

TEST(layers_are_equivariant_differentiable_and_blind_to_order) {
    static const char *const archs[] = {"linear:4", "relu:4",         "leaky:2",        "bracket:4",
                                        "mix:3",    "relu:4,maxpool", "meanpool,relu:3"};
    lathe_tensor *order =
        lathe_tensor_from(context, LATHE_I64, LATHE_SHAPE(5), (double[]){3, 0, 4, 2, 1});
    for (size_t n = 0; n < LATHE_COUNT(names); n++) {
        lathe_lie_algebra algebra = named(names[n]);
        lathe_tensor *x = uniform(LATHE_SHAPE(3, 5, 3, algebra.k));
        lathe_tensor *frames = lathe_lie_random_frames(context, &algebra, false, 3, &rng);
        for (size_t i = 0; i < 2 * LATHE_COUNT(archs); i++) {
            lathe_parameters parameters = {0};
            lathe_lie_network network = {&algebra, .head = (lathe_lie_head)(i % 2)};
            assert_true(lathe_lie_network_parse(&network, archs[i / 2], NULL));
            assert_true(lathe_lie_network_build(context, &network, &parameters, 3, 2, &rng));
            assert_near(lathe_lie_equivariance_error(context, &network, x, frames), 0, 1e-9);
            assert_near(apart(forward(&network, x),
                              forward(&network, lathe_op_index_select(context, x, order, 1))),
                        0, 1e-10);
            assert_gradient(x, forward, &network);
            lathe_parameters_free(&parameters);
        }
    }
    assert_gradient(uniform(LATHE_SHAPE(6, 3, 3)), nearest, NULL);
}

TEST(logarithms_undo_exponentials) {
    static const double angles[] = {0, 1e-12, 1, M_PI - 1e-9, M_PI};
    double r[9], w[3], back[9], work[45];
    for (size_t i = 0; i < LATHE_COUNT(angles); i++) {
        lathe_lie_rotation_exp((double[]){0.6 * angles[i], 0, -0.8 * angles[i]}, r);
        lathe_lie_rotation_log(r, w);
        assert_near(lathe_norm(3, w), angles[i], 1e-14);
        lathe_lie_rotation_exp(w, back);
        assert_near(lathe_lie_degrees_between(r, back), 0, 1e-12);
    }
    const double x[] = {0.3, -2, 0.5, 2.2, 0.1, 0.7, -0.2, 0.4, -0.4};
    lathe_matrix_exp(3, x, r, work);
    assert_true(lathe_lie_matrix_log(3, r, back, work));
    for (int i = 0; i < 9; i++)
        assert_near(back[i], x[i], 1e-11);
    assert_false(lathe_lie_matrix_log(2, (double[]){-2, 0, 0, -0.5}, back, work));
}

/* A grid, so that nearly every neighbour is tied. Less its first points, it has no symmetry. */
static lathe_tensor *grid(int64_t first) {
    lathe_tensor *cloud = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(120, 3));
    for (int64_t i = 0; i < 120; i++) {
        const int64_t place[] = {i % 6, i / 6 % 5, i / 30};
        for (int axis = 0; axis < 3; axis++)
            lathe_tensor_set(cloud, 3 * i + axis, (double)place[axis]);
    }
    return lathe_op_slice(context, cloud, 0, first, 120);
}

TEST(an_untrained_encoder_registers_a_copy_exactly) {
    lathe_lie_algebra so3 = named("so3");
    lathe_parameters parameters = {0};
    lathe_lie_network encoder;
    assert_true(lathe_lie_encoder_build(context, &encoder, &so3, &parameters, &rng));
    lathe_tensor *clouds[] = {lathe_lie_cloud_generate(context, 200, &rng), grid(14)};
    double r[9], found[9];
    for (int i = 0; i < 8; i++) {
        lathe_tensor *source = clouds[i / 4];
        lathe_tensor *order = lathe_tensor_empty(context, LATHE_I64, 1, source->shape);
        lathe_rng_permutation(&rng, order->data, order->count);
        double angle = i % 4 * M_PI / 3;
        lathe_lie_rotation_exp((double[]){0.6 * angle, 0.8 * angle, 0}, r);
        lathe_tensor *moved =
            lathe_lie_cloud_turn(context, lathe_op_index_select(context, source, order, 0), r);
        assert_true(lathe_lie_register(context, &encoder, source, lathe_op_shift(context, moved, 3),
                                       found));
        assert_near(lathe_lie_degrees_between(r, found), 0, 1e-5);
    }
    assert_false(lathe_lie_register(context, &encoder, grid(0), grid(0), found));
    lathe_parameters_free(&parameters);
}

static void count_point(void *count, const lathe_lie_point *point, double distance) {
    (void)distance;
    *(int64_t *)count += 1000 + point->row;
}

TEST(the_tree_finds_just_the_points_within_reach) {
    lathe_tensor *clouds[] = {lathe_lie_cloud_generate(context, 300, &rng), grid(0)};
    for (int i = 0; i < 2; i++) {
        const double *xyz = clouds[i]->data, reach = i ? 2 : 0.02;
        int64_t count = clouds[i]->shape[0];
        lathe_lie_nearby tree = lathe_lie_nearby_of(context, xyz, count);
        for (const double *p = xyz; p < xyz + 3 * count; p += 3) {
            int64_t found = 0, wanted = 0;
            lathe_lie_nearby_search(tree, &(lathe_lie_search){p, &reach, count_point, &found});
            for (int64_t row = 0; row < count; row++) {
                double gap[] = {p[0] - xyz[3 * row], p[1] - xyz[3 * row + 1],
                                p[2] - xyz[3 * row + 2]};
                wanted += lathe_dot(3, gap, gap) <= reach ? 1000 + row : 0;
            }
            assert_int_equal(found, wanted);
        }
    }
}

TEST(a_large_set_in_parts_gets_the_answer_of_the_whole) {
    lathe_lie_algebra so3 = named("so3");
    static const char *const archs[] = {"leaky:4,mix:4,bracket:3,mix:5,meanpool,relu:3", "mix:2"};
    lathe_tensor *set =
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(1, 4200, 2, 3), &rng, 1);
    for (size_t i = 0; i < LATHE_COUNT(archs); i++) {
        lathe_parameters parameters = {0};
        lathe_lie_network network = {.algebra = &so3, .head = LATHE_LIE_EQUIVARIANT};
        assert_true(lathe_lie_network_parse(&network, archs[i], NULL) &&
                    lathe_lie_network_build(context, &network, &parameters, 2, 2, &rng));
        lathe_tensor *whole = lathe_lie_forward(context, &network, set),
                     *parts = lathe_lie_predict(context, &network, set);
        assert_int_equal(parts->count, 6);
        for (int64_t at = 0; at < 6; at++)
            assert_near(lathe_tensor_at(parts, at) / lathe_tensor_at(whole, at), 1, 1e-8);
        lathe_parameters_free(&parameters);
    }
}

TEST(each_order_of_the_series_comes_closer) {
    lathe_lie_algebra so3 = named("so3");
    lathe_lie_samples made =
        lathe_lie_generate(context, &so3, &(lathe_lie_problem){"bch", 1.5, false}, 2000, &rng);
    assert_near(lathe_lie_bch_error(context, made.x, made.y), 0, 1e-14);
    static const double errors[] = {0.292, 0.0761, 0.0117}; /* by SciPy, over 20,000 pairs */
    for (int order = 1; order <= 3; order++)
        assert_near(lathe_lie_bch_error(context, made.x,
                                        lathe_lie_bch_series(context, &so3, made.x, order)),
                    errors[order - 1], 0.15 * errors[order - 1]);
}

TEST(a_simulated_body_keeps_its_energy) {
    lathe_lie_tracks tracks = {0};
    const double moments[] = {1, 2, 2.5};
    assert_true(lathe_lie_tracks_simulate(context, &tracks, (double[]){1, 0, 0, 0, 2, 0, 0, 0, 2.5},
                                          1, &rng));
    const double *first = tracks.w, *last = tracks.w + 3 * (tracks.starts[1] - 1);
    double change = 0;
    for (int i = 0; i < 3; i++)
        change += moments[i] * (first[i] * first[i] - last[i] * last[i]);
    assert_near(change, 0, 1e-9);
    assert_near((first[3] - first[0]) / tracks.t[1], -0.5 * first[1] * first[2], 0.01);
    lathe_strings_free(&tracks.names);
}

/* A built-in algebra in a basis that is mixed and scaled at random. */
static lathe_lie_algebra any_algebra(lathe_rng *source) {
    lathe_lie_algebra plain = named(names[some_integer(source, 0, LATHE_COUNT(names) - 1)]),
                      algebra;
    int64_t k = plain.k;
    lathe_tensor *mixing =
        lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(k, k), source, -0.1, 0.1);
    for (int64_t i = 0; i < k; i++)
        lathe_tensor_set(mixing, i * k + i, some_number(source, 0.7, 1.2));
    lathe_tensor *flat = lathe_op_reshape(context, plain.basis, LATHE_SHAPE(k, -1));
    assert_ok(
        lathe_lie_algebra_make(context, &algebra,
                               lathe_op_reshape(context, lathe_op_matmul(context, mixing, flat), 3,
                                                plain.basis->shape)),
        &context->error);
    assert_int_equal(algebra.positive, plain.positive);
    return algebra;
}

TEST(in_any_basis_the_identities_hold) {
    FOR_EACH_SEED (source, 30) {
        lathe_lie_algebra algebra = any_algebra(&source);
        int64_t k = algebra.k;
        double *x = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(3, k), &source, 1)->data;
        double matrix[25], back[15], inner[15], jacobi[15] = {0};
        lathe_lie_hat(&algebra, x, matrix);
        assert_near(lathe_lie_vee(&algebra, matrix, back), 0, 1e-12);
        for (int64_t i = 0; i < k; i++)
            assert_near(back[i], x[i], 1e-12);
        for (int64_t turn = 0; turn < 3; turn++) {
            lathe_lie_bracket(&algebra, x + (turn + 1) % 3 * k, x + (turn + 2) % 3 * k, inner);
            lathe_lie_bracket(&algebra, x + turn * k, inner, back);
            for (int64_t i = 0; i < k; i++)
                jacobi[i] += back[i];
        }
        assert_near(lathe_norm(k, jacobi), 0, 1e-9);
        lathe_tensor *ad = lathe_lie_random_frames(context, &algebra, false, 2, &source);
        lathe_tensor *k_ad = lathe_op_matmul(context, algebra.killing, ad);
        assert_near(
            apart(lathe_op_matmul_transposed(context, ad, k_ad, true, false), algebra.killing), 0,
            1e-8);
    }
}

TEST(any_network_is_equivariant_and_blind_to_order) {
    static const char *const kinds[] = {"linear", "relu",    "leaky",   "bracket",
                                        "mix",    "maxpool", "meanpool"};
    FOR_EACH_SEED (source, 40) {
        lathe_lie_algebra algebra = any_algebra(&source);
        lathe_buffer arch = {0};
        for (int64_t depth = some_integer(&source, 1, 3); depth > 0; depth--) {
            const char *kind = kinds[some_integer(&source, 0, LATHE_COUNT(kinds) - 1)];
            lathe_buffer_format(&arch, "%s%s", arch.length ? "," : "", kind);
            if (!strstr(kind, "pool"))
                lathe_buffer_format(&arch, ":%d", (int)some_integer(&source, 1, 5));
        }
        int64_t set = some_integer(&source, 1, 6), channels = some_integer(&source, 1, 4);
        lathe_parameters parameters = {0};
        lathe_lie_network network = {&algebra, .head = (lathe_lie_head)some_integer(&source, 0, 2)};
        assert_true(lathe_lie_network_parse(&network, arch.data, NULL) &&
                    lathe_lie_network_build(context, &network, &parameters, channels, 2, &source));
        lathe_tensor *x = lathe_tensor_uniform(
            context, LATHE_F64, LATHE_SHAPE(2, set, channels, algebra.k), &source, -0.3, 0.3);
        lathe_tensor *frames = lathe_lie_random_frames(context, &algebra, false, 2, &source);
        assert_near(lathe_lie_equivariance_error(context, &network, x, frames), 0, 1e-9);
        lathe_tensor *order = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(set));
        lathe_rng_permutation(&source, order->data, set);
        lathe_tensor *y = forward(&network, x);
        assert_near(apart(y, forward(&network, lathe_op_index_select(context, x, order, 1))), 0,
                    1e-10 * lathe_norm(y->count, y->data));
        lathe_parameters_free(&parameters);
        lathe_buffer_free(&arch);
    }
}

TEST(any_copy_of_any_cloud_is_registered_untrained) {
    lathe_lie_algebra so3 = named("so3");
    FOR_EACH_SEED (source, 20) {
        lathe_parameters parameters = {0};
        lathe_lie_network encoder;
        assert_true(lathe_lie_encoder_build(context, &encoder, &so3, &parameters, &source));
        int64_t points = some_integer(&source, 20, 90);
        double size = some_scale(&source, 1e-3, 1e3), r[9], found[9], w[3];
        lathe_tensor *cloud =
            lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(points, 3), &source, size);
        lathe_tensor *order = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(points));
        lathe_rng_permutation(&source, order->data, points);
        for (int i = 0; i < 3; i++)
            w[i] = lathe_rng_normal(&source);
        double stretch = fmin(some_number(&source, 0, 4), M_PI) / lathe_norm(3, w);
        lathe_lie_rotation_exp((double[]){stretch * w[0], stretch * w[1], stretch * w[2]}, r);
        lathe_tensor *moved =
            lathe_lie_cloud_turn(context, lathe_op_index_select(context, cloud, order, 0), r);
        moved = lathe_op_shift(context, moved, size * some_number(&source, -10, 10));
        assert_true(lathe_lie_register(context, &encoder, cloud, moved, found));
        assert_near(lathe_lie_degrees_between(r, found), 0, 1e-5);
        lathe_parameters_free(&parameters);
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(algebras_obey_their_identities),
        CASE(a_bad_basis_is_refused_by_its_first_fault),
        CASE(a_skewed_and_scaled_basis_is_the_same_algebra),
        CASE(layers_are_equivariant_differentiable_and_blind_to_order),
        CASE(logarithms_undo_exponentials),
        CASE(an_untrained_encoder_registers_a_copy_exactly),
        CASE(the_tree_finds_just_the_points_within_reach),
        CASE(a_large_set_in_parts_gets_the_answer_of_the_whole),
        CASE(each_order_of_the_series_comes_closer),
        CASE(a_simulated_body_keeps_its_energy),
        CASE(in_any_basis_the_identities_hold),
        CASE(any_network_is_equivariant_and_blind_to_order),
        CASE(any_copy_of_any_cloud_is_registered_untrained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
