#include "tui/viewer.h"

#include "plot/graph_pane.h"
#include "tui/editor.h"
#include "tui/explorer.h"
#include "tui/inspector.h"
#include "tui/popup.h"

#include <math.h>

lathe_viewer *lathe_viewer_new(void) {
    return LATHE_NEW(lathe_viewer);
}

static void free_pane(lathe_pane *pane) {
    free(pane->name);
    free(pane->title);
    free(pane->problem);
    lathe_strings_free(&pane->clicked);
    lathe_view_free(pane->view);
    lathe_view_free(pane->table);
    lathe_json_free(pane->listing);
    lathe_json_free(pane->cursor);
    lathe_json_free(pane->request);
    lathe_graph_forget(pane->options.graph.memory);
    free(pane->options.graph.memory);
    free(pane);
}

void lathe_viewer_free(lathe_viewer *viewer) {
    if (!viewer)
        return;
    lathe_viewer_arrange(viewer, NULL);
    lathe_strings_free(&viewer->axes);
    free(viewer->panes);
    free(viewer->stem);
    free(viewer->x_axis);
    free(viewer->exporting);
    free(viewer->opener);
    free(viewer);
}

void lathe_viewer_outdate(lathe_viewer *viewer, lathe_pane_source source) {
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->stale |= viewer->panes[i]->source == source;
}

lathe_pane *lathe_viewer_pane(const lathe_viewer *viewer, const char *name) {
    for (size_t i = 0; i < viewer->count; i++)
        if (viewer->panes[i] && lathe_same(viewer->panes[i]->name, name))
            return viewer->panes[i];
    return NULL;
}

void lathe_viewer_list(lathe_json *list, const char *name, const char *title, const char *source,
                       bool overview) {
    lathe_json *item = lathe_json_push(list, lathe_json_object());
    lathe_json_set_text(item, "name", name);
    lathe_json_set_text(item, "title", title);
    lathe_json_set_text(item, "source", source);
    lathe_json_set_bool(item, "overview", overview);
}

static lathe_pane *take_pane(lathe_viewer *viewer, const lathe_json *item) {
    const char *name = lathe_json_get_text(item, "name", "");
    const char *source = lathe_json_get_text(item, "source", "");
    lathe_pane *pane = lathe_viewer_pane(viewer, name);
    for (size_t i = 0; i < viewer->count; i++)
        if (viewer->panes[i] == pane)
            viewer->panes[i] = NULL;
    if (!pane) {
        pane = LATHE_NEW(lathe_pane);
        *pane = (lathe_pane){.name = lathe_copy(name), .stale = !lathe_same(source, "own")};
        pane->options.graph.memory = LATHE_NEW(lathe_graph_memory);
    }
    lathe_replace(&pane->title, lathe_json_get_text(item, "title", name));
    pane->overview = lathe_json_get_bool(item, "overview", false);
    pane->source = lathe_same(source, "series")     ? LATHE_PANE_SERIES
                   : lathe_same(source, "stored")   ? LATHE_PANE_STORED
                   : lathe_same(source, "computed") ? LATHE_PANE_COMPUTED
                                                    : LATHE_PANE_OWN;
    return pane;
}

void lathe_viewer_arrange(lathe_viewer *viewer, const lathe_json *list) {
    size_t count = lathe_json_count(list);
    lathe_pane **panes = lathe_alloc(count, sizeof *panes);
    for (size_t i = 0; i < count; i++)
        panes[i] = take_pane(viewer, lathe_json_at(list, i));
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *gone = viewer->panes[i];
        if (!gone)
            continue;
        viewer->tab = viewer->tab == gone ? NULL : viewer->tab;
        viewer->focus = viewer->focus == gone ? NULL : viewer->focus;
        free_pane(gone);
    }
    free(viewer->panes);
    viewer->panes = panes;
    viewer->count = count;
}

/* Until it is moved, a heatmap's cursor rests on the marked cell. */
static void start_on_mark(lathe_pane *pane) {
    const lathe_view *view = pane->view;
    for (size_t i = view->mark_count; i-- > 0;) {
        const lathe_mark *mark = &view->marks[i];
        if (mark->kind == LATHE_MARK_POINT && mark->x >= 0 && mark->y >= 0 &&
            mark->x < (double)view->columns.count && mark->y < (double)view->rows.count) {
            pane->options.column = (int)mark->x;
            pane->options.row = (int)mark->y;
        }
    }
}

void lathe_pane_fill(lathe_pane *pane, lathe_view *view, const char *problem) {
    if (!pane) {
        lathe_view_free(view);
        return;
    }
    bool as_table = pane->table != NULL;
    lathe_view_free(pane->view);
    lathe_view_free(pane->table);
    pane->view = view;
    pane->table = as_table && view ? lathe_view_as_table(view) : NULL;
    pane->loading = false;
    if (view)
        pane->natural_height =
            view->kind == LATHE_VIEW_TABLE ? (int)lathe_json_count(view->cells) + 4 : 0;
    lathe_replace(&pane->problem, view ? NULL : problem);
    if (view && view->kind == LATHE_VIEW_HEATMAP && !as_table && !pane->options.has_cursor)
        start_on_mark(pane);
}

void lathe_pane_list(lathe_pane *pane, lathe_json *listing) {
    if (pane)
        lathe_json_replace(&pane->listing, listing);
    else
        lathe_json_free(listing);
}

bool lathe_pane_shows(const lathe_pane *pane, lathe_view_kind kind) {
    return pane && pane->view && !pane->table && pane->view->kind == kind;
}

const char *lathe_pane_label(const lathe_pane *pane) {
    return pane ? pane->name + (pane->name[0] == ':') : NULL;
}

/* The cursor and the zoom. */

static bool has_x_axis(const lathe_pane *pane) {
    return lathe_pane_shows(pane, LATHE_VIEW_LINES) || lathe_pane_shows(pane, LATHE_VIEW_SCATTER);
}

/* Panes with the same x axis have one cursor and one zoom. */
static void share(lathe_viewer *viewer, const lathe_pane *from) {
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        bool charts = pane->source == LATHE_PANE_SERIES && from->source == LATHE_PANE_SERIES;
        if (!charts && !(has_x_axis(pane) && from->view->x.label &&
                         lathe_same(pane->view->x.label, from->view->x.label)))
            continue;
        pane->options.has_cursor = from->options.has_cursor;
        pane->options.cursor_x = from->options.cursor_x;
        pane->options.zoomed = from->options.zoomed;
        pane->options.x_min = from->options.x_min;
        pane->options.x_max = from->options.x_max;
    }
}

int64_t lathe_viewer_step(const lathe_viewer *viewer) {
    for (size_t i = 0; i < viewer->count && !viewer->x_axis; i++)
        if (viewer->panes[i]->source == LATHE_PANE_SERIES && viewer->panes[i]->options.has_cursor)
            return (int64_t)fmin(fmax(viewer->panes[i]->options.cursor_x, 0), 1e18);
    return -1;
}

bool lathe_viewer_drop_cursor(lathe_viewer *viewer) {
    if (lathe_explorer_back(viewer) || lathe_inspector_back(viewer->focus))
        return true;
    bool had = false;
    for (size_t i = 0; i < viewer->count; i++) {
        had |= viewer->panes[i]->options.has_cursor;
        viewer->panes[i]->options.has_cursor = false;
    }
    return had;
}

/* Positions along the axis: equal distances are equal on the screen. */
static double along(const lathe_pane *pane, double x) {
    return pane->layout.x_log ? log(x) : x;
}

static double x_at(const lathe_pane *pane, double position) {
    return pane->layout.x_log ? exp(position) : position;
}

static void window(const lathe_pane *pane, double *low, double *high) {
    *low = along(pane, pane->options.zoomed ? pane->options.x_min : pane->layout.x_min);
    *high = along(pane, pane->options.zoomed ? pane->options.x_max : pane->layout.x_max);
}

/* The x of a point that is nearest to `wanted`, among those between two bounds; else NaN. */
static double nearest_x(const lathe_view *view, double wanted, double above, double below) {
    double best = NAN, distance = INFINITY;
    for (size_t s = 0; s < view->series_count; s++)
        for (size_t i = 0; i < view->series[s]->count; i++) {
            double x = view->series[s]->x[i];
            double away = isfinite(wanted) ? fabs(x - wanted) : wanted > 0 ? -x : x;
            if (x > above && x < below && away < distance) {
                best = x;
                distance = away;
            }
        }
    return best;
}

static void put_cursor(lathe_viewer *viewer, lathe_pane *pane, double x) {
    if (isnan(x))
        return;
    lathe_plot_options *options = &pane->options;
    options->has_cursor = true;
    options->cursor_x = x;
    if (options->zoomed) {
        double low, high, at = along(pane, x);
        window(pane, &low, &high);
        double shift = at < low ? at - low : at > high ? at - high : 0;
        options->x_min = x_at(pane, low + shift);
        options->x_max = x_at(pane, high + shift);
    }
    share(viewer, pane);
}

bool lathe_viewer_point_at(lathe_viewer *viewer, double x) {
    x = isnan(x) ? x : nearest_x(viewer->focus->view, x, -INFINITY, INFINITY);
    put_cursor(viewer, viewer->focus, x);
    return !isnan(x);
}

/* It starts on the last point that is shown, and goes a column at a time from point to point. */
static void move_cursor(lathe_viewer *viewer, lathe_pane *pane, int columns) {
    double low, high, from = pane->options.cursor_x;
    window(pane, &low, &high);
    double column = (high - low) / lathe_most(pane->layout.area.width - 1, 1);
    if (abs(columns) == LATHE_ALL_THE_WAY)
        put_cursor(viewer, pane, nearest_x(pane->view, columns * INFINITY, -INFINITY, INFINITY));
    else if (!pane->options.has_cursor)
        put_cursor(viewer, pane, nearest_x(pane->view, x_at(pane, high), -INFINITY, INFINITY));
    else
        put_cursor(viewer, pane,
                   nearest_x(pane->view, x_at(pane, along(pane, from) + columns * column),
                             columns > 0 ? from : -INFINITY, columns > 0 ? INFINITY : from));
}

static void move_sideways(lathe_screen *screen, int columns) {
    lathe_pane *pane = screen->viewer->focus;
    if (lathe_inspector_move(screen->viewer, pane, columns, 0))
        return;
    if (has_x_axis(pane)) {
        move_cursor(screen->viewer, pane, columns);
    } else if (lathe_pane_shows(pane, LATHE_VIEW_HEATMAP)) {
        pane->options.has_cursor = true;
        pane->options.column =
            lathe_clamp(pane->options.column + columns, 0, (int)pane->view->columns.count - 1);
    } else if (pane) {
        pane->options.column = lathe_clamp(pane->options.column + columns, 0,
                                           pane->layout.columns - pane->layout.columns_shown);
    }
}

static void next_pane(lathe_screen *screen, int step);

/* On a chart, pages and ends go along the x axis, and single rows go to the next pane. */
static void move_down(lathe_screen *screen, int rows) {
    lathe_pane *pane = screen->viewer->focus;
    if (lathe_inspector_move(screen->viewer, pane, 0, rows))
        return;
    if (has_x_axis(pane) && abs(rows) == 1) {
        next_pane(screen, rows);
        screen->in_viewer = true;
    } else if (has_x_axis(pane)) {
        move_cursor(screen->viewer, pane, rows);
    } else if (lathe_pane_shows(pane, LATHE_VIEW_HEATMAP)) {
        pane->options.has_cursor = true;
        pane->options.row =
            lathe_clamp(pane->options.row + rows, 0, (int)pane->view->rows.count - 1);
    } else if (pane) {
        int last = pane->layout.rows - pane->layout.rows_shown;
        pane->options.row = lathe_clamp(pane->options.row + rows, 0, last);
        pane->follows = pane->options.row >= last && rows > 0;
    }
}

static void zoom(lathe_screen *screen, int inwards) {
    lathe_pane *pane = screen->viewer->focus;
    lathe_plot_options *options = &pane->options;
    if (lathe_explorer_zoom(pane, inwards))
        return;
    double first = along(pane, nearest_x(pane->view, -INFINITY, -INFINITY, INFINITY));
    double last = along(pane, nearest_x(pane->view, INFINITY, -INFINITY, INFINITY));
    double low, high;
    window(pane, &low, &high);
    double centre = options->has_cursor ? along(pane, options->cursor_x) : (low + high) / 2;
    double width = (high - low) * (inwards > 0 ? 0.5 : 2);
    if (inwards > 0)
        width = fmin(width, (last - first) / 2);
    if (inwards && !(width > (last - first) * 1e-7))
        return;
    options->zoomed = inwards && width < last - first;
    low = fmax(first, fmin(centre - width / 2, last - width));
    options->x_min = x_at(pane, low);
    options->x_max = x_at(pane, low + width);
    options->has_cursor &= inwards != 0;
    share(screen->viewer, pane);
}

/* Tabs and panes. */

static void show_tab(lathe_screen *screen, int number) {
    lathe_viewer *viewer = screen->viewer;
    if ((size_t)number > viewer->count)
        return;
    viewer->tab = number ? viewer->panes[number - 1] : NULL;
    viewer->focus = viewer->tab;
    screen->in_viewer |= screen->ui->presenting;
    screen->zoomed &= screen->in_viewer;
}

static void next_tab(lathe_screen *screen, int step) {
    const lathe_viewer *viewer = screen->viewer;
    int number = 0, count = (int)viewer->count + 1;
    for (int i = 1; i < count; i++)
        number = viewer->panes[i - 1] == viewer->tab ? i : number;
    show_tab(screen, (number + step + count) % count);
}

static bool on_tab(const lathe_viewer *viewer, const lathe_pane *pane) {
    /* A detail that is shown beside its view never takes the focus; it has a tab of its own. */
    return viewer->tab ? pane == viewer->tab
                       : pane->overview || pane == viewer->focus ||
                             (pane->shown && pane == viewer->panes[0]);
}

static void next_pane(lathe_screen *screen, int step) {
    lathe_viewer *viewer = screen->viewer;
    int count = (int)viewer->count, at = step > 0 ? -1 : count;
    for (int i = 0; screen->in_viewer && i < count; i++)
        at = viewer->panes[i] == viewer->focus ? i : at;
    do
        at += step;
    while (at >= 0 && at < count && !on_tab(viewer, viewer->panes[at]));
    screen->in_viewer = at >= 0 && at < count;
    if (screen->in_viewer)
        viewer->focus = viewer->panes[at];
}

/* How a view is shown. */

static void flip_scale(lathe_screen *screen, int unused) {
    (void)unused;
    screen->viewer->focus->options.flip_log = !screen->viewer->focus->options.flip_log;
}

static void smooth(lathe_screen *screen, int unused) {
    (void)unused;
    double *amount = &screen->viewer->focus->options.smoothing;
    *amount = *amount < 0.6 ? 0.6 : *amount < 0.9 ? 0.9 : *amount < 0.99 ? 0.99 : 0;
}

static void flip_table(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_pane *pane = screen->viewer->focus;
    lathe_view *table = pane->table;
    pane->table = table ? NULL : lathe_view_as_table(pane->view);
    pane->options.row = pane->options.column = 0;
    pane->options.has_row = false;
    lathe_view_free(table);
}

static void axis_chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    (void)context;
    lathe_viewer *viewer = screen->viewer;
    lathe_replace(&viewer->x_axis, lathe_same(answer, "step") ? NULL : answer);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        if (pane->source == LATHE_PANE_SERIES) {
            pane->stale = true;
            pane->options.has_cursor = pane->options.zoomed = false;
        }
    }
}

static void choose_axis(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_viewer *viewer = screen->viewer;
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "x axis", NULL, axis_chosen, NULL);
    lathe_popup_add(popup, (lathe_choice){.value = "step"});
    lathe_popup_add(popup, (lathe_choice){.value = "time"});
    for (size_t i = 0; i < viewer->axes.count; i++)
        lathe_popup_add(popup, (lathe_choice){.value = viewer->axes.items[i]});
    lathe_popup_suggest(popup, viewer->x_axis);
}

static const char *needs_pane(lathe_screen *screen) {
    const lathe_pane *pane = screen->viewer->focus;
    bool coming = pane && (pane->stale || pane->loading);
    return coming || (pane && (pane->view || pane->listing)) ? NULL : "there is no view yet";
}

static const char *needs_plot(lathe_screen *screen) {
    const lathe_pane *pane = screen->viewer->focus;
    return pane && pane->view && pane->view->kind < LATHE_VIEW_TABLE ? NULL : "this is no plot";
}

static const char *needs_x_axis(lathe_screen *screen) {
    return has_x_axis(screen->viewer->focus) ? NULL : "this view has no x axis";
}

static const char *needs_zoom(lathe_screen *screen) {
    return lathe_explorer_zooms(screen->viewer->focus) ? NULL : needs_x_axis(screen);
}

static const char *needs_series(lathe_screen *screen) {
    return screen->viewer->axes.count ? NULL : "there are no logged series";
}

const lathe_handler lathe_viewer_handlers[] = {
    LATHE_MOVES(move_down),
    {"left", move_sideways, NULL, -1},
    {"right", move_sideways, NULL, 1},
    {"next_pane", next_pane, NULL, 1},
    {"previous_pane", next_pane, NULL, -1},
    {"next_view", next_tab, NULL, 1},
    {"previous_view", next_tab, NULL, -1},
    {"zoom_in", zoom, needs_zoom, 1},
    {"zoom_out", zoom, needs_zoom, -1},
    {"zoom_reset", zoom, needs_zoom, 0},
    {"log_scale", flip_scale, needs_plot, 0},
    {"smooth", smooth, needs_x_axis, 0},
    {"x_axis", choose_axis, needs_series, 0},
    {"table", flip_table, needs_plot, 0},
    {"export", lathe_viewer_export, needs_pane, 0},
    {"view_1", show_tab, NULL, 0},
    {"view_2", show_tab, NULL, 1},
    {"view_3", show_tab, NULL, 2},
    {"view_4", show_tab, NULL, 3},
    {"view_5", show_tab, NULL, 4},
    {"view_6", show_tab, NULL, 5},
    {"view_7", show_tab, NULL, 6},
    {"view_8", show_tab, NULL, 7},
    {"view_9", show_tab, NULL, 8},
    {0},
};

void lathe_viewer_footer(const lathe_viewer *viewer, lathe_buffer *spec) {
    if (lathe_pane_shows_graph(viewer->focus))
        return; /* the inspector lists its keys */
    if (lathe_explorer_zooms(viewer->focus)) {
        lathe_buffer_add(spec, "export=export,zoom_pane=fill,next_pane=pane,table=table,");
        return;
    }
    lathe_buffer_add(spec, lathe_editor_of(viewer, viewer->focus) ? ""
                           : has_x_axis(viewer->focus) ||
                                   lathe_pane_shows(viewer->focus, LATHE_VIEW_HEATMAP)
                               ? "left+right=cursor,"
                               : "down+up=scroll,");
    lathe_buffer_add(spec, "export=export,next_pane=pane,zoom_in+zoom_out=zoom,log_scale=log,"
                           "smooth=smooth,table=table,zoom_pane=fill,x_axis=axis,");
}

void lathe_viewer_mouse(lathe_screen *screen, const lathe_press *key) {
    lathe_viewer *viewer = screen->viewer;
    bool click = key->code == LATHE_KEY_CLICK;
    if (click && lathe_box_holds(viewer->overview_tab, key->x, key->y))
        show_tab(screen, 0);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        if (click && lathe_box_holds(pane->tab, key->x, key->y))
            show_tab(screen, (int)i + 1);
        if (!pane->shown || !on_tab(viewer, pane) || !lathe_box_holds(pane->box, key->x, key->y))
            continue;
        screen->in_viewer = true;
        viewer->focus = pane;
        int wheel = (key->code == LATHE_KEY_WHEEL_UP) - (key->code == LATHE_KEY_WHEEL_DOWN);
        if (click && lathe_editor_click(screen, pane, key->x, key->y))
            continue;
        if (wheel && (has_x_axis(pane) || lathe_pane_shows_mask(pane))) {
            zoom(screen, wheel);
        } else if (wheel) {
            move_down(screen, -3 * wheel);
        } else if (!lathe_inspector_click(viewer, pane, key->x, key->y) && has_x_axis(pane)) {
            double low, high;
            window(pane, &low, &high);
            double part = (key->x - pane->layout.area.x) / fmax(pane->layout.area.width - 1, 1);
            put_cursor(
                viewer, pane,
                nearest_x(pane->view, x_at(pane, low + part * (high - low)), -INFINITY, INFINITY));
        }
    }
}
