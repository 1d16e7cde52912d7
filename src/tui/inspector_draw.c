/* Where a selection's list and detail go. A graph keeps its size whatever is selected, since its
 * nodes must hold still. */
#include "plot/graph_pane.h"
#include "tui/inspector.h"
#include "tui/panel.h"

enum { WIDE = 100, LEAST_DETAIL_ROWS = 9, GRAPH_COLUMN = 40 };

static void draw_list(lathe_pane *pane, lathe_cells *cells, lathe_box frame) {
    lathe_box inside = lathe_paint_frame(cells, frame, "selected", false);
    if (!lathe_graph_list(cells, inside, pane->view, &pane->options.graph))
        lathe_paint_text(cells, &inside, LATHE_INK_FAINT,
                         "Tab to the graph. The arrows select a node, and Enter its edges.");
}

/* A graph's list above the detail. */
static void draw_column(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells,
                        lathe_box column) {
    lathe_pane *detail = lathe_pane_detail(screen->viewer, pane);
    if (lathe_pane_shows_graph(pane)) {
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

lathe_box lathe_inspector_draw(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells,
                               lathe_box box, bool leads) {
    bool graph = lathe_pane_shows_graph(pane);
    pane->options.graph.with_list = false;
    if (!graph && !lathe_pane_detail(screen->viewer, pane))
        return box;
    if (leads && box.width >= WIDE) {
        lathe_box own =
            lathe_box_split_left(&box, graph ? box.width - GRAPH_COLUMN : box.width / 2);
        draw_column(screen, pane, cells, box);
        return own;
    }
    if (leads && !graph && box.height >= 2 * LEAST_DETAIL_ROWS) {
        lathe_box own = lathe_box_split_top(&box, box.height / 2 + 1);
        lathe_paint_frame(cells, own, NULL, false);
        draw_column(screen, pane, cells, box);
        return own;
    }
    pane->options.graph.with_list = screen->zoomed || !screen->run;
    if (!pane->options.graph.with_list && screen->in_viewer && pane == screen->viewer->focus &&
        has_selection(pane)) {
        lathe_box side = {0, box.y, box.x + 1, box.height};
        lathe_paint_clear(cells, side);
        screen->panel->box = (lathe_box){0};
        draw_column(screen, pane, cells, side);
    }
    return box;
}
