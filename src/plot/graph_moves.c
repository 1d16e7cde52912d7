/* Moving a selection around a graph. */
#include "plot/graph_pane.h"
#include "plot/pane.h"

static void select_node(lathe_graph_look *look, int node) {
    look->has_node = true;
    look->has_edge = false;
    look->node = node;
}

/* Stays at the selected node if the edge is one of its own. */
static void select_pair(lathe_graph_look *look, lathe_link ends) {
    if (!look->has_node || (look->node != ends.from && look->node != ends.to))
        look->node = ends.from;
    look->has_node = true;
    look->has_edge = ends.from != ends.to;
    look->edge = ends;
}

static void select_edge(lathe_graph_look *look, const lathe_view_edge *edge) {
    select_pair(look, (lathe_link){(int)edge->from, (int)edge->to});
}

/* The nearest node in a direction, with distance to the side counting for more. */
static int node_towards(const lathe_board *board, int node, int right, int down) {
    lathe_box from = board->boxes[node];
    double least = INFINITY;
    for (int other = 0; other < board->box_count; other++) {
        lathe_box to = board->boxes[other];
        double x = to.x - from.x + (to.width - from.width) / 2.0, y = 2.0 * (to.y - from.y);
        double ahead = right ? x * right : y * down, aside = fabs(right ? y : x);
        bool along_layer = (right != 0) == (board->flow == LATHE_SOUTH);
        /* Along the flow it never skips a layer, and across it never skips a node of this one. */
        double away = along_layer ? ahead + 2 * aside + (aside > 1 ? 1e3 : 0) : 1e3 * ahead + aside;
        if (ahead > 0 && away < least)
            least = away, node = other;
    }
    return node;
}

/* Goes `step` places along the node's edges, round and round. */
static void step_edges(lathe_graph_look *look, const lathe_graph_scene *scene, int step) {
    int parents, count, at = step > 0 ? -1 : 0;
    int *edges = lathe_graph_edges_of(scene, look->node, &parents, &count);
    for (int i = 0; look->has_edge && i < count; i++)
        at = lathe_graph_is_lit(scene, &scene->edges[edges[i]]) ? i : at;
    if (count)
        select_edge(look, &scene->edges[edges[(at + count + (step > 0 ? 1 : -1)) % count]]);
    free(edges);
}

/* Parents are on the left and children on the right: going on past an edge follows it. */
static void move_in_neighbourhood(lathe_graph_look *look, const lathe_graph_scene *scene,
                                  int right) {
    if (look->has_edge) {
        select_node(look, right > 0 ? look->edge.to : look->edge.from);
        return;
    }
    int parents, count, *edges = lathe_graph_edges_of(scene, look->node, &parents, &count);
    if (right > 0 ? count > parents : parents > 0)
        select_edge(look, &scene->edges[edges[right > 0 ? parents : 0]]);
    free(edges);
}

void lathe_graph_move(lathe_graph_look *look, const lathe_view *view, int right, int down) {
    lathe_graph_scene scene = lathe_graph_scene_of(view, look);
    const lathe_graph_memory *memory = look->memory;
    const lathe_board *board = &memory->diagram.board;
    int last = scene.node_count - 1;
    bool drawn = memory->shown == LATHE_GRAPH_LAYERS && board->box_count == scene.node_count;
    *look = scene.look;
    lathe_link at = look->has_edge ? look->edge : (lathe_link){look->node, look->node};
    if (!look->has_node) {
        select_node(look, memory->shown == LATHE_GRAPH_MATRIX ? 0 : lathe_graph_hub(&scene));
    } else if (memory->shown == LATHE_GRAPH_MATRIX) {
        look->has_node = false;
        select_pair(look, (lathe_link){lathe_clamp(at.from + down, 0, last),
                                       lathe_clamp(at.to + right, 0, last)});
    } else if (!drawn && right) {
        move_in_neighbourhood(look, &scene, right);
    } else if (look->has_edge) {
        step_edges(look, &scene, right + down);
    } else if (drawn && abs(right + down) == 1) {
        select_node(look, node_towards(board, look->node, right, down));
    } else {
        select_node(look, lathe_clamp(look->node + down, 0, last));
    }
    lathe_graph_scene_free(&scene);
}

void lathe_graph_enter(lathe_graph_look *look, const lathe_view *view) {
    lathe_graph_scene scene = lathe_graph_scene_of(view, look);
    *look = scene.look;
    if (!look->has_node)
        select_node(look, lathe_graph_hub(&scene));
    else if (look->has_edge)
        select_node(look, look->edge.from == look->node ? look->edge.to : look->edge.from);
    else
        step_edges(look, &scene, 1);
    lathe_graph_scene_free(&scene);
}

void lathe_graph_click(lathe_graph_look *look, int x, int y) {
    for (size_t i = look->memory->spot_count; i-- > 0;) {
        lathe_graph_spot spot = look->memory->spots[i];
        if (x >= spot.box.x && x < spot.box.x + spot.box.width && y >= spot.box.y &&
            y < spot.box.y + spot.box.height) {
            select_pair(look, spot.what);
            return;
        }
    }
    look->has_node = look->has_edge = false;
}
