/* Gives each column its part from a schema alone. No cell decides which columns, classes or rows
 * are used: a row whose label is no declared class stays, with the label -1. Only if the schema
 * gives no classes are they left for dataset_columns.c to read from the rows. */
#include "learn/source.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CLASSES_IN_A_RANGE = 1000 };

/* Sets of_column[i] to the declaration of the table's column i, where it has one of its own. */
static bool pair_up(const lathe_dataset *data, const lathe_declared **of_column,
                    lathe_error *error) {
    const lathe_schema *schema = &data->schema;
    for (const lathe_declared *declared = schema->columns;
         declared < schema->columns + schema->count; declared++) {
        const lathe_column *column = data->array.data
                                         ? data->table->columns
                                         : lathe_table_column(data->table, declared->name, error);
        if (column && of_column[column - data->table->columns])
            lathe_refuse(error, "%s",
                         data->array.data ? "for arrays, give one row of classes and the row *"
                                          : "this column is declared twice");
        else if (column) {
            of_column[column - data->table->columns] = declared;
            continue;
        }
        return lathe_schema_blame(schema, declared, error);
    }
    return true;
}

/* A column with a telling name, or else the last one that was declared with categories. */
static int64_t guess_target(const lathe_table *table, const lathe_declared *const *of_column,
                            const bool *taken) {
    int64_t last = -1;
    for (int64_t i = 0; i < table->width; i++) {
        bool listed = of_column[i] && of_column[i]->categories.count;
        const char *names =
            listed ? "target,label,labels,class,outcome,y" : "target,label,labels,class,outcome";
        if (!taken[i] && lathe_listed(names, table->columns[i].key))
            return i;
        if (!taken[i] && listed && (last < 0 || of_column[i] > of_column[last]))
            last = i;
    }
    return last;
}

/* The target's range stands for the whole numbers in it. */
static bool list_classes(lathe_dataset *data, const lathe_declared *declared, lathe_error *error) {
    lathe_range range = declared->range;
    bool countable = lathe_declared_has_range(declared) && range.low == floor(range.low) &&
                     range.high == floor(range.high) &&
                     range.high - range.low < MOST_CLASSES_IN_A_RANGE;
    for (int i = 0; countable && i <= (int)(range.high - range.low); i++)
        lathe_strings_take(&data->classes, lathe_format("%.0f", range.low + i));
    for (size_t i = 0; i < declared->categories.count; i++)
        lathe_strings_add(&data->classes, declared->categories.items[i]);
    return data->classes.count >= 2 ||
           lathe_refuse(error, "%s must list the target's classes, in a row such as %s,yes|no",
                        data->schema.path, declared->name);
}

static bool take_classes(lathe_dataset *data, const lathe_declared *declared, int64_t index,
                         lathe_error *error) {
    const lathe_table *table = data->table;
    if (!list_classes(data, declared, error))
        return false;
    data->classes_declared = true;
    data->target = lathe_copy(declared->name);
    data->labels = lathe_alloc((size_t)table->rows, sizeof *data->labels);
    lathe_schema_codes(&table->columns[index], data->usable, &data->classes, data->labels);
    int64_t unlabelled = 0;
    for (int64_t row = 0; row < table->rows; row++)
        unlabelled += data->labels[row] < 0;
    if (unlabelled)
        lathe_strings_take(&data->notes,
                           lathe_format("'%s' is none of the schema's classes in %" PRId64
                                        " of %" PRId64 " rows; they count in n, and teach nothing",
                                        declared->name, unlabelled, table->rows));
    return lathe_schema_check_categories(table, &table->columns[index], &data->classes, error);
}

static bool has_values(const lathe_declared *declared) {
    return declared && (declared->categories.count || lathe_declared_has_range(declared));
}

static bool take_target(lathe_dataset *data, const char *name,
                        const lathe_declared *const *of_column, bool *taken, lathe_error *error) {
    const lathe_table *table = data->table;
    name = lathe_key_given(name) ? name : data->schema.target;
    int64_t index = data->array.data ? 0 : guess_target(table, of_column, taken);
    if (name && !data->array.data) {
        const lathe_column *named = lathe_table_column(table, name, error);
        if (!named)
            return lathe_error_at(error, "target");
        index = named - table->columns;
    }
    if (index < 0)
        return lathe_refuse(error,
                            "%s does not show which column to predict; give `target`, and list "
                            "the target's classes in a row such as outcome,yes|no",
                            data->schema.path);
    if (!name && !data->array.data)
        lathe_strings_take(&data->notes,
                           lathe_format("predicting column '%s'; `target` names another",
                                        table->columns[index].name));
    taken[index] = true;
    if (has_values(of_column[index]))
        return take_classes(data, of_column[index], index, error);
    data->target = lathe_copy(table->columns[index].name);
    lathe_strings_take(&data->notes,
                       lathe_format("the schema lists no classes for '%s', so they are read from "
                                    "the rows and taken as public",
                                    data->target));
    return true;
}

static bool take_feature(lathe_dataset *data, int64_t position, const lathe_declared *declared,
                         lathe_error *error) {
    if (!has_values(declared)) {
        lathe_refuse(error, "'%.60s' needs a range such as 0..100, or categories such as yes|no",
                     declared->name);
        return lathe_schema_blame(&data->schema, declared, error);
    }
    lathe_column *column = data->array.data ? NULL : &data->table->columns[position];
    char *name = !column
                     ? lathe_format("column%" PRId64, position + 1)
                     : lathe_copy(declared == &data->schema.others ? column->name : declared->name);
    data->features[data->feature_count++] = (lathe_feature){name, column, position, declared};
    if (!column)
        return true;
    return declared->categories.count
               ? lathe_schema_check_categories(data->table, column, &declared->categories, error)
               : lathe_schema_take_numbers(data->table, column, &data->notes, error);
}

static bool take_features(lathe_dataset *data, const lathe_declared *const *of_column,
                          const bool *taken, lathe_error *error) {
    const lathe_table *table = data->table;
    const lathe_declared *others = data->schema.others.name ? &data->schema.others : NULL;
    int64_t width = data->array.data ? lathe_array_count(&data->array) / table->rows : table->width;
    bool ok = (data->features = lathe_alloc_data((size_t)width, sizeof(lathe_feature), error));
    lathe_strings undeclared = {0};
    for (int64_t i = 0; ok && i < width; i++) {
        const lathe_column *column = data->array.data ? NULL : &table->columns[i];
        const lathe_declared *own = column ? of_column[i] : NULL;
        if (column && !own && lathe_column_names_rows(column))
            data->ids = column;
        else if (column && (taken[i] || (own && own->ignored)))
            continue;
        else if (own || others)
            ok = take_feature(data, i, own ? own : others, error);
        else if (column)
            lathe_strings_add(&undeclared, column->name);
    }
    char *names = lathe_strings_join(&undeclared, ", ");
    if (undeclared.count)
        lathe_strings_take(
            &data->notes,
            lathe_format("left out the columns that the schema lacks: %.300s", names));
    free(names);
    lathe_strings_free(&undeclared);
    return ok && (data->feature_count ||
                  lathe_refuse(error,
                               "%s declares no column to learn from; a row *,0..1 gives a "
                               "range to all that it does not name",
                               data->schema.path));
}

bool lathe_assign_by_schema(lathe_dataset *data, const lathe_dataset_options *options, bool *taken,
                            lathe_error *error) {
    const lathe_declared **of_column = lathe_alloc((size_t)data->table->width, sizeof(void *));
    bool ok = (data->target_kind == LATHE_TARGET_CLASSES ||
               lathe_refuse(error, "only a task that predicts classes takes one")) &&
              lathe_schema_read(&data->schema, options->schema, error);
    if (!data->schema.others.name && options->unnamed.low < options->unnamed.high)
        data->schema.others = (lathe_declared){.name = lathe_copy("*"), .range = options->unnamed};
    if (ok && data->schema.person && !data->privacy_unit)
        ok = lathe_refuse(error,
                          "%s marks '%.60s' as the person, and this run would protect only single "
                          "rows; give that column as privacy_unit",
                          options->schema, data->schema.person);
    ok = ok && pair_up(data, of_column, error) &&
         take_target(data, options->target, of_column, taken, error) &&
         take_features(data, of_column, taken, error);
    free((void *)of_column);
    return ok || lathe_error_at(error, "schema");
}
