#include "methods/protogate/samples.h"

#include "learn/categories.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

bool lathe_protogate_samples_allocate(lathe_protogate_samples *samples, lathe_error *error) {
    samples->count = (int64_t)samples->ids.count;
    samples->width = (int64_t)samples->features.count;
    samples->labels = lathe_alloc(samples->ids.count, sizeof(int64_t));
    for (int64_t i = 0; i < samples->count; i++)
        samples->labels[i] = -1;
    samples->values =
        lathe_alloc_data(samples->ids.count, samples->features.count * sizeof(double), error);
    return samples->values;
}

int64_t lathe_protogate_class_of(lathe_protogate_samples *samples, const char *name) {
    long found = lathe_strings_find(&samples->classes, name);
    if (found >= 0)
        return found;
    lathe_strings_add(&samples->classes, name);
    return (int64_t)samples->classes.count - 1;
}

bool lathe_protogate_read_labels(lathe_protogate_samples *samples, const lathe_column *column,
                                 const int64_t *rows, lathe_error *error) {
    if (column->problem)
        return lathe_refuse(error, "target: %s", column->problem);
    lathe_rows list = {(int64_t *)rows, samples->count};
    lathe_replace(&samples->target, column->name);
    if (!samples->classes.count)
        samples->classes = lathe_categories(column, list, SIZE_MAX);
    lathe_category_codes(column, list, &samples->classes, samples->labels);
    for (int64_t i = 0; i < samples->count; i++) {
        lathe_label scratch;
        const char *label = lathe_column_label(column, rows[i], &scratch);
        if (samples->labels[i] < 0 && *label)
            samples->labels[i] = lathe_protogate_class_of(samples, label);
    }
    return true;
}

bool lathe_protogate_check_cell(const lathe_table *table, const lathe_column *column, int64_t row,
                                lathe_error *error) {
    return !(fabs(column->numbers[row]) > FLT_MAX) ||
           lathe_table_refuse(table, column, row, error, "%g is too large; rescale the feature",
                              column->numbers[row]);
}

bool lathe_protogate_check_header(const lathe_table *table, const lathe_strings *names,
                                  const lathe_strings *dropped, lathe_error *error) {
    for (int64_t c = 0; c < table->width; c++) {
        const lathe_column *column = &table->columns[c];
        if (column->repeats && lathe_strings_find(names, column->repeats) >= 0 &&
            lathe_strings_find(dropped, column->name) < 0)
            return lathe_refuse(error,
                                "%s, line %" PRId64 ": the name '%.100s' is used again for column "
                                "%" PRId64
                                "; columns are matched by name, so rename one of the two",
                                table->path, table->header_line, column->repeats, c + 1);
    }
    return true;
}

static void add_all(lathe_strings *to, const lathe_strings *from) {
    for (size_t i = 0; i < from->count; i++)
        lathe_strings_add(to, from->items[i]);
}

/* NULL for NULL. */
static void *take_rows(const void *from, lathe_rows rows, size_t row_size, lathe_error *error) {
    char *to = from ? lathe_alloc_data((size_t)rows.count, row_size, error) : NULL;
    for (int64_t i = 0; to && i < rows.count; i++)
        memcpy(to + i * row_size, (const char *)from + rows.items[i] * row_size, row_size);
    return to;
}

bool lathe_protogate_samples_take(lathe_protogate_samples *part, const lathe_protogate_samples *all,
                                  lathe_rows rows, lathe_error *error) {
    size_t width = (size_t)all->width;
    *part = (lathe_protogate_samples){
        .count = rows.count,
        .width = all->width,
        .target = lathe_copy(all->target),
        .values = take_rows(all->values, rows, width * sizeof(double), error),
        .labels = take_rows(all->labels, rows, sizeof(int64_t), error),
        .groups = take_rows(all->groups, rows, sizeof(int64_t), error),
        .informative = take_rows(all->informative, rows, width * sizeof(bool), error)};
    add_all(&part->features, &all->features);
    add_all(&part->classes, &all->classes);
    for (int64_t i = 0; i < rows.count; i++)
        lathe_strings_add(&part->ids, all->ids.items[rows.items[i]]);
    return !error->code;
}

void lathe_protogate_samples_free(lathe_protogate_samples *samples) {
    lathe_strings_free(&samples->ids);
    lathe_strings_free(&samples->features);
    lathe_strings_free(&samples->classes);
    lathe_strings_free(&samples->notes);
    free(samples->target);
    free(samples->values);
    free(samples->labels);
    free(samples->groups);
    free(samples->informative);
    *samples = (lathe_protogate_samples){0};
}
