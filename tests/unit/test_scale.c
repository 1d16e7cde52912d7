#include "base/clock.h"
#include "methods/scale/optimum.h"
#include "methods/scale/tasks.h"
#include "support/check.h"
#include "support/property.h"

static const lathe_scale_law chinchilla = {{406.4, 410.7, 1.69, 0.336, 0.283}};
static const lathe_scale_fit_options usual = {0, INFINITY, 1e-3, 40, .bootstrap = 0};

static lathe_scale_goal goal_of(lathe_scale_target by, double target, double demand) {
    return (lathe_scale_goal){by, target, .demand = demand, .flop_price = 1,
                              .max_tokens = INFINITY};
}

static lathe_scale_plan solved(lathe_scale_goal goal) {
    lathe_scale_plan plan;
    lathe_error error = {0};
    assert_ok(lathe_scale_solve(&chinchilla, &goal, &plan, &error), &error);
    return plan;
}

static double total_at(const lathe_scale_goal *goal, double loss, double params) {
    double tokens = lathe_scale_tokens_for(&chinchilla, loss, params);
    return lathe_scale_total(goal, (lathe_scale_model){params, tokens});
}

TEST(the_optimum_has_the_loss_and_beats_its_neighbours) {
    static const double losses[] = {1.7, 1.9, 2.5, 8};
    for (size_t i = 0; i < LATHE_COUNT(losses); i++) {
        lathe_scale_plan before = solved(goal_of(LATHE_SCALE_BY_LOSS, losses[i], 0));
        assert_true(before.ratio == 1 && before.best.params == before.base.params);
        for (int power = -4; power <= 5; power++) {
            double demand = before.base.tokens * pow(10, power);
            lathe_scale_goal goal = goal_of(LATHE_SCALE_BY_LOSS, losses[i], demand);
            lathe_scale_plan plan = solved(goal);
            lathe_scale_model best = plan.best;
            assert_near(lathe_scale_loss(&chinchilla, best.params, best.tokens), losses[i], 1e-9);
            assert_true(plan.ratio <= 1);
            assert_true(best.params < before.best.params && best.tokens > before.best.tokens);
            assert_true(total_at(&goal, losses[i], best.params * 1.01) > plan.best_total);
            assert_true(total_at(&goal, losses[i], best.params * 0.99) > plan.best_total);
            goal.demand = plan.breakeven;
            assert_near(lathe_scale_total(&goal, best) / lathe_scale_total(&goal, plan.base), 1,
                        1e-9);
            before = plan;
        }
    }
}

TEST(the_papers_figures_come_out) {
    lathe_scale_plan plan = solved(goal_of(LATHE_SCALE_BY_FRONTIER_PARAMS, 30e9, 1e13));
    assert_near(plan.best.params, 13.6e9, 0.05e9);
    assert_near(plan.best.tokens / plan.base.tokens, 2.84, 0.01);
    assert_near(plan.ratio, 0.72, 0.005);
    plan = solved(goal_of(LATHE_SCALE_BY_FRONTIER_TOKENS, 1e12, 0));
    assert_near(plan.base.params, 2.067e10, 1e7);
}

TEST(every_kind_of_target_names_the_same_plan) {
    lathe_scale_plan plan = solved(goal_of(LATHE_SCALE_BY_LOSS, 2.1, 3e12));
    const double targets[] = {2.1,
                              plan.base.params,
                              plan.base.tokens,
                              6 * plan.base.params * plan.base.tokens,
                              plan.best.params,
                              plan.best_total};
    for (int by = 0; by < LATHE_SCALE_TARGET_KINDS; by++) {
        lathe_scale_goal goal = goal_of((lathe_scale_target)by, targets[by], 3e12);
        goal.target_tokens = plan.best.tokens;
        assert_near(solved(goal).loss, 2.1, 1e-10);
        assert_near(solved(goal).best.params / plan.best.params, 1, 1e-9);
    }
}

TEST(a_data_cap_binds_a_loss_and_a_budget) {
    lathe_scale_goal goal = goal_of(LATHE_SCALE_BY_FRONTIER_PARAMS, 30e9, 1e13);
    goal.max_tokens = 2e12;
    lathe_scale_plan plan = solved(goal);
    assert_true(plan.data_limited && plan.best.tokens == 2e12 && plan.ratio < 1);
    assert_near(lathe_scale_loss(&chinchilla, plan.best.params, 2e12), plan.loss, 1e-9);
    goal.by = LATHE_SCALE_BY_BUDGET;
    goal.target = plan.best_total;
    assert_true(solved(goal).data_limited);
    assert_near(solved(goal).loss, plan.loss, 1e-9);
}

TEST(what_is_out_of_reach_is_called_so) {
    lathe_scale_goal goals[] = {
        goal_of(LATHE_SCALE_BY_LOSS, 1.9, 1e12),     goal_of(LATHE_SCALE_BY_LOSS, 1.69, 1e12),
        goal_of(LATHE_SCALE_BY_LOSS, 1e6, 1e12),     goal_of(LATHE_SCALE_BY_BUDGET, 1e9, 1e12),
        goal_of(LATHE_SCALE_BY_BUDGET, 1e300, 1e12), goal_of(LATHE_SCALE_BY_COMPUTE, 1e300, 0)};
    goals[0].max_tokens = 1e9;
    for (size_t i = 0; i < LATHE_COUNT(goals); i++) {
        lathe_scale_plan plan;
        lathe_error error = {0};
        assert_false(lathe_scale_solve(&chinchilla, &goals[i], &plan, &error));
        assert_contains(error.message, "unreachable");
    }
}

static lathe_scale_runs synthetic(void) {
    lathe_scale_runs runs = {0};
    assert_true(lathe_scale_runs_read(&runs, "synthetic", (lathe_scale_columns){0}, NULL));
    return runs;
}

static lathe_scale_evidence fitted(const lathe_scale_runs *runs, lathe_scale_fit_options options) {
    lathe_scale_problem problem;
    lathe_scale_evidence evidence = {0};
    lathe_scale_fit fit;
    lathe_error error = {0};
    assert_ok(lathe_scale_problem_make(&problem, runs, options, &error), &error);
    assert_ok(lathe_scale_fit_all(&problem, "runs", &fit, &evidence, &error), &error);
    lathe_scale_problem_free(&problem);
    return evidence;
}

TEST(runs_without_noise_give_back_their_law) {
    lathe_scale_runs runs = synthetic();
    for (size_t i = 0; i < runs.count; i++)
        runs.items[i].loss =
            lathe_scale_loss(&chinchilla, runs.items[i].params, runs.items[i].tokens);
    runs.items[3].loss = 40; /* a run that diverged */
    lathe_scale_fit_options options = usual;
    options.drop_worst = 1;
    lathe_scale_evidence evidence = fitted(&runs, options);
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
        assert_near(evidence.law.at[i] / chinchilla.at[i], 1, 1e-6);
    lathe_scale_evidence_free(&evidence);
    lathe_scale_runs_free(&runs);
}

TEST(intervals_cover_the_truth_whatever_the_order_of_rows) {
    lathe_scale_runs runs = synthetic();
    lathe_scale_fit_options options = usual;
    options.bootstrap = 200;
    lathe_scale_evidence truth = {0}, first = fitted(&runs, options);
    lathe_scale_evidence_named(&truth, "epoch");
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++) {
        lathe_scale_span span = lathe_scale_coefficient_interval(&first, i);
        assert_true(span.low < truth.law.at[i] && truth.law.at[i] < span.high);
    }
    lathe_scale_span alpha = lathe_scale_coefficient_interval(&first, 3);
    assert_true(alpha.high - alpha.low < 0.1);
    for (size_t i = 0; i < runs.count / 2; i++) {
        lathe_scale_run kept = runs.items[i];
        runs.items[i] = runs.items[runs.count - 1 - i];
        runs.items[runs.count - 1 - i] = kept;
    }
    lathe_scale_evidence second = fitted(&runs, options);
    assert_memory_equal(&first.law, &second.law, sizeof first.law);
    assert_memory_equal(first.draws, second.draws, 200 * sizeof *first.draws);
    lathe_scale_evidence_free(&truth);
    lathe_scale_evidence_free(&first);
    lathe_scale_evidence_free(&second);
    lathe_scale_runs_free(&runs);
}

TEST(counts_are_read_as_people_write_them) {
    static const char *const files[] = {
        "Model Size;Training Tokens;Smoothed Loss\n1,5B;30 B;2,5\n70m;1T;diverged\n7B;2t;2,25\n",
        "params (B),tokens [billions],val_loss\n1.5,30,2.5\n0.07,1000,inf\n7,2000,2.25\n",
        "run,n,d,loss\na,1.5B,30B,2.5\nTotal,8.5B,2.03T,4.75\nb,7B,2T,2.25\n",
        "N\tTraining FLOP\tloss\n1.5e9\t2.7e20\t2.5\n7e7\t0\t3\n7e9\t8.4e22\t2.25\n",
        "{\"n\":\"1.5B\",\"d\":3e10,\"loss\":2.5,\"tags\":[1,\"a\"]}\n# a "
        "remark\n{\"n\":7e7,\"loss\":null}"
        "\r\n"
        "{\"loss\":2.25,\"d\":\"2T\",\"n\":7000000000}",
        "[{\"n\":1.5e9,\"d\":3e10,\"loss\":2.5},{\"n\":1,\"d\":1,\"loss\":NaN},\n"
        " {\"n\":7e9,\"d\":2e12,\"loss\":2.25}]"};
    for (size_t i = 0; i < LATHE_COUNT(files); i++) {
        lathe_scale_runs runs = {0};
        lathe_error error = {0};
        write_text("runs.txt", files[i]);
        assert_ok(lathe_scale_runs_read(&runs, "runs.txt", (lathe_scale_columns){0}, &error),
                  &error);
        assert_true(runs.count == 2 && runs.skipped == 1);
        assert_true(runs.items[0].params == 1.5e9 && runs.items[0].loss == 2.5);
        assert_true(runs.items[1].params == 7e9 && runs.items[1].loss == 2.25);
        assert_near(runs.items[0].tokens, 3e10, 1);
        assert_near(runs.items[1].tokens, 2e12, 1);
        assert_int_equal(runs.items[1].line, files[i][0] == '[' ? 2 : 4);
        lathe_scale_runs_free(&runs);
    }
}

static double planned(const lathe_json *settings, const char *result) {
    lathe_error error = {0};
    lathe_answer answer;
    lathe_config *config = lathe_config_make(&lathe_scale_plan_task, settings, &error);
    assert_ok(config, &error);
    assert_ok(lathe_calculate(config, NULL, &answer, &error), &error);
    double value = lathe_json_get_number(answer.results, result, NAN);
    lathe_answer_free(&answer);
    lathe_config_free(config);
    return value;
}

TEST(a_remembered_fit_follows_its_file_and_its_keys) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "law", "law.json");
    for (int version = 1; version <= 4; version++) {
        char *text = lathe_format(
            "{\"coef_a\": 400, \"coef_b\": 400, \"coef_e\": %d, \"alpha\": 0.3, \"beta\": 0.3}",
            version);
        write_text("law.json", text);
        free(text);
        lathe_sleep(version % 2 * 0.05); /* old enough to be remembered, or too fresh */
        assert_true(planned(settings, "coef_e") == version &&
                    planned(settings, "coef_e") == version);
    }
    lathe_json_set(settings, "law", NULL);
    lathe_json_set_text(settings, "data", "synthetic");
    lathe_json_set_text(settings, "preset", "smoke");
    double first = planned(settings, "alpha");
    assert_true(planned(settings, "alpha") == first);
    lathe_json_set_number(settings, "cutoff", 50);
    assert_true(planned(settings, "alpha") != first);
    lathe_json_free(settings);
}

static lathe_scale_law some_law(lathe_rng *rng) {
    lathe_scale_law law = {0};
    law.alpha = some_number(rng, 0.15, 0.5);
    law.beta = some_number(rng, 0.15, 0.5);
    law.e = some_number(rng, 0.5, 2.5);
    /* Each term is a few tenths of a nat at a billion parameters and thirty billion tokens. */
    law.a = some_number(rng, 0.2, 1) * pow(1e9, law.alpha);
    law.b = some_number(rng, 0.2, 1) * pow(3e10, law.beta);
    return law;
}

TEST(any_law_has_an_optimum_that_shrinks_with_demand) {
    FOR_EACH_SEED (rng, 300) {
        lathe_scale_law law = some_law(&rng);
        lathe_scale_goal goal = goal_of(LATHE_SCALE_BY_LOSS, law.e + some_scale(&rng, 0.1, 3), 0);
        lathe_scale_plan idle, plan, busier;
        assert_true(lathe_scale_solve(&law, &goal, &idle, NULL));
        assert_true(idle.ratio == 1 && idle.best.params == idle.base.params);
        goal.demand = idle.base.tokens * some_scale(&rng, 1e-2, 1e3);
        assert_true(lathe_scale_solve(&law, &goal, &plan, NULL));
        assert_near(lathe_scale_loss(&law, plan.best.params, plan.best.tokens), goal.target, 1e-9);
        assert_true(plan.ratio <= 1);
        for (int side = -1; side <= 1; side += 2) {
            lathe_scale_model other = {.params = plan.best.params * (1 + 0.01 * side)};
            other.tokens = lathe_scale_tokens_for(&law, goal.target, other.params);
            assert_true(lathe_scale_total(&goal, other) > plan.best_total);
        }
        goal.demand *= some_number(&rng, 1.1, 10);
        assert_true(lathe_scale_solve(&law, &goal, &busier, NULL));
        assert_true(busier.best.params < plan.best.params && busier.best.tokens > plan.best.tokens);
    }
}

TEST(dollars_and_flops_agree_wherever_a_flop_has_one_price) {
    FOR_EACH_SEED (rng, 30) {
        lathe_json *settings = lathe_json_object();
        double requests = some_scale(&rng, 1e6, 1e12), mfu = some_number(&rng, 0.05, 1);
        double prompt = some_scale(&rng, 1, 1e4), reply = some_scale(&rng, 1, 1e3);
        lathe_json_set_number(settings, "chinchilla_params", some_scale(&rng, 1e8, 1e12));
        lathe_json_set_number(settings, "inference_tokens", requests * (prompt + reply));
        lathe_json_set_number(settings, "inference_requests", requests);
        lathe_json_set_number(settings, "input_tokens", prompt);
        lathe_json_set_number(settings, "output_tokens", reply);
        lathe_json_set_number(settings, "train_mfu", mfu);
        lathe_json_set_number(settings, "prefill_mfu", mfu);
        lathe_json_set_number(settings, "decode_mfu", mfu);
        lathe_json_set_text(settings, "infer_dtype", "bf16");
        double by_flops = planned(settings, "opt_params");
        lathe_json_set_text(settings, "objective", "cost");
        assert_near(planned(settings, "opt_params") / by_flops, 1, 1e-9);
        lathe_json_free(settings);
    }
}

TEST(any_law_comes_back_from_its_runs_in_any_order) {
    FOR_EACH_SEED (rng, 20) {
        enum { MOST = 40 };
        lathe_scale_law law = some_law(&rng);
        lathe_scale_run items[MOST], shuffled[MOST];
        int64_t count = some_integer(&rng, 12, MOST), order[MOST];
        lathe_rng_permutation(&rng, order, count);
        for (int64_t i = 0; i < count; i++) {
            double params = some_scale(&rng, 1e7, 1e11), tokens = params * some_scale(&rng, 5, 2e3);
            shuffled[order[i]] = items[i] =
                (lathe_scale_run){params, tokens, lathe_scale_loss(&law, params, tokens), i};
        }
        lathe_scale_evidence first =
            fitted(&(lathe_scale_runs){.items = items, .count = (size_t)count}, usual);
        lathe_scale_evidence second =
            fitted(&(lathe_scale_runs){.items = shuffled, .count = (size_t)count}, usual);
        for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
            assert_near(first.law.at[i] / law.at[i], 1, 1e-4);
        assert_memory_equal(&first.law, &second.law, sizeof first.law);
        lathe_scale_evidence_free(&first);
        lathe_scale_evidence_free(&second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_optimum_has_the_loss_and_beats_its_neighbours),
        cmocka_unit_test(the_papers_figures_come_out),
        cmocka_unit_test(every_kind_of_target_names_the_same_plan),
        cmocka_unit_test(a_data_cap_binds_a_loss_and_a_budget),
        cmocka_unit_test(what_is_out_of_reach_is_called_so),
        cmocka_unit_test(runs_without_noise_give_back_their_law),
        cmocka_unit_test(intervals_cover_the_truth_whatever_the_order_of_rows),
        cmocka_unit_test(counts_are_read_as_people_write_them),
        cmocka_unit_test(a_remembered_fit_follows_its_file_and_its_keys),
        cmocka_unit_test(any_law_has_an_optimum_that_shrinks_with_demand),
        cmocka_unit_test(dollars_and_flops_agree_wherever_a_flop_has_one_price),
        cmocka_unit_test(any_law_comes_back_from_its_runs_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
