/* The rule: score every expert of every layer, and keep the highest. It knows no model. */
#ifndef LATHE_METHODS_MOE_RULE_H
#define LATHE_METHODS_MOE_RULE_H

#include "base/random.h"
#include "io/json.h"

typedef enum {
    LATHE_MOE_NORM_CHANGE, /* delta = |r after| - |r before|, with its sign */
    LATHE_MOE_RANDOM,
    LATHE_MOE_ROUTER_NORM,
    LATHE_MOE_ROUTER_SHIFT,
    LATHE_MOE_WEIGHT_CHANGE,
    LATHE_MOE_REVERSE,
    LATHE_MOE_USAGE, /* the last two need data */
    LATHE_MOE_GATE,
    LATHE_MOE_SCORE_COUNT,
} lathe_moe_score;

#define LATHE_MOE_WEIGHT_SCORES "norm_change,random,router_norm,router_shift,weight_change,reverse"
#define LATHE_MOE_SCORES LATHE_MOE_WEIGHT_SCORES ",usage,gate"

const char *lathe_moe_score_name(lathe_moe_score score);
lathe_moe_score lathe_moe_score_named(const char *name); /* norm_change if it is unknown */

/* Each layer's experts fall into equal, consecutive groups, which are pruned alike. */
typedef struct {
    int layers, experts, groups;
} lathe_moe_shape;

static inline size_t lathe_moe_size(lathe_moe_shape shape) {
    return (size_t)shape.layers * (size_t)shape.experts;
}

typedef struct {
    lathe_moe_shape shape;
    double *values; /* [scores, layers, experts]; NaN where not measured */
} lathe_moe_scores;

lathe_moe_scores lathe_moe_scores_new(lathe_moe_shape shape); /* free its `values` */
double *lathe_moe_scores_of(const lathe_moe_scores *scores, lathe_moe_score score);
bool lathe_moe_scores_have(const lathe_moe_scores *scores, lathe_moe_score score);
/* Sets the four scores that come from a router vector, for expert `place` of [layers, experts]. */
void lathe_moe_score_router(lathe_moe_scores *scores, size_t place, const float *before,
                            const float *after, int64_t width);
void lathe_moe_score_randomly(lathe_moe_shape shape, lathe_rng rng, double *values);
/* The sum of (a - b)^2, all in double. `b` may be NULL. */
double lathe_moe_squares(const float *a, const float *b, int64_t count);

/* How much to remove, and where. */
typedef struct {
    int removed;        /* from each group */
    const char *layers; /* borrowed: "0,2", or "all" or NULL */
} lathe_moe_depth;

/* By the keys `ratio`, `keep` and `layers` among `values`. It leaves each group an expert. */
lathe_moe_depth lathe_moe_depth_of(const lathe_json *values, lathe_moe_shape shape);
/* Sets `kept` [layers, experts]. On a tie the lower index stays. */
void lathe_moe_cut(lathe_moe_shape shape, const double *values, lathe_moe_depth depth, bool *kept);
/* The cut that the keys ask for, `score` and `flip` included. */
void lathe_moe_cut_by_keys(const lathe_moe_scores *scores, const lathe_json *values, bool *kept);
/* Refuses keys that do not fit the shape; the functions above pass over such parts. */
bool lathe_moe_check_keys(const lathe_json *values, lathe_moe_shape shape, lathe_error *error);

/* Inverts the experts of a list such as "0:3,1:5" (LAYER:EXPERT), which may be NULL. */
void lathe_moe_flip(lathe_moe_shape shape, const char *list, bool *kept);
/* The experts that are in just one of two such lists. The caller frees it. */
char *lathe_moe_flips_join(const char *a, const char *b);

int lathe_moe_count_kept(const bool *kept, size_t count);
char *lathe_moe_kept_text(lathe_moe_shape shape, const bool *kept); /* "0,4;1,2"; free it */

#endif
