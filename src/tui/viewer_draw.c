#include "tui/viewer.h"

enum {
    ROOMY_ROWS = 11, /* panes stay in one column while each can be this tall */
    LEAST_ROWS = 7,
    LEAST_COLUMNS = 25,
    MOST_PANES = 8,
};

static const char *tab_name(const lathe_viewer *viewer, int number) {
    const char *name = number ? viewer->panes[number - 1]->name : "overview";
    return name + (name[0] == ':');
}

static int tab_width(const lathe_viewer *viewer, const lathe_cells *cells, int number, int most) {
    return lathe_least(lathe_cells_measure(cells, tab_name(viewer, number)), most) +
           (number < 9 ? 4 : 2);
}

static int tabs_width(const lathe_viewer *viewer, const lathe_cells *cells, int first, int last,
                      int present, int most) {
    int width = 0;
    for (int i = first; i <= last; i++)
        width += tab_width(viewer, cells, i, i == present ? 24 : most);
    return width;
}

/* Names shorten until all fit, down to a few letters; past that the bar scrolls. */
void lathe_viewer_draw_tabs(lathe_viewer *viewer, lathe_pen pen) {
    int last = (int)viewer->count, present = 0, most = 24, first = 0, room = pen.end - pen.x;
    for (int i = 1; i <= last; i++)
        present = viewer->panes[i - 1] == viewer->tab ? i : present;
    while (most > 4 && tabs_width(viewer, pen.cells, 0, last, present, most) > room)
        most--;
    while (first < present && tabs_width(viewer, pen.cells, first, present, present, most) > room)
        first++;
    for (int i = 0; i <= last; i++) {
        lathe_box box = {pen.x, pen.y, 0, 1};
        if (i >= first) {
            int width = tab_width(viewer, pen.cells, i, i == present ? 24 : most);
            lathe_pen_write(&pen, LATHE_INK_PLAIN, i == present ? "[" : " ");
            if (i < 9)
                lathe_pen_write(&pen, LATHE_INK_ACCENT, "%d ", i + 1);
            lathe_pen_column(&pen, box.x + width - 1 - pen.x, i == present ? LATHE_STRONG : 0,
                             tab_name(viewer, i));
            lathe_pen_write(&pen, LATHE_INK_PLAIN, i == present ? "]" : " ");
            box.width = pen.x - box.x;
        }
        if (i == present)
            lathe_paint_select(pen.cells, box, 0);
        *(i ? &viewer->panes[i - 1]->tab : &viewer->overview_tab) = box;
    }
}

static char *pane_title(const lathe_pane *pane) {
    const lathe_view *view = pane->view;
    lathe_buffer title = {0};
    lathe_buffer_add(&title, view && view->title && *view->title ? view->title : pane->title);
    if (view && pane->options.flip_log) {
        bool log = view->kind == LATHE_VIEW_HEATMAP ? view->value.log : view->y.log;
        lathe_buffer_add(&title, log ? ", linear" : ", log");
    }
    if (pane->options.smoothing > 0)
        lathe_buffer_format(&title, ", smooth %s",
                            lathe_format_short(pane->options.smoothing, 2).text);
    if (pane->options.zoomed)
        lathe_buffer_add(&title, ", zoomed");
    return lathe_buffer_take(&title);
}

static void draw_listing(lathe_pane *pane, lathe_cells *cells, lathe_box inside) {
    int lines = lathe_paint_listing(cells, (lathe_box){.width = inside.width}, pane->listing, 0);
    int *top = &pane->options.row;
    *top = lathe_between(pane->follows ? lines : *top, 0, lines - inside.height);
    lathe_paint_scroll(cells, inside, *top, lines, top);
    lathe_paint_listing(cells, inside, pane->listing, *top);
    pane->layout = (lathe_plot_layout){.rows = lines, .rows_shown = inside.height};
    if (!lines)
        lathe_paint_text(cells, &inside, LATHE_INK_FAINT, "nothing yet");
}

static void draw_pane(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells, lathe_box box,
                      bool alone) {
    char *title = pane_title(pane);
    lathe_box inside =
        lathe_paint_frame(cells, box, title, screen->in_viewer && pane == screen->viewer->focus);
    free(title);
    pane->shown = true;
    pane->box = inside;
    if (pane->listing) {
        draw_listing(pane, cells, inside);
    } else if (pane->view) {
        lathe_plot_options options = pane->options;
        options.compact = !alone;
        lathe_box plot = inside;
        if (inside.width > 0 && inside.width < 2 * LEAST_COLUMNS) { /* it needs the margins */
            plot.x--;
            plot.width += 2;
        }
        pane->layout =
            lathe_plot_cells(cells, plot, pane->table ? pane->table : pane->view, &options);
    } else {
        lathe_paint_text(cells, &inside, pane->problem ? LATHE_INK_WARNING : LATHE_INK_FAINT,
                         pane->problem ? pane->problem : "working on it");
    }
}

/* The panes of the present tab that fit, among them the focused one. */
static int choose_panes(lathe_viewer *viewer, int room, lathe_pane **chosen) {
    int count = 0;
    bool has_focus = false;
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        pane->shown = false;
        if (viewer->tab ? pane != viewer->tab : !pane->overview)
            continue;
        if (count < room)
            chosen[count++] = pane;
        else if (pane == viewer->focus)
            chosen[count - 1] = pane;
        has_focus |= pane == viewer->focus;
    }
    if (!count && viewer->count)
        chosen[count++] = viewer->panes[0];
    if (!has_focus)
        viewer->focus = count ? chosen[0] : NULL;
    return count;
}

void lathe_viewer_draw(lathe_screen *screen, lathe_cells *cells, lathe_box box) {
    int most_rows = lathe_most((box.height - 1) / (LEAST_ROWS - 1), 1);
    int columns = box.width >= 2 * LEAST_COLUMNS ? 2 : 1;
    lathe_pane *panes[MOST_PANES];
    int room = screen->zoomed ? 1 : lathe_least(most_rows * columns, MOST_PANES);
    int count = choose_panes(screen->viewer, room, panes);
    if (!count)
        lathe_paint_frame(cells, box, NULL, false);
    int rows = lathe_between(box.height / ROOMY_ROWS, (count + columns - 1) / columns, count);
    rows = lathe_most(rows, lathe_least(count, lathe_least(2, most_rows)));
    /* The upper rows hold one pane, and the lower ones two, as far as need be. */
    for (int next = 0; next < count; rows--) {
        lathe_box row = lathe_box_split_top(&box, (box.height - 1 + rows - 1) / rows + 1);
        if (count - next > 2 * (rows - 1) + 1)
            draw_pane(screen, panes[next++], cells, lathe_box_split_left(&row, row.width / 2 + 1),
                      false);
        draw_pane(screen, panes[next++], cells, row, count == 1);
    }
}
