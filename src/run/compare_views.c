/* A comparison's views: an overlay for each series, and tables of differences and results. */
#include "run/compare.h"

#include "base/number.h"

#include <math.h>

static void list_view(lathe_json *list, const char *name, bool overview, const char *source) {
    LATHE_JSON_EACH (listed, list)
        if (lathe_same(lathe_json_get_text(listed, "name", NULL), name))
            return;
    lathe_json *view = lathe_json_push(list, lathe_json_object());
    lathe_json_set_text(view, "name", name);
    lathe_json_set_text(view, "title", name);
    lathe_json_set_bool(view, "overview", overview);
    lathe_json_set_text(view, "source", source);
}

lathe_json *lathe_comparison_views(const lathe_comparison *comparison) {
    lathe_json *list = lathe_json_array();
    for (int leading = 1; leading >= 0; leading--)
        for (size_t i = 0; i < comparison->count; i++) {
            const lathe_record *record = comparison->records[i];
            for (size_t s = 0; s < record->series_count; s++) {
                const char *name = record->series[s].name;
                if (!leading || lathe_same(name, record->headline))
                    list_view(list, name, !list->count, "series");
            }
        }
    list_view(list, "differences", true, "computed");
    list_view(list, "results", false, "computed");
    return list;
}

/* Takes `text`. */
static void add_cell(lathe_json *row, char *text) {
    lathe_json_push(row, lathe_json_string(text));
    free(text);
}

static char *result_cell(const lathe_group *group, const char *name) {
    const lathe_task *task = group->runs[0]->task;
    lathe_spread spread = lathe_group_result(group, name);
    const lathe_json *first = lathe_json_get(group->runs[0]->results, name);
    for (size_t i = 1; i < group->count && !spread.count; i++)
        if (!lathe_json_equal(first, lathe_json_get(group->runs[i]->results, name)))
            return lathe_copy("varies");
    if (!spread.count)
        return first ? lathe_json_plain(first, 0) : lathe_copy("-");
    lathe_json mean = {.kind = LATHE_JSON_NUMBER, .number = spread.mean};
    char *text = lathe_task_format(task, name, &mean, 5);
    if (spread.min == spread.max)
        return text;
    char *with_spread = lathe_format("%s +- %s", text, lathe_format_short(spread.std, 2).text);
    free(text);
    return with_spread;
}

static char *members_of(const lathe_group *group) {
    lathe_buffer names = {0};
    for (size_t i = 0; i < group->count; i++)
        lathe_buffer_format(&names, "%s%s", i ? " " : "",
                            group->runs[i]->name ? group->runs[i]->name : group->runs[i]->id);
    return lathe_buffer_take(&names);
}

static lathe_view *differences(const lathe_comparison *comparison) {
    lathe_view *table = lathe_view_new(LATHE_VIEW_TABLE, "what differs");
    const char *headline = comparison->count ? comparison->records[0]->headline : NULL;
    lathe_strings_add(&table->columns, "runs");
    for (size_t k = 0; k < comparison->keys.count; k++)
        lathe_strings_add(&table->columns, comparison->keys.items[k]);
    if (headline)
        lathe_strings_take(&table->columns, lathe_format("result: %s", headline));
    for (size_t i = 0; i < comparison->group_count; i++) {
        const lathe_group *group = &comparison->groups[i];
        lathe_json *row = lathe_view_add_row(table);
        add_cell(row, members_of(group));
        for (size_t k = 0; k < comparison->keys.count; k++) {
            const lathe_json *value = lathe_json_get(group->settings, comparison->keys.items[k]);
            add_cell(row, value ? lathe_json_plain(value, 0) : lathe_copy("-"));
        }
        if (headline)
            add_cell(row, result_cell(group, headline));
    }
    return table;
}

static lathe_view *results(const lathe_comparison *comparison) {
    lathe_view *table = lathe_view_new(LATHE_VIEW_TABLE, "results");
    lathe_strings_add(&table->columns, "result");
    for (size_t i = 0; i < comparison->group_count; i++)
        lathe_strings_add(&table->columns, comparison->groups[i].label);
    lathe_strings names = lathe_comparison_results(comparison);
    for (size_t n = 0; n < names.count; n++) {
        lathe_json *row = lathe_view_add_row(table);
        add_cell(row, lathe_copy(names.items[n]));
        for (size_t i = 0; i < comparison->group_count; i++)
            add_cell(row, result_cell(&comparison->groups[i], names.items[n]));
    }
    lathe_strings_free(&names);
    if (comparison->group_count < comparison->count)
        lathe_replace(&table->caption, "Mean +- standard deviation over seeds.");
    return table;
}

/* One run's series, with the chart that holds it: point i was logged at steps[i]. */
typedef struct {
    lathe_view *chart;
    const lathe_series *points;
    const double *steps;
    size_t next;
} curve;

static bool read_curve(const lathe_record *record, const char *name, const char *x, curve *read,
                       lathe_error *error) {
    const lathe_history *history = lathe_record_series(record, name);
    lathe_view *chart = history ? lathe_record_series_chart(record, name, x, error) : NULL;
    if (!chart)
        return false;
    /* Points from before the x axis has a value are the only ones that a chart leaves out. */
    *read = (curve){chart, chart->series[0],
                    history->steps + history->count - chart->series[0]->count, 0};
    return true;
}

/* Mean, lowest and highest at each step that all the curves have. */
static void fold(lathe_series *folded, curve *curves, size_t count) {
    for (size_t i = 0; i < curves[0].points->count; i++) {
        double step = curves[0].steps[i], x = 0, y = 0, low = INFINITY, high = -INFINITY;
        size_t found = 0;
        for (curve *each = curves; each < curves + count; each++) {
            while (each->next < each->points->count && each->steps[each->next] < step)
                each->next++;
            if (each->next == each->points->count || each->steps[each->next] != step)
                continue;
            double value = each->points->y[each->next];
            x += each->points->x[each->next++];
            y += value;
            low = fmin(low, value);
            high = fmax(high, value);
            found++;
        }
        if (found == count)
            lathe_series_add_band(folded, x / (double)count, y / (double)count, low, high);
    }
}

static void take_looks(lathe_view *view, const lathe_view *chart, bool first) {
    if (first) {
        lathe_view_label(view, chart->x.label, chart->y.label);
        view->y.log = chart->y.log;
        view->y.round_up = chart->y.round_up;
    }
    for (const lathe_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        bool wanted = mark->kind == LATHE_MARK_EDIT;
        for (size_t i = 0; i < view->mark_count && wanted; i++)
            wanted = view->marks[i].x != mark->x || !lathe_same(view->marks[i].label, mark->label);
        if (wanted)
            lathe_view_mark(view, mark->kind, mark->x, mark->y, mark->label);
    }
}

static void add_group(lathe_view *view, const lathe_group *group, const char *name, const char *x,
                      lathe_error *error) {
    curve *curves = lathe_alloc(group->count, sizeof *curves);
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        count += read_curve(group->runs[i], name, x, &curves[count], error);
    if (count) {
        take_looks(view, curves[0].chart, !view->series_count);
        lathe_series *series = lathe_view_add_series(view, group->label, LATHE_STYLE_USUAL);
        if (count == 1)
            lathe_series_extend(series, curves[0].points->x, curves[0].points->y,
                                curves[0].points->count);
        else
            fold(series, curves, count);
    }
    for (size_t i = 0; i < count; i++)
        lathe_view_free(curves[i].chart);
    free(curves);
}

static lathe_view *overlay(const lathe_comparison *comparison, const char *name, const char *x,
                           lathe_error *error) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, name);
    lathe_error cause = {0};
    for (size_t i = 0; i < comparison->group_count; i++)
        add_group(view, &comparison->groups[i], name, x, &cause);
    lathe_buffer caption = {0};
    if (comparison->group_count < comparison->count)
        lathe_buffer_add(&caption, "A line is the mean over seeds, and its band their range. ");
    if (comparison->warnings.count)
        lathe_buffer_format(&caption, "Warning: %s.", comparison->warnings.items[0]);
    view->caption = caption.data;
    if (view->series_count)
        return view;
    lathe_view_free(view);
    lathe_json *views = lathe_comparison_views(comparison);
    lathe_strings names = {0};
    LATHE_JSON_EACH (listed, views)
        lathe_strings_add(&names, lathe_json_get_text(listed, "name", ""));
    lathe_refuse_unknown(&cause, "view", name, &names);
    lathe_strings_free(&names);
    lathe_json_free(views);
    lathe_fail_from(error, &cause);
    return NULL;
}

lathe_view *lathe_comparison_view(const lathe_comparison *comparison, const char *name,
                                  const char *x, lathe_error *error) {
    if (lathe_same(name, "differences"))
        return differences(comparison);
    return lathe_same(name, "results") ? results(comparison) : overlay(comparison, name, x, error);
}
