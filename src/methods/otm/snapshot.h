/* What the computed views need of a run: its weights and some rows of its completed table. The run
 * rewrites them in its folder as it trains, and anyone who looks reads them from there. */
#ifndef LATHE_METHODS_OTM_SNAPSHOT_H
#define LATHE_METHODS_OTM_SNAPSHOT_H

#include "base/text.h"

typedef struct {
    lathe_strings names;
    int64_t d, rows, stride; /* it has every stride-th row of the table */
    bool logged;
    double *weights;    /* d x d, with NaN for a forbidden edge */
    double *table;      /* rows x d, in the user's units after the transform */
    double *gaps;       /* rows x d: 1 where `table` is imputed */
    double *gap_shares; /* [d] of the whole table */
} lathe_otm_snapshot;

/* Allocates the arrays for the `d` and `rows` that are set. */
bool lathe_otm_snapshot_allocate(lathe_otm_snapshot *snapshot, lathe_error *error);
bool lathe_otm_snapshot_save(const lathe_otm_snapshot *snapshot, const char *dir,
                             lathe_error *error);
/* Checks the file, which may be damaged. Free the snapshot whatever the outcome. */
bool lathe_otm_snapshot_load(lathe_otm_snapshot *snapshot, const char *dir, lathe_error *error);
void lathe_otm_snapshot_free(lathe_otm_snapshot *snapshot);

#endif
