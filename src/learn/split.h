/* Splits of rows into a training side and a test side. A split depends on its seed, the rows and
 * their labels or groups, and on nothing else. */
#ifndef LATHE_LEARN_SPLIT_H
#define LATHE_LEARN_SPLIT_H

#include "base/memory.h"
#include "base/random.h"

/* Row numbers from 0, rising. free(items) releases them. */
typedef struct {
    int64_t *items;
    int64_t count;
} lathe_rows;

typedef struct {
    lathe_rows train, test;
} lathe_split_rows;

lathe_rows lathe_rows_range(int64_t first, int64_t count);
/* The place of the i-th of at most `most` rows that are spread over `count`, rising. It moves about
 * within its stretch, since a fixed stride would meet only one of two classes that take turns. */
int64_t lathe_spread_row(int64_t i, int64_t count, int64_t most);

/* `labels` and `groups` below are numbers from 0, indexed by row number; either may be NULL.
 *
 * Holds out exactly floor(fraction * rows) random rows. With groups it holds out whole groups, as
 * near to that size as they allow; it refuses if there is only one. */
bool lathe_split_holdout(lathe_split_rows *split, lathe_rows rows, const int64_t *groups,
                         double fraction, uint64_t seed, lathe_error *error);
/* Tests on fold `fold` of `folds`. Each class is spread evenly over the folds, as far as whole
 * groups allow. Refuses more folds than there are rows or groups. */
bool lathe_split_fold(lathe_split_rows *split, lathe_rows rows, const int64_t *labels,
                      const int64_t *groups, int folds, int fold, uint64_t seed,
                      lathe_error *error);
/* A hold-out in which each class gives its share, to within a row, and keeps at least one row. It
 * needs `labels`. */
void lathe_split_by_class(lathe_split_rows *split, lathe_rows rows, const int64_t *labels,
                          double fraction, lathe_rng rng);
void lathe_split_free(lathe_split_rows *split);

#endif
