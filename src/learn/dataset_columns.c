/* Gives each column its part: target, group, row names, feature or none. */
#include "learn/source.h"

#include "learn/categories.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

/* Up to FEW different values can be classes, whatever they look like. */
enum { FEW = 20, MANY = 200 };

#define NOTE(data, ...) lathe_strings_take(&(data)->notes, lathe_format(__VA_ARGS__))

static size_t count_values(const lathe_column *column, lathe_rows rows, size_t most) {
    lathe_strings values = lathe_categories(column, rows, most);
    size_t count = values.count;
    lathe_strings_free(&values);
    return count;
}

static bool has_fractions(const lathe_column *column, lathe_rows rows) {
    for (int64_t i = 0; i < rows.count; i++)
        if (column->numbers[rows.items[i]] > floor(column->numbers[rows.items[i]]))
            return true;
    return false;
}

/* Measurements and identifiers are no classes: they have too many different values. */
static bool suits_classes(const lathe_column *column, lathe_rows rows) {
    size_t count = (size_t)rows.count, most = FEW;
    if (has_fractions(column, rows))
        most = count / 2 < FEW ? count / 2 : FEW;
    else if (column->kind == LATHE_COLUMN_TEXT)
        most = count / 2 > FEW ? count / 2 : FEW;
    else if (count / 5 > FEW)
        most = count / 5;
    return count_values(column, rows, most) <= most;
}

static bool could_be_target(const lathe_column *column, const bool *taken, int64_t index,
                            lathe_target_kind kind) {
    return !(taken && taken[index]) && !lathe_column_names_rows(column) &&
           column->kind != LATHE_COLUMN_EMPTY &&
           (kind != LATHE_TARGET_NUMBER || column->kind == LATHE_COLUMN_NUMBER);
}

/* A column with a telling name; else, for classes, a first column of words among numbers; else the
 * last column. */
static const lathe_column *choose_target(const lathe_table *table, lathe_target_kind kind,
                                         const bool *taken) {
    static const char *const names[] = {"target",  "label",     "labels",   "class", "outcome",
                                        "species", "diagnosis", "survived", "y",     "type"};
    if (kind == LATHE_TARGET_NONE)
        return NULL;
    const lathe_column *first = NULL, *last = NULL, *named = NULL;
    size_t rank = LATHE_COUNT(names);
    int64_t texts = 0;
    lathe_rows rows = lathe_rows_range(0, table->rows);
    for (int64_t i = 0; i < table->width; i++) {
        const lathe_column *column = &table->columns[i];
        if (!could_be_target(column, taken, i, kind))
            continue;
        first = first ? first : column;
        last = column;
        texts += column->kind == LATHE_COLUMN_TEXT;
        for (size_t n = 0; n < rank; n++)
            if (lathe_same(column->key, names[n]) &&
                (kind != LATHE_TARGET_CLASSES || n < 4 || suits_classes(column, rows))) {
                rank = n;
                named = column;
            }
    }
    bool leads = texts == 1 && first->kind == LATHE_COLUMN_TEXT && suits_classes(first, rows) &&
                 count_values(last, rows, 2) > 2;
    free(rows.items);
    return named ? named : leads ? first : last;
}

const lathe_column *lathe_default_target(const lathe_table *table, lathe_target_kind kind) {
    return choose_target(table, kind, NULL);
}

/* Finds the column that a key names, and marks it as no feature. */
static const lathe_column *take_column(const lathe_dataset *data, const char *key, const char *name,
                                       bool *taken, lathe_error *error) {
    const lathe_column *column = lathe_table_column(data->table, name, error);
    if (column)
        taken[column - data->table->columns] = true;
    else
        lathe_error_at(error, "%s", key);
    return column;
}

/* A name may hold commas itself, so the longest run of items that is a name wins. */
static bool drop_columns(const lathe_dataset *data, const char *drop, bool *taken,
                         lathe_error *error) {
    enum { MOST_PIECES = 4 };
    lathe_strings items = lathe_split(drop, ',');
    bool ok = true;
    for (size_t i = 0; ok && i < items.count;) {
        lathe_strings run = {items.items + i, items.count - i};
        for (run.count = run.count < MOST_PIECES ? run.count : MOST_PIECES;; run.count--) {
            char *name = lathe_strings_join(&run, ",");
            bool found = run.count == 1 || lathe_table_column(data->table, name, NULL);
            ok = !found || !*name || take_column(data, "drop", name, taken, error);
            free(name);
            if (found)
                break;
        }
        i += run.count;
    }
    lathe_strings_free(&items);
    return ok;
}

static bool refuse_as_classes(const lathe_dataset *data, const lathe_column *target,
                              lathe_error *error) {
    lathe_buffer others = {0};
    for (int64_t i = 0; i < data->table->width && others.length < 100; i++) {
        const lathe_column *column = &data->table->columns[i];
        size_t values = count_values(column, data->usable, FEW);
        if (values > 1 && values <= FEW && suits_classes(column, data->usable))
            lathe_buffer_format(&others, "%s%s", others.length ? ", " : ", such as ", column->name);
    }
    lathe_refuse(error,
                 "target: column '%.100s' of %s %s (%zu different values in %" PRId64
                 " rows), and this task predicts classes; name a column of classes%s",
                 target->name, data->name,
                 target->kind == LATHE_COLUMN_TEXT ? "hardly repeats" : "is continuous",
                 count_values(target, data->usable, SIZE_MAX), data->usable.count,
                 lathe_buffer_text(&others));
    lathe_buffer_free(&others);
    return false;
}

static int64_t *code_all_rows(const lathe_dataset *data, const lathe_column *column,
                              const lathe_strings *categories) {
    lathe_rows all = lathe_rows_range(0, data->table->rows);
    int64_t *codes = lathe_alloc((size_t)all.count, sizeof(int64_t));
    lathe_category_codes(column, all, categories, codes);
    free(all.items);
    return codes;
}

static bool read_classes(lathe_dataset *data, const lathe_column *target, lathe_error *error) {
    if (!data->array.data || has_fractions(target, data->usable))
        if (!suits_classes(target, data->usable))
            return refuse_as_classes(data, target, error);
    data->classes = lathe_categories(target, data->usable, SIZE_MAX);
    if (data->classes.count < 2)
        return lathe_refuse(error, "target: column '%.100s' of %s has only one class, '%.100s'",
                            target->name, data->name, data->classes.items[0]);
    data->labels = code_all_rows(data, target, &data->classes);
    lathe_note_lookalikes(&data->classes, target->name, &data->notes);
    if (lathe_same(data->name, "fashion-mnist") && data->classes.count == 10) {
        lathe_strings_free(&data->classes);
        data->classes = lathe_split(LATHE_FASHION_CLASSES, ',');
    }
    return true;
}

static void keep_labelled(lathe_rows *rows, const lathe_column *target) {
    int64_t kept = 0;
    for (int64_t i = 0; i < rows->count; i++)
        if (!isnan(target->numbers[rows->items[i]]))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}

static bool read_target(lathe_dataset *data, const lathe_column *target, lathe_error *error) {
    const lathe_table *table = data->table;
    lathe_replace(&data->target, target->name);
    if (target->problem)
        return lathe_refuse(error, "target: %s", target->problem);
    if (target->missing == table->rows)
        return lathe_refuse(error, "target: column '%.100s' of %s has no values", target->name,
                            data->name);
    if (target->missing)
        NOTE(data, "left out %" PRId64 " row%s with no value for '%s'", target->missing,
             target->missing == 1 ? "" : "s", target->name);
    if (target->note)
        lathe_strings_add(&data->notes, target->note);
    keep_labelled(&data->usable, target);
    keep_labelled(&data->split.train, target);
    keep_labelled(&data->split.test, target);
    if (data->target_kind == LATHE_TARGET_CLASSES)
        return read_classes(data, target, error);
    data->values = lathe_table_numbers(table, target, true, error);
    return data->values || lathe_error_at(error, "target");
}

static bool find_target(lathe_dataset *data, const char *name, bool *taken, lathe_error *error) {
    bool wanted = data->target_kind != LATHE_TARGET_NONE;
    if (data->array.data)
        return !wanted || read_target(data, &data->table->columns[0], error);
    /* Every built-in table ends with its target. */
    if (!lathe_key_given(name) && data->builtin)
        name = data->table->columns[data->table->width - 1].name;
    if (lathe_key_given(name)) {
        const lathe_column *target = take_column(data, "target", name, taken, error);
        return target && (!wanted || read_target(data, target, error));
    }
    const lathe_column *target = choose_target(data->table, data->target_kind, taken);
    if (!target)
        return !wanted || lathe_refuse(error, "target: %s has no column to predict", data->name);
    taken[target - data->table->columns] = true;
    NOTE(data, "predicting column '%s'; `target` names another", target->name);
    return read_target(data, target, error);
}

static bool read_groups(lathe_dataset *data, const char *key, const lathe_column *column,
                        lathe_error *error) {
    data->groups = lathe_alloc((size_t)data->table->rows, sizeof *data->groups);
    lathe_strings names = lathe_groups(data->table, column, data->usable, data->groups);
    lathe_note_lookalikes(&names, column->name, &data->notes);
    lathe_strings_free(&names);
    for (int64_t i = 0; i < data->usable.count; i++)
        if (data->groups[data->usable.items[i]] < 0) {
            lathe_table_refuse(data->table, column, data->usable.items[i], error,
                               "the group is missing; fill it in or remove the row");
            return lathe_error_at(error, "%s", key);
        }
    return true;
}

/* patient_id, "Sample ID", userId; but not "acid". */
static bool is_named_like_an_id(const char *name) {
    size_t length = strlen(name);
    return length > 2 && strcasecmp(name + length - 2, "id") == 0 &&
           (!isalpha((unsigned char)name[length - 3]) ||
            (islower((unsigned char)name[length - 3]) && name[length - 2] == 'I'));
}

static bool counts_rows(const lathe_column *column, int64_t rows) {
    for (int64_t row = 1; row < rows; row++)
        if (column->numbers[row] != column->numbers[0] + (double)row)
            return false;
    return rows > FEW;
}

/* Whether a column of text can be a feature. If each row has a value of its own it cannot: there
 * is nothing to learn, and the encoding would publish them all. */
static bool admit_text(lathe_dataset *data, const lathe_column *column) {
    lathe_strings values = lathe_categories(column, data->usable, SIZE_MAX);
    bool unique = values.count > FEW && (double)values.count >= 0.95 * (double)data->usable.count;
    if (unique) {
        NOTE(data,
             "left out column '%s': it has %zu different values in %" PRId64 " rows, as "
             "an identifier does",
             column->name, values.count, data->usable.count);
        data->ids = data->ids ? data->ids : column;
    } else if (values.count > MANY ||
               (values.count > FEW && !suits_classes(column, data->usable))) {
        NOTE(data, "column '%s' has %zu categories, each an input of its own; `drop` leaves it out",
             column->name, values.count);
    } else {
        lathe_note_lookalikes(&values, column->name, &data->notes);
    }
    lathe_strings_free(&values);
    return !unique;
}

static bool admit(lathe_dataset *data, const lathe_column *column) {
    if (lathe_column_names_rows(column)) {
        if (!column->is_index)
            NOTE(data, "column '%s' names the rows, and is no feature", column->name);
        return false;
    }
    if (column->kind == LATHE_COLUMN_EMPTY) {
        NOTE(data, "left out column '%s': it has no values", column->name);
        return false;
    }
    if (column->kind == LATHE_COLUMN_TEXT && !column->problem && !admit_text(data, column))
        return false;
    if (is_named_like_an_id(column->name) || counts_rows(column, data->table->rows))
        NOTE(data, "column '%s' looks like an identifier; `drop` or `group_column` leaves it out",
             column->name);
    if (column->note)
        lathe_strings_add(&data->notes, column->note);
    return true;
}

bool lathe_find_features(lathe_dataset *data, const bool *taken, lathe_error *error) {
    const lathe_table *table = data->table;
    int64_t width = data->array.data ? lathe_array_count(&data->array) / table->rows : table->width;
    data->features = lathe_alloc_data((size_t)width, sizeof(lathe_feature), error);
    if (!data->features)
        return false;
    for (int64_t i = 0; i < width; i++) {
        const lathe_column *column = data->array.data ? NULL : &table->columns[i];
        if (column && lathe_column_names_rows(column) && (!data->ids || !column->is_index))
            data->ids = column;
        if (column && (taken[i] || !admit(data, column)))
            continue;
        if (column && column->problem)
            return lathe_refuse(error, "%s", column->problem);
        char *name = column ? lathe_copy(column->name) : lathe_format("column%" PRId64, i + 1);
        data->features[data->feature_count++] = (lathe_feature){name, column, i, NULL};
    }
    if (data->feature_count != data->image_shape[0] * data->image_shape[1] * data->image_shape[2])
        memset(data->image_shape, 0, sizeof data->image_shape);
    return data->feature_count ||
           lathe_refuse(error, "%s: no column is left to learn from", data->name);
}

static bool follow_schema(lathe_dataset *data, const lathe_dataset_options *options, bool *taken,
                          lathe_error *error) {
    return lathe_assign_by_schema(data, options, taken, error) &&
           (data->classes_declared ||
            read_target(data, lathe_table_column(data->table, data->target, NULL), error));
}

bool lathe_assign_columns(lathe_dataset *data, const lathe_dataset_options *options, bool *taken,
                          lathe_error *error) {
    bool by_person = lathe_key_given(options->privacy_unit);
    const char *key = by_person ? "privacy_unit" : "group_column";
    const char *name = by_person ? options->privacy_unit : options->group_column;
    bool grouped = lathe_key_given(name);
    if (data->array.data && (grouped || lathe_key_given(options->drop)))
        return lathe_refuse(error, "%s: %s holds arrays, which have no named columns",
                            grouped ? key : "drop", data->name);
    const lathe_column *group = grouped ? take_column(data, key, name, taken, error) : NULL;
    if ((grouped && !group) || !drop_columns(data, options->drop, taken, error))
        return false;
    if (by_person && lathe_key_given(options->group_column) &&
        lathe_table_column(data->table, options->group_column, NULL) != group)
        return lathe_refuse(error, "group_column: privacy_unit already groups the rows; give one");
    if (by_person && lathe_key_given(options->target) &&
        lathe_table_column(data->table, options->target, NULL) == group)
        return lathe_refuse(error, "privacy_unit: it cannot also be the target");
    data->privacy_unit = by_person ? group->name : NULL;
    bool declared = lathe_key_given(options->schema);
    return (declared ? follow_schema(data, options, taken, error)
                     : find_target(data, options->target, taken, error)) &&
           (!group || read_groups(data, key, group, error)) &&
           (declared || lathe_find_features(data, taken, error));
}
