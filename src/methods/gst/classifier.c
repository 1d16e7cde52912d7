#include "methods/gst/classifier.h"

#include "base/pool.h"
#include "learn/svm.h"
#include "numeric/order.h"
#include "tensor/kernels.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_COSTS = 4 };
static const double multiples[] = {1, 2, 5};
static const double quick_costs[] = {1, 10, 100}, full_costs[MOST_COSTS] = {0.01, 0.1, 1, 10};

/* The rows that have a label, or those that have none. */
static lathe_rows rows_with(const lathe_gst_classifier *classifier, bool labelled) {
    lathe_rows rows = {lathe_alloc((size_t)classifier->count, sizeof(int64_t)), 0};
    for (int64_t i = 0; i < classifier->count; i++)
        if ((classifier->labels[i] >= 0) == labelled)
            rows.items[rows.count++] = i;
    return rows;
}

/* Holds out that share of each class, to the nearest item, but never a whole class. */
static void hold_out(lathe_split_rows *split, const lathe_gst_classifier *classifier,
                     lathe_rows rows, double fraction, uint64_t seed) {
    int64_t *left = lathe_alloc(2 * classifier->classes.count, sizeof *left);
    int64_t *wanted = left + classifier->classes.count;
    for (int64_t i = 0; i < rows.count; i++)
        left[classifier->labels[rows.items[i]]]++;
    for (size_t c = 0; c < classifier->classes.count; c++)
        wanted[c] = (int64_t)fmin(round(fraction * (double)left[c]), (double)left[c] - 1);
    *split = (lathe_split_rows){{lathe_alloc((size_t)rows.count, sizeof(int64_t)), 0},
                                {lathe_alloc((size_t)rows.count, sizeof(int64_t)), 0}};
    lathe_rng rng = lathe_rng_seeded(seed, "split");
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t c = classifier->labels[rows.items[i]];
        bool held = lathe_rng_below(&rng, (uint64_t)left[c]--) < (uint64_t)wanted[c];
        wanted[c] -= held;
        lathe_rows *side = held ? &split->test : &split->train;
        side->items[side->count++] = rows.items[i];
    }
    free(left);
}

static bool plan_fit(lathe_gst_classifier *classifier, int64_t index, const lathe_config *config,
                     lathe_error *error) {
    lathe_gst_fit *fit = &classifier->fits[index];
    lathe_key key = lathe_key_from_seed((uint64_t)lathe_config_int(config, "split_seed"));
    lathe_rng rng = lathe_rng_keyed(&key, "repeat", (uint64_t)index);
    uint64_t seed = lathe_rng_bits(&rng);
    double fraction = lathe_config_number(config, "test_fraction");
    lathe_rows rows = rows_with(classifier, true);
    if (index == classifier->repeats)
        fit->outer = (lathe_split_rows){rows_with(classifier, true), rows_with(classifier, false)};
    else if (classifier->groups)
        lathe_split_holdout(&fit->outer, rows, classifier->groups, fraction, seed, error);
    else
        hold_out(&fit->outer, classifier, rows, fraction, seed);
    free(rows.items);
    if (!fit->outer.test.count)
        return lathe_refuse(error,
                            "test_fraction: holds out none of the %" PRId64 " labelled items; "
                            "raise it, or label more of each class",
                            rows.count);
    for (int fold = 0; fold < LATHE_GST_FOLDS; fold++)
        if (!lathe_split_fold(&fit->inner[fold], fit->outer.train, classifier->labels,
                              classifier->groups, LATHE_GST_FOLDS, fold, seed, NULL))
            return lathe_refuse(error,
                                "test_fraction: leaves fewer than %d %s to cross-validate on",
                                LATHE_GST_FOLDS, classifier->groups ? "groups" : "items");
    return true;
}

/* An item without a group is a group of its own. */
static int64_t *find_groups(const lathe_gst_corpus *corpus) {
    int64_t *groups = lathe_alloc((size_t)corpus->count, sizeof *groups);
    lathe_strings names = lathe_gst_classes(&corpus->groups, groups);
    for (int64_t i = 0, next = (int64_t)names.count; i < corpus->count; i++)
        groups[i] = groups[i] < 0 ? next++ : groups[i];
    lathe_strings_free(&names);
    return groups;
}

bool lathe_gst_classifier_make(lathe_gst_classifier *classifier, const lathe_gst_corpus *corpus,
                               const lathe_config *config, lathe_error *error) {
    size_t count = (size_t)corpus->count;
    *classifier = (lathe_gst_classifier){
        .count = corpus->count,
        .labels = lathe_alloc(count, sizeof(int64_t)),
        .groups = lathe_config_has(config, "group_column") ? find_groups(corpus) : NULL,
        .repeats = lathe_config_int(config, "repeats"),
        .full_grid = lathe_config_is(config, "grid", "full"),
        .deciles = {NAN}};
    classifier->classes = lathe_gst_classes(&corpus->labels, classifier->labels);
    if (classifier->classes.count < 2)
        return lathe_refuse(error, "%s: a classifier needs two or more labels, and it has %zu",
                            lathe_config_has(config, "labels") ? "labels" : "data",
                            classifier->classes.count);
    classifier->fit_count = classifier->repeats;
    for (size_t i = 0; i < count; i++)
        if (classifier->labels[i] < 0)
            classifier->fit_count = classifier->repeats + 1;
    classifier->fits = lathe_alloc((size_t)classifier->fit_count, sizeof *classifier->fits);
    for (int64_t i = 0; i < classifier->fit_count; i++)
        if (!plan_fit(classifier, i, config, error))
            return false;
    classifier->kernel = lathe_alloc_data(count * count, sizeof(double), error);
    return classifier->kernel;
}

void lathe_gst_classifier_free(lathe_gst_classifier *classifier) {
    for (int64_t i = 0; i < classifier->fit_count; i++) {
        lathe_split_free(&classifier->fits[i].outer);
        for (int fold = 0; fold < LATHE_GST_FOLDS; fold++)
            lathe_split_free(&classifier->fits[i].inner[fold]);
    }
    lathe_strings_free(&classifier->classes);
    free(classifier->labels);
    free(classifier->groups);
    free(classifier->fits);
    free(classifier->kernel);
    *classifier = (lathe_gst_classifier){0};
}

int64_t lathe_gst_bandwidths(const lathe_gst_classifier *classifier) {
    return (classifier->full_grid ? 9 : 3) * (int64_t)LATHE_COUNT(multiples);
}

/* Distances of zero, between equal items, would make a bandwidth of zero, and are left out. */
static void find_deciles(lathe_gst_classifier *classifier, const lathe_gst_matrix *matrix,
                         lathe_rows rows) {
    double *sorted = classifier->kernel;
    size_t count = 0;
    for (int64_t i = 0; i < rows.count; i++)
        for (int64_t j = i + 1; j < rows.count; j++) {
            sorted[count] = lathe_gst_matrix_at(matrix, rows.items[i], rows.items[j]);
            count += sorted[count] > 0;
        }
    lathe_sort(sorted, count);
    for (size_t i = 0; i < LATHE_COUNT(classifier->deciles); i++)
        classifier->deciles[i] = count ? sorted[(i + 1) * count / 10] : 1;
}

static void fill_kernel(const lathe_gst_classifier *classifier, const lathe_gst_matrix *matrix,
                        int64_t bandwidth) {
    int64_t count = classifier->count, kinds = LATHE_COUNT(multiples), level = bandwidth / kinds;
    double scale = multiples[bandwidth % kinds] *
                   classifier->deciles[classifier->full_grid ? level : 4 * level];
    for (int64_t a = 0; a < count; a++)
        for (int64_t b = 0; b < count; b++)
            classifier->kernel[a * count + b] = -lathe_gst_matrix_at(matrix, a, b) / scale;
    lathe_kernels_of(LATHE_F64)->exp(count * count, classifier->kernel, classifier->kernel);
}

typedef struct {
    lathe_kernel_problem problem;
    const lathe_gst_fit *fit;
    const double *costs;
    int64_t right[MOST_COSTS][LATHE_GST_FOLDS];
} validation;

static void validate(void *context, int64_t index) {
    validation *v = context;
    int64_t cost = index / LATHE_GST_FOLDS, fold = index % LATHE_GST_FOLDS;
    const lathe_split_rows *split = &v->fit->inner[fold];
    int64_t *predicted = lathe_alloc((size_t)split->test.count, sizeof *predicted);
    lathe_svm_classify(&v->problem, split, v->costs[cost], predicted);
    for (int64_t i = 0; i < split->test.count; i++)
        v->right[cost][fold] += predicted[i] == v->problem.labels[split->test.items[i]];
    free(predicted);
}

void lathe_gst_try_bandwidth(lathe_context *context, lathe_gst_classifier *classifier,
                             const lathe_gst_matrix *matrix, int64_t fit, int64_t bandwidth,
                             double *score, int64_t *predicted) {
    const lathe_split_rows *outer = &classifier->fits[fit].outer;
    if (!bandwidth || isnan(classifier->deciles[0]))
        find_deciles(classifier, matrix, outer->train);
    fill_kernel(classifier, matrix, bandwidth);
    validation v = {.problem = {classifier->kernel, classifier->count, classifier->labels,
                                (int64_t)classifier->classes.count, 0, context->cancel},
                    .fit = &classifier->fits[fit],
                    .costs = classifier->full_grid ? full_costs : quick_costs};
    /* The folds take the shift of the whole training side, which is enough for any part of it. */
    v.problem.shift = lathe_kernel_shift(&v.problem, outer->train);
    int64_t costs = classifier->full_grid ? LATHE_COUNT(full_costs) : LATHE_COUNT(quick_costs);
    lathe_parallel(costs * LATHE_GST_FOLDS, validate, &v);
    int64_t chosen = -1;
    for (int64_t cost = 0; cost < costs; cost++) {
        int64_t right = 0;
        for (int fold = 0; fold < LATHE_GST_FOLDS; fold++)
            right += v.right[cost][fold];
        if ((double)right / (double)outer->train.count > *score) {
            *score = (double)right / (double)outer->train.count;
            chosen = cost;
        }
    }
    if (chosen >= 0)
        lathe_svm_classify(&v.problem, outer, v.costs[chosen], predicted);
    lathe_ok(context); /* a search that was cut short must not pass for done */
}
