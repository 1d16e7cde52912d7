/* A run's views: charts of its series, those that it stored, and those computed on request. */
#include "run/folder.h"

#include "base/plain_file.h"
#include "numeric/openblas.h"
#include "run/stored_settings.h"

#include <math.h>

enum {
    MOST_EDIT_MARKS = 40
}; /* a schedule edits at every step, and marking all would hide the curve */

static const lathe_json *declared_view(const lathe_record *record, const char *name) {
    LATHE_JSON_EACH (view, lathe_json_get(record->document, "views"))
        if (lathe_same(lathe_json_get_text(view, "name", NULL), name))
            return view;
    return NULL;
}

static bool has_points(const lathe_record *record, const char *names) {
    for (size_t i = 0; i < record->series_count; i++)
        if (lathe_listed(names, record->series[i].name))
            return true;
    return false;
}

static const lathe_json *chart_holding(const lathe_record *record, const char *series) {
    LATHE_JSON_EACH (view, lathe_json_get(record->document, "views"))
        if (lathe_listed(lathe_json_get_text(view, "series", NULL), series))
            return view;
    return NULL;
}

static void list_view(lathe_json *list, const char *name, const char *title, bool overview,
                      const char *source) {
    LATHE_JSON_EACH (listed, list)
        if (lathe_same(lathe_json_get_text(listed, "name", NULL), name))
            return;
    lathe_json *view = lathe_json_push(list, lathe_json_object());
    lathe_json_set_text(view, "name", name);
    lathe_json_set_text(view, "title", title && *title ? title : name);
    lathe_json_set_bool(view, "overview", overview);
    lathe_json_set_text(view, "source", source);
}

lathe_json *lathe_record_views(const lathe_record *record) {
    lathe_json *list = lathe_json_array();
    const lathe_json *stored = lathe_json_get(record->document, "stored_views");
    bool has_overview = false;
    LATHE_JSON_EACH (view, lathe_json_get(record->document, "views")) {
        const char *name = lathe_json_get_text(view, "name", ""),
                   *series = lathe_json_get_text(view, "series", NULL);
        const lathe_view_spec *spec = lathe_task_view(record->task, name);
        bool overview = lathe_json_get_bool(view, "overview", false);
        has_overview = has_overview || overview;
        /* A live run lists its overview charts from the start, so that its screen holds still. */
        bool awaited = overview && lathe_status_is_live(record->status);
        const char *source = series ? (awaited || has_points(record, series) ? "series" : NULL)
                             : spec && spec->compute        ? "computed"
                             : lathe_json_get(stored, name) ? "stored"
                                                            : NULL;
        if (source)
            list_view(list, name, lathe_json_get_text(view, "title", NULL), overview, source);
    }
    for (size_t i = 0; i < record->series_count; i++)
        if (!chart_holding(record, record->series[i].name))
            list_view(list, record->series[i].name, NULL, !has_overview && i < 4, "series");
    LATHE_JSON_EACH (view, stored)
        list_view(list, view->key, view->text, false, "stored");
    return list;
}

/* What the x axis reads when `step` steps are done: `values` at the last point of `along` by then.
 */
static double axis_at(const lathe_history *along, const double *values, double step) {
    size_t low = 0, high = along->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (along->steps[middle] <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? values[low - 1] : NAN;
}

typedef struct {
    const lathe_history *along; /* NULL: the axis is the step */
    const double *values;
} x_axis;

static void mark_at(lathe_view *view, x_axis axis, lathe_mark_kind kind, double step,
                    const char *label) {
    double x = axis.along ? axis_at(axis.along, axis.values, step) : step;
    if (isfinite(x))
        lathe_view_mark(view, kind, x, NAN, label);
}

static bool is_marked(const lathe_json *entry, double last_step) {
    return lathe_listed("edit,command", lathe_json_get_text(entry, "kind", "")) &&
           !lathe_same(lathe_json_get_text(entry, "key", NULL), "pace") &&
           lathe_json_get_number(entry, "step", INFINITY) <= last_step;
}

static void mark_events(lathe_view *view, const lathe_record *record, x_axis axis,
                        double last_step) {
    size_t count;
    int64_t *checkpoints = lathe_checkpoint_steps(record->dir, &count);
    for (size_t i = 0; i < count && (double)checkpoints[i] <= last_step; i++)
        mark_at(view, axis, LATHE_MARK_CHECKPOINT, (double)checkpoints[i], NULL);
    free(checkpoints);
    lathe_json *edits_of = lathe_json_object();
    LATHE_JSON_EACH (entry, record->journal) {
        const char *key = lathe_json_get_text(entry, "key", "");
        if (is_marked(entry, last_step))
            lathe_json_set_number(edits_of, key, lathe_json_get_number(edits_of, key, 0) + 1);
    }
    LATHE_JSON_EACH (entry, record->journal) {
        const char *key = lathe_json_get_text(entry, "key", "");
        if (!is_marked(entry, last_step) ||
            lathe_json_get_number(edits_of, key, 0) > MOST_EDIT_MARKS)
            continue;
        char *value = lathe_json_plain(lathe_json_get(entry, "new"), 4);
        char *label = lathe_format("%s = %s", key, *value ? value : "unset");
        mark_at(view, axis, LATHE_MARK_EDIT, lathe_json_get_number(entry, "step", 0), label);
        free(label);
        free(value);
    }
    lathe_json_free(edits_of);
}

static void add_curve(lathe_view *view, const lathe_history *history, x_axis axis) {
    lathe_series *series = lathe_view_add_series(view, history->name, LATHE_STYLE_USUAL);
    if (!axis.along || axis.along == history) {
        lathe_series_extend(series, axis.along ? axis.values : history->steps, history->values,
                            history->count);
        return;
    }
    for (size_t i = 0; i < history->count; i++) {
        double x = axis_at(axis.along, axis.values, history->steps[i]);
        if (!isnan(x))
            lathe_series_add(series, x, history->values[i]);
    }
}

/* "With KEY=VALUE: words" gives the words to a run that has this setting, and nothing to others. */
static const char *caption_for(const lathe_record *record, const char *caption) {
    char key[64], value[64];
    int words = 0;
    if (!caption || sscanf(caption, "With %63[a-z_]=%63[^: ]: %n", key, value, &words) != 2)
        return caption;
    const char *setting = lathe_json_get_text(record->config, key, NULL);
    return !words || !setting ? caption : lathe_same(setting, value) ? caption + words : NULL;
}

static lathe_view *chart(const lathe_record *record, const char *name, const lathe_json *declared,
                         const char *x, lathe_error *error) {
    bool by_time = lathe_same(x, "time"), by_step = !x || lathe_same(x, "step");
    x_axis axis = {.along = by_time || by_step ? NULL : lathe_record_series(record, x)};
    if (axis.along) {
        axis.values = axis.along->values;
    } else if (!by_time && !by_step) {
        lathe_strings axes = lathe_split("step,time", ',');
        for (size_t i = 0; i < record->series_count; i++)
            lathe_strings_add(&axes, record->series[i].name);
        lathe_refuse_unknown(error, "x axis", x, &axes);
        lathe_strings_free(&axes);
        return NULL;
    }
    lathe_view *view =
        lathe_view_new(LATHE_VIEW_LINES, lathe_json_get_text(declared, "title", name));
    lathe_view_label(view,
                     by_step   ? "step"
                     : by_time ? "seconds"
                               : x,
                     lathe_json_get_text(declared, "y_label", name));
    lathe_replace(&view->caption,
                  caption_for(record, lathe_json_get_text(declared, "caption", NULL)));
    view->y.round_up = lathe_json_get_bool(declared, "round_up", false) ||
                       (record->task && lathe_listed(record->task->round_up, name));
    view->y.log = lathe_json_get_bool(declared, "log_y", false);
    lathe_strings names = lathe_split(lathe_json_get_text(declared, "series", NULL), ',');
    if (!names.count)
        lathe_strings_add(&names, name);
    double last_step = -1;
    for (size_t i = 0; i < names.count; i++) {
        const lathe_history *history = lathe_record_series(record, names.items[i]);
        if (!history)
            continue;
        if (by_time)
            axis = (x_axis){history, history->times};
        add_curve(view, history, axis);
        last_step = fmax(last_step, history->steps[history->count - 1]);
    }
    lathe_strings_free(&names);
    mark_events(view, record, axis, last_step);
    return view;
}

lathe_view *lathe_record_series_chart(const lathe_record *record, const char *series, const char *x,
                                      lathe_error *error) {
    lathe_json *looks = lathe_json_object();
    lathe_json_merge(looks, chart_holding(record, series));
    lathe_json_set(looks, "series", NULL);
    lathe_json_set(looks, "title", NULL);
    lathe_view *view = chart(record, series, looks, x, error);
    lathe_json_free(looks);
    return view;
}

static lathe_view *stored_view(const lathe_record *record, const char *name,
                               const lathe_view_request *request, lathe_error *error) {
    bool back = request->back && request->step < record->progress.step;
    int64_t step = back ? lathe_checkpoint_before(record->dir, request->step) : -1;
    lathe_place place = back ? lathe_checkpoint_place(record->dir, step)
                             : lathe_in(record->dir, "views/%s.json", name);
    lathe_json *file = !back       ? lathe_json_load(place.text, error)
                       : step >= 0 ? lathe_checkpoint_position(record->dir, step, error)
                                   : NULL;
    const lathe_json *json = back ? lathe_json_get(lathe_json_get(file, "views"), name) : file;
    lathe_view *view = json ? lathe_view_from_json(json, error) : NULL;
    if (!json)
        lathe_refuse(error, "no checkpoint that early holds this view");
    else if (!view)
        lathe_error_at(error, "%s", place.text);
    lathe_json_free(file);
    return view;
}

/* The run's config under the request's view keys, or NULL. */
static lathe_config *config_for_looking(const lathe_record *record,
                                        const lathe_view_request *request, lathe_error *error) {
    lathe_config *config = lathe_config_restore(record->task, record->config, record->given);
    LATHE_JSON_EACH (setting, request->view_keys) {
        const lathe_param *param = lathe_task_param(record->task, setting->key, error);
        if (param &&
            (lathe_task_views_take(record->task, param) ||
             lathe_refuse(error, "%s: changes results, not only views", param->name)) &&
            lathe_json_set(config->values, param->name,
                           lathe_config_read_change(config, param, setting, error)))
            continue;
        lathe_config_free(config);
        return NULL;
    }
    return config;
}

static lathe_view *computed_view(const lathe_record *record, const lathe_view_spec *spec,
                                 const lathe_view_request *request, lathe_error *error) {
    if (!lathe_plain_check_folder(record->dir, error) ||
        !lathe_check_stored_config(record, error) ||
        (!record->task->calculator && !lathe_openblas_load(error)))
        return NULL;
    lathe_config *config = config_for_looking(record, request, error);
    if (!config)
        return NULL;
    lathe_inspection inspection = {spec->name,     config,          record->results,
                                   record->dir,    request->cursor, request->cancel,
                                   record->config, request->hurried};
    lathe_view *view = spec->compute(&inspection, error);
    if (view && (!view->title || !*view->title))
        lathe_replace(&view->title, spec->title);
    lathe_config_free(config);
    return view;
}

/* A stored view is cut or marked where the key that it nudges now stands. */
static lathe_view *cut_again(lathe_view *view, const lathe_record *record,
                             const lathe_view_spec *spec, const lathe_view_request *request,
                             lathe_error *error) {
    if (!view || !spec || !spec->nudge || (view->kind != LATHE_VIEW_GRAPH && !spec->follow))
        return view;
    lathe_config *config = config_for_looking(record, request, error);
    if (!config) {
        lathe_view_free(view);
        return NULL;
    }
    lathe_view_follow_keys(view, spec, config->values);
    lathe_config_free(config);
    return view;
}

lathe_view *lathe_record_view(const lathe_record *record, const char *name,
                              const lathe_view_request *request, lathe_error *error) {
    request = request ? request : &(lathe_view_request){0};
    const lathe_json *declared = declared_view(record, name);
    const lathe_view_spec *spec = lathe_task_view(record->task, name);
    if (lathe_json_get(declared, "series"))
        return chart(record, name, declared, request->x, error);
    if (spec && spec->compute)
        return computed_view(record, spec, request, error);
    if (lathe_json_get(lathe_json_get(record->document, "stored_views"), name) &&
        lathe_is_inner_path(name))
        return cut_again(stored_view(record, name, request, error), record, spec, request, error);
    if (lathe_record_series(record, name))
        return lathe_record_series_chart(record, name, request->x, error);
    lathe_json *views = lathe_record_views(record);
    lathe_strings names = {0};
    LATHE_JSON_EACH (view, views)
        lathe_strings_add(&names, lathe_json_get_text(view, "name", ""));
    if (record->damage || declared)
        lathe_refuse(error, "%s",
                     record->damage ? record->damage : "the run has not made this view");
    else
        lathe_refuse_unknown(error, "view", name, &names);
    lathe_strings_free(&names);
    lathe_json_free(views);
    return NULL;
}
