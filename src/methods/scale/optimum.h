/* The model that is cheapest over its life: minimise 6ND + 2NS subject to L(N, D) = loss.
 *
 * S is the lifetime demand in inference tokens. At the optimum
 *
 *     alpha A / N^alpha = (1 + S / 3D) beta B / D^beta,
 *
 * which gives N for any D. Along that path the loss falls and the cost rises with D, so a loss and
 * a budget each take one search in D. With S = 0 the path is the Chinchilla frontier.
 *
 * Dollars are the same problem: weigh S by what an inference FLOP costs against a training FLOP,
 * and multiply the total by the price of a training FLOP. */
#ifndef LATHE_METHODS_SCALE_OPTIMUM_H
#define LATHE_METHODS_SCALE_OPTIMUM_H

#include "methods/scale/law.h"

typedef struct {
    double params, tokens;
} lathe_scale_model;

typedef enum {
    LATHE_SCALE_BY_LOSS,
    LATHE_SCALE_BY_FRONTIER_PARAMS, /* as good as the frontier's model of this size */
    LATHE_SCALE_BY_FRONTIER_TOKENS,
    LATHE_SCALE_BY_COMPUTE, /* ... or of these training FLOPs */
    LATHE_SCALE_BY_MODEL,   /* as good as `target` parameters trained on `target_tokens` */
    LATHE_SCALE_BY_BUDGET,  /* the least loss for this lifetime total */
    LATHE_SCALE_TARGET_KINDS,
} lathe_scale_target;

typedef struct {
    lathe_scale_target by;
    double target, target_tokens;
    double demand;     /* S */
    double flop_price; /* of training, in the unit of totals: 1 when they are FLOPs */
    double max_tokens; /* may be infinite */
} lathe_scale_goal;

typedef struct {
    double loss;
    lathe_scale_model base, best; /* the least training cost, cap aside; the least lifetime cost */
    double base_total, best_total, ratio;
    double breakeven; /* the S at which `best` has repaid its extra training; NaN if never */
    bool data_limited;
} lathe_scale_plan;

/* Refuses a target that is "unreachable". `error` may be NULL. */
bool lathe_scale_solve(const lathe_scale_law *law, const lathe_scale_goal *goal,
                       lathe_scale_plan *plan, lathe_error *error);

double lathe_scale_total(const lathe_scale_goal *goal, lathe_scale_model model);
/* The tokens with which a model of this size reaches `loss`; infinite if it never does. */
double lathe_scale_tokens_for(const lathe_scale_law *law, double loss, double params);

typedef struct {
    lathe_scale_span params, tokens; /* 95% of the optima, if any draw reaches the target */
    size_t reached;
} lathe_scale_spread;

/* Solves the same goal under each of a law's draws. */
lathe_scale_spread lathe_scale_solve_draws(const lathe_scale_evidence *evidence,
                                           const lathe_scale_goal *goal);

#endif
