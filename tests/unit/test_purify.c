#include "support/check.h"
#include "support/property.h"

#include "methods/purify/pgd.h"
#include "nn/loss.h"
#include "tensor/op.h"

enum { IMAGES = 3, SIDE = 6 };

/* Smooth networks with random weights, so that differences are good slopes. */
typedef struct {
    lathe_context context;
    lathe_rng rng;
    lathe_purify_classifier classifier;
    lathe_purify_denoiser denoiser;
    lathe_purifier purifier;
    lathe_tensor *x, *labels;
} bench;

static void bench_open(bench *self) {
    *self = (bench){.rng = lathe_rng_seeded(1, "test"), .classifier.kind = LATHE_PURIFY_VIT};
    lathe_context *context = &self->context;
    lathe_vit_design vit = {
        8, 1, 2, 16, .patch = 3, .channels = 1, .grid = 2, .labels = IMAGES, .epsilon = 1e-5};
    assert_ok(lathe_vit_new(context, &self->classifier.vit, &vit, &self->rng), &context->error);
    const lathe_parameters *weights = &self->classifier.vit.parameters;
    for (size_t i = 0; i < weights->count; i++) {
        lathe_tensor *w = weights->items[i];
        lathe_tensor_add_scaled(
            context, w, 1,
            lathe_tensor_normal(context, w->dtype, w->rank, w->shape, &self->rng, 0.3));
    }
    self->classifier.preprocess = self->classifier.vit.preprocess;
    self->classifier.classes = lathe_split("a,b,c", ',');
    lathe_purify_design design = {.shape = {1, SIDE, SIDE}, .width = 2, .depth = 1, .t_max = 0.3};
    lathe_purify_denoiser_make(context, &self->denoiser, design, LATHE_F32, &self->rng);
    self->purifier =
        (lathe_purifier){&self->denoiser, &self->classifier, .t_star = 0.04,
                         .steps = 4,      .guidance = 2,     .contrast = {true, 1, 1, 0.1}};
    self->x = lathe_tensor_uniform(context, LATHE_F32, LATHE_SHAPE(IMAGES, 1, SIDE, SIDE),
                                   &self->rng, 0.45, 0.55);
    self->labels = lathe_tensor_range(context, LATHE_I64, IMAGES);
}

static void bench_close(bench *self) {
    assert_ok(lathe_ok(&self->context), &self->context.error);
    lathe_purify_classifier_free(&self->classifier);
    lathe_purify_denoiser_free(&self->denoiser);
    lathe_context_free(&self->context);
}

static double gap(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    lathe_tensor *each = lathe_op_abs(context, lathe_op_sub(context, a, b));
    return lathe_tensor_item(context, lathe_op_max(context, each, LATHE_ALL_AXES, false));
}

static lathe_tensor *purified(bench *self, lathe_tensor *x) {
    return lathe_purify(&self->context, &self->purifier, x, &self->rng, NULL);
}

static double loss_along(bench *self, lathe_tensor *direction, double distance) {
    lathe_context *context = &self->context;
    lathe_tensor *x = lathe_op_add(context, self->x, lathe_op_scale(context, direction, distance));
    lathe_tensor *logits =
        lathe_purify_logits(context, &self->classifier, purified(self, x), LATHE_PURIFY_JUDGING);
    return IMAGES *
           lathe_tensor_item(context, lathe_loss_cross_entropy(context, logits, self->labels));
}

static lathe_tensor *gradient_of(bench *self, lathe_purify_attack attack) {
    lathe_tensor *logits;
    return lathe_purify_attack_gradient(&self->context, attack, &self->purifier, self->x,
                                        self->labels, &self->rng, &logits);
}

/* The relative error of an attack's slope, along the signs of the full gradient. */
static double slope_error(bench *self, lathe_purify_attack attack) {
    lathe_context *context = &self->context;
    lathe_tensor *direction = lathe_op_sign(context, gradient_of(self, LATHE_PURIFY_FULL));
    double h = 4e-5,
           slope = (loss_along(self, direction, h) - loss_along(self, direction, -h)) / (2 * h);
    return fabs(
        lathe_tensor_item(context, lathe_op_dot(context, gradient_of(self, attack), direction)) /
            slope -
        1);
}

TEST(the_losses_of_a_worked_example) {
    lathe_context context = {0};
    lathe_tensor *now =
        lathe_tensor_from(&context, LATHE_F32, LATHE_SHAPE(3, 2), (double[]){1, 0, 0, 1, 1, 1});
    lathe_tensor *before =
        lathe_tensor_from(&context, LATHE_F32, LATHE_SHAPE(3, 2), (double[]){2, 1, -1, 2, 1, 3});
    for (int hard = 0; hard < 2; hard++) {
        lathe_tensor *loss = lathe_purify_contrast_loss(
            &context, (lathe_purify_contrast){hard, 1, 1, 0.1}, now, before);
        assert_near(lathe_tensor_item(&context, loss), hard ? 1.356352 : 1.313588, 1e-6);
    }
    lathe_tensor *alone = lathe_purify_contrast_loss(
        &context, (lathe_purify_contrast){true, 0.5, 1, 0.1},
        lathe_op_slice(&context, now, 0, 0, 1), lathe_op_slice(&context, before, 0, 0, 1));
    assert_near(lathe_tensor_item(&context, alone), -4 / sqrt(5), 1e-9);
    assert_near(lathe_purify_sigma(0.1), 0.170088, 1e-6);
    lathe_context_free(&context);
}

/* 40 steps are more than the states that are kept, so some are made again. */
TEST(the_full_attack_has_the_true_gradient_and_bpda_has_not) {
    bench self;
    bench_open(&self);
    assert_true(slope_error(&self, LATHE_PURIFY_BPDA) > 0.02);
    const struct {
        int64_t steps, guide_from;
        bool ode, hard;
    } cases[] = {
        {1, 0, false, true}, {4, 0, false, true}, {5, 3, true, false}, {40, 0, false, true}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        self.purifier.steps = cases[i].steps;
        self.purifier.guide_from = cases[i].guide_from;
        self.purifier.ode = cases[i].ode;
        self.purifier.contrast.hard = cases[i].hard;
        assert_near(slope_error(&self, LATHE_PURIFY_FULL), 0, 5e-3);
    }
    bench_close(&self);
}

TEST(the_full_attack_sees_the_very_images_that_an_online_head_makes) {
    bench self;
    bench_open(&self);
    self.purifier.steps = 20;
    lathe_tensor *plain = purified(&self, self.x), *logits;
    self.purifier.online_head = true;
    lathe_tensor *x = purified(&self, self.x);
    assert_true(gap(&self.context, x, plain) > 1e-4);
    lathe_purify_gradient(&self.context, &self.purifier, self.x, self.labels, &self.rng, &logits);
    assert_near(gap(&self.context, logits,
                    lathe_purify_logits(&self.context, &self.classifier, x, LATHE_PURIFY_JUDGING)),
                0, 1e-6);
    bench_close(&self);
}

TEST(its_memory_does_not_grow_with_the_steps) {
    bench self;
    bench_open(&self);
    size_t held[2];
    for (int i = 0; i < 2; i++) {
        lathe_context context = {0};
        lathe_tensor *logits;
        self.purifier.steps = i ? 150 : 15;
        lathe_purify_gradient(&context, &self.purifier, self.x, self.labels, &self.rng, &logits);
        assert_ok(lathe_ok(&context), &context.error);
        held[i] = context.arena.reserved;
        lathe_context_free(&context);
    }
    assert_int_equal(held[0], held[1]);
    bench_close(&self);
}

static lathe_tensor *some_images(bench *self, lathe_rng *rng) {
    return lathe_tensor_uniform(&self->context, LATHE_F32,
                                LATHE_SHAPE(some_integer(rng, 1, 5), 1, SIDE, SIDE), rng, 0, 1);
}

TEST(a_batch_owes_nothing_to_earlier_ones_and_time_zero_changes_nothing) {
    bench self;
    bench_open(&self);
    lathe_context *context = &self.context;
    lathe_purifier *p = &self.purifier;
    FOR_EACH_SEED (rng, 25) {
        p->t_star = some_scale(&rng, 0.001, 0.3);
        p->steps = some_integer(&rng, 1, 6);
        p->guidance = some_scale(&rng, 0.1, 100);
        p->guide_from = some_integer(&rng, 0, 2);
        p->online_head = some_integer(&rng, 0, 1);
        p->ode = some_integer(&rng, 0, 1);
        p->contrast.hard = some_integer(&rng, 0, 1);
        lathe_tensor *x = some_images(&self, &rng), *first = purified(&self, x);
        assert_near(gap(context, first, lathe_op_clamp(context, first, 0, 1)), 0, 0);
        purified(&self, some_images(&self, &rng));
        assert_near(gap(context, purified(&self, x), first), 0, 0);
        /* Without guidance it is the purifier that no step guides. */
        p->guide_from = p->steps + 1;
        lathe_tensor *unguided = purified(&self, x);
        p->guidance = 0;
        p->guide_from = 0;
        assert_near(gap(context, purified(&self, x), unguided), 0, 0);
        p->t_star = 0;
        assert_near(gap(context, purified(&self, x), x), 0, 0);
    }
    bench_close(&self);
}

TEST(no_gradient_takes_an_attack_out_of_its_ball_or_of_the_pixels_range) {
    lathe_context context = {0};
    FOR_EACH_SEED (rng, 200) {
        const int64_t shape[] = {some_integer(&rng, 1, 4), some_integer(&rng, 1, 3),
                                 some_integer(&rng, 1, 7), some_integer(&rng, 1, 7)};
        lathe_purify_ball ball = {some_integer(&rng, 0, 1),
                                  some_integer(&rng, 0, 9) ? some_scale(&rng, 1e-3, 3) : 0,
                                  some_scale(&rng, 1e-3, 10)};
        /* Half of the pixels are black or white. */
        lathe_tensor *clean = lathe_op_clamp(
            &context, lathe_tensor_uniform(&context, LATHE_F32, 4, shape, &rng, -0.5, 1.5), 0, 1);
        lathe_tensor *x = lathe_tensor_empty(&context, LATHE_F32, 4, shape);
        lathe_purify_pgd_start(&context, ball, clean, x, some_integer(&rng, 0, 1) ? &rng : NULL);
        for (int step = 0; step < 4; step++) {
            lathe_tensor *change = lathe_op_reshape(&context, lathe_op_sub(&context, x, clean),
                                                    LATHE_SHAPE(shape[0], -1));
            lathe_tensor *lengths =
                lathe_op_sum(&context, lathe_op_square(&context, change), 1, false);
            double farthest =
                ball.l2
                    ? sqrt(lathe_tensor_item(&context, lathe_op_max(&context, lengths, 0, false)))
                    : gap(&context, x, clean);
            assert_true(farthest <= ball.eps + (ball.eps > 0 ? 1e-6 : 0));
            assert_near(gap(&context, x, lathe_op_clamp(&context, x, 0, 1)), 0, 0);
            lathe_purify_pgd_step(&context, ball, clean, x,
                                  lathe_tensor_normal(&context, LATHE_F32, 4, shape, &rng,
                                                      some_scale(&rng, 1e-30, 1e30)));
        }
        assert_ok(lathe_ok(&context), &context.error);
    }
    lathe_context_free(&context);
}

TEST(the_plain_vit_is_the_fused_one) {
    bench self;
    bench_open(&self);
    for (int by_tanh = 0; by_tanh < 2; by_tanh++) {
        self.classifier.vit.design.tanh_gelu = by_tanh;
        assert_near(
            gap(&self.context,
                lathe_purify_logits(&self.context, &self.classifier, self.x, LATHE_PURIFY_GUIDING),
                lathe_purify_logits(&self.context, &self.classifier, self.x, LATHE_PURIFY_JUDGING)),
            0, 1e-5);
    }
    bench_close(&self);
}

TEST(attacks_reach_the_edge_of_the_ball_and_stay_in_range) {
    bench self;
    bench_open(&self);
    lathe_context *context = &self.context;
    lathe_tensor *clean =
        lathe_tensor_uniform(context, LATHE_F32, 4, self.x->shape, &self.rng, 0, 1);
    for (int i = 0; i < 4; i++) {
        lathe_purify_ball ball = {i % 2, 0.3, 0.1};
        lathe_tensor *x = lathe_purify_pgd(context, &self.classifier, ball, 8, clean, self.labels,
                                           i / 2 ? &self.rng : NULL);
        double farthest = lathe_purify_farthest(ball, clean, x);
        assert_true(farthest > 0.28 && farthest < 0.3 + 1e-6);
        assert_near(gap(context, x, lathe_op_clamp(context, x, 0, 1)), 0, 0);
    }
    bench_close(&self);
}

/* The images are u = (1, 1) and (-1, -1): C has the variance 2 along (1, 1), and none across it. */
TEST(the_gaussian_denoiser_follows_its_formula) {
    lathe_context context = {0};
    lathe_purify_denoiser denoiser;
    lathe_purify_denoiser_make(&context, &denoiser, (lathe_purify_design){true, .shape = {1, 1, 2}},
                               LATHE_F32, NULL);
    lathe_tensor *sum = lathe_tensor_full(&context, LATHE_F64, LATHE_SHAPE(2), 0);
    lathe_tensor *products = lathe_tensor_full(&context, LATHE_F64, LATHE_SHAPE(2, 2), 0);
    lathe_purify_add_moments(
        &context, sum, products,
        lathe_tensor_from(&context, LATHE_F32, LATHE_SHAPE(2, 1, 1, 2), (double[]){1, 1, 0, 0}));
    assert_ok(lathe_purify_fit_gaussian(&context, &denoiser, sum, products, 2), &context.error);
    lathe_tensor *u =
        lathe_tensor_from(&context, LATHE_F32, LATHE_SHAPE(1, 1, 1, 2), (double[]){2, 0});
    lathe_tensor *e = lathe_purify_predict_noise(&context, &denoiser, u, 0.2);
    double a = lathe_purify_signal(0.2), along = sqrt(1 - a) / (1 + a), across = 1 / sqrt(1 - a);
    assert_near(lathe_tensor_at(e, 0), along + across, 1e-5);
    assert_near(lathe_tensor_at(e, 1), along - across, 1e-5);
    lathe_purify_denoiser_free(&denoiser);
    lathe_context_free(&context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_losses_of_a_worked_example),
        cmocka_unit_test(the_full_attack_has_the_true_gradient_and_bpda_has_not),
        cmocka_unit_test(the_full_attack_sees_the_very_images_that_an_online_head_makes),
        cmocka_unit_test(its_memory_does_not_grow_with_the_steps),
        cmocka_unit_test(a_batch_owes_nothing_to_earlier_ones_and_time_zero_changes_nothing),
        cmocka_unit_test(no_gradient_takes_an_attack_out_of_its_ball_or_of_the_pixels_range),
        cmocka_unit_test(the_plain_vit_is_the_fused_one),
        cmocka_unit_test(attacks_reach_the_edge_of_the_ball_and_stay_in_range),
        cmocka_unit_test(the_gaussian_denoiser_follows_its_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
