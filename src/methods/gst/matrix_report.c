/* A matrix of distances as a picture and as files. */
#include "methods/gst/matrix.h"

#include "base/number.h"
#include "base/pool.h"
#include "io/npy_writer.h"
#include "methods/gst/tasks.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_TILES = 100, MOST_LISTED = 500, ROWS_AT_ONCE = 32 };

static char *tile_name(const lathe_gst_corpus *corpus, int64_t item) {
    const char *id = corpus->ids.words.items[item], *label = corpus->labels.items[item];
    return *label ? lathe_format("%s: %s", label, id) : lathe_copy(id);
}

void lathe_gst_show_matrix(lathe_run *run, const lathe_gst_matrix *matrix, int64_t rows,
                           const lathe_json *settings) {
    int64_t count = matrix->count, tiles = count < MOST_TILES ? count : MOST_TILES;
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "distances");
    view->value.label = lathe_gst_phi_label(settings);
    view->value.averaged = true; /* or the blocks of the classes drown in outliers */
    for (int64_t i = 0; i < tiles; i++) {
        lathe_strings_take(&view->rows,
                           tile_name(matrix->corpus, matrix->order[i * count / tiles]));
        lathe_strings_add(&view->columns, view->rows.items[i]);
    }
    double *values = lathe_view_grid(view);
    for (int64_t i = 0; i < tiles && (i * count / tiles < rows || rows >= count - 1); i++)
        for (int64_t j = i; j < tiles; j++)
            values[i * tiles + j] = values[j * tiles + i] = lathe_gst_matrix_at(
                matrix, matrix->order[i * count / tiles], matrix->order[j * count / tiles]);
    bool labelled = *matrix->corpus->labels.items[matrix->order[0]];
    const char *order = labelled ? "sorted by label" : "in the order of the file";
    view->caption = tiles < count ? lathe_format("%" PRId64 " of the %" PRId64 " measures, %s.",
                                                 tiles, count, order)
                                  : lathe_format("All %" PRId64 " measures, %s.", count, order);
    lathe_show(run, "matrix", view);
}

typedef struct {
    const lathe_gst_matrix *matrix;
    int64_t first;
    lathe_buffer text[ROWS_AT_ONCE];
} printing;

/* Millions of numbers take longer to print than to compute. Fifteen digits are more than the solver
 * gives, and come three times as fast as the shortest exact form. */
static void print_row(void *context, int64_t index) {
    printing *job = context;
    lathe_buffer line = job->text[index];
    lathe_buffer_truncate(&line, 0);
    locale_t before = uselocale(lathe_c_locale());
    for (int64_t b = 0; b < job->matrix->count; b++) {
        char cell[32];
        int length = snprintf(cell, sizeof cell, ",%.15g",
                              lathe_gst_matrix_at(job->matrix, job->first + index, b));
        lathe_buffer_bytes(&line, cell, (size_t)length);
    }
    uselocale(before);
    job->text[index] = line;
}

void lathe_gst_save_matrix_csv(lathe_run *run, const lathe_gst_matrix *matrix) {
    char *const *ids = matrix->corpus->ids.words.items;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "distances", NULL))
        return;
    lathe_csv_text(&csv, "id");
    for (int64_t b = 0; b < matrix->count; b++)
        lathe_csv_text(&csv, ids[b]);
    lathe_csv_end_row(&csv);
    printing job = {.matrix = matrix};
    for (; job.first < matrix->count && lathe_ok(lathe_run_context(run));
         job.first += ROWS_AT_ONCE) {
        int64_t left = matrix->count - job.first, rows = left < ROWS_AT_ONCE ? left : ROWS_AT_ONCE;
        lathe_parallel(rows, print_row, &job);
        for (int64_t i = 0; i < rows; i++) {
            lathe_csv_text(&csv, ids[job.first + i]);
            lathe_buffer_bytes(&csv.row, job.text[i].data, job.text[i].length);
            lathe_csv_end_row(&csv);
        }
    }
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        lathe_buffer_free(&job.text[i]);
    lathe_report_close(run, &csv);
}

void lathe_gst_save_matrix_npy(lathe_run *run, const lathe_gst_matrix *matrix) {
    if (!lathe_ok(lathe_run_context(run)))
        return;
    lathe_npy_writer *writer =
        lathe_npy_open(lathe_artifact(run, "distances_npy", "distances.npy"), lathe_run_error(run));
    lathe_npy_declare(writer, NULL,
                      (lathe_array){LATHE_F64, 2, {matrix->count, matrix->count}, NULL}, false);
    double *row = lathe_alloc((size_t)matrix->count, sizeof *row);
    for (int64_t a = 0; a < matrix->count; a++) {
        for (int64_t b = 0; b < matrix->count; b++)
            row[b] = lathe_gst_matrix_at(matrix, a, b);
        lathe_npy_add(writer, row, (size_t)matrix->count);
    }
    lathe_npy_commit(writer, lathe_run_error(run));
    free(row);
}

/* Fills `nearest` [most + 1] with measures as `v`. Of equals, the earlier in the file is first. */
static void find_nearest(const lathe_gst_matrix *matrix, int32_t a, int64_t most,
                         lathe_weighted_link *nearest) {
    for (int64_t i = 0; i < most; i++)
        nearest[i] = (lathe_weighted_link){a, a, INFINITY};
    for (int32_t b = 0; b < matrix->count; b++)
        if (b != a)
            lathe_keep_shortest(nearest, most,
                                (lathe_weighted_link){a, b, lathe_gst_matrix_at(matrix, a, b)});
}

static void list_neighbour(lathe_view *view, const lathe_gst_corpus *corpus,
                           lathe_weighted_link link) {
    lathe_json *row = lathe_view_add_row(view);
    for (int side = 0; side < 2; side++) {
        char *name = tile_name(corpus, side ? link.v : link.u);
        lathe_json_push(row, lathe_json_string(name));
        free(name);
    }
    lathe_json_push(row, lathe_json_number(link.weight));
}

void lathe_gst_report_neighbours(lathe_run *run, const lathe_gst_matrix *matrix, int64_t most) {
    const lathe_gst_corpus *corpus = matrix->corpus;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "neighbours",
                           "id,rank,neighbour,distance,label,neighbour_label"))
        return;
    lathe_view *view = lathe_table_view("nearest neighbours", "measure,nearest,distance");
    if (matrix->count > MOST_LISTED)
        view->caption = lathe_format("The first %d measures; neighbours.csv has all.", MOST_LISTED);
    most = most < matrix->count ? most : matrix->count - 1;
    lathe_weighted_link *nearest = lathe_alloc((size_t)most + 1, sizeof *nearest);
    for (int32_t a = 0; a < matrix->count; a++) {
        find_nearest(matrix, a, most, nearest);
        if (a < MOST_LISTED)
            list_neighbour(view, corpus, nearest[0]);
        for (int64_t i = 0; i < most; i++) {
            lathe_csv_text(&csv, corpus->ids.words.items[a]);
            lathe_csv_number(&csv, (double)i + 1);
            lathe_csv_text(&csv, corpus->ids.words.items[nearest[i].v]);
            lathe_csv_number(&csv, nearest[i].weight);
            lathe_csv_text(&csv, corpus->labels.items[a]);
            lathe_csv_text(&csv, corpus->labels.items[nearest[i].v]);
            lathe_csv_end_row(&csv);
        }
    }
    free(nearest);
    lathe_show(run, "neighbours", view);
    lathe_report_close(run, &csv);
}
