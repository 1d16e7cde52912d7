#include "tui/stage.h"

#include "base/escape.h"
#include "tui/explorer.h"
#include "tui/facts.h"
#include "tui/inspector.h"
#include "tui/popup.h"

#include <math.h>
#include <stddef.h>

/* How a view is looked at: the fields of its options that a step restores. */
typedef enum { FLAG, WHOLE, LONG, REAL } field_type;
#define LOOK(member, type)                                                                         \
    { #member, offsetof(lathe_plot_options, member), type }
static const struct {
    const char *name;
    size_t offset;
    field_type type;
} look_fields[] = {
    LOOK(flip_log, FLAG),       LOOK(smoothing, REAL),      LOOK(zoomed, FLAG),
    LOOK(x_min, REAL),          LOOK(x_max, REAL),          LOOK(has_cursor, FLAG),
    LOOK(cursor_x, REAL),       LOOK(row, WHOLE),           LOOK(column, WHOLE),
    LOOK(has_row, FLAG),        LOOK(selected_row, WHOLE),  LOOK(selected_column, WHOLE),
    LOOK(enlarged, FLAG),       LOOK(graph.variant, WHOLE), LOOK(graph.has_node, FLAG),
    LOOK(graph.has_edge, FLAG), LOOK(graph.node, WHOLE),    LOOK(graph.edge.from, WHOLE),
    LOOK(graph.edge.to, WHOLE), LOOK(mask.zoom, WHOLE),     LOOK(mask.row, LONG),
    LOOK(mask.column, LONG),    LOOK(mask.top, LONG),       LOOK(mask.left, LONG),
};

static lathe_json *look_of(const lathe_pane *pane) {
    lathe_json *look = lathe_json_object();
    for (size_t i = 0; i < LATHE_COUNT(look_fields); i++) {
        const void *at = (const char *)&pane->options + look_fields[i].offset;
        field_type type = look_fields[i].type;
        double value = type == FLAG    ? *(const bool *)at
                       : type == WHOLE ? *(const int *)at
                       : type == LONG  ? (double)*(const int64_t *)at
                                       : *(const double *)at;
        if (value != 0)
            lathe_json_set_number(look, look_fields[i].name, value);
    }
    lathe_json_set_bool(look, "table", pane->table);
    return look;
}

static void take_look(lathe_pane *pane, const lathe_json *look) {
    for (size_t i = 0; i < LATHE_COUNT(look_fields); i++) {
        void *at = (char *)&pane->options + look_fields[i].offset;
        double value = lathe_json_get_number(look, look_fields[i].name, 0);
        if (look_fields[i].type == FLAG)
            *(bool *)at = value != 0;
        else if (look_fields[i].type == WHOLE)
            *(int *)at = (int)value;
        else if (look_fields[i].type == LONG)
            *(int64_t *)at = (int64_t)value;
        else
            *(double *)at = value;
    }
    if (lathe_json_get_bool(look, "table", false) && pane->view && !pane->table)
        pane->table = lathe_view_as_table(pane->view);
}

/* The state. */

static bool is_settled(lathe_ui *ui) {
    const lathe_screen *screen = ui->top;
    const lathe_viewer *viewer = screen->viewer;
    bool running = screen->run && screen->run->status == LATHE_RUNNING;
    bool busy = ui->dirty || screen->launching || (viewer && viewer->exporting);
    for (int lane = 0; lane < LATHE_LANE_COUNT; lane++) {
        bool follows_run = lane == LATHE_LANE_LIST || lane == LATHE_LANE_WATCH ||
                           lane == LATHE_LANE_VIEWS || lane == LATHE_LANE_SLOW;
        busy |= !(running && follows_run) && lathe_jobs_pending(ui->jobs, lane);
    }
    for (size_t i = 0; viewer && i < viewer->count; i++) {
        const lathe_pane *pane = viewer->panes[i];
        bool filled = pane->view || pane->listing || pane->problem;
        busy |= pane->shown && (!filled || (pane->stale && !running));
    }
    return !busy;
}

static void describe_viewer(const lathe_screen *screen, lathe_json *state) {
    const lathe_viewer *viewer = screen->viewer;
    lathe_json *looks = lathe_json_set(state, "looks", lathe_json_object());
    for (size_t i = 0; i < viewer->count; i++)
        lathe_json_set(looks, viewer->panes[i]->name, look_of(viewer->panes[i]));
    lathe_json_set_text(state, "view", viewer->tab ? lathe_pane_label(viewer->tab) : "overview");
    lathe_json_set_text(state, "pane", lathe_pane_label(viewer->focus));
    lathe_json_set_text(state, "x_axis", viewer->x_axis);
    lathe_json_set(state, "selection", lathe_pane_selection(viewer->focus));
    if (viewer->focus && viewer->focus->options.has_cursor)
        lathe_json_set_number(state, "x", viewer->focus->options.cursor_x);
    if (viewer->focus)
        lathe_json_set_number(state, "zoom", viewer->focus->options.mask.zoom);
}

lathe_json *lathe_stage_state(lathe_ui *ui) {
    lathe_screen *screen = ui->top;
    lathe_json *state = lathe_json_object();
    lathe_json_set_text(state, "screen", "other");
    if (screen->kind->describe)
        screen->kind->describe(screen, state);
    if (screen->viewer)
        describe_viewer(screen, state);
    const lathe_panel_row *row = screen->panel ? lathe_panel_row_at(screen->panel) : NULL;
    if (screen->panel) {
        lathe_json *config =
            lathe_json_set(state, "config", lathe_json_copy(screen->panel->settled));
        LATHE_JSON_EACH (value, screen->panel->values)
            if (value->kind != LATHE_JSON_NULL && !lathe_same(value->key, screen->panel->unknown))
                lathe_json_set(config, value->key, lathe_json_copy(value));
    }
    lathe_json_set_text(state, "key", row && row->param ? row->param->name : NULL);
    lathe_json_set_bool(state, "in_views", screen->in_viewer);
    lathe_json_set_bool(state, "zoomed", screen->zoomed);
    lathe_json_set_bool(state, "popup", ui->popup);
    lathe_json_set_bool(state, "typing",
                        screen->typing || (screen->panel && screen->panel->typing));
    lathe_json_set_text(state, "complaint", ui->notice_style == LATHE_INK_BAD ? ui->notice : NULL);
    lathe_json_set_bool(state, "settled",
                        !lathe_json_get_bool(state, "busy", false) && is_settled(ui));
    return state;
}

/* Commands. */

static bool open_screen(lathe_ui *ui, const lathe_json *state, lathe_error *error) {
    const char *kind = lathe_json_get_text(state, "screen", "");
    const lathe_task *task = NULL;
    if (lathe_listed("task,calculator,form", kind) &&
        !(task = lathe_task_find(lathe_json_get_text(state, "task", ""), error)))
        return false;
    lathe_popup_close(ui);
    while (ui->top->below)
        lathe_ui_pop(ui);
    if (task)
        (lathe_same(kind, "form") ? lathe_open_form
                                  : lathe_open_task)(ui, task, lathe_json_get(state, "settings"));
    else if (lathe_same(kind, "run"))
        lathe_open_run(ui, lathe_json_get_text(state, "dir", ""), false);
    else if (lathe_same(kind, "compare"))
        lathe_open_compare(ui, lathe_json_get(state, "dirs"));
    if (ui->top->kind->restore)
        ui->top->kind->restore(ui->top, state);
    ui->top->in_viewer |= ui->presenting && lathe_same(kind, "run");
    return true;
}

static void list_names(const lathe_screen *screen, bool keys, bool views, lathe_strings *names) {
    for (size_t i = 0; keys && screen->panel && i < screen->panel->count; i++)
        if (screen->panel->rows[i].param)
            lathe_strings_add(names, screen->panel->rows[i].param->name);
    for (size_t i = 0; views && screen->viewer && i < screen->viewer->count; i++)
        lathe_strings_add(names, lathe_pane_label(screen->viewer->panes[i]));
}

static bool refuse_name(const lathe_screen *screen, const char *name, bool keys, bool views,
                        lathe_error *error) {
    const char *what = keys && views ? "key or view" : keys ? "key" : "view";
    lathe_strings names = {0};
    list_names(screen, keys, views, &names);
    if (names.count)
        lathe_refuse_unknown(error, what, name, &names);
    else
        lathe_refuse(error, "this screen has no %s '%s', nor any other", what, name);
    lathe_strings_free(&names);
    return false;
}

static const lathe_param *param_named(const lathe_screen *screen, const char *name) {
    for (size_t i = 0; screen->panel && i < screen->panel->count; i++)
        if (screen->panel->rows[i].param && lathe_same(screen->panel->rows[i].param->name, name))
            return screen->panel->rows[i].param;
    return NULL;
}

static lathe_pane *pane_named(const lathe_screen *screen, const char *name) {
    for (size_t i = 0; screen->viewer && i < screen->viewer->count; i++)
        if (lathe_same(lathe_pane_label(screen->viewer->panes[i]), name))
            return screen->viewer->panes[i];
    return NULL;
}

static bool set_key(lathe_screen *screen, const lathe_json *command, lathe_error *error) {
    const char *key = lathe_json_get_text(command, "key", "");
    const lathe_param *param = param_named(screen, key);
    if (!param)
        return refuse_name(screen, key, true, false, error);
    lathe_json *value = lathe_panel_read(param, lathe_json_get(command, "value"), error);
    if (!value)
        return false;
    const lathe_run_facts *run = screen->run;
    bool looks = run && run->task && !run->task->brief && lathe_task_views_take(run->task, param) &&
                 (!lathe_status_is_live(run->status) || !(param->flags & LATHE_LIVE));
    lathe_popup_close(screen->ui);
    (looks ? screen->viewer->look : screen->panel->change)(screen, param, value);
    lathe_json_free(value);
    if (!screen->ui->popup)
        return true;
    const char *reason = lathe_popup_text(screen->ui->popup); /* of its offer of another run */
    lathe_refuse(
        error, "%s cannot be set here (%s); steering needs pause_at, and l:fork makes another run",
        key, reason ? reason : "it is fixed");
    lathe_popup_close(screen->ui);
    return false;
}

static bool show_view(lathe_screen *screen, const char *name, lathe_error *error) {
    lathe_pane *pane = pane_named(screen, name);
    if (!pane && !(screen->viewer && lathe_same(name, "overview")))
        return refuse_name(screen, name, false, true, error);
    screen->viewer->tab = screen->viewer->focus = pane;
    screen->in_viewer = true;
    return true;
}

static bool focus(lathe_screen *screen, const char *name, lathe_error *error) {
    bool view_only = lathe_starts_with(name, "view:");
    name += view_only ? strlen("view:") : 0;
    lathe_pane *pane = pane_named(screen, name);
    if (!view_only && screen->panel &&
        (param_named(screen, name) || lathe_same(name, "settings"))) {
        if (param_named(screen, name))
            lathe_panel_focus(screen->panel, name);
        screen->in_viewer = screen->zoomed = false;
        return true;
    }
    if (!pane && !lathe_same(name, "overview"))
        return refuse_name(screen, name, !view_only, true, error);
    if (!pane || screen->viewer->tab || !pane->overview)
        return show_view(screen, name, error);
    screen->viewer->focus = pane;
    screen->in_viewer = true;
    return true;
}

/* A node, a row or a column, by its name or its place from 1. -1 after an error. */
static int place_in(const lathe_view *view, const lathe_json *wanted, bool column,
                    lathe_error *error) {
    bool grid = view->kind == LATHE_VIEW_HEATMAP || view->kind == LATHE_VIEW_IMAGES;
    lathe_strings names = {0};
    lathe_json *cursor;
    for (size_t i = 0; column && !grid && i < view->columns.count; i++)
        lathe_strings_add(&names, view->columns.items[i]);
    for (int i = 0; (grid || !column) && (cursor = lathe_view_cursor(view, column ? 0 : i,
                                                                     column ? i
                                                                     : grid ? 0
                                                                            : -1));
         i++) {
        const char *field = column ? "column_name" : grid ? "row_name" : "name";
        lathe_strings_add(&names, lathe_json_get_text(cursor, field, ""));
        lathe_json_free(cursor);
    }
    const char *name = lathe_json_to_text(wanted, NULL);
    double place =
        name ? (double)lathe_strings_find(&names, name) : lathe_json_to_number(wanted, 1) - 1;
    bool found = place >= 0 && place < (double)names.count;
    if (!found && name)
        lathe_refuse_unknown(error, "name in this view", name, &names);
    else if (!found)
        lathe_refuse(error, "the cursor has places 1 to %zu here, not %g", names.count, place + 1);
    lathe_strings_free(&names);
    return found ? (int)place : -1;
}

static bool select_in_graph(lathe_pane *pane, const lathe_json *at, lathe_error *error) {
    const lathe_json *to = lathe_json_get(at, "to");
    int node = place_in(pane->view, lathe_json_get(at, to ? "from" : "node"), false, error);
    int end = to ? place_in(pane->view, to, false, error) : 0;
    if (node < 0 || end < 0)
        return false;
    lathe_graph_look *look = &pane->options.graph;
    look->has_node = true;
    look->has_edge = to != NULL;
    look->node = look->edge.from = node;
    look->edge.to = end;
    return true;
}

static bool put_cursor(lathe_screen *screen, const lathe_json *at, lathe_error *error) {
    lathe_viewer *viewer = screen->viewer;
    lathe_pane *pane = viewer ? viewer->focus : NULL;
    if (!pane || !pane->view)
        return lathe_refuse(error, "there is no view here to put a cursor in");
    lathe_plot_options *options = &pane->options;
    const lathe_view *view = pane->view;
    screen->in_viewer = true;
    if (view->kind == LATHE_VIEW_LINES || view->kind == LATHE_VIEW_SCATTER)
        return lathe_viewer_point_at(viewer, lathe_json_get_number(at, "x", NAN)) ||
               lathe_refuse(error, "the cursor of a chart takes x, and needs a point to rest on");
    if (lathe_pane_shows_graph(pane))
        return select_in_graph(pane, at, error);
    if (lathe_pane_shows_mask(pane)) {
        options->mask = (lathe_mask_look){options->mask.zoom, lathe_json_get_int(at, "row", 1) - 1,
                                          lathe_json_get_int(at, "column", 1) - 1, -1, -1};
        return true;
    }
    const lathe_json *named = lathe_json_get(at, "column");
    int row = place_in(view, lathe_json_get(at, "row"), false, error);
    int column = named && view->kind != LATHE_VIEW_BARS ? place_in(view, named, true, error) : 0;
    if (row < 0 || column < 0)
        return false;
    if (lathe_pane_shows_grid(pane)) {
        options->has_cursor = true;
        options->row = row;
        options->column = column;
        return true;
    }
    options->has_row = true;
    options->selected_row = row;
    options->selected_column = named ? column : options->selected_column;
    options->row = lathe_clamp(options->row, row - lathe_most(pane->layout.rows_shown, 1) + 1, row);
    return true;
}

static void arrange(lathe_screen *screen, const lathe_json *state) {
    lathe_viewer *viewer = screen->viewer;
    if (screen->panel)
        lathe_panel_focus(screen->panel, lathe_json_get_text(state, "key", NULL));
    screen->zoomed = lathe_json_get_bool(state, "zoomed", false);
    if (!viewer)
        return;
    screen->in_viewer = lathe_json_get_bool(state, "in_views", false);
    viewer->tab = pane_named(screen, lathe_json_get_text(state, "view", NULL));
    viewer->focus = pane_named(screen, lathe_json_get_text(state, "pane", NULL));
    const char *axis = lathe_json_get_text(state, "x_axis", NULL);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        take_look(pane, lathe_json_get(lathe_json_get(state, "looks"), pane->name));
        pane->stale |= pane->source == LATHE_PANE_SERIES && !lathe_same(axis, viewer->x_axis);
    }
    lathe_replace(&viewer->x_axis, axis);
}

static bool press(lathe_ui *ui, const lathe_json *command, lathe_error *error) {
    const char *text = lathe_json_get_text(command, "text", NULL);
    while (text && *text)
        lathe_ui_key(ui, &(lathe_press){.code = lathe_utf8_next(&text)});
    if (text)
        return true;
    int32_t code = lathe_key_named(lathe_json_get_text(command, "key", ""), error);
    if (code >= 0)
        lathe_ui_key(ui, &(lathe_press){.code = code});
    return code >= 0;
}

bool lathe_stage_do(lathe_ui *ui, const lathe_json *command, lathe_error *error) {
    const char *verb = lathe_json_get_text(command, "verb", "");
    const char *name = lathe_json_get_text(command, "name", "");
    ui->dirty = true;
    lathe_replace(&ui->notice, NULL);
    if (lathe_same(verb, "open"))
        open_screen(ui, command, error);
    else if (lathe_same(verb, "set"))
        set_key(ui->top, command, error);
    else if (lathe_same(verb, "view"))
        show_view(ui->top, name, error);
    else if (lathe_same(verb, "focus"))
        focus(ui->top, name, error);
    else if (lathe_same(verb, "cursor"))
        put_cursor(ui->top, command, error);
    else if (lathe_same(verb, "arrange"))
        arrange(ui->top, command);
    else if (lathe_same(verb, "action"))
        lathe_action_do(ui, name);
    else if (lathe_same(verb, "press"))
        press(ui, command, error);
    if (ui->notice && (ui->notice_style == LATHE_INK_BAD || ui->notice_style == LATHE_INK_WARNING))
        lathe_refuse(error, "%s", ui->notice);
    if (error->code || ui->notice_style == LATHE_INK_FAINT) /* that acknowledges the user's keys */
        lathe_replace(&ui->notice, NULL);
    return !error->code;
}
