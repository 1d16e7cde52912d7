/* Which layer each node is in. */
#include "plot/layers.h"

#include <limits.h>
#include <string.h>

typedef struct {
    const lathe_layers_request *request;
    int *layer;
    bool *linked;     /* by node: it has a link, loose or not */
    lathe_link *held; /* the links that point forward */
    int held_count;
} ranking;

/* Moves nodes on until every held link points forward. False once one would pass `last`, which is
 * also how a cycle ends. */
static bool push_on(ranking *r, int last) {
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = r->held_count - 1; i >= 0; i--) {
            lathe_link link = r->held[i];
            if (r->layer[link.to] > r->layer[link.from])
                continue;
            r->layer[link.to] = r->layer[link.from] + 1;
            if (r->layer[link.to] > last)
                return false;
            moved = true;
        }
    }
    return true;
}

static void hold_links(ranking *r) {
    const lathe_layers_request *request = r->request;
    int nodes = request->node_count;
    int last = (request->most_layers < nodes ? request->most_layers : nodes) - 1;
    int *before = lathe_alloc((size_t)nodes, sizeof *before);
    for (int i = 0; i < request->link_count; i++) {
        lathe_link link = request->links[i];
        r->linked[link.from] = r->linked[link.to] = true;
        memcpy(before, r->layer, (size_t)nodes * sizeof *before);
        r->held[r->held_count++] = link;
        if (push_on(r, last))
            continue;
        r->held_count--;
        memcpy(r->layer, before, (size_t)nodes * sizeof *before);
    }
    free(before);
}

static int abreast(const ranking *r, int layer) {
    int count = 0;
    for (int node = 0; node < r->request->node_count; node++)
        count += r->linked[node] && r->layer[node] == layer;
    return count;
}

/* The layers that a node could take without moving another, and its children less its parents. */
static int freedom(const ranking *r, int node, int *first, int *last) {
    int pull = 0;
    *first = 0;
    *last = INT_MAX;
    for (int i = 0; i < r->held_count; i++) {
        int above = r->layer[r->held[i].from], below = r->layer[r->held[i].to];
        if (r->held[i].to == node && above >= *first)
            *first = above + 1;
        if (r->held[i].from == node && below <= *last)
            *last = below - 1;
        pull += (r->held[i].from == node) - (r->held[i].to == node);
    }
    return pull;
}

/* A crowded layer passes on the nodes whose children are farthest away. */
static int thin_layers(ranking *r) {
    int layer = 0;
    for (; abreast(r, layer); layer++)
        for (int over = abreast(r, layer) - r->request->most_abreast; over > 0; over--) {
            int chosen = 0, farthest = -1, first, last;
            for (int node = 0; node < r->request->node_count; node++) {
                if (!r->linked[node] || r->layer[node] != layer)
                    continue;
                freedom(r, node, &first, &last);
                if (last >= farthest)
                    chosen = node, farthest = last;
            }
            r->layer[chosen]++;
            push_on(r, INT_MAX);
        }
    return layer;
}

/* A node with more children than parents moves down to them, which shortens links in all. */
static void tighten(ranking *r, int layer_count) {
    for (int layer = layer_count - 2; layer >= 0; layer--)
        for (int node = 0; node < r->request->node_count; node++) {
            int first, last;
            if (r->layer[node] != layer || freedom(r, node, &first, &last) <= 0)
                continue;
            while (last > layer && abreast(r, last) >= r->request->most_abreast)
                last--;
            r->layer[node] = last;
        }
}

/* Nodes without links fill layers of their own at the end, and after that the emptiest ones. */
static int shelve(ranking *r, int layer_count) {
    const lathe_layers_request *request = r->request;
    int shelf = layer_count;
    for (int node = 0; node < request->node_count; node++) {
        if (r->linked[node])
            continue;
        shelf += abreast(r, shelf) >= request->most_abreast;
        int layer = shelf;
        for (int l = 0, fewest = request->most_abreast; shelf >= request->most_layers && l < shelf;
             l++)
            if (abreast(r, l) < fewest)
                fewest = abreast(r, layer = l);
        r->layer[node] = layer;
        r->linked[node] = true;
        layer_count = layer < layer_count ? layer_count : layer + 1;
    }
    return layer_count;
}

int lathe_layers_rank(const lathe_layers_request *request, int *layer) {
    ranking r = {request, layer, lathe_alloc((size_t)request->node_count, sizeof(bool)),
                 lathe_alloc((size_t)request->link_count, sizeof(lathe_link)), 0};
    memset(layer, 0, (size_t)request->node_count * sizeof *layer);
    hold_links(&r);
    int count = thin_layers(&r);
    tighten(&r, count);
    count = shelve(&r, count);
    free(r.linked);
    free(r.held);
    return count;
}
