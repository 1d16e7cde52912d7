/* A table of sources or latents, from text or from an array. */
#include "methods/tripod/sources.h"

#include "base/files.h"
#include "io/arrays.h"
#include "io/dictionary.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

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
