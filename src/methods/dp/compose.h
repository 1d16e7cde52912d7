/* The sum of many steps' losses, by FFT, and the epsilon that it gives.
 *
 * Delta is a tail of that sum, and may be far below the FFT's round-off. So each step's mass at
 * grid point j is first multiplied by exp(tilt * j), which moves the bulk of the sum to where
 * epsilon will be; afterwards the tilt is undone exactly. The transform is circular. What wraps
 * around only adds mass, what lies above its window is added to delta, and so is a bound on the
 * round-off. */
#ifndef LATHE_METHODS_DP_COMPOSE_H
#define LATHE_METHODS_DP_COMPOSE_H

#include "methods/dp/loss.h"
#include "numeric/fft.h"

typedef struct {
    const lathe_dp_loss *losses;
    size_t count;
    double spacing, delta;
    double ceiling; /* epsilon is known to be at most this */
    /* P and Q of outcomes that the losses leave out, and whose loss is surely above the ceiling. */
    double jump_with, jump_without;
    /* lathe_dp_sum_aim fills these, in grid points where not said otherwise. */
    double tilt, cumulant;
    double bottom, top; /* the window: all but a negligible share of the tilted sum */
    double chernoff;    /* a bound on epsilon that needs no transform; not in grid points */
} lathe_dp_sum;

/* Memory that one sum hands to the next, since fresh pages cost more than the transform on them.
 * Starts as {0}. */
typedef struct {
    lathe_fft fft;
    double *masses;
    size_t count;
} lathe_dp_desk;

void lathe_dp_desk_free(lathe_dp_desk *desk);

void lathe_dp_sum_aim(lathe_dp_sum *sum);
/* `high` bounds the epsilon of the sum at its delta from above, and `low` bounds the one at
 * `lower_delta` from below. */
bool lathe_dp_sum_epsilon(const lathe_dp_sum *sum, double lower_delta, const atomic_bool *cancel,
                          lathe_dp_desk *desk, lathe_dp_span *epsilon, lathe_error *error);

#endif
