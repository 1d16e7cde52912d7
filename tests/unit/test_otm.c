/* The mathematics of otm: gradients, acyclicity, scores, simulation and the lists of edges. */
#include "support/check.h"
#include "support/property.h"

#include "methods/otm/acyclic.h"
#include "methods/otm/fill.h"
#include "methods/otm/forbid.h"
#include "methods/otm/learner.h"

enum { D = 5, ROWS = 70, CELLS = ROWS * D, WIDE = 21, PAIRS = WIDE * WIDE };

static double measure(bool dagma, const double *strengths, double *slope) {
    double work[4 * PAIRS];
    return dagma ? lathe_otm_log_det(WIDE, strengths, 0.9, slope, work)
                 : lathe_otm_trace_exp(WIDE, strengths, slope, work);
}

TEST(both_measures_see_cycles_and_have_the_right_slopes) {
    lathe_rng rng = lathe_rng_seeded(1, "strengths");
    for (int dagma = 0; dagma < 2; dagma++) {
        double strengths[PAIRS], slope[PAIRS], unused[PAIRS];
        for (int i = 0; i < PAIRS; i++) /* a DAG whose order is scattered */
            strengths[i] = i / WIDE * 8 % WIDE < i % WIDE * 8 % WIDE ? lathe_rng_uniform(&rng) : 0;
        assert_near(measure(dagma, strengths, slope), 0, 1e-12);
        for (int i = 0; i < PAIRS; i++)
            strengths[i] = 0.06 * lathe_rng_uniform(&rng);
        assert_true(measure(dagma, strengths, slope) > 0.01);
        for (int i = 0; i < PAIRS; i += 13) {
            strengths[i] += 1e-6;
            double above = measure(dagma, strengths, unused);
            strengths[i] -= 2e-6;
            assert_near(slope[i], (above - measure(dagma, strengths, unused)) / 2e-6, 1e-5);
            strengths[i] += 1e-6;
        }
    }
    /* Two cycles that are too strong leave the determinant positive. */
    double strengths[PAIRS] = {0}, slope[PAIRS];
    strengths[1] = strengths[WIDE] = strengths[2 * WIDE + 20] = strengths[20 * WIDE + 2] = 2;
    assert_true(isinf(measure(true, strengths, slope)));
}

static bool acyclic(const double *weights) {
    bool edges[PAIRS];
    for (int i = 0; i < PAIRS; i++)
        edges[i] = weights[i] != 0;
    return lathe_otm_is_dag(WIDE, edges);
}

TEST(breaking_cycles_equals_removing_the_weakest_edge_again_and_again) {
    lathe_rng rng = lathe_rng_seeded(2, "weights");
    for (int trial = 0; trial < 30; trial++) {
        double quick[PAIRS], slow[PAIRS];
        for (int i = 0; i < PAIRS; i++)
            quick[i] = slow[i] = i % (WIDE + 1) && lathe_rng_uniform(&rng) < 0.02 * (trial + 1)
                                     ? lathe_rng_normal(&rng)
                                     : 0;
        while (!acyclic(slow)) {
            double weakest = INFINITY;
            for (int i = 0; i < PAIRS; i++)
                weakest = slow[i] != 0 ? fmin(weakest, fabs(slow[i])) : weakest;
            lathe_otm_threshold(WIDE, slow, weakest);
        }
        lathe_otm_break_cycles(WIDE, quick);
        for (int i = 0; i < PAIRS; i++)
            assert_near(quick[i], slow[i], 0);
    }
    double tied[] = {0, 1, 1, 0};
    lathe_otm_break_cycles(2, tied);
    assert_near(tied[1] + tied[2], 1, 0);
}

TEST(a_reversal_counts_once) {
    const bool truth[] = {0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0}; /* a chain */
    const double found[] = {0, -2, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0};
    lathe_otm_score score = lathe_otm_judge(4, found, truth);
    assert_near(score.shd, 3, 0); /* reversed, extra and missed */
    assert_near(score.f1, 1 / 3., 1e-15);
    assert_near(score.weight_sum, 4, 0);
    assert_near(score.shd_empty, 3, 0);
}

static void simulate(lathe_context *context, int64_t rows, double rate, bool *truth, double *x) {
    lathe_rng rng = lathe_rng_seeded(3, "table");
    lathe_otm_world world = {D, rows, 2, "sf", "linear", "gaussian", true};
    lathe_otm_simulate(context, &world, &rng, truth, x);
    lathe_otm_hide(context, "mcar", rate, &rng, rows, D, x);
}

TEST(every_gradient_matches_finite_differences) {
    lathe_context context = {0};
    bool truth[D * D] = {0};
    double x[CELLS];
    simulate(&context, ROWS, 0.3, truth, x);
    for (int kind = 0; kind < 6; kind++) {
        lathe_rng rng = lathe_rng_seeded(4, "model");
        lathe_otm_shape shape = {kind < 3 ? 0 : 3, (lathe_otm_discrepancy)(kind % 3)};
        lathe_otm_model *model =
            lathe_otm_model_new(&context, (lathe_otm_sample){ROWS, D, x, NULL}, shape, &rng);
        for (int64_t i = 0; i < model->size; i++)
            model->parameters[i] += 0.2 * lathe_rng_normal(&rng);
        lathe_otm_model_draw(model, &rng);
        lathe_otm_model_evaluate(model, 2, LATHE_OTM_JOINT);
        assert_true((model->discrepancy > 0) == (kind % 3 > 0));
        double *gradient = lathe_otm_numbers(&context, model->size);
        lathe_otm_copy(model->size, model->gradient, gradient);
        for (int64_t i = 0; i < model->size; i += i < model->causal_size + 25 ? 1 : 3) {
            double was = model->parameters[i];
            model->parameters[i] = was + 1e-7;
            double above = lathe_otm_model_evaluate(model, 2, LATHE_OTM_JOINT);
            model->parameters[i] = was - 1e-7;
            double below = lathe_otm_model_evaluate(model, 2, LATHE_OTM_JOINT);
            model->parameters[i] = was;
            assert_near(gradient[i], (above - below) / 2e-7, 1e-5);
        }
    }
    lathe_context_free(&context);
}

TEST(both_learners_recover_a_graph_with_and_without_gaps) {
    enum { MANY = 600 };
    lathe_context context = {0};
    for (int kind = 0; kind < 4; kind++) {
        bool truth[D * D] = {0}, blocked[D * D] = {0};
        double *x = lathe_otm_numbers(&context, (int64_t)MANY * D), weights[D * D];
        simulate(&context, MANY, kind < 2 ? 0 : 0.1, truth, x);
        for (int j = 0; j < D; j++)
            blocked[j * D + j] = true;
        lathe_rng rng = lathe_rng_seeded(5, "learner");
        lathe_otm_model *model = lathe_otm_model_new(&context, (lathe_otm_sample){MANY, D, x, NULL},
                                                     (lathe_otm_shape){0}, &rng);
        lathe_otm_learner *learner = lathe_otm_learner_new(
            &context, model,
            (lathe_otm_plan){(lathe_otm_learner_kind)(kind % 2), 400, .blocked = blocked});
        while (learner->progress.finished == 0)
            lathe_otm_learner_step(learner, (lathe_otm_rates){0.01, 0.05, 0}, &rng);
        lathe_otm_model_weights(model, weights);
        lathe_otm_threshold(D, weights, 0.3);
        lathe_otm_score score = lathe_otm_judge(D, weights, truth);
        assert_near(score.n_edges, D - 1, 0);
        assert_near(score.shd, 0, 0);
    }
    lathe_context_free(&context);
}

/* For x -> y with weight 2 and unit noise, x given y has mean 2y/5 and variance 1/5. */
TEST(the_e_step_conditions_a_gaussian) {
    lathe_context context = {0};
    const double x[] = {NAN, 5, 1, NAN};
    lathe_otm_expectation *e =
        lathe_otm_expectation_new(&context, (lathe_otm_sample){2, 2, x, NULL});
    lathe_otm_copy(4, (double[]){1, 2, 2, 5}, e->moment);
    lathe_otm_expectation_assume(e, (double[]){0, 2, 0, 0});
    assert_int_equal(e->steps, 1);
    lathe_otm_expectation_step(e, 0);
    assert_near(e->filled[0], 2, 1e-7);
    assert_near(e->filled[3], 2, 1e-7);
    assert_near(e->moment[0], 0.25 + 0.2 / 2, 1e-7);
    assert_near(e->moment[1], 0.75, 1e-7);
    assert_near(e->moment[3], 2.25 + 1 / 2., 1e-7);
    lathe_context_free(&context);
}

/* Applies an action to the values, and tells whether it was offered. */
static bool act(int action, const char *cursor_text, lathe_json *values) {
    lathe_json *cursor = lathe_json_parse(cursor_text, strlen(cursor_text), NULL);
    lathe_json *settings =
        lathe_otm_edge_actions[action].settings(&(lathe_action_request){cursor, values, false});
    bool offered = settings;
    lathe_json_merge(values, settings);
    lathe_json_free(settings);
    lathe_json_free(cursor);
    return offered;
}

#define EDGE(verdict)                                                                              \
    "{\"kind\":\"edge\",\"from_name\":\"a, "                                                       \
    "\\\"b\\\"\",\"to_name\":\"p->q\",\"verdict\":\"" verdict "\"}"

TEST(forbidding_and_freeing_edit_the_lists) {
    enum { FORBID, FREE };
    lathe_json *values = lathe_json_object();
    lathe_json_set_text(values, "forbid_edges", "x -> y");
    assert_false(act(FREE, EDGE("found"), values));
    assert_false(act(FORBID, "{\"kind\":\"node\",\"name\":\"x\"}", values));
    assert_true(act(FORBID, EDGE("found"), values));
    assert_string_equal(lathe_json_get_text(values, "forbid_edges", ""),
                        "x->y,\"a, \"\"b\"\"\"->\"p->q\"");
    assert_true(act(FREE, EDGE("forbidden"), values));
    assert_string_equal(lathe_json_get_text(values, "forbid_edges", ""), "x->y");
    assert_null(lathe_json_get(values, "allow_edges"));

    lathe_json_set_text(values, "forbid_edges", "*->y");
    assert_true(act(FREE, "{\"kind\":\"cell\",\"row_name\":\"x\",\"column_name\":\"y\"}", values));
    assert_string_equal(lathe_json_get_text(values, "allow_edges", ""), "x->y");
    lathe_json_free(values);

    const char *malformed[] = {"a", "a-", "a->", "->b", "a->b->c", "\"a->b", "a->b,,c->d"};
    for (size_t i = 0; i < LATHE_COUNT(malformed); i++)
        assert_false(lathe_otm_edges_check("key", malformed[i], NULL));
}

TEST(any_weights_are_cut_to_a_dag_at_every_threshold) {
    FOR_EACH_SEED (rng, 300) {
        int64_t d = some_integer(&rng, 2, WIDE), sizes = some_integer(&rng, 1, 30);
        double weights[PAIRS], strengths[PAIRS], slope[PAIRS], work[4 * PAIRS];
        double density = some_number(&rng, 0, 1), threshold = some_number(&rng, 0, 1);
        bool edges[PAIRS];
        for (int64_t i = 0; i < d * d; i++) { /* few sizes make ties */
            double weight = (double)some_integer(&rng, -sizes, sizes) / (double)sizes;
            weights[i] = i % (d + 1) && lathe_rng_uniform(&rng) < density ? weight : 0;
        }
        lathe_otm_threshold(d, weights, threshold);
        for (int cut = 0; cut < 2; cut++) {
            for (int64_t i = 0; i < d * d; i++) {
                edges[i] = weights[i] != 0;
                strengths[i] = edges[i] / (double)d;
            }
            bool dag = lathe_otm_is_dag(d, edges);
            assert_true(dag || !cut);
            double h[] = {lathe_otm_log_det(d, strengths, 1, slope, work),
                          lathe_otm_trace_exp(d, strengths, slope, work)};
            if (dag || d <= 6) /* a long cycle adds less than rounding does */
                assert_true((h[0] < 1e-12) == dag && (h[1] < 1e-12) == dag);
            lathe_otm_break_cycles(d, weights);
        }
    }
}

TEST(any_training_keeps_observed_cells_and_forbidden_edges_wherever_it_stops) {
    static const char *const mechanisms[] = {"mcar", "mar", "mnar"};
    FOR_EACH_SEED (rng, 40) {
        enum { MOST = 7 };
        lathe_context context = {0};
        int64_t d = some_integer(&rng, 2, MOST), rows = some_integer(&rng, 20, ROWS);
        bool truth[MOST * MOST] = {0}, blocked[MOST * MOST];
        double x[ROWS * MOST], filled[ROWS * MOST], weights[MOST * MOST];
        lathe_otm_world world = {d, rows, 2, "er", "linear", "gaussian", true};
        lathe_otm_simulate(&context, &world, &rng, truth, x);
        const char *mechanism = mechanisms[some_integer(&rng, 0, 2)];
        lathe_otm_hide(&context, mechanism, some_number(&rng, 0, 0.5), &rng, rows, d, x);
        for (int64_t i = 0; i < d * d; i++)
            blocked[i] = i % (d + 1) == 0;
        lathe_otm_shape shape = {.hidden = 3 * some_integer(&rng, 0, 1)};
        shape.discrepancy = (lathe_otm_discrepancy)some_integer(&rng, 0, 2);
        lathe_otm_model *model =
            lathe_otm_model_new(&context, (lathe_otm_sample){rows, d, x, NULL}, shape, &rng);
        lathe_otm_plan plan = {(lathe_otm_learner_kind)some_integer(&rng, 0, 1), 10,
                               .blocked = blocked};
        lathe_otm_learner *learner = lathe_otm_learner_new(&context, model, plan);
        for (int64_t left = some_integer(&rng, 1, 40); left-- && learner->progress.finished == 0;) {
            if (left % 8 == 0) /* as someone who steers would */
                blocked[some_integer(&rng, 0, d * d - 1)] = true;
            lathe_otm_learner_step(learner, (lathe_otm_rates){0.05, 0.02, 0.01}, &rng);
        }
        lathe_otm_model_weights(model, weights);
        lathe_otm_model_fill(model, rows, x, filled);
        for (int64_t i = 0; i < d * d; i++)
            assert_true(blocked[i] ? weights[i] == 0 : isfinite(weights[i]));
        for (int64_t i = 0; i < rows * d; i++)
            assert_true(isnan(x[i]) ? isfinite(filled[i]) : filled[i] == x[i]);
        lathe_context_free(&context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_measures_see_cycles_and_have_the_right_slopes),
        cmocka_unit_test(breaking_cycles_equals_removing_the_weakest_edge_again_and_again),
        cmocka_unit_test(a_reversal_counts_once),
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(both_learners_recover_a_graph_with_and_without_gaps),
        cmocka_unit_test(the_e_step_conditions_a_gaussian),
        cmocka_unit_test(forbidding_and_freeing_edit_the_lists),
        cmocka_unit_test(any_weights_are_cut_to_a_dag_at_every_threshold),
        cmocka_unit_test(any_training_keeps_observed_cells_and_forbidden_edges_wherever_it_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
