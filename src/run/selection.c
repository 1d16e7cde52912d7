#include "run/selection.h"

#include "run/view_images.h"

bool lathe_cursor_is(const lathe_json *cursor, const char *kind) {
    return lathe_same(lathe_json_get_text(cursor, "kind", NULL), kind);
}

static lathe_json *cursor_at(const char *kind, const char *key, size_t index) {
    lathe_json *cursor = lathe_json_object();
    lathe_json_set_text(cursor, "kind", kind);
    lathe_json_set_number(cursor, key, (double)index);
    return cursor;
}

static lathe_json *named(lathe_json *cursor, const char *name) {
    lathe_json_set_text(cursor, "name", name);
    return cursor;
}

static lathe_json *edge_cursor(const lathe_view *view, size_t from, size_t to) {
    const lathe_view_graph *graph = &view->graph;
    lathe_json *cursor = cursor_at("edge", "from", from);
    lathe_json_set_number(cursor, "to", (double)to);
    lathe_json_set_text(cursor, "from_name", graph->nodes[from].name);
    lathe_json_set_text(cursor, "to_name", graph->nodes[to].name);
    lathe_json_set_number(cursor, "weight", 0);
    lathe_json_set_text(cursor, "verdict", lathe_edge_verdict_name(LATHE_EDGE_VERDICTS));
    /* A verdict depends only on the edges between the two nodes, so the rest need no sorting. */
    lathe_view pair = {.graph = *graph};
    pair.graph.edges = NULL;
    pair.graph.edge_count = 0;
    for (size_t i = 0; i < graph->edge_count; i++) {
        lathe_view_edge edge = graph->edges[i];
        bool forward = edge.from == from && edge.to == to;
        if (forward || (edge.from == to && edge.to == from))
            *lathe_view_add_edge(&pair, 0, 0, 0) = edge;
        if (forward && edge.weight != 0)
            lathe_json_set_number(cursor, "weight", edge.weight);
    }
    size_t count;
    lathe_view_edge *edges = lathe_view_edges(&pair, &count);
    free(pair.graph.edges);
    for (size_t i = 0; i < count; i++)
        if (edges[i].from == from && edges[i].to == to)
            lathe_json_set_text(cursor, "verdict", lathe_edge_verdict_name(edges[i].verdict));
    free(edges);
    return cursor;
}

static lathe_json *cell_cursor(const lathe_view *view, size_t row, size_t column) {
    lathe_json *cursor = cursor_at("cell", "row", row);
    lathe_json_set_number(cursor, "column", (double)column);
    lathe_json_set_text(cursor, "row_name", view->rows.items[row]);
    lathe_json_set_text(cursor, "column_name", view->columns.items[column]);
    if (view->values)
        lathe_json_set_number(cursor, "value", view->values[row * view->columns.count + column]);
    return cursor;
}

static lathe_json *picture_cursor(const lathe_view *view, int row, int column) {
    int rows, columns;
    lathe_view_images_size(view, &rows, &columns);
    if (row < 0 || column < 0 || row >= rows || column >= columns)
        return NULL;
    const lathe_picture *picture = lathe_view_picture_at(view, row, column);
    lathe_json *cursor = cursor_at("cell", "row", (size_t)row);
    lathe_json_set_number(cursor, "column", column);
    if ((size_t)row < view->rows.count)
        lathe_json_set_text(cursor, "row_name", view->rows.items[row]);
    if ((size_t)column < view->columns.count)
        lathe_json_set_text(cursor, "column_name", view->columns.items[column]);
    lathe_json_set_text(cursor, "caption", picture ? picture->caption : NULL);
    return cursor;
}

static lathe_json *row_cursor(const lathe_view *view, size_t row, size_t column) {
    const lathe_json *cells = lathe_json_at(view->cells, row);
    char *name = lathe_json_plain(lathe_json_at(cells, 0), 0);
    lathe_json *cursor = named(cursor_at("row", "row", row), name);
    lathe_json_set(cursor, "cells", lathe_json_copy(cells));
    if (column < view->columns.count) {
        lathe_json_set_number(cursor, "column", (double)column);
        lathe_json_set_text(cursor, "column_name", view->columns.items[column]);
    }
    free(name);
    return cursor;
}

lathe_json *lathe_view_cursor(const lathe_view *view, int row, int column) {
    size_t down = (size_t)row, across = (size_t)column; /* a negative one is past every end */
    size_t nodes = view->graph.node_count;
    if (view->kind == LATHE_VIEW_GRAPH && down < nodes)
        return across < nodes && across != down
                   ? edge_cursor(view, down, across)
                   : named(cursor_at("node", "node", down), view->graph.nodes[down].name);
    if (view->kind == LATHE_VIEW_HEATMAP && down < view->rows.count && across < view->columns.count)
        return cell_cursor(view, down, across);
    if (view->kind == LATHE_VIEW_IMAGES)
        return picture_cursor(view, row, column);
    if (view->kind == LATHE_VIEW_TABLE && down < lathe_json_count(view->cells))
        return row_cursor(view, down, across);
    if (view->kind == LATHE_VIEW_BARS && down < view->rows.count)
        return named(cursor_at("bar", "row", down), view->rows.items[down]);
    return NULL;
}
