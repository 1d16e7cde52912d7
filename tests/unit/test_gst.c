/* The mathematics of generalized Sobolev transport, and the general pieces under it. */
#include "support/check.h"
#include "support/property.h"

#include "api/setup.h"
#include "base/number.h"
#include "base/random.h"
#include "learn/farthest.h"
#include "learn/svm.h"
#include "methods/gst/baselines.h"
#include "numeric/linalg.h"

enum { NODES = 30, MEASURES = 6 };

static lathe_context context;

static lathe_label name_of(uint64_t number) {
    return lathe_format_exact((double)number);
}

/* A random tree with `extra` more edges. The last measure repeats the first, at another scale. */
static lathe_gst_corpus seeded_corpus(uint64_t seed, uint64_t nodes, int extra, double scale) {
    lathe_gst_corpus corpus = {0};
    lathe_rng rng = lathe_rng_seeded(seed + 1, "corpus");
    for (uint64_t v = 1; v < nodes + (uint64_t)extra; v++) {
        uint64_t to = v < nodes ? v : 1 + lathe_rng_below(&rng, nodes - 1);
        lathe_label from = name_of(lathe_rng_below(&rng, to));
        lathe_gst_add_edge(&corpus, from.text, name_of(to).text,
                           scale * (0.2 + lathe_rng_uniform(&rng)));
    }
    for (uint64_t item = 0; item < MEASURES; item++) {
        rng = lathe_rng_seeded(seed + item % (MEASURES - 1), "measure");
        for (int atom = 0; atom < 7; atom++) {
            int32_t node = (int32_t)lathe_rng_below(&rng, nodes);
            lathe_gst_add_atom(&corpus, lathe_gst_add_item(&corpus, name_of(item).text), node,
                               (double)(item + 2) * lathe_rng_uniform(&rng));
        }
    }
    assert_ok(lathe_gst_corpus_finish(&corpus, &context.error), &context.error);
    return corpus;
}

static lathe_gst_corpus make_corpus(int extra, double scale) {
    return seeded_corpus(0, NODES, extra, scale);
}

static lathe_gst_corpus some_corpus(lathe_rng *rng, int extra) {
    uint64_t seed = lathe_rng_bits(rng), nodes = (uint64_t)some_integer(rng, 4, 50);
    return seeded_corpus(seed, nodes, extra, some_scale(rng, 1e-3, 1e3));
}

static bool open_metric(lathe_gst_metric *metric, const lathe_gst_corpus *corpus,
                        const char *json) {
    context.error = (lathe_error){0};
    lathe_json *settings = lathe_json_parse(json, strlen(json), &context.error);
    bool ok = lathe_gst_metric_open(&context, metric, corpus,
                                    (lathe_gst_metric_options){.settings = settings});
    lathe_json_free(settings);
    return ok;
}

static double distance(const lathe_gst_corpus *corpus, const char *json) {
    lathe_gst_metric metric;
    assert_ok(open_metric(&metric, corpus, json), &context.error);
    double value = lathe_gst_distance(&metric, 0, 0, 1);
    lathe_gst_metric_free(&metric);
    return value;
}

/* W1 between the first two measures, and in `*orlicz` their Orlicz-Wasserstein distance. */
static double exact(const lathe_gst_corpus *corpus, const char *json, double epsilon,
                    double *orlicz) {
    lathe_gst_metric metric;
    assert_ok(open_metric(&metric, corpus, json), &context.error);
    lathe_gst_reach reach = lathe_gst_reach_from(&context, &metric, 0);
    lathe_transport problem = lathe_gst_problem(&reach, 1);
    *orlicz = lathe_gst_orlicz_wasserstein(&context, &problem, &metric.phi, epsilon);
    double *cost = lathe_duplicate(problem.cost, (size_t)(problem.sources * problem.targets), 8);
    for (int64_t i = 0; metric.phi.function && i < problem.sources * problem.targets; i++)
        cost[i] *= cost[i]; /* W2 squared, for the one test in Lua */
    problem.cost = cost;
    double value = lathe_transport_exact(&problem, NULL);
    free(cost);
    free(reach.lengths);
    lathe_gst_problem_free(&problem);
    lathe_gst_metric_free(&metric);
    return value;
}

#define PHI(name) "{\"phi\": \"" name "\"}"
#define LUA(text) "{\"phi\": \"lua\", \"phi_lua\": \"" text "\"}"

static void check_metric(lathe_gst_corpus corpus) {
    const char *choices[] = {PHI("exp1"),   PHI("exp2"), PHI("power"),
                             PHI("linear"), LUA("t^3"),  "{\"roots\": 4, \"rescale\": true}"};
    for (size_t i = 0; i < LATHE_COUNT(choices); i++) {
        lathe_gst_metric metric;
        assert_ok(open_metric(&metric, &corpus, choices[i]), &context.error);
        double d[MEASURES][MEASURES];
        for (int pair = 0; pair < MEASURES * MEASURES; pair++)
            d[pair / MEASURES][pair % MEASURES] =
                lathe_gst_distance(&metric, 0, pair / MEASURES, pair % MEASURES);
        for (int a = 0; a < MEASURES; a++)
            for (int b = 0; b < MEASURES; b++) {
                assert_true(d[a][b] == d[b][a]);
                assert_true((d[a][b] == 0) == (a % (MEASURES - 1) == b % (MEASURES - 1)));
                for (int c = 0; c < MEASURES; c++)
                    assert_true(d[a][b] <= (d[a][c] + d[c][b]) * (1 + 1e-11));
            }
        lathe_gst_metric_free(&metric);
    }
    lathe_gst_corpus_free(&corpus);
}

TEST(it_is_a_metric) {
    FOR_EACH_SEED (rng, 25)
        check_metric(some_corpus(&rng, (int)some_integer(&rng, 0, 60)));
}

TEST(lua_copies_agree_at_every_scale) {
    const double scales[] = {1e-90, 1e-12, 1, 1e3, 1e6};
    for (size_t i = 0; i < LATHE_COUNT(scales); i++) {
        lathe_gst_corpus corpus = make_corpus(25, scales[i]);
        assert_near(distance(&corpus, LUA("exp(t) - t - 1")) / distance(&corpus, PHI("exp1")), 1,
                    1e-8);
        assert_near(distance(&corpus, LUA("math.exp(t^2) - 1")) / distance(&corpus, PHI("exp2")), 1,
                    1e-8);
        if (i)
            assert_near(distance(&corpus, LUA("t^2")) / distance(&corpus, PHI("power")), 2, 1e-10);
        lathe_gst_corpus_free(&corpus);
    }
}

TEST(long_edges_approach_the_quadratic_limit) {
    lathe_gst_corpus corpus = make_corpus(25, 1e40);
    double sobolev = distance(&corpus, PHI("power"));
    assert_near(distance(&corpus, PHI("exp1")) / sobolev, sqrt(2), 1e-12);
    assert_near(distance(&corpus, PHI("exp2")) / sobolev, 2, 1e-12);
    lathe_gst_corpus_free(&corpus);
}

TEST(on_a_tree_linear_is_w1_and_no_root_matters) {
    lathe_gst_corpus tree = make_corpus(0, 1), graph = make_corpus(25, 1);
    double orlicz, w1 = exact(&tree, PHI("linear"), 0, &orlicz);
    assert_near(distance(&tree, PHI("linear")), w1, 1e-12);
    assert_near(distance(&tree, LUA("t")), w1, 1e-9);
    assert_near(orlicz, w1, 1e-9);
    assert_near(distance(&tree, "{\"root\": \"17\"}"), distance(&tree, "{}"), 1e-12);
    assert_near(distance(&tree, "{\"roots\": 30}"), distance(&tree, "{}"), 1e-12);
    assert_true(distance(&graph, PHI("linear")) > exact(&graph, "{}", 0, &orlicz));
    lathe_gst_corpus_free(&tree);
    lathe_gst_corpus_free(&graph);
}

TEST(orlicz_wasserstein_of_a_square_is_w2) {
    lathe_gst_corpus corpus = make_corpus(25, 1);
    double orlicz, blurred, squared = exact(&corpus, LUA("t^2"), 0, &orlicz);
    assert_near(orlicz, sqrt(squared), 1e-6);
    exact(&corpus, LUA("t^2"), 0.1, &blurred);
    assert_true(blurred > orlicz && blurred < 1.1 * orlicz);
    lathe_gst_corpus_free(&corpus);
}

TEST(rescaling_removes_the_unit_of_length) {
    lathe_gst_corpus metres = make_corpus(25, 1000), kilometres = make_corpus(25, 1);
    assert_near(distance(&metres, "{\"rescale\": true}"),
                distance(&kilometres, "{\"rescale\": true}"), 1e-12);
    lathe_gst_corpus_free(&metres);
    lathe_gst_corpus_free(&kilometres);
}

TEST(what_is_no_n_function_is_refused) {
    lathe_gst_corpus corpus = make_corpus(0, 1);
    const char *cases[][2] = {{LUA("sqrt(t)"), "bends down"},    {LUA("t^2 + 1"), "is not 0"},
                              {LUA("t^2 - t"), "falls"},         {LUA("0"), "flat"},
                              {LUA("min(t^2, 9*t)"), "convex"},  {LUA("t +"), "phi_lua:1:"},
                              {LUA("'x'"), "not a number"},      {LUA("os.time()"), "'os'"},
                              {LUA("math.random()"), "'random'"}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_gst_metric metric;
        assert_false(open_metric(&metric, &corpus, cases[i][0]));
        assert_int_equal(context.error.code, LATHE_BAD_INPUT);
        assert_contains(context.error.message, cases[i][1]);
        lathe_gst_metric_free(&metric);
    }
    context.error = (lathe_error){0};
    lathe_gst_corpus_free(&corpus);
}

TEST(a_function_takes_several_arguments_and_can_be_broken) {
    atomic_bool cancel = false;
    lathe_error error = {0};
    write_text("spin.lua", "return function(w, g) while w < 0 do end return w - g end");
    lathe_function *function = lathe_function_open(
        NULL, (lathe_function_source){"metric", "spin.lua", "w,g", &cancel, NULL}, &error);
    assert_ok(function, &error);
    double w[] = {5, 7, -1}, g[] = {1, 2, 3}, out[3];
    assert_true(function->map(function, 2, (const double *[]){w, g}, out, &error));
    assert_true(out[0] == 4 && out[1] == 5);
    cancel = true;
    assert_false(function->map(function, 3, (const double *[]){w, g}, out, &error));
    assert_int_equal(error.code, LATHE_CANCELLED);
    lathe_function_close(function);
}

TEST(ties_go_to_the_lowest_numbered_parent) {
    /* 0.1 + 0.2 is not 0.15 + 0.15 in doubles. Node 4 is apart, and 0 - 1 is given twice. */
    lathe_weighted_link links[] = {{0, 1, 0.1}, {0, 2, 0.15}, {3, 2, 0.15},
                                   {3, 1, 0.2}, {1, 0, 9},    {4, 4, 1}};
    lathe_links network = lathe_links_of(5, links, LATHE_COUNT(links));
    lathe_gst_tree tree = lathe_gst_tree_grow(&network, 0, false);
    assert_true(network.edges == 4 && tree.reached == 4 && tree.ties == 1);
    assert_true(tree.parent[3] == 1 && tree.weight[3] == 0.2 && tree.parent[4] == -1);
    int32_t part[5];
    assert_int_equal(lathe_links_parts(&network, part), 2);
    lathe_gst_tree_free(&tree);
    lathe_links_free(&network);
}

TEST(clustering_takes_the_farthest_point_each_time) {
    double points[] = {0, 1, 10, 4, 10, 9}, radius[6];
    int32_t cluster[6];
    assert_int_equal(lathe_cluster_farthest(&context, points, 6, 1, 3, cluster, radius), 3);
    assert_memory_equal(cluster, ((int32_t[]){0, 0, 1, 2, 1, 1}), sizeof cluster);
    assert_true(radius[0] == 10 && radius[1] == 4 && radius[2] == 1);
    assert_int_equal(lathe_cluster_farthest(&context, points, 6, 1, 6, cluster, radius), 5);
}

TEST(the_svm_cuts_midway_between_classes) {
    const double x[] = {-3, 0, 2, 5, 9, 14, 0.9, 1.1, 6.9, 7.1};
    enum { COUNT = LATHE_COUNT(x) };
    double kernel[COUNT * COUNT];
    for (int i = 0; i < COUNT * COUNT; i++)
        kernel[i] = x[i / COUNT] * x[i % COUNT];
    lathe_kernel_problem problem = {kernel, COUNT, (int64_t[]){0, 0, 3, 3, 1, 1}, 4, 0, NULL};
    lathe_split_rows split = {lathe_rows_range(0, 6), lathe_rows_range(6, 4)};
    int64_t predicted[4];
    lathe_svm_classify(&problem, &split, 100, predicted);
    assert_memory_equal(predicted, ((int64_t[]){0, 3, 3, 1}), sizeof predicted);
    lathe_split_free(&split);
}

TEST(the_shift_is_the_least_eigenvalue) {
    enum { COUNT = 150 };
    static double kernel[COUNT * COUNT], values[COUNT];
    lathe_rng rng = lathe_rng_seeded(0, "kernel");
    for (int a = 0; a < COUNT; a++)
        for (int b = a; b < COUNT; b++)
            kernel[a * COUNT + b] = kernel[b * COUNT + a] = a == b ? 1 : lathe_rng_uniform(&rng);
    lathe_rows rows = lathe_rows_range(0, COUNT);
    double shift = lathe_kernel_shift(&(lathe_kernel_problem){kernel, .size = COUNT}, rows);
    assert_true(lathe_symmetric_eigen(COUNT, kernel, values));
    assert_near(shift, -values[0], 1e-8);
    free(rows.items);
}

TEST(any_tree_gives_w1_from_every_root) {
    FOR_EACH_SEED (rng, 60) {
        lathe_gst_corpus tree = some_corpus(&rng, 0);
        double orlicz, w1 = exact(&tree, PHI("linear"), 0, &orlicz);
        assert_near(distance(&tree, PHI("linear")) / w1, 1, 1e-11);
        char *moved =
            lathe_format("{\"root\": \"%d\"}", (int)some_integer(&rng, 1, tree.network.nodes - 1));
        assert_near(distance(&tree, moved) / distance(&tree, "{}"), 1, 1e-10);
        free(moved);
        lathe_gst_corpus_free(&tree);
    }
}

TEST(any_graph_bounds_w1_and_agrees_with_lua) {
    FOR_EACH_SEED (rng, 40) {
        lathe_gst_corpus graph = some_corpus(&rng, (int)some_integer(&rng, 1, 80));
        double orlicz, w1 = exact(&graph, PHI("linear"), 0, &orlicz);
        assert_true(distance(&graph, PHI("linear")) >= w1 * (1 - 1e-11));
        assert_near(distance(&graph, LUA("exp(t) - t - 1")) / distance(&graph, PHI("exp1")), 1,
                    1e-8);
        assert_near(distance(&graph, LUA("t^2")) / distance(&graph, PHI("power")), 2, 1e-10);
        double squared = exact(&graph, LUA("t^2"), 0, &orlicz);
        assert_near(orlicz / sqrt(squared), 1, 1e-6);
        lathe_gst_corpus_free(&graph);
    }
}

int main(void) {
    lathe_setup();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_a_metric),
        cmocka_unit_test(lua_copies_agree_at_every_scale),
        cmocka_unit_test(long_edges_approach_the_quadratic_limit),
        cmocka_unit_test(on_a_tree_linear_is_w1_and_no_root_matters),
        cmocka_unit_test(orlicz_wasserstein_of_a_square_is_w2),
        cmocka_unit_test(rescaling_removes_the_unit_of_length),
        cmocka_unit_test(what_is_no_n_function_is_refused),
        cmocka_unit_test(a_function_takes_several_arguments_and_can_be_broken),
        cmocka_unit_test(ties_go_to_the_lowest_numbered_parent),
        cmocka_unit_test(clustering_takes_the_farthest_point_each_time),
        cmocka_unit_test(the_svm_cuts_midway_between_classes),
        cmocka_unit_test(the_shift_is_the_least_eigenvalue),
        cmocka_unit_test(any_tree_gives_w1_from_every_root),
        cmocka_unit_test(any_graph_bounds_w1_and_agrees_with_lua),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
