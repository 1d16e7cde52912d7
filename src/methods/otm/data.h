/* The table that a task works on, from the user's file or from a simulation, and the way back to a
 * file. Arrays are rows x d over the modelled columns, and live in the run's arena. */
#ifndef LATHE_METHODS_OTM_DATA_H
#define LATHE_METHODS_OTM_DATA_H

#include "io/table.h"
#include "methods/otm/simulate.h"
#include "run/run.h"

enum { LATHE_OTM_MOST_COLUMNS = 500 };

typedef struct {
    lathe_table *table; /* every column, as it was before any cell was hidden */
    int64_t rows, d;
    int64_t *place;      /* for each of the table's columns, its place among the modelled; or -1 */
    lathe_strings names; /* [d] */
    double *values;      /* in the user's units, with NaN in the gaps */
    double *complete;    /* the same with fewer gaps or none; NULL if it is not known */
    bool *truth;         /* d x d; NULL if it is not known */
    int64_t n_missing;

    /* From lathe_otm_data_scale, which also puts `complete` into the model's units. */
    bool logged;
    lathe_otm_moments *moments; /* [d] of the observed values, after the transform */
    double *scale;              /* [d] */
    double *x; /* (transformed - mean) / scale, with NaN in the gaps; a constant column is all 0 */
    double *complete_deviation; /* [d] in the model's units */
} lathe_otm_data;

/* Reads `data`, or simulates; a `repeat` has its own draws. It hides cells in a simulated table,
 * and in the user's if `hide`. Failures go to the run. Free it whatever the outcome. */
bool lathe_otm_data_load(lathe_otm_data *data, lathe_run *run, int64_t repeat, bool hide);
/* Reads `truth` and `complete`, refuses what cannot be modelled, and warns of what may mislead. */
bool lathe_otm_data_scale(lathe_otm_data *data, lathe_run *run);
void lathe_otm_data_free(lathe_otm_data *data);

/* Sets the d x d `edges` that the graph file of a key lists, passing over columns left out. */
bool lathe_otm_data_read_graph(const lathe_otm_data *data, lathe_run *run, const char *key,
                               bool *edges);

/* Over the gaps of every `stride`-th row, which are the rows of `filled`. NaN if none is known. */
double lathe_otm_rmse(const lathe_otm_data *data, const double *filled, int64_t stride);

/* Writes every column of the table, with its original text. With `holes`, the gaps of `values` are
 * left empty, or take their numbers from `filled` (in the model's units) if that is given. */
bool lathe_otm_data_write(const lathe_otm_data *data, bool holes, const double *filled,
                          const char *path, lathe_error *error);

#endif
