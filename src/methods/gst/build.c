/* A graph on pooled points: farthest-point clusters are its nodes, and its edges are Euclidean. */
#include "methods/gst/points.h"

#include "base/random.h"
#include "learn/farthest.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    lathe_context *context;
    int32_t count;
    int64_t width;
    double *means; /* [count, width] */
    lathe_weighted_link *links;
    size_t link_count;
} draft;

static double gap(const draft *graph, int32_t u, int32_t v) {
    return lathe_squared_gap(graph->means + u * graph->width, graph->means + v * graph->width,
                             graph->width);
}

/* Different clusters have different means, short of rounding. */
static void join(draft *graph, int32_t u, int32_t v) {
    *LATHE_PUSH(graph->links, graph->link_count) =
        (lathe_weighted_link){u, v, fmax(sqrt(gap(graph, u, v)), 1e-100)};
}

/* Floyd's sampling of distinct pairs, where pair (u, v) with u < v has number v (v - 1) / 2 + u. */
static void join_at_random(draft *graph, int64_t each, lathe_rng *rng) {
    int64_t m = graph->count, pairs = m * (m - 1) / 2, wanted = m * each < pairs ? m * each : pairs;
    unsigned char *drawn = lathe_alloc_data((size_t)pairs / 8 + 1, 1, &graph->context->error);
    for (int64_t last = pairs - wanted; drawn && last < pairs; last++) {
        int64_t pair = (int64_t)lathe_rng_below(rng, (uint64_t)last + 1);
        pair = drawn[pair / 8] >> pair % 8 & 1 ? last : pair;
        drawn[pair / 8] |= (unsigned char)(1 << pair % 8);
        int64_t v = (int64_t)((1 + sqrt(1 + 8 * (double)pair)) / 2);
        join(graph, (int32_t)(pair - v * (v - 1) / 2), (int32_t)v);
    }
    free(drawn);
}

static void chain_parts(draft *graph, lathe_rng *rng) {
    lathe_links network = lathe_links_of(graph->count, graph->links, (int64_t)graph->link_count);
    size_t count = (size_t)graph->count;
    int32_t *part = lathe_alloc(3 * count, sizeof *part), *seen = part + count;
    int32_t *chosen = seen + count, parts = lathe_links_parts(&network, part);
    for (int32_t u = 0; u < graph->count; u++)
        if (lathe_rng_below(rng, (uint64_t)++seen[part[u]]) == 0)
            chosen[part[u]] = u;
    for (int32_t i = 1; i < parts; i++)
        join(graph, chosen[i - 1], chosen[i]);
    lathe_links_free(&network);
    free(part);
}

/* Prim's method visits each node once, and finds its nearest neighbours on the same sweep. */
static void join_neighbours(draft *graph, int64_t each) {
    lathe_weighted_link *cheapest = lathe_alloc((size_t)graph->count, sizeof *cheapest);
    lathe_weighted_link *nearest = lathe_alloc((size_t)each + 1, sizeof *nearest);
    bool *spanned = lathe_alloc((size_t)graph->count, sizeof *spanned);
    for (int32_t u = 0, next; u >= 0 && lathe_ok(graph->context); u = next) {
        spanned[u] = true;
        next = -1;
        for (int64_t i = 0; i < each; i++)
            nearest[i] = (lathe_weighted_link){u, u, INFINITY};
        for (int32_t v = 0; v < graph->count; v++) {
            lathe_weighted_link link = {u, v, v == u ? INFINITY : gap(graph, u, v)};
            lathe_keep_shortest(nearest, each, link);
            if (spanned[v])
                continue;
            if (u == 0 || link.weight < cheapest[v].weight)
                cheapest[v] = link;
            next = next < 0 || cheapest[v].weight < cheapest[next].weight ? v : next;
        }
        for (int64_t i = 0; i < each; i++)
            join(graph, u, nearest[i].v);
        if (next >= 0)
            join(graph, cheapest[next].u, next);
    }
    free(cheapest);
    free(nearest);
    free(spanned);
}

static void find_means(draft *graph, const lathe_gst_corpus *corpus, const double *points,
                       const int32_t *cluster) {
    int64_t width = graph->width;
    graph->means = lathe_alloc((size_t)(graph->count * width), sizeof(double));
    double *sizes = lathe_alloc((size_t)graph->count, sizeof *sizes);
    for (size_t i = 0; i < corpus->atom_count; i++) {
        int32_t point = corpus->atoms[i].place;
        double *mean = graph->means + cluster[point] * width, size = ++sizes[cluster[point]];
        for (int64_t axis = 0; axis < width; axis++)
            mean[axis] += (points[point * width + axis] - mean[axis]) / size;
    }
    free(sizes);
}

static lathe_label name_of(int32_t cluster) {
    lathe_label name;
    snprintf(name.text, sizeof name.text, "n%d", cluster);
    return name;
}

/* Nodes are numbered as a reader of the saved edges would number them, so that both break ties
 * between paths alike. */
static void settle(const draft *graph, lathe_gst_corpus *corpus, const int32_t *cluster) {
    lathe_links merged = lathe_links_of(graph->count, graph->links, (int64_t)graph->link_count);
    for (const lathe_weighted_link *link = merged.links; link < merged.links + 2 * merged.edges;
         link++)
        if (link->u < link->v)
            lathe_gst_add_edge(corpus, name_of(link->u).text, name_of(link->v).text, link->weight);
    lathe_links_free(&merged);
    int32_t *node_of = lathe_alloc((size_t)graph->count, sizeof *node_of);
    corpus->positions = lathe_alloc((size_t)(graph->count * graph->width), sizeof(double));
    for (int32_t i = 0; i < graph->count; i++) {
        node_of[i] = (int32_t)lathe_dictionary_find(&corpus->nodes, name_of(i).text);
        memcpy(corpus->positions + node_of[i] * graph->width, graph->means + i * graph->width,
               (size_t)graph->width * sizeof(double));
    }
    for (size_t i = 0; i < corpus->atom_count; i++)
        corpus->atoms[i].place = node_of[cluster[corpus->atoms[i].place]];
    free(node_of);
    lathe_gst_corpus_finish(corpus, &graph->context->error);
}

void lathe_gst_build_graph(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_points *points, const lathe_gst_sources *sources) {
    draft graph = {.context = context, .width = (int64_t)corpus->axes.count};
    int32_t *cluster = lathe_alloc((size_t)points->count, sizeof *cluster);
    corpus->radii = lathe_alloc((size_t)sources->nodes, sizeof(double));
    graph.count = lathe_cluster_farthest(context, points->coordinates, points->count, graph.width,
                                         sources->nodes, cluster, corpus->radii);
    if (graph.count < 2)
        lathe_refuse(&context->error, "data: all its points are the same, so they make no graph");
    if (lathe_ok(context)) {
        find_means(&graph, corpus, points->coordinates, cluster);
        bool dense = lathe_same(sources->graph_type, "sqrt");
        int64_t each = (int64_t)ceil(dense ? sqrt(graph.count) : log(graph.count));
        lathe_rng rng = lathe_rng_seeded(sources->seed, "graph");
        if (lathe_same(sources->graph_type, "knn"))
            join_neighbours(&graph, each);
        else
            join_at_random(&graph, each, &rng);
        chain_parts(&graph, &rng);
        settle(&graph, corpus, cluster);
    }
    free(cluster);
    free(graph.means);
    free(graph.links);
}
