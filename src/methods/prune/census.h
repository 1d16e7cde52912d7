/* What a model's masks look like, counted from its weights: a weight is removed if it is zero. */
#ifndef LATHE_METHODS_PRUNE_CENSUS_H
#define LATHE_METHODS_PRUNE_CENSUS_H

#include "nn/lm.h"
#include "run/run.h"

/* In a run's folder: what the inspector measures for itself, and the census that it reads. */
#define LATHE_PRUNE_INSPECTOR_FOLDER "inspector"
#define LATHE_PRUNE_CENSUS_FILE LATHE_PRUNE_INSPECTOR_FOLDER "/census.json"

typedef struct {
    int64_t weights, zeros;
    int64_t dead_rows, dead_columns; /* all zero */
    int64_t nm_violations;           /* groups with more than N weights left */
    int64_t disagreements;           /* places that are zero in just one of the two models */
    double energy, energy_removed;   /* sums of the dense model's squared weights */
} lathe_prune_tally;

/* The three are one matrix in models of the same shape. */
typedef struct {
    const lathe_lm_weight *pruned;
    const lathe_lm_weight *dense, *against; /* may be NULL */
    int64_t keep, of;                       /* N:M, where M divides the width; 0 for none */
} lathe_prune_subject;

/* Reads a few rows at a time. */
lathe_prune_tally lathe_prune_count(const lathe_prune_subject *subject);

/* A new object with `sparsity`, `energy` if the dense weights are known, and `diff` if `compared`.
 */
lathe_json *lathe_prune_shares(const lathe_prune_tally *tally, bool compared);

/* Block matrices, counted through all blocks. */
const lathe_lm_weight *lathe_prune_nth_matrix(const lathe_lm *lm, int64_t index);
/* Opens a folder, and refuses one of another shape than `model`. */
lathe_lm *lathe_prune_open_like(const char *folder, const lathe_lm *model, lathe_error *error);
/* The same for the key `against`: NULL, with no error, if it is unset. A task calls it early, to
 * fail before it works. */
lathe_lm *lathe_prune_open_against(const lathe_config *config, const lathe_lm *model,
                                   lathe_error *error);

/* Counts every block matrix of `pruned`, under the run's keys `pattern` and `against`. `dense` may
 * be NULL; of it only the checkpoint's weights are read, so it may be `pruned` itself with its
 * replacements. Takes no steps, and emits
 *   results    matrices, n_weights, zeros, sparsity, nm_violations, dead_rows, dead_columns, and
 *              with `against` mask_agreement
 *   artefact   `layers` (CSV)
 * and what the inspector's view of the whole model reads. */
bool lathe_prune_report_census(lathe_run *run, const lathe_lm *pruned, const lathe_lm *dense);

#endif
