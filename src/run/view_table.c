/* The numbers behind a view. */
#include "run/view.h"

#include "base/number.h"
#include "io/csv.h"
#include "run/view_images.h"
#include "run/view_mask.h"

#include <math.h>

static const char *or_else(const char *text, const char *fallback) {
    return text && *text ? text : fallback;
}

static void push_unless_nan(lathe_json *row, double number) {
    lathe_json_push(row, isnan(number) ? lathe_json_null() : lathe_json_number(number));
}

static void name_columns(lathe_view *table, const lathe_series *series, const char *fallback) {
    const char *name = or_else(series->name, fallback);
    lathe_strings_add(&table->columns, name);
    if (!series->low)
        return;
    lathe_strings_take(&table->columns, lathe_format("%s low", name));
    lathe_strings_take(&table->columns, lathe_format("%s high", name));
}

/* A point that the series lacks leaves empty cells; a logged NaN stays NaN. */
static void push_point(lathe_json *row, const lathe_series *series, size_t index) {
    bool present = index < series->count;
    lathe_json_push(row, present ? lathe_json_number(series->y[index]) : lathe_json_null());
    if (!series->low)
        return;
    push_unless_nan(row, present ? series->low[index] : NAN);
    push_unless_nan(row, present ? series->high[index] : NAN);
}

static bool all_rise(const lathe_view *view) {
    for (size_t s = 0; s < view->series_count; s++) {
        const lathe_series *series = view->series[s];
        for (size_t i = 0; i < series->count; i++)
            if (isnan(series->x[i]) || (i && series->x[i] < series->x[i - 1]))
                return false;
    }
    return true;
}

/* One row for each x, and a column for each series: a merge of sorted lists. */
static void tabulate_by_x(lathe_view *table, const lathe_view *view) {
    lathe_strings_add(&table->columns, or_else(view->x.label, "x"));
    for (size_t s = 0; s < view->series_count; s++)
        name_columns(table, view->series[s], or_else(view->y.label, "y"));
    size_t *next = lathe_alloc(view->series_count, sizeof *next);
    for (;;) {
        double x = NAN;
        for (size_t s = 0; s < view->series_count; s++)
            if (next[s] < view->series[s]->count)
                x = fmin(x, view->series[s]->x[next[s]]);
        if (isnan(x))
            break;
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_number(x));
        for (size_t s = 0; s < view->series_count; s++) {
            const lathe_series *series = view->series[s];
            bool here = next[s] < series->count && series->x[next[s]] == x;
            push_point(row, series, here ? next[s]++ : SIZE_MAX);
        }
    }
    free(next);
}

static void tabulate_points(lathe_view *table, const lathe_view *view) {
    bool bands = false;
    for (size_t s = 0; s < view->series_count; s++)
        bands |= view->series[s]->low != NULL;
    const char *names[] = {"series", or_else(view->x.label, "x"), or_else(view->y.label, "y"),
                           "low", "high"};
    for (int i = 0; i < (bands ? 5 : 3); i++)
        lathe_strings_add(&table->columns, names[i]);
    for (size_t s = 0; s < view->series_count; s++) {
        const lathe_series *series = view->series[s];
        for (size_t i = 0; i < series->count; i++) {
            lathe_json *row = lathe_view_add_row(table);
            lathe_json_push(row, lathe_json_string(series->name));
            lathe_json_push(row, lathe_json_number(series->x[i]));
            push_point(row, series, i);
        }
    }
}

size_t lathe_series_find_row(const lathe_series *series, size_t row) {
    if (row < series->count && series->x[row] == (double)row)
        return row;
    size_t index = 0;
    while (index < series->count && series->x[index] != (double)row)
        index++;
    return index;
}

const char *lathe_bars_label(const lathe_view *view) {
    return or_else(view->y.label, or_else(view->x.label, ""));
}

static void tabulate_bars(lathe_view *table, const lathe_view *view) {
    lathe_strings_add(&table->columns, view->y.label ? or_else(view->x.label, "name") : "name");
    for (size_t s = 0; s < view->series_count; s++)
        name_columns(table, view->series[s], or_else(lathe_bars_label(view), "value"));
    if (view->notes.count)
        lathe_strings_add(&table->columns, "note");
    for (size_t r = 0; r < view->rows.count; r++) {
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_string(view->rows.items[r]));
        for (size_t s = 0; s < view->series_count; s++)
            push_point(row, view->series[s], lathe_series_find_row(view->series[s], r));
        if (r < view->notes.count)
            lathe_json_push(row, lathe_json_string(view->notes.items[r]));
    }
}

static void copy_columns(lathe_view *table, const lathe_view *view) {
    for (size_t c = 0; c < view->columns.count; c++)
        lathe_strings_add(&table->columns, view->columns.items[c]);
}

static void tabulate_grid(lathe_view *table, const lathe_view *view) {
    const char *down = or_else(view->y.label, "row");
    lathe_strings_take(&table->columns, view->x.label
                                            ? lathe_format("%s \\ %s", down, view->x.label)
                                            : lathe_copy(down));
    copy_columns(table, view);
    for (size_t r = 0; view->values && r < view->rows.count; r++) {
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_string(view->rows.items[r]));
        for (size_t c = 0; c < view->columns.count; c++)
            push_unless_nan(row, view->values[r * view->columns.count + c]);
    }
}

static lathe_json *name_at(const lathe_strings *names, double index) {
    bool named = index >= 0 && index < (double)names->count;
    return lathe_json_string(named ? names->items[(size_t)index] : NULL);
}

static void tabulate_ladder(lathe_view *table, const lathe_view *view) {
    const char *names[] = {"series", or_else(view->x.label, "column"),
                           or_else(view->y.label, "row"), "low", "high"};
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        lathe_strings_add(&table->columns, names[i]);
    for (size_t s = 0; s < view->series_count; s++) {
        const lathe_series *series = view->series[s];
        for (size_t i = 0; i < series->count; i++) {
            lathe_json *row = lathe_view_add_row(table);
            lathe_json_push(row, lathe_json_string(series->name));
            lathe_json_push(row, name_at(&view->columns, series->x[i]));
            lathe_json_push(row, name_at(&view->rows, series->y[i]));
            lathe_json_push(row, name_at(&view->rows, series->low ? series->low[i] : NAN));
            lathe_json_push(row, name_at(&view->rows, series->low ? series->high[i] : NAN));
        }
    }
}

static void tabulate_text(lathe_view *table, const char *text) {
    lathe_strings_add(&table->columns, "text");
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = lathe_copy_bytes(text, length);
        lathe_json_push(lathe_view_add_row(table), lathe_json_string(line));
        free(line);
        text += length + (text[length] == '\n');
    }
}

lathe_view *lathe_view_as_table(const lathe_view *view) {
    if (view->kind == LATHE_VIEW_TABLE)
        return lathe_view_copy(view);
    lathe_view *table = lathe_view_new(LATHE_VIEW_TABLE, view->title);
    table->caption = lathe_copy(view->caption);
    table->value.round_up = view->y.round_up || view->value.round_up;
    if (view->kind == LATHE_VIEW_TEXT)
        tabulate_text(table, or_else(view->text, ""));
    else if (view->kind == LATHE_VIEW_HEATMAP)
        tabulate_grid(table, view);
    else if (view->kind == LATHE_VIEW_GRAPH)
        lathe_view_graph_tabulate(table, view);
    else if (view->kind == LATHE_VIEW_MASK)
        lathe_view_mask_tabulate(table, view);
    else if (view->kind == LATHE_VIEW_IMAGES)
        lathe_view_images_tabulate(table, view);
    else if (view->kind == LATHE_VIEW_LADDER)
        tabulate_ladder(table, view);
    else if (view->kind == LATHE_VIEW_BARS)
        tabulate_bars(table, view);
    else if (view->kind == LATHE_VIEW_LINES && all_rise(view))
        tabulate_by_x(table, view);
    else
        tabulate_points(table, view);
    return table;
}

size_t lathe_view_table_width(const lathe_view *table) {
    size_t width = table->columns.count;
    LATHE_JSON_EACH (row, table->cells)
        if (lathe_json_count(row) > width)
            width = lathe_json_count(row);
    return width;
}

static void write_csv_row(lathe_csv *csv, const lathe_json *row, size_t width) {
    for (size_t c = 0; c < width; c++) {
        char *text = lathe_json_plain(lathe_json_at(row, c), 0);
        lathe_csv_text(csv, text);
        free(text);
    }
    lathe_csv_end_row(csv);
}

bool lathe_view_save_csv(const lathe_view *view, const char *path, lathe_error *error) {
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    lathe_view *table = lathe_view_as_table(view);
    size_t width = lathe_view_table_width(table);
    lathe_json *header = lathe_json_strings(&table->columns);
    if (table->columns.count)
        write_csv_row(&csv, header, width);
    LATHE_JSON_EACH (row, table->cells)
        write_csv_row(&csv, row, width);
    lathe_json_free(header);
    lathe_view_free(table);
    return lathe_csv_commit(&csv, error);
}
