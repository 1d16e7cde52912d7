#include "plot/graph.h"

static int by_importance(const void *a, const void *b) {
    const lathe_view_edge *first = a, *second = b;
    double size[2];
    for (int i = 0; i < 2; i++) {
        const lathe_view_edge *edge = i ? second : first;
        size[i] = lathe_edge_is_found(edge) ? fabs(edge->weight) : -(double)edge->verdict;
    }
    if (size[0] != size[1])
        return size[0] > size[1] ? -1 : 1;
    if (first->from != second->from)
        return first->from < second->from ? -1 : 1;
    return (first->to > second->to) - (first->to < second->to);
}

lathe_graph_scene lathe_graph_scene_of(const lathe_view *view, const lathe_graph_look *look) {
    size_t count, nodes = view->graph.node_count;
    lathe_graph_scene scene = {view, *look, (int)nodes, .edges = lathe_view_edges(view, &count)};
    scene.edge_count = (int)count;
    qsort(scene.edges, count, sizeof *scene.edges, by_importance);
    for (size_t i = 0; i < count; i++) {
        const lathe_view_edge *edge = &scene.edges[i];
        scene.tally[edge->verdict]++;
        if (!lathe_edge_is_found(edge))
            continue;
        scene.found++;
        scene.negative += edge->weight < 0;
        if (isfinite(edge->weight))
            scene.strongest = fmax(scene.strongest, fabs(edge->weight));
    }
    scene.look.has_node &= (size_t)look->node < nodes;
    scene.look.has_edge &=
        scene.look.has_node && (size_t)look->edge.from < nodes && (size_t)look->edge.to < nodes;
    return scene;
}

void lathe_graph_scene_free(lathe_graph_scene *scene) {
    free(scene->edges);
}

lathe_link *lathe_graph_links(const lathe_graph_scene *scene, int *count) {
    /* A copy that shares the view's arrays, and is never freed. */
    lathe_view lowered = *scene->view;
    lowered.graph.cut = lowered.graph.forming ? 0 : lowered.graph.cut;
    lathe_graph_scene all = lathe_graph_scene_of(&lowered, &scene->look);
    lathe_link *links = lathe_alloc((size_t)scene->edge_count + (size_t)all.found, sizeof *links);
    for (*count = 0; *count < scene->edge_count; ++*count)
        links[*count] = (lathe_link){(int)scene->edges[*count].from, (int)scene->edges[*count].to};
    for (int i = scene->found; i < all.found && *count < 3 * scene->node_count / 2; i++) {
        lathe_link weak = {(int)all.edges[i].from, (int)all.edges[i].to};
        bool known = false;
        for (const lathe_link *link = links; link < links + *count; link++)
            known |= (link->from == weak.from && link->to == weak.to) ||
                     (link->from == weak.to && link->to == weak.from);
        if (!known)
            links[(*count)++] = weak;
    }
    lathe_graph_scene_free(&all);
    return links;
}

double lathe_graph_strength(const lathe_graph_scene *scene, const lathe_view_edge *edge) {
    return lathe_edge_is_found(edge) ? fmin(fabs(edge->weight) / scene->strongest, 1) : 0;
}

const lathe_view_edge *lathe_graph_edge(const lathe_graph_scene *scene, int from, int to) {
    for (int i = 0; i < scene->edge_count; i++)
        if ((int)scene->edges[i].from == from && (int)scene->edges[i].to == to)
            return &scene->edges[i];
    return NULL;
}

bool lathe_graph_is_lit(const lathe_graph_scene *scene, const lathe_view_edge *edge) {
    const lathe_graph_look *look = &scene->look;
    int from = (int)edge->from, to = (int)edge->to;
    return look->has_edge ? from == look->edge.from && to == look->edge.to
                          : look->has_node && (from == look->node || to == look->node);
}

int *lathe_graph_edges_of(const lathe_graph_scene *scene, int node, int *parents, int *count) {
    int *edges = lathe_alloc((size_t)scene->edge_count, sizeof *edges);
    *count = 0;
    for (int i = 0; i < scene->edge_count; i++)
        if ((int)scene->edges[i].to == node)
            edges[(*count)++] = i;
    *parents = *count;
    for (int i = 0; i < scene->edge_count; i++)
        if ((int)scene->edges[i].from == node)
            edges[(*count)++] = i;
    return edges;
}

int lathe_graph_hub(const lathe_graph_scene *scene) {
    int *degrees = lathe_alloc((size_t)scene->node_count, sizeof *degrees), hub = 0;
    for (int i = 0; i < scene->edge_count; i++) {
        degrees[scene->edges[i].from]++;
        degrees[scene->edges[i].to]++;
    }
    for (int node = 1; node < scene->node_count; node++)
        hub = degrees[node] > degrees[hub] ? node : hub;
    free(degrees);
    return hub;
}

lathe_label lathe_graph_weight(const lathe_graph_scene *scene, double weight) {
    lathe_label label;
    const char *sign = weight < 0 ? "-" : scene->view->graph.undirected ? "" : "+";
    double size = fabs(weight);
    snprintf(label.text, sizeof label.text, "%s%.12s", sign, lathe_format_short(size, 2).text);
    if (size >= 0.095 && size < 99) { /* the usual sizes line up */
        long hundredths = lround(size * 100);
        snprintf(label.text, sizeof label.text, "%s%ld.%02ld", sign, hundredths / 100,
                 hundredths % 100);
    }
    return label;
}

lathe_view *lathe_graph_neighbourhood(const lathe_graph_scene *scene, int node) {
    const lathe_view_graph *graph = &scene->view->graph;
    lathe_view *part = lathe_view_new(LATHE_VIEW_GRAPH, NULL);
    bool *near = lathe_alloc(graph->node_count, sizeof *near);
    size_t *index = lathe_alloc(graph->node_count, sizeof *index);
    near[node] = true;
    for (int i = 0; i < scene->edge_count; i++)
        if ((int)scene->edges[i].from == node || (int)scene->edges[i].to == node)
            near[scene->edges[i].from] = near[scene->edges[i].to] = true;
    for (size_t i = 0; i < graph->node_count; i++)
        if (near[i]) {
            index[i] = lathe_view_add_node(part, graph->nodes[i].name, graph->nodes[i].remark);
            part->graph.nodes[index[i]].group = graph->nodes[i].group;
        }
    for (size_t i = 0; i < graph->edge_count; i++) {
        lathe_view_edge edge = graph->edges[i];
        size_t other = edge.from == (size_t)node ? edge.to : edge.from;
        if ((edge.from != (size_t)node && edge.to != (size_t)node) || other >= graph->node_count ||
            !near[other])
            continue;
        edge.from = index[edge.from];
        edge.to = index[edge.to];
        *lathe_view_add_edge(part, 0, 0, 0) = edge;
    }
    for (size_t i = 0; i < graph->groups.count; i++)
        lathe_strings_add(&part->graph.groups, graph->groups.items[i]);
    part->graph.cut = graph->cut;
    part->graph.has_truth = graph->has_truth;
    part->graph.undirected = graph->undirected;
    lathe_replace(&part->value.label, scene->view->value.label);
    free(near);
    free(index);
    return part;
}

lathe_view *lathe_graph_matrix(const lathe_graph_scene *scene) {
    lathe_view *matrix = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    const char *label = scene->view->value.label;
    lathe_view_label(matrix, "to", "from");
    lathe_replace(&matrix->value.label, label ? label : "weight");
    matrix->value.diverging = true;
    for (size_t node = 0; node < (size_t)scene->node_count; node++) {
        lathe_strings_add(&matrix->rows, lathe_graph_node(scene, node)->name);
        lathe_strings_add(&matrix->columns, lathe_graph_node(scene, node)->name);
    }
    double *values = lathe_view_grid(matrix);
    for (int i = 0; i < scene->found; i++)
        values[scene->edges[i].from * matrix->columns.count + scene->edges[i].to] =
            scene->edges[i].weight;
    return matrix;
}
