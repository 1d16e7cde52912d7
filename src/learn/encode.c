/* Applies an encoding. Blocks of rows are encoded in parallel, each straight into the matrix. */
#include "learn/encoding.h"

#include "base/pool.h"
#include "io/arrays.h"
#include "learn/categories.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK_ROWS = 256 };

/* How one number becomes an input: (value - centre) / scale, within +-bound. */
typedef struct {
    double centre, scale, bound;
    const double *numbers; /* NULL for a feature of an array, and for a column of categories */
    int64_t input;
    bool raw;
} mapping;

typedef struct {
    lathe_examples *examples;
    const lathe_array *array; /* or NULL */
    mapping *mappings;
    int64_t count;
    atomic_llong clamped, gaps;
} job;

static void put(const lathe_examples *examples, int64_t index, double value) {
    if (examples->x.dtype == LATHE_F32)
        ((float *)examples->x.data)[index] = (float)value;
    else
        ((double *)examples->x.data)[index] = value;
}

static void encode_block(void *context, int64_t block) {
    job *j = context;
    const lathe_examples examples = *j->examples;
    double *values = lathe_alloc((size_t)j->count, sizeof(double));
    int64_t clamped = 0, gaps = 0, count = j->count;
    for (int64_t i = block * BLOCK_ROWS; i < examples.count && i < (block + 1) * BLOCK_ROWS; i++) {
        if (j->array)
            lathe_array_to_doubles(j->array, examples.rows[i] * count, count, values);
        for (int64_t c = 0; c < count; c++) {
            const mapping *m = &j->mappings[c];
            double value = m->numbers ? m->numbers[examples.rows[i]] : values[c];
            value = (value - m->centre) / m->scale;
            if (!(fabs(value) <= m->bound)) {
                gaps += isnan(value) != 0;
                clamped += fabs(value) > m->bound * (1 + 1e-9);
                value = isnan(value) ? 0 : copysign(m->bound, value);
            }
            put(&examples, i * examples.width + m->input, value);
        }
    }
    j->clamped += clamped;
    j->gaps += gaps;
    free(values);
}

static mapping mapping_of(const lathe_column_encoding *column) {
    const double farthest = 1e30; /* keeps any outlier finite as a float */
    if (column->kind == LATHE_ENCODE_STANDARD)
        return (mapping){.centre = column->mean, .scale = column->deviation, .bound = farthest};
    if (column->kind == LATHE_ENCODE_RAW)
        return (mapping){.scale = 1, .bound = farthest, .raw = true};
    double half = (column->range.high - column->range.low) / 2;
    return (mapping){.centre = column->range.low + half, .scale = half, .bound = 1};
}

static lathe_rows rows_of(const lathe_examples *examples) {
    return (lathe_rows){examples->rows, examples->count};
}

/* Fills `codes`, and tells of labels that are there but have none. */
static void find_codes(lathe_examples *examples, bool declared, const lathe_column *column,
                       const lathe_strings *categories, int64_t *codes) {
    (declared ? lathe_schema_codes : lathe_category_codes)(column, rows_of(examples), categories,
                                                           codes);
    int64_t unknown = 0, first = 0;
    for (int64_t i = 0; i < examples->count; i++)
        if (codes[i] < 0 && !isnan(column->numbers[examples->rows[i]]) && !unknown++)
            first = examples->rows[i];
    lathe_label scratch;
    if (unknown)
        lathe_strings_take(
            &examples->notes,
            lathe_format("column '%s' has values that %s, such as "
                         "'%.60s', in %" PRId64 " of %" PRId64 " rows",
                         column->name, declared ? "the schema lacks" : "the model never saw",
                         lathe_column_text(column, first, &scratch), unknown, examples->count));
}

static void encode_categories(lathe_examples *examples, bool declared,
                              const lathe_strings *categories, const lathe_column *column,
                              int64_t input) {
    int64_t *codes = lathe_alloc((size_t)examples->count, sizeof(int64_t));
    find_codes(examples, declared, column, categories, codes);
    for (int64_t i = 0; i < examples->count; i++)
        if (codes[i] >= 0)
            put(examples, i * examples->width + input + codes[i], 1);
    free(codes);
}

static bool start(lathe_examples *examples, const lathe_encoding *encoding, lathe_rows rows,
                  lathe_dtype dtype, lathe_error *error) {
    int64_t width = lathe_encoding_width(encoding);
    *examples = (lathe_examples){
        .count = rows.count,
        .width = width,
        .x = {.dtype = dtype, .rank = 2, .shape = {rows.count, width}},
        .rows = lathe_duplicate(rows.items, (size_t)rows.count, sizeof(int64_t)),
    };
    examples->x.data =
        lathe_alloc_data((size_t)rows.count, (size_t)width * lathe_dtype_size(dtype), error);
    return examples->x.data ||
           lathe_error_at(error, "%" PRId64 " rows of %" PRId64 " inputs", rows.count, width);
}

static void run_job(job *j, bool declared) {
    lathe_examples *examples = j->examples;
    lathe_parallel((examples->count + BLOCK_ROWS - 1) / BLOCK_ROWS, encode_block, j);
    long long clamped = j->clamped, gaps = j->gaps;
    if (clamped)
        lathe_strings_take(&examples->notes,
                           lathe_format("clamped %lld value%s outside %s", clamped,
                                        clamped == 1 ? "" : "s",
                                        declared ? "the schema's ranges" : "feature_range"));
    if (gaps)
        lathe_strings_take(&examples->notes,
                           lathe_format("filled %lld missing number%s with the %s", gaps,
                                        gaps == 1 ? "" : "s",
                                        j->mappings[0].raw         ? "value 0"
                                        : j->mappings[0].bound > 1 ? "column's mean"
                                                                   : "middle of the range"));
}

/* Features come from `array` by position if there is one, else from `table` by name. */
static bool encode_features(lathe_examples *examples, const lathe_encoding *encoding,
                            const lathe_table *table, const lathe_array *array,
                            lathe_error *error) {
    job j = {.examples = examples, .array = array};
    j.mappings = lathe_alloc((size_t)encoding->count, sizeof(mapping));
    bool *used = lathe_alloc((size_t)table->width, sizeof(bool)), ok = true;
    for (int64_t c = 0, input = 0; ok && c < encoding->count; c++) {
        const lathe_column_encoding *wanted = &encoding->columns[c];
        const lathe_column *column = array ? NULL : lathe_table_column(table, wanted->name, NULL);
        if (!array && (!column || used[column - table->columns])) {
            ok = lathe_refuse(error, "%s: the model needs a column '%.200s', which is not there",
                              table->path, wanted->name);
            break;
        }
        if (column)
            used[column - table->columns] = true;
        if (wanted->kind == LATHE_ENCODE_ONE_HOT) {
            ok = column || lathe_refuse(error, "%s: the model needs a column of text, '%.200s'",
                                        table->path, wanted->name);
            if (column)
                encode_categories(examples, encoding->declared, &wanted->categories, column, input);
            input += (int64_t)wanted->categories.count;
            continue;
        }
        mapping *m = &j.mappings[j.count++];
        *m = mapping_of(wanted);
        m->input = input++;
        m->numbers = column ? lathe_table_numbers(table, column, true, error) : NULL;
        ok = !column || m->numbers;
    }
    if (ok)
        run_job(&j, encoding->declared);
    free(used);
    free(j.mappings);
    return ok;
}

static void gather_values(lathe_examples *examples, const double *values) {
    examples->values = lathe_alloc((size_t)examples->count, sizeof(double));
    for (int64_t i = 0; i < examples->count; i++)
        examples->values[i] = values[examples->rows[i]];
}

/* The data set may be another than the one that the encoding was fitted on, so go by name. */
static void gather_labels(lathe_examples *examples, const lathe_encoding *encoding,
                          const lathe_dataset *data) {
    int64_t *position = lathe_alloc(data->classes.count, sizeof(int64_t));
    for (size_t c = 0; c < data->classes.count; c++)
        position[c] = lathe_strings_find(&encoding->classes, data->classes.items[c]);
    examples->labels = lathe_alloc((size_t)examples->count, sizeof(int64_t));
    for (int64_t i = 0; i < examples->count; i++) {
        int64_t label = data->labels[examples->rows[i]];
        examples->labels[i] = label < 0 ? -1 : position[label];
    }
    free(position);
}

bool lathe_encode(lathe_examples *examples, const lathe_encoding *encoding,
                  const lathe_dataset *data, lathe_rows rows, lathe_dtype dtype,
                  lathe_error *error) {
    const lathe_array *array = data->array.data ? &data->array : NULL;
    if (!start(examples, encoding, rows, dtype, error))
        return false;
    if (array && data->feature_count != encoding->count)
        return lathe_refuse(error, "%s has %" PRId64 " values a row, and the model needs %" PRId64,
                            data->name, data->feature_count, encoding->count);
    if (data->labels)
        gather_labels(examples, encoding, data);
    if (data->values)
        gather_values(examples, data->values);
    return encode_features(examples, encoding, data->table, array, error);
}

bool lathe_encode_table(lathe_examples *examples, const lathe_encoding *encoding,
                        const lathe_table *table, lathe_dtype dtype, lathe_error *error) {
    lathe_rows rows = lathe_rows_range(0, table->rows);
    bool ok = start(examples, encoding, rows, dtype, error) &&
              encode_features(examples, encoding, table, NULL, error);
    free(rows.items);
    const lathe_column *target =
        ok && encoding->target ? lathe_table_column(table, encoding->target, NULL) : NULL;
    if (!target)
        return ok;
    if (encoding->target_kind == LATHE_TARGET_CLASSES) {
        examples->labels = lathe_alloc((size_t)examples->count, sizeof(int64_t));
        find_codes(examples, encoding->declared, target, &encoding->classes, examples->labels);
        return true;
    }
    const double *values = lathe_table_numbers(table, target, true, error);
    if (values)
        gather_values(examples, values);
    return values;
}

void lathe_examples_free(lathe_examples *examples) {
    free(examples->x.data);
    free(examples->labels);
    free(examples->values);
    free(examples->rows);
    lathe_strings_free(&examples->notes);
    *examples = (lathe_examples){0};
}
