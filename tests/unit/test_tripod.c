#include "support/check.h"
#include "support/property.h"

#include "methods/tripod/model.h"
#include "methods/tripod/sprites.h"
#include "tensor/op.h"

static lathe_context the_context, *const context = &the_context;

static int clean_up(void **state) {
    (void)state;
    bool failed = context->error.code;
    lathe_context_free(context);
    the_context = (lathe_context){0};
    return failed;
}

static lathe_tensor *random_latents(int64_t batch, int64_t n) {
    lathe_rng rng = lathe_rng_seeded(1, "latents");
    return lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(batch, n), &rng, -1, 1);
}

static lathe_tensor *sum(lathe_tensor *x) {
    return lathe_op_sum(context, x, LATHE_ALL_AXES, false);
}

static lathe_tensor *klm(lathe_tensor *z) {
    return lathe_tripod_klm(context, z, lathe_tripod_deviations(context, z));
}

static void check_gradient(lathe_tensor *(*f)(lathe_tensor *), lathe_tensor *x) {
    lathe_tensor *watched = lathe_tensor_watch(context, x);
    lathe_tensor *gradient = lathe_grad_of(context, f(watched), watched, false);
    assert_ok(lathe_ok(context), &context->error);
    for (int64_t i = 0; i < x->count; i++) {
        double at = lathe_tensor_at(x, i), ends[2];
        for (int side = 0; side < 2; side++) {
            lathe_tensor_set(x, i, at + (side ? 1e-5 : -1e-5));
            ends[side] = lathe_tensor_item(context, f(x));
        }
        lathe_tensor_set(x, i, at);
        double slope = (ends[1] - ends[0]) / 2e-5;
        assert_near(lathe_tensor_at(gradient, i), slope, 1e-5 * (1 + fabs(slope)));
    }
}

TEST(codes_are_the_nearest_points_of_an_even_grid_with_both_ends) {
    lathe_tensor *c = lathe_tensor_watch(context, random_latents(200, 2));
    for (int levels = 2; levels <= 13; levels++) {
        lathe_tensor *z = lathe_tripod_quantise(context, c, levels);
        unsigned seen = 0;
        for (int64_t i = 0; i < z->count; i++) {
            double place = (lathe_tensor_at(z, i) + 1) * (levels - 1) / 2;
            assert_near(place, round(place), 1e-12);
            assert_near(lathe_tensor_at(z, i), lathe_tensor_at(c, i), 1.0 / (levels - 1));
            seen |= 1u << lround(place);
        }
        assert_int_equal(seen, (1u << levels) - 1);
        assert_near(lathe_tensor_at(lathe_grad_of(context, sum(z), c, false), 7), 1, 0);
    }
}

TEST(a_codebook_learns_from_its_own_error_alone) {
    lathe_tensor *book =
        lathe_tensor_watch(context, lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(2, 2),
                                                      (double[]){-1, 0, 0.5, 1}));
    lathe_tensor *c = lathe_tensor_watch(
        context, lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(1, 2), (double[]){-0.2, 0.1}));
    lathe_tensor *error, *z = lathe_tripod_look_up(context, c, book, &error);
    assert_near(lathe_tensor_at(z, 0), 0, 0);
    assert_near(lathe_tensor_at(z, 1), 0.5, 0);
    assert_near(lathe_tensor_item(context, error), 0.04 + 0.16, 1e-12);
    assert_near(lathe_tensor_at(lathe_grad_of(context, error, book, false), 2), 0.4, 1e-12);
    assert_near(lathe_tensor_at(lathe_grad_of(context, sum(z), book, false), 2), 0, 0);
}

TEST(klm_has_its_known_value_whatever_the_units) {
    lathe_tensor *z = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(4, 2),
                                        (double[]){-1, -1, 0, 0.5, 1, 1, 0.5, -0.5});
    lathe_tensor *units = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(2), (double[]){40, -2});
    assert_near(lathe_tensor_item(context, klm(z)), 0.4491, 5e-5);
    z = lathe_op_add(context, lathe_op_mul(context, z, units), units);
    assert_near(lathe_tensor_item(context, klm(z)), 0.4491, 5e-5);
    check_gradient(klm, random_latents(6, 3));
}

TEST(a_constant_latent_keeps_klm_and_its_gradient_finite) {
    lathe_tensor *z = lathe_op_cast(context, random_latents(8, 3), LATHE_F32);
    for (int64_t i = 1; i < z->count; i += 3)
        lathe_tensor_set(z, i, 0.25);
    z = lathe_tensor_watch(context, z);
    lathe_tensor *value = klm(z), *gradient = lathe_grad_of(context, value, z, false);
    assert_true(isfinite(lathe_tensor_item(context, value)));
    for (int64_t i = 0; i < z->count; i++)
        assert_near(lathe_tensor_at(gradient, i), 0, 10);
}

typedef struct {
    double squares, product, wave;
} mixture;

static lathe_tripod_layers mix(lathe_context *c, const void *decoder, lathe_tensor *z) {
    const mixture *m = decoder;
    lathe_tensor *product =
        lathe_op_mul(c, lathe_op_slice(c, z, 1, 0, 1), lathe_op_slice(c, z, 1, 1, 2));
    lathe_tensor *f = lathe_op_add(
        c, lathe_op_scale(c, lathe_op_sum(c, lathe_op_square(c, z), 1, true), m->squares),
        lathe_op_scale(c, product, m->product));
    lathe_tensor *wave = lathe_op_sin(c, lathe_op_add(c, z, product));
    return (lathe_tripod_layers){1, {lathe_op_add(c, f, lathe_op_scale(c, wave, m->wave))}};
}

static lathe_tensor *nhp(mixture m, int64_t directions, lathe_tensor *z, bool normalised) {
    lathe_rng rng = lathe_rng_seeded(2, "directions");
    return lathe_tripod_nhp(context, &(lathe_tripod_probe){mix, &m, directions, &rng}, z,
                            normalised ? lathe_tripod_deviations(context, z) : NULL);
}

static lathe_tensor *wavy_nhp(lathe_tensor *z) {
    return nhp((mixture){1, 0.5, 1}, 3, z, true);
}

TEST(nhp_is_the_share_of_curvature_that_mixes_latents) {
    lathe_tensor *z = random_latents(8, 3);
    assert_near(lathe_tensor_item(context, nhp((mixture){1, 0, 0}, 2, z, true)), 0, 1e-12);
    assert_near(lathe_tensor_item(context, nhp((mixture){0, 1, 0}, 2000, z, true)), 1, 0.07);
    assert_near(lathe_tensor_item(context, nhp((mixture){0.1, 0.05, 0.1}, 3, z, true)),
                lathe_tensor_item(context, wavy_nhp(z)), 1e-5);
    /* The plain penalty is twice the squares off the diagonal, and so grows with the scale. */
    assert_near(lathe_tensor_item(context, nhp((mixture){1, 3, 0}, 2000, z, false)), 36, 0.2);
    check_gradient(wavy_nhp, random_latents(4, 3));
}

static lathe_tripod_scores all_scores(const lathe_tripod_sample *sample) {
    lathe_tripod_scores scores;
    lathe_rng rng = lathe_rng_seeded(3, "forests");
    assert_ok(lathe_tripod_score(context, sample, &scores) &&
                  lathe_tripod_score_infoe(context, sample, &scores) &&
                  lathe_tripod_score_dci(context, sample, &rng, &scores),
              &context->error);
    return scores;
}

TEST(crossed_sources_in_another_order_score_one) {
    enum { ROWS = 120 };
    int64_t classes[2 * ROWS];
    double z[3 * ROWS] = {0};
    for (int i = 0; i < ROWS; i++) {
        z[ROWS + i] = (double)(classes[i] = i % 3);
        z[i] = -(double)(classes[ROWS + i] = i / 3 % 4);
    }
    for (int64_t latents = 2; latents <= 3; latents++)
        for (int discrete = 0; discrete < 2; discrete++) {
            lathe_tripod_scores scores =
                all_scores(&(lathe_tripod_sample){ROWS, latents, 2, z, classes, discrete});
            assert_int_equal(scores.active_count, 2);
            assert_near(scores.infom, 1, discrete ? 1e-12 : 0.05);
            assert_near(scores.infoc, 1, discrete ? 1e-12 : 0.05);
            assert_near(scores.infoe, 1, 0.01);
            assert_near(scores.dci_i, 1, 0);
            assert_true(scores.dci_d > 0.6 && scores.dci_c > 0.6);
        }
    lathe_tripod_scores one = all_scores(&(lathe_tripod_sample){ROWS, 1, 2, z, classes, true});
    assert_near(one.infoc, 1, 0);
    assert_near(one.infoe, 0.5, 0.01);
    lathe_tripod_scores none =
        all_scores(&(lathe_tripod_sample){ROWS, 1, 2, z + (ptrdiff_t)2 * ROWS, classes, true});
    assert_near(none.infom + none.infoc + none.infoe + none.dci_d + none.dci_c, 0, 1e-9);
}

TEST(any_latents_are_quantised_to_the_grid_and_klm_ignores_their_units) {
    FOR_EACH_SEED (rng, 60) {
        int64_t batch = some_integer(&rng, 2, 40), n = some_integer(&rng, 1, 9);
        int64_t levels = (int64_t)some_scale(&rng, 2, 4097);
        lathe_tensor *c =
            lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(batch, n), &rng, -1, 1);
        lathe_tensor_set(c, 0, -1);
        lathe_tensor_set(c, c->count - 1, 1);
        lathe_tensor *z = lathe_tripod_quantise(context, c, levels);
        for (int64_t i = 0; i < z->count; i++) {
            double place = (lathe_tensor_at(z, i) + 1) * (double)(levels - 1) / 2;
            assert_near(place, round(place), 1e-9);
            assert_near(lathe_tensor_at(z, i), lathe_tensor_at(c, i), 1 / (double)(levels - 1));
        }
        assert_true(lathe_tensor_at(z, 0) == -1 && lathe_tensor_at(z, z->count - 1) == 1);
        lathe_tensor *scales = lathe_tensor_empty(context, LATHE_F64, 1, &n);
        for (int64_t j = 0; j < n; j++)
            lathe_tensor_set(scales, j, some_scale(&rng, 0.5, 1e3) * (j % 2 ? -1 : 1));
        lathe_tensor *moved =
            lathe_op_add(context, lathe_op_mul(context, c, scales),
                         lathe_tensor_normal(context, LATHE_F64, 1, &n, &rng, 50));
        /* Only the 1e-6 that is added to a deviation knows of units. */
        assert_near(lathe_tensor_item(context, klm(moved)), lathe_tensor_item(context, klm(c)),
                    1e-4);
    }
}

TEST(both_penalties_keep_their_laws_on_any_shape) {
    FOR_EACH_SEED (rng, 20) {
        lathe_tensor *z = lathe_tensor_uniform(
            context, LATHE_F64, LATHE_SHAPE(some_integer(&rng, 3, 6), some_integer(&rng, 2, 4)),
            &rng, -1, 1);
        int64_t directions = some_integer(&rng, 3, 8);
        double scale = some_scale(&rng, 1, 1e3), product = some_number(&rng, -2, 2);
        assert_near(lathe_tensor_item(context, nhp((mixture){scale, 0, 0}, directions, z, true)), 0,
                    1e-9);
        double share =
            lathe_tensor_item(context, nhp((mixture){1, product, 1}, directions, z, true));
        assert_near(lathe_tensor_item(context, nhp((mixture){scale, scale * product, scale},
                                                   directions, z, true)),
                    share, 1e-4 * share);
        check_gradient(klm, z);
        check_gradient(wavy_nhp, z);
    }
}

TEST(any_crossed_sources_score_one_under_any_relabelling) {
    enum { MOST_SOURCES = 4, MOST_LEVELS = 5, MOST_ROWS = 625 };
    FOR_EACH_SEED (rng, 40) {
        int64_t sources = some_integer(&rng, 2, MOST_SOURCES), rows = 1;
        int64_t latents = sources + some_integer(&rng, 0, 1); /* a further one is constant */
        int64_t levels[MOST_SOURCES], latent_of[MOST_SOURCES + 1], value_of[MOST_LEVELS];
        int64_t classes[MOST_SOURCES * MOST_ROWS];
        double z[(MOST_SOURCES + 1) * MOST_ROWS] = {0};
        for (int64_t i = 0; i < sources; i++)
            rows *= levels[i] = some_integer(&rng, 2, MOST_LEVELS);
        lathe_rng_permutation(&rng, latent_of, latents);
        for (int64_t i = 0, period = 1; i < sources; period *= levels[i++]) {
            lathe_rng_permutation(&rng, value_of, levels[i]);
            for (int64_t row = 0; row < rows; row++) {
                classes[i * rows + row] = row / period % levels[i];
                z[latent_of[i] * rows + row] = (double)value_of[classes[i * rows + row]];
            }
        }
        lathe_tripod_scores scores;
        assert_ok(
            lathe_tripod_score(
                context, &(lathe_tripod_sample){rows, latents, sources, z, classes, true}, &scores),
            &context->error);
        assert_int_equal(scores.active_count, sources);
        assert_near(scores.infom, 1, 1e-9);
        assert_near(scores.infoc, 1, 1e-9);
    }
}

TEST(both_networks_give_back_any_size_and_use_every_weight) {
    for (int conv = 0; conv < 2; conv++) {
        lathe_rng rng = lathe_rng_seeded(4, "weights");
        lathe_tripod_model model;
        lathe_tripod_design design = {conv, false, 3, 4, 6, 3, 17, 22};
        assert_ok(lathe_tripod_model_new(context, &model, design, &rng), &context->error);
        lathe_tensor *images =
            lathe_tensor_uniform(context, LATHE_F32, LATHE_SHAPE(2, 3, 17, 22), &rng, 0, 1);
        lathe_tensor *z =
            lathe_tripod_code(context, &model, lathe_tripod_encode(context, &model, images), NULL);
        lathe_tensor *loss =
            lathe_tripod_pixel_loss(context, lathe_tripod_decode(context, &model, z), images);
        lathe_tensor **gradients = lathe_parameters_grad(context, &model.parameters, loss, false);
        assert_ok(gradients, &context->error);
        for (size_t i = 0; i < model.parameters.count; i++)
            if (!(lathe_tensor_item(context, sum(lathe_op_abs(context, gradients[i]))) > 0))
                fail_msg("%s has no gradient", model.parameters.state.items[i].name);
        lathe_tripod_model_free(&model);
    }
}

TEST(the_pixel_loss_is_cross_entropy_also_far_out) {
    lathe_tensor *logits = lathe_tensor_watch(
        context, lathe_tensor_from(context, LATHE_F32, LATHE_SHAPE(3), (double[]){-200, 0, 200}));
    lathe_tensor *pixels =
        lathe_tensor_from(context, LATHE_F32, LATHE_SHAPE(3), (double[]){0.25, 0.2, 1});
    lathe_tensor *loss = lathe_tripod_pixel_loss(context, logits, pixels);
    assert_near(lathe_tensor_item(context, loss), (50 + log(2)) / 3, 1e-4);
    assert_near(lathe_tensor_at(lathe_grad_of(context, loss, logits, false), 1), 0.1, 1e-6);
}

TEST(a_sprite_has_the_area_and_colour_of_its_factors) {
    lathe_image_set images;
    lathe_tripod_sources sources;
    assert_true(lathe_tripod_sprites(&images, &sources, 16, &context->error));
    lathe_tensor *last = lathe_image_set_batch(context, &images, NULL, 1535, 1);
    for (int k = 0; k < 3; k++)
        assert_near(lathe_tensor_item(context, sum(lathe_op_slice(context, last, 1, k, k + 1))),
                    (1 - 0.4 * k) * M_PI * pow(0.26 * 16, 2), 0.6);
    for (int k = 0; k < 4; k++)
        assert_int_equal(sources.classes[k * 1536 + 1535], ((int[]){7, 7, 3, 5})[k]);
    lathe_image_set_free(&images);
    lathe_tripod_sources_free(&sources);
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(codes_are_the_nearest_points_of_an_even_grid_with_both_ends),
        CASE(a_codebook_learns_from_its_own_error_alone),
        CASE(klm_has_its_known_value_whatever_the_units),
        CASE(a_constant_latent_keeps_klm_and_its_gradient_finite),
        CASE(nhp_is_the_share_of_curvature_that_mixes_latents),
        CASE(crossed_sources_in_another_order_score_one),
        CASE(any_latents_are_quantised_to_the_grid_and_klm_ignores_their_units),
        CASE(both_penalties_keep_their_laws_on_any_shape),
        CASE(any_crossed_sources_score_one_under_any_relabelling),
        CASE(both_networks_give_back_any_size_and_use_every_weight),
        CASE(the_pixel_loss_is_cross_entropy_also_far_out),
        CASE(a_sprite_has_the_area_and_colour_of_its_factors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
