/* From scores to a mask: the lowest go, and on a tie the lower index. */
#ifndef LATHE_METHODS_PRUNE_MASK_H
#define LATHE_METHODS_PRUNE_MASK_H

#include "run/config.h"

typedef struct {
    double sparsity;
    bool whole_matrix; /* weights compete across the matrix, and not within each row */
    int keep, of;      /* an N:M pattern, which overrides both; `of` is 0 for none */
} lathe_prune_rule;

/* Sets `keep` and `of` from "2:4"; "none" and NULL give no pattern. */
bool lathe_prune_pattern_parse(lathe_prune_rule *rule, const char *text, lathe_error *error);
/* From the keys sparsity, pattern and group. `metric` decides an unset group. */
bool lathe_prune_rule_read(lathe_prune_rule *rule, const lathe_config *config, const char *metric,
                           lathe_error *error);
/* Refuses a matrix whose inputs the pattern does not divide. */
bool lathe_prune_rule_fits(const lathe_prune_rule *rule, const char *matrix, int64_t columns,
                           lathe_error *error);

/* floor(count * sparsity), safe from rounding. */
int64_t lathe_prune_share(int64_t count, double sparsity);
bool lathe_prune_all_finite(const float *scores, int64_t count);
/* removed[i] = 1 for the `wanted` lowest of `count` scores, and 0 for the others. */
void lathe_prune_lowest(const float *scores, int64_t count, int64_t wanted, uint8_t *removed);
/* The same under a rule that fits, for a matrix [rows, columns]. */
void lathe_prune_choose(const lathe_prune_rule *rule, const float *scores, int64_t rows,
                        int64_t columns, uint8_t *removed);

#endif
