#include "methods/prune/metric.h"

#include "methods/prune/leaves.h"

#include <math.h>

bool lathe_prune_metric_uses(const lathe_prune_metric *metric, lathe_formula_op leaf) {
    return !metric->sparsegpt && (metric->function || lathe_formula_uses(&metric->formula, leaf));
}

static void *take(lathe_context *context, int64_t count, size_t size) {
    return lathe_arena_alloc(&context->arena, (size_t)count, size, &context->error);
}

static const float *read_leaf(lathe_context *context, const char *folder, lathe_formula_op leaf,
                              const char *matrix, int64_t count) {
    float *values = take(context, count, sizeof *values);
    if (values)
        lathe_prune_leaf_read(folder, leaf, matrix, count, values, &context->error);
    return values;
}

static void score_by_function(lathe_context *context, lathe_function *function,
                              const lathe_prune_leaves *leaves, float *scores) {
    if (!leaves->g || !leaves->x) /* they did not fit in memory */
        return;
    int64_t n = leaves->columns;
    double *w = take(context, 3 * n, sizeof *w);
    for (int64_t i = 0; i < leaves->rows && lathe_ok(context); i++) {
        double *g = w + n, *x = g + n;
        for (int64_t j = 0; j < n; j++) {
            w[j] = fabsf(leaves->w[i * n + j]);
            g[j] = leaves->g[i * n + j];
            x[j] = leaves->x[j];
        }
        function->map(function, n, (const double *[]){w, g, x}, w, &context->error);
        for (int64_t j = 0; j < n; j++)
            scores[i * n + j] = (float)w[j];
    }
}

uint8_t *lathe_prune_metric_mask(lathe_context *context, const lathe_prune_metric *metric,
                                 const lathe_lm_weight *weight, const float *w,
                                 lathe_leaf_places places) {
    int64_t count = weight->out * weight->in;
    uint8_t *removed = take(context, count, 1);
    lathe_arena_mark scope = lathe_scope_open(context);
    float *scores = take(context, count, sizeof *scores);
    lathe_prune_leaves leaves = {weight->out, weight->in, w, NULL, places.x};
    if (lathe_prune_metric_uses(metric, LATHE_OP_G))
        leaves.g = read_leaf(context, places.g_folder, LATHE_OP_G, weight->name, count);
    if (lathe_prune_metric_uses(metric, LATHE_OP_X) && !leaves.x)
        leaves.x = read_leaf(context, places.x_folder, LATHE_OP_X, weight->name, weight->in);
    if (metric->function)
        score_by_function(context, metric->function, &leaves, scores);
    else
        lathe_formula_score(context, &metric->formula, &leaves, scores);
    bool usable = lathe_ok(context) && lathe_prune_all_finite(scores, count);
    if (usable)
        lathe_prune_choose(&metric->rule, scores, weight->out, weight->in, removed);
    lathe_scope_close(context, scope);
    return usable ? removed : NULL;
}

bool lathe_prune_refuse_scores(const lathe_lm_weight *weight, lathe_error *error) {
    return lathe_refuse(error, "metric: gives a score that is not finite in %s", weight->name);
}
