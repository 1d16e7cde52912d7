/* An SVM on the kernel exp(-D / bandwidth), with the bandwidth and C chosen by cross-validation
 * inside the training rows. The search goes one bandwidth at a time, so that it can be a step. */
#ifndef LATHE_METHODS_GST_CLASSIFIER_H
#define LATHE_METHODS_GST_CLASSIFIER_H

#include "learn/split.h"
#include "methods/gst/matrix.h"

enum { LATHE_GST_FOLDS = 3 };

/* The rows of one fit, and the folds of its training side. */
typedef struct {
    lathe_split_rows outer, inner[LATHE_GST_FOLDS];
} lathe_gst_fit;

typedef struct {
    int64_t count, *labels, *groups; /* a label is -1 if it is blank; `groups` may be NULL */
    lathe_strings classes;
    lathe_gst_fit
        *fits; /* the repeats, then if some items have no label, all others against them */
    int64_t repeats, fit_count;
    bool full_grid;
    double *kernel;    /* [count, count] scratch */
    double deciles[9]; /* of the training distances of the present fit; NaN until they are known */
} lathe_gst_classifier;

/* From the keys repeats, test_fraction, split_seed, group_column and grid. Free it also after a
 * failure. */
bool lathe_gst_classifier_make(lathe_gst_classifier *classifier, const lathe_gst_corpus *corpus,
                               const lathe_config *config, lathe_error *error);
void lathe_gst_classifier_free(lathe_gst_classifier *classifier);

int64_t lathe_gst_bandwidths(const lathe_gst_classifier *classifier);
/* Cross-validates one bandwidth with every C; a fit's bandwidths come in order. If one beats
 * `*score`, raises that and fills `predicted` [test rows] from all the training rows. */
void lathe_gst_try_bandwidth(lathe_context *context, lathe_gst_classifier *classifier,
                             const lathe_gst_matrix *matrix, int64_t fit, int64_t bandwidth,
                             double *score, int64_t *predicted);

#endif
