/* N-functions, and the distance that one makes of two measures' gaps on the edges of a tree:
 *
 *     GST = the least over k > 0 of F(k) = (1 + sum_e w_e Phi(k h_e)) / k
 *
 * where w_e is an edge's length, and h_e the difference in the mass at or below it. */
#ifndef LATHE_METHODS_GST_PHI_H
#define LATHE_METHODS_GST_PHI_H

#include "run/function.h"

#define LATHE_GST_PHI_NAMES "exp1,exp2,power,linear,lua"

typedef enum {
    LATHE_GST_EXP1,   /* e^t - t - 1 */
    LATHE_GST_EXP2,   /* e^(t^2) - 1 */
    LATHE_GST_POWER,  /* t^p (p-1)^(p-1) / p^p, which gives Sobolev transport of order p */
    LATHE_GST_LINEAR, /* t */
    LATHE_GST_LUA,
} lathe_gst_phi_kind;

/* Any thread may use a built-in one; a Lua one belongs to the thread that opened it. */
typedef struct {
    lathe_gst_phi_kind kind;
    double p;
    lathe_function *function;
    lathe_error *error; /* where the function's failures go; results are NaN from then on */
} lathe_gst_phi;

/* The edges on which two measures differ. Each array has room for every edge of the tree. */
typedef struct {
    int64_t count;
    int32_t *edge; /* named by its lower node */
    double *w, *h;
    double *t, *value; /* scratch */
    double *below;     /* scratch for each node, and all zero between uses */
    char padding[72];  /* threads write `count` at every pair, so they share no cache line */
} lathe_gst_gaps;

typedef struct {
    double distance;
    double k; /* where F is least; infinite for `linear`, and where there is no gap */
} lathe_gst_optimum;

lathe_gst_gaps lathe_gst_gaps_new(int32_t nodes);
void lathe_gst_gaps_free(lathe_gst_gaps *gaps);

/* Phi of each t, in place. An overflow is infinite. */
void lathe_gst_phi_apply(const lathe_gst_phi *phi, int64_t count, double *t);
/* Refuses a function that is not 0 at 0, increasing and convex on a grid. */
bool lathe_gst_phi_check(const lathe_gst_phi *phi);
/* The t at which Phi is 1. */
double lathe_gst_phi_unit(const lathe_gst_phi *phi);

/* F(k). It leaves each Phi(k h_e) in `gaps->value`. */
double lathe_gst_objective(const lathe_gst_phi *phi, const lathe_gst_gaps *gaps, double k);
lathe_gst_optimum lathe_gst_solve(const lathe_gst_phi *phi, const lathe_gst_gaps *gaps);
/* ST_p = (sum w h^p)^(1/p) */
double lathe_gst_sobolev(const lathe_gst_gaps *gaps, double p);

#endif
