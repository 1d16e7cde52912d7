/* One step's privacy loss on a grid: what pld.c composes.
 *
 * With the record, a step's output is P = (1-q) N(0, s^2) + q N(1, s^2); without it, Q = N(0, s^2).
 * The loss ln(P/Q) at x is l(x) = ln(1 - q + q exp((2x - 1) / (2 s^2))), which rises with x. Each
 * cell of the grid gives its mass to its two ends, in the shares that keep both its P and its Q
 * ("connect the dots", Doroshenko et al. 2022). The real pair is a post-processing of that one, so
 * every epsilon that follows is a bound, and its error is of second order in the spacing. */
#ifndef LATHE_METHODS_DP_LOSS_H
#define LATHE_METHODS_DP_LOSS_H

#include "methods/dp/accountant.h"

/* mass[i] lies at the loss (first + i) * spacing. free(mass) releases it. */
typedef struct {
    double *mass;
    int64_t first, count;
    double steps;                       /* how often it is composed */
    double beyond_with, beyond_without; /* of a removal: P and Q above the last point */
} lathe_dp_loss;

typedef struct {
    double low, high;
} lathe_dp_span;

/* The losses outside of which lies a mass of at most `tail` on each side. */
lathe_dp_span lathe_dp_loss_span(lathe_dp_phase phase, double tail);
/* `removal` gets ln(P/Q) under P, and `addition` ln(Q/P) under Q. Both leave out what is beyond
 * `span`, so the caller adds that to delta. Free both whatever the outcome. */
bool lathe_dp_loss_make(lathe_dp_phase phase, lathe_dp_span span, double spacing,
                        lathe_dp_loss *removal, lathe_dp_loss *addition, lathe_error *error);
/* ln sum mass[i] exp(tilt * (first + i)) for one step. */
double lathe_dp_loss_cumulant(const lathe_dp_loss *loss, double tilt);

#endif
