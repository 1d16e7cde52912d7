#include "methods/tripod/sources.h"

#include "base/files.h"
#include "io/arrays.h"
#include "io/dictionary.h"
#include "learn/categories.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_UNBINNED = 32, MOST_CLASSES = 1000 };

/* Reading. */

static bool fill_column(lathe_table *table, int64_t index, const lathe_stored_array *stored,
                        lathe_error *error) {
    lathe_column *column = &table->columns[index];
    for (int64_t i = 0; i < table->rows; i++) {
        lathe_array_to_doubles(&stored->array, i * table->width + index, 1, &column->numbers[i]);
        if (!isfinite(column->numbers[i]))
            return lathe_refuse(
                error, "%s: row %" PRId64 ", column %" PRId64 " (from 0) is missing or not finite",
                table->path, i, index);
    }
    if (!stored->texts.count)
        return true;
    lathe_dictionary words = {0}; /* a text becomes its category's number, and is never binned */
    for (int64_t i = 0; i < table->rows; i++)
        column->numbers[i] =
            (double)lathe_dictionary_add(&words, stored->texts.items[(size_t)column->numbers[i]]);
    column->kind = LATHE_COLUMN_TEXT;
    lathe_dictionary_free(&words);
    return true;
}

static lathe_table *table_of_array(const lathe_stored_array *stored, const char *path,
                                   const char *prefix, lathe_error *error) {
    const lathe_array *array = &stored->array;
    if (array->rank < 1 || array->rank > 2 || !lathe_array_count(array))
        return lathe_refuse(error, "%s: '%s' must be [rows, columns], not %s", path, stored->name,
                            lathe_shape_describe(array->rank, array->shape).text),
               NULL;
    lathe_table *table =
        lathe_table_new(path, array->shape[0], array->rank == 2 ? array->shape[1] : 1, error);
    for (int64_t j = 0; table && j < table->width; j++) {
        char *name = lathe_format("%s%" PRId64, prefix, j);
        lathe_column_rename(&table->columns[j], name);
        free(name);
        if (!fill_column(table, j, stored, error)) {
            lathe_table_free(table);
            return NULL;
        }
    }
    return table;
}

static const lathe_stored_array *find_member(const lathe_arrays *arrays, const char *members) {
    lathe_strings names = lathe_split(members, ',');
    const lathe_stored_array *found = NULL;
    for (size_t i = 0; !found && i < names.count; i++)
        found = lathe_arrays_find(arrays, names.items[i]);
    lathe_strings_free(&names);
    return found;
}

lathe_table *lathe_tripod_read_table(lathe_context *context, const char *path, const char *members,
                                     const char *prefix, bool optional) {
    lathe_error *error = &context->error;
    lathe_contents file;
    lathe_arrays arrays = {0};
    lathe_table *table = NULL;
    bool read =
        lathe_read_bytes(&file, path, &(lathe_read_options){.cancel = context->cancel}, error);
    if (read && !lathe_holds_arrays(&file)) {
        lathe_table_options options = {.keep_text = true, .cancel = context->cancel};
        if (!optional && lathe_decode_text(&file, path, error))
            table = lathe_table_parse(&file, path, &options, error);
    } else if (read && lathe_arrays_parse(&arrays, &file, path, context->cancel, error)) {
        const lathe_stored_array *found =
            arrays.count == 1 && !optional ? arrays.items : find_member(&arrays, members);
        if (found)
            table = table_of_array(found, path, prefix, error);
        else if (!optional)
            lathe_refuse(error, "%s has no array with one of the names %s", path, members);
    }
    lathe_arrays_free(&arrays);
    lathe_contents_free(&file);
    return table;
}

bool lathe_tripod_names_rows(const lathe_column *column) {
    return column->is_index || lathe_same(column->key, "file");
}

bool lathe_tripod_is_called_id(const lathe_column *column) {
    return lathe_listed("id,index,idx", column->key);
}

/* Matching rows. */

/* Without what Windows and `find` put in, and cut to its last `parts` unless that is 0. */
static char *plain_path(const char *path, int parts) {
    char *plain = lathe_copy(path);
    for (char *slash = plain; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const char *first = plain + (lathe_starts_with(plain, "./") ? 2 : 0);
    const char *start = first + strlen(first);
    while (start > first && (start[-1] != '/' || --parts))
        start--;
    lathe_replace(&plain, start);
    return plain;
}

static int most_parts(const lathe_strings *files) {
    int most = 1;
    for (size_t i = 0; i < files->count; i++) {
        int parts = 1;
        for (const char *at = files->items[i]; *at; at++)
            parts += *at == '/' || *at == '\\';
        most = parts > most ? parts : most;
    }
    return most;
}

/* Sets the row of each file that has none yet, by its path or else by its last `parts`. Such an
 * ending counts only if one row and one file have it. */
static void match_names(const lathe_table *table, const lathe_column *column,
                        const lathe_strings *files, int parts, int64_t *rows, lathe_error *error) {
    enum { SEVERAL = -1 };
    lathe_dictionary names = {0};
    int64_t *row_of = lathe_alloc((size_t)table->rows, sizeof *row_of);
    int64_t *uses = lathe_alloc((size_t)table->rows, sizeof *uses);
    for (int64_t i = 0; i < table->rows; i++) {
        char *name = plain_path(lathe_column_text(column, i, &(lathe_label){0}), parts);
        int64_t known = (int64_t)names.words.count, word = lathe_dictionary_add(&names, name);
        row_of[word] = word < known ? SEVERAL : i;
        if (word < known && !parts)
            lathe_table_refuse(table, column, i, error, "'%.200s' has two rows", name);
        free(name);
    }
    for (size_t turn = 0; turn < 2 * files->count; turn++) { /* count the uses, then assign */
        size_t i = turn % files->count;
        char *name = plain_path(files->items[i], parts);
        int64_t word = lathe_dictionary_find(&names, name);
        if (word >= 0 && turn < files->count)
            uses[word]++;
        else if (word >= 0 && rows[i] < 0 && uses[word] == 1)
            rows[i] = row_of[word];
        free(name);
    }
    lathe_dictionary_free(&names);
    free(row_of);
    free(uses);
}

/* The table's row for each of the others. */
static lathe_rows match_rows(const lathe_table *table, const lathe_tripod_matching *matching,
                             lathe_strings *notes, lathe_error *error) {
    lathe_rows rows = lathe_rows_range(0, matching->count);
    const lathe_column *column = lathe_table_column(table, "file", NULL);
    if (!column || !matching->files->count) {
        if (table->rows != matching->count)
            lathe_refuse(error, "%s has %" PRId64 " rows, but there are %" PRId64 " %s",
                         table->path, table->rows, matching->count, matching->what);
        else if (matching->files->count)
            lathe_strings_take(notes, lathe_format("sources: there is no `file` column, so rows "
                                                   "are taken in order, starting with %s",
                                                   matching->files->items[0]));
        return rows;
    }
    for (int64_t i = 0; i < rows.count; i++)
        rows.items[i] = -1;
    match_names(table, column, matching->files, 0, rows.items, error);
    for (int parts = most_parts(matching->files); parts > 0; parts--)
        match_names(table, column, matching->files, parts, rows.items, error);
    for (int64_t i = 0; i < rows.count && !error->code; i++)
        if (rows.items[i] < 0)
            lathe_refuse(error, "none of the rows of %s has the file '%.200s'", table->path,
                         matching->files->items[i]);
    return rows;
}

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
    lathe_rows rows = match_rows(table, matching, notes, error);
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
