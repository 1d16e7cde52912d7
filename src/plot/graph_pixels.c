/* A graph as the list of its edges. */
#include "plot/kinds.h"

void lathe_graph_pixels(lathe_figure *figure, const lathe_view *view,
                        const lathe_plot_options *options) {
    lathe_view *table = lathe_view_as_table(view);
    lathe_table_pixels(figure, table, options);
    lathe_view_free(table);
}
