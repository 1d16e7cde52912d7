/* A graph as the list of its edges. */
#include "plot/kinds.h"

lathe_plot_layout lathe_graph_cells(lathe_cells *pane, const lathe_view *view,
                                    const lathe_plot_options *options) {
    lathe_view *table = lathe_view_as_table(view);
    lathe_plot_layout layout = lathe_table_cells(pane, table, options);
    lathe_view_free(table);
    return layout;
}
