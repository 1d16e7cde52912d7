#include "numeric/paths.h"

#include "base/memory.h"

#include <math.h>

static int compare_links(const void *left, const void *right) {
    const lathe_weighted_link *a = left, *b = right;
    return a->u != b->u   ? a->u - b->u
           : a->v != b->v ? a->v - b->v
                          : (a->weight > b->weight) - (a->weight < b->weight);
}

lathe_links lathe_links_of(int32_t nodes, const lathe_weighted_link *links, int64_t count) {
    int64_t *first = lathe_alloc((size_t)nodes + 1, sizeof *first), kept = 0;
    lathe_weighted_link *both = lathe_alloc(2 * (size_t)count, sizeof *both);
    for (int64_t i = 0; i < count; i++) {
        both[2 * i] = links[i];
        both[2 * i + 1] = (lathe_weighted_link){links[i].v, links[i].u, links[i].weight};
    }
    qsort(both, 2 * (size_t)count, sizeof *both, compare_links);
    for (int64_t i = 0; i < 2 * count; i++) {
        lathe_weighted_link link = both[i];
        if (link.u == link.v || (kept && both[kept - 1].u == link.u && both[kept - 1].v == link.v))
            continue;
        both[kept++] = link;
        first[link.u + 1]++;
    }
    for (int32_t u = 0; u < nodes; u++)
        first[u + 1] += first[u];
    return (lathe_links){nodes, kept / 2, first, both};
}

void lathe_links_free(lathe_links *network) {
    free(network->first);
    free(network->links);
    *network = (lathe_links){0};
}

/* A binary heap of nodes by distance, from index 1. `place` is each node's index in it, or 0. */
typedef struct {
    const double *distance;
    int32_t *nodes, *place;
    int64_t count;
} heap;

static void put(heap *h, int64_t at, int32_t node) {
    h->nodes[at] = node;
    h->place[node] = (int32_t)at;
}

static void promote(heap *h, int32_t node) {
    int64_t at = h->place[node] ? h->place[node] : ++h->count;
    for (; at > 1 && h->distance[h->nodes[at / 2]] > h->distance[node]; at /= 2)
        put(h, at, h->nodes[at / 2]);
    put(h, at, node);
}

static int32_t take_nearest(heap *h) {
    int32_t nearest = h->nodes[1], last = h->nodes[h->count--];
    int64_t at = 1;
    for (int64_t child; (child = 2 * at) <= h->count; at = child) {
        child +=
            child < h->count && h->distance[h->nodes[child + 1]] < h->distance[h->nodes[child]];
        if (h->distance[h->nodes[child]] >= h->distance[last])
            break;
        put(h, at, h->nodes[child]);
    }
    put(h, at, last);
    return nearest;
}

int32_t lathe_shortest_paths(const lathe_links *network, int32_t source, double *distance,
                             int32_t *order, int32_t *previous) {
    size_t room = (size_t)network->nodes + 1;
    int32_t *memory = lathe_alloc(2 * room, sizeof *memory), reached = 0;
    heap h = {distance, memory, memory + room, 0};
    for (int32_t u = 0; u < network->nodes; u++)
        distance[u] = INFINITY;
    distance[source] = 0;
    for (promote(&h, source); h.count; reached++) {
        int32_t u = take_nearest(&h);
        if (order)
            order[reached] = u;
        for (int64_t at = network->first[u]; at < network->first[u + 1]; at++) {
            lathe_weighted_link link = network->links[at];
            if (distance[u] + link.weight >= distance[link.v])
                continue;
            distance[link.v] = distance[u] + link.weight;
            if (previous)
                previous[link.v] = u;
            promote(&h, link.v);
        }
    }
    free(memory);
    return reached;
}

int32_t lathe_links_parts(const lathe_links *network, int32_t *part) {
    int32_t *stack = lathe_alloc((size_t)network->nodes, sizeof *stack), parts = 0;
    for (int32_t u = 0; u < network->nodes; u++)
        part[u] = -1;
    for (int32_t start = 0; start < network->nodes; start++) {
        if (part[start] >= 0)
            continue;
        part[stack[0] = start] = parts;
        for (int32_t depth = 1; depth;) {
            int32_t u = stack[--depth];
            for (int64_t at = network->first[u]; at < network->first[u + 1]; at++)
                if (part[network->links[at].v] < 0)
                    part[stack[depth++] = network->links[at].v] = parts;
        }
        parts++;
    }
    free(stack);
    return parts;
}
