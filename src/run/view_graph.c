#include "run/view.h"

#include <math.h>

/* A finished graph keeps more, as it is exported at any cut: all those of a DAG of 100 nodes. */
enum { WEAK_EDGES_A_NODE = 10, WEAK_EDGES_AT_LAST = 5000 };

size_t lathe_view_add_node(lathe_view *view, const char *name, const char *remark) {
    lathe_view_graph *graph = &view->graph;
    *LATHE_PUSH(graph->nodes, graph->node_count) =
        (lathe_view_node){lathe_copy(name ? name : ""), lathe_copy(remark), 0};
    return graph->node_count - 1;
}

lathe_view_edge *lathe_view_add_edge(lathe_view *view, size_t from, size_t to, double weight) {
    lathe_view_edge *edge = LATHE_PUSH(view->graph.edges, view->graph.edge_count);
    *edge = (lathe_view_edge){.from = from, .to = to, .weight = weight};
    return edge;
}

static int by_falling_value(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first < second) - (first > second);
}

/* The size at or under which a weight is not worth storing. */
static double weakest_kept(const double *weights, const lathe_view_graph *graph) {
    size_t nodes = graph->node_count;
    double *sizes = lathe_alloc(nodes * nodes, sizeof *sizes);
    size_t count = 0, most = WEAK_EDGES_A_NODE * nodes;
    if (!graph->forming && most < WEAK_EDGES_AT_LAST)
        most = WEAK_EDGES_AT_LAST;
    for (size_t i = 0; i < nodes * nodes; i++)
        if (fabs(weights[i]) <= graph->cut && weights[i] != 0)
            sizes[count++] = fabs(weights[i]);
    if (count > most)
        qsort(sizes, count, sizeof *sizes, by_falling_value);
    double size = count > most ? sizes[most] : 0;
    free(sizes);
    return size;
}

void lathe_view_add_edges(lathe_view *view, const double *weights, const bool *truth,
                          const bool *forbidden) {
    size_t nodes = view->graph.node_count;
    double weakest = weakest_kept(weights, &view->graph);
    view->graph.has_truth |= truth != NULL;
    for (size_t i = 0; i < nodes * nodes; i++) {
        bool is_true = truth && truth[i], is_forbidden = forbidden && forbidden[i];
        if (i / nodes == i % nodes || !(fabs(weights[i]) > weakest || is_true || is_forbidden))
            continue;
        lathe_view_edge *edge = lathe_view_add_edge(view, i / nodes, i % nodes, weights[i]);
        edge->in_truth = is_true;
        edge->forbidden = is_forbidden;
    }
}

/* Verdicts. */

const char *lathe_edge_verdict_name(lathe_edge_verdict verdict) {
    static const char *const names[] = {"found", "right",  "reversed",
                                        "extra", "missed", "forbidden"};
    return verdict < LATHE_EDGE_VERDICTS ? names[verdict] : "absent";
}

static int by_ends(const void *a, const void *b) {
    const lathe_view_edge *first = a, *second = b;
    if (first->from != second->from)
        return first->from < second->from ? -1 : 1;
    return (first->to > second->to) - (first->to < second->to);
}

/* One edge for each pair of ends, sorted, with the strongest weight that the pair was given. */
static lathe_view_edge *merged_edges(const lathe_view_graph *graph, size_t *count) {
    lathe_view_edge *edges = lathe_alloc(graph->edge_count, sizeof *edges);
    size_t valid = 0;
    for (size_t i = 0; i < graph->edge_count; i++) {
        lathe_view_edge edge = graph->edges[i];
        edge.weight = isnan(edge.weight) ? 0 : edge.weight;
        if (edge.from != edge.to && edge.from < graph->node_count && edge.to < graph->node_count)
            edges[valid++] = edge;
    }
    qsort(edges, valid, sizeof *edges, by_ends);
    *count = 0;
    for (size_t i = 0; i < valid; i++) {
        if (!*count || by_ends(&edges[*count - 1], &edges[i])) {
            edges[(*count)++] = edges[i];
            continue;
        }
        lathe_view_edge *kept = &edges[*count - 1];
        kept->weight = fabs(edges[i].weight) > fabs(kept->weight) ? edges[i].weight : kept->weight;
        kept->in_truth |= edges[i].in_truth;
        kept->forbidden |= edges[i].forbidden;
    }
    return edges;
}

/* Under a negative cut, an edge of weight 0 is drawn too, unless it is listed for the truth. */
static bool in_force(const lathe_view_graph *graph, const lathe_view_edge *edge) {
    bool present = edge->weight != 0 || (graph->cut < 0 && !edge->in_truth);
    return !edge->forbidden && present && !(fabs(edge->weight) <= graph->cut);
}

/* LATHE_EDGE_VERDICTS for an edge that is not drawn. A reversal counts once, on the found edge. */
static lathe_edge_verdict judge(const lathe_view_graph *graph, const lathe_view_edge *edge,
                                const lathe_view_edge *opposite) {
    bool opposite_found = opposite && in_force(graph, opposite);
    bool opposite_true = opposite && opposite->in_truth;
    if (edge->forbidden)
        return LATHE_EDGE_FORBIDDEN;
    if (!in_force(graph, edge))
        return graph->has_truth && edge->in_truth && (!opposite_found || opposite_true)
                   ? LATHE_EDGE_MISSED
                   : LATHE_EDGE_VERDICTS;
    if (!graph->has_truth)
        return LATHE_EDGE_FOUND;
    return edge->in_truth                     ? LATHE_EDGE_RIGHT
           : opposite_true && !opposite_found ? LATHE_EDGE_REVERSED
                                              : LATHE_EDGE_EXTRA;
}

lathe_view_edge *lathe_view_edges(const lathe_view *view, size_t *count) {
    size_t all;
    lathe_view_edge *edges = merged_edges(&view->graph, &all);
    for (size_t i = 0; i < all; i++) {
        lathe_view_edge back = {.from = edges[i].to, .to = edges[i].from};
        edges[i].verdict =
            judge(&view->graph, &edges[i], bsearch(&back, edges, all, sizeof *edges, by_ends));
    }
    *count = 0;
    for (size_t i = 0; i < all; i++)
        if (edges[i].verdict != LATHE_EDGE_VERDICTS)
            edges[(*count)++] = edges[i];
    return edges;
}

void lathe_view_graph_tabulate(lathe_view *table, const lathe_view *view) {
    size_t count;
    lathe_view_edge *edges = lathe_view_edges(view, &count);
    table->columns = lathe_split("from,to,weight,verdict", ',');
    for (size_t i = 0; i < count; i++) {
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_string(view->graph.nodes[edges[i].from].name));
        lathe_json_push(row, lathe_json_string(view->graph.nodes[edges[i].to].name));
        lathe_json_push(row, lathe_json_number(edges[i].weight));
        lathe_json_push(row, lathe_json_string(lathe_edge_verdict_name(edges[i].verdict)));
    }
    free(edges);
}

/* Copying and storing. */

void lathe_view_graph_free(lathe_view_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++) {
        free(graph->nodes[i].name);
        free(graph->nodes[i].remark);
    }
    free(graph->nodes);
    free(graph->edges);
    lathe_strings_free(&graph->groups);
}

void lathe_view_graph_copy(lathe_view *copy, const lathe_view *view) {
    const lathe_view_graph *graph = &view->graph;
    copy->graph = (lathe_view_graph){.cut = graph->cut,
                                     .has_truth = graph->has_truth,
                                     .undirected = graph->undirected,
                                     .forming = graph->forming};
    for (size_t i = 0; i < graph->node_count; i++) {
        lathe_view_add_node(copy, graph->nodes[i].name, graph->nodes[i].remark);
        copy->graph.nodes[i].group = graph->nodes[i].group;
    }
    for (size_t i = 0; i < graph->edge_count; i++)
        *lathe_view_add_edge(copy, 0, 0, 0) = graph->edges[i];
    for (size_t i = 0; i < graph->groups.count; i++)
        lathe_strings_add(&copy->graph.groups, graph->groups.items[i]);
}

static void set_if_true(lathe_json *json, const char *key, bool truth) {
    if (truth)
        lathe_json_set_bool(json, key, true);
}

void lathe_view_graph_write(lathe_json *json, const lathe_view_graph *graph) {
    lathe_json_set_number(json, "cut", graph->cut);
    set_if_true(json, "has_truth", graph->has_truth);
    set_if_true(json, "undirected", graph->undirected);
    set_if_true(json, "forming", graph->forming);
    if (graph->groups.count)
        lathe_json_set(json, "groups", lathe_json_strings(&graph->groups));
    lathe_json *nodes = lathe_json_set(json, "nodes", lathe_json_array());
    for (size_t i = 0; i < graph->node_count; i++) {
        lathe_json *node = lathe_json_push(nodes, lathe_json_object());
        size_t group = graph->nodes[i].group;
        lathe_json_set_text(node, "name", graph->nodes[i].name);
        lathe_json_set_text(node, "remark", graph->nodes[i].remark);
        if (group && group <= graph->groups.count)
            lathe_json_set_text(node, "group", graph->groups.items[group - 1]);
    }
    lathe_json *edges = lathe_json_set(json, "edges", lathe_json_array());
    for (size_t i = 0; i < graph->edge_count; i++) {
        lathe_json *edge = lathe_json_push(edges, lathe_json_object());
        lathe_json_set_number(edge, "from", (double)graph->edges[i].from);
        lathe_json_set_number(edge, "to", (double)graph->edges[i].to);
        lathe_json_set_number(edge, "weight", graph->edges[i].weight);
        set_if_true(edge, "in_truth", graph->edges[i].in_truth);
        set_if_true(edge, "forbidden", graph->edges[i].forbidden);
    }
}

static size_t group_named(lathe_strings *groups, const char *name) {
    if (name && lathe_strings_find(groups, name) < 0)
        lathe_strings_add(groups, name);
    return name ? (size_t)lathe_strings_find(groups, name) + 1 : 0;
}

static bool read_node(lathe_view *view, const lathe_json *json, lathe_error *error) {
    const char *name = lathe_json_to_text(json, lathe_json_get_text(json, "name", NULL));
    if (!name)
        return lathe_refuse(error, "a node needs a name");
    size_t node = lathe_view_add_node(view, name, lathe_json_get_text(json, "remark", NULL));
    view->graph.nodes[node].group =
        group_named(&view->graph.groups, lathe_json_get_text(json, "group", NULL));
    return true;
}

/* A node's index, or its name. */
static bool read_end(const lathe_view_graph *graph, const lathe_json *json, const char *key,
                     size_t *node, lathe_error *error) {
    const char *name = lathe_json_get_text(json, key, NULL);
    for (*node = 0; name && *node < graph->node_count; ++*node)
        if (lathe_same(graph->nodes[*node].name, name))
            return true;
    double index = name ? -1 : lathe_json_get_number(json, key, -1);
    if (!(index >= 0 && index < (double)graph->node_count) || index != floor(index))
        return lathe_refuse(error, "'%s' is not the name or the index of a node", key);
    *node = (size_t)index;
    return true;
}

static bool read_edge(lathe_view *view, const lathe_json *json, lathe_error *error) {
    size_t from, to;
    if (!read_end(&view->graph, json, "from", &from, error) ||
        !read_end(&view->graph, json, "to", &to, error))
        return false;
    lathe_view_edge *edge =
        lathe_view_add_edge(view, from, to, lathe_json_get_number(json, "weight", 1));
    edge->in_truth = lathe_json_get_bool(json, "in_truth", false);
    edge->forbidden = lathe_json_get_bool(json, "forbidden", false);
    view->graph.has_truth |= edge->in_truth;
    return true;
}

bool lathe_view_graph_read(lathe_view *view, const lathe_json *json, lathe_error *error) {
    lathe_view_graph *graph = &view->graph;
    graph->cut = lathe_json_get_number(json, "cut", 0);
    graph->has_truth = lathe_json_get_bool(json, "has_truth", false);
    graph->undirected = lathe_json_get_bool(json, "undirected", false);
    graph->forming = lathe_json_get_bool(json, "forming", false);
    LATHE_JSON_EACH (group, lathe_json_get(json, "groups"))
        group_named(&graph->groups, lathe_json_to_text(group, NULL));
    return lathe_view_read_each(view, json, "nodes", read_node, error) &&
           lathe_view_read_each(view, json, "edges", read_edge, error);
}
