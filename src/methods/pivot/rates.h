/* Shares of successes, as bars with their uncertainty. */
#ifndef LATHE_METHODS_PIVOT_RATES_H
#define LATHE_METHODS_PIVOT_RATES_H

#include "methods/pivot/session.h"

/* Of one variant. */
typedef struct {
    double trials, successes, calls;
    double cost, costed; /* the sum of errors or moves, and how many it is over */
} lathe_pivot_rate;

static inline lathe_array lathe_pivot_rates_array(lathe_pivot_rate *rates) {
    return lathe_vector(LATHE_F64, rates, LATHE_PIVOT_VARIANTS * sizeof *rates / sizeof(double));
}

/* Wilson's 95% interval. */
void lathe_pivot_rate_interval(const lathe_pivot_rate *rate, double *low, double *high);
/* A bar for each variant that has trials. */
lathe_view *lathe_pivot_rate_bars(const lathe_pivot_session *session, const lathe_pivot_rate *rates,
                                  const char *title, const char *measure);

#endif
