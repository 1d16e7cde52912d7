/* The means and deviations of a network's rows: measuring them, and applying them. */
#include "nn/network_parts.h"

#include <inttypes.h>
#include <math.h>

/* The mean and population deviation of the values at `step` apart, passing over gaps. */
static void measure(const double *values, int64_t count, int64_t step, double *mean, double *std) {
    double sum = 0, squares = 0, present = 0, low = INFINITY, high = -INFINITY;
    for (const double *at = values; at < values + count * step; at += step)
        if (!isnan(*at)) {
            sum += *at;
            present++;
            low = fmin(low, *at);
            high = fmax(high, *at);
        }
    *mean = low < high ? sum / present : present ? low : 0;
    for (const double *at = values; at < values + count * step; at += step)
        squares += isnan(*at) ? 0 : (*at - *mean) * (*at - *mean);
    *std = squares > 0 ? sqrt(squares / present) : 1;
}

static bool measure_inputs(lathe_network *network, const lathe_network_source *source,
                           lathe_network_data *data, lathe_rows rows, lathe_error *error) {
    lathe_scaling *s = &network->scaling;
    lathe_examples raw = {0};
    lathe_network_data quiet = {.encoding = data->encoding};
    bool ok = lathe_network_source_inputs(&raw, source, network, &quiet, rows, error);
    s->x_mean = lathe_alloc((size_t)network->inputs, sizeof(double));
    s->x_std = lathe_alloc((size_t)network->inputs, sizeof(double));
    double *x = raw.x.data;
    for (int64_t i = 0; ok && i < raw.count * raw.width; i++)
        x[i] *= s->x_scale;
    for (int64_t c = 0; ok && c < raw.width; c++)
        measure(x + c, raw.count, raw.width, &s->x_mean[c], &s->x_std[c]);
    lathe_strings_free(&quiet.notes);
    lathe_examples_free(&raw);
    return ok;
}

static void measure_targets(lathe_scaling *s, const lathe_network_source *source, lathe_rows rows) {
    double *values = lathe_alloc((size_t)rows.count, sizeof *values);
    s->y_mean = lathe_alloc(source->target_count, sizeof(double));
    s->y_std = lathe_alloc(source->target_count, sizeof(double));
    for (size_t t = 0; t < source->target_count; t++) {
        for (int64_t i = 0; i < rows.count; i++)
            values[i] = source->targets[t]->numbers[rows.items[i]];
        measure(values, rows.count, 1, &s->y_mean[t], &s->y_std[t]);
    }
    free(values);
}

bool lathe_network_standardise(lathe_network *network, const lathe_network_source *source,
                               lathe_network_data *data, const char *given, lathe_rows rows,
                               lathe_error *error) {
    lathe_scaling *s = &network->scaling;
    given = lathe_same(given, "xy") && data->classifies ? "x" : given;
    if (s->x_mean || s->y_mean || lathe_json_get(network->metadata, "standardize")) {
        const char *stored = s->y_mean ? "xy" : s->x_mean ? "x" : "none";
        return !given || lathe_same(given, stored) ||
               lathe_refuse(error,
                            "standardize: %s conflicts with the weights, which were saved with %s",
                            given, stored);
    }
    const char *usual = !data->classifies ? "xy" : source->data.array.data ? "none" : "x";
    const char *mode = given ? given : network->loaded ? "none" : usual;
    if (lathe_same(mode, "xy"))
        measure_targets(s, source, rows);
    return lathe_same(mode, "none") || measure_inputs(network, source, data, rows, error);
}

static bool refuse_gap(const lathe_network_source *source, const lathe_network_data *data,
                       int64_t row, int64_t input, lathe_error *error) {
    if (source->data.array.data)
        return lathe_refuse(error, "%s: row %" PRId64 " of %s has a value that is not a number",
                            source->key, row, source->data.name);
    lathe_strings names = lathe_encoding_input_names(&data->encoding);
    const lathe_table *table = source->data.table;
    lathe_table_refuse(table, lathe_table_column(table, names.items[input], NULL), row, error,
                       "the value is missing, and only standardised inputs can stand at the mean");
    lathe_strings_free(&names);
    return false;
}

bool lathe_network_scale_inputs(lathe_examples *raw, const lathe_network_source *source,
                                const lathe_scaling *s, lathe_network_data *data,
                                lathe_error *error) {
    int64_t gaps = 0;
    double *x = raw->x.data;
    for (int64_t i = 0; i < raw->count; i++)
        for (int64_t c = 0; c < raw->width; c++, x++) {
            if (isnan(*x) && !s->x_mean)
                return refuse_gap(source, data, raw->rows[i], c, error);
            gaps += isnan(*x) != 0;
            *x = !s->x_mean  ? *x * s->x_scale
                 : isnan(*x) ? 0
                             : (*x * s->x_scale - s->x_mean[c]) / s->x_std[c];
        }
    if (gaps)
        lathe_strings_take(&data->notes, lathe_format("%s: filled %" PRId64
                                                      " missing number%s with the column's mean",
                                                      source->key, gaps, gaps == 1 ? "" : "s"));
    return true;
}
