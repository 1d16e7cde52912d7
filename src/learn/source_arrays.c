/* Finds features and labels, for training and for testing, among arrays by their names. */
#include "learn/source.h"

#include "base/files.h"
#include "io/pictures.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define FEATURE_WORDS "x,images,image,imgs,data,features,inputs"
#define LABEL_WORDS "y,labels,label,target,targets"

typedef enum { UNKNOWN, FEATURES, LABELS } role;
typedef enum { TRAIN, TEST, VALIDATION } side;

typedef struct {
    role role;
    side side;
    char rest[128]; /* its other words, which the files of one data set share */
} meaning;

/* Reads "x_train", "trainX", "t10k-labels-idx1-ubyte.gz". Of two roles the later word counts. */
static meaning meaning_of(const char *name) {
    meaning found = {0};
    for (const char *at = name; *at;) {
        char word[32] = "";
        size_t length = 0;
        while (isalnum((unsigned char)*at) && length + 1 < sizeof word) {
            word[length++] = (char)tolower((unsigned char)*at++);
            if (isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
                break;
        }
        at += !length;
        if (lathe_listed(FEATURE_WORDS "," LABEL_WORDS, word))
            found.role = lathe_listed(LABEL_WORDS, word) ? LABELS : FEATURES;
        else if (lathe_listed("test,t10k,val,valid,validation", word))
            found.side = *word == 't' ? TEST : VALIDATION;
        else if (!lathe_listed("train,training", word) && !lathe_starts_with(word, "idx"))
            strncat(found.rest, word, sizeof found.rest - strlen(found.rest) - 1);
    }
    if (lathe_same(name, "arr_0") || lathe_same(name, "arr_1")) /* numpy.savez(file, x, y) */
        found.role = name[4] == '0' ? FEATURES : LABELS;
    return found;
}

static bool refuse_choice(const lathe_arrays *arrays, const char *path, lathe_error *error) {
    lathe_strings names = {0};
    for (size_t i = 0; i < arrays->count; i++)
        lathe_strings_add(&names, arrays->items[i].name);
    char *found = lathe_strings_join(&names, ", ");
    lathe_refuse(
        error,
        "%s: cannot tell which array holds the features (it has: %.300s); name them x and y, or "
        "x_train, y_train, x_test and y_test",
        path, *found ? found : "none");
    free(found);
    lathe_strings_free(&names);
    return false;
}

/* The only array of that meaning, or else the only one among them with a plain name. */
static lathe_stored_array *find_array(const lathe_arrays *arrays, role wanted, side of,
                                      const lathe_stored_array *taken) {
    lathe_stored_array *found[2] = {0};
    int count[2] = {0};
    for (size_t i = 0; arrays->items && i < arrays->count; i++) {
        meaning m = meaning_of(arrays->items[i].name);
        if (m.role == wanted && m.side == of && &arrays->items[i] != taken) {
            found[!*m.rest] = &arrays->items[i];
            count[!*m.rest]++;
        }
    }
    return count[1] == 1 ? found[1] : count[1] == 0 && count[0] == 1 ? found[0] : NULL;
}

typedef struct {
    lathe_stored_array *x, *y;
} part;

static int64_t row_size(const lathe_array *array) {
    return lathe_array_count(array) / array->shape[0];
}

static bool check_part(part p, const char *path, lathe_error *error) {
    const lathe_array *x = &p.x->array;
    if (x->rank < 1 || !lathe_array_count(x) || p.x->texts.count)
        return lathe_refuse(error, "%s: array '%s' holds no rows of numbers", path, p.x->name);
    if (p.y && (p.y->array.rank < 1 || p.y->array.shape[0] != x->shape[0] ||
                !lathe_array_count(&p.y->array)))
        return lathe_refuse(error, "%s: '%s' has %" PRId64 " rows, but '%s' has %" PRId64 " labels",
                            path, p.x->name, x->shape[0], p.y->name,
                            lathe_array_count(&p.y->array) ? p.y->array.shape[0] : 0);
    return true;
}

static bool check_sides(part train, part test, const char *path, lathe_error *error) {
    const lathe_array *a = &train.x->array, *b = &test.x->array;
    if (a->dtype != b->dtype || row_size(a) != row_size(b))
        return lathe_refuse(error, "%s: the rows of '%s' and '%s' differ in size or dtype", path,
                            train.x->name, test.x->name);
    if (train.y && (!test.y || !train.y->texts.count != !test.y->texts.count))
        return lathe_refuse(error, "%s: '%s' needs labels of the same kind as '%s'", path,
                            test.x->name, train.y->name);
    return true;
}

/* The position of the only 1 among zeros, or -1. */
static double one_hot_class(const lathe_array *y, int64_t row) {
    int64_t width = row_size(y), found = -1;
    for (int64_t i = 0; i < width; i++) {
        double value;
        lathe_array_to_doubles(y, row * width + i, 1, &value);
        if (value != 0 && (value != 1 || found >= 0))
            return -1;
        found = value == 1 ? i : found;
    }
    return (double)found;
}

static bool copy_labels(lathe_table *table, const lathe_stored_array *y, int64_t first,
                        lathe_error *error) {
    lathe_column *column = &table->columns[0];
    bool wide = row_size(&y->array) > 1;
    for (int64_t row = 0; row < y->array.shape[0]; row++) {
        double *value = &column->numbers[first + row];
        if (wide && (y->texts.count || (*value = one_hot_class(&y->array, row)) < 0))
            return lathe_refuse(error, "%s: '%s' must have one value a row, or be one-hot",
                                table->path, y->name);
        if (y->texts.count) {
            size_t size = strlen(y->texts.items[row]) + 1;
            char *cell = lathe_arena_alloc(&table->arena, size, 1, error);
            if (!cell)
                return false;
            column->cells[first + row] = memcpy(cell, y->texts.items[row], size);
            *value = *cell ? 0 : NAN;
        } else if (!wide) {
            lathe_array_to_doubles(&y->array, row, 1, value);
        }
        if (isinf(*value))
            return lathe_table_refuse(table, column, row, error, "the value is not finite");
        column->missing += isnan(*value) != 0;
    }
    return true;
}

/* Numbers that are several to a row, and not one-hot, are so many targets. */
static int64_t count_targets(part train, part test) {
    const lathe_array *y = &train.y->array;
    if (row_size(y) == 1 || train.y->texts.count ||
        (test.x && row_size(&test.y->array) != row_size(y)))
        return 1;
    for (int64_t row = 0; row < y->shape[0]; row++)
        if (one_hot_class(y, row) < 0)
            return row_size(y);
    return 1;
}

/* Spreads a matrix over the table's columns, from row `first` on. */
static void copy_matrix(lathe_table *table, const lathe_array *matrix, int64_t first) {
    for (int64_t i = 0; i < lathe_array_count(matrix); i++) {
        lathe_column *column = &table->columns[i % table->width];
        double *value = &column->numbers[first + i / table->width];
        lathe_array_to_doubles(matrix, i, 1, value);
        column->missing += isnan(*value) != 0;
    }
}

static bool make_labels(lathe_table *table, part train, part test, lathe_error *error) {
    lathe_column *column = &table->columns[0];
    lathe_column_rename(column, "label");
    if (train.y->texts.count) {
        column->kind = LATHE_COLUMN_TEXT;
        column->cells =
            lathe_arena_alloc(&table->arena, (size_t)table->rows, sizeof(char *), error);
        if (!column->cells)
            return false;
    }
    return copy_labels(table, train.y, 0, error) &&
           (!test.x || copy_labels(table, test.y, train.y->array.shape[0], error));
}

static bool check_finite(const lathe_stored_array *x, const char *path, lathe_error *error) {
    const lathe_array *array = &x->array;
    bool single = array->dtype == LATHE_F32;
    int64_t count = single || array->dtype == LATHE_F64 ? lathe_array_count(array) : 0;
    for (int64_t i = 0; i < count; i++)
        if (isinf(single ? ((const float *)array->data)[i] : ((const double *)array->data)[i]))
            return lathe_refuse(error, "%s: row %" PRId64 " of '%s' has a value that is not finite",
                                path, i / row_size(array), x->name);
    return true;
}

static bool make_targets(lathe_table *table, part train, part test, lathe_error *error) {
    copy_matrix(table, &train.y->array, 0);
    if (test.x)
        copy_matrix(table, &test.y->array, train.y->array.shape[0]);
    return check_finite(train.y, table->path, error) &&
           (!test.x || check_finite(test.y, table->path, error));
}

/* Takes over the training array, and appends the test rows to it. */
static bool join_features(lathe_dataset *data, part train, part test, lathe_error *error) {
    lathe_array *array = &data->array;
    *array = train.x->array;
    train.x->array.data = NULL;
    if (test.x) {
        size_t first = lathe_array_bytes(array), second = lathe_array_bytes(&test.x->array);
        char *joined = realloc(array->data, first + second);
        if (!joined)
            return lathe_fail(error, LATHE_FAILED, "out of memory");
        memcpy(joined + first, test.x->array.data, second);
        array->data = joined;
        data->split.train = lathe_rows_range(0, array->shape[0]);
        data->split.test = lathe_rows_range(array->shape[0], test.x->array.shape[0]);
        data->own_test_set = true;
        array->shape[0] += test.x->array.shape[0];
    }
    if (array->rank >= 3 && array->dtype == LATHE_U8)
        data->range = (lathe_range){0, 255};
    if (array->rank == 3 || (array->rank == 4 && array->shape[3] <= 4)) {
        int64_t shape[] = {array->shape[1], array->shape[2],
                           array->rank == 4 ? array->shape[3] : 1};
        memcpy(data->image_shape, shape, sizeof shape);
    }
    return true;
}

/* A lone matrix is a table without a header, and one of its columns is the target. */
static bool matrix_to_table(lathe_dataset *data, const lathe_array *matrix, lathe_error *error) {
    data->table = lathe_table_new(data->name, matrix->shape[0], row_size(matrix), error);
    if (data->table)
        copy_matrix(data->table, matrix, 0);
    return data->table;
}

static bool assemble(lathe_dataset *data, const lathe_arrays *arrays, lathe_stored_array *labels,
                     const lathe_dataset_options *options, lathe_error *error) {
    const char *path = data->name;
    part train = {find_array(arrays, FEATURES, TRAIN, labels),
                  labels ? labels : find_array(arrays, LABELS, TRAIN, NULL)};
    part test = {find_array(arrays, FEATURES, TEST, labels),
                 find_array(arrays, LABELS, TEST, NULL)};
    if (!train.x && test.x) { /* a test set alone is all the data there is */
        train = (part){test.x, labels ? labels : test.y};
        test = (part){0};
    }
    if (!train.x && arrays->count == 1u + (train.y != NULL))
        train.x = &arrays->items[train.y == arrays->items];
    if (!train.x)
        return refuse_choice(arrays, path, error);
    if (!check_part(train, path, error) || !check_finite(train.x, path, error) ||
        (test.x && !(check_part(test, path, error) && check_sides(train, test, path, error) &&
                     check_finite(test.x, path, error))))
        return false;
    if (arrays->count == 1 && train.x->array.rank <= 2)
        return matrix_to_table(data, &train.x->array, error);
    if (!train.y && options->target_kind != LATHE_TARGET_NONE)
        return lathe_refuse(error,
                            "%s: there are no labels; add an array named y, or let `target` name "
                            "an array or a file that holds them",
                            path);
    if (lathe_key_given(options->target) && !labels && !lathe_same(options->target, "label"))
        return lathe_refuse(error, "target: %s has no array '%.100s', and there is no such file",
                            path, options->target);
    if (!join_features(data, train, test, error))
        return false;
    int64_t targets = train.y && options->target_kind == LATHE_TARGET_NONE
                          ? count_targets(train, test)
                          : train.y != NULL;
    data->table = lathe_table_new(path, data->array.shape[0], targets, error);
    return data->table && (!targets || (targets > 1 ? make_targets : make_labels)(
                                           data->table, train, test, error));
}

static bool add_file(lathe_dataset *data, lathe_arrays *arrays, const char *folder,
                     const char *name, const atomic_bool *cancel, lathe_error *error) {
    lathe_strings_take(&data->files, folder ? lathe_path_join(folder, name) : lathe_copy(name));
    return lathe_arrays_read(arrays, data->files.items[data->files.count - 1], cancel, error);
}

/* Reads the file that `target` names, if it names one, and then puts the data set together. */
static bool finish(lathe_dataset *data, lathe_arrays *arrays, const lathe_dataset_options *options,
                   lathe_error *error) {
    const char *target = lathe_key_given(options->target) ? options->target : NULL;
    const lathe_stored_array *labels = target ? lathe_arrays_find(arrays, target) : NULL;
    size_t before = arrays->count;
    if (target && !labels && lathe_path_exists(target)) {
        labels = lathe_arrays_find(arrays, lathe_path_name(target));
        if (!labels && !add_file(data, arrays, NULL, target, options->cancel, error))
            return lathe_error_at(error, "target");
        labels = arrays->count > before ? &arrays->items[before] : labels;
    }
    return assemble(data, arrays, labels ? &arrays->items[labels - arrays->items] : NULL, options,
                    error);
}

static bool is_array_name(const char *name) {
    return (strstr(name, ".npy") || strstr(name, "ubyte") || strstr(name, "idx")) &&
           !lathe_is_picture_name(name);
}

static bool add_folder(lathe_dataset *data, lathe_arrays *arrays, const char *folder,
                       const atomic_bool *cancel, lathe_error *error) {
    lathe_strings names = lathe_folder_list(folder, false);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        /* Downloaders leave each file both packed and unpacked. */
        char *unpacked =
            lathe_copy_bytes(name, strlen(name) - (lathe_ends_with(name, ".gz") ? 3 : 0));
        if (is_array_name(name) && meaning_of(name).role && !lathe_arrays_find(arrays, unpacked))
            ok = add_file(data, arrays, folder, name, cancel, error);
        free(unpacked);
    }
    lathe_strings_free(&names);
    return ok;
}

bool lathe_load_array_folder(lathe_dataset *data, const char *folder,
                             const lathe_dataset_options *options, lathe_error *error) {
    lathe_arrays arrays = {0};
    bool ok = add_folder(data, &arrays, folder, options->cancel, error);
    if (ok && !arrays.count)
        ok = lathe_pictures_read(&arrays, &data->files, folder, options->cancel, error);
    if (ok && !arrays.count)
        ok = lathe_refuse(error,
                          "data: the folder %s has no IDX or NPY files of images and labels, and "
                          "no pictures; for a "
                          "table, name the file",
                          folder);
    ok = ok && finish(data, &arrays, options, error);
    lathe_arrays_free(&arrays);
    return ok;
}

/* train-images.npy has its labels beside it in train-labels.npy. */
static bool add_sibling(lathe_dataset *data, lathe_arrays *arrays,
                        const lathe_dataset_options *options, lathe_error *error) {
    meaning own = meaning_of(lathe_path_name(options->data));
    char *folder = lathe_path_parent(options->data);
    lathe_strings names = lathe_folder_list(folder, false);
    bool ok = true;
    for (size_t i = 0; ok && own.role == FEATURES && arrays->count == 1 && i < names.count; i++) {
        meaning other = meaning_of(names.items[i]);
        if (other.role != LABELS || other.side != own.side || !lathe_same(other.rest, own.rest))
            continue;
        ok = add_file(data, arrays, folder, names.items[i], options->cancel, error);
        lathe_strings_take(&data->notes, lathe_format("the labels are from %s", names.items[i]));
    }
    lathe_strings_free(&names);
    free(folder);
    return ok;
}

bool lathe_load_array_file(lathe_dataset *data, const lathe_contents *contents,
                           const lathe_dataset_options *options, lathe_error *error) {
    lathe_arrays arrays = {0};
    bool needs_labels = options->target_kind != LATHE_TARGET_NONE &&
                        (!lathe_key_given(options->target) || lathe_same(options->target, "label"));
    bool ok = lathe_arrays_parse(&arrays, contents, options->data, options->cancel, error) &&
              (!needs_labels || add_sibling(data, &arrays, options, error)) &&
              finish(data, &arrays, options, error);
    lathe_arrays_free(&arrays);
    return ok;
}

bool lathe_load_image_arrays(lathe_dataset *data, const lathe_contents *contents, bool labels,
                             const atomic_bool *cancel, lathe_error *error) {
    lathe_dataset_options options = {
        .data = data->name, .target_kind = LATHE_TARGET_NONE, .cancel = cancel};
    lathe_arrays arrays = {0};
    bool ok = contents ? lathe_arrays_parse(&arrays, contents, data->name, cancel, error) &&
                             (!labels || add_sibling(data, &arrays, &options, error))
                       : add_folder(data, &arrays, data->name, cancel, error);
    for (size_t i = 0; !labels && i < arrays.count; i++)
        if (meaning_of(arrays.items[i].name).role == LABELS)
            lathe_replace(&arrays.items[i].name, "(unused)");
    ok = ok && (!(contents || arrays.count) || finish(data, &arrays, &options, error));
    if (ok && data->array.data && data->table->width > 1)
        ok = lathe_refuse(error, "%s: its labels must have one value a row, or be one-hot",
                          data->name);
    lathe_arrays_free(&arrays);
    return ok;
}
