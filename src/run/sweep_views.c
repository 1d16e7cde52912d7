/* A sweep's report for showing: its table, a line of summary, and a chart for each key. */
#include "run/sweep.h"

#include "base/number.h"

#include <math.h>

static lathe_json *setting_cell(const lathe_json *value, int digits) {
    if (lathe_json_is(value, LATHE_JSON_NUMBER) && !digits)
        return lathe_json_copy(value);
    char *text = value ? lathe_json_plain(value, 0) : NULL;
    lathe_json *cell = lathe_json_string(text && *text ? text : "unset");
    free(text);
    return cell;
}

static lathe_json *number_cell(const lathe_json *report, const lathe_json *value, int digits) {
    if (!digits || value->kind != LATHE_JSON_NUMBER)
        return lathe_json_copy(value);
    char *text = lathe_task_format(lathe_task_find(lathe_json_get_text(report, "task", ""), NULL),
                                   lathe_json_get_text(report, "metric", ""), value, digits);
    lathe_json *cell = lathe_json_string(text);
    free(text);
    return cell;
}

static void add_row(lathe_view *view, const lathe_json *report, const lathe_json *row, bool seeded,
                    int digits) {
    lathe_json *cells = lathe_view_add_row(view);
    lathe_json_push(cells, lathe_json_copy(lathe_json_get(row, "rank")));
    LATHE_JSON_EACH (key, lathe_json_get(report, "keys"))
        if (!lathe_same(key->text, "seed"))
            lathe_json_push(
                cells,
                setting_cell(lathe_json_get(lathe_json_get(row, "settings"), key->text), digits));
    lathe_json_push(cells, number_cell(report, lathe_json_get(row, "mean"), digits));
    if (seeded) {
        lathe_json_push(cells, number_cell(report, lathe_json_get(row, "sd"), digits ? 2 : 0));
        lathe_json_push(cells, lathe_json_copy(lathe_json_get(row, "n")));
    }
    char *status = lathe_format("%s%s", lathe_json_get_text(row, "status", ""),
                                lathe_json_get(row, "steered") ? ", steered" : "");
    char *runs = lathe_json_plain(lathe_json_get(row, "runs"), 0);
    lathe_json_push(cells, lathe_json_string(status));
    lathe_json_push(cells, lathe_json_string(runs));
    free(runs);
    free(status);
}

lathe_view *lathe_sweep_table(const lathe_json *report, int digits) {
    const char *metric = lathe_json_get_text(report, "metric", "");
    char *title =
        lathe_format("%s by %s, %s first", lathe_json_get_text(report, "task", ""),
                     *metric ? metric : "no metric",
                     lathe_json_get_bool(report, "higher_is_better", false) ? "highest" : "lowest");
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, title);
    free(title);
    bool seeded = false;
    lathe_strings_add(&view->columns, "rank");
    LATHE_JSON_EACH (key, lathe_json_get(report, "keys"))
        if (lathe_same(key->text, "seed"))
            seeded = true;
        else
            lathe_strings_add(&view->columns, key->text);
    /* A key and a result may share a name, as the epsilon asked for and the one spent do. */
    lathe_strings_take(
        &view->columns,
        lathe_format("%s%s", metric,
                     lathe_strings_find(&view->columns, metric) < 0 ? "" : " (result)"));
    if (seeded) {
        lathe_strings_add(&view->columns, "sd");
        lathe_strings_add(&view->columns, "seeds");
    }
    lathe_strings_add(&view->columns, "status");
    lathe_strings_add(&view->columns, seeded ? "runs" : "run");
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard"))
        add_row(view, report, row, seeded, digits);
    return view;
}

char *lathe_sweep_summary(const lathe_json *report) {
    if (lathe_json_get(report, "error"))
        return lathe_copy(lathe_json_get_text(report, "error", ""));
    char *tally = lathe_sweep_tally(lathe_json_get(report, "counts"));
    const lathe_json *mean = lathe_json_get(lathe_json_get(report, "best"), "mean");
    if (!mean)
        return tally;
    lathe_json *best = number_cell(report, mean, 4);
    char *summary = lathe_format("%s; best %s %s", tally, lathe_json_get_text(report, "metric", ""),
                                 lathe_json_to_text(best, ""));
    lathe_json_free(best);
    free(tally);
    return summary;
}

lathe_json *lathe_sweep_views(const lathe_json *report) {
    lathe_json *views = lathe_json_array();
    lathe_json_set_text(lathe_json_push(views, lathe_json_object()), "name", "leaderboard");
    LATHE_JSON_EACH (key, lathe_json_get(report, "keys")) {
        char *name = lathe_format("by-%s", key->text);
        if (!lathe_same(key->text, "seed"))
            lathe_json_set_text(lathe_json_push(views, lathe_json_object()), "name", name);
        free(name);
    }
    return views;
}

/* Each finished entry against a numeric key, with a standard deviation either side. */
static lathe_view *scatter_by(const lathe_json *report, const char *key, const char *title) {
    const char *metric = lathe_json_get_text(report, "metric", "");
    const lathe_task *task = lathe_task_find(lathe_json_get_text(report, "task", ""), NULL);
    const lathe_param *param = task ? lathe_task_param(task, key, NULL) : NULL;
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, title);
    lathe_view_label(view, key, metric);
    view->x.log = param && (param->flags & LATHE_LOG);
    view->y.round_up = task && lathe_listed(task->round_up, metric);
    lathe_series *series = lathe_view_add_series(view, metric, LATHE_STYLE_USUAL);
    bool spread = lathe_json_get_number(lathe_json_get(report, "best"), "n", 0) > 1;
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard")) {
        double x = lathe_json_get_number(lathe_json_get(row, "settings"), key, NAN),
               y = lathe_json_get_number(row, "mean", NAN),
               sd = lathe_json_get_number(row, "sd", 0);
        if (!lathe_json_get_int(row, "rank", 0))
            continue;
        view->x.log = view->x.log && x > 0;
        if (spread)
            lathe_series_add_band(series, x, y, y - sd, y + sd);
        else
            lathe_series_add(series, x, y);
    }
    return view;
}

/* The best finished entry for each value of a key. */
static lathe_view *bars_by(const lathe_json *report, const char *key, const char *title) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, title);
    lathe_view_label(view, key, lathe_json_get_text(report, "metric", ""));
    lathe_replace(&view->caption, "The best setting with each value.");
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard")) {
        lathe_json *name = setting_cell(lathe_json_get(lathe_json_get(row, "settings"), key), 1);
        if (lathe_json_get_int(row, "rank", 0) && lathe_strings_find(&view->rows, name->text) < 0)
            lathe_view_add_bar(view, name->text, lathe_json_get_number(row, "mean", NAN), NULL);
        lathe_json_free(name);
    }
    return view;
}

lathe_view *lathe_sweep_view(const lathe_json *report, const char *name, lathe_error *error) {
    lathe_json *views = lathe_sweep_views(report);
    lathe_strings known = {0};
    LATHE_JSON_EACH (view, views)
        lathe_strings_add(&known, lathe_json_get_text(view, "name", ""));
    long index = lathe_strings_find(&known, name);
    if (index < 0)
        lathe_refuse_unknown(error, "view", name, &known);
    lathe_strings_free(&known);
    lathe_json_free(views);
    if (index <= 0)
        return index ? NULL : lathe_sweep_table(report, 0);
    const char *key = name + strlen("by-");
    bool numeric = true;
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard"))
        numeric = numeric && lathe_json_is(lathe_json_get(lathe_json_get(row, "settings"), key),
                                           LATHE_JSON_NUMBER);
    char *title = lathe_format("%s by %s", lathe_json_get_text(report, "metric", ""), key);
    lathe_view *view = (numeric ? scatter_by : bars_by)(report, key, title);
    free(title);
    return view;
}
