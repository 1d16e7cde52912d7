#include "methods/otm/data.h"

#include "base/escape.h"
#include "learn/source.h"
#include "methods/otm/graph_file.h"
#include "run/need.h"

#include <inttypes.h>
#include <math.h>

static const double LARGEST = 1e60; /* Adam takes fourth powers of the values */

static lathe_table *read_table(lathe_run *run, const char *key) {
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, key);
    lathe_table_options options = {.keep_text = true,
                                   .keep_blank_rows = true,
                                   .missing = lathe_config_text(config, "na"),
                                   .cancel = lathe_run_context(run)->cancel};
    lathe_table *table = lathe_dataset_is_builtin(path)
                             ? lathe_builtin_table(path, &options, lathe_run_error(run))
                             : lathe_table_read(path, &options, lathe_run_error(run));
    for (size_t i = 0; table && i < table->notes.count; i++)
        lathe_warn(run, "%s: %s", table->path, table->notes.items[i]);
    return table;
}

static lathe_table *simulate_table(lathe_otm_data *data, lathe_run *run, int64_t repeat) {
    const lathe_config *config = lathe_run_config(run);
    lathe_context *context = lathe_run_context(run);
    lathe_otm_world world = {
        lathe_config_int(config, "nodes"),          lathe_config_int(config, "rows"),
        lathe_config_number(config, "degree"),      lathe_config_text(config, "graph_type"),
        lathe_config_text(config, "sem"),           lathe_config_text(config, "noise_type"),
        lathe_config_bool(config, "equal_variance")};
    /* The values, their table, and the copies with and without gaps. */
    if (!lathe_need(run, 4.0 * sizeof(double) * (double)world.rows * (double)world.nodes,
                    "rows,nodes"))
        return NULL;
    lathe_rng rng = lathe_random_of(run, "", "simulate", repeat);
    double *values = lathe_otm_numbers(context, world.rows * world.nodes);
    data->truth = lathe_otm_zeros(context, world.nodes * world.nodes, sizeof *data->truth);
    if (!values || !data->truth)
        return NULL;
    lathe_otm_simulate(context, &world, &rng, data->truth, values);
    lathe_table *table =
        lathe_table_new("the simulation", world.rows, world.nodes, &context->error);
    for (int64_t j = 0; table && j < world.nodes; j++) {
        char name[32];
        snprintf(name, sizeof name, "x%" PRId64, j);
        lathe_column_rename(&table->columns[j], name);
        for (int64_t i = 0; i < world.rows; i++)
            table->columns[j].numbers[i] = values[i * world.nodes + j];
    }
    return table;
}

/* Choosing columns. */

static bool mark_listed(lathe_otm_data *data, lathe_run *run, const char *key, int64_t mark) {
    LATHE_JSON_EACH (name, lathe_config_list(lathe_run_config(run), key)) {
        const lathe_column *column =
            lathe_table_column(data->table, name->text, lathe_run_error(run));
        if (!column)
            return lathe_error_at(lathe_run_error(run), "%s", key);
        data->place[column - data->table->columns] = mark;
    }
    return true;
}

static bool choose_columns(lathe_otm_data *data, lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const lathe_table *table = data->table;
    bool builtin = lathe_dataset_is_builtin(lathe_config_text(config, "data"));
    if (!(data->place = lathe_otm_zeros(lathe_run_context(run), table->width, sizeof(int64_t))))
        return false;
    for (int64_t k = 0; k < table->width; k++) {
        const lathe_column *column = &table->columns[k];
        if (lathe_config_has(config, "columns") || column->is_index ||
            (k == 0 && lathe_same(column->key, "id")) ||
            (builtin && column->kind == LATHE_COLUMN_TEXT))
            data->place[k] = -1;
    }
    if (!mark_listed(data, run, "columns", 0) || !mark_listed(data, run, "drop", -1))
        return false;
    for (int64_t k = 0; k < table->width; k++)
        if (data->place[k] == 0) {
            data->place[k] = data->d++;
            lathe_strings_add(&data->names, table->columns[k].name);
        }
    if (data->d > LATHE_OTM_MOST_COLUMNS)
        return lathe_refuse(lathe_run_error(run),
                            "%s: %" PRId64 " columns are too many for a causal graph, which takes "
                            "%d at most; choose some with columns=NAME,NAME,...",
                            table->path, data->d, LATHE_OTM_MOST_COLUMNS);
    if (data->d < 2 || table->rows < 2)
        return lathe_refuse(lathe_run_error(run),
                            "%s: a causal graph needs 2 columns and 2 rows at least, not %" PRId64
                            " and %" PRId64,
                            table->path, data->d, table->rows);
    return true;
}

static bool refuse_column(const lathe_column *column, const char *cause, lathe_error *error) {
    if (strstr(cause, "drop="))
        return lathe_refuse(error, "%s", cause);
    lathe_buffer key = {0};
    char *setting = lathe_format(strchr(column->name, ',') ? "\"%s\"" : "%s", column->name);
    lathe_escape_shell(&key, setting);
    const char *advice = lathe_ends_with(cause, "drop the column") ? "" : "; leave the column out";
    lathe_refuse(error, "%s%s with drop=%.100s", cause, advice, key.data);
    lathe_buffer_free(&key);
    free(setting);
    return false;
}

/* Copies a column to every d-th number of `out`, or refuses the first cell that cannot be used. */
static bool take_column(lathe_run *run, const lathe_table *table, const lathe_column *column,
                        int64_t d, double *out) {
    lathe_error cause = {0};
    bool logged = lathe_config_is(lathe_run_config(run), "transform", "log");
    const double *numbers = lathe_table_numbers(table, column, true, &cause);
    if (column->missing == table->rows)
        lathe_refuse(&cause, "%s: column '%.100s' has no observed value", table->path,
                     column->name);
    for (int64_t i = 0; !cause.code && i < table->rows; i++) {
        out[i * d] = numbers[i];
        if (logged && numbers[i] <= 0)
            lathe_table_refuse(table, column, i, &cause,
                               "transform=log needs values above 0, not %s",
                               lathe_format_short(numbers[i], 6).text);
        else if (!logged && fabs(numbers[i]) > LARGEST)
            lathe_table_refuse(table, column, i, &cause, "%s is too large to model (over 1e60)",
                               lathe_format_short(numbers[i], 6).text);
    }
    if (column->note)
        lathe_warn(run, "%s", column->note);
    return !cause.code || refuse_column(column, cause.message, lathe_run_error(run));
}

static void warn_of_blank_rows(const lathe_otm_data *data, lathe_run *run) {
    int64_t count = 0, first = 0;
    for (int64_t i = 0; i < data->rows; i++)
        if (lathe_otm_column_moments(data->d, 1, data->values + i * data->d).count == 0 && !count++)
            first = data->table->lines[i];
    if (count)
        lathe_warn(run,
                   "%s: rows with no value are kept, and filled like the rest (%" PRId64
                   ", from line %" PRId64 ")",
                   data->table->path, count, first);
}

static void hide_cells(lathe_otm_data *data, lathe_run *run, int64_t repeat) {
    const lathe_config *config = lathe_run_config(run);
    lathe_rng rng = lathe_random_of(run, "", "hide", repeat);
    if (!(data->complete = lathe_otm_numbers(lathe_run_context(run), data->rows * data->d)))
        return;
    lathe_otm_copy(data->rows * data->d, data->values, data->complete);
    lathe_otm_hide(lathe_run_context(run), lathe_config_text(config, "mechanism"),
                   lathe_config_number(config, "missing"), &rng, data->rows, data->d, data->values);
}

bool lathe_otm_data_load(lathe_otm_data *data, lathe_run *run, int64_t repeat, bool hide) {
    lathe_context *context = lathe_run_context(run);
    bool own = lathe_config_has(lathe_run_config(run), "data");
    *data = (lathe_otm_data){0};
    data->table = own ? read_table(run, "data") : simulate_table(data, run, repeat);
    if (!data->table || !choose_columns(data, run))
        return false;
    data->rows = data->table->rows;
    data->values = lathe_otm_numbers(context, data->rows * data->d);
    for (int64_t k = 0; k < data->table->width && lathe_ok(context); k++)
        if (data->place[k] >= 0)
            take_column(run, data->table, &data->table->columns[k], data->d,
                        data->values + data->place[k]);
    if (own && lathe_ok(context))
        warn_of_blank_rows(data, run);
    if ((hide || !own) && lathe_ok(context))
        hide_cells(data, run, repeat);
    for (int64_t i = 0; data->values && i < data->rows * data->d; i++)
        data->n_missing += isnan(data->values[i]) != 0;
    return lathe_ok(context);
}

void lathe_otm_data_free(lathe_otm_data *data) {
    lathe_table_free(data->table);
    lathe_strings_free(&data->names);
}

/* What is known besides the table. */

bool lathe_otm_data_read_graph(const lathe_otm_data *data, lathe_run *run, const char *key,
                               bool *edges) {
    const lathe_table *table = data->table;
    lathe_error *error = lathe_run_error(run);
    lathe_otm_graph_file file;
    bool ok = lathe_otm_graph_read(&file, lathe_config_text(lathe_run_config(run), key), error);
    for (size_t i = 0; ok && i < file.edge_count; i++) {
        const lathe_otm_listed_edge *edge = &file.edges[i];
        const lathe_column *from =
            lathe_table_column(table, file.nodes.words.items[edge->from], error);
        const lathe_column *to = lathe_table_column(table, file.nodes.words.items[edge->to], error);
        ok = from && to;
        if (!ok)
            lathe_error_at(error, "%s, line %" PRId64, file.path, edge->line);
        else if (data->place[from - table->columns] >= 0 && data->place[to - table->columns] >= 0)
            edges[data->place[from - table->columns] * data->d + data->place[to - table->columns]] =
                from != to;
    }
    lathe_otm_graph_file_free(&file);
    return ok || lathe_error_at(error, "%s", key);
}

static bool read_complete(lathe_otm_data *data, lathe_run *run) {
    lathe_error *error = lathe_run_error(run);
    lathe_table *table = read_table(run, "complete");
    data->complete = lathe_otm_numbers(lathe_run_context(run), data->rows * data->d);
    if (table && table->rows != data->rows)
        lathe_refuse(error, "%s has %" PRId64 " rows, but the data has %" PRId64, table->path,
                     table->rows, data->rows);
    for (int64_t j = 0; table && !error->code && j < data->d; j++) {
        const lathe_column *column = lathe_table_column(table, data->names.items[j], error);
        if (!column || !take_column(run, table, column, data->d, data->complete + j))
            break;
        double near = 0.01 * lathe_otm_column_moments(data->rows, 1, column->numbers).deviation;
        for (int64_t i = 0; !error->code && i < data->rows; i++)
            if (fabs(column->numbers[i] - data->values[i * data->d + j]) > near)
                lathe_table_refuse(table, column, i, error,
                                   "the data has %s here; give the same rows in the same order",
                                   lathe_format_short(data->values[i * data->d + j], 6).text);
    }
    lathe_table_free(table);
    return !error->code || lathe_error_at(error, "complete");
}

/* Scaling. */

static void scale_column(lathe_otm_data *data, int64_t j, bool standardize) {
    int64_t rows = data->rows, d = data->d;
    for (int64_t i = j; i < rows * d; i += d)
        data->x[i] = data->logged ? log(data->values[i]) : data->values[i];
    lathe_otm_moments moments = data->moments[j] = lathe_otm_column_moments(rows, d, data->x + j);
    data->scale[j] = standardize && moments.deviation > 0 ? moments.deviation : 1;
    for (int64_t i = j; i < rows * d; i += d) {
        data->x[i] = moments.deviation > 0 ? (data->x[i] - moments.mean) / data->scale[j] : 0;
        if (data->complete)
            data->complete[i] =
                ((data->logged ? log(data->complete[i]) : data->complete[i]) - moments.mean) /
                data->scale[j];
    }
    if (data->complete)
        data->complete_deviation[j] =
            lathe_otm_column_moments(rows, d, data->complete + j).deviation;
}

/* The first earlier column that agrees with this one wherever both are observed, or -1. */
static int64_t twin_of(const lathe_otm_data *data, int64_t j) {
    for (int64_t k = 0; k < j; k++) {
        int64_t row = 0, shared = 0;
        for (const double *at = data->values; row < data->rows; row++, at += data->d) {
            if (at[j] < at[k] || at[j] > at[k])
                break;
            shared += at[j] == at[k];
        }
        if (row == data->rows && 4 * shared > data->rows && data->moments[k].deviation > 0)
            return k;
    }
    return -1;
}

static void warn_of_columns(const lathe_otm_data *data, lathe_run *run) {
    enum { MOST_WARNINGS = 10 };
    char **names = data->names.items;
    int64_t widest = -1, narrowest = -1, odd = 0;
    for (int64_t j = 0; j < data->d; j++) {
        double deviation = data->moments[j].deviation;
        int64_t twin = deviation > 0 ? twin_of(data, j) : -1;
        if (deviation == 0 && odd++ < MOST_WARNINGS)
            lathe_warn(run, "column '%s' is constant, so it gets no edges", names[j]);
        if (twin >= 0 && odd++ < MOST_WARNINGS)
            lathe_warn(run,
                       "columns '%s' and '%s' are identical: which of them has an edge is "
                       "arbitrary",
                       names[twin], names[j]);
        if (deviation > 0 && (widest < 0 || deviation > data->moments[widest].deviation))
            widest = j;
        if (deviation > 0 && (narrowest < 0 || deviation < data->moments[narrowest].deviation))
            narrowest = j;
    }
    if (odd > MOST_WARNINGS)
        lathe_warn(run, "%" PRId64 " more columns are constant or identical", odd - MOST_WARNINGS);
    double ratio =
        widest < 0 ? 1 : data->moments[widest].deviation / data->moments[narrowest].deviation;
    if (ratio > 100 && !lathe_config_bool(lathe_run_config(run), "standardize"))
        lathe_warn(run,
                   "'%s' varies %s times as much as '%s', and edges depend on units; try "
                   "standardize=true",
                   names[widest], lathe_format_short(round(ratio), 3).text, names[narrowest]);
}

bool lathe_otm_data_scale(lathe_otm_data *data, lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_context *context = lathe_run_context(run);
    int64_t d = data->d;
    data->logged = lathe_config_is(config, "transform", "log");
    data->moments = lathe_otm_zeros(context, d, sizeof *data->moments);
    data->scale = lathe_otm_numbers(context, d);
    data->complete_deviation = lathe_otm_numbers(context, d);
    data->x = lathe_otm_numbers(context, data->rows * d);
    if (lathe_config_has(config, "truth"))
        data->truth = lathe_otm_zeros(context, d * d, sizeof *data->truth);
    if (!lathe_ok(context) ||
        (lathe_config_has(config, "truth") &&
         !lathe_otm_data_read_graph(data, run, "truth", data->truth)) ||
        (lathe_config_has(config, "complete") && !read_complete(data, run)))
        return false;
    for (int64_t j = 0; j < d; j++) {
        scale_column(data, j, lathe_config_bool(config, "standardize"));
        if (data->moments[j].count == 0)
            return lathe_refuse(&context->error, "missing: hides all of column '%s'; lower it",
                                data->names.items[j]);
    }
    warn_of_columns(data, run);
    return true;
}

double lathe_otm_rmse(const lathe_otm_data *data, const double *filled, int64_t stride) {
    double squares = 0, count = 0;
    for (int64_t i = 0; data->complete && i < data->rows; i += stride, filled += data->d)
        for (int64_t j = 0, cell = i * data->d; j < data->d; j++, cell++) {
            double deviation = data->complete_deviation[j];
            if (!isnan(data->values[cell]) || isnan(data->complete[cell]) || deviation == 0)
                continue;
            double miss = (filled[j] - data->complete[cell]) / deviation;
            squares += miss * miss;
            count++;
        }
    return count > 0 ? sqrt(squares / count) : NAN;
}
