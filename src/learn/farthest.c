#include "learn/farthest.h"

#include "base/memory.h"
#include "base/pool.h"

#include <math.h>

enum { CHUNK = 4096 };

/* Distances here are squared. */
typedef struct {
    const double *points, *newest;
    int64_t count, width;
    int32_t index;     /* of the newest centre */
    int32_t *cluster;  /* [count] */
    double *nearest;   /* [count] to its centre */
    double *between;   /* from each centre to the newest */
    int64_t *farthest; /* in each chunk */
} sweep;

static void sweep_chunk(void *context, int64_t chunk) {
    const sweep *s = context;
    int64_t farthest = chunk * CHUNK;
    for (int64_t i = chunk * CHUNK; i < s->count && i < (chunk + 1) * CHUNK; i++) {
        /* A centre that is twice as far from this point's centre as the point is cannot win. */
        if (s->between[s->cluster[i]] < 4 * s->nearest[i]) {
            double gap = lathe_squared_gap(s->points + i * s->width, s->newest, s->width);
            if (gap < s->nearest[i]) {
                s->nearest[i] = gap;
                s->cluster[i] = s->index;
            }
        }
        farthest = s->nearest[i] > s->nearest[farthest] ? i : farthest;
    }
    s->farthest[chunk] = farthest;
}

int32_t lathe_cluster_farthest(lathe_context *context, const double *points, int64_t count,
                               int64_t width, int32_t most, int32_t *cluster, double *radius) {
    int64_t chunks = (count + CHUNK - 1) / CHUNK, next = 0;
    int64_t *centres = lathe_alloc((size_t)most, sizeof *centres);
    sweep s = {.points = points,
               .count = count,
               .width = width,
               .cluster = cluster,
               .nearest = lathe_alloc((size_t)count, sizeof(double)),
               .between = lathe_alloc((size_t)most, sizeof(double)),
               .farthest = lathe_alloc((size_t)chunks, sizeof(int64_t))};
    for (int64_t i = 0; i < count; i++) {
        s.nearest[i] = INFINITY;
        cluster[i] = 0;
    }
    for (; count && s.index < most && s.nearest[next] > 0 && lathe_ok(context); s.index++) {
        s.newest = points + (centres[s.index] = next) * width;
        for (int32_t i = 0; i < s.index; i++)
            s.between[i] = lathe_squared_gap(points + centres[i] * width, s.newest, width);
        lathe_parallel(chunks, sweep_chunk, &s);
        next = s.farthest[0];
        for (int64_t chunk = 1; chunk < chunks; chunk++)
            next = s.nearest[s.farthest[chunk]] > s.nearest[next] ? s.farthest[chunk] : next;
        radius[s.index] = sqrt(s.nearest[next]);
    }
    free(centres);
    free(s.nearest);
    free(s.between);
    free(s.farthest);
    return s.index;
}
