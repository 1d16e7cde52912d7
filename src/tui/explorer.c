#include "tui/explorer.h"

#include "plot/mask.h"
#include "tui/editor.h"
#include "tui/facts.h"
#include "tui/inspector.h"

bool lathe_pane_shows_mask(const lathe_pane *pane) {
    return lathe_pane_shows(pane, LATHE_VIEW_MASK) && pane->view->mask;
}

bool lathe_pane_shows_grid(const lathe_pane *pane) {
    return lathe_pane_shows(pane, LATHE_VIEW_HEATMAP) || lathe_pane_shows(pane, LATHE_VIEW_IMAGES);
}

/* Round a mask. */

static lathe_mask_plan plan_of(const lathe_pane *pane) {
    return lathe_mask_plan_for(&pane->room, pane->view->mask, pane->options.mask);
}

void lathe_explorer_drawn(lathe_pane *pane, const lathe_cells *cells, lathe_box box) {
    if (!lathe_pane_shows_mask(pane))
        return;
    pane->room =
        (lathe_cells){box.width, box.height, NULL, cells->glyphs, cells->colour, cells->rich};
    pane->options.mask = plan_of(pane).look;
}

static void refine(int64_t *step, int *count, int64_t most) {
    int64_t entries = *step * *count;
    *step = (entries + most - 1) / most;
    *count = (int)((entries + *step - 1) / *step);
}

lathe_json *lathe_explorer_cursor(const lathe_pane *pane, lathe_json *cursor, bool fine) {
    if (!pane->view || !pane->view->mask || !pane->room.width)
        return cursor;
    lathe_mask_plan plan = plan_of(pane);
    if (fine) {
        refine(&plan.window.row_step, &plan.window.rows, LATHE_MASK_PICTURE_ROWS);
        refine(&plan.window.column_step, &plan.window.columns, LATHE_MASK_PICTURE_COLUMNS);
    }
    cursor = cursor ? cursor : lathe_json_object();
    lathe_mask_window_write(cursor, &plan.window);
    lathe_json *entry = lathe_json_set(cursor, "entry", lathe_json_object());
    lathe_json_set_number(entry, "row", (double)plan.look.row);
    lathe_json_set_number(entry, "column", (double)plan.look.column);
    return cursor;
}

static void move_in_mask(lathe_pane *pane, int right, int down) {
    lathe_mask_plan plan = plan_of(pane);
    lathe_mask_look *look = &pane->options.mask;
    int64_t rows = plan.window.row_step;
    if (rows > 1 && plan.window.rows > plan.area.height) /* a cell at a time */
        rows *= plan.halves;
    *look = plan.look;
    look->row += down * rows;
    look->column += right * plan.window.column_step;
    *look = plan_of(pane).look;
}

bool lathe_explorer_move(lathe_pane *pane, int right, int down) {
    if (lathe_pane_shows_mask(pane)) {
        move_in_mask(pane, right, down);
        return true;
    }
    if (!lathe_pane_shows(pane, LATHE_VIEW_IMAGES))
        return false;
    lathe_plot_options *options = &pane->options;
    bool first = !options->has_cursor && abs(right + down) == 1; /* the first key only selects */
    options->has_cursor = true;
    options->row = lathe_clamp(options->row + (first ? 0 : down), 0, pane->layout.rows - 1);
    options->column =
        lathe_clamp(options->column + (first ? 0 : right), 0, pane->layout.columns - 1);
    return true;
}

static int line_at(int offset, int size, int selected, int shown, int count) {
    return lathe_clamp(selected / shown * shown, 0, count - shown) + offset * shown / size;
}

bool lathe_explorer_click(lathe_pane *pane, int x, int y) {
    const lathe_plot_layout *layout = &pane->layout;
    lathe_plot_options *options = &pane->options;
    if (!lathe_explorer_zooms(pane) || !lathe_box_holds(layout->area, x, y))
        return false;
    x -= layout->area.x;
    y -= layout->area.y;
    if (!lathe_pane_shows_mask(pane)) {
        options->has_cursor = true;
        options->row =
            line_at(y, layout->area.height, options->row, layout->rows_shown, layout->rows);
        options->column =
            line_at(x, layout->area.width, options->column, layout->columns_shown, layout->columns);
        return true;
    }
    lathe_mask_plan plan = plan_of(pane);
    int column = plan.window.columns - 1;
    while (lathe_mask_x(&plan, column) > x)
        column--;
    options->mask.row =
        plan.window.top + lathe_mask_row_at(&plan, y * plan.halves) * plan.window.row_step;
    options->mask.column = plan.window.left + column * plan.window.column_step;
    return true;
}

bool lathe_explorer_zooms(const lathe_pane *pane) {
    return lathe_pane_shows_mask(pane) || lathe_pane_shows(pane, LATHE_VIEW_IMAGES);
}

static void zoom_to(lathe_pane *pane, int zoom) {
    lathe_mask_look *look = &pane->options.mask;
    *look = (lathe_mask_look){zoom, look->row, look->column, -1, -1};
    *look = plan_of(pane).look;
}

bool lathe_explorer_zoom(lathe_pane *pane, int inwards) {
    if (lathe_pane_shows_mask(pane))
        zoom_to(pane, inwards ? pane->options.mask.zoom + inwards : 0);
    else if (lathe_pane_shows(pane, LATHE_VIEW_IMAGES))
        pane->options.enlarged = inwards > 0;
    return lathe_explorer_zooms(pane);
}

/* In and out. */

bool lathe_explorer_enters(const lathe_viewer *viewer) {
    const lathe_pane *pane = viewer->focus;
    return lathe_explorer_zooms(pane) ||
           (lathe_pane_shows_grid(pane) && lathe_pane_detail(viewer, pane));
}

bool lathe_explorer_enter(lathe_screen *screen) {
    lathe_viewer *viewer = screen->viewer;
    lathe_pane *pane = viewer->focus, *detail = lathe_pane_detail(viewer, pane);
    if (!lathe_explorer_enters(viewer))
        return false;
    if (lathe_pane_shows_mask(pane)) {
        lathe_mask_plan plan = plan_of(pane);
        zoom_to(pane, plan.grain == LATHE_MASK_NUMBERS
                          ? 0
                          : lathe_most(plan.glyph_zoom, plan.look.zoom + 1));
    } else if (detail) {
        pane->options.has_cursor = true;
        lathe_replace(&viewer->opener, pane->name);
        viewer->opened_from_overview = !viewer->tab;
        viewer->tab = viewer->focus = detail;
    } else {
        pane->options.has_cursor = true;
        pane->options.enlarged = !pane->options.enlarged;
    }
    return true;
}

bool lathe_explorer_back(lathe_viewer *viewer) {
    lathe_pane *pane = viewer->focus, *opener = lathe_viewer_pane(viewer, viewer->opener);
    bool zoomed = lathe_explorer_zooms(pane) && (pane->options.mask.zoom || pane->options.enlarged);
    if (zoomed)
        return lathe_explorer_zoom(pane, 0);
    if (!opener || !pane || pane != viewer->tab || lathe_pane_detail(viewer, opener) != pane)
        return false;
    viewer->tab = viewer->opened_from_overview ? NULL : opener;
    viewer->focus = opener;
    lathe_replace(&viewer->opener, NULL);
    return true;
}

/* The keys of a view. */

static const lathe_view_spec *spec_of(const lathe_viewer *viewer, const lathe_pane *pane) {
    return pane ? lathe_task_view(viewer->task, pane->name) : NULL;
}

const lathe_param *lathe_explorer_variant_key(const lathe_viewer *viewer) {
    const lathe_view_spec *spec = spec_of(viewer, viewer->focus);
    return spec && spec->variant ? lathe_task_param(viewer->task, spec->variant, NULL) : NULL;
}

bool lathe_explorer_variant(lathe_screen *screen) {
    const lathe_param *param = screen->panel ? lathe_explorer_variant_key(screen->viewer) : NULL;
    if (!param)
        return false;
    lathe_strings choices = lathe_split(param->choices, ',');
    long now =
        lathe_strings_find(&choices, lathe_json_get_text(screen->panel->values, param->name, ""));
    lathe_json *next = lathe_json_string(choices.items[(size_t)(now + 1) % choices.count]);
    screen->panel->change(screen, param, next);
    lathe_json_free(next);
    lathe_strings_free(&choices);
    return true;
}

/* The keys that a view on the screen previews, or NULL. */
static const char *previewed(const lathe_viewer *viewer) {
    for (size_t i = 0; i < viewer->count; i++) {
        const lathe_pane *pane = viewer->panes[i];
        const lathe_view_spec *spec = spec_of(viewer, pane);
        if (spec && spec->previews && (pane->shown || pane == viewer->tab))
            return spec->previews;
    }
    return NULL;
}

bool lathe_explorer_previews(const lathe_viewer *viewer, const lathe_param *param) {
    return param && lathe_listed(previewed(viewer), param->name);
}

static const lathe_param *first_previewed(const lathe_screen *screen) {
    lathe_strings keys = lathe_split(screen->run ? previewed(screen->viewer) : NULL, ',');
    const lathe_param *param =
        keys.count ? lathe_task_param(screen->viewer->task, keys.items[0], NULL) : NULL;
    lathe_strings_free(&keys);
    return param;
}

void lathe_explorer_tick(lathe_screen *screen) {
    const lathe_panel_row *row = lathe_panel_row_at(screen->panel);
    screen->panel->eager = row && lathe_explorer_previews(screen->viewer, row->param);
    if (!screen->viewer->lent_focus || screen->panel->typing)
        return;
    screen->viewer->lent_focus = false;
    screen->in_viewer = screen->ui->dirty = true;
}

static void type_key(lathe_screen *screen, int unused) {
    (void)unused;
    screen->viewer->lent_focus = screen->in_viewer;
    screen->in_viewer = screen->zoomed = false;
    lathe_panel_focus(screen->panel, first_previewed(screen)->name);
    screen->panel->eager = true;
    lathe_panel_start_typing(screen->panel);
}

static const char *needs_previewed_key(lathe_screen *screen) {
    return first_previewed(screen) ? NULL : "no view here previews a key";
}

/* The previewed values that are not the run's own, as a new object. */
static lathe_json *tried(const lathe_screen *screen) {
    lathe_json *changes = lathe_json_object();
    LATHE_JSON_EACH (value, first_previewed(screen) ? screen->panel->values : NULL) {
        const lathe_param *param = lathe_task_param(screen->viewer->task, value->key, NULL);
        const lathe_json *own = lathe_json_get(screen->run->config, value->key);
        if (lathe_explorer_previews(screen->viewer, param) && !(param->flags & LATHE_VIEW_ONLY) &&
            !(own ? lathe_json_equal(value, own) : value->kind == LATHE_JSON_NULL))
            lathe_json_set(changes, value->key, lathe_json_copy(value));
    }
    return changes;
}

static void run_tried(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_inspector_offer_run(screen, "Run the preview", tried(screen));
}

static const char *needs_tried(lathe_screen *screen) {
    lathe_json *changes = tried(screen);
    size_t count = lathe_json_count(changes);
    lathe_json_free(changes);
    return count ? NULL : "no other value is being previewed";
}

const lathe_handler lathe_explorer_handlers[] = {
    {"try", type_key, needs_previewed_key, 0},
    {"run_preview", run_tried, needs_tried, 0},
    {0},
};

void lathe_explorer_footer(lathe_screen *screen, lathe_buffer *spec) {
    const lathe_viewer *viewer = screen->viewer;
    const lathe_param *typed = first_previewed(screen),
                      *variant = lathe_explorer_variant_key(viewer);
    const lathe_pane *detail = lathe_pane_detail(viewer, viewer->focus);
    if (screen->in_viewer && lathe_pane_shows_mask(viewer->focus))
        lathe_buffer_add(spec, "zoom_in+zoom_out=zoom,");
    else if (screen->in_viewer && lathe_explorer_enters(viewer) &&
             !lathe_editor_of(viewer, viewer->focus))
        lathe_buffer_format(spec, "open=%s,", detail ? detail->name : "enlarge");
    if (typed)
        lathe_buffer_format(spec, "try=%s,run_preview=run it,", typed->name);
    if (variant)
        lathe_buffer_format(spec, "variant=%s,", variant->name);
}

void lathe_explorer_draw_progress(const lathe_pane *pane, lathe_cells *cells, lathe_box frame) {
    enum { BAR = 10 };
    if (!pane->view || !pane->view->awaited || frame.height < 3)
        return;
    lathe_pen pen = lathe_pen_at(cells, frame, frame.height - 1);
    pen.x += 2;
    pen.end -= 2;
    lathe_pen_write(&pen, LATHE_INK_ACCENT, " %s ", pane->view->awaited);
    lathe_pen_bar(&pen, BAR, pane->view->progress, LATHE_INK_ACCENT);
    lathe_pen_write(&pen, LATHE_INK_ACCENT, " %d%% ", (int)(100 * pane->view->progress));
}
