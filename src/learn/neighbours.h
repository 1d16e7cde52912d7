/* k nearest neighbours: an exact search by Euclidean distance, and the vote. */
#ifndef LATHE_LEARN_NEIGHBOURS_H
#define LATHE_LEARN_NEIGHBOURS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t width;
    const float *known, *queries; /* [known_count, width], [query_count, width] */
    int64_t known_count, query_count;
    int64_t k;                 /* at most the known rows that a query may have */
    bool leave_one_out;        /* query i is known row i, and is not its own neighbour */
    const atomic_bool *cancel; /* may be NULL; once raised, the remaining queries get row 0 */
} lathe_neighbour_search;

/* Fills both [query_count, k], nearest first. Of equal distances the earlier row comes first, and
 * no bit of a query's answer depends on another query. */
void lathe_neighbours_find(const lathe_neighbour_search *search, int64_t *nearest,
                           double *distances);
/* The commonest label of the k rows in `nearest`; of tied labels, that of the nearest row. `share`,
 * unless NULL, gets its share of the votes. */
int64_t lathe_neighbours_vote(const int64_t *labels, const int64_t *nearest, int64_t k,
                              double *share);

#endif
