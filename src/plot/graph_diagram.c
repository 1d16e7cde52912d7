/* Fits the layered drawing into a pane, and keeps it there from frame to frame. */
#include "plot/graph_pane.h"
#include "plot/pane.h"

enum { LONGEST_NAME = 24, MOST_ROWS_A_LAYER = 7, WIDEST_COLUMN_GAP = 18 };
enum { PATIENCE = 3 }; /* changes of edges that a forming graph may stay strained for */

void lathe_graph_diagram_free(lathe_graph_diagram *diagram) {
    lathe_board_unwire(&diagram->board);
    free(diagram->board.boxes);
    free(diagram->layer);
    *diagram = (lathe_graph_diagram){0};
}

static int by_ends(const void *a, const void *b) {
    const lathe_wire *first = a, *second = b;
    return first->from != second->from ? first->from - second->from : first->to - second->to;
}

/* In an order that weights do not change, so that routes hold still as they do. */
static lathe_wire *wires_of(const lathe_graph_scene *scene) {
    lathe_wire *wires = lathe_alloc((size_t)scene->edge_count, sizeof *wires);
    for (int i = 0; i < scene->edge_count; i++) {
        const lathe_view_edge *edge = &scene->edges[i];
        wires[i] = (lathe_wire){(int)edge->from, (int)edge->to,
                                .badged = lathe_graph_badge(edge->verdict)};
    }
    qsort(wires, (size_t)scene->edge_count, sizeof *wires, by_ends);
    return wires;
}

static bool has_wires_of(const lathe_board *board, const lathe_graph_scene *scene) {
    lathe_wire *wires = wires_of(scene);
    bool same = board->wire_count == scene->edge_count;
    for (int i = 0; same && i < board->wire_count; i++)
        same = !by_ends(&wires[i], &board->wires[i]) && wires[i].badged == board->wires[i].badged;
    free(wires);
    return same;
}

static void wire_up(lathe_graph_diagram *diagram, const lathe_graph_scene *scene, bool settling) {
    lathe_board_unwire(&diagram->board);
    diagram->board.wires = wires_of(scene);
    diagram->board.wire_count = scene->edge_count;
    if (diagram->board.boxes)
        lathe_board_route(&diagram->board, settling);
}

/* Of two edges between the same nodes one has to point back, so neither counts. */
static int strain_of(const lathe_graph_diagram *diagram, const lathe_graph_scene *scene) {
    int count = 0;
    for (int i = 0; i < scene->found; i++) {
        int from = (int)scene->edges[i].from, to = (int)scene->edges[i].to;
        const lathe_view_edge *opposite = lathe_graph_edge(scene, to, from);
        count += diagram->layer[to] <= diagram->layer[from] &&
                 !(opposite && lathe_edge_is_found(opposite));
    }
    return count;
}

/* How hard a diagram is to read. */
static double clutter(const lathe_graph_diagram *diagram, const lathe_graph_scene *scene) {
    const lathe_board *board = &diagram->board;
    if (!board->boxes)
        return INFINITY;
    return 10 + board->turns + 2 * board->crossings + 12 * strain_of(diagram, scene) +
           40 * board->lost;
}

/* A name in brackets, and wide enough for each edge to have a place to end. */
static double *label_widths(const lathe_graph_pane *pane, double *mean) {
    const lathe_graph_scene *scene = &pane->scene;
    double *widths = lathe_alloc((size_t)scene->node_count, sizeof *widths);
    int longest = lathe_clamp(pane->area.width / 4, 6, LONGEST_NAME);
    for (int i = 0; i < scene->edge_count; i++) {
        widths[scene->edges[i].from] += 0.75;
        widths[scene->edges[i].to] += 0.75;
    }
    *mean = 0;
    for (int node = 0; node < scene->node_count; node++) {
        int name = lathe_cells_measure(pane->cells, lathe_graph_node(scene, (size_t)node)->name);
        widths[node] = lathe_clamp(name, (int)widths[node], longest) + 2;
        *mean += widths[node] / scene->node_count;
    }
    return widths;
}

/* A vertex's middle, with the layout spread over more of the room where it has some to spare. */
static double spread(const lathe_layers *layers, int vertex, double room) {
    double stretch = fmin(fmax((room - 2) / layers->breadth, 1), 1.6);
    return room / 2 + (layers->across[vertex] - layers->breadth / 2) * stretch;
}

static bool place_in_rows(lathe_board *board, const lathe_layers *layers) {
    int gaps = layers->layer_count - 1;
    double pitch = fmin((board->height - 1.0) / fmax(gaps, 1), MOST_ROWS_A_LAYER);
    double top = (board->height - 1 - pitch * gaps) / 2;
    for (int node = 0; node < board->box_count; node++) {
        lathe_box *box = &board->boxes[node];
        box->x = (int)lround(spread(layers, node, board->width) - box->width / 2.0);
        box->y = (int)(top + pitch * layers->layer[node] + 0.5);
    }
    return pitch >= 2;
}

static bool place_in_columns(lathe_board *board, const lathe_layers *layers) {
    int *widths = lathe_alloc((size_t)layers->layer_count, sizeof *widths), solid = 0;
    for (int node = 0; node < board->box_count; node++) {
        int *width = &widths[layers->layer[node]];
        *width = lathe_clamp(board->boxes[node].width, *width, board->width);
    }
    for (int layer = 0; layer < layers->layer_count; layer++)
        solid += widths[layer];
    int gaps = layers->layer_count - 1;
    double gap = fmin((board->width - solid) / fmax(gaps, 1), WIDEST_COLUMN_GAP);
    for (int node = 0; node < board->box_count; node++) {
        lathe_box *box = &board->boxes[node];
        double x = (board->width - solid - gap * gaps) / 2;
        for (int layer = 0; layer < layers->layer[node]; layer++)
            x += widths[layer] + gap;
        box->x = (int)(x + 0.5) + (widths[layers->layer[node]] - box->width) / 2;
        box->y = (int)spread(layers, node, board->height);
    }
    free(widths);
    return gap >= 2;
}

static bool boxes_are_apart(const lathe_board *board) {
    for (int i = 0; i < board->box_count; i++)
        if (!lathe_board_has_room(board, i, board->boxes[i]))
            return false;
    return true;
}

/* Where the nodes of an earlier diagram are across their layers, if it flows the same way. */
static double *earlier_places(const lathe_board *board, lathe_heading flow) {
    if (!board->boxes || board->flow != flow)
        return NULL;
    double *places = lathe_alloc((size_t)board->box_count, sizeof *places);
    for (int node = 0; node < board->box_count; node++) {
        lathe_box box = board->boxes[node];
        places[node] = flow == LATHE_SOUTH ? (box.x + box.width / 2.0) / board->width
                                           : (box.y + 0.5) / board->height;
    }
    return places;
}

static lathe_layers arrange(const lathe_graph_pane *pane, lathe_board *board,
                            const lathe_board *before) {
    bool rows = board->flow == LATHE_SOUTH;
    double mean, *sizes = label_widths(pane, &mean), *earlier = earlier_places(before, board->flow);
    for (int node = 0; node < board->box_count; node++) {
        board->boxes[node] = (lathe_box){.width = (int)sizes[node], .height = 1};
        sizes[node] = rows ? sizes[node] : 1;
    }
    int down = (board->height + 1) / 2, across = (int)fmax((board->width + 3) / (mean + 3.5), 1);
    lathe_layers_request request = {.node_count = board->box_count,
                                    .sizes = sizes,
                                    .gap = rows ? lathe_clamp(board->width / 8, 3, 12)
                                                : lathe_clamp(board->height / 6, 1, 4),
                                    .lane = rows ? lathe_clamp(board->width / 20, 2, 4) : 1,
                                    .room = rows ? board->width : board->height,
                                    .most_layers = rows ? down : across,
                                    .most_abreast = rows ? across : down,
                                    .earlier = earlier};
    lathe_link *links = lathe_graph_links(&pane->scene, &request.link_count);
    request.links = links;
    lathe_layers layers = lathe_layers_arrange(&request);
    free(links);
    free(sizes);
    free(earlier);
    return layers;
}

static lathe_graph_diagram lay_out(const lathe_graph_pane *pane, lathe_heading flow,
                                   const lathe_board *before) {
    const lathe_graph_scene *scene = &pane->scene;
    size_t nodes = (size_t)scene->node_count;
    lathe_graph_diagram diagram = {.board = {pane->area.width, pane->area.height, flow,
                                             lathe_alloc(nodes, sizeof(lathe_box)),
                                             .box_count = scene->node_count}};
    lathe_board *board = &diagram.board;
    lathe_layers layers = arrange(pane, board, before);
    diagram.layer = lathe_duplicate(layers.layer, nodes, sizeof(int));
    diagram.strain = strain_of(&diagram, scene);
    if (!(flow == LATHE_SOUTH ? place_in_rows : place_in_columns)(board, &layers) ||
        !boxes_are_apart(board)) {
        free(board->boxes);
        board->boxes = NULL;
    }
    lathe_layers_free(&layers);
    wire_up(&diagram, scene, false);
    return diagram;
}

/* Tries layers as rows and as columns. Moving nodes must gain a fifth, and turning the whole
 * picture more. */
static void lay_out_again(lathe_graph_diagram *diagram, const lathe_graph_pane *pane) {
    const lathe_board *before = &diagram->board;
    lathe_graph_diagram tries[] = {lay_out(pane, LATHE_SOUTH, before),
                                   lay_out(pane, LATHE_EAST, before)};
    double costs[2], held = clutter(diagram, &pane->scene);
    for (int i = 0; i < 2; i++)
        costs[i] = clutter(&tries[i], &pane->scene) *
                   (before->boxes && before->flow != tries[i].board.flow ? 1.8 : 1.25);
    int best = costs[1] < costs[0];
    if (costs[best] < held || !before->boxes) {
        lathe_graph_diagram_free(diagram);
        *diagram = tries[best];
        /* A forming graph stays spread out, which leaves room for the edges to come. */
        if (!pane->scene.view->graph.forming)
            wire_up(diagram, &pane->scene, true);
    } else {
        lathe_graph_diagram_free(&tries[best]);
    }
    lathe_graph_diagram_free(&tries[!best]);
}

static lathe_digest names_of(const lathe_graph_scene *scene) {
    lathe_buffer names = {0};
    for (int node = 0; node < scene->node_count; node++)
        lathe_buffer_format(&names, "%s\n", lathe_graph_node(scene, (size_t)node)->name);
    lathe_digest digest = lathe_hash(lathe_buffer_text(&names), names.length);
    lathe_buffer_free(&names);
    return digest;
}

bool lathe_graph_diagram_fit(lathe_graph_diagram *diagram, const lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    const lathe_board *board = &diagram->board;
    bool forming = scene->view->graph.forming, just_formed = diagram->forming && !forming;
    lathe_digest names = names_of(scene);
    if (board->width != pane->area.width || board->height != pane->area.height ||
        board->box_count != scene->node_count || !lathe_same(diagram->names.hex, names.hex))
        lathe_graph_diagram_free(diagram);
    if (!diagram->layer || just_formed || !has_wires_of(board, scene)) {
        wire_up(diagram, scene, false);
        bool strained = !board->boxes || board->lost ||
                        strain_of(diagram, scene) > diagram->strain + 1 + scene->found / 6;
        diagram->complaints = strained ? diagram->complaints + 1 : 0;
        if (!board->boxes || just_formed || diagram->complaints > (forming ? PATIENCE : 0))
            lay_out_again(diagram, pane);
    }
    diagram->forming = forming;
    diagram->names = names;
    /* A tangle in the middle of training passes, and is better seen than swapped for a list. */
    return board->boxes && (forming || (board->lost <= scene->edge_count / 10 &&
                                        board->crossings <= 8 + scene->edge_count / 3 &&
                                        diagram->strain <= 1 + scene->found / 3));
}

/* Drawing. */

/* The middle cell that no other wire crosses, straight if one is; `count` if there is none. */
static size_t badge_place(const lathe_wire *wire) {
    size_t best = wire->count;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < wire->count; i++) {
        double away = fabs(2.0 * (double)i + 1 - (double)wire->count) +
                      (wire->cells[i].in == wire->cells[i].out ? 0 : 1000);
        if (!wire->cells[i].crossed && away < least)
            best = i, least = away;
    }
    return best;
}

static void draw_wire(lathe_graph_pane *pane, const lathe_view_edge *edge) {
    const lathe_board *board = &pane->memory->diagram.board;
    const lathe_graph_look *look = &pane->scene.look;
    lathe_wire key = {.from = (int)edge->from, .to = (int)edge->to};
    const lathe_wire *wire =
        bsearch(&key, board->wires, (size_t)board->wire_count, sizeof key, by_ends);
    bool lit = lathe_graph_is_lit(&pane->scene, edge), dimmed = look->has_node && !lit;
    size_t badge = lathe_graph_badge(edge->verdict) ? badge_place(wire) : wire->count;
    for (size_t i = 0; i < wire->count; i++) {
        lathe_wire_cell at = wire->cells[i];
        bool head = i + 1 == wire->count && !pane->scene.view->graph.undirected;
        lathe_cell cell = {head         ? lathe_graph_arrow(pane, edge, at.out)
                           : i == badge ? lathe_graph_badge(edge->verdict)
                                        : lathe_graph_line(pane, edge, at.in, at.out),
                           (uint8_t)(dimmed ? LATHE_INK_FAINT : lathe_graph_ink(edge)),
                           dimmed              ? LATHE_DIM
                           : lit || i == badge ? LATHE_BOLD
                                               : 0};
        if (lit && look->has_edge && edge->verdict == LATHE_EDGE_MISSED)
            cell.ink = LATHE_INK_PLAIN; /* its own is as faint as the others now are */
        if (lit && look->has_edge && (i + 1 == wire->count || !pane->cells->colour))
            cell.attributes |= LATHE_REVERSE;
        lathe_box box = {pane->area.x + at.x, pane->area.y + at.y, 1, 1};
        lathe_cells_put(pane->cells, box.x, box.y, cell);
        lathe_graph_add_spot(pane, box, edge->from, edge->to);
    }
}

static void draw_node(lathe_graph_pane *pane, int node) {
    const lathe_graph_look *look = &pane->scene.look;
    const char *name = lathe_graph_node(&pane->scene, (size_t)node)->name;
    lathe_box box = pane->memory->diagram.board.boxes[node];
    box.x += pane->area.x;
    box.y += pane->area.y;
    bool chosen = look->has_edge ? node == look->edge.from || node == look->edge.to
                                 : look->has_node && node == look->node;
    uint8_t ink = (uint8_t)lathe_graph_node_ink(pane, (size_t)node);
    uint8_t style = chosen && node == look->node ? LATHE_REVERSE : 0;
    const char *brackets =
        chosen ? "[]" : lathe_graph_brackets(lathe_graph_node(&pane->scene, (size_t)node)->group);
    int spare = lathe_clamp(box.width - 2 - lathe_cells_measure(pane->cells, name), 0, box.width);
    lathe_cells_fill(pane->cells, box, (lathe_cell){' ', ink, style});
    lathe_cells_put(pane->cells, box.x, box.y, (lathe_cell){brackets[0], ink, style});
    lathe_cells_text(pane->cells, box.x + 1 + spare / 2, box.y, box.width - 2, name, ink,
                     style | LATHE_BOLD);
    lathe_cells_put(pane->cells, box.x + box.width - 1, box.y,
                    (lathe_cell){brackets[1], ink, style});
    lathe_graph_add_spot(pane, box, (size_t)node, (size_t)node);
}

/* At a crossing the later wire passes over the earlier: the stronger, or the one that is lit. */
void lathe_graph_draw_diagram(lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    for (int lit = 0; lit <= 1; lit++)
        for (int i = scene->edge_count - 1; i >= 0; i--)
            if (lathe_graph_is_lit(scene, &scene->edges[i]) == lit)
                draw_wire(pane, &scene->edges[i]);
    for (int node = 0; node < scene->node_count; node++)
        draw_node(pane, node);
}
