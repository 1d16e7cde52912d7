/* Undirected graphs with positive weights, and shortest paths in them. */
#ifndef LATHE_NUMERIC_PATHS_H
#define LATHE_NUMERIC_PATHS_H

#include <stdint.h>

typedef struct {
    int32_t u, v;
    double weight;
} lathe_weighted_link;

/* Adjacency lists. Node u's links are links[first[u]] up to links[first[u + 1]], by rising v, so
 * each edge is there twice. End with lathe_links_free. */
typedef struct {
    int32_t nodes;
    int64_t edges;
    int64_t *first;
    lathe_weighted_link *links;
} lathe_links;

/* An edge that is given twice, in either direction, keeps its least weight. Loops are left out. */
lathe_links lathe_links_of(int32_t nodes, const lathe_weighted_link *links, int64_t count);
void lathe_links_free(lathe_links *network);

/* Dijkstra's method. Fills `distance` [nodes], which is infinite where no path leads, and returns
 * how many nodes were reached. Unless they are NULL, `order` gets those nodes from near to far, and
 * `previous` the node before each on a shortest path. Any thread may call. */
int32_t lathe_shortest_paths(const lathe_links *network, int32_t source, double *distance,
                             int32_t *order, int32_t *previous);
/* Numbers the connected parts from 0 in `part` [nodes], and returns how many there are. */
int32_t lathe_links_parts(const lathe_links *network, int32_t *part);

/* Offers a link to the `most` shortest so far, which stay in order. `shortest` has room for one
 * more, and starts with infinite weights. */
static inline void lathe_keep_shortest(lathe_weighted_link *shortest, int64_t most,
                                       lathe_weighted_link link) {
    int64_t at = most;
    for (; at > 0 && link.weight < shortest[at - 1].weight; at--)
        shortest[at] = shortest[at - 1];
    shortest[at] = link;
}

#endif
