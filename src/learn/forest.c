/* The rows are sorted by each feature once. A node owns the same stretch of every feature's order,
 * and a split partitions each stretch stably, so no node sorts anything. */
#include "learn/forest.h"

#include "base/memory.h"
#include "numeric/order.h"

#include <math.h>
#include <string.h>

typedef struct {
    int64_t feature;    /* -1 for a leaf */
    double threshold;   /* rows at or below it go left */
    size_t left, right; /* in a leaf, `left` is where its numbers start in `leaves` */
} node;

struct lathe_forest {
    int64_t outputs;
    node *nodes;
    size_t *roots;
    double *leaves, *importances;
    size_t node_count, root_count, leaf_count;
};

typedef struct {
    lathe_forest *forest;
    const lathe_forest_options *options;
    lathe_rng *rng;
    int64_t rows, features, sample;
    const double *y;
    lathe_ranked *sorted, *order, *spare; /* features x rows, features x sample, and sample */
    int64_t *chosen, *candidates;         /* a flag for each row; a permutation of the features */
    double *total, *below; /* [outputs] the node's mean, and sums of deviations from it */
    double *n_log_n;       /* [sample + 1] for entropy */
    int64_t *classes;      /* [rows] likewise: where each row's 1 is */
} grower;

typedef struct {
    int64_t feature, count; /* so many rows go left */
    double gain;
} split;

static void try_feature(grower *g, int64_t feature, int64_t start, int64_t count, split *best) {
    int64_t outputs = g->forest->outputs;
    const lathe_ranked *order = g->order + feature * g->sample + start;
    memset(g->below, 0, (size_t)outputs * sizeof *g->below);
    for (int64_t left = 1; left < count; left++) {
        const double *y = g->y + order[left - 1].index * outputs;
        double squares = 0, pairs = (double)left * (double)(count - left);
        for (int64_t k = 0; k < outputs; k++) {
            g->below[k] += y[k] - g->total[k];
            squares += g->below[k] * g->below[k];
        }
        if (squares * (double)count > best->gain * pairs &&
            order[left - 1].value < order[left].value)
            *best = (split){feature, left, squares * (double)count / pairs};
    }
}

/* n times the entropy of counts c is n log n - sum c log c, and moving a row changes one count on
 * each side. */
static void try_entropy(grower *g, int64_t feature, int64_t start, int64_t count, split *best) {
    const lathe_ranked *order = g->order + feature * g->sample + start;
    const double *n_log_n = g->n_log_n;
    double moved = 0;
    memset(g->below, 0, (size_t)g->forest->outputs * sizeof *g->below);
    for (int64_t left = 1; left < count; left++) {
        int64_t k = g->classes[order[left - 1].index], below = (int64_t)g->below[k]++;
        int64_t above = (int64_t)(g->total[k] * (double)count + 0.5) - below;
        moved += n_log_n[below + 1] - n_log_n[below] + n_log_n[above - 1] - n_log_n[above];
        double gain = n_log_n[count] - n_log_n[left] - n_log_n[count - left] + moved;
        if (gain > best->gain && order[left - 1].value < order[left].value)
            *best = (split){feature, left, gain};
    }
}

static split find_split(grower *g, int64_t start, int64_t count) {
    split best = {.feature = -1};
    int64_t wanted = g->options->split_features;
    bool all = wanted < 1 || wanted >= g->features;
    bool entropy = g->options->entropy;
    for (int64_t k = 0; k < g->features && (all || k < wanted || (entropy && best.feature < 0));
         k++) {
        int64_t pick = all ? k : k + (int64_t)lathe_rng_below(g->rng, (uint64_t)(g->features - k));
        int64_t feature = g->candidates[pick];
        g->candidates[pick] = g->candidates[k];
        g->candidates[k] = feature;
        (entropy ? try_entropy : try_feature)(g, feature, start, count, &best);
    }
    return best;
}

static void partition(grower *g, split by, int64_t start, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        g->chosen[g->order[by.feature * g->sample + start + i].index] = i < by.count;
    for (int64_t feature = 0; feature < g->features; feature++) {
        lathe_ranked *order = g->order + feature * g->sample + start;
        int64_t left = 0, right = 0;
        for (int64_t i = 0; i < count; i++) { /* without a branch, which would be a coin toss */
            lathe_ranked item = order[i];
            order[left] = g->spare[right] = item;
            left += g->chosen[item.index];
            right += 1 - g->chosen[item.index];
        }
        memcpy(order + left, g->spare, (size_t)right * sizeof *order);
    }
}

/* Sets `total` to the mean target of a node's rows. False if they all have the same target. */
static bool average(grower *g, int64_t start, int64_t count) {
    int64_t outputs = g->forest->outputs;
    const double *first = g->y + g->order[start].index * outputs;
    bool mixed = false;
    for (int64_t k = 0; k < outputs; k++) {
        double sum = 0;
        for (int64_t i = start; i < start + count; i++) {
            double offset = g->y[g->order[i].index * outputs + k] - first[k];
            sum += offset;
            mixed = mixed || offset != 0;
        }
        g->total[k] = first[k] + sum / (double)count;
    }
    return mixed;
}

static size_t grow(grower *g, int64_t start, int64_t count, int64_t depth) {
    lathe_forest *forest = g->forest;
    bool mixed = average(g, start, count);
    split best = mixed && depth > 0 ? find_split(g, start, count) : (split){.feature = -1};
    node made = {.feature = best.feature, .left = forest->leaf_count};
    if (best.feature < 0) {
        for (int64_t k = 0; k < forest->outputs; k++)
            *LATHE_PUSH(forest->leaves, forest->leaf_count) = g->total[k];
    } else {
        const lathe_ranked *above = g->order + best.feature * g->sample + start + best.count;
        double middle = above[-1].value / 2 + above->value / 2;
        made.threshold = middle < above->value ? middle : above[-1].value;
        forest->importances[best.feature] += best.gain;
        partition(g, best, start, count);
        made.left = grow(g, start, best.count, depth - 1);
        made.right = grow(g, start + best.count, count - best.count, depth - 1);
    }
    *LATHE_PUSH(forest->nodes, forest->node_count) = made;
    return forest->node_count - 1;
}

/* Sets `chosen` to how often the next tree sees each row. */
static void draw_rows(grower *g) {
    if (g->options->bootstrap) {
        memset(g->chosen, 0, (size_t)g->rows * sizeof *g->chosen);
        for (int64_t i = 0; i < g->sample; i++)
            g->chosen[lathe_rng_below(g->rng, (uint64_t)g->rows)]++;
        return;
    }
    lathe_rng_permutation(g->rng, g->chosen, g->rows);
    for (int64_t i = 0; i < g->rows; i++)
        g->chosen[i] = g->chosen[i] < g->sample;
}

static void prepare_entropy(grower *g) {
    g->n_log_n = lathe_alloc((size_t)g->sample + 1, sizeof *g->n_log_n);
    g->classes = lathe_alloc((size_t)g->rows, sizeof *g->classes);
    for (int64_t n = 1; n <= g->sample; n++)
        g->n_log_n[n] = (double)n * log((double)n);
    for (int64_t i = 0; i < g->rows * g->forest->outputs; i++)
        if (g->y[i] > 0)
            g->classes[i / g->forest->outputs] = i % g->forest->outputs;
}

static void add_tree(grower *g) {
    draw_rows(g);
    lathe_ranked *next = g->order;
    for (int64_t i = 0; i < g->features * g->rows; i++)
        for (int64_t copy = 0; copy < g->chosen[g->sorted[i].index]; copy++)
            *next++ = g->sorted[i];
    size_t root = grow(g, 0, g->sample, g->options->depth);
    *LATHE_PUSH(g->forest->roots, g->forest->root_count) = root;
}

lathe_forest *lathe_forest_fit(int64_t rows, int64_t features, const double *x, int64_t outputs,
                               const double *y, const lathe_forest_options *options, lathe_rng *rng,
                               lathe_error *error) {
    if (rows < 1 || features < 1 || options->trees < 1)
        return lathe_refuse(error, "a forest needs a row, a feature and a tree at least"), NULL;
    int64_t sample = (int64_t)fmin(fmax(round(options->row_share * (double)rows), 1), (double)rows);
    grower g = {NULL, options, rng, rows, features, sample, .y = y};
    g.sorted = lathe_alloc_data((size_t)(features * (rows + sample) + sample), sizeof(lathe_ranked),
                                error);
    if (!g.sorted)
        return NULL;
    g.order = g.sorted + features * rows;
    g.spare = g.order + features * sample;
    g.chosen = lathe_alloc((size_t)(rows + features), sizeof *g.chosen);
    g.candidates = g.chosen + rows;
    g.total = lathe_alloc(2 * (size_t)outputs, sizeof *g.total);
    g.below = g.total + outputs;
    g.forest = LATHE_NEW(lathe_forest);
    g.forest->outputs = outputs;
    g.forest->importances = lathe_alloc((size_t)features, sizeof(double));
    for (int64_t feature = 0; feature < features; feature++) {
        g.candidates[feature] = feature;
        for (int64_t i = 0; i < rows; i++)
            g.sorted[feature * rows + i] = (lathe_ranked){x[i * features + feature], i};
        lathe_rank_rising(g.sorted + feature * rows, (size_t)rows);
    }
    if (options->entropy)
        prepare_entropy(&g);
    for (int64_t tree = 0; tree < options->trees; tree++)
        add_tree(&g);
    free(g.n_log_n);
    free(g.classes);
    free(g.sorted);
    free(g.chosen);
    free(g.total);
    return g.forest;
}

void lathe_forest_free(lathe_forest *forest) {
    if (!forest)
        return;
    free(forest->nodes);
    free(forest->roots);
    free(forest->leaves);
    free(forest->importances);
    free(forest);
}

void lathe_forest_predict(const lathe_forest *forest, const double *row, double *out) {
    memset(out, 0, (size_t)forest->outputs * sizeof *out);
    for (size_t tree = 0; tree < forest->root_count; tree++) {
        const node *at = &forest->nodes[forest->roots[tree]];
        while (at->feature >= 0)
            at = &forest->nodes[row[at->feature] <= at->threshold ? at->left : at->right];
        for (int64_t k = 0; k < forest->outputs; k++)
            out[k] += forest->leaves[at->left + (size_t)k] / (double)forest->root_count;
    }
}

const double *lathe_forest_importances(const lathe_forest *forest) {
    return forest->importances;
}
