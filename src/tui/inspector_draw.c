/* Where a selection's list and detail go. A graph keeps its size whatever is selected, since its
 * nodes must hold still. */
#include "plot/graph_pane.h"
#include "tui/explorer.h"
#include "tui/inspector.h"
#include "tui/panel.h"

enum { WIDE = 100, LEAST_DETAIL_ROWS = 9, GRAPH_COLUMN = 40, HEATMAP_TRIMMINGS = 5 };

static void draw_list(lathe_pane *pane, lathe_cells *cells, lathe_box frame) {
    lathe_box inside = lathe_paint_frame(cells, frame, "selected", false);
    if (!lathe_graph_list(cells, inside, pane->view, &pane->options.graph))
        lathe_paint_text(cells, &inside, LATHE_INK_FAINT,
                         "In the graph, the arrows select a node, and Enter goes into its edges.");
}

/* A graph's list above the detail. */
static void draw_column(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells,
                        lathe_box column) {
    lathe_pane *detail = lathe_pane_detail(screen->viewer, pane);
    /* A neighbourhood is its own list. */
    bool listed = pane->options.graph.memory->shown == LATHE_GRAPH_NEIGHBOURHOOD;
    if (lathe_pane_shows_graph(pane) && !(listed && detail && column.height < 30)) {
        int rows = lathe_graph_list(cells, (lathe_box){0}, pane->view, &pane->options.graph) + 2;
        int most = column.height - lathe_most(column.height / 2, LEAST_DETAIL_ROWS);
        bool crowded = rows > most && column.height < 30 && !pane->options.graph.has_edge;
        if (!detail || crowded || most < 4) {
            draw_list(pane, cells, column);
            return;
        }
        rows = column.height < 30 ? lathe_least(rows, most) : most;
        draw_list(pane, cells, lathe_box_split_top(&column, rows));
    }
    lathe_viewer_draw_pane(screen, detail, cells, column, false);
}

static bool has_selection(const lathe_pane *pane) {
    const lathe_plot_options *options = &pane->options;
    return options->graph.has_node || options->has_row || options->has_cursor;
}

void lathe_inspector_draw_side(lathe_screen *screen, lathe_cells *cells, lathe_box box) {
    lathe_pane *pane = screen->viewer->focus;
    if (!screen->run || !screen->panel || screen->zoomed || !screen->in_viewer || !pane ||
        !pane->borrows_side || !has_selection(pane) ||
        !(lathe_pane_shows_graph(pane) || lathe_pane_detail(screen->viewer, pane)))
        return;
    lathe_box side = {0, box.y, box.x + 1, box.height};
    lathe_paint_clear(cells, side);
    screen->panel->box = (lathe_box){0};
    draw_column(screen, pane, cells, side);
}

void lathe_inspector_draw(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells, lathe_box box,
                          bool alone) {
    bool graph = lathe_pane_shows_graph(pane);
    const lathe_pane *detail = lathe_pane_detail(screen->viewer, pane);
    bool company = graph || detail;
    /* A mask is worth every cell that the heatmap above it can spare. */
    bool over_mask = lathe_pane_shows_mask(detail) && lathe_pane_shows_grid(pane);
    int upper = box.height / 2 + 1;
    if (over_mask)
        upper = lathe_least(upper + 1, (int)pane->view->rows.count + HEATMAP_TRIMMINGS);
    bool beside = !over_mask && company && alone && box.width >= WIDE;
    bool under = company && alone && !graph && box.height >= 2 * LEAST_DETAIL_ROWS;
    bool has_settings = screen->run && !screen->zoomed;
    lathe_box own =
        beside  ? lathe_box_split_left(&box, graph ? box.width - GRAPH_COLUMN : box.width / 2)
        : under ? lathe_box_split_top(&box, upper)
                : box;
    bool borrows = company && !beside && !under;
    screen->ui->news |=
        borrows != pane->borrows_side; /* the side was drawn before this was known */
    pane->borrows_side = borrows;
    pane->options.graph.with_list = !beside && !has_settings;
    lathe_viewer_draw_pane(screen, pane, cells, own, alone);
    if (beside || under)
        draw_column(screen, pane, cells, box);
}
