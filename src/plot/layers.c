/* The order within each layer, and each vertex's place across it. */
#include "plot/layers.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

enum {
    SWEEPS = 8,
    MOST_STARTS = 24,
    EFFORT = 1500, /* vertices times starts */
    RELAXATIONS = 40,
};
enum { ABOVE, BELOW, BESIDE, SIDES };

typedef struct {
    int *items;
    size_t count;
} vertex_list;

typedef struct {
    const lathe_layers_request *request;
    lathe_layers out;
    vertex_list (*neighbours)[SIDES]; /* by vertex */
    int *order;                       /* all vertices, layer by layer */
    int *start;                       /* of each layer in `order`, and the end of the last */
    int *slot;                        /* by vertex: its index in `order` */
    double *key;                      /* by vertex: what it is sorted by */
} arrangement;

static void join(arrangement *a, int u, int v) {
    int step = a->out.layer[v] - a->out.layer[u];
    vertex_list *of_u = &a->neighbours[u][step > 0 ? BELOW : step < 0 ? ABOVE : BESIDE];
    vertex_list *of_v = &a->neighbours[v][step > 0 ? ABOVE : step < 0 ? BELOW : BESIDE];
    *LATHE_PUSH(of_u->items, of_u->count) = v;
    *LATHE_PUSH(of_v->items, of_v->count) = u;
}

static void add_bends(arrangement *a) {
    const lathe_layers_request *request = a->request;
    lathe_layers *out = &a->out;
    out->vertex_count = request->node_count;
    out->first_bend = lathe_alloc((size_t)request->link_count, sizeof(int));
    for (int i = 0; i < request->link_count; i++) {
        out->first_bend[i] = out->vertex_count;
        out->vertex_count += lathe_layers_bends(out, request->links[i]);
    }
    out->layer = lathe_realloc(out->layer, (size_t)out->vertex_count, sizeof(int));
    a->neighbours = lathe_alloc((size_t)out->vertex_count, sizeof *a->neighbours);
    for (int i = 0; i < request->link_count; i++) {
        lathe_link link = request->links[i];
        int at = link.from, step = out->layer[link.to] > out->layer[at] ? 1 : -1;
        for (int bend = 0; bend < lathe_layers_bends(out, link); bend++) {
            int next = out->first_bend[i] + bend;
            out->layer[next] = out->layer[at] + step;
            join(a, at, next);
            at = next;
        }
        join(a, at, link.to);
    }
}

static void list_layers(arrangement *a) {
    int count = 0;
    for (int layer = 0; layer < a->out.layer_count; layer++) {
        for (int v = 0; v < a->out.vertex_count; v++)
            if (a->out.layer[v] == layer)
                a->order[a->slot[v] = count++] = v;
        a->start[layer + 1] = count;
    }
}

/* Crossing reduction. */

/* Where a vertex is in its layer's order, from 0 to 1. */
static double share_of(const arrangement *a, int v) {
    const int *start = a->start + a->out.layer[v];
    return (a->slot[v] - start[0] + 0.5) / (start[1] - start[0]);
}

/* By insertion, which keeps ties in place and is quick on a layer that is nearly in order. */
static void sort_layer(arrangement *a, int layer) {
    for (int i = a->start[layer] + 1; i < a->start[layer + 1]; i++) {
        int v = a->order[i], j = i;
        for (; j > a->start[layer] && a->key[a->order[j - 1]] > a->key[v]; j--)
            a->slot[a->order[j] = a->order[j - 1]] = j;
        a->order[a->slot[v] = j] = v;
    }
}

/* Between the segments on one side of two vertices, with `left` before `right`. */
static int crossings_of(const arrangement *a, int left, int right, int side) {
    const vertex_list *first = &a->neighbours[left][side], *second = &a->neighbours[right][side];
    int count = 0;
    for (size_t i = 0; i < first->count; i++)
        for (size_t j = 0; j < second->count; j++)
            count += a->slot[first->items[i]] > a->slot[second->items[j]];
    return count;
}

/* A link within a layer counts as crossing all that lies between its ends. */
static int count_crossings(const arrangement *a) {
    int count = 0;
    for (int i = 0; i < a->out.vertex_count; i++) {
        int v = a->order[i];
        for (int j = i + 1; j < a->start[a->out.layer[v] + 1]; j++)
            count += crossings_of(a, v, a->order[j], BELOW);
        for (size_t n = 0; n < a->neighbours[v][BESIDE].count; n++) {
            int other = a->slot[a->neighbours[v][BESIDE].items[n]];
            count += other > i ? other - i - 1 : 0;
        }
    }
    return count;
}

static bool swap_neighbours(arrangement *a) {
    bool swapped = false;
    for (int i = 0; i + 1 < a->out.vertex_count; i++) {
        int u = a->order[i], v = a->order[i + 1];
        if (a->out.layer[u] != a->out.layer[v] ||
            crossings_of(a, u, v, ABOVE) + crossings_of(a, u, v, BELOW) <=
                crossings_of(a, v, u, ABOVE) + crossings_of(a, v, u, BELOW))
            continue;
        a->order[a->slot[v] = i] = v;
        a->order[a->slot[u] = i + 1] = u;
        swapped = true;
    }
    return swapped;
}

static void sweep(arrangement *a, int side) {
    for (int turn = 1; turn < a->out.layer_count; turn++) {
        int layer = side == ABOVE ? turn : a->out.layer_count - 1 - turn;
        for (int i = a->start[layer]; i < a->start[layer + 1]; i++) {
            int v = a->order[i];
            const vertex_list *others = &a->neighbours[v][side];
            a->key[v] = others->count ? 0 : share_of(a, v);
            for (size_t n = 0; n < others->count; n++)
                a->key[v] += share_of(a, others->items[n]) / (double)others->count;
        }
        sort_layer(a, layer);
    }
    while (swap_neighbours(a)) {
    }
}

/* The first start is the earlier layout, or else the nodes' own order. The rest are shuffles. */
static void start_order(arrangement *a, int start) {
    const lathe_layers_request *request = a->request;
    lathe_rng rng = lathe_rng_seeded((uint64_t)start, "layers");
    for (int v = 0; v < request->node_count; v++)
        a->key[v] = start ? lathe_rng_uniform(&rng) : request->earlier ? request->earlier[v] : v;
    for (int i = 0; i < request->link_count; i++)
        for (int bend = 0; bend < lathe_layers_bends(&a->out, request->links[i]); bend++)
            a->key[a->out.first_bend[i] + bend] =
                (a->key[request->links[i].from] + a->key[request->links[i].to]) / 2;
    for (int layer = 0; layer < a->out.layer_count; layer++)
        sort_layer(a, layer);
}

/* A node that moves right across the picture is as bad as two crossings. */
static double blemish(const arrangement *a) {
    double total = count_crossings(a);
    for (int v = 0; a->request->earlier && v < a->request->node_count; v++)
        total += 2 * fabs(share_of(a, v) - a->request->earlier[v]);
    return total;
}

static void reduce_crossings(arrangement *a) {
    size_t count = (size_t)a->out.vertex_count;
    int *best = lathe_alloc(count, sizeof *best);
    double least = INFINITY;
    int starts = (int)fmin(1 + EFFORT / fmax((double)count, 1), MOST_STARTS);
    for (int turn = 0; turn < starts * (SWEEPS + 1) && least > 0; turn++) {
        if (turn % (SWEEPS + 1))
            sweep(a, turn % 2 ? ABOVE : BELOW);
        else
            start_order(a, turn / (SWEEPS + 1));
        double now = blemish(a);
        if (now < least)
            memcpy(best, a->order, count * sizeof *best);
        least = fmin(least, now);
    }
    for (int i = 0; i < a->out.vertex_count; i++)
        a->slot[a->order[i] = best[i]] = i;
    a->out.crossings = count_crossings(a);
    free(best);
}

/* Coordinates. */

static double size_of(const arrangement *a, int v) {
    return v < a->request->node_count ? a->request->sizes[v] : 0;
}

/* Leaves in `key` each vertex's place when its layer is packed from 0, and returns the slack. */
static double pack_layer(arrangement *a, int layer) {
    const lathe_layers_request *request = a->request;
    double solid = 0, gaps = 0;
    for (int i = a->start[layer]; i < a->start[layer + 1]; i++) {
        int v = a->order[i];
        if (i > a->start[layer])
            gaps += v < request->node_count && a->order[i - 1] < request->node_count
                        ? request->gap
                        : request->lane;
        a->key[v] = gaps;
        solid += size_of(a, v);
    }
    double squeeze = gaps > 0 ? fmin(fmax((request->room - solid) / gaps, 0), 1) : 1, before = 0;
    for (int i = a->start[layer]; i < a->start[layer + 1]; i++) {
        int v = a->order[i];
        a->key[v] = squeeze * a->key[v] + before + size_of(a, v) / 2;
        before += size_of(a, v);
    }
    return fmax(request->room - solid - squeeze * gaps, 0);
}

typedef struct {
    double sum, weight;
    int end;
} pool;

/* How far from its packed place a vertex wants to be. Bends pull hardest on each other, so that
 * long links come out straight, and a near neighbour counts for more than a far one, so that one
 * link is straight rather than two askew. */
static pool wish_of(const arrangement *a, int v) {
    int nodes = a->request->node_count;
    const double *across = a->out.across;
    pool wish = {1e-3 * across[v], 1e-3, a->slot[v] + 1};
    for (int side = ABOVE; side < SIDES; side++)
        for (size_t n = 0; n < a->neighbours[v][side].count; n++) {
            int other = a->neighbours[v][side].items[n];
            double weight = (v >= nodes && other >= nodes ? 6 : 1) /
                            (1 + fabs(across[other] - across[v]) / a->request->gap);
            wish.sum += weight * across[other];
            wish.weight += weight;
        }
    wish.sum -= wish.weight * a->key[v];
    return wish;
}

/* The least-squares places that keep order and gaps, by pooling adjacent violators. */
static void relax_layer(arrangement *a, int layer, pool *pools) {
    double slack = pack_layer(a, layer);
    int count = 0;
    for (int i = a->start[layer]; i < a->start[layer + 1]; i++) {
        pool next = wish_of(a, a->order[i]);
        for (; count && pools[count - 1].sum / pools[count - 1].weight > next.sum / next.weight;
             count--) {
            next.sum += pools[count - 1].sum;
            next.weight += pools[count - 1].weight;
        }
        pools[count++] = next;
    }
    for (int p = 0, i = a->start[layer]; p < count; p++) {
        double shift = pools[p].sum / pools[p].weight;
        shift = isfinite(slack) ? fmin(fmax(shift, 0), slack) : shift;
        for (; i < pools[p].end; i++)
            a->out.across[a->order[i]] = a->key[a->order[i]] + shift;
    }
}

static void place(arrangement *a) {
    lathe_layers *out = &a->out;
    double middle = isfinite(a->request->room) ? a->request->room / 2 : 0;
    for (int layer = 0; layer < out->layer_count; layer++) {
        pack_layer(a, layer);
        for (int i = a->start[layer], last = a->start[layer + 1] - 1; i <= last; i++)
            out->across[a->order[i]] =
                middle + a->key[a->order[i]] -
                (a->key[a->order[last]] + size_of(a, a->order[last]) / 2) / 2;
    }
    pool *pools = lathe_alloc((size_t)out->vertex_count, sizeof *pools);
    for (int turn = 0; turn < RELAXATIONS; turn++)
        for (int layer = 0; layer < out->layer_count; layer++)
            relax_layer(a, turn % 2 ? out->layer_count - 1 - layer : layer, pools);
    free(pools);
    double low = INFINITY;
    for (int v = 0; v < out->vertex_count; v++)
        low = fmin(low, out->across[v] - size_of(a, v) / 2);
    for (int v = 0; v < out->vertex_count; v++) {
        out->across[v] -= low;
        out->breadth = fmax(out->breadth, out->across[v] + size_of(a, v) / 2);
    }
}

lathe_layers lathe_layers_arrange(const lathe_layers_request *request) {
    arrangement a = {.request = request};
    a.out.layer = lathe_alloc((size_t)request->node_count, sizeof(int));
    a.out.layer_count = lathe_layers_rank(request, a.out.layer);
    add_bends(&a);
    size_t count = (size_t)a.out.vertex_count;
    a.out.across = lathe_alloc(count, sizeof(double));
    a.order = lathe_alloc(count, sizeof(int));
    a.slot = lathe_alloc(count, sizeof(int));
    a.key = lathe_alloc(count, sizeof(double));
    a.start = lathe_alloc((size_t)a.out.layer_count + 1, sizeof(int));
    list_layers(&a);
    reduce_crossings(&a);
    place(&a);
    for (size_t v = 0; v < count; v++)
        for (int side = ABOVE; side < SIDES; side++)
            free(a.neighbours[v][side].items);
    free(a.neighbours);
    free(a.order);
    free(a.slot);
    free(a.key);
    free(a.start);
    return a.out;
}

void lathe_layers_free(lathe_layers *layers) {
    free(layers->layer);
    free(layers->across);
    free(layers->first_bend);
}
