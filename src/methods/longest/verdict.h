/* From a judge's reviews to win rates. */
#ifndef LATHE_LONGEST_VERDICT_H
#define LATHE_LONGEST_VERDICT_H

#include "base/random.h"

typedef struct {
    bool parsed;
    int sign;      /* +1 if a wins, 0 for a tie, -1 if it loses */
    bool flip;     /* each order had another winner */
    double margin; /* a's grade minus b's, averaged over the orders */
    double excess; /* a's characters minus b's */
} lathe_longest_outcome;

/* `review_ba` saw b first, and is NULL if only one order counts. */
lathe_longest_outcome lathe_longest_decide(const char *a, const char *b, const char *review_ab,
                                           const char *review_ba);

/* Rates are NaN if no pair was parsed. */
typedef struct {
    int64_t wins, ties, losses, unparsed, flips;
    double win_rate;
    /* P(a wins) = sigmoid(level + length_coef * tanh(excess / spread)) */
    double level, length_coef, spread, lc_win_rate;
} lathe_longest_verdict;

void lathe_longest_verdict_add(lathe_longest_verdict *verdict,
                               const lathe_longest_outcome *outcome);
lathe_longest_verdict lathe_longest_weigh(const lathe_longest_outcome *outcomes, size_t count);
double lathe_longest_fitted(const lathe_longest_verdict *verdict, double excess);
/* The central 95% of the win rates of resampled pairs. */
void lathe_longest_interval(const lathe_longest_outcome *outcomes, size_t count, lathe_rng *rng,
                            double interval[2]);

#endif
