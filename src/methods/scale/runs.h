/* A table of training runs: the size, tokens and final loss of each. */
#ifndef LATHE_METHODS_SCALE_RUNS_H
#define LATHE_METHODS_SCALE_RUNS_H

#include "io/table.h"

typedef struct {
    double params, tokens, loss;
    int64_t line; /* in its file */
} lathe_scale_run;

/* Starts as {0}; end with lathe_scale_runs_free, also after a failure. */
typedef struct {
    lathe_scale_run *items; /* grown with LATHE_PUSH */
    size_t count, skipped;
    char *name;          /* for titles; may be a user's text */
    lathe_strings notes; /* what was skipped or assumed */
} lathe_scale_runs;

/* The user's names for columns. NULL looks for the usual ones. */
typedef struct {
    const char *params, *tokens, *flops, *loss;
} lathe_scale_columns;

/* Reads a table or JSON records. "synthetic" gives 42 runs generated from the epoch law. */
bool lathe_scale_runs_read(lathe_scale_runs *runs, const char *path, lathe_scale_columns columns,
                           lathe_error *error);
void lathe_scale_runs_free(lathe_scale_runs *runs);

#endif
