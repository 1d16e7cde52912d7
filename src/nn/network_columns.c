/* Which columns of a file are a network's inputs and targets, and the order of its pixels. */
#include "nn/network_parts.h"

#include "io/arrays.h"
#include "learn/categories.h"
#include "learn/source.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CATEGORIES = 100 };

static void take_remarks(lathe_network_data *data, const lathe_dataset *from) {
    for (size_t i = 0; i < from->files.count; i++)
        lathe_strings_add(&data->files, from->files.items[i]);
    for (size_t i = 0; i < from->notes.count; i++)
        lathe_strings_add(&data->notes, from->notes.items[i]);
}

/* The labels of arrays may be in a member that `target` names, or in a file beside them. */
static bool read_file(lathe_context *context, lathe_dataset *file, const char *path,
                      const char *target, lathe_target_kind kind, bool several,
                      lathe_targets_need need) {
    lathe_error first = {0};
    bool ok = lathe_dataset_read(file, path, context->cancel, &first);
    bool again = ok ? !file->table->encoding && need == LATHE_TARGETS_NEEDED &&
                          (!file->table->width || !file->array.data || target)
                    : target && lathe_ends_with(path, ".npz");
    if (!again)
        return ok || lathe_fail_from(&context->error, &first);
    if (several && target && (!ok || file->array.data))
        kind = LATHE_TARGET_NONE; /* which leaves a column for each of them */
    lathe_dataset_free(file);
    lathe_dataset_options options = {
        .data = path, .target = target, .target_kind = kind, .cancel = context->cancel};
    return lathe_dataset_load(file, &options, &context->error);
}

static bool add_target(lathe_network_source *source, const char *name, lathe_error *error) {
    const lathe_column *column = lathe_table_column(source->data.table, name, error);
    if (column)
        *LATHE_PUSH(source->targets, source->target_count) = column;
    return column;
}

static bool find_targets(lathe_network_source *source, const lathe_strings *names,
                         lathe_targets_need need, lathe_error *error) {
    for (size_t i = 0; i < names->count; i++)
        if (!add_target(source, names->items[i], need == LATHE_TARGETS_NEEDED ? error : NULL)) {
            source->target_count = 0;
            return need != LATHE_TARGETS_NEEDED || lathe_error_at(error, "target");
        }
    return true;
}

/* Marks the columns that are no inputs whatever the target is, and counts the others. */
static int64_t mark_unused(const lathe_table *table, const lathe_json *drop, bool *unused,
                           lathe_network_data *data, lathe_error *error) {
    LATHE_JSON_EACH (name, drop) {
        const lathe_column *column = lathe_table_column(table, lathe_json_to_text(name, ""), error);
        if (!column)
            return lathe_error_at(error, "drop");
        unused[column - table->columns] = true;
    }
    int64_t left = 0;
    for (int64_t i = 0; i < table->width; i++) {
        const lathe_column *column = &table->columns[i];
        if (!unused[i] && !column->is_index && lathe_column_names_rows(column))
            lathe_strings_take(&data->notes, lathe_format("column '%s' names the rows, and is no "
                                                          "input",
                                                          column->name));
        unused[i] |= lathe_column_names_rows(column) ||
                     (column->kind == LATHE_COLUMN_EMPTY && i == table->width - 1);
        left += !unused[i];
    }
    return left;
}

/* The last columns; or, for one target, a column that is called so. */
static void choose_targets(const lathe_dataset *file, const bool *unused, int64_t count,
                           lathe_network_data *data) {
    const lathe_table *table = file->table;
    for (int64_t i = table->width - 1; count == 1 && i >= 0; i--)
        if (!unused[i] && lathe_listed("target,label,labels,class", table->columns[i].key)) {
            lathe_strings_add(&data->targets, table->columns[i].name);
            return;
        }
    int64_t first = table->width;
    while (first > 0 && count > 0)
        count -= !unused[--first];
    for (int64_t i = first; i < table->width; i++)
        if (!unused[i])
            lathe_strings_add(&data->targets, table->columns[i].name);
    if (data->targets.count == 1 && !file->builtin)
        lathe_strings_take(
            &data->notes,
            lathe_format("predicting column '%s'; `target` names another", data->targets.items[0]));
}

static lathe_column_encoding *add_input(lathe_encoding *encoding, const char *name) {
    lathe_column_encoding *input = &encoding->columns[encoding->count++];
    *input = (lathe_column_encoding){lathe_copy(name), .kind = LATHE_ENCODE_RAW};
    return input;
}

static bool add_column(lathe_encoding *encoding, const lathe_dataset *file,
                       const lathe_column *column, bool loaded, lathe_error *error) {
    lathe_column_encoding *input = add_input(encoding, column->name);
    if (column->problem)
        return lathe_refuse(error, "%s", column->problem);
    if (column->kind != LATHE_COLUMN_TEXT)
        return true;
    input->kind = LATHE_ENCODE_ONE_HOT;
    input->categories = lathe_categories(column, file->usable, MOST_CATEGORIES);
    return (!loaded && input->categories.count <= MOST_CATEGORIES) ||
           lathe_refuse(error,
                        "%s: column '%.100s' holds %s; `drop` leaves it out, and `target` "
                        "names what is predicted",
                        file->name, column->name,
                        loaded ? "text, and a given network takes numbers"
                               : "too many different words to be an input");
}

/* From the first table, decides the names of the targets and of the inputs. */
static bool assign_columns(lathe_network_source *source, const lathe_network *network,
                           lathe_network_data *data, const lathe_json *keys,
                           lathe_targets_need need, lathe_error *error) {
    const lathe_table *table = source->data.table;
    bool *unused = lathe_alloc((size_t)table->width, sizeof *unused);
    const char *group = lathe_json_get_text(keys, "group_column", NULL);
    const lathe_column *groups = group ? lathe_table_column(table, group, NULL) : NULL;
    if (groups)
        unused[groups - table->columns] = true;
    int64_t left = mark_unused(table, lathe_json_get(keys, "drop"), unused, data, error);
    if (!data->targets.count && (need == LATHE_TARGETS_NEEDED || left != network->inputs))
        choose_targets(&source->data, unused,
                       data->classifies || !network->outputs ? 1 : network->outputs, data);
    bool ok = !error->code && find_targets(source, &data->targets, need, error);
    for (size_t i = 0; i < source->target_count; i++)
        unused[source->targets[i] - table->columns] = true;
    data->encoding.columns = lathe_alloc((size_t)table->width, sizeof(lathe_column_encoding));
    for (int64_t i = 0; ok && i < table->width; i++)
        ok = unused[i] ||
             add_column(&data->encoding, &source->data, &table->columns[i], network->loaded, error);
    free(unused);
    return ok && (data->encoding.count ||
                  lathe_refuse(error, "%s: no column is left to be an input", table->path));
}

/* A table without a header has the inputs in their order, and then perhaps the targets. */
static void name_by_position(lathe_table *table, const lathe_network_data *data) {
    int64_t inputs = data->encoding.count;
    if (table->header_line || lathe_table_column(table, data->encoding.columns[0].name, NULL) ||
        (table->width != inputs && table->width != inputs + (int64_t)data->targets.count))
        return;
    for (int64_t i = 0; i < table->width; i++)
        lathe_column_rename(&table->columns[i], i < inputs ? data->encoding.columns[i].name
                                                           : data->targets.items[i - inputs]);
}

static bool assign_array(lathe_network_source *source, lathe_network_data *data,
                         lathe_targets_need need, lathe_error *error) {
    const lathe_dataset *file = &source->data;
    if (!data->encoding.count) {
        data->encoding.columns =
            lathe_alloc((size_t)file->feature_count, sizeof(lathe_column_encoding));
        for (int64_t i = 0; i < file->feature_count; i++)
            add_input(&data->encoding, file->features[i].name);
    }
    for (int64_t i = 0; need != LATHE_TARGETS_IGNORED && i < file->table->width; i++)
        *LATHE_PUSH(source->targets, source->target_count) = &file->table->columns[i];
    return source->target_count <= 1 || !data->classifies ||
           lathe_refuse(error,
                        "%s: the labels have %zu values a row and are not one-hot, so they are no "
                        "classes; likelihood=gaussian, where a task has it, predicts numbers",
                        file->name, source->target_count);
}

bool lathe_network_source_read(lathe_context *context, lathe_network_source *source,
                               const lathe_network *network, lathe_network_data *data,
                               const lathe_json *keys, const char *path, lathe_targets_need need) {
    lathe_error *error = &context->error;
    bool ok = lathe_ok(context) &&
              read_file(context, &source->data, path, lathe_json_get_text(keys, "target", NULL),
                        data->classifies ? LATHE_TARGET_CLASSES : LATHE_TARGET_NUMBER,
                        !data->classifies && network->outputs > 1, need);
    take_remarks(data, &source->data);
    if (ok && source->data.array.data) {
        ok = assign_array(source, data, need, error);
    } else if (ok && !data->encoding.count) {
        ok = assign_columns(source, network, data, keys, need, error);
    } else if (ok) {
        lathe_table *table = source->data.table;
        name_by_position(table, data);
        if (!data->targets.count && table->width == data->encoding.count + 1)
            lathe_strings_add(&data->targets, table->columns[table->width - 1].name);
        ok = need == LATHE_TARGETS_IGNORED || find_targets(source, &data->targets, need, error);
    }
    if (ok && need == LATHE_TARGETS_NEEDED && !source->target_count)
        ok = lathe_refuse(error, "target: name the column of %s to predict", path);
    if (!ok && !lathe_same(source->key, "data"))
        lathe_error_at(error, "%s", source->key);
    return ok;
}

void lathe_network_source_free(lathe_network_source *source) {
    lathe_dataset_free(&source->data);
    free(source->targets);
}

/* Whether an array is [rows, height, width, channels]. */
static bool has_channels_last(const lathe_array *array, lathe_extent wanted) {
    const int64_t *shape = array->shape;
    if (!array->data || array->rank != 4)
        return false;
    if (!wanted.height)
        return shape[3] <= 4 && shape[3] < shape[1];
    return shape[1] == wanted.height && shape[2] == wanted.width && shape[3] == wanted.channels &&
           !(shape[1] == wanted.channels && shape[2] == wanted.height);
}

lathe_extent lathe_network_row_extent(const lathe_dataset *data, int64_t width) {
    const int64_t *shape = data->array.shape, *image = data->image_shape;
    if (data->array.data && data->array.rank == 4)
        return has_channels_last(&data->array, (lathe_extent){0})
                   ? (lathe_extent){shape[3], shape[1], shape[2]}
                   : (lathe_extent){shape[1], shape[2], shape[3]};
    return image[0] * image[1] * image[2] == width ? (lathe_extent){image[2], image[0], image[1]}
                                                   : (lathe_extent){.channels = width};
}

void lathe_network_arrange(const lathe_network *network, const lathe_dataset *data, lathe_array x) {
    int64_t channels = network->input.channels, pixels = network->inputs / channels;
    if (!network->input.height || channels == 1 || x.shape[1] != network->inputs ||
        !has_channels_last(&data->array, network->input))
        return;
    size_t size = lathe_dtype_size(x.dtype), row_bytes = (size_t)network->inputs * size;
    char *was = lathe_alloc(row_bytes, 1), *row = x.data;
    for (int64_t i = 0; i < x.shape[0]; i++, row += row_bytes) {
        memcpy(was, row, row_bytes);
        for (int64_t at = 0; at < network->inputs; at++)
            memcpy(row + (at % channels * pixels + at / channels) * size, was + at * size, size);
    }
    free(was);
}

/* The encoder fills gaps with 0, which means nothing before the inputs are standardised. */
static void mark_gaps(lathe_examples *examples, const lathe_encoding *encoding,
                      const lathe_dataset *file) {
    double *x = examples->x.data;
    if (file->array.data) {
        for (int64_t i = 0; i < examples->count; i++)
            lathe_array_to_doubles(&file->array, examples->rows[i] * examples->width,
                                   examples->width, x + i * examples->width);
        return;
    }
    for (int64_t c = 0, input = 0; c < encoding->count; c++) {
        const lathe_column_encoding *wanted = &encoding->columns[c];
        const lathe_column *column = lathe_table_column(file->table, wanted->name, NULL);
        for (int64_t i = 0; wanted->kind != LATHE_ENCODE_ONE_HOT && i < examples->count; i++)
            if (isnan(column->numbers[examples->rows[i]]))
                x[i * examples->width + input] = NAN;
        input += wanted->kind == LATHE_ENCODE_ONE_HOT ? (int64_t)wanted->categories.count : 1;
    }
}

static bool keeps_values(const lathe_encoding *encoding) {
    for (int64_t i = 0; i < encoding->count; i++)
        if (encoding->columns[i].kind == LATHE_ENCODE_RANGE ||
            encoding->columns[i].kind == LATHE_ENCODE_STANDARD)
            return false;
    return true;
}

bool lathe_network_source_inputs(lathe_examples *examples, const lathe_network_source *source,
                                 const lathe_network *network, lathe_network_data *data,
                                 lathe_rows rows, lathe_error *error) {
    if (!lathe_encode(examples, &data->encoding, &source->data, rows, LATHE_F64, error))
        return lathe_error_at(error, "%s", source->key);
    if (examples->width != network->inputs)
        return lathe_refuse(error, "%s: its rows have %" PRId64 " inputs, and arch takes %" PRId64,
                            source->key, examples->width, network->inputs);
    bool raw = keeps_values(&data->encoding);
    if (raw)
        mark_gaps(examples, &data->encoding, &source->data);
    for (size_t i = 0; i < examples->notes.count; i++)
        if (!raw || !lathe_starts_with(examples->notes.items[i], "filled"))
            lathe_strings_add(&data->notes, examples->notes.items[i]);
    lathe_network_arrange(network, &source->data, examples->x);
    return true;
}
