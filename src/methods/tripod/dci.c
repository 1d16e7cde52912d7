/* DCI: disentanglement, completeness and informativeness, from a random forest for each source. */
#include "methods/tripod/scores.h"

#include "base/pool.h"
#include "learn/forest.h"
#include "tensor/op.h"

#include <math.h>

typedef struct {
    int64_t class_count;
    double *targets, *votes; /* one-hot [rows, class_count], and [class_count] */
    double accuracy;
    lathe_error error;
} source_forest;

/* Rows are shuffled, and the first `train` of them grow the trees. */
typedef struct {
    int64_t rows, train, latents;
    double *x; /* [rows, latents] */
    source_forest *sources;
    double *importance;
    const lathe_rng *rng;
} forests;

static double accuracy(const forests *all, const source_forest *source,
                       const lathe_forest *forest) {
    double right = 0;
    for (int64_t i = all->train; i < all->rows; i++) {
        lathe_forest_predict(forest, all->x + i * all->latents, source->votes);
        int64_t best = 0;
        for (int64_t k = 1; k < source->class_count; k++)
            best = source->votes[k] > source->votes[best] ? k : best;
        right += source->targets[i * source->class_count + best];
    }
    return right / (double)(all->rows - all->train);
}

static void fit_source(void *job, int64_t index) {
    const forests *all = job;
    source_forest *source = &all->sources[index];
    int64_t n = all->latents;
    lathe_rng rng = lathe_rng_split(all->rng, (uint64_t)index);
    lathe_forest_options options = {.trees = 100,
                                    .depth = 10,
                                    .row_share = 1,
                                    .split_features = (int64_t)sqrt((double)n),
                                    .bootstrap = true,
                                    .entropy = true};
    lathe_forest *forest = lathe_forest_fit(all->train, n, all->x, source->class_count,
                                            source->targets, &options, &rng, &source->error);
    if (!forest)
        return;
    const double *gains = lathe_forest_importances(forest);
    double total = 0;
    for (int64_t j = 0; j < n; j++)
        total += gains[j];
    for (int64_t j = 0; total > 0 && j < n; j++)
        all->importance[index * n + j] = gains[j] / total;
    source->accuracy = accuracy(all, source, forest);
    lathe_forest_free(forest);
}

/* 1 less the entropy, in base `count`, of the shares of so many numbers `stride` apart. */
static double focus(const double *numbers, int64_t count, int64_t stride, double *sum) {
    double entropy = *sum = 0;
    for (int64_t i = 0; i < count; i++)
        *sum += numbers[i * stride];
    for (int64_t i = 0; i < count; i++)
        if (numbers[i * stride] > 0)
            entropy -= numbers[i * stride] / *sum * log(numbers[i * stride] / *sum);
    return *sum > 0 ? 1 - (count > 1 ? entropy / log((double)count) : 0) : 0;
}

static bool lay_out(lathe_context *context, const lathe_tripod_sample *sample, lathe_rng *rng,
                    forests *all) {
    int64_t rows = sample->rows, n = sample->latents;
    int64_t *order = lathe_scratch(context, rows, sizeof *order);
    all->x = lathe_tripod_zeros(context, rows * n);
    if (!(all->sources = lathe_scratch(context, sample->sources, sizeof *all->sources)))
        return false;
    lathe_rng_permutation(rng, order, rows);
    for (int64_t i = 0; i < rows * n; i++)
        all->x[i] = sample->z[i % n * rows + order[i / n]];
    for (int64_t s = 0; s < sample->sources; s++) {
        const int64_t *classes = sample->classes + s * rows;
        source_forest *source = &all->sources[s];
        *source = (source_forest){0};
        source->votes = lathe_tripod_class_sizes(context, classes, rows, &source->class_count);
        source->targets = lathe_tripod_zeros(context, rows * source->class_count);
        for (int64_t i = 0; source->targets && i < rows; i++)
            source->targets[i * source->class_count + classes[order[i]]] = 1;
    }
    return lathe_ok(context);
}

bool lathe_tripod_score_dci(lathe_context *context, const lathe_tripod_sample *sample,
                            lathe_rng *rng, lathe_tripod_scores *scores) {
    int64_t m = sample->sources, n = sample->latents;
    scores->importance = lathe_tripod_zeros(context, m * n);
    lathe_arena_mark scope = lathe_scope_open(context);
    forests all = {sample->rows, sample->rows * 9 / 10, n, .importance = scores->importance,
                   .rng = rng};
    if (lay_out(context, sample, rng, &all)) {
        lathe_parallel(m, fit_source, &all);
        double sum, total = 0;
        scores->dci_d = scores->dci_c = scores->dci_i = 0;
        for (int64_t i = 0; i < m; i++) {
            if (all.sources[i].error.code)
                lathe_fail_from(&context->error, &all.sources[i].error);
            scores->dci_c += focus(all.importance + i * n, n, 1, &sum) / (double)m;
            scores->dci_i += all.sources[i].accuracy / (double)m;
            total += sum;
        }
        for (int64_t j = 0; total > 0 && j < n; j++) {
            double own = focus(all.importance + j, m, n, &sum);
            scores->dci_d += own * sum / total;
        }
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}
