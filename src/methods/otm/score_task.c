/* otm.score: any graph against a truth. */
#include "methods/otm/tasks.h"

#include "methods/otm/acyclic.h"
#include "methods/otm/graph_file.h"
#include "methods/otm/learner.h"
#include "methods/otm/simulate.h"
#include "run/graph_export.h"

#include <math.h>

enum { MOST_NODES = 5000 };

static const lathe_param params[] = {
    {"graph", LATHE_INPUT, NULL, "the graph to score: edges under from,to, or a square matrix",
     .flags = LATHE_ESSENTIAL, .automatic = "generated"},
    {"truth", LATHE_INPUT, NULL, "the graph to score it against", .flags = LATHE_ESSENTIAL,
     .automatic = "generated"},
    {0},
};

typedef struct {
    lathe_dictionary nodes;
    double *weights;
    bool *truth;
} pair;

static bool allocate(pair *graphs, lathe_context *context) {
    int64_t d = (int64_t)graphs->nodes.words.count;
    if (d > MOST_NODES)
        return lathe_refuse(&context->error, "graph: with the truth it has over %d nodes",
                            MOST_NODES);
    graphs->weights = lathe_otm_numbers(context, d * d);
    graphs->truth = lathe_otm_zeros(context, d * d, sizeof *graphs->truth);
    return graphs->weights && graphs->truth;
}

static int64_t node_of(pair *graphs, const lathe_otm_graph_file *file, int64_t index) {
    return lathe_dictionary_add(&graphs->nodes,
                                lathe_otm_unguarded(file->nodes.words.items[index]));
}

/* A list of edges omits isolated nodes, so a name that only one file has is no error. */
static void warn_of_near_names(lathe_run *run, const lathe_otm_graph_file files[2]) {
    const lathe_strings *found = &files[0].nodes.words, *wanted = &files[1].nodes.words;
    lathe_strings unmatched = {0};
    for (size_t i = 0; i < wanted->count; i++)
        if (lathe_dictionary_find(&files[0].nodes, wanted->items[i]) < 0)
            lathe_strings_add(&unmatched, wanted->items[i]);
    for (size_t i = 0, warned = 0; i < found->count && warned < 5; i++) {
        if (lathe_dictionary_find(&files[1].nodes, found->items[i]) >= 0)
            continue;
        const char *near = lathe_nearest(found->items[i], &unmatched);
        lathe_warn(run, "the truth has no node '%s'%s%s%s", found->items[i],
                   near ? ", though it has '" : "", near ? near : "", near ? "'" : "");
        warned++;
    }
    lathe_strings_free(&unmatched);
}

static bool read_pair(pair *graphs, lathe_run *run) {
    lathe_error *error = lathe_run_error(run);
    lathe_otm_graph_file files[2] = {{0}};
    bool ok = true;
    for (int k = 0; ok && k < 2; k++) {
        const char *path = lathe_config_text(lathe_run_config(run), params[k].name);
        ok = lathe_otm_graph_read(&files[k], path, error) ||
             lathe_error_at(error, "%s", params[k].name);
        for (size_t i = 0; i < files[k].nodes.words.count; i++)
            node_of(graphs, &files[k], (int64_t)i);
    }
    ok = ok && allocate(graphs, lathe_run_context(run));
    for (int k = 0; ok && k < 2; k++)
        for (size_t i = 0; i < files[k].edge_count; i++) {
            lathe_otm_listed_edge edge = files[k].edges[i];
            int64_t from = node_of(graphs, &files[k], edge.from),
                    to = node_of(graphs, &files[k], edge.to);
            int64_t at = from * (int64_t)graphs->nodes.words.count + to;
            if (from == to)
                lathe_warn(run, "%s: edges from a node to itself are passed over", params[k].name);
            else if (k == 0)
                graphs->weights[at] = edge.weight;
            else
                graphs->truth[at] = true;
        }
    if (ok)
        warn_of_near_names(run, files);
    lathe_otm_graph_file_free(&files[0]);
    lathe_otm_graph_file_free(&files[1]);
    return ok;
}

/* A graph learnt from too few rows, so that there are mistakes to show. */
static bool generate_pair(pair *graphs, lathe_run *run) {
    enum { NODES = 8, ROWS = 15 };
    lathe_context *context = lathe_run_context(run);
    double table[ROWS * NODES];
    bool blocked[NODES * NODES] = {0};
    for (int j = 0; j < NODES; j++) {
        lathe_dictionary_add(&graphs->nodes, (char[]){'x', (char)('0' + j), '\0'});
        blocked[j * NODES + j] = true;
    }
    if (!allocate(graphs, context))
        return false;
    lathe_rng rng = lathe_random(run, "simulate");
    lathe_otm_world world = {NODES, ROWS, 2, "er", "linear", "gaussian", true};
    lathe_otm_simulate(context, &world, &rng, graphs->truth, table);
    lathe_otm_model *model = lathe_otm_model_new(
        context, (lathe_otm_sample){ROWS, NODES, table, NULL}, (lathe_otm_shape){0}, &rng);
    lathe_otm_learner *learner = lathe_otm_learner_new(
        context, model, (lathe_otm_plan){LATHE_OTM_DAGMA, 600, .blocked = blocked});
    lathe_stage_open(run, "generate");
    while (learner && learner->progress.finished == 0) /* a few milliseconds in all */
        lathe_otm_learner_step(learner, (lathe_otm_rates){0.01, 0.03, 0}, &rng);
    lathe_stage_close(run);
    if (!learner)
        return false;
    lathe_otm_model_weights(model, graphs->weights);
    lathe_otm_threshold(NODES, graphs->weights, 0.3);
    lathe_otm_break_cycles(NODES, graphs->weights);
    lathe_result_text(run, "source", "generated");
    return true;
}

static void report(const pair *graphs, lathe_run *run) {
    int64_t d = (int64_t)graphs->nodes.words.count;
    lathe_otm_score score = lathe_otm_judge(d, graphs->weights, graphs->truth);
    lathe_result(run, "shd", score.shd);
    lathe_result(run, "precision", score.precision);
    lathe_result(run, "recall", score.recall);
    lathe_result(run, "f1", score.f1);
    lathe_result(run, "n_edges", score.n_edges);
    lathe_result_bool(run, "truth_is_dag", lathe_otm_is_dag(d, graphs->truth));
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, "The graph against the truth");
    for (int64_t j = 0; j < d; j++)
        lathe_view_add_node(view, graphs->nodes.words.items[j], NULL);
    lathe_view_add_edges(view, graphs->weights, graphs->truth, NULL);
    lathe_graph_save_dot(view, true, lathe_artifact(run, "diff", "diff.dot"), lathe_run_error(run));
    lathe_show(run, "diff", view);
}

static void score(lathe_run *run) {
    pair graphs = {0};
    if (lathe_config_has(lathe_run_config(run), "graph") ? read_pair(&graphs, run)
                                                         : generate_pair(&graphs, run))
        report(&graphs, run);
    lathe_dictionary_free(&graphs.nodes);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    bool graph = lathe_config_has(config, "graph");
    return graph == lathe_config_has(config, "truth") ||
           lathe_refuse(error, "%s: is needed with %s", params[graph].name, params[!graph].name);
}

const lathe_task lathe_otm_score_task = {
    .name = "otm.score",
    .summary = "score any graph against a truth",
    .params = (const lathe_param *const[]){params, lathe_otm_out_params, NULL},
    .views =
        (const lathe_view_spec[]){{"diff", "The graph against the truth", .overview = true}, {0}},
    .headline = "shd",
    .prepare = prepare,
    .run = score,
};
