#include "tui/inspector.h"

#include "plot/graph_pane.h"
#include "tui/editor.h"
#include "tui/explorer.h"
#include "tui/facts.h"
#include "tui/popup.h"
#include "tui/steering.h"

#include <math.h>

bool lathe_pane_shows_graph(const lathe_pane *pane) {
    return lathe_pane_shows(pane, LATHE_VIEW_GRAPH) && pane->view->graph.node_count;
}

static const lathe_view_spec *spec_of(const lathe_viewer *viewer, const lathe_pane *pane) {
    static const lathe_view_spec plain = {0};
    const lathe_view_spec *spec = pane ? lathe_task_view(viewer->task, pane->name) : NULL;
    return spec ? spec : &plain;
}

/* Rows are selected only where something follows from it. Elsewhere they scroll. */
static bool selects_rows(const lathe_viewer *viewer, const lathe_pane *pane) {
    const lathe_view_spec *spec = spec_of(viewer, pane);
    return (lathe_pane_shows(pane, LATHE_VIEW_TABLE) || lathe_pane_shows(pane, LATHE_VIEW_BARS)) &&
           (spec->detail || spec->actions || spec->editor);
}

lathe_json *lathe_pane_selection(const lathe_pane *pane) {
    if (!pane || !pane->view)
        return NULL;
    const lathe_plot_options *options = &pane->options;
    const lathe_graph_look *look = &options->graph;
    if (lathe_pane_shows(pane, LATHE_VIEW_GRAPH) && look->has_node)
        return look->has_edge ? lathe_view_cursor(pane->view, look->edge.from, look->edge.to)
                              : lathe_view_cursor(pane->view, look->node, -1);
    if (lathe_pane_shows_grid(pane) && options->has_cursor)
        return lathe_view_cursor(pane->view, options->row, options->column);
    int column = options->name_columns ? options->selected_column : -1;
    return options->has_row ? lathe_view_cursor(pane->view, options->selected_row, column) : NULL;
}

lathe_pane *lathe_pane_detail(const lathe_viewer *viewer, const lathe_pane *pane) {
    const char *name = spec_of(viewer, pane)->detail;
    lathe_pane *detail = name ? lathe_viewer_pane(viewer, name) : NULL;
    return detail == pane ? NULL : detail;
}

/* Several views may share a detail, and then the one with the focus has the say. */
static lathe_json *cursor_for(const lathe_viewer *viewer, const lathe_pane *pane) {
    if (lathe_pane_detail(viewer, viewer->focus) == pane)
        return lathe_pane_selection(viewer->focus);
    lathe_json *cursor = NULL;
    for (size_t i = 0; !cursor && i < viewer->count; i++)
        if (lathe_pane_detail(viewer, viewer->panes[i]) == pane)
            cursor = lathe_pane_selection(viewer->panes[i]);
    bool own = lathe_pane_shows_grid(pane) && !spec_of(viewer, pane)->detail;
    return !cursor && own ? lathe_pane_selection(pane) : cursor;
}

static bool points_elsewhere(const lathe_json *cursor, const lathe_json *before) {
    static const char *const places[] = {"row", "column", "node", "from", "to", "window", "entry"};
    for (size_t i = 0; i < LATHE_COUNT(places); i++) {
        const lathe_json *a = lathe_json_get(cursor, places[i]),
                         *b = lathe_json_get(before, places[i]);
        if (a && b ? !lathe_json_equal(a, b) : a != b)
            return true;
    }
    return false;
}

bool lathe_pane_follow(const lathe_viewer *viewer, lathe_pane *pane) {
    lathe_json *cursor = lathe_explorer_cursor(pane, cursor_for(viewer, pane), false);
    bool moved = points_elsewhere(cursor, pane->cursor);
    lathe_json_replace(&pane->cursor, cursor);
    return moved;
}

/* Selecting. */

static void select_row(lathe_pane *pane, int row) {
    lathe_plot_options *options = &pane->options;
    row = lathe_clamp(row, 0, pane->layout.rows - 1);
    options->has_row = true;
    options->selected_row = row;
    options->row = lathe_clamp(options->row, row - lathe_most(pane->layout.rows_shown, 1) + 1, row);
}

bool lathe_inspector_move(lathe_viewer *viewer, lathe_pane *pane, int right, int down) {
    if (lathe_editor_move(viewer, pane, right) || lathe_explorer_move(pane, right, down))
        return true;
    if (lathe_pane_shows_graph(pane))
        lathe_graph_move(&pane->options.graph, pane->view, right, down);
    else if (down && selects_rows(viewer, pane))
        select_row(pane, pane->options.has_row || abs(down) > 1 ? pane->options.selected_row + down
                                                                : pane->options.row);
    else
        return false;
    return true;
}

bool lathe_inspector_click(lathe_viewer *viewer, lathe_pane *pane, int x, int y) {
    const lathe_plot_layout *layout = &pane->layout;
    lathe_box area = layout->area;
    if (lathe_explorer_click(pane, x, y))
        return true;
    if (!lathe_box_holds(area, area.x, y))
        return false;
    int row = (y - area.y) * layout->rows_shown / area.height;
    if (lathe_pane_shows_graph(pane)) {
        lathe_graph_click(&pane->options.graph, x - area.x, y - area.y);
    } else if (selects_rows(viewer, pane)) {
        select_row(pane, lathe_least(pane->options.row, layout->rows - layout->rows_shown) + row);
    } else if (lathe_pane_shows(pane, LATHE_VIEW_HEATMAP) && lathe_box_holds(area, x, y)) {
        pane->options.has_cursor = true;
        pane->options.row = row;
        pane->options.column = (x - area.x) * layout->columns / area.width;
    } else {
        return false;
    }
    return true;
}

bool lathe_inspector_back(lathe_pane *pane) {
    if (!pane)
        return false;
    lathe_graph_look *look = &pane->options.graph;
    bool had = look->has_node || pane->options.has_row;
    look->has_node = look->has_edge && look->memory->shown != LATHE_GRAPH_MATRIX;
    look->has_edge = pane->options.has_row = false;
    return had;
}

static void enter(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_pane *pane = screen->viewer->focus;
    bool answers =
        lathe_pane_shows(pane, LATHE_VIEW_IMAGES) && lathe_editor_of(screen->viewer, pane);
    if (!answers && lathe_explorer_enter(screen))
        return;
    if (lathe_pane_shows_graph(pane))
        lathe_graph_enter(&pane->options.graph, pane->view);
    else if (answers || pane->options.has_row)
        lathe_editor_open(screen);
    else
        lathe_inspector_move(screen->viewer, pane, 0, 1);
}

static void next_variant(lathe_screen *screen, int unused) {
    (void)unused;
    if (lathe_explorer_variant(screen))
        return;
    lathe_graph_look *look = &screen->viewer->focus->options.graph;
    lathe_graph_variant now =
        look->variant > LATHE_GRAPH_LAYERS ? look->variant : look->memory->shown;
    look->variant = now == LATHE_GRAPH_MATRIX ? LATHE_GRAPH_LAYERS : now + 1;
}

static void lay_out_afresh(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_graph_memory *memory = screen->viewer->focus->options.graph.memory;
    lathe_graph_variant shown = memory->shown;
    lathe_graph_forget(memory);
    memory->shown = shown == LATHE_GRAPH_LAYERS ? LATHE_GRAPH_AUTOMATIC : shown;
}

static void found(lathe_screen *screen, const char *answer, const lathe_json *name) {
    lathe_pane *pane = lathe_viewer_pane(screen->viewer, name->text);
    int index = (int)strtol(answer, NULL, 10);
    if (!pane)
        return;
    screen->in_viewer = true;
    screen->viewer->focus = pane;
    if (lathe_pane_shows_graph(pane)) {
        pane->options.graph.has_node = true;
        pane->options.graph.has_edge = false;
        pane->options.graph.node = index;
    } else if (lathe_pane_shows(pane, LATHE_VIEW_HEATMAP)) {
        pane->options.has_cursor = true;
        pane->options.row = index;
    } else {
        select_row(pane, index);
    }
}

static void find(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_pane *pane = screen->viewer->focus;
    bool graph = lathe_pane_shows_graph(pane), grid = lathe_pane_shows(pane, LATHE_VIEW_HEATMAP);
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_SEARCH, graph ? "Find a node" : "Find a row", NULL,
                         found, lathe_json_string(pane->name));
    lathe_json *cursor;
    for (int i = 0; (cursor = lathe_view_cursor(pane->view, i, grid ? 0 : -1)); i++) {
        char index[16];
        snprintf(index, sizeof index, "%d", i);
        lathe_popup_add(
            popup,
            (lathe_choice){.value = index,
                           .label = lathe_json_get_text(cursor, grid ? "row_name" : "name", ""),
                           .detail = graph ? pane->view->graph.nodes[i].remark : NULL});
        lathe_json_free(cursor);
    }
}

/* The key that a view nudges. */

/* The focused pane's, or else that of another pane on the screen. */
static const lathe_param *nudged_key(const lathe_viewer *viewer) {
    const char *key = spec_of(viewer, viewer->focus)->nudge;
    for (size_t i = 0; !key && i < viewer->count; i++)
        if (viewer->panes[i]->shown)
            key = spec_of(viewer, viewer->panes[i])->nudge;
    return key ? lathe_task_param(viewer->task, key, NULL) : NULL;
}

/* Finer than a key's usual steps, so that edges come and go a few at a time, and the same rungs in
 * both directions. */
static lathe_json *next_threshold(const lathe_param *param, double value, int clicks) {
    static const int rungs[] = {10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90};
    lathe_json next = {LATHE_JSON_NUMBER, .number = clicks > 0 ? value : 0};
    for (size_t i = 0; i < 8 * LATHE_COUNT(rungs); i++) {
        size_t decade = i / LATHE_COUNT(rungs);
        double rung = rungs[i % LATHE_COUNT(rungs)] * pow(10, (double)decade) / 1000;
        if (clicks > 0 ? rung > value && next.number == value : rung < value)
            next.number = rung;
    }
    return lathe_param_read(param, &next, NULL);
}

static void nudge(lathe_screen *screen, int clicks) {
    const lathe_param *param = nudged_key(screen->viewer);
    const lathe_json *value = lathe_json_get(screen->panel->values, param->name);
    value = value ? value : lathe_json_get(screen->panel->settled, param->name);
    lathe_json *next =
        lathe_same(param->name, "threshold") && lathe_json_is(value, LATHE_JSON_NUMBER)
            ? next_threshold(param, value->number, clicks)
            : lathe_param_nudge(param, value, clicks);
    if (!next || lathe_json_equal(next, value)) {
        lathe_ui_say(screen->ui, LATHE_INK_FAINT, "%s goes no further", param->name);
    } else {
        (screen->viewer->look ? screen->viewer->look : screen->panel->change)(screen, param, next);
    }
    lathe_json_free(next);
}

void lathe_inspector_cut(lathe_screen *screen) {
    for (size_t i = 0; screen->panel && i < screen->viewer->count; i++) {
        lathe_pane *pane = screen->viewer->panes[i];
        if (!lathe_view_follow_keys(pane->view, spec_of(screen->viewer, pane),
                                    screen->panel->values) ||
            !pane->table)
            continue;
        lathe_view_free(pane->table);
        pane->table = lathe_view_as_table(pane->view);
    }
}

/* The view's own actions. */

/* The action of that rank among those that apply to the selection, and in `*settings`, if that is
 * not NULL, what it would send. */
static const lathe_view_action *offered(lathe_screen *screen, int rank, lathe_json **settings) {
    const lathe_viewer *viewer = screen->viewer;
    const lathe_view_action *action = spec_of(viewer, viewer->focus)->actions;
    lathe_json *cursor = action && screen->panel ? lathe_pane_selection(viewer->focus) : NULL;
    lathe_json *made = NULL;
    for (; cursor && !made && action->label; action += !made) {
        made = action->settings(
            &(lathe_action_request){cursor, screen->panel->values,
                                    screen->run && !lathe_status_is_live(screen->run->status)});
        if (made && rank-- > 0)
            lathe_json_replace(&made, NULL);
    }
    action = made ? action : NULL;
    lathe_json_free(cursor);
    if (settings)
        *settings = made;
    else
        lathe_json_free(made);
    return action;
}

static void new_run_chosen(lathe_screen *screen, const char *answer, const lathe_json *changes) {
    if (!lathe_same(answer, "fresh") || !screen->viewer->task)
        return;
    lathe_json *settings = lathe_facts_fresh_settings(screen->run);
    lathe_json_merge(settings, changes);
    lathe_launch_task(screen, screen->viewer->task, settings);
}

/* From the start, since a fork of an ended run has no steps left in which to adapt. It keeps what
 * ( and ) have set. */
void lathe_inspector_offer_run(lathe_screen *screen, const char *label, lathe_json *changes) {
    const lathe_param *nudged = nudged_key(screen->viewer);
    const lathe_json *now = nudged ? lathe_json_get(screen->panel->values, nudged->name) : NULL;
    if (now && !lathe_json_get(changes, now->key) &&
        !lathe_json_equal(now, lathe_json_get(screen->run->config, now->key)))
        lathe_json_set(changes, now->key, lathe_json_copy(now));
    lathe_buffer text = {0};
    lathe_buffer_add(&text, lathe_status_is_live(screen->run->status)
                                ? "This makes another run, with"
                                : "This run has ended, so a change makes another, with");
    LATHE_JSON_EACH (change, changes) {
        char *value = lathe_json_plain(change, 6);
        if (*value || lathe_json_get(screen->run->config, change->key))
            lathe_buffer_format(&text, " %s=%s", change->key, value);
        free(value);
    }
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, label, text.data, new_run_chosen, changes);
    lathe_popup_add(popup, (lathe_choice){"fresh", "n", "fresh run", "from the start", false});
    lathe_popup_add(popup, (lathe_choice){.value = "cancel", .key = "Esc"});
    lathe_buffer_free(&text);
}

static bool needs_new_run(const lathe_screen *screen, const lathe_json *settings) {
    bool ended = screen->run && !lathe_status_is_live(screen->run->status);
    LATHE_JSON_EACH (setting, ended ? settings : NULL) {
        const lathe_param *param = lathe_task_param(screen->viewer->task, setting->key, NULL);
        if (param && !(param->flags & LATHE_VIEW_ONLY))
            return true;
    }
    return false;
}

void lathe_inspector_apply(lathe_screen *screen, const char *label, lathe_json *settings) {
    if (needs_new_run(screen, settings)) {
        lathe_inspector_offer_run(screen, label, settings);
        return;
    }
    LATHE_JSON_EACH (setting, settings) {
        lathe_error error = {0};
        const lathe_param *param = lathe_task_param(screen->viewer->task, setting->key, &error);
        lathe_json *value = param ? lathe_panel_read(param, setting, &error) : NULL;
        if (!lathe_ui_complain(screen->ui, &error))
            screen->panel->change(screen, param, value);
        lathe_json_free(value);
    }
    lathe_json_free(settings);
}

static void do_offered(lathe_screen *screen, int rank) {
    lathe_json *settings;
    const lathe_view_action *action = offered(screen, rank, &settings);
    if (action)
        lathe_inspector_apply(screen, action->label, settings);
}

/* By its label, since what applies may have changed while the menu was open. */
static void action_chosen(lathe_screen *screen, const char *label, const lathe_json *context) {
    (void)context;
    const lathe_view_action *action;
    for (int rank = 0; (action = offered(screen, rank, NULL)); rank++)
        if (lathe_same(action->label, label)) {
            do_offered(screen, rank);
            return;
        }
}

static void act(lathe_screen *screen, int unused) {
    (void)unused;
    if (!offered(screen, 1, NULL)) {
        do_offered(screen, 0);
        return;
    }
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "Selection", NULL, action_chosen, NULL);
    const lathe_view_action *action;
    for (int rank = 0; (action = offered(screen, rank, NULL)); rank++)
        lathe_popup_add(popup, (lathe_choice){.value = action->label, .detail = action->help});
}

const char *lathe_inspector_help(lathe_screen *screen) {
    const lathe_view_action *action = screen->viewer ? offered(screen, 0, NULL) : NULL;
    return action && !offered(screen, 1, NULL) ? action->help : NULL;
}

/* When they are available. */

static const char *needs_graph(lathe_screen *screen) {
    return lathe_pane_shows_graph(screen->viewer->focus) ? NULL : "this view is no graph";
}

static const char *needs_variants(lathe_screen *screen) {
    return lathe_explorer_variant_key(screen->viewer) ? NULL : needs_graph(screen);
}

static const char *needs_inside(lathe_screen *screen) {
    const lathe_viewer *viewer = screen->viewer;
    return lathe_pane_shows_graph(viewer->focus) || lathe_editor_of(viewer, viewer->focus) ||
                   lathe_explorer_enters(viewer)
               ? NULL
               : "this view has nothing to open";
}

static const char *needs_names(lathe_screen *screen) {
    const lathe_pane *pane = screen->viewer->focus;
    return lathe_pane_shows_graph(pane) || lathe_pane_shows(pane, LATHE_VIEW_HEATMAP) ||
                   selects_rows(screen->viewer, pane)
               ? NULL
               : "this view has nothing to select";
}

static const char *needs_nudged_key(lathe_screen *screen) {
    return screen->panel && nudged_key(screen->viewer) ? NULL : "this view has no key of its own";
}

static const char *needs_action(lathe_screen *screen) {
    const lathe_pane *pane = screen->viewer->focus;
    return offered(screen, 0, NULL)                  ? NULL
           : !spec_of(screen->viewer, pane)->actions ? "this view has no actions"
           : lathe_pane_shows_graph(pane) && !pane->options.graph.has_edge
               ? "select an edge first: Enter goes from a node into its edges"
               : "nothing can be done with what is selected";
}

const lathe_handler lathe_inspector_handlers[] = {
    {"open", enter, needs_inside, 0},
    {"variant", next_variant, needs_variants, 0},
    {"tidy", lay_out_afresh, needs_graph, 0},
    {"filter", find, needs_names, 0},
    {"nudge_down", nudge, needs_nudged_key, -1},
    {"nudge_up", nudge, needs_nudged_key, 1},
    {"act", act, needs_action, 0},
    {0},
};

void lathe_inspector_footer(lathe_screen *screen, lathe_buffer *spec) {
    const lathe_pane *pane = screen->viewer->focus;
    const lathe_view_action *action = screen->in_viewer ? offered(screen, 0, NULL) : NULL;
    const lathe_param *key = nudged_key(screen->viewer);
    bool graph = screen->in_viewer && lathe_pane_shows_graph(pane);
    if (action)
        lathe_buffer_format(spec, "act=%s,", offered(screen, 1, NULL) ? "actions" : action->label);
    if (graph && pane->options.graph.has_edge)
        lathe_buffer_add(spec, "down+up=edge,");
    else if (graph)
        lathe_buffer_add(spec, pane->options.graph.has_node ? "open=edges," : "open=select,");
    else if (screen->in_viewer && lathe_editor_of(screen->viewer, pane))
        lathe_buffer_add(spec, lathe_pane_shows(pane, LATHE_VIEW_IMAGES) ? "open=answer,"
                               : pane->options.has_row                   ? "open=edit,"
                                                                         : "open=select,");
    else if (screen->in_viewer && selects_rows(screen->viewer, pane))
        lathe_buffer_add(spec, "down+up=select,");
    else if (!screen->in_viewer && lathe_pane_shows_graph(pane))
        lathe_buffer_add(spec, "next_pane=graph,");
    lathe_explorer_footer(screen, spec);
    if (key)
        lathe_buffer_format(spec, "nudge_down+nudge_up=%s,", key->name);
    if (!graph)
        return;
    bool whole = pane->options.graph.memory->shown == LATHE_GRAPH_LAYERS;
    lathe_buffer_add(spec, whole ? "export=export,variant=view,filter=find,"
                                 : "filter=find,variant=view,export=export,");
    lathe_buffer_add(spec, "next_pane=pane,zoom_pane=fill,table=table,tidy=tidy,");
}
