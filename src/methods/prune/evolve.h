/* The genetic search over formulas. It knows nothing of models: its caller gives each candidate's
 * fitness, of which lower is better. */
#ifndef LATHE_METHODS_PRUNE_EVOLVE_H
#define LATHE_METHODS_PRUNE_EVOLVE_H

#include "base/random.h"
#include "methods/prune/formula.h"

enum { LATHE_EVOLVE_DEEPEST = 6 };

typedef struct {
    int64_t top_k;
    double mutation;
    bool simplify;
} lathe_evolve_settings;

/* All of it is what a checkpoint keeps. Both arrays start empty. */
typedef struct {
    /* Every candidate in turn: {iteration, origin, formula, fitness, best, median}, where the last
     * two are the population's once it had joined. Callers may add members. */
    lathe_json *history;
    lathe_json *population; /* places in the history, the fittest first */
    int64_t duplicates;     /* children that had been seen before */
} lathe_evolution;

/* The candidate at a rank of the population, or NULL. */
const lathe_json *lathe_evolution_member(const lathe_evolution *evolution, size_t rank);
/* The first candidate that has this text under `key`, or NULL. */
const lathe_json *lathe_evolution_find(const lathe_evolution *evolution, const char *key,
                                       const char *text);
bool lathe_evolution_has_seen(const lathe_evolution *evolution, const lathe_formula *formula);

/* A tree of depth 2 to 4 that has not been seen. Unless it is `full`, branches may end early. */
void lathe_evolve_random(const lathe_evolution *evolution, const lathe_evolve_settings *settings,
                         bool full, lathe_rng *rng, lathe_formula *tree);
/* The next candidate, which has not been seen. Returns its origin: "crossover", "mutation" (after
 * a crossover), or "random" if the child was too deep or not new. */
const char *lathe_evolve_child(lathe_evolution *evolution, const lathe_evolve_settings *settings,
                               lathe_rng *rng, lathe_formula *child);
/* Adds a candidate, evicts the worst past `size`, and returns its entry in the history. A fitness
 * that is not finite counts as infinitely bad. */
lathe_json *lathe_evolution_admit(lathe_evolution *evolution, int64_t size,
                                  const lathe_formula *formula, double fitness, const char *origin,
                                  int64_t iteration);

#endif
