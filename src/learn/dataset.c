/* Loads a data set from its source, and splits its rows. */
#include "learn/source.h"

#include "base/files.h"

#include <sys/stat.h>

/* Holds out a share of the people. A share of the rows would let the number of one person's rows
 * decide who else is trained on. */
static bool split_people(lathe_dataset *data, const lathe_dataset_options *options,
                         lathe_error *error) {
    int64_t count = 0;
    for (int64_t i = 0; i < data->usable.count; i++)
        if (data->groups[data->usable.items[i]] >= count)
            count = data->groups[data->usable.items[i]] + 1;
    lathe_rows people = lathe_rows_range(0, count);
    lathe_split_rows sides;
    bool ok = lathe_split_holdout(&sides, people, NULL, options->test_fraction, options->split_seed,
                                  error);
    bool *held = lathe_alloc((size_t)count, sizeof *held);
    for (int64_t i = 0; i < sides.test.count; i++)
        held[sides.test.items[i]] = true;
    data->split.train.items = lathe_alloc((size_t)data->usable.count, sizeof(int64_t));
    data->split.test.items = lathe_alloc((size_t)data->usable.count, sizeof(int64_t));
    for (int64_t i = 0; i < data->usable.count; i++) {
        int64_t row = data->usable.items[i];
        lathe_rows *side = held[data->groups[row]] ? &data->split.test : &data->split.train;
        side->items[side->count++] = row;
    }
    free(held);
    free(people.items);
    lathe_split_free(&sides);
    return ok;
}

static bool split(lathe_dataset *data, const lathe_dataset_options *options, lathe_error *error) {
    if (data->privacy_unit)
        return split_people(data, options, error);
    return data->own_test_set ||
           lathe_split_holdout(&data->split, data->usable, data->groups, options->test_fraction,
                               options->split_seed, error);
}

static bool refuse_absent(const char *name, lathe_error *error) {
    lathe_strings builtins = lathe_split(LATHE_BUILTIN_DATA, ',');
    const char *near = strpbrk(name, "./") ? NULL : lathe_nearest(name, &builtins);
    lathe_refuse(error, "data: there is no file '%.300s'; %s%s%s", name,
                 near ? "did you mean '" : "the built-in data sets are ",
                 near ? near : LATHE_BUILTIN_DATA, near ? "'?" : "");
    lathe_strings_free(&builtins);
    return false;
}

static bool load_source(lathe_dataset *data, const lathe_dataset_options *options, bool keep_text,
                        lathe_error *error) {
    const char *path = options->data;
    if (lathe_dataset_is_builtin(path))
        return lathe_load_builtin(data, options, error);
    if (!lathe_path_exists(path))
        return refuse_absent(path, error);
    if (lathe_is_folder(path))
        return lathe_load_array_folder(data, path, options, error);
    struct stat info;
    if (stat(path, &info) == 0 &&
        S_ISREG(info.st_mode)) /* a pipe cannot be read again for a hash */
        lathe_strings_add(&data->files, path);
    lathe_contents contents;
    bool ok =
        lathe_read_bytes(&contents, path, &(lathe_read_options){.cancel = options->cancel}, error);
    if (ok && lathe_holds_arrays(&contents)) {
        ok = lathe_load_array_file(data, &contents, options, error);
    } else if (ok && lathe_decode_text(&contents, path, error)) {
        lathe_table_options reading = {.keep_text = keep_text, .cancel = options->cancel};
        data->table = lathe_table_parse(&contents, path, &reading, error);
    }
    lathe_contents_free(&contents);
    return ok && data->table;
}

static bool read_rows(lathe_dataset *data, const lathe_dataset_options *options, bool keep_text,
                      lathe_error *error) {
    *data = (lathe_dataset){.name = lathe_copy(options->data), .target_kind = options->target_kind};
    if (!lathe_key_given(options->data))
        return lathe_refuse(error, "data: name a file, or one of " LATHE_BUILTIN_DATA);
    if (!load_source(data, options, keep_text, error))
        return false;
    for (size_t i = 0; i < data->table->notes.count; i++)
        lathe_strings_take(&data->notes, lathe_format("%s: %s", lathe_path_name(data->name),
                                                      data->table->notes.items[i]));
    data->usable = lathe_rows_range(0, data->table->rows);
    return true;
}

bool lathe_dataset_read(lathe_dataset *data, const char *name, const atomic_bool *cancel,
                        lathe_error *error) {
    lathe_dataset_options options = {
        .data = name, .target_kind = LATHE_TARGET_NONE, .cancel = cancel};
    return read_rows(data, &options, true, error) &&
           (!data->array.data || lathe_find_features(data, NULL, error));
}

bool lathe_dataset_load(lathe_dataset *data, const lathe_dataset_options *options,
                        lathe_error *error) {
    if (!read_rows(data, options, lathe_key_given(options->schema), error))
        return false;
    bool *taken = lathe_alloc((size_t)data->table->width, sizeof(bool));
    bool ok = lathe_assign_columns(data, options, taken, error) && split(data, options, error);
    free(taken);
    return ok && (data->split.train.count ||
                  lathe_refuse(error, "%s: no rows are left to train on", data->name));
}

lathe_table *lathe_dataset_preview(const char *data, int64_t rows, const atomic_bool *cancel,
                                   lathe_error *error) {
    lathe_table_options options = {.preview_rows = rows, .cancel = cancel};
    if (lathe_dataset_is_builtin(data))
        return lathe_builtin_table(data, &options, error);
    if (!lathe_path_exists(data)) {
        refuse_absent(data, error);
        return NULL;
    }
    lathe_contents start = {0};
    bool is_table = !lathe_is_folder(data) &&
                    lathe_read_bytes(&start, data, &(lathe_read_options){1024, cancel}, error) &&
                    !lathe_holds_arrays(&start);
    lathe_contents_free(&start);
    return is_table ? lathe_table_read(data, &options, error) : NULL;
}

void lathe_dataset_free(lathe_dataset *data) {
    for (int64_t i = 0; i < data->feature_count; i++)
        free(data->features[i].name);
    free(data->features);
    free(data->name);
    free(data->target);
    free(data->array.data);
    free(data->labels);
    free(data->groups);
    free(data->usable.items);
    lathe_split_free(&data->split);
    lathe_strings_free(&data->files);
    lathe_strings_free(&data->notes);
    lathe_strings_free(&data->classes);
    lathe_schema_free(&data->schema);
    lathe_table_free(data->table);
    *data = (lathe_dataset){0};
}
