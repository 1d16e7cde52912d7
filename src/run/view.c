#include "run/view.h"

#include "run/view_images.h"
#include "run/view_mask.h"

#include <math.h>

lathe_view *lathe_view_new(lathe_view_kind kind, const char *title) {
    lathe_view *view = LATHE_NEW(lathe_view);
    view->kind = kind;
    view->title = lathe_copy(title);
    view->x = view->y = view->value = (lathe_axis){.min = NAN, .max = NAN};
    return view;
}

void lathe_view_free(lathe_view *view) {
    if (!view)
        return;
    for (size_t i = 0; i < view->series_count; i++) {
        lathe_series *series = view->series[i];
        free(series->name);
        free(series->x);
        free(series->y);
        free(series->low);
        free(series->high);
        free(series);
    }
    lathe_view_clear_marks(view);
    free(view->title);
    free(view->caption);
    free(view->x.label);
    free(view->y.label);
    free(view->value.label);
    free(view->series);
    lathe_strings_free(&view->rows);
    lathe_strings_free(&view->columns);
    lathe_strings_free(&view->notes);
    free(view->values);
    lathe_json_free(view->cells);
    free(view->text);
    lathe_view_graph_free(&view->graph);
    lathe_view_mask_free(view->mask);
    lathe_view_images_free(view->images);
    free(view->awaited);
    free(view);
}

void lathe_view_label(lathe_view *view, const char *x_label, const char *y_label) {
    lathe_replace(&view->x.label, x_label);
    lathe_replace(&view->y.label, y_label);
}

lathe_series *lathe_view_add_series(lathe_view *view, const char *name, lathe_style style) {
    lathe_series *series = LATHE_NEW(lathe_series);
    series->name = lathe_copy(name ? name : "");
    series->style = style;
    *LATHE_PUSH(view->series, view->series_count) = series;
    return series;
}

/* A series stores no capacity: its arrays hold the next power of two. */
static size_t capacity_for(size_t count) {
    size_t capacity = 1;
    while (capacity < count)
        capacity *= 2;
    return capacity;
}

static double *grown(double *numbers, size_t count, size_t added) {
    size_t capacity = capacity_for(count + added);
    if (numbers && capacity == capacity_for(count))
        return numbers;
    return lathe_realloc(numbers, capacity, sizeof *numbers);
}

/* Points that come without a band get NaN for one. */
static double *grown_band(double *band, size_t count, size_t added) {
    size_t known = band ? count : 0;
    band = grown(band, count, added);
    for (size_t i = known; i < count + added; i++)
        band[i] = NAN;
    return band;
}

void lathe_series_extend(lathe_series *series, const double *x, const double *y, size_t count) {
    if (!count)
        return;
    series->x = grown(series->x, series->count, count);
    series->y = grown(series->y, series->count, count);
    memcpy(series->x + series->count, x, count * sizeof *x);
    memcpy(series->y + series->count, y, count * sizeof *y);
    if (series->low) {
        series->low = grown_band(series->low, series->count, count);
        series->high = grown_band(series->high, series->count, count);
    }
    series->count += count;
}

void lathe_series_add(lathe_series *series, double x, double y) {
    lathe_series_extend(series, &x, &y, 1);
}

static void start_band(lathe_series *series) {
    if (series->low)
        return;
    series->low = grown_band(NULL, series->count, 0);
    series->high = grown_band(NULL, series->count, 0);
}

void lathe_series_add_band(lathe_series *series, double x, double y, double low, double high) {
    start_band(series);
    lathe_series_add(series, x, y);
    series->low[series->count - 1] = low;
    series->high[series->count - 1] = high;
}

void lathe_view_mark(lathe_view *view, lathe_mark_kind kind, double x, double y,
                     const char *label) {
    *LATHE_PUSH(view->marks, view->mark_count) = (lathe_mark){kind, x, y, lathe_copy(label)};
}

void lathe_view_clear_marks(lathe_view *view) {
    for (size_t i = 0; i < view->mark_count; i++)
        free(view->marks[i].label);
    free(view->marks);
    view->marks = NULL;
    view->mark_count = 0;
}

void lathe_view_add_bar(lathe_view *view, const char *name, double value, const char *note) {
    if (!view->series_count)
        lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
    lathe_series_add(view->series[0], (double)view->rows.count, value);
    lathe_strings_add(&view->rows, name ? name : "");
    if (!note && !view->notes.count)
        return;
    while (view->notes.count + 1 < view->rows.count)
        lathe_strings_add(&view->notes, "");
    lathe_strings_add(&view->notes, note ? note : "");
}

double *lathe_view_grid(lathe_view *view) {
    size_t count = view->rows.count * view->columns.count;
    view->values = lathe_realloc(view->values, count, sizeof *view->values);
    for (size_t i = 0; i < count; i++)
        view->values[i] = NAN;
    return view->values;
}

lathe_json *lathe_view_add_row(lathe_view *view) {
    if (!view->cells)
        view->cells = lathe_json_array();
    return lathe_json_push(view->cells, lathe_json_array());
}

static lathe_axis copy_axis(lathe_axis axis) {
    axis.label = lathe_copy(axis.label);
    return axis;
}

static lathe_strings copy_names(const lathe_strings *names) {
    lathe_strings copy = {0};
    for (size_t i = 0; i < names->count; i++)
        lathe_strings_add(&copy, names->items[i]);
    return copy;
}

static void copy_series(lathe_view *view, const lathe_series *from) {
    lathe_series *series = lathe_view_add_series(view, from->name, from->style);
    lathe_series_extend(series, from->x, from->y, from->count);
    series->colour = from->colour;
    if (!from->low)
        return;
    start_band(series);
    memcpy(series->low, from->low, from->count * sizeof *from->low);
    memcpy(series->high, from->high, from->count * sizeof *from->high);
}

lathe_view *lathe_view_copy(const lathe_view *view) {
    if (!view)
        return NULL;
    lathe_view *copy = lathe_view_new(view->kind, view->title);
    copy->caption = lathe_copy(view->caption);
    copy->x = copy_axis(view->x);
    copy->y = copy_axis(view->y);
    copy->value = copy_axis(view->value);
    for (size_t i = 0; i < view->series_count; i++)
        copy_series(copy, view->series[i]);
    for (size_t i = 0; i < view->mark_count; i++) {
        const lathe_mark *mark = &view->marks[i];
        lathe_view_mark(copy, mark->kind, mark->x, mark->y, mark->label);
    }
    copy->rows = copy_names(&view->rows);
    copy->columns = copy_names(&view->columns);
    copy->notes = copy_names(&view->notes);
    if (view->values)
        copy->values = lathe_duplicate(view->values, view->rows.count * view->columns.count,
                                       sizeof *view->values);
    copy->cells = lathe_json_copy(view->cells);
    copy->text = lathe_copy(view->text);
    lathe_view_graph_copy(copy, view);
    copy->mask = lathe_view_mask_copy(view->mask);
    lathe_view_images_copy(copy, view);
    copy->awaited = lathe_copy(view->awaited);
    copy->progress = view->progress;
    return copy;
}
