#include "methods/tripod/sources.h"

#include "learn/categories.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_UNBINNED = 32, MOST_CLASSES = 1000 };

/* Classes. */

/* Equal values share the lowest of their ranks, and so a bin. Returns the number of classes. */
static int64_t cut_into_bins(lathe_context *context, const double *values, int64_t rows,
                             int64_t bins, int64_t *classes) {
    const lathe_ranked *sorted = lathe_tripod_sort(context, values, rows);
    int64_t count = 0, bin = -1;
    for (int64_t rank = 0; sorted && rank < rows; rank++) {
        if (!rank || (sorted[rank].value != sorted[rank - 1].value && bins * rank / rows > bin)) {
            bin = bins * rank / rows;
            count++;
        }
        classes[sorted[rank].index] = count - 1;
    }
    return count;
}

static int64_t classify(lathe_context *context, const lathe_column *column, lathe_rows rows,
                        int64_t bins, int64_t *classes, lathe_strings *notes) {
    int64_t count = 0;
    if (column->kind == LATHE_COLUMN_TEXT && column->cells) {
        lathe_strings categories = lathe_categories(column, rows, MOST_CLASSES);
        lathe_category_codes(column, rows, &categories, classes);
        lathe_note_lookalikes(&categories, column->name, notes);
        count = (int64_t)categories.count;
        lathe_strings_free(&categories);
        return count;
    }
    double *values = lathe_tripod_zeros(context, rows.count);
    for (int64_t i = 0; values && i < rows.count; i++)
        values[i] = column->numbers[rows.items[i]];
    const int64_t *numbers = lathe_tripod_number_values(context, values, rows.count, &count);
    if (count > MOST_UNBINNED && column->kind != LATHE_COLUMN_TEXT) {
        lathe_strings_take(notes, lathe_format("sources: '%s' has %" PRId64
                                               " values, so it is cut into %" PRId64 " bins",
                                               column->name, count, bins));
        return cut_into_bins(context, values, rows.count, bins, classes);
    }
    if (numbers)
        memcpy(classes, numbers, (size_t)rows.count * sizeof *classes);
    return count;
}

/* An `id` that repeats may well be a factor, such as which object is shown. */
static bool counts_rows(lathe_context *context, const lathe_table *table,
                        const lathe_column *column) {
    int64_t distinct = 0;
    if (column->kind != LATHE_COLUMN_TEXT && lathe_tripod_is_called_id(column))
        lathe_tripod_number_values(context, column->numbers, table->rows, &distinct);
    return distinct == table->rows;
}

static bool is_whole(const lathe_table *table, const lathe_column *column, lathe_rows rows,
                     lathe_error *error) {
    if (column->problem)
        return lathe_refuse(error, "%s", column->problem);
    for (int64_t i = 0; i < rows.count; i++)
        if (isnan(column->numbers[rows.items[i]]))
            return lathe_table_refuse(table, column, rows.items[i], error, "a value is missing");
    return true;
}

bool lathe_tripod_sources_of(lathe_context *context, lathe_tripod_sources *sources,
                             const lathe_table *table, const lathe_tripod_matching *matching,
                             int64_t bins, lathe_strings *notes) {
    lathe_error *error = &context->error;
    lathe_rows rows = lathe_tripod_match_rows(table, matching, notes, error);
    sources->rows = rows.count;
    sources->classes =
        lathe_alloc_data((size_t)(table->width * rows.count), sizeof(int64_t), error);
    for (int64_t j = 0; j < table->width && lathe_ok(context); j++) {
        const lathe_column *column = &table->columns[j];
        if (lathe_tripod_names_rows(column) || !is_whole(table, column, rows, error))
            continue;
        if (counts_rows(context, table, column)) {
            lathe_strings_take(
                notes, lathe_format("sources: dropped '%s', which numbers the rows", column->name));
            continue;
        }
        lathe_arena_mark scope = lathe_scope_open(context);
        int64_t count = classify(context, column, rows, bins,
                                 sources->classes + sources->names.count * rows.count, notes);
        lathe_scope_close(context, scope);
        bool labels_rows = column->kind == LATHE_COLUMN_TEXT && count > MOST_UNBINNED &&
                           (count > MOST_CLASSES || count > rows.count / 2);
        if (count < 2 || labels_rows)
            lathe_strings_take(
                notes, lathe_format("sources: dropped '%s', which %s", column->name,
                                    labels_rows ? "has too many different texts" : "is constant"));
        else
            lathe_strings_add(&sources->names, column->name);
    }
    free(rows.items);
    return lathe_ok(context);
}

void lathe_tripod_sources_free(lathe_tripod_sources *sources) {
    lathe_strings_free(&sources->names);
    free(sources->classes);
    *sources = (lathe_tripod_sources){0};
}

/* Samples. */

lathe_rows lathe_tripod_some_rows(lathe_context *context, int64_t count, int64_t most) {
    int64_t wanted = count < most ? count : most;
    lathe_rows rows = {lathe_scratch(context, wanted, sizeof(int64_t)), 0};
    lathe_rng rng = lathe_rng_seeded(0, "scored rows");
    for (int64_t i = 0; rows.items && rows.count < wanted; i++)
        if ((int64_t)lathe_rng_below(&rng, (uint64_t)(count - i)) < wanted - rows.count)
            rows.items[rows.count++] = i;
    return rows;
}

lathe_tensor *lathe_tripod_take_rows(lathe_context *context, lathe_tensor *x, lathe_rows rows) {
    return lathe_op_index_select(
        context, x, lathe_tensor_view(context, lathe_vector(LATHE_I64, rows.items, rows.count)), 0);
}

lathe_tripod_sample lathe_tripod_sample_of(lathe_context *context, lathe_tensor *z, bool discrete,
                                           const lathe_tripod_sources *sources, lathe_rows rows) {
    int64_t m = (int64_t)sources->names.count;
    lathe_tensor *columns = lathe_op_transpose(context, lathe_op_cast(context, z, LATHE_F64), 0, 1);
    int64_t *classes = lathe_scratch(context, m * rows.count + 1, sizeof *classes);
    if (!classes)
        return (lathe_tripod_sample){0};
    for (int64_t i = 0; i < m * rows.count; i++)
        classes[i] = sources->classes[i / rows.count * sources->rows + rows.items[i % rows.count]];
    return (lathe_tripod_sample){rows.count, z->shape[1], m, columns->data, classes, discrete};
}
