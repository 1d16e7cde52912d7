/* Gives each column its part from a schema alone. No cell decides which columns, classes or rows
 * are used: a row whose label is no declared class stays, with the label -1. */
#include "learn/source.h"

#include <inttypes.h>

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
        return lathe_error_at(error, "%s, line %" PRId64, schema->path, declared->line);
    }
    return true;
}

/* A declaration of categories with a telling name, or else the last one. */
static int64_t guess_target(const lathe_table *table, const lathe_declared *const *of_column,
                            const bool *taken) {
    int64_t last = -1;
    for (int64_t i = 0; i < table->width; i++) {
        if (taken[i] || !of_column[i] || !of_column[i]->categories.count)
            continue;
        if (lathe_listed("target,label,labels,class,outcome,y", table->columns[i].key))
            return i;
        last = last < 0 || of_column[i] > of_column[last] ? i : last;
    }
    return last;
}

static bool take_target(lathe_dataset *data, const char *name,
                        const lathe_declared *const *of_column, bool *taken, lathe_error *error) {
    const lathe_table *table = data->table;
    int64_t index = guess_target(table, of_column, taken);
    if (lathe_key_given(name) && !data->array.data) {
        const lathe_column *named = lathe_table_column(table, name, error);
        if (!named)
            return lathe_error_at(error, "target");
        index = named - table->columns;
    }
    const lathe_declared *declared = index < 0 ? NULL : of_column[index];
    if (!declared || declared->categories.count < 2)
        return lathe_refuse(error, "%s must list the target's classes, in a row such as %s,yes|no",
                            data->schema.path, index < 0 ? "outcome" : table->columns[index].name);
    if (!lathe_key_given(name) && !data->array.data)
        lathe_strings_take(
            &data->notes,
            lathe_format("predicting column '%s'; `target` names another", declared->name));
    taken[index] = true;
    data->target = lathe_copy(declared->name);
    for (size_t i = 0; i < declared->categories.count; i++)
        lathe_strings_add(&data->classes, declared->categories.items[i]);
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

static bool take_feature(lathe_dataset *data, int64_t position, const lathe_declared *declared,
                         lathe_error *error) {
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
        else if (column && taken[i])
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
              lathe_schema_read(&data->schema, options->schema, error) &&
              pair_up(data, of_column, error) &&
              take_target(data, options->target, of_column, taken, error) &&
              take_features(data, of_column, taken, error);
    free((void *)of_column);
    return ok || lathe_error_at(error, "schema");
}
