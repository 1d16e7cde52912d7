#include "methods/gst/matrix.h"

#include "base/pool.h"
#include "io/decode.h"
#include "methods/gst/baselines.h"
#include "run/need.h"

enum { BLOCK = 32 }; /* pairs that a thread takes at once */

/* A counting sort by label, with the unlabelled last. */
static void sort_by_label(lathe_gst_matrix *matrix) {
    lathe_strings classes = lathe_gst_classes(&matrix->corpus->labels, matrix->rank);
    int64_t *next = lathe_alloc(classes.count + 2, sizeof *next), *code = matrix->rank;
    for (int64_t i = 0; i < matrix->count; i++) {
        code[i] = code[i] < 0 ? (int64_t)classes.count : code[i];
        next[code[i] + 1]++;
    }
    for (size_t c = 0; c < classes.count; c++)
        next[c + 1] += next[c];
    for (int64_t i = 0; i < matrix->count; i++) {
        matrix->rank[i] = next[code[i]]++;
        matrix->order[matrix->rank[i]] = i;
    }
    lathe_strings_free(&classes);
    free(next);
}

bool lathe_gst_matrices_fit(lathe_run *run, const lathe_gst_corpus *corpus, int triangles) {
    double pairs = (double)corpus->count * (double)(corpus->count - 1) / 2;
    bool from_graph = lathe_config_has(lathe_run_config(run), "measures");
    return lathe_need(run, triangles * pairs * sizeof(double), from_graph ? "measures" : "data");
}

bool lathe_gst_matrix_make(lathe_gst_matrix *matrix, const lathe_gst_corpus *corpus,
                           lathe_error *error) {
    int64_t count = corpus->count;
    *matrix = (lathe_gst_matrix){.corpus = corpus,
                                 .order = lathe_alloc((size_t)count, sizeof(int64_t)),
                                 .rank = lathe_alloc((size_t)count, sizeof(int64_t)),
                                 .count = count,
                                 .pairs = count * (count - 1) / 2};
    if (count < 2)
        return lathe_refuse(error, "there is only one measure, '%.200s', and a distance needs two",
                            corpus->ids.words.items[0]);
    sort_by_label(matrix);
    matrix->upper = lathe_alloc_data((size_t)matrix->pairs, sizeof(double), error);
    return matrix->upper;
}

void lathe_gst_matrix_free(lathe_gst_matrix *matrix) {
    free(matrix->order);
    free(matrix->rank);
    free(matrix->upper);
    *matrix = (lathe_gst_matrix){0};
}

/* A distance does not depend on the lane that computes it, so lanes take what work is left. */
typedef struct {
    const lathe_gst_metric *metric;
    const lathe_gst_reach *reach; /* NULL for GST */
    const atomic_bool *cancel;
    const int64_t *others;
    int64_t item, count;
    double *out;
    atomic_int_fast64_t next;
} row_work;

static double exact_distance(const lathe_gst_reach *reach, int64_t other) {
    lathe_transport problem = lathe_gst_problem(reach, other);
    double distance = lathe_transport_exact(&problem, NULL);
    lathe_gst_problem_free(&problem);
    return distance;
}

static void work_in_lane(void *context, int64_t lane) {
    row_work *work = context;
    for (int64_t first; (first = atomic_fetch_add(&work->next, BLOCK)) < work->count &&
                        lathe_still_wanted(work->cancel, NULL);)
        for (int64_t i = first; i < first + BLOCK && i < work->count; i++)
            work->out[i] = work->reach ? exact_distance(work->reach, work->others[i])
                                       : lathe_gst_distance(work->metric, (int)lane, work->item,
                                                            work->others[i]);
}

static void fill(lathe_context *context, lathe_gst_matrix *matrix, const lathe_gst_metric *metric,
                 int64_t row, const lathe_gst_reach *reach) {
    row_work work = {.metric = metric,
                     .reach = reach,
                     .cancel = context->cancel,
                     .others = matrix->order + row + 1,
                     .item = matrix->order[row],
                     .count = matrix->count - row - 1,
                     .out = matrix->upper + lathe_gst_pairs_before(matrix, row)};
    int lanes = reach ? lathe_thread_count() : metric->lanes;
    if (lanes == 1 || work.count <= BLOCK) /* so Lua stays on this thread */
        work_in_lane(&work, 0);
    else
        lathe_parallel(lanes, work_in_lane, &work);
    lathe_ok(context); /* a row that was cut short must not pass for done */
}

void lathe_gst_fill_row(lathe_context *context, lathe_gst_matrix *matrix,
                        const lathe_gst_metric *metric, int64_t row) {
    fill(context, matrix, metric, row, NULL);
}

void lathe_gst_fill_row_exactly(lathe_context *context, lathe_gst_matrix *matrix,
                                const lathe_gst_metric *metric, int64_t row) {
    lathe_gst_reach reach = lathe_gst_reach_from(context, metric, matrix->order[row]);
    if (lathe_ok(context))
        fill(context, matrix, metric, row, &reach);
    free(reach.lengths);
}
