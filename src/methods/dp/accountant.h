/* What DP-SGD spends: plain functions from a course of training to epsilon.
 *
 * One step adds Gaussian noise of `sigma` clipping norms to a sum over a Poisson sample, which
 * holds each record with probability q. Neighbours differ by adding or removing one record. Every
 * function here that is called a bound errs only upwards; the order of phases does not matter. */
#ifndef LATHE_METHODS_DP_ACCOUNTANT_H
#define LATHE_METHODS_DP_ACCOUNTANT_H

#include "base/memory.h"

#include <stdatomic.h>

/* Past this many steps, round-off in composing them can no longer be bounded usefully. */
#define LATHE_DP_MAX_STEPS 1e12

typedef struct {
    double sigma, q, steps;
} lathe_dp_phase;

/* Starts as {0}; free(phases) releases it. */
typedef struct {
    lathe_dp_phase *phases;
    size_t count;
} lathe_dp_course;

/* Adds steps to the phase of the same sigma and q, or else as a new one. Returns that phase. */
lathe_dp_phase *lathe_dp_course_add(lathe_dp_course *course, lathe_dp_phase phase);
/* The phases that have steps. */
lathe_dp_course lathe_dp_course_copy(const lathe_dp_course *course);
double lathe_dp_course_steps(const lathe_dp_course *course);
double lathe_dp_course_epochs(const lathe_dp_course *course);
/* Rounds up, but not a quotient that is whole apart from round-off. */
double lathe_dp_whole(double quotient);

/* Gaussian DP (gaussian.c). */

/* The central-limit ESTIMATE. It may under-report, so nothing is ever calibrated by it. */
double lathe_dp_gdp(const lathe_dp_course *course, double delta);

/* Renyi DP (rdp.c). */

typedef struct {
    double epsilon, order;
} lathe_dp_renyi;

/* The Renyi divergence of the course at one order above 1. */
double lathe_dp_divergence(const lathe_dp_course *course, double order);
/* What turning a divergence into an epsilon adds to it. It may be negative. */
double lathe_dp_renyi_overhead(double order, double delta);
/* The bound at one order, which is what a Renyi filter keeps under its budget. */
double lathe_dp_rdp_at(const lathe_dp_course *course, double order, double delta);
/* The bound at the best order. */
lathe_dp_renyi lathe_dp_rdp(const lathe_dp_course *course, double delta);

/* The privacy loss distribution (pld.c), and all of them together. */

typedef struct {
    bool rough;                /* a coarser grid, for curves: quicker, looser and still a bound */
    const atomic_bool *cancel; /* may be NULL */
} lathe_dp_effort;

typedef struct {
    double epsilon; /* the bound of record: the lesser of the next two */
    double pld;
    lathe_dp_renyi rdp;
    double lower; /* the true epsilon is at least this */
} lathe_dp_bounds;

/* Fails only when cancelled or out of memory, and then leaves epsilon NaN. */
bool lathe_dp_account(const lathe_dp_course *course, double delta, lathe_dp_effort effort,
                      lathe_dp_bounds *bounds, lathe_error *error);

/* The paper's closed form (paper.c). */

enum {
    LATHE_DP_CONDITION_EPSILON,
    LATHE_DP_CONDITION_DELTA,
    LATHE_DP_CONDITION_EPOCHS,
    LATHE_DP_CONDITION_ROUNDS,
    LATHE_DP_CONDITIONS,
};

typedef struct {
    double epsilon; /* NaN where sigma^2 <= 2 */
    bool holds[LATHE_DP_CONDITIONS];
    bool valid; /* all of them hold, so epsilon is a guarantee */
    double least_epochs, max_batch;
} lathe_dp_paper;

extern const char *const lathe_dp_condition_names[LATHE_DP_CONDITIONS];

/* Where phases differ, it goes by the least sigma. */
lathe_dp_paper lathe_dp_paper_form(const lathe_dp_course *course, double n, double delta);
double lathe_dp_paper_sigma(double epsilon, double delta);
/* What a condition asks of this setting: "epsilon <= 0.5", "batch <= 450". The caller frees it. */
char *lathe_dp_paper_needs(const lathe_dp_paper *paper, int condition);

typedef struct {
    bool feasible;
    double sigma, epochs, batch, steps;
} lathe_dp_recipe;

/* The paper's plan for a budget: the fewest whole epochs, and then the largest batch. */
lathe_dp_recipe lathe_dp_paper_recipe(double n, double epsilon, double delta);

#endif
