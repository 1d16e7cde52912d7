/* The parts of prune that need no model: formulas, masks, SparseGPT and the genetic search. */
#include "support/check.h"
#include "support/property.h"

#include "methods/prune/evolve.h"
#include "methods/prune/mask.h"
#include "methods/prune/sparsegpt.h"
#include "numeric/linalg.h"

enum { ROWS = 5, COLUMNS = 12, CELLS = ROWS * COLUMNS };

static lathe_formula parsed(const char *text) {
    lathe_formula formula;
    lathe_error error = {0};
    assert_ok(lathe_formula_parse(&formula, text, &error), &error);
    return formula;
}

static void assert_formula(const lathe_formula *formula, const char *wanted) {
    char *text = lathe_formula_text(formula);
    assert_string_equal(text, wanted);
    free(text);
}

static void fill_normal(lathe_rng *rng, float *values, int count) {
    for (int i = 0; i < count; i++)
        values[i] = (float)lathe_rng_normal(rng);
}

TEST(formulas_print_as_they_parse) {
    static const char *const pairs[][2] = {
        {" W + G*X ", "W+G*X"}, {"(W+G)*X", "(W+G)*X"},          {"W-(G-X)", "W-(G-X)"},
        {"(W-G)-X", "W-G-X"},   {"W/(G*X)", "W/(G*X)"},          {"-W*-.50", "neg(W)*neg(0.5)"},
        {"G/wanda", "G/(W*X)"}, {"pruner_zero", "sqr(W)*mms(G)"}};
    for (size_t i = 0; i < LATHE_COUNT(pairs); i++) {
        lathe_formula formula = parsed(pairs[i][0]);
        assert_formula(&formula, pairs[i][1]);
    }
}

TEST(a_bad_formula_is_refused_at_its_column) {
    static const char *const pairs[][2] = {{"W*cuberoot(G)", "column 3: unknown name 'cuberoot'"},
                                           {"sqr(W", "column 6: expected ')'"},
                                           {"W G", "column 3: expected +"},
                                           {"sqrt W", "column 6: expected '('"},
                                           {"W*1e39", "float32"},
                                           {"", "column 1"}};
    for (size_t i = 0; i < LATHE_COUNT(pairs); i++) {
        lathe_error error = {0};
        assert_false(lathe_formula_parse(&(lathe_formula){0}, pairs[i][0], &error));
        assert_contains(error.message, pairs[i][1]);
    }
    static char deep[100000];
    for (const char *opener = "(-"; *opener; opener++) {
        memset(deep, *opener, sizeof deep - 1);
        assert_false(lathe_formula_parse(&(lathe_formula){0}, deep, NULL));
    }
}

TEST(the_authors_trees_are_translated) {
    write_text("tree.json",
               "{\"data\": \"div\", \"left\": {\"data\": \"pow\", \"left\": {\"data\":"
               "\"W\", \"left\": null}}, \"right\": {\"data\": \"skp\", \"left\": null,"
               "\"right\": {\"data\": \"X\"}}}");
    lathe_formula formula;
    lathe_error error = {0};
    assert_ok(lathe_formula_read(&formula, "tree.json", &error), &error);
    assert_formula(&formula, "sqr(W)/norm2(sqr(X))");
    write_text("tree.json", "{\"data\": \"mul\", \"left\": {\"data\": \"W\"}}");
    assert_false(lathe_formula_read(&formula, "tree.json", &error));
    assert_contains(error.message, "tree.json: a node is missing");
}

TEST(opposing_operations_cancel) {
    static const char *const pairs[][2] = {
        {"exp(log(neg(neg(sqr(W)))))*sqrt(sqr(mms(G)))", "sqr(W)*mms(G)"},
        {"log(exp(W))-neg(G)+neg(X)", "W+G-X"},
        {"(W+G*X)-G*X", "W"},
        {"(W-G)-neg(G)", "W"},
        {"(W*X)/X+(G/W)*W", "W+G"},
        {"abs(abs(abs(mms(mms(zsn(zsn(W)))))))", "abs(mms(zsn(W)))"},
        {"(W+2)-3+tanh(tanh(X))", "W+2-3+tanh(tanh(X))"}};
    for (size_t i = 0; i < LATHE_COUNT(pairs); i++) {
        lathe_formula formula = parsed(pairs[i][0]);
        lathe_formula_simplify(&formula);
        assert_formula(&formula, pairs[i][1]);
    }
}

/* Of few kinds of leaf, so that equal branches meet. */
static void grow_at_random(lathe_formula *tree, lathe_rng *rng, int depth) {
    int arity = depth ? (int)some_integer(rng, 0, 4) % 3 + (tree->count == 0) : 0;
    lathe_formula_op op = arity == 0   ? some_integer(rng, LATHE_OP_X, LATHE_OP_NUMBER)
                          : arity == 1 ? some_integer(rng, LATHE_OP_SQR, LATHE_OP_COUNT - 1)
                                       : some_integer(rng, LATHE_OP_ADD, LATHE_OP_DIV);
    assert_true(lathe_formula_add(tree, op,
                                  op == LATHE_OP_NUMBER ? (double)some_integer(rng, 1, 2) / 2 : 0));
    for (int i = 0; i < lathe_formula_arity(op); i++)
        grow_at_random(tree, rng, depth - 1);
}

static void assert_same_tree(const lathe_formula *a, const lathe_formula *b) {
    assert_int_equal(a->count, b->count);
    for (int i = 0; i < a->count; i++)
        assert_true(a->nodes[i].op == b->nodes[i].op && a->nodes[i].number == b->nodes[i].number);
}

TEST(any_formula_prints_back_and_simplifies_once_for_all) {
    FOR_EACH_SEED (rng, 3000) {
        lathe_formula tree = {0};
        grow_at_random(&tree, &rng, 5);
        char *text = lathe_formula_text(&tree);
        lathe_formula once = parsed(text);
        free(text);
        assert_same_tree(&once, &tree);
        lathe_formula_simplify(&once);
        lathe_formula twice = once;
        lathe_formula_simplify(&twice);
        assert_true(once.count <= tree.count && lathe_formula_end(&once, 0) == once.count);
        assert_same_tree(&twice, &once);
    }
}

/* The language's definition, on whole matrices of doubles. */
static double defined(lathe_formula_op op, const double *a, const double *b, int at) {
    double least = a[0], most = a[0], mean = 0, spread = 0, sum = 0, x = a[at];
    for (int i = 0; i < CELLS; i++) {
        least = fmin(least, a[i]);
        most = fmax(most, a[i]);
        mean += a[i] / CELLS;
        sum += op == LATHE_OP_NORM1    ? fabs(a[i])
               : op == LATHE_OP_NORM2  ? a[i] * a[i]
               : op == LATHE_OP_ROWSUM ? a[i] * (i / COLUMNS == at / COLUMNS)
                                       : a[i] * (i % COLUMNS == at % COLUMNS);
    }
    for (int i = 0; i < CELLS; i++)
        spread += (a[i] - mean) * (a[i] - mean) / (CELLS - 1);
    double y = b[at], results[] = {x + y,
                                   x - y,
                                   x * y,
                                   x / (fabs(y) < 1e-12 ? 1e-12 : y),
                                   x * x,
                                   -x,
                                   fabs(x),
                                   tanh(x),
                                   sqrt(fabs(x)),
                                   log(fabs(x) + 0.001),
                                   exp(fmin(x, 80)),
                                   least == most ? 0 : (x - least) / (most - least),
                                   least == most ? 0 : (x - mean) / sqrt(spread),
                                   sum,
                                   sqrt(sum),
                                   sum,
                                   sum};
    return results[op - LATHE_OP_ADD];
}

static void define(const lathe_formula *formula, int *at, const lathe_prune_leaves *leaves,
                   double *out) {
    lathe_formula_node node = formula->nodes[(*at)++];
    double operands[2][CELLS] = {{0}};
    for (int i = 0; i < lathe_formula_arity(node.op); i++)
        define(formula, at, leaves, operands[i]);
    for (int i = 0; i < CELLS; i++) {
        double values[] = {fabsf(leaves->w[i]), leaves->g[i], leaves->x[i % COLUMNS], node.number};
        out[i] = node.op <= LATHE_OP_NUMBER ? values[node.op]
                                            : defined(node.op, operands[0], operands[1], i);
    }
}

TEST(every_operator_follows_its_definition_on_every_shape) {
    static const char *const operands[] = {"(W-G)", "(X-1)", "rowsum(G)", "0", "100"};
    float w[CELLS], g[CELLS], x[COLUMNS], scores[CELLS];
    lathe_rng rng = lathe_rng_seeded(1, "leaves");
    fill_normal(&rng, w, CELLS);
    for (int i = 0; i < CELLS; i++) {
        g[i] = (float)lathe_rng_uniform(&rng);
        x[i % COLUMNS] = 3 * (float)lathe_rng_uniform(&rng);
    }
    lathe_prune_leaves leaves = {ROWS, COLUMNS, w, g, x};
    lathe_context context = {0};
    for (lathe_formula_op op = LATHE_OP_ADD; op < LATHE_OP_COUNT; op++)
        for (int pair = 0; pair < (lathe_formula_arity(op) == 2 ? 25 : 5); pair++) {
            char *text =
                lathe_format("%s%s(%s)", lathe_formula_arity(op) == 2 ? operands[pair / 5] : "",
                             lathe_formula_op_name(op), operands[pair % 5]);
            lathe_formula formula = parsed(text);
            free(text);
            double wanted[CELLS];
            define(&formula, &(int){0}, &leaves, wanted);
            assert_ok(lathe_formula_score(&context, &formula, &leaves, scores), &context.error);
            for (int i = 0; i < CELLS; i++)
                assert_near(scores[i], wanted[i], 1e-4 * (1 + fabs(wanted[i])));
        }
    lathe_formula overflowing = parsed("mms(W*sqr(exp(100)))");
    lathe_formula_score(&context, &overflowing, &leaves, scores);
    assert_false(lathe_prune_all_finite(scores, CELLS));
    lathe_context_free(&context);
}

/* A matrix that is large enough for bands repeats three rows, which are scored without. */
TEST(a_large_matrix_is_scored_as_its_rows_are) {
    enum { WIDE = 401, FEW = 3 * WIDE, TALL = 124, ALL = TALL * WIDE };
    static float w[ALL], g[ALL], x[WIDE], few[FEW], all[ALL];
    lathe_rng rng = lathe_rng_seeded(1, "bands");
    for (int i = 0; i < ALL; i++) {
        w[i] = i < FEW ? (float)lathe_rng_normal(&rng) : w[i - FEW];
        g[i] = i < FEW ? (float)lathe_rng_uniform(&rng) : g[i - FEW];
        x[i % WIDE] = (float)(i % WIDE % 7);
    }
    static const char *const texts[] = {"sqr(W)*mms(G)", "mms(G)/(W-X)",    "(X-G)/mms(W)",
                                        "X-mms(W)",      "W/rowsum(W)-G*X", "(W-G)/3"};
    lathe_context context = {0};
    for (size_t t = 0; t < LATHE_COUNT(texts); t++) {
        lathe_formula formula = parsed(texts[t]);
        assert_true(
            lathe_formula_score(&context, &formula, &(lathe_prune_leaves){3, WIDE, w, g, x}, few));
        assert_true(lathe_formula_score(&context, &formula,
                                        &(lathe_prune_leaves){TALL, WIDE, w, g, x}, all));
        for (int i = 0; i < ALL; i++)
            assert_true(all[i] == few[i % FEW]);
    }
    lathe_context_free(&context);
}

static void assert_lowest_removed(const float *scores, const uint8_t *removed, int count,
                                  int wanted) {
    int last = -1, total = 0; /* the removed score that would go last */
    for (int i = 0; i < count; i++) {
        total += removed[i];
        if (removed[i] && (last < 0 || scores[i] >= scores[last]))
            last = i;
    }
    assert_int_equal(total, wanted);
    for (int i = 0; i < count && last >= 0; i++)
        assert_true(removed[i] || scores[i] > scores[last] ||
                    (scores[i] == scores[last] && i > last));
}

TEST(masks_are_exact_and_ties_go_by_index) {
    enum { WIDTH = 480, COUNT = 40 * WIDTH };
    static float scores[COUNT], raised[COUNT];
    static uint8_t removed[COUNT], again[COUNT];
    static const struct {
        lathe_prune_rule rule;
        int group, wanted;
    } cases[] = {{{.sparsity = 0.6}, WIDTH, 288},   {{.sparsity = 0.333}, WIDTH, 159},
                 {{.sparsity = 0}, WIDTH, 0},       {{.sparsity = 1}, WIDTH, WIDTH},
                 {{0.35, true, 0, 0}, COUNT, 6720}, {{0.1, false, 1, 4}, 4, 3},
                 {{0.1, true, 5, 8}, 8, 3},         {{0.1, false, 8, 32}, 32, 24}};
    lathe_rng rng = lathe_rng_seeded(2, "scores");
    for (int levels = 1; levels <= 4096; levels *= 64) { /* from many ties, and -0, to few */
        for (int i = 0; i < COUNT; i++) {
            scores[i] = roundf((float)(levels * lathe_rng_normal(&rng)));
            raised[i] = cbrtf(scores[i]) + 100;
        }
        for (size_t c = 0; c < LATHE_COUNT(cases); c++) {
            lathe_prune_choose(&cases[c].rule, scores, COUNT / WIDTH, WIDTH, removed);
            for (int at = 0; at < COUNT; at += cases[c].group)
                assert_lowest_removed(scores + at, removed + at, cases[c].group, cases[c].wanted);
            lathe_prune_choose(&cases[c].rule, raised, COUNT / WIDTH, WIDTH, again);
            assert_memory_equal(removed, again, COUNT);
        }
    }
}

TEST(any_rule_removes_its_count_of_the_lowest) {
    enum { MOST = 20 * 16 * 20 };
    static float scores[MOST], raised[MOST];
    static uint8_t removed[MOST], again[MOST];
    FOR_EACH_SEED (rng, 200) {
        int of = (int)some_integer(&rng, 1, 20), percent = (int)some_integer(&rng, 0, 100);
        int rows = (int)some_integer(&rng, 1, 20), columns = of * (int)some_integer(&rng, 1, 16);
        lathe_prune_rule rule = {percent / 100.0, some_integer(&rng, 0, 1), 0, 0};
        int group = rule.whole_matrix ? rows * columns : columns, wanted = group * percent / 100;
        if (some_integer(&rng, 0, 2) == 0) {
            rule.keep = (int)some_integer(&rng, 1, group = rule.of = of);
            wanted = of - rule.keep;
        }
        double levels = some_scale(&rng, 0.3, 1e4);
        for (int i = 0; i < rows * columns; i++) {
            scores[i] = roundf((float)(levels * lathe_rng_normal(&rng)));
            raised[i] = 3 * scores[i] - 7; /* exact, so it makes no new ties */
        }
        lathe_prune_choose(&rule, scores, rows, columns, removed);
        for (int at = 0; at < rows * columns; at += group)
            assert_lowest_removed(scores + at, removed + at, group, wanted);
        lathe_prune_choose(&rule, raised, rows, columns, again);
        assert_memory_equal(removed, again, (size_t)rows * (size_t)columns);
    }
}

enum { INPUTS = 264, OUTPUTS = 3, TOKENS = 300, DEAD = 7 };

/* The sweep as the paper writes it: in double, and with every update made at once. */
static void sweep_plainly(const float *x, const lathe_prune_rule *rule, double w[][INPUTS]) {
    static double h[INPUTS][INPUTS];
    double trace = 0;
    for (int i = 0; i < INPUTS; i++) {
        for (int j = 0; j <= i; j++) {
            h[i][j] = i == DEAD && j == DEAD;
            for (int t = 0; t < TOKENS; t++)
                h[i][j] += 2.0 * x[t * INPUTS + i] * x[t * INPUTS + j];
        }
        trace += h[i][i];
    }
    for (int i = 0; i < INPUTS; i++)
        h[i][i] += 0.01 * trace / INPUTS;
    assert_true(lathe_cholesky(INPUTS, *h));
    lathe_cholesky_invert(INPUTS, *h);
    assert_true(lathe_cholesky(INPUTS, *h));
    uint8_t marked[OUTPUTS * 128];
    for (int j = 0, width = 0, span = rule->of ? rule->of : 128; j < INPUTS; j++) {
        if (j % span == 0) {
            float scores[OUTPUTS * 128];
            width = j + span > INPUTS ? INPUTS - j : span;
            for (int i = 0; i < OUTPUTS * width; i++) {
                int k = j + i % width;
                scores[i] = (float)pow(w[i / width][k] / h[k][k], 2);
            }
            lathe_prune_choose(rule, scores, OUTPUTS, width, marked);
        }
        for (int i = 0; i < OUTPUTS; i++) {
            double e = marked[i * width + j % span] * w[i][j] / h[j][j];
            for (int k = j; k < INPUTS; k++)
                w[i][k] -= e * h[k][j];
        }
    }
}

TEST(sparsegpt_equals_the_plain_sweep) {
    static float x[TOKENS * INPUTS];
    lathe_rng rng = lathe_rng_seeded(3, "sparsegpt");
    fill_normal(&rng, x, TOKENS * INPUTS);
    for (int t = 0; t < TOKENS; t++)
        x[t * INPUTS + DEAD] = 0;
    lathe_context context = {0};
    lathe_hessian hessian = {0};
    lathe_hessian_add(&hessian, x, 100, INPUTS, 2, NULL);
    lathe_hessian_add(&hessian, x + 100 * INPUTS, TOKENS - 100, INPUTS, 2, NULL);
    assert_true(lathe_hessian_factorise(&hessian, 0.01, NULL));
    static const lathe_prune_rule rules[] = {{0.5, true, 0, 0}, {0, false, 2, 4}, {0, false, 1, 3}};
    for (size_t r = 0; r < LATHE_COUNT(rules); r++) {
        float w[OUTPUTS * INPUTS];
        double wanted[OUTPUTS][INPUTS];
        fill_normal(&rng, w, OUTPUTS * INPUTS);
        for (int i = 0; i < OUTPUTS * INPUTS; i++)
            wanted[i / INPUTS][i % INPUTS] = i % INPUTS == DEAD ? 0 : w[i];
        sweep_plainly(x, &rules[r], wanted);
        assert_true(lathe_sparsegpt(&context, &hessian, &rules[r], w, OUTPUTS));
        int zeros = 0;
        for (int i = 0; i < OUTPUTS * INPUTS; i++) {
            assert_near(w[i], wanted[i / INPUTS][i % INPUTS], 1e-3);
            zeros += w[i] == 0;
        }
        assert_int_equal(zeros, rules[r].of == 3 ? OUTPUTS * INPUTS * 2 / 3 : OUTPUTS * INPUTS / 2);
    }
    lathe_hessian_free(&hessian);

    lathe_hessian_add(&hessian, x, 2, INPUTS, 2, NULL); /* singular */
    assert_true(lathe_hessian_factorise(&hessian, 0, NULL));
    assert_true(hessian.damp > 0);
    lathe_hessian_free(&hessian);
    lathe_context_free(&context);
}

/* Lower with each W, and never finite with a logarithm. */
static double count_w(const lathe_formula *formula) {
    double fitness = 100;
    for (int i = 0; i < formula->count; i++)
        fitness -= formula->nodes[i].op == LATHE_OP_W;
    return lathe_formula_uses(formula, LATHE_OP_LOG) ? NAN : fitness;
}

TEST(evolution_improves_and_keeps_its_rules) {
    enum { SIZE = 12 };
    lathe_evolution evolution = {lathe_json_array(), lathe_json_array(), 0};
    lathe_evolve_settings settings = {3, 0.5, false};
    lathe_rng rng = lathe_rng_seeded(4, "evolve");
    double best = INFINITY, initial = 0;
    for (int turn = 0; turn < 400; turn++) {
        lathe_formula tree;
        if (turn < SIZE)
            lathe_evolve_random(&evolution, &settings, turn % 2, &rng, &tree);
        else
            lathe_evolve_child(&evolution, &settings, &rng, &tree);
        assert_in_range(lathe_formula_depth(&tree), turn < SIZE ? 2 : 0, turn < SIZE ? 4 : 6);
        assert_false(lathe_evolution_has_seen(&evolution, &tree));
        const lathe_json *entry =
            lathe_evolution_admit(&evolution, SIZE, &tree, count_w(&tree), "test", turn);
        assert_true(lathe_json_get_number(entry, "best", NAN) <= best);
        best = lathe_json_get_number(entry, "best", NAN);
        initial = turn < SIZE ? best : initial;

        lathe_formula simple = parsed(lathe_json_get_text(entry, "formula", ""));
        assert_int_equal(simple.count, tree.count);
        lathe_formula_simplify(&simple);
        int once = simple.count;
        lathe_formula_simplify(&simple);
        assert_true(once <= tree.count && simple.count == once);
    }
    assert_int_equal(evolution.population->count, SIZE);
    assert_true(best < initial - 5 && evolution.duplicates > 0);
    lathe_json_free(evolution.history);
    lathe_json_free(evolution.population);
}

TEST(the_best_is_never_lost_whatever_the_settings) {
    FOR_EACH_SEED (rng, 40) {
        int64_t size = some_integer(&rng, 2, 9);
        lathe_evolve_settings settings = {some_integer(&rng, 1, 12), some_number(&rng, 0, 1),
                                          some_integer(&rng, 0, 1)};
        lathe_evolution evolution = {lathe_json_array(), lathe_json_array(), 0};
        double best = INFINITY;
        for (int turn = 0; turn < 50; turn++) {
            lathe_formula tree;
            if (turn < size)
                lathe_evolve_random(&evolution, &settings, turn % 2, &rng, &tree);
            else
                lathe_evolve_child(&evolution, &settings, &rng, &tree);
            assert_false(lathe_evolution_has_seen(&evolution, &tree));
            assert_true(lathe_formula_depth(&tree) <= LATHE_EVOLVE_DEEPEST);
            double fitness = some_integer(&rng, 0, 4) ? (double)some_integer(&rng, 1, 99) : NAN;
            best = fmin(best, fitness);
            const lathe_json *entry =
                lathe_evolution_admit(&evolution, size, &tree, fitness, "test", turn);
            assert_true(lathe_json_get_number(entry, "best", NAN) == best);
            assert_int_equal(evolution.population->count, turn < size ? turn + 1 : size);
        }
        lathe_json_free(evolution.history);
        lathe_json_free(evolution.population);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_print_as_they_parse),
        cmocka_unit_test(a_bad_formula_is_refused_at_its_column),
        cmocka_unit_test(the_authors_trees_are_translated),
        cmocka_unit_test(opposing_operations_cancel),
        cmocka_unit_test(any_formula_prints_back_and_simplifies_once_for_all),
        cmocka_unit_test(a_large_matrix_is_scored_as_its_rows_are),
        cmocka_unit_test(every_operator_follows_its_definition_on_every_shape),
        cmocka_unit_test(masks_are_exact_and_ties_go_by_index),
        cmocka_unit_test(any_rule_removes_its_count_of_the_lowest),
        cmocka_unit_test(sparsegpt_equals_the_plain_sweep),
        cmocka_unit_test(evolution_improves_and_keeps_its_rules),
        cmocka_unit_test(the_best_is_never_lost_whatever_the_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
