/* What the key `metric` names: a formula, a user's Lua function of (w, g, x), or SparseGPT. */
#ifndef LATHE_METHODS_PRUNE_METRIC_H
#define LATHE_METHODS_PRUNE_METRIC_H

#include "methods/prune/formula.h"
#include "methods/prune/mask.h"
#include "nn/lm.h"
#include "run/function.h"

typedef struct {
    lathe_prune_rule rule;
    bool sparsegpt;
    double damp;
    lathe_function *function; /* or NULL */
    lathe_formula formula;    /* if it is neither of those */
} lathe_prune_metric;

bool lathe_prune_metric_uses(const lathe_prune_metric *metric, lathe_formula_op leaf);

/* Where a matrix's leaves come from. */
typedef struct {
    const char *g_folder, *x_folder;
    const float *x; /* in place of the folder's, unless NULL */
} lathe_leaf_places;

/* Scores the weights w [out, in] of a matrix, and gives 1 for each that goes, as a temporary. NULL
 * after a failure, and also, with no error, if a score is not finite. Not for SparseGPT. */
uint8_t *lathe_prune_metric_mask(lathe_context *context, const lathe_prune_metric *metric,
                                 const lathe_lm_weight *weight, const float *w,
                                 lathe_leaf_places places);
/* Refuses a metric whose scores for that matrix are not finite. */
bool lathe_prune_refuse_scores(const lathe_lm_weight *weight, lathe_error *error);

#endif
