/* Reads samples: a data set to train on, or the columns that a model needs from a new table. */
#include "methods/protogate/samples.h"

#include "base/files.h"
#include "io/arrays.h"
#include "io/dictionary.h"
#include "io/line_reader.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

typedef lathe_protogate_samples samples;

/* A row without a name of its own goes by its number, from 1. */
static void name_rows(samples *self, const lathe_column *ids, lathe_rows rows) {
    for (int64_t i = 0; i < rows.count; i++) {
        lathe_label scratch;
        const char *id = ids ? lathe_column_text(ids, rows.items[i], &scratch) : "";
        lathe_strings_take(&self->ids,
                           *id ? lathe_copy(id) : lathe_format("%" PRId64, rows.items[i] + 1));
    }
}

static bool copy_column(samples *self, int64_t feature, const lathe_table *table,
                        const lathe_column *column, lathe_rows rows, lathe_error *error) {
    if (!lathe_table_numbers(table, column, true, error))
        return false;
    for (int64_t i = 0; i < rows.count; i++) {
        if (!lathe_protogate_check_cell(table, column, rows.items[i], error))
            return false;
        self->values[i * self->width + feature] = column->numbers[rows.items[i]];
    }
    return true;
}

static bool copy_features(samples *self, const lathe_dataset *data, lathe_error *error) {
    for (int64_t f = 0; !data->array.data && f < self->width; f++)
        if (!copy_column(self, f, data->table, data->features[f].column, data->usable, error))
            return lathe_error_at(error, "features must be numbers, or be named in `drop`");
    for (int64_t i = 0; data->array.data && i < self->count; i++) {
        double *row = self->values + i * self->width;
        lathe_array_to_doubles(&data->array, data->usable.items[i] * self->width, self->width, row);
        for (int64_t f = 0; f < self->width; f++)
            if (fabs(row[f]) > FLT_MAX)
                return lathe_refuse(error, "%s, row %s, %s: %g is too large", data->name,
                                    self->ids.items[i], self->features.items[f], row[f]);
    }
    return true;
}

static const lathe_column *named_ids(const lathe_table *table, const char *name,
                                     lathe_error *error) {
    const lathe_column *column = lathe_table_column(table, name, error);
    if (!column)
        lathe_error_at(error, "id_column");
    return column;
}

/* Taking `id` and `label` as such is this method's documented way, and worth no warning. */
static void keep_notes(samples *self, const lathe_strings *notes) {
    for (size_t i = 0; i < notes->count; i++)
        if (!lathe_starts_with(notes->items[i], "predicting column 'label'") &&
            !lathe_starts_with(notes->items[i], "column 'id' names the rows"))
            lathe_strings_add(&self->notes, notes->items[i]);
}

static bool from_dataset(samples *self, const lathe_dataset *data,
                         const lathe_protogate_source *source, lathe_error *error) {
    const lathe_column *ids =
        source->id_column ? named_ids(data->table, source->id_column, error) : data->ids;
    name_rows(self, ids, data->usable);
    for (int64_t f = 0; f < data->feature_count; f++)
        lathe_strings_add(&self->features, data->features[f].name);
    if (error->code || !lathe_protogate_samples_allocate(self, error))
        return false;
    self->target = data->labels ? lathe_copy(data->target) : NULL;
    self->groups = data->groups ? lathe_alloc((size_t)self->count, sizeof(int64_t)) : NULL;
    for (size_t c = 0; c < data->classes.count; c++)
        lathe_protogate_class_of(self, data->classes.items[c]);
    for (int64_t i = 0; i < self->count; i++) {
        int64_t row = data->usable.items[i];
        if (data->labels)
            self->labels[i] =
                lathe_protogate_class_of(self, data->classes.items[data->labels[row]]);
        if (self->groups && data->groups)
            self->groups[i] = data->groups[row];
    }
    keep_notes(self, &data->notes);
    if (self->target) /* a second column of labels would pass for a feature */
        lathe_strings_add(&self->features, self->target);
    bool distinct =
        lathe_protogate_check_header(data->table, &self->features, &source->drop, error);
    if (self->target)
        free(self->features.items[--self->features.count]);
    return distinct && copy_features(self, data, error);
}

static bool read_dataset(samples *self, const lathe_protogate_source *source, lathe_error *error) {
    char *dropped = lathe_strings_join(&source->drop, ",");
    char *drop = lathe_format("%s%s%s", dropped, *dropped && source->id_column ? "," : "",
                              source->id_column ? source->id_column : "");
    lathe_dataset_options options = {source->data, source->target, drop, source->group_column,
                                     .cancel = source->cancel};
    lathe_dataset data;
    lathe_error cause = {0};
    bool ok = lathe_dataset_load(&data, &options, &cause);
    if (!ok && source->like && !source->target) { /* arrays for a model need no labels */
        lathe_dataset_free(&data);
        options.target_kind = LATHE_TARGET_NONE;
        ok = lathe_dataset_load(&data, &options, &cause);
    } else if (data.table && data.files.count && !source->target &&
               !lathe_same(data.target, "label") && lathe_table_column(data.table, "label", NULL) &&
               lathe_strings_find(&source->drop, "label") < 0) {
        lathe_dataset_free(&data);
        options.target = "label";
        cause = (lathe_error){0};
        ok = lathe_dataset_load(&data, &options, &cause);
    }
    if (!ok && data.table && source->id_column) /* or the fault would be put down to `drop` */
        named_ids(data.table, source->id_column, error);
    ok = ok ? from_dataset(self, &data, source, error) : lathe_fail_from(error, &cause);
    lathe_dataset_free(&data);
    free(dropped);
    free(drop);
    return ok;
}

static bool refuse_absent(const char *path, const lathe_strings *absent, lathe_error *error) {
    lathe_strings first = {absent->items, absent->count < 5 ? absent->count : 5};
    char *names = lathe_strings_join(&first, "', '");
    if (absent->count == 1)
        lathe_refuse(error, "%s lacks the feature '%.300s', which the model needs", path, names);
    else
        lathe_refuse(error, "%s lacks %zu features that the model needs, such as '%.300s'", path,
                     absent->count, names);
    free(names);
    return false;
}

/* Exact names go first, so that a near spelling never takes a column that is another feature's. */
static bool copy_needed_columns(samples *self, const lathe_table *table, lathe_rows rows,
                                lathe_error *error) {
    lathe_dictionary names = {0}, needed = lathe_dictionary_of(&self->features);
    lathe_strings absent = {0};
    bool *taken = lathe_alloc((size_t)table->width, sizeof(bool));
    for (int64_t c = 0; c < table->width; c++) {
        lathe_dictionary_add(&names, table->columns[c].name);
        taken[c] = lathe_dictionary_find(&needed, table->columns[c].name) >= 0;
    }
    for (int64_t f = 0; f < self->width && !error->code; f++) {
        const char *name = self->features.items[f];
        int64_t c = lathe_dictionary_find(&names, name);
        const lathe_column *near = c < 0 ? lathe_table_column(table, name, NULL) : NULL;
        if (near && !taken[near - table->columns]) {
            c = near - table->columns;
            taken[c] = true;
        }
        if (c < 0)
            lathe_strings_add(&absent, name);
        else if (copy_column(self, f, table, &table->columns[c], rows, error) &&
                 table->columns[c].note)
            lathe_strings_add(&self->notes, table->columns[c].note);
    }
    if (absent.count)
        refuse_absent(table->path, &absent, error);
    free(taken);
    lathe_strings_free(&absent);
    lathe_dictionary_free(&names);
    lathe_dictionary_free(&needed);
    return !error->code;
}

static const lathe_column *find_ids(const lathe_table *table, const char *name,
                                    lathe_error *error) {
    const lathe_column *ids =
        name ? named_ids(table, name, error) : lathe_table_column(table, "id", NULL);
    return !ids && table->columns[0].is_index ? &table->columns[0] : ids;
}

static bool from_new_table(samples *self, const lathe_table *table,
                           const lathe_protogate_source *source, lathe_error *error) {
    lathe_rows rows = lathe_rows_range(0, table->rows);
    name_rows(self, find_ids(table, source->id_column, error), rows);
    for (int64_t f = 0; f < source->like->width; f++)
        lathe_strings_add(&self->features, source->like->features.items[f]);
    for (size_t i = 0; i < table->notes.count; i++)
        lathe_strings_take(&self->notes, lathe_format("%s: %s", lathe_path_name(table->path),
                                                      table->notes.items[i]));
    const char *usual = source->like->target ? source->like->target : "label";
    const char *name = source->target ? source->target : usual;
    bool optional = lathe_same(name, usual) || lathe_same(name, "label");
    const lathe_column *target = lathe_table_column(table, name, optional ? NULL : error);
    if (!target && !optional)
        lathe_error_at(error, "target");
    bool ok = !error->code && lathe_protogate_samples_allocate(self, error) &&
              lathe_protogate_check_header(table, &self->features, &source->drop, error) &&
              copy_needed_columns(self, table, rows, error) &&
              (!target || lathe_protogate_read_labels(self, target, rows.items, error));
    free(rows.items);
    return ok;
}

/* A table is read for the model's columns alone, so that nothing else in it can be at fault. */
static bool read_for_model(samples *self, const lathe_protogate_source *source,
                           lathe_error *error) {
    lathe_contents contents;
    lathe_table *table = NULL;
    bool ok = lathe_read_bytes(&contents, source->data,
                               &(lathe_read_options){.cancel = source->cancel}, error);
    if (ok && lathe_holds_arrays(&contents)) {
        ok = read_dataset(self, source, error);
    } else if (ok && lathe_decode_text(&contents, source->data, error)) {
        lathe_table_options options = {.keep_text = true, .cancel = source->cancel};
        table = lathe_table_parse(&contents, source->data, &options, error);
        ok = table && from_new_table(self, table, source, error);
    }
    lathe_table_free(table);
    lathe_contents_free(&contents);
    return ok && !error->code;
}

/* Leaves exactly these features, in this order. */
static bool keep_features(samples *self, const lathe_strings *wanted, const char *path,
                          lathe_error *error) {
    lathe_dictionary present = lathe_dictionary_of(&self->features);
    lathe_strings absent = {0};
    int64_t width = (int64_t)wanted->count;
    double *values = lathe_alloc_data((size_t)self->count, wanted->count * sizeof(double), error);
    bool *informative = self->informative ? lathe_alloc((size_t)(self->count * width), 1) : NULL;
    lathe_strings_free(&self->features);
    for (int64_t f = 0; values && f < width; f++) {
        int64_t from = lathe_dictionary_find(&present, wanted->items[f]);
        lathe_strings_add(from < 0 ? &absent : &self->features, wanted->items[f]);
        for (int64_t i = 0; from >= 0 && i < self->count; i++) {
            values[i * width + f] = self->values[i * self->width + from];
            if (informative)
                informative[i * width + f] = self->informative[i * self->width + from];
        }
    }
    free(self->values);
    free(self->informative);
    self->values = values;
    self->informative = informative;
    self->width = width;
    if (absent.count)
        refuse_absent(path, &absent, error);
    lathe_strings_free(&absent);
    lathe_dictionary_free(&present);
    return !error->code;
}

static bool read_generated(samples *self, const lathe_protogate_source *source,
                           lathe_error *error) {
    if (source->group_column || source->id_column || source->drop.count)
        return lathe_refuse(error, "%s: %s is generated, and has no such column to name",
                            source->group_column ? "group_column"
                            : source->id_column  ? "id_column"
                                                 : "drop",
                            source->data);
    if (source->target && !lathe_same(source->target, "label"))
        return lathe_refuse(error, "target: %s has no column '%.100s'; its target is 'label'",
                            source->data, source->target);
    return lathe_protogate_generate(self, source->data, error);
}

/* A line is a feature's name as it is, or else in the quotes that a spreadsheet puts round it. */
static int64_t find_listed(const lathe_dictionary *features, char *line) {
    int64_t found = lathe_dictionary_find(features, line);
    size_t length = strlen(line);
    if (found >= 0 || length < 2 || line[0] != '"' || line[length - 1] != '"')
        return found;
    char *out = line;
    for (const char *at = line + 1; at < line + length - 1; at += 1 + (*at == '"'))
        *out++ = *at;
    *out = '\0';
    return lathe_dictionary_find(features, line);
}

/* As tables' columns are found: the only feature that differs just in letter case or spacing. */
static int64_t find_alike(const lathe_strings *features, const char *line) {
    char *wanted = lathe_name_key(line);
    int64_t found = -1, count = 0;
    for (size_t f = 0; *wanted && f < features->count; f++) {
        char *key = lathe_name_key(features->items[f]);
        if (lathe_same(key, wanted))
            found = count++ ? -1 : (int64_t)f;
        free(key);
    }
    free(wanted);
    return found;
}

static bool mark_listed(samples *self, const char *text, const char *path, lathe_error *error) {
    lathe_line_reader lines = {.rest = text};
    lathe_dictionary features = lathe_dictionary_of(&self->features);
    bool any = false;
    for (char *line; !error->code && (line = lathe_line_next(&lines));) {
        int64_t f = find_listed(&features, line);
        if (f < 0 && *line != '#')
            f = find_alike(&self->features, line);
        if (f < 0 && *line != '#')
            lathe_refuse(error, "%s, line %" PRId64 ": '%.100s' is no feature of the data", path,
                         lines.number, line);
        for (int64_t row = 0; f >= 0 && row < self->count; row++)
            any = self->informative[row * self->width + f] = true;
    }
    lathe_dictionary_free(&features);
    lathe_buffer_free(&lines.line);
    return (any || lathe_refuse(error, "%s names no feature", path)) && !error->code;
}

static bool read_informative(samples *self, const char *path, lathe_error *error) {
    lathe_contents text;
    free(self->informative);
    self->informative = lathe_alloc((size_t)self->count, (size_t)self->width);
    bool ok =
        lathe_read_text(&text, path, NULL, error) && mark_listed(self, text.bytes, path, error);
    lathe_contents_free(&text);
    return ok || lathe_error_at(error, "informative");
}

bool lathe_protogate_samples_load(samples *self, const lathe_protogate_source *source,
                                  lathe_error *error) {
    const samples *like = source->like;
    *self = (samples){0};
    for (size_t c = 0; like && c < like->classes.count; c++)
        lathe_strings_add(&self->classes, like->classes.items[c]);
    bool is_file = !lathe_dataset_is_builtin(source->data) && !lathe_is_folder(source->data);
    bool ok = lathe_listed(LATHE_PROTOGATE_GENERATED, source->data)
                  ? read_generated(self, source, error)
              : source->transpose ? lathe_protogate_read_transposed(self, source, error)
              : like && is_file   ? read_for_model(self, source, error)
                                  : read_dataset(self, source, error);
    return ok && (!like || keep_features(self, &like->features, source->data, error)) &&
           (!source->informative || read_informative(self, source->informative, error));
}
