/* Fits an encoding, and stores it. encode.c applies it. */
#include "learn/encoding.h"

#include "io/arrays.h"
#include "io/dictionary.h"
#include "learn/categories.h"

#include <math.h>

enum { FORMAT = 1 };

static const char *const kind_names[] = {
    [LATHE_ENCODE_RANGE] = "range",
    [LATHE_ENCODE_STANDARD] = "standard",
    [LATHE_ENCODE_ONE_HOT] = "one_hot",
    [LATHE_ENCODE_RAW] = "raw",
};

/* Welford's running mean and sum of squared deviations. */
typedef struct {
    double count, mean, squares;
} moments;

static void add_value(moments *m, double value) {
    if (isnan(value))
        return;
    double step = value - m->mean;
    m->mean += step / ++m->count;
    m->squares += step * (value - m->mean);
}

static bool standardise(lathe_encoding *encoding, const lathe_dataset *data, lathe_rows rows,
                        lathe_error *error) {
    int64_t count = encoding->count;
    moments *of = lathe_alloc((size_t)count, sizeof(moments));
    double *values = lathe_alloc((size_t)count, sizeof(double));
    for (int64_t i = 0; data->array.data && i < rows.count; i++) {
        lathe_array_to_doubles(&data->array, rows.items[i] * count, count, values);
        for (int64_t c = 0; c < count; c++)
            add_value(&of[c], values[c]);
    }
    bool ok = true;
    for (int64_t c = 0; ok && c < count; c++) {
        lathe_column_encoding *column = &encoding->columns[c];
        if (column->kind != LATHE_ENCODE_STANDARD)
            continue;
        const lathe_column *source = data->features[c].column;
        for (int64_t i = 0; source && i < rows.count; i++)
            add_value(&of[c], source->numbers[rows.items[i]]);
        double deviation = sqrt(of[c].squares / of[c].count);
        column->mean = of[c].mean;
        column->deviation = deviation > 0 ? deviation : 1;
        ok = isfinite(of[c].squares) ||
             lathe_refuse(error, "%s: the values of column '%.100s' are too large to standardise",
                          data->name, column->name);
    }
    free(of);
    free(values);
    return ok;
}

static lathe_strings find_categories(const lathe_column *column, lathe_rows rows) {
    lathe_strings categories = lathe_categories(column, rows, SIZE_MAX);
    for (int64_t i = 0; column->missing && i < rows.count; i++)
        if (isnan(column->numbers[rows.items[i]])) {
            lathe_strings_add(&categories, "");
            lathe_strings_sort(&categories);
            break;
        }
    return categories;
}

static bool is_valid_range(lathe_range range) {
    return range.low < range.high && isnormal(range.high - range.low);
}

bool lathe_encoding_fit(lathe_encoding *encoding, const lathe_dataset *data, lathe_rows rows,
                        const lathe_range *range, lathe_error *error) {
    *encoding = (lathe_encoding){.target_kind = data->target_kind, .declared = data->schema.path};
    if (range && !is_valid_range(*range))
        return lathe_refuse(error, "feature_range must be low,high with low under high");
    if (!range && is_valid_range(data->range))
        range = &data->range;
    encoding->target = lathe_copy(data->target);
    for (size_t i = 0; i < data->classes.count; i++)
        lathe_strings_add(&encoding->classes, data->classes.items[i]);
    encoding->count = data->feature_count;
    encoding->columns = lathe_alloc((size_t)encoding->count, sizeof(lathe_column_encoding));
    for (int64_t i = 0; i < encoding->count; i++) {
        const lathe_feature *feature = &data->features[i];
        lathe_column_encoding *column = &encoding->columns[i];
        column->name = lathe_copy(feature->name);
        if (feature->declared) {
            const lathe_strings *categories = &feature->declared->categories;
            column->kind = categories->count ? LATHE_ENCODE_ONE_HOT : LATHE_ENCODE_RANGE;
            column->range = feature->declared->range;
            for (size_t c = 0; c < categories->count; c++)
                lathe_strings_add(&column->categories, categories->items[c]);
        } else if (feature->column && feature->column->kind == LATHE_COLUMN_TEXT) {
            column->kind = LATHE_ENCODE_ONE_HOT;
            column->categories = find_categories(feature->column, data->usable);
        } else if (range) {
            column->kind = LATHE_ENCODE_RANGE;
            column->range = *range;
        } else {
            column->kind = LATHE_ENCODE_STANDARD;
        }
    }
    return range || encoding->declared || standardise(encoding, data, rows, error);
}

void lathe_encoding_free(lathe_encoding *encoding) {
    for (int64_t i = 0; i < encoding->count; i++) {
        free(encoding->columns[i].name);
        lathe_strings_free(&encoding->columns[i].categories);
    }
    free(encoding->columns);
    free(encoding->target);
    lathe_strings_free(&encoding->classes);
    *encoding = (lathe_encoding){0};
}

int64_t lathe_encoding_width(const lathe_encoding *encoding) {
    int64_t width = 0;
    for (int64_t i = 0; i < encoding->count; i++) {
        const lathe_column_encoding *column = &encoding->columns[i];
        width += column->kind == LATHE_ENCODE_ONE_HOT ? (int64_t)column->categories.count : 1;
    }
    return width;
}

bool lathe_encoding_from_data(const lathe_encoding *encoding) {
    for (int64_t i = 0; i < encoding->count; i++)
        if (encoding->columns[i].kind == LATHE_ENCODE_STANDARD)
            return true;
    return false;
}

bool lathe_encoding_quotes_rows(const lathe_encoding *encoding) {
    for (int64_t i = 0; !encoding->declared && i < encoding->count; i++)
        if (encoding->columns[i].kind == LATHE_ENCODE_ONE_HOT)
            return true;
    return lathe_encoding_from_data(encoding);
}

lathe_strings lathe_encoding_input_names(const lathe_encoding *encoding) {
    lathe_strings names = {0};
    for (int64_t i = 0; i < encoding->count; i++) {
        const lathe_column_encoding *column = &encoding->columns[i];
        if (column->kind != LATHE_ENCODE_ONE_HOT)
            lathe_strings_add(&names, column->name);
        for (size_t c = 0; c < column->categories.count; c++) {
            const char *category = column->categories.items[c];
            lathe_strings_take(&names,
                               lathe_format("%s=%s", column->name, *category ? category : "?"));
        }
    }
    return names;
}

static lathe_json *column_to_json(const lathe_column_encoding *column) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "name", column->name);
    lathe_json_set_text(json, "kind", kind_names[column->kind]);
    if (column->kind == LATHE_ENCODE_RANGE) {
        lathe_json_set_number(json, "low", column->range.low);
        lathe_json_set_number(json, "high", column->range.high);
    } else if (column->kind == LATHE_ENCODE_STANDARD) {
        lathe_json_set_number(json, "mean", column->mean);
        lathe_json_set_number(json, "deviation", column->deviation);
    } else if (column->kind == LATHE_ENCODE_ONE_HOT) {
        lathe_json_set(json, "categories", lathe_json_strings(&column->categories));
    }
    return json;
}

lathe_json *lathe_encoding_to_json(const lathe_encoding *encoding) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", FORMAT);
    if (encoding->declared)
        lathe_json_set_bool(json, "declared", true);
    lathe_json_set_text(json, "target", encoding->target);
    if (encoding->target_kind == LATHE_TARGET_CLASSES)
        lathe_json_set(json, "classes", lathe_json_strings(&encoding->classes));
    lathe_json *columns = lathe_json_set(json, "columns", lathe_json_array());
    for (int64_t i = 0; i < encoding->count; i++)
        lathe_json_push(columns, column_to_json(&encoding->columns[i]));
    return json;
}

/* False unless it is a list of different strings. */
static bool read_labels(lathe_strings *labels, const lathe_json *list) {
    LATHE_JSON_EACH (item, list) {
        if (!lathe_json_is(item, LATHE_JSON_STRING))
            return false;
        lathe_strings_add(labels, item->text);
    }
    lathe_dictionary distinct = lathe_dictionary_of(labels);
    bool ok = lathe_json_is(list, LATHE_JSON_ARRAY) && distinct.words.count == labels->count;
    lathe_dictionary_free(&distinct);
    return ok;
}

static bool column_from_json(lathe_column_encoding *column, const lathe_json *json) {
    column->name = lathe_copy(lathe_json_get_text(json, "name", ""));
    const char *kind = *column->name ? lathe_json_get_text(json, "kind", "") : "";
    if (lathe_same(kind, kind_names[LATHE_ENCODE_RANGE])) {
        column->kind = LATHE_ENCODE_RANGE;
        column->range.low = lathe_json_get_number(json, "low", NAN);
        column->range.high = lathe_json_get_number(json, "high", NAN);
        return is_valid_range(column->range);
    }
    if (lathe_same(kind, kind_names[LATHE_ENCODE_STANDARD])) {
        column->kind = LATHE_ENCODE_STANDARD;
        column->mean = lathe_json_get_number(json, "mean", NAN);
        column->deviation = lathe_json_get_number(json, "deviation", NAN);
        return isfinite(column->mean) && isfinite(column->deviation) && column->deviation > 0;
    }
    if (lathe_same(kind, kind_names[LATHE_ENCODE_RAW])) {
        column->kind = LATHE_ENCODE_RAW;
        return true;
    }
    column->kind = LATHE_ENCODE_ONE_HOT;
    return lathe_same(kind, kind_names[LATHE_ENCODE_ONE_HOT]) &&
           read_labels(&column->categories, lathe_json_get(json, "categories"));
}

bool lathe_encoding_from_json(lathe_encoding *encoding, const lathe_json *json,
                              lathe_error *error) {
    *encoding = (lathe_encoding){0};
    const lathe_json *columns = lathe_json_get(json, "columns");
    const lathe_json *classes = lathe_json_get(json, "classes");
    int64_t format = lathe_json_get_int(json, "format", 0);
    if (format > FORMAT)
        return lathe_refuse(error, "this encoding is from a newer Lathe (format %lld)",
                            (long long)format);
    if (format != FORMAT || !lathe_json_count(columns))
        return lathe_refuse(error, "this is no encoding: it needs a format and columns");
    encoding->declared = lathe_json_get_bool(json, "declared", false);
    encoding->target = lathe_copy(lathe_json_get_text(json, "target", NULL));
    encoding->target_kind = !encoding->target ? LATHE_TARGET_NONE
                            : classes         ? LATHE_TARGET_CLASSES
                                              : LATHE_TARGET_NUMBER;
    if (classes && !read_labels(&encoding->classes, classes))
        return lathe_refuse(error, "the encoding's classes must be a list of different strings");
    encoding->columns = lathe_alloc(lathe_json_count(columns), sizeof(lathe_column_encoding));
    LATHE_JSON_EACH (item, columns) {
        lathe_column_encoding *column = &encoding->columns[encoding->count++];
        if (!column_from_json(column, item))
            return lathe_refuse(error, "column %lld of the encoding ('%.100s') is damaged",
                                (long long)encoding->count, column->name);
    }
    return true;
}
