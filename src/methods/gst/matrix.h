/* The distances between all measures, filled a row at a time in the order of their labels. Only the
 * upper triangle is stored. */
#ifndef LATHE_METHODS_GST_MATRIX_H
#define LATHE_METHODS_GST_MATRIX_H

#include "methods/gst/metric.h"
#include "run/run.h"

typedef struct {
    const lathe_gst_corpus *corpus;
    int64_t *order, *rank; /* [count] the measure at each row, and each measure's row */
    double *upper;         /* [pairs] row by row */
    int64_t count, pairs;
} lathe_gst_matrix;

/* States the run's need for that many triangles of doubles. */
bool lathe_gst_matrices_fit(lathe_run *run, const lathe_gst_corpus *corpus, int triangles);
/* Refuses fewer than two measures. Free it also after a failure. */
bool lathe_gst_matrix_make(lathe_gst_matrix *matrix, const lathe_gst_corpus *corpus,
                           lathe_error *error);
void lathe_gst_matrix_free(lathe_gst_matrix *matrix);

/* The pairs in the rows before this one. There are count - 1 rows. */
static inline int64_t lathe_gst_pairs_before(const lathe_gst_matrix *matrix, int64_t row) {
    return row * (2 * matrix->count - row - 1) / 2;
}

static inline double lathe_gst_matrix_at(const lathe_gst_matrix *matrix, int64_t a, int64_t b) {
    int64_t i = matrix->rank[a], j = matrix->rank[b], row = i < j ? i : j;
    return a == b ? 0 : matrix->upper[lathe_gst_pairs_before(matrix, row) + i + j - 2 * row - 1];
}

/* With GST, and with exact optimal transport. */
void lathe_gst_fill_row(lathe_context *context, lathe_gst_matrix *matrix,
                        const lathe_gst_metric *metric, int64_t row);
void lathe_gst_fill_row_exactly(lathe_context *context, lathe_gst_matrix *matrix,
                                const lathe_gst_metric *metric, int64_t row);

/* In matrix_report.c. Files list the measures in the order of the input. */

/* The view "matrix", with the first `rows` rows filled in. */
void lathe_gst_show_matrix(lathe_run *run, const lathe_gst_matrix *matrix, int64_t rows,
                           const lathe_json *settings);
void lathe_gst_save_matrix_csv(lathe_run *run, const lathe_gst_matrix *matrix);
void lathe_gst_save_matrix_npy(lathe_run *run, const lathe_gst_matrix *matrix);
/* neighbours.csv and the view of that name, with up to `most` for each measure. */
void lathe_gst_report_neighbours(lathe_run *run, const lathe_gst_matrix *matrix, int64_t most);

#endif
