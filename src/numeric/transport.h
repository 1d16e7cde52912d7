/* Optimal transport between two lists of masses: the cheapest plan P >= 0 whose rows sum to `from`
 * and whose columns sum to `to`. Costs and plans are row-major, sources x targets. Any thread may
 * call. */
#ifndef LATHE_NUMERIC_TRANSPORT_H
#define LATHE_NUMERIC_TRANSPORT_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    int64_t sources, targets;
    const double *from, *to;   /* masses >= 0 with equal sums; NULL for equal shares of 1 */
    const double *cost;        /* finite */
    const atomic_bool *cancel; /* may be NULL; once it is raised the answer is NaN */
} lathe_transport;

/* The least sum of P * cost, by the network simplex method. `plan` may be NULL. */
double lathe_transport_exact(const lathe_transport *problem, double *plan);

/* The plan that minimises sum(P * cost) + epsilon sum(P ln P), by Sinkhorn's iteration, kept in
 * range through the log domain. It ends when the plan's row sums are within `tolerance` of `from`
 * in total, or after `iterations`. Fills `plan`, and returns its sum of P * cost. */
double lathe_transport_sinkhorn(const lathe_transport *problem, double epsilon, int64_t iterations,
                                double tolerance, double *plan);

/* The special case of n sources and n targets with one unit each, by shortest augmenting paths.
 * Source i goes to match[i]. Returns the total cost; `match` is a permutation whatever the costs.
 */
double lathe_assign(int64_t n, const double *cost, int64_t *match);

/* Mass `index` of a problem's `from` or `to`. */
static inline double lathe_mass_at(const double *masses, int64_t count, int64_t index) {
    return masses ? masses[index] : 1 / (double)count;
}

#endif
