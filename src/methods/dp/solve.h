/* Inverting an accountant. Every answer is a setting that was itself measured and met the target,
 * so none rests on the accountant being exactly monotone. */
#ifndef LATHE_METHODS_DP_SOLVE_H
#define LATHE_METHODS_DP_SOLVE_H

#include "methods/dp/accountant.h"
#include "numeric/search.h"

/* One way to put a bound on a course. */
typedef struct {
    double delta;
    bool renyi;   /* by RDP alone; otherwise the bound of record */
    double order; /* with `renyi`: a filter's fixed order, or 0 for the best one */
    lathe_dp_effort effort;
    lathe_error *error;
} lathe_dp_meter;

/* NaN after a failure, which is then in the meter's error. */
double lathe_dp_measure(const lathe_dp_meter *meter, const lathe_dp_course *course);

/* The last x at which `search.f`, an epsilon, is within `target`; NaN if there is none. Unless x is
 * whole, epsilon must fall with it, and it is rounded up to six digits before it is measured: so
 * the answer can be written down without losing its guarantee. */
double lathe_dp_invert(lathe_crossing search, double target);

/* The search for a sigma, without its function: the range, and a start from the central limit. */
lathe_crossing lathe_dp_sigma_search(double q, double steps, double target, double delta);
/* The least sigma at which `steps` more steps, after `past`, stay within the target; or NaN. */
double lathe_dp_calibrate(const lathe_dp_meter *meter, const lathe_dp_course *past, double q,
                          double steps, double target);
/* How many of the steps of `next` can follow `past` within the target. */
double lathe_dp_affordable(const lathe_dp_meter *meter, const lathe_dp_course *past,
                           lathe_dp_phase next, double target);
/* The bound on `past` followed by `next`. */
double lathe_dp_measure_after(const lathe_dp_meter *meter, const lathe_dp_course *past,
                              lathe_dp_phase next);

#endif
