/* gst.distance: one pair, as a calculator. */
#include "methods/gst/pair.h"

#include "base/number.h"
#include "methods/gst/baselines.h"
#include "run/reporting.h"

#include <math.h>

enum { EDGES_LISTED = 500, MOST_OFFERED = 2000 };

static const lathe_param pair_params[] = {
    {"a", LATHE_TEXT, NULL, "the id of one measure", LATHE_LIVE | LATHE_ESSENTIAL,
     .automatic = "the first"},
    {"b", LATHE_TEXT, NULL, "the id of the other", LATHE_LIVE | LATHE_ESSENTIAL,
     .automatic = "the second"},
    {0},
};

/* One that is not named is the first in the file that the other is not. */
static bool find_items(lathe_gst_pair *pair, const lathe_config *config) {
    lathe_error *error = &pair->context.error;
    for (int side = 0; side < 2; side++) {
        const char *key = pair_params[side].name, *id = lathe_config_text(config, key);
        pair->items[side] = id ? lathe_gst_find(&pair->corpus.ids, "id", id, error) : -1;
        if (error->code)
            return lathe_error_at(error, "%s", key);
    }
    for (int side = 0; side < 2; side++)
        if (pair->items[side] < 0)
            pair->items[side] = pair->items[!side] == 0;
    return (pair->items[0] < pair->corpus.count && pair->items[1] < pair->corpus.count) ||
           lathe_refuse(error, "there is only one measure, '%.200s', and a distance needs two",
                        pair->corpus.ids.words.items[0]);
}

static void find_shares(lathe_gst_pair *pair) {
    const lathe_gst_gaps *gaps = pair->gaps;
    lathe_gst_objective(&pair->metric.phi, gaps, isfinite(pair->optimum.k) ? pair->optimum.k : 1);
    pair->share = lathe_alloc((size_t)gaps->count, sizeof(double));
    double total = 0;
    for (int64_t i = 0; i < gaps->count; i++)
        total += pair->share[i] = fmax(0, gaps->w[i] * gaps->value[i]);
    for (int64_t i = 0; i < gaps->count && total > 0; i++)
        pair->share[i] /= total;
}

bool lathe_gst_pair_open(lathe_gst_pair *pair, const lathe_config *config, lathe_run *run,
                         const atomic_bool *cancel) {
    *pair = (lathe_gst_pair){.context.cancel = cancel, .settings = lathe_gst_settings(config)};
    lathe_gst_metric *metric = &pair->metric;
    if (!lathe_gst_load(&pair->context, &pair->corpus, config, run) || !find_items(pair, config) ||
        !lathe_gst_metric_open(&pair->context, metric, &pair->corpus,
                               (lathe_gst_metric_options){pair->settings, run, pair->items, 0}))
        return false;
    int32_t a = pair->items[0], b = pair->items[1];
    pair->distance = lathe_gst_distance(metric, 0, a, b);
    for (int64_t root = metric->roots; root-- > 0;) { /* so the first root's gaps stay */
        pair->gaps = lathe_gst_gaps_between(metric, 0, root, a, b);
        pair->sobolev +=
            lathe_gst_sobolev(pair->gaps, lathe_config_number(config, "p")) / (double)metric->roots;
    }
    pair->optimum = lathe_gst_solve(&metric->phi, pair->gaps);
    find_shares(pair);
    return lathe_ok(&pair->context);
}

void lathe_gst_pair_close(lathe_gst_pair *pair) {
    lathe_gst_metric_free(&pair->metric);
    lathe_gst_corpus_free(&pair->corpus);
    lathe_context_free(&pair->context);
    lathe_json_free(pair->settings);
    free(pair->share);
}

static void add_figure(lathe_answer *answer, const char *name, const char *words, double value) {
    lathe_json_set_number(answer->results, name, value);
    lathe_strings_take(&answer->notes,
                       lathe_format("%s %s", words, lathe_format_short(value, 6).text));
}

static void add_baselines(lathe_gst_pair *pair, const lathe_config *config, lathe_answer *answer) {
    lathe_gst_reach reach = lathe_gst_reach_from(&pair->context, &pair->metric, pair->items[0]);
    if (lathe_ok(&pair->context)) {
        lathe_transport problem = lathe_gst_problem(&reach, pair->items[1]);
        add_figure(answer, "ot_distance",
                   "exact transport (W1):", lathe_transport_exact(&problem, NULL));
        if (lathe_config_is(config, "baselines", "ow"))
            add_figure(answer, "ow_distance", "Orlicz-Wasserstein:",
                       lathe_gst_orlicz_wasserstein(&pair->context, &problem, &pair->metric.phi,
                                                    lathe_config_number(config, "ow_eps")));
        lathe_gst_problem_free(&problem);
    }
    free(reach.lengths);
}

/* Says what a key came to, and lets the calculator step through its other values. */
static void offer(lathe_answer *answer, const char *key, const char *chosen,
                  const lathe_dictionary *names) {
    lathe_json_set_text(answer->results, key, chosen);
    if (answer->offers && names->words.count <= MOST_OFFERED)
        lathe_json_set(answer->offers, key, lathe_json_strings(&names->words));
}

static bool answer_with(lathe_gst_pair *pair, const lathe_config *config, lathe_answer *answer) {
    const lathe_gst_corpus *corpus = &pair->corpus;
    const lathe_gst_tree *tree = pair->metric.trees;
    const char *a = corpus->ids.words.items[pair->items[0]];
    const char *b = corpus->ids.words.items[pair->items[1]];
    const char *root = corpus->nodes.words.items[tree->root];
    answer->headline = lathe_format("DISTANCE %s", lathe_format_short(pair->distance, 6).text);
    lathe_strings_take(&answer->notes, lathe_format("%s to %s, root %s", a, b, root));
    lathe_json_set_number(answer->results, "distance", pair->distance);
    lathe_gst_phi_kind kind = pair->metric.phi.kind;
    if (kind != LATHE_GST_POWER && kind != LATHE_GST_LINEAR && pair->gaps->count)
        lathe_json_set_number(answer->results, "k_opt", pair->optimum.k);
    char *sobolev = lathe_format("Sobolev, order %s:",
                                 lathe_format_short(lathe_config_number(config, "p"), 4).text);
    add_figure(answer, "st_distance", sobolev, pair->sobolev);
    free(sobolev);
    if (!lathe_config_is(config, "baselines", "none"))
        add_baselines(pair, config, answer);
    offer(answer, "a", a, &corpus->ids);
    offer(answer, "b", b, &corpus->ids);
    offer(answer, "root", root, &corpus->nodes);
    lathe_json_set_number(answer->results, "n_nodes", corpus->network.nodes);
    lathe_json_set_number(answer->results, "n_edges", (double)corpus->network.edges);
    lathe_json_set_number(answer->results, "path_ties", (double)tree->ties);
    for (size_t i = 0; i < corpus->notes.count; i++)
        lathe_strings_add(&answer->warnings, corpus->notes.items[i]);
    return lathe_ok(&pair->context);
}

static bool solve(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    lathe_gst_pair pair;
    bool ok =
        lathe_gst_pair_open(&pair, config, NULL, cancel) && answer_with(&pair, config, answer);
    lathe_fail_from(error, &pair.context.error);
    lathe_gst_pair_close(&pair);
    return ok;
}

static lathe_view *view_of(const lathe_gst_pair *pair, const char *name) {
    return lathe_same(name, "tree")        ? lathe_gst_tree_view(pair)
           : lathe_same(name, "objective") ? lathe_gst_objective_view(pair)
                                           : lathe_gst_edge_table(pair, EDGES_LISTED);
}

/* A run has stored its views, so looking at it reads none of its inputs and runs no Lua. */
static lathe_view *compute_view(const lathe_inspection *request, lathe_error *error) {
    if (request->dir) {
        char *path = lathe_format("%s/views/%s.json", request->dir, request->view);
        lathe_json *stored = lathe_path_exists(path) ? lathe_json_load(path, error) : NULL;
        lathe_view *view = stored ? lathe_view_from_json(stored, error) : NULL;
        if (!stored)
            lathe_refuse(error, "the run has not computed its distance");
        lathe_json_free(stored);
        free(path);
        return view;
    }
    lathe_gst_pair pair;
    bool ok = lathe_gst_pair_open(&pair, request->config, NULL, request->cancel);
    lathe_view *view = ok ? view_of(&pair, request->view) : NULL;
    lathe_fail_from(error, &pair.context.error);
    lathe_gst_pair_close(&pair);
    return view;
}

static lathe_json *make_root(const lathe_action_request *request) {
    if (!lathe_cursor_is(request->cursor, "node"))
        return NULL;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "root", lathe_json_get_text(request->cursor, "name", NULL));
    return settings;
}

static const lathe_view_spec views[] = {
    {"tree", "tree from the root", .overview = true, .compute = compute_view,
     .actions =
         (const lathe_view_action[]){{"root", "Grow the tree from this node", make_root}, {0}}},
    {"objective", "F(k)", .overview = true, .compute = compute_view},
    {"edges", "edges by share", .compute = compute_view},
    {0},
};

static void save_tables(lathe_run *run, const lathe_gst_pair *pair) {
    lathe_view *edges = lathe_gst_edge_table(pair, INT64_MAX);
    lathe_view_save_csv(edges, lathe_artifact(run, "edges", "edges.csv"), lathe_run_error(run));
    lathe_view_free(edges);
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "objective", "k,F"))
        return;
    lathe_view *objective = lathe_gst_objective_view(pair);
    const lathe_series *curve = objective->series[0];
    for (size_t i = 0; i < curve->count; i++) {
        lathe_csv_number(&csv, curve->x[i]);
        lathe_csv_number(&csv, curve->y[i]);
        lathe_csv_end_row(&csv);
    }
    lathe_view_free(objective);
    lathe_report_close(run, &csv);
}

static void run_distance(lathe_run *run) {
    int64_t step; /* the one boundary, at which a fork's or a script's edits arrive */
    if (!lathe_step(run, 1, &step))
        return;
    const lathe_config *config = lathe_run_config(run);
    lathe_gst_pair pair;
    lathe_answer answer = {.results = lathe_json_object()};
    if (lathe_gst_pair_open(&pair, config, run, lathe_run_context(run)->cancel) &&
        answer_with(&pair, config, &answer)) {
        LATHE_JSON_EACH (result, answer.results)
            if (lathe_json_is(result, LATHE_JSON_NUMBER))
                lathe_result(run, result->key, result->number);
            else
                lathe_result_text(run, result->key, result->text);
        lathe_warn_each(run, &answer.warnings);
        lathe_log(run, "%s", answer.notes.items[0]);
        for (const lathe_view_spec *spec = views; spec->name; spec++)
            lathe_show(run, spec->name, view_of(&pair, spec->name));
        save_tables(run, &pair);
    }
    lathe_fail_from(lathe_run_error(run), &pair.context.error);
    lathe_answer_free(&answer);
    lathe_gst_pair_close(&pair);
}

static lathe_json *all_pairs(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    return lathe_gst_carry_over(config, &lathe_gst_pairwise_task);
}

const lathe_task lathe_gst_distance_task = {
    .name = "gst.distance",
    .summary = "the distance between two measures, and the edges that make it",
    .params = (const lathe_param *const[]){lathe_gst_file_params, pair_params,
                                           lathe_gst_metric_params, lathe_gst_baseline_params,
                                           lathe_gst_data_params, lathe_gst_out_params, NULL},
    .views = views,
    .headline = "distance",
    .prepare = lathe_gst_prepare,
    .allow_edit = lathe_gst_allow_edit,
    .run = run_distance,
    .calculator = &(const lathe_calculator){.solve = solve,
                                            .opening = "",
                                            .fields = "graph,measures,a,b,phi,p,root,baselines",
                                            .focus = "phi"},
    .handoffs = (const lathe_handoff[]){{"gst.pairwise", "compare all pairs", all_pairs}, {0}},
};
