#include "support/check.h"
#include "support/property.h"

#include "learn/kmeans.h"
#include "methods/valla/laplace.h"
#include "numeric/linalg.h"

#define MLP "linear:5,tanh,linear:4,gelu,linear:"
#define CNN "conv:2:2:1:1,batchnorm,silu,avgpool:2,conv:2:2,tanh,flatten,dropout:0.5,linear:"

typedef struct {
    lathe_context context;
    lathe_network network;
    lathe_valla_problem problem;
    lathe_tensor *asked;
    lathe_rng rng;
} bench;

static void set_up_with(bench *b, lathe_rng rng, const char *arch,
                        lathe_valla_likelihood likelihood, int64_t rows) {
    *b = (bench){.rng = rng};
    lathe_context *context = &b->context;
    lathe_json *keys = lathe_json_object();
    lathe_json_set_text(keys, "arch", arch);
    lathe_extent row = strstr(arch, "conv") ? (lathe_extent){1, 3, 3} : (lathe_extent){3, 0, 0};
    assert_ok(lathe_network_read(context, &b->network, keys, LATHE_F64) &&
                  lathe_network_build(context, &b->network, row, &b->rng),
              &context->error);
    lathe_json_free(keys);
    int64_t inputs = b->network.inputs, outputs = b->network.outputs;
    lathe_tensor *x =
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(rows, inputs), &b->rng, 1);
    lathe_tensor *y =
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(rows, outputs), &b->rng, 1);
    if (likelihood != LATHE_VALLA_GAUSSIAN)
        y = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(rows));
    for (int64_t n = 0; y->dtype == LATHE_I64 && n < rows; n++)
        lathe_tensor_set(y, n, (double)(n % (outputs + (outputs == 1))));
    b->asked = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(5, inputs), &b->rng, 2);
    b->problem = (lathe_valla_problem){{&b->network, likelihood, 0},
                                       {x, y},
                                       .mse = 0.2,
                                       .prior_std = 0.7,
                                       .noise_var = 0.3,
                                       .ella_samples = 10,
                                       .ella_rank = 4,
                                       .sampled_draws = 16,
                                       .sampled_steps = 100,
                                       .z = x};
}

static void set_up(bench *b, const char *arch, lathe_valla_likelihood likelihood, int64_t rows) {
    set_up_with(b, lathe_rng_seeded(3, "test"), arch, likelihood, rows);
}

/* Up to `deepest` hidden layers, the first perhaps a convolution, and any prior and noise. */
static void set_up_any(bench *b, lathe_rng *rng, lathe_valla_likelihood likelihood, int deepest,
                       int64_t outputs) {
    static const char *const bends[] = {"tanh", "gelu", "silu", "sigmoid", "relu"};
    lathe_buffer arch = {0};
    if (deepest && some_integer(rng, 0, 2) == 0)
        lathe_buffer_format(&arch, "conv:%d:2,tanh,flatten,", (int)some_integer(rng, 1, 3));
    for (int64_t depth = some_integer(rng, 0, deepest); depth > 0; depth--) {
        lathe_buffer_format(&arch, "linear:%d,", (int)some_integer(rng, 1, 6));
        lathe_buffer_format(&arch, "%s,", bends[some_integer(rng, 0, 4)]);
    }
    lathe_buffer_format(&arch, "linear:%d", (int)outputs);
    int64_t rows = some_integer(rng, 4, 20);
    set_up_with(b, lathe_rng_split(rng, 0), arch.data, likelihood, rows);
    b->problem.prior_std = some_scale(rng, 0.1, 3);
    b->problem.noise_var = some_scale(rng, 0.05, 3);
    lathe_buffer_free(&arch);
}

static void tear_down(bench *b) {
    assert_ok(lathe_ok(&b->context), &b->context.error);
    lathe_network_free(&b->network);
    lathe_context_free(&b->context);
}

static void assert_close(const lathe_tensor *got, const lathe_tensor *want, double tolerance) {
    assert_true(want->count > 0);
    assert_int_equal(got->count, want->count);
    for (int64_t i = 0; i < got->count; i++)
        assert_near(lathe_tensor_at(got, i), lathe_tensor_at(want, i), tolerance);
}

/* [rows x outputs, P], by a backward pass to the weights for every number. */
static lathe_tensor *plain_jacobian(bench *b, lathe_tensor *x) {
    lathe_context *context = &b->context;
    lathe_tensor *f = lathe_op_reshape(
        context, lathe_network_forward(context, &b->network, x, NULL), LATHE_SHAPE(-1));
    lathe_tensor *rows[256];
    for (int64_t i = 0; i < f->count; i++)
        rows[i] = lathe_parameters_flatten(
            context, &b->network.parameters,
            lathe_parameters_grad(context, &b->network.parameters,
                                  lathe_op_slice(context, f, 0, i, i + 1), false));
    return lathe_op_reshape(context, lathe_op_concat(context, (int)f->count, rows, 0),
                            LATHE_SHAPE(f->count, -1));
}

static lathe_valla_belief fitted(bench *b, const char *name) {
    lathe_plain_loop plain = {0};
    lathe_loop loop = lathe_loop_plain(&plain);
    return lathe_valla_baseline_named(name)(&b->context, &loop, &b->problem);
}

static lathe_tensor *covariance(bench *b, lathe_valla_belief belief, bool full) {
    assert_ok(lathe_ok(&b->context), &b->context.error);
    lathe_valla_jacobian at =
        lathe_valla_linearise(&b->context, &belief.model, b->asked, (lathe_valla_selection){0});
    return lathe_op_scale(&b->context, belief.covariance(&b->context, &belief, &at, full),
                          belief.prior_std * belief.prior_std);
}

static lathe_tensor *variances(bench *b, const char *name) {
    return covariance(b, fitted(b, name), false);
}

TEST(the_layerwise_kernel_equals_the_explicit_one) {
    static const char *const archs[] = {MLP "3", CNN "2"};
    for (size_t i = 0; i < LATHE_COUNT(archs); i++) {
        bench b;
        set_up(&b, archs[i], LATHE_VALLA_GAUSSIAN, 6);
        lathe_context *context = &b.context;
        lathe_valla_selection all = {0};
        lathe_valla_jacobian left = lathe_valla_linearise(context, &b.problem.model, b.asked, all);
        lathe_valla_jacobian right =
            lathe_valla_linearise_all(context, &b.problem.model, b.problem.train.x, all);
        lathe_tensor *want = lathe_valla_dots(context, plain_jacobian(&b, b.asked),
                                              plain_jacobian(&b, b.problem.train.x));
        assert_close(lathe_valla_kernel(context, &left, &right), want, 1e-12);
        lathe_tensor *u =
            lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(6, right.each, 2), &b.rng, 1);
        assert_close(
            lathe_valla_push(context, &left, lathe_valla_pull(context, &right, u)),
            lathe_op_matmul(context, want, lathe_op_reshape(context, u, LATHE_SHAPE(-1, 2))),
            1e-12);
        tear_down(&b);
    }
}

/* diag(J (G + I / s0^2)^-1 J^T), straight from the definition. */
static lathe_tensor *textbook_lla(bench *b) {
    lathe_context *context = &b->context;
    lathe_tensor *x = b->problem.train.x, *j = plain_jacobian(b, x);
    int64_t outputs = b->network.outputs, rows = j->shape[0], columns = j->shape[1];
    lathe_tensor *f = lathe_valla_outputs(context, &b->problem.model, x);
    lathe_tensor *p = outputs > 1 ? lathe_op_softmax(context, f, 1) : lathe_op_sigmoid(context, f);
    lathe_tensor *lam = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(rows, rows), 0);
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = r - r % outputs; c < r - r % outputs + outputs; c++)
            lathe_tensor_set(lam, r * rows + c,
                             b->problem.model.likelihood == LATHE_VALLA_GAUSSIAN
                                 ? (r == c) / 0.3
                                 : lathe_tensor_at(p, r) * ((r == c) - lathe_tensor_at(p, c)));
    double *g =
        lathe_op_matmul_transposed(context, j, lathe_op_matmul(context, lam, j), true, false)->data;
    for (int64_t i = 0; i < columns; i++)
        g[i * columns + i] += 1 / 0.49;
    lathe_tensor *solved = plain_jacobian(b, b->asked);
    assert_true(lathe_solve(columns, g, solved->shape[0], solved->data));
    return lathe_op_sum(context, lathe_op_mul(context, solved, plain_jacobian(b, b->asked)), 1,
                        false);
}

TEST(lla_meets_its_definition_over_weights_and_over_outputs) {
    static const struct {
        const char *arch;
        lathe_valla_likelihood likelihood;
    } cases[] = {{MLP "2", LATHE_VALLA_GAUSSIAN},   {MLP "3", LATHE_VALLA_SOFTMAX},
                 {MLP "1", LATHE_VALLA_BERNOULLI},  {CNN "3", LATHE_VALLA_SOFTMAX},
                 {"linear:3", LATHE_VALLA_SOFTMAX}, {"linear:2,sigmoid", LATHE_VALLA_GAUSSIAN}};
    for (size_t i = 0; i < 2 * LATHE_COUNT(cases); i++) {
        bench b;
        set_up(&b, cases[i / 2].arch, cases[i / 2].likelihood, i % 2 ? 3 : 55);
        assert_close(variances(&b, "lla"), textbook_lla(&b), 1e-10);
        tear_down(&b);
    }
}

TEST(the_baselines_keep_their_known_relations) {
    bench b;
    set_up(&b, MLP "2", LATHE_VALLA_GAUSSIAN, 12);
    lathe_tensor *lla = variances(&b, "lla"), *ella = variances(&b, "ella");
    lathe_tensor *last = variances(&b, "last");
    assert_close(variances(&b, "valla_opt"), lla, 1e-8);
    for (int64_t i = 0; i < lla->count; i++) {
        assert_true(lathe_tensor_at(ella, i) > 0 &&
                    lathe_tensor_at(ella, i) < lathe_tensor_at(lla, i));
        assert_true(lathe_tensor_at(last, i) < lathe_tensor_at(lla, i));
        assert_near(lathe_tensor_at(last, i), lathe_tensor_at(last, i - i % 2), 1e-12);
    }
    b.problem.tune = true;
    assert_near(fitted(&b, "valla_opt").prior_std, fitted(&b, "lla").prior_std, 1e-5);
    tear_down(&b);

    set_up(&b, "linear:1", LATHE_VALLA_GAUSSIAN, 12);
    assert_close(variances(&b, "kron"), variances(&b, "lla"), 1e-12);
    assert_close(variances(&b, "last"), variances(&b, "lla"), 1e-12);
    tear_down(&b);
}

TEST(sampled_tends_to_lla) {
    for (int classes = 0; classes < 2; classes++) {
        bench b;
        set_up(&b, MLP "2", classes ? LATHE_VALLA_SOFTMAX : LATHE_VALLA_GAUSSIAN, 12);
        b.problem.sampled_draws = 1000;
        lathe_tensor *ratio =
            lathe_op_div(&b.context, variances(&b, "sampled"), variances(&b, "lla"));
        for (int64_t i = 0; i < ratio->count; i++)
            assert_near(lathe_tensor_at(ratio, i), 1, 4 * sqrt(2 / 1000.0));
        b.problem.tune = true;
        b.problem.sampled_draws = 200;
        assert_near(fitted(&b, "sampled").prior_std / fitted(&b, "lla").prior_std, 1, 0.1);
        tear_down(&b);
    }
}

static lathe_valla_posterior random_posterior(bench *b, double size) {
    lathe_context *context = &b->context;
    lathe_valla_posterior posterior = {0};
    lathe_tensor *z = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(4, b->network.inputs));
    lathe_tensor *tied = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(4));
    lathe_valla_place(context, &b->problem.model, b->problem.train, &b->rng, z, tied);
    lathe_tensor *l = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(4, 4), &b->rng, 1);
    assert_true(lathe_valla_posterior_make(context, &posterior, z, tied,
                                           lathe_op_scale(context, l, size), 0.7, 0.3));
    return posterior;
}

static void assert_semidefinite(lathe_tensor *matrices) {
    double values[3];
    int64_t side = matrices->shape[matrices->rank - 1];
    assert_true(matrices->count > 0 && side <= 3);
    for (int64_t at = 0; at < matrices->count; at += side * side) {
        assert_true(lathe_symmetric_eigen(side, (double *)matrices->data + at, values));
        assert_true(values[0] > -1e-12);
    }
}

TEST(the_covariance_lies_between_zero_and_the_prior) {
    bench b;
    set_up(&b, CNN "3", LATHE_VALLA_SOFTMAX, 12);
    lathe_context *context = &b.context;
    lathe_valla_posterior none = random_posterior(&b, 0), some = random_posterior(&b, 5);
    double kl;
    lathe_tensor *prior =
        covariance(&b, lathe_valla_believe(context, &b.problem.model, &none, &kl), true);
    lathe_tensor *j = lathe_op_reshape(context, plain_jacobian(&b, b.asked), LATHE_SHAPE(5, 3, -1));
    assert_close(prior, lathe_op_scale(context, lathe_valla_dots(context, j, j), 0.49), 1e-12);
    assert_near(kl, 0, 0);
    lathe_valla_belief all[] = {lathe_valla_believe(context, &b.problem.model, &some, &kl),
                                fitted(&b, "lla"),
                                fitted(&b, "diag"),
                                fitted(&b, "kron"),
                                fitted(&b, "last"),
                                fitted(&b, "ella")};
    assert_true(kl > 1);
    for (size_t i = 0; i < LATHE_COUNT(all); i++) {
        lathe_tensor *v = covariance(&b, all[i], true), *diagonal = covariance(&b, all[i], false);
        for (int64_t k = 0; k < diagonal->count; k++)
            assert_near(lathe_tensor_at(v, 3 * k + k % 3), lathe_tensor_at(diagonal, k), 1e-12);
        assert_semidefinite(lathe_op_sub(context, prior, v));
        assert_semidefinite(v);
    }
    lathe_valla_posterior_free(&none);
    lathe_valla_posterior_free(&some);
    tear_down(&b);
}

TEST(any_posterior_keeps_the_mean_and_stays_under_the_explicit_prior) {
    FOR_EACH_SEED (rng, 60) {
        bench b;
        int64_t outputs = some_integer(&rng, 1, 3);
        lathe_valla_likelihood classes = outputs > 1 ? LATHE_VALLA_SOFTMAX : LATHE_VALLA_BERNOULLI;
        set_up_any(&b, &rng, some_integer(&rng, 0, 1) ? classes : LATHE_VALLA_GAUSSIAN, 2, outputs);
        lathe_context *context = &b.context;
        lathe_valla_posterior none = random_posterior(&b, 0);
        lathe_valla_posterior some = random_posterior(&b, some_scale(&rng, 1e-3, 10));
        double kl;
        lathe_tensor *j =
            lathe_op_reshape(context, plain_jacobian(&b, b.asked), LATHE_SHAPE(5, outputs, -1));
        lathe_tensor *prior = lathe_op_scale(context, lathe_valla_dots(context, j, j), 0.49);
        assert_close(
            covariance(&b, lathe_valla_believe(context, &b.problem.model, &none, &kl), true), prior,
            1e-11);
        assert_near(kl, 0, 0);
        lathe_valla_belief belief = lathe_valla_believe(context, &b.problem.model, &some, &kl);
        lathe_tensor *v = covariance(&b, belief, true);
        assert_true(kl >= 0);
        assert_semidefinite(lathe_op_sub(context, prior, v));
        assert_semidefinite(v);
        lathe_valla_prediction prediction;
        assert_true(lathe_valla_predict(context, &belief, b.asked, NULL, &prediction));
        assert_memory_equal(prediction.mean,
                            lathe_network_forward(context, &b.network, b.asked, NULL)->data,
                            (size_t)(5 * outputs) * sizeof(double));
        lathe_valla_posterior_free(&none);
        lathe_valla_posterior_free(&some);
        tear_down(&b);
    }
}

TEST(on_any_network_the_baselines_keep_their_relations) {
    FOR_EACH_SEED (rng, 40) {
        bench b;
        set_up_any(&b, &rng, LATHE_VALLA_GAUSSIAN, 2, some_integer(&rng, 1, 3));
        lathe_tensor *lla = variances(&b, "lla"), *ella = variances(&b, "ella");
        lathe_tensor *last = variances(&b, "last"), *best = variances(&b, "valla_opt");
        for (int64_t i = 0; i < lla->count; i++) {
            double exact = lathe_tensor_at(lla, i);
            assert_near(lathe_tensor_at(best, i) / exact, 1, 1e-4);
            assert_true(lathe_tensor_at(ella, i) <= exact * (1 + 1e-9));
            assert_true(lathe_tensor_at(last, i) <= exact * (1 + 1e-9));
        }
        tear_down(&b);
        set_up_any(&b, &rng, LATHE_VALLA_GAUSSIAN, 0, 1);
        assert_close(variances(&b, "kron"), variances(&b, "lla"), 1e-9);
        assert_close(variances(&b, "last"), variances(&b, "lla"), 1e-9);
        tear_down(&b);
    }
}

static lathe_tensor *objective(bench *b, const lathe_valla_posterior *posterior, double alpha) {
    double kl;
    return lathe_valla_objective(&b->context, &b->problem.model, posterior, b->problem.train, 20,
                                 alpha, &kl);
}

TEST(the_objective_has_the_gradient_of_its_differences) {
    static const struct {
        const char *arch;
        lathe_valla_likelihood likelihood;
        double alpha;
    } cases[] = {{MLP "1", LATHE_VALLA_GAUSSIAN, 0},
                 {MLP "2", LATHE_VALLA_GAUSSIAN, 0.5},
                 {MLP "1", LATHE_VALLA_BERNOULLI, 1},
                 {CNN "3", LATHE_VALLA_SOFTMAX, 0}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        bench b;
        set_up(&b, cases[i].arch, cases[i].likelihood, 7);
        lathe_valla_posterior posterior = random_posterior(&b, 1);
        double alpha = cases[i].alpha;
        lathe_tensor **slopes = lathe_parameters_grad(&b.context, &posterior.parameters,
                                                      objective(&b, &posterior, alpha), false);
        assert_ok(slopes, &b.context.error);
        for (size_t p = 0; p < posterior.parameters.count; p++)
            for (int64_t k = 0; k < slopes[p]->count; k += 3) {
                double *value = (double *)posterior.parameters.items[p]->data + k;
                *value += 1e-5;
                double above = lathe_tensor_at(objective(&b, &posterior, alpha), 0);
                *value -= 2e-5;
                double below = lathe_tensor_at(objective(&b, &posterior, alpha), 0);
                *value += 1e-5;
                assert_near(lathe_tensor_at(slopes[p], k), (above - below) / 2e-5, 1e-6);
            }
        assert_near(lathe_tensor_at(objective(&b, &posterior, 1e-12), 0),
                    lathe_tensor_at(objective(&b, &posterior, 0), 0), 1e-8);
        lathe_valla_posterior_free(&posterior);
        tear_down(&b);
    }
}

TEST(draws_agree_with_the_probit_rule_for_one_logit) {
    bench b;
    set_up(&b, MLP "1", LATHE_VALLA_BERNOULLI, 6);
    lathe_valla_belief belief = fitted(&b, "lla");
    lathe_tensor *noise =
        lathe_tensor_normal(&b.context, LATHE_F64, LATHE_SHAPE(4096, 1), &b.rng, 1);
    lathe_valla_prediction rule, drawn;
    assert_true(lathe_valla_predict(&b.context, &belief, b.asked, NULL, &rule));
    assert_true(lathe_valla_predict(&b.context, &belief, b.asked, noise, &drawn));
    assert_near(drawn.mean_shift, 0, 0);
    for (int i = 0; i < 10; i++) {
        assert_near(exp(drawn.log_p[i]), exp(rule.log_p[i]), 0.01);
        assert_true(drawn.log_p[i] != rule.log_p[i]);
    }
    tear_down(&b);
}

TEST(scores_match_values_worked_by_hand) {
    lathe_context context = {0};
    double mean[] = {0, 0}, variance[] = {0.75, 0.75}, doubt[] = {1, 2}, more[] = {2, 3};
    lathe_valla_prediction at = {2, 1, 0, mean, variance, .doubt = doubt, .noise_var = 0.25};
    lathe_tensor *y = lathe_tensor_from(&context, LATHE_F64, LATHE_SHAPE(2, 1), (double[]){0, 3});
    lathe_valla_scores scores = lathe_valla_score(&at, y, (double[]){2});
    assert_near(scores.nll, log(2) + 0.9189385 + 2.25, 1e-6);
    assert_near(scores.f_var, 3, 1e-12);
    assert_near(scores.crps, 0.2336950 + 2.4365747, 1e-6);
    assert_near(scores.cqm, 0.2, 1e-12);
    assert_near(lathe_valla_auc(&context, &at, &(lathe_valla_prediction){2, .doubt = more}), 0.875,
                0);
    lathe_context_free(&context);
}

TEST(a_sure_classifier_shows_its_few_unsure_rows) {
    enum { ROWS = 30, UNSURE = 4 };
    lathe_context context = {0};
    double logits[ROWS] = {0}, log_p[2 * ROWS];
    for (int64_t n = 0; n < ROWS; n++) {
        log_p[2 * n] = log(n < UNSURE ? 0.7 : 0.99);
        log_p[2 * n + 1] = log1p(-exp(log_p[2 * n]));
    }
    lathe_valla_prediction at = {ROWS, 1, 2, logits, logits, .log_p = log_p};
    lathe_valla_scores scores =
        lathe_valla_score(&at, lathe_tensor_full(&context, LATHE_I64, LATHE_SHAPE(ROWS), 0), NULL);
    assert_near(scores.promised[LATHE_VALLA_BINS - 2], 0.7, 1e-12);
    assert_near(scores.promised[LATHE_VALLA_BINS - 1], 0.99, 1e-12);
    lathe_context_free(&context);
}

TEST(kmeans_finds_clusters_and_bears_repeats) {
    lathe_context context = {0};
    lathe_rng rng = lathe_rng_seeded(0, "test");
    double centres[3];
    assert_true(lathe_kmeans(&context, (double[]){0, 1, 2, 100, 102}, 5, 1, 2, &rng, centres));
    assert_near(fmin(centres[0], centres[1]), 1, 1e-12);
    assert_near(fmax(centres[0], centres[1]), 101, 1e-12);
    assert_true(lathe_kmeans(&context, (double[]){7, 7, 7, 7}, 4, 1, 3, &rng, centres));
    for (int i = 0; i < 3; i++)
        assert_near(centres[i], 7, 1e-12);
    lathe_context_free(&context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layerwise_kernel_equals_the_explicit_one),
        cmocka_unit_test(lla_meets_its_definition_over_weights_and_over_outputs),
        cmocka_unit_test(the_baselines_keep_their_known_relations),
        cmocka_unit_test(sampled_tends_to_lla),
        cmocka_unit_test(the_covariance_lies_between_zero_and_the_prior),
        cmocka_unit_test(the_objective_has_the_gradient_of_its_differences),
        cmocka_unit_test(draws_agree_with_the_probit_rule_for_one_logit),
        cmocka_unit_test(scores_match_values_worked_by_hand),
        cmocka_unit_test(any_posterior_keeps_the_mean_and_stays_under_the_explicit_prior),
        cmocka_unit_test(on_any_network_the_baselines_keep_their_relations),
        cmocka_unit_test(a_sure_classifier_shows_its_few_unsure_rows),
        cmocka_unit_test(kmeans_finds_clusters_and_bears_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
