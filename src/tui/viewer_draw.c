#include "tui/editor.h"
#include "tui/explorer.h"
#include "tui/inspector.h"
#include "tui/markdown.h"

#include <strings.h>

enum {
    ROOMY_ROWS = 11, /* panes stay in one column while each can be this tall */
    LEAST_ROWS = 7,
    LEAST_COLUMNS = 25,
    MOST_PANES = 8,
    LONGEST_NAME = 20,
    SHORTEST_NAME = 5,
    WIDE_STRIP = 100,   /* has room for every numbered tab, so its names are hardly cut */
    SCROLLED_NAME = 10, /* once not all tabs show, there is no use in squeezing them */
    GRAPH_ROWS = 24,    /* that a graph keeps for itself, before other panes get any */
};

static const char *tab_name(const lathe_viewer *viewer, int number) {
    return number ? lathe_pane_label(viewer->panes[number - 1]) : "overview";
}

/* The tabs that fit on a line. The present one is spelled out, and the others' names are cut. */
typedef struct {
    const lathe_viewer *viewer;
    const lathe_cells *cells;
    int first, last, present;
    int longest; /* of those other names */
} tab_strip;

static int tab_width(const tab_strip *strip, int number) {
    bool present = number == strip->present;
    int name = lathe_cells_measure(strip->cells, tab_name(strip->viewer, number));
    return 2 + lathe_least(name, present ? LONGEST_NAME : strip->longest) + (present ? 3 : 1);
}

static int strip_width(const tab_strip *strip) {
    int width = (strip->first ? 2 : 0) + (strip->last < (int)strip->viewer->count ? 2 : 0);
    for (int i = strip->first; i <= strip->last; i++)
        width += tab_width(strip, i);
    return width - 1;
}

/* Names shrink for as long as they can be read. Then the furthest tabs give way to an arrow. */
static tab_strip fit_tabs(const lathe_viewer *viewer, const lathe_cells *cells, int room) {
    tab_strip strip = {viewer, cells, .last = (int)viewer->count, .longest = LONGEST_NAME};
    for (int i = 1; i <= strip.last; i++)
        strip.present = viewer->panes[i - 1] == viewer->tab ? i : strip.present;
    int shortest = room < WIDE_STRIP ? SHORTEST_NAME : SCROLLED_NAME - 2;
    while (strip.longest > shortest && strip_width(&strip) > room)
        strip.longest--;
    if (strip_width(&strip) > room)
        strip.longest = SCROLLED_NAME;
    while (strip.first < strip.last && strip_width(&strip) > room)
        if (strip.last - strip.present >= strip.present - strip.first)
            strip.last--;
        else
            strip.first++;
    return strip;
}

void lathe_viewer_draw_tabs(lathe_viewer *viewer, lathe_pen pen) {
    int count = (int)viewer->count, room = pen.end - ++pen.x;
    tab_strip strip = fit_tabs(viewer, pen.cells, room);
    bool roomy = strip_width(&strip) + count < room;
    if (strip.first)
        lathe_pen_write(&pen, LATHE_INK_ACCENT, "%s ", lathe_paint_glyph(pen.cells, "‹", "<"));
    for (int i = 0; i <= count; i++) {
        lathe_box *box = i ? &viewer->panes[i - 1]->tab : &viewer->overview_tab;
        bool present = i == strip.present, shown = i >= strip.first && i <= strip.last;
        *box = (lathe_box){pen.x, pen.y, shown ? tab_width(&strip, i) - 1 : 0, 1};
        if (!shown)
            continue;
        lathe_pen_write(&pen, LATHE_INK_PLAIN, "%s", present ? "[" : "");
        if (i < 9)
            lathe_pen_write(&pen, LATHE_INK_ACCENT, "%d ", i + 1);
        else
            lathe_pen_write(&pen, LATHE_INK_FAINT, "%s ", lathe_paint_glyph(pen.cells, "·", "-"));
        lathe_pen_column(&pen, box->x + box->width - present - pen.x, present ? LATHE_STRONG : 0,
                         tab_name(viewer, i));
        if (present) {
            lathe_pen_write(&pen, LATHE_INK_PLAIN, "]");
            lathe_paint_select(pen.cells, *box, 0);
        }
        pen.x = box->x + box->width + 1 + roomy;
    }
    if (strip.last < count)
        lathe_pen_write(&pen, LATHE_INK_ACCENT, "%s", lathe_paint_glyph(pen.cells, "›", ">"));
}

static char *pane_title(const lathe_pane *pane) {
    const lathe_view *view = pane->view;
    lathe_buffer title = {0};
    lathe_buffer_add(&title, view && view->title && *view->title ? view->title : pane->title);
    if (view && pane->options.flip_log) {
        bool log = view->kind == LATHE_VIEW_HEATMAP || view->mask ? view->value.log : view->y.log;
        lathe_buffer_add(&title, log ? ", linear" : ", log");
    }
    if (pane->options.smoothing > 0)
        lathe_buffer_format(&title, ", smooth %s",
                            lathe_format_short(pane->options.smoothing, 2).text);

    return lathe_buffer_take(&title);
}

static void draw_listing(lathe_pane *pane, lathe_cells *cells, lathe_box inside) {
    int lines = lathe_paint_listing(cells, (lathe_box){.width = inside.width}, pane->listing, 0);
    int *top = &pane->options.row;
    *top = lathe_clamp(pane->follows ? lines : *top, 0, lines - inside.height);
    lathe_paint_scroll(cells, inside, *top, lines, top);
    lathe_paint_listing(cells, inside, pane->listing, *top);
    pane->layout = (lathe_plot_layout){.rows = lines, .rows_shown = inside.height};
    if (!lines)
        lathe_paint_text(cells, &inside, LATHE_INK_FAINT, "nothing yet");
}

static bool is_headed_by_title(const lathe_view *view) {
    size_t length = view->title ? strlen(view->title) : 0;
    return length && view->text && lathe_starts_with(view->text, "# ") &&
           strncasecmp(view->text + 2, view->title, length) == 0;
}

/* A calculator's texts are its reports, and so is a text under its view's own title. Any other may
 * be anything, such as a model's reply. */
static bool shows_markdown(const lathe_screen *screen, const lathe_pane *pane) {
    const lathe_task *task = screen->viewer->task;
    return task && pane->view && pane->view->kind == LATHE_VIEW_TEXT &&
           (task->calculator || is_headed_by_title(pane->view));
}

void lathe_viewer_draw_pane(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells,
                            lathe_box box, bool alone) {
    char *title = pane_title(pane);
    lathe_box inside =
        lathe_paint_frame(cells, box, title, screen->in_viewer && pane == screen->viewer->focus);
    free(title);
    pane->shown = true;
    pane->box = inside;
    pane->frame = box;
    pane->alone = alone;
    if (pane->listing) {
        draw_listing(pane, cells, inside);
    } else if (shows_markdown(screen, pane)) {
        pane->layout = lathe_markdown_draw(cells, inside, pane->view->text, &pane->options.row);
    } else if (pane->view) {
        lathe_editor_prepare(screen->viewer, pane);
        lathe_plot_options options = pane->options;
        options.compact = !alone || (lathe_pane_shows_graph(pane) && inside.height < GRAPH_ROWS);
        lathe_box plot = inside;
        if (inside.width > 0 && inside.width < 2 * LEAST_COLUMNS && !pane->table &&
            pane->view->kind < LATHE_VIEW_TABLE) { /* it needs the margins */
            plot.x--;
            plot.width += 2;
        }
        pane->layout =
            lathe_plot_cells(cells, plot, pane->table ? pane->table : pane->view, &options);
        lathe_explorer_drawn(pane, cells, plot);
        lathe_explorer_draw_progress(pane, cells, box);
    } else {
        lathe_paint_text(cells, &inside, pane->problem ? LATHE_INK_WARNING : LATHE_INK_FAINT,
                         pane->problem ? pane->problem : "working on it");
    }
}

/* The overview's first graph or scene, which cannot be read in a small pane; or NULL. */
static lathe_pane *leading_graph(const lathe_viewer *viewer) {
    for (size_t i = 0; !viewer->tab && i < viewer->count; i++)
        if (viewer->panes[i]->overview && viewer->panes[i]->view &&
            (viewer->panes[i]->view->kind == LATHE_VIEW_GRAPH ||
             viewer->panes[i]->view->kind == LATHE_VIEW_SCENE))
            return viewer->panes[i];
    return NULL;
}

/* The panes of the present tab that fit, among them the focused one, but for `graph`. */
static int choose_panes(lathe_viewer *viewer, const lathe_pane *graph, int room,
                        lathe_pane **chosen) {
    int count = 0;
    bool has_focus = graph && viewer->focus == graph;
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        if (pane == graph || (viewer->tab ? pane != viewer->tab : !pane->overview))
            continue;
        if (count < room)
            chosen[count++] = pane;
        else if (pane == viewer->focus)
            chosen[count - 1] = pane;
        has_focus |= pane == viewer->focus;
    }
    if (!count && viewer->count && !graph)
        chosen[count++] = viewer->panes[0];
    if (!has_focus)
        viewer->focus = count ? chosen[0] : NULL;
    return count;
}

/* The graph over a row of the others; on a low screen alone, unless the focus has gone on to them.
 */
static bool draw_under_graph(lathe_screen *screen, lathe_pane *graph, lathe_cells *cells,
                             lathe_box box) {
    lathe_viewer *viewer = screen->viewer;
    bool low = screen->zoomed || box.height < GRAPH_ROWS + ROOMY_ROWS;
    if (!screen->in_viewer || !viewer->focus || !viewer->focus->overview)
        viewer->focus = graph;
    if (low && (viewer->focus != graph || graph->view->kind == LATHE_VIEW_SCENE))
        return false;
    lathe_pane *panes[MOST_PANES];
    int count = choose_panes(viewer, graph,
                             lathe_clamp(box.width / (LEAST_COLUMNS + 10), 1, MOST_PANES), panes);
    count = low ? 0 : count;
    lathe_inspector_draw(
        screen, graph, cells,
        lathe_box_split_top(&box, count ? box.height - ROOMY_ROWS + 1 : box.height), true);
    for (int i = 0; i < count; i++)
        lathe_inspector_draw(screen, panes[i], cells,
                             lathe_box_split_left(&box, (box.width - 1) / (count - i) + 1), false);
    return true;
}

static int height_above_bars(const lathe_pane *pane, int height) {
    enum { TRIMMINGS = 6 }; /* the frame, the legend and the axis */
    bool bars = pane->view && pane->view->kind == LATHE_VIEW_BARS;
    int left = bars ? height + 1 - TRIMMINGS - (int)pane->view->rows.count : 0;
    return left >= ROOMY_ROWS ? left : height;
}

void lathe_viewer_draw(lathe_screen *screen, lathe_cells *cells, lathe_box box) {
    lathe_pane *graph = leading_graph(screen->viewer);
    for (size_t i = 0; i < screen->viewer->count; i++)
        screen->viewer->panes[i]->shown = false;
    lathe_inspector_cut(screen);
    lathe_inspector_draw_side(screen, cells, box);
    if (graph && draw_under_graph(screen, graph, cells, box))
        return;
    if (graph && graph->view->kind == LATHE_VIEW_SCENE) /* it shares a low screen with the others */
        graph = NULL;
    int most_rows = lathe_most((box.height - 1) / (LEAST_ROWS - 1), 1);
    int columns = box.width >= 2 * LEAST_COLUMNS ? 2 : 1;
    lathe_pane *panes[MOST_PANES];
    int room = screen->zoomed ? 1 : lathe_least(most_rows * columns, MOST_PANES);
    int count = choose_panes(screen->viewer, graph, room, panes);
    if (!count)
        lathe_paint_frame(cells, box, NULL, false);
    int rows = lathe_clamp(box.height / ROOMY_ROWS, (count + columns - 1) / columns, count);
    rows = lathe_most(rows, lathe_least(count, lathe_least(2, most_rows)));
    /* The upper rows hold one pane, and the lower ones two, as far as need be. */
    for (int next = 0; next < count; rows--) {
        int height = (box.height - 1 + rows - 1) / rows + 1,
            last = panes[count - 1]->natural_height;
        if (rows > 1 && count - next == rows && last && last < height) /* a short table */
            height = (box.height - last) / (rows - 1) + 1;
        if (rows == 2 && count - next == 2) /* long bars, if they can then show in full */
            height = lathe_least(height, height_above_bars(panes[count - 1], box.height));
        lathe_box row = lathe_box_split_top(&box, height);
        if (count - next > 2 * (rows - 1) + 1)
            lathe_inspector_draw(screen, panes[next++], cells,
                                 lathe_box_split_left(&row, row.width / 2 + 1), false);
        lathe_inspector_draw(screen, panes[next++], cells, row, count == 1);
    }
}
