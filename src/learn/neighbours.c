#include "learn/neighbours.h"

#include "base/memory.h"
#include "base/pool.h"
#include "tensor/kernels.h"

#include <math.h>

/* The queries of a block share each known row while it is in the cache. */
enum { BLOCK = 8 };

typedef struct {
    const lathe_neighbour_search *search;
    int64_t *nearest;
    double *distances;
} job;

/* The lists start as k infinite distances to row -1. */
static void offer(int64_t k, int64_t *nearest, double *distances, int64_t row, double distance) {
    for (int64_t at = k - 1; at >= 0 && (nearest[at] < 0 || distance < distances[at]); at--) {
        if (at + 1 < k) {
            nearest[at + 1] = nearest[at];
            distances[at + 1] = distances[at];
        }
        nearest[at] = row;
        distances[at] = distance;
    }
}

static void search_block(void *context, int64_t block) {
    const job *j = context;
    const lathe_neighbour_search *s = j->search;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t first = block * BLOCK, k = s->k;
    int64_t end = first + BLOCK < s->query_count ? first + BLOCK : s->query_count;
    float *gap = lathe_alloc((size_t)s->width, sizeof(float));
    for (int64_t i = first * k; i < end * k; i++) {
        j->nearest[i] = -1;
        j->distances[i] = INFINITY;
    }
    for (int64_t row = 0; row < s->known_count && !(s->cancel && *s->cancel); row++)
        for (int64_t q = first; q < end; q++) {
            if (s->leave_one_out && q == row)
                continue;
            f32->sub(s->width, s->queries + q * s->width, 1, s->known + row * s->width, 1, gap);
            offer(k, j->nearest + q * k, j->distances + q * k, row,
                  f32->sum_squares(s->width, gap));
        }
    for (int64_t i = first * k; i < end * k; i++) {
        j->nearest[i] = j->nearest[i] < 0 ? 0 : j->nearest[i];
        j->distances[i] = sqrt(j->distances[i]);
    }
    free(gap);
}

void lathe_neighbours_find(const lathe_neighbour_search *search, int64_t *nearest,
                           double *distances) {
    lathe_parallel((search->query_count + BLOCK - 1) / BLOCK, search_block,
                   &(job){search, nearest, distances});
}

int64_t lathe_neighbours_vote(const int64_t *labels, const int64_t *nearest, int64_t k,
                              double *share) {
    int64_t winner = -1, most = 0;
    for (int64_t i = 0; i < k; i++) {
        int64_t votes = 0;
        for (int64_t j = 0; j < k; j++)
            votes += labels[nearest[j]] == labels[nearest[i]];
        if (votes > most) {
            most = votes;
            winner = labels[nearest[i]];
        }
    }
    if (share)
        *share = (double)most / (double)k;
    return winner;
}
