/* Forests of regression trees. Each split most reduces the squared error, summed over the outputs,
 * and a prediction is the mean of the trees' leaves. To classify, give one-hot targets: the splits
 * are then those of Gini's impurity, and the predictions are the classes' shares. */
#ifndef LATHE_LEARN_FOREST_H
#define LATHE_LEARN_FOREST_H

#include "base/error.h"
#include "base/random.h"

typedef struct {
    int64_t trees, depth;
    double row_share;       /* each tree sees this share of the rows, drawn without replacement */
    int64_t split_features; /* drawn afresh for each split; 0 for all */
    bool bootstrap;         /* the rows are drawn with replacement */
    /* For one-hot targets: splits most reduce the entropy, and as in scikit-learn's classifier a
     * node draws more features while none of them splits it. */
    bool entropy;
} lathe_forest_options;

typedef struct lathe_forest lathe_forest;

/* x is rows x features and y rows x outputs, both finite. NULL after a failure. */
lathe_forest *lathe_forest_fit(int64_t rows, int64_t features, const double *x, int64_t outputs,
                               const double *y, const lathe_forest_options *options, lathe_rng *rng,
                               lathe_error *error);
void lathe_forest_free(lathe_forest *forest);

/* `out` gets a number for each output. */
void lathe_forest_predict(const lathe_forest *forest, const double *row, double *out);
/* [features] the squared error, or entropy, that each feature's splits removed. The forest owns it.
 */
const double *lathe_forest_importances(const lathe_forest *forest);

#endif
