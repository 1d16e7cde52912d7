/* Scores of a classifier. Labels are class numbers from 0; a row whose true label is negative
 * (unknown) does not count. With no rows to count, a score is NaN. */
#ifndef LATHE_LEARN_METRICS_H
#define LATHE_LEARN_METRICS_H

#include <stdint.h>

double lathe_accuracy(const int64_t *truth, const int64_t *predicted, int64_t count);
/* The mean recall of the classes that occur in `truth`. */
double lathe_balanced_accuracy(const int64_t *truth, const int64_t *predicted, int64_t count,
                               int64_t classes);

/* AUROC: the chance that a score of `high` exceeds one of `low`, a tie counting half. Sorts both.
 */
double lathe_auc(double *low, int64_t low_count, double *high, int64_t high_count);

#endif
