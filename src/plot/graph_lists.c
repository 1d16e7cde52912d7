/* What stays readable at any size of graph: its strongest edges, one node's neighbourhood, the list
 * beside the drawing, and the matrix. */
#include "plot/graph_pane.h"
#include "plot/pane.h"

enum { SHAFT = 13, LONGEST_SHAFT = 21, LONGEST_NAME = 24 };

static const char *name_of(const lathe_graph_pane *pane, size_t node) {
    return lathe_graph_node(&pane->scene, node)->name;
}

static int widest_name(const lathe_graph_pane *pane, int most) {
    int widest = 1;
    for (size_t node = 0; node < (size_t)pane->scene.node_count && widest < most; node++)
        widest = lathe_clamp(lathe_cells_measure(pane->cells, name_of(pane, node)), widest, most);
    return widest;
}

static bool is_chosen(const lathe_graph_pane *pane, const lathe_view_edge *edge) {
    return pane->scene.look.has_edge && lathe_graph_is_lit(&pane->scene, edge);
}

/* The first of `count` rows to show in `room`, so that row `wanted` is among them. */
static int first_shown(int wanted, int count, int room) {
    return lathe_clamp(wanted - room / 2, 0, count - room);
}

/* A level arrow with the edge's badge and weight on it. */
static void draw_shaft(lathe_graph_pane *pane, const lathe_view_edge *edge, lathe_box line) {
    int ink = lathe_graph_ink(edge);
    char badge = lathe_graph_badge(edge->verdict);
    lathe_cells_fill(
        pane->cells, line,
        (lathe_cell){lathe_graph_line(pane, edge, LATHE_EAST, LATHE_EAST), (uint8_t)ink, 0});
    if (badge && line.width > 1)
        lathe_pane_put(pane->cells, line.x + (line.width > 2), line.y, badge, ink);
    lathe_pane_put(pane->cells, line.x + line.width - 1, line.y,
                   lathe_graph_arrow(pane, edge, LATHE_EAST), ink);
    lathe_label weight = lathe_graph_weight(&pane->scene, edge->weight);
    int length = (int)strlen(weight.text), x = line.x + (line.width - length + 1) / 2;
    if (!lathe_edge_is_found(edge) || line.width < length + 3)
        return;
    if (line.width >= length + 7)
        lathe_cells_fill(pane->cells, (lathe_box){x - 1, line.y, length + 2, 1},
                         (lathe_cell){' ', 0, 0});
    lathe_cells_text(pane->cells, x, line.y, length, weight.text, LATHE_INK_PLAIN, 0);
}

/* A name in a field, against its right end if `before`, that a click selects. */
static void draw_name(lathe_graph_pane *pane, size_t node, lathe_box field, bool before) {
    int width = lathe_clamp(lathe_cells_measure(pane->cells, name_of(pane, node)), 0, field.width);
    field.x += before ? field.width - width : 0;
    field.width = width;
    lathe_cells_text(pane->cells, field.x, field.y, width, name_of(pane, node),
                     lathe_graph_node_ink(pane, node), 0);
    lathe_graph_add_spot(pane, field, node, node);
}

static void draw_more(lathe_graph_pane *pane, int x, int y, int width, int count) {
    char *text = lathe_format("and %d more", count);
    lathe_cells_text(pane->cells, x, y, width, text, LATHE_INK_FAINT, 0);
    free(text);
}

void lathe_graph_draw_edge_list(lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    lathe_box area = pane->area;
    int shaft = lathe_clamp(area.width / 3, 1, SHAFT);
    int name = widest_name(pane, lathe_clamp((area.width - shaft - 2) / 2, 1, LONGEST_NAME));
    int pitch = 2 * name + shaft + 4, columns = lathe_clamp((area.width + 2) / pitch, 1, 8);
    int room = columns * area.height;
    if (!scene->edge_count)
        lathe_pane_message(pane->cells, "no edges above the cut");
    for (int i = 0; i < scene->edge_count && i < room; i++) {
        const lathe_view_edge *edge = &scene->edges[i];
        int x = area.x + i / area.height * pitch, y = area.y + i % area.height;
        lathe_box line = {x + name + 1, y, shaft, 1};
        if (i && i + 1 == room && scene->edge_count > room) {
            draw_more(pane, line.x, y, shaft + name, scene->edge_count - i);
            break;
        }
        draw_name(pane, edge->from, (lathe_box){x, y, name, 1}, true);
        draw_shaft(pane, edge, line);
        draw_name(pane, edge->to, (lathe_box){line.x + shaft + 1, y, name, 1}, false);
        lathe_graph_add_spot(pane, line, edge->from, edge->to);
    }
}

/* The neighbourhood: the node as a tall box, so that every edge is a level line of its own. */

typedef struct {
    lathe_box box;
    int name, shaft, pitch;
} hub_frame;

static void draw_hub(lathe_graph_pane *pane, lathe_box box) {
    static const uint16_t *const rich[] = {u"╭─╮", u"│ │", u"╰─╯"};
    static const char *const plain[] = {".-.", "| |", "'-'"};
    size_t node = (size_t)pane->scene.look.node;
    for (int y = 0; y < box.height; y++)
        for (int x = 0; x < box.width; x++) {
            int row = !y                   ? 0
                      : y + 1 < box.height ? 1
                                           : 2,
                part = !x                  ? 0
                       : x + 1 < box.width ? 1
                                           : 2;
            lathe_pane_put(pane->cells, box.x + x, box.y + y,
                           lathe_pane_glyph(pane->cells, rich[row][part], plain[row][part]),
                           LATHE_INK_FAINT);
        }
    lathe_cells_text(pane->cells, box.x + 1, box.y + (box.height - 1) / 2, box.width - 2,
                     name_of(pane, node), lathe_graph_node_ink(pane, node),
                     LATHE_BOLD | (pane->scene.look.has_edge ? 0 : LATHE_REVERSE));
    lathe_graph_add_spot(pane, box, node, node);
}

static void draw_wing(lathe_graph_pane *pane, const hub_frame *hub, const int *edges, int count,
                      bool parents) {
    int room = (lathe_clamp(hub->box.height - 2, 1, hub->box.height) - 1) / hub->pitch + 1;
    int chosen = 0, shown = count < room ? count : room;
    for (int i = 0; i < count; i++)
        chosen = is_chosen(pane, &pane->scene.edges[edges[i]]) ? i : chosen;
    int first = first_shown(chosen, count, room);
    int x = parents ? hub->box.x - hub->shaft : hub->box.x + hub->box.width;
    int y = hub->box.y + (hub->box.height - (shown - 1) * hub->pitch - 1) / 2;
    for (int i = first; i < first + shown; i++, y += hub->pitch) {
        const lathe_view_edge *edge = &pane->scene.edges[edges[i]];
        lathe_box line = {x, y, hub->shaft, 1};
        lathe_box field = {parents ? x - 1 - hub->name : x + hub->shaft + 1, y, hub->name, 1};
        draw_shaft(pane, edge, line);
        draw_name(pane, parents ? edge->from : edge->to, field, parents);
        lathe_graph_add_spot(pane, line, edge->from, edge->to);
        if (is_chosen(pane, edge))
            lathe_pane_highlight(pane->cells, line);
    }
    if (shown < count && hub->box.height > 2)
        draw_more(pane, x + !parents, y, hub->shaft - 1, count - shown);
    if (!count && hub->shaft + hub->name >= SHAFT)
        lathe_cells_text(pane->cells, parents ? hub->box.x - 11 : x + 1,
                         hub->box.y + (hub->box.height - 1) / 2, SHAFT,
                         parents ? "no parents" : "no children", LATHE_INK_FAINT, 0);
}

void lathe_graph_draw_neighbourhood(lathe_graph_pane *pane) {
    lathe_box area = pane->area;
    int node = pane->scene.look.node, parents, count;
    int *edges = lathe_graph_edges_of(&pane->scene, node, &parents, &count);
    int most = lathe_clamp(parents > count - parents ? parents : count - parents, 1, count + 1);
    int own = lathe_cells_measure(pane->cells, name_of(pane, (size_t)node));
    hub_frame hub = {.pitch = 2 * most + 1 <= area.height ? 2 : 1};
    hub.box.width = lathe_clamp(own, 1, area.width / 5) + 2;
    hub.box.height = lathe_clamp((most - 1) * hub.pitch + 3, 1, area.height);
    hub.box.x = area.x + (area.width - hub.box.width) / 2;
    hub.box.y = area.y + (area.height - hub.box.height) / 2;
    int wing = hub.box.x - area.x;
    hub.name = widest_name(pane, lathe_clamp(wing - 10, wing / 2, 2 * LONGEST_NAME));
    hub.shaft = lathe_clamp(wing - hub.name - 1, 0, LONGEST_SHAFT);
    draw_hub(pane, hub.box);
    if (hub.shaft) {
        draw_wing(pane, &hub, edges, parents, true);
        draw_wing(pane, &hub, edges + parents, count - parents, false);
    }
    free(edges);
}

/* The list. */

static void draw_item(lathe_graph_pane *pane, const lathe_view_edge *edge, lathe_box line) {
    bool parent = (int)edge->to == pane->scene.look.node;
    int ink = lathe_graph_ink(edge), end = line.x + line.width;
    char badge = lathe_graph_badge(edge->verdict);
    lathe_label value = lathe_graph_weight(&pane->scene, edge->weight);
    bool found = lathe_edge_is_found(edge);
    int used =
        lathe_pane_text_before(pane->cells, end, line.y, line.width,
                               found ? value.text : lathe_edge_verdict_name(edge->verdict), ink);
    if (badge && found && (used += 2) <= line.width)
        lathe_pane_put(pane->cells, end - used, line.y, badge, ink);
    lathe_pane_put(pane->cells, line.x, line.y,
                   lathe_graph_arrow(pane, edge, parent ? LATHE_WEST : LATHE_EAST), ink);
    lathe_cells_text(pane->cells, line.x + 2, line.y, line.width - used - 3,
                     name_of(pane, parent ? edge->from : edge->to), LATHE_INK_PLAIN, 0);
    lathe_graph_add_spot(pane, line, edge->from, edge->to);
    if (is_chosen(pane, edge))
        lathe_pane_highlight(pane->cells, line);
}

int lathe_graph_draw_list(lathe_graph_pane *pane, lathe_box box) {
    const lathe_graph_scene *scene = &pane->scene;
    if (!scene->look.has_node)
        return 0;
    const lathe_view_node *node = lathe_graph_node(scene, (size_t)scene->look.node);
    int parents, count, chosen = 0;
    int *edges = lathe_graph_edges_of(scene, scene->look.node, &parents, &count);
    /* Its rows are the name, the remark, and a heading before each of the two kinds of edge. */
    int head = node->remark ? 2 : 1, rows = head + 2 + count;
    for (int i = 0; i < count; i++)
        if (is_chosen(pane, &scene->edges[edges[i]]))
            chosen = head + 1 + i + (i >= parents);
    int first = first_shown(chosen, rows, box.height);
    for (int row = first; box.width > 0 && row < rows && row < first + box.height; row++) {
        int y = box.y + row - first, at = row - head;
        const char *text = !row                ? node->name
                           : at < 0            ? node->remark
                           : !at               ? (parents ? "parents" : "no parents")
                           : at == parents + 1 ? (count > parents ? "children" : "no children")
                                               : NULL;
        if (text)
            lathe_cells_text(pane->cells, box.x, y, box.width, text,
                             at < 0 ? LATHE_INK_PLAIN : LATHE_INK_FAINT, row ? 0 : LATHE_BOLD);
        else
            draw_item(pane, &scene->edges[edges[at - 1 - (at > parents)]],
                      (lathe_box){box.x, y, box.width, 1});
    }
    free(edges);
    return rows;
}

/* The matrix: a row for each edge's start and a column for its end, in the nodes' own order. */

enum { WEIGHED_TILE = 7 };

typedef struct {
    lathe_box grid; /* in cells; a tile is `pitch` wide */
    int pitch, rows, columns;
    int digits; /* of the numbers that stand for names over narrow tiles; 0 if names fit */
} matrix_frame;

static void scroll_to(int *first, int wanted, int shown, int count) {
    *first = lathe_clamp(lathe_clamp(*first, wanted - shown + 1, wanted), 0, count - shown);
}

static void draw_headings(lathe_graph_pane *pane, const matrix_frame *frame, lathe_link at) {
    char number[16];
    for (int row = 0; row < frame->rows; row++) {
        int node = pane->memory->top + row, end = frame->grid.x - 1;
        lathe_box field = {pane->area.x, frame->grid.y + row,
                           end - pane->area.x - frame->digits - (frame->digits > 0), 1};
        snprintf(number, sizeof number, "%d", node + 1);
        draw_name(pane, (size_t)node, field, true);
        lathe_pane_text_before(pane->cells, end, field.y, frame->digits, number, LATHE_INK_FAINT);
        if (node == at.from)
            lathe_pane_highlight(pane->cells, field);
    }
    for (int column = 0; column < frame->columns; column++) {
        int node = pane->memory->left + column, levels = frame->grid.y - pane->area.y;
        int x = frame->grid.x + column * frame->pitch + (frame->pitch == WEIGHED_TILE);
        uint8_t style = node == at.to ? LATHE_REVERSE : 0;
        int length = snprintf(number, sizeof number, "%d", node + 1);
        for (int up = 1; frame->digits && up <= levels && up <= length; up++)
            lathe_cells_put(pane->cells, x, frame->grid.y - up,
                            (lathe_cell){number[length - up], LATHE_INK_FAINT, style});
        if (!frame->digits && levels)
            lathe_cells_text(pane->cells, x, pane->area.y, frame->pitch - 1,
                             name_of(pane, (size_t)node), LATHE_INK_PLAIN, style);
    }
}

static lathe_box tile_at(const lathe_graph_pane *pane, const matrix_frame *frame, int from,
                         int to) {
    int row = from - pane->memory->top, column = to - pane->memory->left;
    bool shown = row >= 0 && row < frame->rows && column >= 0 && column < frame->columns;
    return (lathe_box){frame->grid.x + column * frame->pitch, frame->grid.y + row,
                       shown ? frame->pitch : 0, 1};
}

static void draw_tile(lathe_graph_pane *pane, const lathe_view_edge *edge, lathe_box tile) {
    bool found = lathe_edge_is_found(edge), wide = tile.width == WEIGHED_TILE;
    char badge = lathe_graph_badge(edge->verdict);
    int ink = lathe_graph_ink(edge);
    int style = lathe_graph_strength(&pane->scene, edge) >= 0.6 ? LATHE_BOLD : 0;
    lathe_label text = lathe_graph_weight(&pane->scene, edge->weight);
    if (!wide || !found)
        snprintf(text.text, sizeof text.text, "%c", badge ? badge : edge->weight < 0 ? '-' : '+');
    else if (badge)
        lathe_pane_put(pane->cells, tile.x, tile.y, badge, ink);
    lathe_cells_text(pane->cells, tile.x + wide, tile.y, tile.width - 1, text.text, ink, style);
}

void lathe_graph_draw_matrix(lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    const lathe_graph_look *look = &scene->look;
    lathe_graph_memory *memory = pane->memory;
    lathe_box area = pane->area;
    int nodes = scene->node_count, names = widest_name(pane, area.width / 4) + 1;
    matrix_frame frame = {.pitch = lathe_clamp((area.width - names) / nodes, 2, WEIGHED_TILE)};
    if (frame.pitch < WEIGHED_TILE && frame.pitch <= widest_name(pane, WEIGHED_TILE)) {
        frame.digits = snprintf(NULL, 0, "%d", nodes);
        names += frame.digits + 1;
        frame.pitch = lathe_clamp((area.width - names) / nodes, 2, 3);
    }
    int levels = lathe_clamp(frame.digits ? frame.digits : 1, 0, area.height / 3);
    frame.grid = (lathe_box){area.x + names, area.y + levels, area.width - names, 0};
    frame.rows = lathe_clamp(area.height - levels, 0, nodes);
    frame.columns = lathe_clamp(frame.grid.width / frame.pitch, 0, nodes);
    lathe_link at = look->has_edge   ? look->edge
                    : look->has_node ? (lathe_link){look->node, look->node}
                                     : (lathe_link){-1, -1};
    scroll_to(&memory->top, at.from, frame.rows, nodes);
    scroll_to(&memory->left, at.to, frame.columns, nodes);
    draw_headings(pane, &frame, at);
    for (int from = memory->top; from < memory->top + frame.rows; from++)
        for (int to = memory->left; to < memory->left + frame.columns; to++) {
            lathe_box tile = tile_at(pane, &frame, from, to);
            lathe_pane_put(pane->cells, tile.x + (frame.pitch == WEIGHED_TILE), tile.y,
                           from == to ? '\\' : lathe_pane_glyph(pane->cells, u'·', '.'),
                           LATHE_INK_FAINT);
            lathe_graph_add_spot(pane, tile, (size_t)from, (size_t)to);
        }
    for (int i = 0; i < scene->edge_count; i++) {
        lathe_box tile = tile_at(pane, &frame, (int)scene->edges[i].from, (int)scene->edges[i].to);
        if (tile.width)
            draw_tile(pane, &scene->edges[i], tile);
    }
    lathe_box chosen = tile_at(pane, &frame, at.from, at.to);
    chosen.width -= chosen.width > 0;
    lathe_pane_highlight(pane->cells, chosen);
}
