/* A system's place in the matrix of performance and generality, and what holds it there.
 *
 * Domains weigh equally, and tasks equally within a domain, so that one heavily sampled domain
 * cannot carry a system. These rules are Lathe's way of making the paper's levels computable. */
#ifndef LATHE_METHODS_LEVELS_STANDING_H
#define LATHE_METHODS_LEVELS_STANDING_H

#include "base/number.h"
#include "base/random.h"
#include "methods/levels/benchmark.h"

typedef struct {
    double most;        /* a level is reached on "most" tasks when its share is above this */
    size_t min_domains; /* cognitive ones that must be measured before generality is shown */
} lathe_levels_criteria;

typedef struct {
    double at_least[LATHE_LEVELS_COUNT]; /* the weight at each level or above */
} lathe_levels_shares;

typedef struct {
    int narrow[LATHE_LEVELS_BOUNDS];  /* on the best task */
    int breadth[LATHE_LEVELS_BOUNDS]; /* on most tasks */
    int meta[LATHE_LEVELS_BOUNDS];    /* on most metacognitive tasks */
    int general[LATHE_LEVELS_BOUNDS]; /* the lower of those two, given enough domains */
    lathe_levels_shares shares, meta_shares;
    size_t domains; /* with a measured cognitive task */
    size_t unmeasured, meta_measured;
} lathe_levels_standing;

lathe_levels_standing lathe_levels_standing_of(const lathe_levels_benchmark *benchmark,
                                               size_t system, lathe_levels_criteria criteria);
/* The highest level whose share is above `most`, or is everything. */
int lathe_levels_reached(const lathe_levels_shares *shares, double most);
/* "Emerging AGI", "Expert Narrow AI", "ASI", "Below Emerging". */
lathe_label lathe_levels_label(int narrow, int general);

/* The shares in each of `count` resamples of the domains. They do not depend on the criteria, so
 * one set serves while those change. The caller frees them; NULL after a failure. */
lathe_levels_shares *lathe_levels_resample(const lathe_levels_benchmark *benchmark, size_t system,
                                           size_t count, lathe_rng rng, const atomic_bool *cancel,
                                           lathe_error *error);
/* The share of resamples that reach `level`. */
double lathe_levels_confidence(const lathe_levels_shares *resamples, size_t count, int level,
                               double most);

/* Sentences on what blocks the next level, the most pressing first. They hold the user's text. */
lathe_strings lathe_levels_gaps(const lathe_levels_benchmark *benchmark, size_t system,
                                lathe_levels_criteria criteria);
/* A sentence on the reference groups that are named and not skilled, or NULL if there are none. */
char *lathe_levels_population_warning(const lathe_levels_benchmark *benchmark);

#endif
