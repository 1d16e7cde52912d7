/* Draws graphs while their cut moves, and prints the mean CPU seconds of a frame as JSON. The mean
 * includes the first frame, which lays the graph out. */
#include "plot/graph_pane.h"

#include <time.h>

enum { FRAMES = 40, WIDTH = 120, HEIGHT = 44 };

/* Acyclic: a node's parents come before it. */
static lathe_view *graph_of(size_t nodes, size_t parents) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, NULL);
    for (size_t node = 0; node < nodes; node++) {
        char *name = lathe_format("x%zu", node);
        lathe_view_add_node(view, name, NULL);
        free(name);
        for (size_t i = 0; node && i < parents; i++)
            lathe_view_add_edge(view, (7 * node * node / 3 + 3 * i) % node, node,
                                sin((double)(node * parents + i)));
    }
    return view;
}

static double mean_frame(lathe_view *view, lathe_graph_variant variant) {
    lathe_cells cells = lathe_cells_new(WIDTH, HEIGHT, LATHE_GLYPHS_BRAILLE, true);
    lathe_graph_memory memory = {0};
    lathe_plot_options options = {.graph = {variant, .has_node = true, .memory = &memory}};
    clock_t start = clock();
    for (int frame = 0; frame < FRAMES; frame++) {
        view->graph.cut = 0.5 * frame / FRAMES;
        lathe_plot_cells(&cells, (lathe_box){0, 0, WIDTH, HEIGHT}, view, &options);
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / FRAMES;
    lathe_graph_forget(&memory);
    lathe_cells_free(&cells);
    lathe_view_free(view);
    return seconds;
}

int main(void) {
    printf("{\"20 nodes in layers\": %g, ", mean_frame(graph_of(20, 2), LATHE_GRAPH_LAYERS));
    printf("\"500 nodes, a neighbourhood\": %g, ",
           mean_frame(graph_of(500, 20), LATHE_GRAPH_NEIGHBOURHOOD));
    printf("\"500 nodes, the matrix\": %g}\n", mean_frame(graph_of(500, 20), LATHE_GRAPH_MATRIX));
    return 0;
}
