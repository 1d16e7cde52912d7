#include "methods/scale/optimum.h"

#include "base/number.h"
#include "numeric/search.h"

#include <math.h>

static const double LARGEST = 1e100; /* of N and D; their product must not overflow */

typedef struct {
    const lathe_scale_law *law;
    const lathe_scale_goal *goal;
    double excess; /* L - E */
} path;

double lathe_scale_total(const lathe_scale_goal *goal, lathe_scale_model model) {
    return goal->flop_price * model.params * (6 * model.tokens + 2 * goal->demand);
}

/* The x at which coefficient / x^exponent is `term`. */
static double invert(double coefficient, double exponent, double term) {
    return term > 0 ? pow(coefficient / term, 1 / exponent) : INFINITY;
}

double lathe_scale_tokens_for(const lathe_scale_law *law, double loss, double params) {
    return invert(law->b, law->beta, loss - law->e - law->a * pow(params, -law->alpha));
}

static double token_term(const lathe_scale_law *law, double tokens) {
    return law->b * pow(tokens, -law->beta);
}

/* At the optimum, the law's term in N over its term in D. */
static double balance(const path *on, double tokens) {
    return on->law->beta / on->law->alpha * (1 + on->goal->demand / (3 * tokens));
}

static lathe_scale_model model_on(const path *on, double tokens) {
    double params_term = balance(on, tokens) * token_term(on->law, tokens);
    return (lathe_scale_model){invert(on->law->a, on->law->alpha, params_term), tokens};
}

static double over_loss(void *context, double tokens) {
    const path *on = context;
    return log((1 + balance(on, tokens)) * token_term(on->law, tokens) / on->excess);
}

static double over_budget(void *context, double tokens) {
    const path *on = context;
    return log(lathe_scale_total(on->goal, model_on(on, tokens)) / on->goal->target);
}

static lathe_scale_model search_path(path *on, lathe_curve f, double start) {
    lathe_crossing crossing = {
        f, on, 1 / LARGEST, LARGEST, start, 1e-13, .falling = f == over_loss};
    return model_on(on, lathe_find_crossing(&crossing));
}

static lathe_scale_model frontier(const lathe_scale_law *law, double excess) {
    double share = law->beta / (law->alpha + law->beta); /* of the excess, that N leaves */
    return (lathe_scale_model){invert(law->a, law->alpha, share * excess),
                               invert(law->b, law->beta, (1 - share) * excess)};
}

static double excess_of(const lathe_scale_law *law, lathe_scale_model model) {
    return law->a * pow(model.params, -law->alpha) + token_term(law, model.tokens);
}

/* L - E for a target other than a budget. Working with the excess keeps its digits near E. */
static double excess_wanted(const lathe_scale_law *law, const lathe_scale_goal *goal) {
    double alpha = law->alpha, beta = law->beta, params = goal->target;
    switch (goal->by) {
    case LATHE_SCALE_BY_LOSS:
        return goal->target - law->e;
    case LATHE_SCALE_BY_MODEL:
        return excess_of(law, (lathe_scale_model){params, goal->target_tokens});
    case LATHE_SCALE_BY_FRONTIER_TOKENS:
        return (1 + beta / alpha) * token_term(law, goal->target);
    case LATHE_SCALE_BY_COMPUTE:
        params = exp((log(alpha * law->a / (beta * law->b)) + beta * log(goal->target / 6)) /
                     (alpha + beta));
        break;
    default:
        break;
    }
    return (1 + alpha / beta) * law->a * pow(params, -alpha);
}

static void spend_budget(path *on, lathe_scale_plan *plan) {
    const lathe_scale_goal *goal = on->goal;
    plan->best = search_path(on, over_budget, sqrt(goal->target / goal->flop_price));
    plan->data_limited = plan->best.tokens > goal->max_tokens;
    if (plan->data_limited) {
        plan->best = (lathe_scale_model){1, goal->max_tokens};
        plan->best.params = goal->target / lathe_scale_total(goal, plan->best);
    }
    on->excess = excess_of(on->law, plan->best);
    plan->base = frontier(on->law, on->excess);
}

static bool reach_loss(path *on, lathe_scale_plan *plan, lathe_error *error) {
    const lathe_scale_law *law = on->law;
    double cap = on->goal->max_tokens, least = token_term(law, cap);
    on->excess = excess_wanted(law, on->goal);
    if (on->excess <= 0)
        return lathe_refuse(error, "a loss of %s is unreachable: this law never goes below E = %s",
                            lathe_format_short(law->e + on->excess, 6).text,
                            lathe_format_short(law->e, 6).text);
    if (on->excess <= least)
        return lathe_refuse(error,
                            "a loss of %s is unreachable within max_train_tokens: on %s tokens no "
                            "model goes below %s; it takes over %s",
                            lathe_format_short(law->e + on->excess, 5).text,
                            lathe_format_count(cap).text,
                            lathe_format_short(law->e + least, 5).text,
                            lathe_format_count(invert(law->b, law->beta, on->excess)).text);
    plan->best = plan->base = frontier(law, on->excess);
    if (on->goal->demand > 0)
        plan->best = search_path(on, over_loss, plan->base.tokens);
    plan->data_limited = plan->best.tokens > cap;
    if (plan->data_limited)
        plan->best = (lathe_scale_model){invert(law->a, law->alpha, on->excess - least), cap};
    return true;
}

static bool is_sensible(lathe_scale_model model) {
    return model.params >= 1 && model.params < LARGEST && model.tokens >= 1 &&
           model.tokens < LARGEST;
}

static double breakeven(const lathe_scale_plan *plan, double demand) {
    lathe_scale_model base = plan->base, best = plan->best;
    double saved = base.params - best.params;
    if (fabs(saved) <= 1e-6 * base.params) /* the quotient's limit, where it has no digits left */
        return plan->data_limited ? 0 : demand / 2;
    double extra = best.params * best.tokens - base.params * base.tokens;
    return saved > 0 ? 3 * extra / saved : NAN;
}

bool lathe_scale_solve(const lathe_scale_law *law, const lathe_scale_goal *goal,
                       lathe_scale_plan *plan, lathe_error *error) {
    path on = {law, goal, NAN};
    *plan = (lathe_scale_plan){0};
    if (!lathe_scale_law_falls(law))
        return lathe_refuse(error, "every target is unreachable: the law's loss does not fall");
    if (goal->by == LATHE_SCALE_BY_BUDGET)
        spend_budget(&on, plan);
    else if (!reach_loss(&on, plan, error))
        return false;
    plan->loss = goal->by == LATHE_SCALE_BY_LOSS ? goal->target : law->e + on.excess;
    plan->base_total = lathe_scale_total(goal, plan->base);
    plan->best_total = lathe_scale_total(goal, plan->best);
    plan->ratio = plan->best_total / plan->base_total;
    if (!is_sensible(plan->base) || !is_sensible(plan->best) || !isfinite(plan->ratio))
        return lathe_refuse(error, "the target is unreachable: by this law it takes under one "
                                   "parameter or token, or over 1e100");
    if (plan->base.tokens <= goal->max_tokens) /* then only rounding can put it above 1 */
        plan->ratio = fmin(plan->ratio, 1);
    plan->breakeven = breakeven(plan, goal->demand);
    return true;
}

lathe_scale_spread lathe_scale_solve_draws(const lathe_scale_evidence *evidence,
                                           const lathe_scale_goal *goal) {
    lathe_scale_spread spread = {0};
    if (!evidence->draw_count)
        return spread;
    double *params = lathe_alloc(2 * evidence->draw_count, sizeof *params);
    double *tokens = params + evidence->draw_count;
    for (size_t i = 0; i < evidence->draw_count; i++) {
        lathe_scale_plan plan;
        if (!lathe_scale_solve(&evidence->draws[i], goal, &plan, NULL))
            continue;
        params[spread.reached] = plan.best.params;
        tokens[spread.reached++] = plan.best.tokens;
    }
    if (spread.reached) {
        spread.params = lathe_scale_interval(params, spread.reached);
        spread.tokens = lathe_scale_interval(tokens, spread.reached);
    }
    free(params);
    return spread;
}
