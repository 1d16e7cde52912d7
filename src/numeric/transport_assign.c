/* Jonker and Volgenant's method: each source in turn reaches a free target by Dijkstra's search
 * over reduced costs, and the targets on the way change hands. */
#include "numeric/transport.h"

#include "base/memory.h"

#include <math.h>

typedef struct {
    int64_t n;
    const double *cost;
    double *price, *distance; /* of each target */
    int64_t *owner, *via;     /* of each target: its source or -1, and who reached it best */
    int64_t *open;            /* targets; those that the search has settled move to the end */
} search;

/* Returns the free target that is nearest to `start`, and lowers the prices of the nearer ones. */
static int64_t reach_free_target(search *s, int64_t start) {
    for (int64_t j = 0; j < s->n; j++) {
        s->open[j] = j;
        s->distance[j] = INFINITY;
        s->via[j] = start;
    }
    int64_t left = s->n, target = 0;
    double offset = 0;
    for (int64_t source = start; source >= 0;) {
        const double *cost = s->cost + source * s->n;
        int64_t nearest = 0;
        double least = INFINITY;
        for (int64_t k = 0; k < left; k++) {
            int64_t j = s->open[k];
            double distance = offset + cost[j] - s->price[j];
            if (distance < s->distance[j]) {
                s->distance[j] = distance;
                s->via[j] = source;
            }
            if (s->distance[j] < least) {
                least = s->distance[j];
                nearest = k;
            }
        }
        target = s->open[nearest];
        s->open[nearest] = s->open[--left];
        s->open[left] = target;
        source = s->owner[target];
        if (source >= 0)
            offset = least - s->cost[source * s->n + target] + s->price[target];
    }
    for (int64_t k = left + 1; k < s->n; k++)
        s->price[s->open[k]] += s->distance[s->open[k]] - s->distance[target];
    return target;
}

/* Prices each target at its cheapest source, who takes it if still free. */
static void match_greedily(search *s, int64_t *match) {
    for (int64_t i = 0; i < s->n; i++)
        match[i] = -1;
    for (int64_t j = 0; j < s->n; j++) {
        int64_t best = 0;
        for (int64_t i = 1; i < s->n; i++)
            best = s->cost[i * s->n + j] < s->cost[best * s->n + j] ? i : best;
        s->price[j] = s->cost[best * s->n + j];
        s->owner[j] = match[best] < 0 ? best : -1;
        if (match[best] < 0)
            match[best] = j;
    }
}

double lathe_assign(int64_t n, const double *cost, int64_t *match) {
    double *numbers = lathe_alloc(2 * (size_t)n + 1, sizeof *numbers), total = 0;
    int64_t *indices = lathe_alloc(3 * (size_t)n + 1, sizeof *indices);
    search s = {n, cost, numbers, numbers + n, indices, indices + n, indices + 2 * n};
    match_greedily(&s, match);
    for (int64_t start = 0; start < n; start++) {
        if (match[start] >= 0)
            continue;
        for (int64_t target = reach_free_target(&s, start); target >= 0;) {
            int64_t source = s.via[target], given_up = match[source];
            s.owner[target] = source;
            match[source] = target;
            target = given_up;
        }
    }
    for (int64_t i = 0; i < n; i++)
        total += cost[i * n + match[i]];
    free(numbers);
    free(indices);
    return total;
}
