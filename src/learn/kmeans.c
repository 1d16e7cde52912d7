#include "learn/kmeans.h"

#include "learn/farthest.h"
#include "numeric/linalg.h"
#include "tensor/op.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 25, BLOCK = 256 };

typedef struct {
    const double *points;
    int64_t count, width, k;
    double *centres;
} clustering;

/* Each centre is a point, drawn in proportion to its squared distance from those before it. */
static void scatter(lathe_context *context, const clustering *all, lathe_rng *rng) {
    double *gaps = lathe_scratch(context, all->count, sizeof *gaps), total = 0;
    for (int64_t c = 0; c < all->k && lathe_ok(context); c++) {
        int64_t pick = total > 0 ? 0 : (int64_t)lathe_rng_below(rng, (uint64_t)all->count);
        double left = total * lathe_rng_uniform(rng);
        while (total > 0 && pick + 1 < all->count && (left -= gaps[pick]) > 0)
            pick++;
        double *centre = all->centres + c * all->width;
        memcpy(centre, all->points + pick * all->width, (size_t)all->width * sizeof *centre);
        total = 0;
        for (int64_t i = 0; i < all->count; i++) {
            double gap = lathe_squared_gap(all->points + i * all->width, centre, all->width);
            total += gaps[i] = c ? fmin(gaps[i], gap) : gap;
        }
    }
}

/* Returns whether any point changed its centre. `gaps` holds BLOCK x k numbers. */
static bool assign(const clustering *all, double *gaps, int64_t *nearest) {
    bool changed = false;
    for (int64_t i = 0; i < all->count; i++) {
        if (i % BLOCK == 0)
            lathe_squared_distances(all->count - i < BLOCK ? all->count - i : BLOCK,
                                    all->points + i * all->width, all->k, all->centres, all->width,
                                    gaps);
        const double *own = gaps + i % BLOCK * all->k;
        int64_t best = 0;
        for (int64_t c = 1; c < all->k; c++)
            best = own[c] < own[best] ? c : best;
        changed |= nearest[i] != best;
        nearest[i] = best;
    }
    return changed;
}

/* A running mean, so that a centre without points stays where it is. */
static void recentre(const clustering *all, const int64_t *nearest, double *sizes) {
    memset(sizes, 0, (size_t)all->k * sizeof *sizes);
    for (int64_t i = 0; i < all->count; i++) {
        double *centre = all->centres + nearest[i] * all->width, share = 1 / ++sizes[nearest[i]];
        for (int64_t j = 0; j < all->width; j++)
            centre[j] = (1 - share) * centre[j] + share * all->points[i * all->width + j];
    }
}

bool lathe_kmeans(lathe_context *context, const double *points, int64_t count, int64_t width,
                  int64_t k, lathe_rng *rng, double *centres) {
    clustering all = {points, count, width, k, centres};
    lathe_arena_mark scope = lathe_scope_open(context);
    double *work = lathe_scratch(context, BLOCK * k, sizeof *work);
    int64_t *nearest = lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(count), -1)->data;
    scatter(context, &all, rng);
    for (int round = 0;
         k > 0 && round < MOST_ROUNDS && lathe_ok(context) && assign(&all, work, nearest); round++)
        recentre(&all, nearest, work);
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}
