/* Graph views for tests. */
#ifndef LATHE_TESTS_SAMPLE_GRAPHS_H
#define LATHE_TESTS_SAMPLE_GRAPHS_H

#include "run/view.h"

/* The signalling network of Sachs et al. (2005), with made-up weights: 11 nodes and 20 edges. If
 * `judged`, it is the truth, and the weights get some of it wrong. */
lathe_view *sample_signalling(bool judged);
/* Acyclic, with about `edges` edges of either sign. */
lathe_view *sample_random_graph(size_t nodes, size_t edges, uint64_t seed);
/* Cycles, names of every awkward sort, and weights that are not finite. */
lathe_view *sample_awkward_graph(void);

#endif
