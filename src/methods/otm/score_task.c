/* otm.score: any graph against a truth. */
#include "methods/otm/tasks.h"

#include "io/table.h"
#include "methods/otm/acyclic.h"
#include "methods/otm/graph_file.h"
#include "methods/otm/learner.h"
#include "methods/otm/simulate.h"
#include "run/graph_export.h"

#include <math.h>

enum { MOST_NODES = 2000 };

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
    graphs->weights = lathe_otm_numbers(context, d * d);
    graphs->truth = lathe_otm_zeros(context, d * d, sizeof *graphs->truth);
    return graphs->weights && graphs->truth;
}

/* The truth's spelling of one of the graph's names, which may differ as columns' names may. A list
 * of edges omits isolated nodes, so a name that the truth lacks is no error. NULL for such a one.
 */
static const char *spelling_in(const lathe_dictionary *truth, const lathe_dictionary *graph,
                               const char *name) {
    const char *found = lathe_dictionary_find(truth, name) >= 0 ? name : NULL;
    char *key = lathe_name_key(name);
    for (size_t i = 0; !found && *key && i < truth->words.count; i++) {
        if (lathe_dictionary_find(graph, truth->words.items[i]) >= 0)
            continue;
        char *other = lathe_name_key(truth->words.items[i]);
        found = lathe_same(key, other) ? truth->words.items[i] : NULL;
        free(other);
    }
    free(key);
    return found;
}

/* Adds a file's nodes to the pair's, and renumbers its edges to match. */
static void merge_nodes(pair *graphs, lathe_run *run, lathe_otm_graph_file *file,
                        const lathe_dictionary *truth) {
    const lathe_strings *names = &file->nodes.words;
    int64_t *places = lathe_alloc(names->count + 1, sizeof *places), strangers = 0;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = spelling_in(truth, &file->nodes, names->items[i]);
        if (!name && strangers++ < 5)
            lathe_warn(run, "the truth has no node '%s'", names->items[i]);
        places[i] = lathe_dictionary_add(&graphs->nodes, name ? name : names->items[i]);
    }
    for (lathe_otm_listed_edge *edge = file->edges; edge && edge < file->edges + file->edge_count;
         edge++) {
        edge->from = places[edge->from];
        edge->to = places[edge->to];
        if (edge->from == edge->to)
            lathe_warn(run, "%s: edges from a node to itself are passed over", file->path);
    }
    free(places);
}

static bool read_file(lathe_otm_graph_file *file, lathe_run *run, const char *key) {
    lathe_error *error = lathe_run_error(run);
    bool ok = lathe_otm_graph_read(file, lathe_config_text(lathe_run_config(run), key), error) &&
              (file->nodes.words.count <= MOST_NODES ||
               lathe_refuse(error, "%s has over %d nodes", file->path, MOST_NODES));
    return ok || lathe_error_at(error, "%s", key);
}

static bool read_pair(pair *graphs, lathe_run *run) {
    lathe_otm_graph_file graph = {0}, truth = {0};
    bool ok = read_file(&graph, run, "graph") && read_file(&truth, run, "truth");
    if (ok) {
        merge_nodes(graphs, run, &truth, &truth.nodes);
        merge_nodes(graphs, run, &graph, &truth.nodes);
        ok = allocate(graphs, lathe_run_context(run));
    }
    int64_t d = (int64_t)graphs->nodes.words.count;
    for (size_t i = 0; ok && i < graph.edge_count; i++)
        if (graph.edges[i].from != graph.edges[i].to)
            graphs->weights[graph.edges[i].from * d + graph.edges[i].to] = graph.edges[i].weight;
    for (size_t i = 0; ok && i < truth.edge_count; i++)
        if (truth.edges[i].from != truth.edges[i].to)
            graphs->truth[truth.edges[i].from * d + truth.edges[i].to] = true;
    lathe_otm_graph_file_free(&graph);
    lathe_otm_graph_file_free(&truth);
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
