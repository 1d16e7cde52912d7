#include "methods/gst/tree.h"

#include <math.h>

static const double least_gap = 1e-14;

/* Dijkstra's own parent stands only where an edge is too short to change the distance. */
static void choose_parent(lathe_gst_tree *tree, const lathe_links *network, const double *distance,
                          int32_t v) {
    int candidates = 0;
    for (int64_t at = network->first[v]; at < network->first[v + 1]; at++) {
        int32_t u = network->links[at].v;
        double weight = network->links[at].weight;
        if (distance[u] < distance[v] &&
            fabs(distance[u] + weight - distance[v]) <= 1e-12 * distance[v] && !candidates++)
            tree->parent[v] = u;
        if (u == tree->parent[v])
            tree->weight[v] = weight;
    }
    tree->ties += candidates > 1;
}

lathe_gst_tree lathe_gst_tree_grow(const lathe_links *network, int32_t root, bool rescale) {
    size_t nodes = (size_t)network->nodes;
    lathe_gst_tree tree = {.root = root,
                           .order = lathe_alloc(nodes, sizeof(int32_t)),
                           .parent = lathe_alloc(nodes, sizeof(int32_t)),
                           .weight = lathe_alloc(nodes, sizeof(double)),
                           .unit = 1};
    double *distance = lathe_alloc(nodes, sizeof *distance), total = 0;
    for (size_t v = 0; v < nodes; v++)
        tree.parent[v] = -1;
    tree.reached = lathe_shortest_paths(network, root, distance, tree.order, tree.parent);
    for (int32_t i = 1; i < tree.reached; i++) {
        choose_parent(&tree, network, distance, tree.order[i]);
        total += tree.weight[tree.order[i]];
    }
    if (rescale && total > 0)
        tree.unit = total / (tree.reached - 1);
    for (size_t v = 0; v < nodes; v++)
        tree.weight[v] /= tree.unit;
    free(distance);
    return tree;
}

void lathe_gst_tree_free(lathe_gst_tree *tree) {
    free(tree->order);
    free(tree->parent);
    free(tree->weight);
    *tree = (lathe_gst_tree){0};
}

/* Lists the edges above the support in `edges`, each after its parent, and marks them in `seen`. */
static int64_t list_edges(const lathe_gst_tree *tree, lathe_gst_measure measure, double *seen,
                          int32_t *edges) {
    int64_t count = 0;
    for (int64_t i = 0; i < measure.count; i++) {
        int32_t start = measure.atoms[i].place, top = start;
        for (; top != tree->root && seen[top] == 0; top = tree->parent[top], count++)
            seen[top] = 1;
        int64_t at = count;
        for (int32_t v = start; v != top; v = tree->parent[v])
            edges[--at] = v;
    }
    return count;
}

lathe_gst_embedding lathe_gst_embed(const lathe_gst_tree *tree, lathe_gst_measure measure,
                                    const lathe_gst_gaps *scratch, lathe_error *error) {
    double *below = scratch->below;
    int64_t count = list_edges(tree, measure, below, scratch->edge);
    for (int64_t i = 0; i < count; i++)
        below[scratch->edge[i]] = 0;
    double *mass = lathe_alloc_data((size_t)count + 1, sizeof(double) + sizeof(int32_t), error);
    if (!mass)
        return (lathe_gst_embedding){0};
    lathe_gst_embedding embedding = {mass, (int32_t *)(void *)(mass + count), count};
    for (int64_t i = 0; i < measure.count; i++)
        below[measure.atoms[i].place] = measure.atoms[i].mass;
    for (int64_t i = count; i-- > 0;) {
        int32_t v = embedding.edge[i] = scratch->edge[i];
        below[tree->parent[v]] += mass[i] = below[v];
        below[v] = 0;
    }
    below[tree->root] = 0;
    return embedding;
}

/* No branch depends on the data: every edge is written, and only a real gap is then counted. */
void lathe_gst_compare(const lathe_gst_tree *tree, const lathe_gst_embedding *a,
                       const lathe_gst_embedding *b, lathe_gst_gaps *gaps) {
    double *restrict below = gaps->below, *restrict w = gaps->w, *restrict h = gaps->h;
    int32_t *restrict edge = gaps->edge;
    const double *weight = tree->weight;
    int64_t count = 0;
    for (int64_t i = 0; i < b->count; i++)
        below[b->edge[i]] = b->mass[i];
    for (int64_t i = 0; i < a->count; i++) {
        int32_t e = edge[count] = a->edge[i];
        double gap = h[count] = fabs(a->mass[i] - below[e]);
        w[count] = weight[e];
        below[e] = 0;
        count += gap >= least_gap;
    }
    for (int64_t i = 0; i < b->count; i++) {
        int32_t e = edge[count] = b->edge[i];
        double gap = h[count] = below[e];
        w[count] = weight[e];
        below[e] = 0;
        count += gap >= least_gap;
    }
    gaps->count = count;
}
