/* A view as it is stored in a run's folder. docs/views.md describes the members. */
#include "run/view.h"

#include "run/view_images.h"
#include "run/view_mask.h"

#include <math.h>

enum { FORMAT = 1 };

/* In the order of their enums, each ended by NULL. */
static const char *const kinds[] = {"lines", "scatter", "bars",  "heatmap", "graph", "ladder",
                                    "mask",  "images",  "scene", "table",   "text",  NULL};
static const char *const styles[] = {"usual", "line", "dashed", "points", NULL};
static const char *const mark_kinds[] = {"point", "x_rule", "y_rule", "edit", "checkpoint", NULL};

static void set_if_known(lathe_json *json, const char *key, double number) {
    if (!isnan(number))
        lathe_json_set_number(json, key, number);
}

static void write_axis(lathe_json *parent, const char *key, const lathe_axis *axis) {
    if (!axis->label && !axis->log && !axis->round_up && !axis->diverging && !axis->averaged &&
        isnan(axis->min) && isnan(axis->max))
        return;
    lathe_json *json = lathe_json_set(parent, key, lathe_json_object());
    lathe_json_set_text(json, "label", axis->label);
    if (axis->log)
        lathe_json_set_bool(json, "log", true);
    if (axis->round_up)
        lathe_json_set_bool(json, "round_up", true);
    if (axis->diverging)
        lathe_json_set_bool(json, "diverging", true);
    if (axis->averaged)
        lathe_json_set_bool(json, "averaged", true);
    set_if_known(json, "min", axis->min);
    set_if_known(json, "max", axis->max);
}

static lathe_json *series_json(const lathe_series *series) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "name", series->name);
    if (series->style != LATHE_STYLE_USUAL)
        lathe_json_set_text(json, "style", styles[series->style]);
    if (series->colour == LATHE_GREY)
        lathe_json_set_text(json, "colour", "grey");
    else if (series->colour)
        lathe_json_set_number(json, "colour", series->colour);
    lathe_json_set(json, "x", lathe_json_numbers(series->x, series->count));
    lathe_json_set(json, "y", lathe_json_numbers(series->y, series->count));
    if (series->low) {
        lathe_json_set(json, "low", lathe_json_numbers(series->low, series->count));
        lathe_json_set(json, "high", lathe_json_numbers(series->high, series->count));
    }
    return json;
}

static lathe_json *mark_json(const lathe_mark *mark) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "kind", mark_kinds[mark->kind]);
    set_if_known(json, "x", mark->x);
    set_if_known(json, "y", mark->y);
    lathe_json_set_text(json, "label", mark->label);
    return json;
}

static void write_names(lathe_json *json, const char *key, const lathe_strings *names) {
    if (names->count)
        lathe_json_set(json, key, lathe_json_strings(names));
}

lathe_json *lathe_view_to_json(const lathe_view *view) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", FORMAT);
    lathe_json_set_text(json, "kind", kinds[view->kind]);
    lathe_json_set_text(json, "title", view->title);
    lathe_json_set_text(json, "caption", view->caption);
    write_axis(json, "x", &view->x);
    write_axis(json, "y", &view->y);
    write_axis(json, "value", &view->value);
    if (view->series_count) {
        lathe_json *list = lathe_json_set(json, "series", lathe_json_array());
        for (size_t i = 0; i < view->series_count; i++)
            lathe_json_push(list, series_json(view->series[i]));
    }
    if (view->mark_count) {
        lathe_json *list = lathe_json_set(json, "marks", lathe_json_array());
        for (size_t i = 0; i < view->mark_count; i++)
            lathe_json_push(list, mark_json(&view->marks[i]));
    }
    write_names(json, "rows", &view->rows);
    write_names(json, "columns", &view->columns);
    write_names(json, "notes", &view->notes);
    if (view->values)
        lathe_json_set(json, "values",
                       lathe_json_numbers(view->values, view->rows.count * view->columns.count));
    lathe_json_set(json, "cells", lathe_json_copy(view->cells));
    lathe_json_set_text(json, "text", view->text);
    if (view->kind == LATHE_VIEW_GRAPH)
        lathe_view_graph_write(json, &view->graph);
    lathe_view_mask_write(json, view->mask);
    lathe_view_images_write(json, view->images);
    return json;
}

static bool read_choice(const lathe_json *json, const char *key, const char *fallback,
                        const char *const *choices, int *choice, lathe_error *error) {
    const char *word = lathe_json_get_text(json, key, fallback);
    if (!word)
        return lathe_refuse(error, "'%s' is missing", key);
    for (*choice = 0; choices[*choice]; ++*choice)
        if (lathe_same(word, choices[*choice]))
            return true;
    lathe_strings known = {0};
    for (; *choices; choices++)
        lathe_strings_add(&known, *choices);
    lathe_refuse_unknown(error, key, word, &known);
    lathe_strings_free(&known);
    return false;
}

/* An absent list is an empty one. Lua cannot tell an empty list from an empty object. */
static bool check_list(const lathe_json *json, const char *key, lathe_error *error) {
    const lathe_json *list = lathe_json_get(json, key);
    return !list || list->kind == LATHE_JSON_ARRAY || list->kind == LATHE_JSON_NULL ||
           (list->kind == LATHE_JSON_OBJECT && !list->count) ||
           lathe_refuse(error, "'%s' must be a list", key);
}

static bool check_numbers(const lathe_json *json, const char *key, size_t count,
                          lathe_error *error) {
    const lathe_json *list = lathe_json_get(json, key);
    if (!check_list(json, key, error))
        return false;
    if (lathe_json_count(list) != count)
        return lathe_refuse(error, "'%s' has %zu numbers, and needs %zu", key,
                            lathe_json_count(list), count);
    for (size_t i = 0; i < count; i++) {
        const lathe_json *item = lathe_json_at(list, i);
        if (item->kind != LATHE_JSON_NUMBER && item->kind != LATHE_JSON_NULL &&
            isfinite(lathe_json_to_number(item, 0)))
            return lathe_refuse(error, "item %zu of '%s' is not a number", i + 1, key);
    }
    return true;
}

static double number_at(const lathe_json *list, size_t index) {
    return lathe_json_to_number(lathe_json_at(list, index), NAN);
}

static bool read_series(lathe_view *view, const lathe_json *json, lathe_error *error) {
    const lathe_json *x = lathe_json_get(json, "x"), *y = lathe_json_get(json, "y");
    const lathe_json *low = lathe_json_get(json, "low"), *high = lathe_json_get(json, "high");
    size_t count = lathe_json_count(y);
    int style = 0;
    if (!y)
        return lathe_refuse(error, "'y' is missing");
    if (!read_choice(json, "style", "usual", styles, &style, error) ||
        !check_numbers(json, "y", count, error) || (x && !check_numbers(json, "x", count, error)))
        return false;
    if ((low || high) &&
        !(check_numbers(json, "low", count, error) && check_numbers(json, "high", count, error)))
        return false;
    lathe_series *series =
        lathe_view_add_series(view, lathe_json_get_text(json, "name", ""), (lathe_style)style);
    double colour = lathe_json_get_number(json, "colour", 0);
    series->colour = lathe_same(lathe_json_get_text(json, "colour", NULL), "grey") ? LATHE_GREY
                     : colour >= 1 && colour <= 1e6                                ? (int)colour
                                                                                   : 0;
    for (size_t i = 0; i < count; i++) {
        double at = x ? number_at(x, i) : (double)i;
        if (low)
            lathe_series_add_band(series, at, number_at(y, i), number_at(low, i),
                                  number_at(high, i));
        else
            lathe_series_add(series, at, number_at(y, i));
    }
    return true;
}

static bool read_mark(lathe_view *view, const lathe_json *json, lathe_error *error) {
    int kind = 0;
    if (!read_choice(json, "kind", NULL, mark_kinds, &kind, error))
        return false;
    lathe_view_mark(view, (lathe_mark_kind)kind, lathe_json_get_number(json, "x", NAN),
                    lathe_json_get_number(json, "y", NAN),
                    lathe_json_get_text(json, "label", NULL));
    return true;
}

static bool read_row(lathe_view *view, const lathe_json *json, lathe_error *error) {
    if (json->kind != LATHE_JSON_ARRAY)
        return lathe_refuse(error, "a row must be a list");
    lathe_json *row = lathe_view_add_row(view);
    LATHE_JSON_EACH (cell, json)
        lathe_json_push(row, lathe_json_copy(cell));
    return true;
}

bool lathe_view_read_each(lathe_view *view, const lathe_json *json, const char *key,
                          bool (*read)(lathe_view *, const lathe_json *, lathe_error *),
                          lathe_error *error) {
    if (!check_list(json, key, error))
        return false;
    const lathe_json *list = lathe_json_get(json, key);
    for (size_t i = 0; i < lathe_json_count(list); i++)
        if (!read(view, lathe_json_at(list, i), error))
            return lathe_error_at(error, "item %zu of '%s'", i + 1, key);
    return true;
}

static bool read_names(lathe_strings *names, const lathe_json *json, const char *key,
                       lathe_error *error) {
    if (!check_list(json, key, error))
        return false;
    LATHE_JSON_EACH (name, lathe_json_get(json, key))
        lathe_strings_take(names, lathe_json_plain(name, 0));
    return true;
}

static bool read_values(lathe_view *view, const lathe_json *json, lathe_error *error) {
    const lathe_json *list = lathe_json_get(json, "values");
    if (!list)
        return true;
    size_t count = view->rows.count * view->columns.count;
    if (!check_numbers(json, "values", count, error))
        return false;
    double *values = lathe_view_grid(view);
    for (size_t i = 0; i < count; i++)
        values[i] = number_at(list, i);
    return true;
}

static lathe_axis read_axis(const lathe_json *json) {
    return (lathe_axis){lathe_copy(lathe_json_get_text(json, "label", NULL)),
                        lathe_json_get_bool(json, "log", false),
                        lathe_json_get_number(json, "min", NAN),
                        lathe_json_get_number(json, "max", NAN),
                        lathe_json_get_bool(json, "round_up", false),
                        lathe_json_get_bool(json, "diverging", false),
                        lathe_json_get_bool(json, "averaged", false)};
}

static bool check_format(const lathe_json *json, lathe_error *error) {
    if (!lathe_json_is(json, LATHE_JSON_OBJECT))
        return lathe_refuse(error, "a view must be an object");
    return !lathe_json_get(json, "format") || lathe_json_get_number(json, "format", 0) == FORMAT ||
           lathe_refuse(error, "this Lathe reads views of format %d only", FORMAT);
}

lathe_view *lathe_view_from_json(const lathe_json *json, lathe_error *error) {
    int kind = 0;
    if (!check_format(json, error) || !read_choice(json, "kind", NULL, kinds, &kind, error))
        return NULL;
    lathe_view *view =
        lathe_view_new((lathe_view_kind)kind, lathe_json_get_text(json, "title", NULL));
    view->caption = lathe_copy(lathe_json_get_text(json, "caption", NULL));
    view->text = lathe_copy(lathe_json_get_text(json, "text", NULL));
    view->x = read_axis(lathe_json_get(json, "x"));
    view->y = read_axis(lathe_json_get(json, "y"));
    view->value = read_axis(lathe_json_get(json, "value"));
    if (read_names(&view->rows, json, "rows", error) &&
        read_names(&view->columns, json, "columns", error) &&
        read_names(&view->notes, json, "notes", error) && read_values(view, json, error) &&
        lathe_view_read_each(view, json, "series", read_series, error) &&
        lathe_view_read_each(view, json, "marks", read_mark, error) &&
        lathe_view_read_each(view, json, "cells", read_row, error) &&
        lathe_view_graph_read(view, json, error) && lathe_view_mask_read(view, json, error) &&
        lathe_view_images_read(view, json, error))
        return view;
    lathe_view_free(view);
    return NULL;
}
