/* A graph in cells: how edges look, which variant is shown, and the words around it. */
#include "plot/graph_pane.h"
#include "plot/kinds.h"
#include "plot/pane.h"
#include "run/selection.h"

enum {
    LIST_WIDTH = 23,
    LEAST_WITH_LIST = 74,
    /* Past these the layered drawing is too busy to read, and past twice these too slow. */
    READABLE_NODES = 32,
    READABLE_EDGES = 48,
};

int lathe_graph_ink(const lathe_view_edge *edge) {
    static const int inks[] = {LATHE_INK_SERIES,     LATHE_INK_GOOD,  LATHE_INK_WARNING,
                               LATHE_INK_SERIES + 3, LATHE_INK_FAINT, LATHE_INK_BAD};
    return inks[edge->verdict] + (edge->verdict == LATHE_EDGE_FOUND && edge->weight < 0);
}

char lathe_graph_badge(lathe_edge_verdict verdict) {
    return "\0\0remx"[verdict];
}

int32_t lathe_graph_line(const lathe_graph_pane *pane, const lathe_view_edge *edge,
                         lathe_heading in, lathe_heading out) {
    /* Level, upright, and the corners that open down-right, down-left, up-right and up-left. */
    static const uint16_t *const rich[] = {u"─│╭╮╰╯", u"━┃┏┓┗┛", u"┄┆╭╮╰╯"};
    static const char *const plain[] = {"-|..''", "=|..''", ".:..''"};
    int set = !lathe_edge_is_found(edge) ? 2 : lathe_graph_strength(&pane->scene, edge) >= 0.6;
    bool up = in == LATHE_SOUTH || out == LATHE_NORTH, left = in == LATHE_EAST || out == LATHE_WEST;
    int shape = in == out ? (int)in % 2 : 2 + 2 * up + left;
    return lathe_pane_glyph(pane->cells, rich[set][shape], plain[set][shape]);
}

int32_t lathe_graph_arrow(const lathe_graph_pane *pane, const lathe_view_edge *edge,
                          lathe_heading heading) {
    if (pane->scene.view->graph.undirected)
        return lathe_graph_line(pane, edge, heading, heading);
    if (lathe_edge_is_found(edge) && edge->weight < 0)
        return lathe_pane_glyph(pane->cells, u"▷▽◁△"[heading], 'o');
    return lathe_pane_glyph(pane->cells, u"▶▼◀▲"[heading], ">v<^"[heading]);
}

int lathe_graph_node_ink(const lathe_graph_pane *pane, size_t node) {
    size_t group = lathe_graph_node(&pane->scene, node)->group;
    return group ? lathe_series_ink(group + 1) : LATHE_INK_PLAIN;
}

const char *lathe_graph_brackets(size_t group) {
    static const char *const pairs[] = {"{}", "**", "##"};
    return group ? pairs[(group - 1) % LATHE_COUNT(pairs)] : "()";
}

void lathe_graph_add_spot(lathe_graph_pane *pane, lathe_box box, size_t from, size_t to) {
    box.x -= pane->area.x;
    box.y -= pane->area.y;
    *LATHE_PUSH(pane->memory->spots, pane->memory->spot_count) =
        (lathe_graph_spot){box, {(int)from, (int)to}};
}

void lathe_graph_forget(lathe_graph_memory *memory) {
    lathe_graph_diagram_free(&memory->diagram);
    lathe_graph_diagram_free(&memory->other);
    free(memory->spots);
    *memory = (lathe_graph_memory){0};
}

/* The top row: the cut, and the counts, which are also the key to the glyphs. */

static void add_count(lathe_pane_legend *legend, int ink, int count, const char *name) {
    char *text = lathe_format("%d %s", count, name);
    lathe_pane_legend_add(legend, 0, ink, text, NULL);
    free(text);
}

/* The badges of the verdicts are their initials. */
static void add_verdicts(const lathe_graph_pane *pane, lathe_pane_legend *legend) {
    const lathe_graph_scene *scene = &pane->scene;
    for (lathe_edge_verdict verdict = LATHE_EDGE_RIGHT; verdict <= LATHE_EDGE_MISSED; verdict++)
        if (scene->tally[verdict] || verdict == LATHE_EDGE_RIGHT)
            add_count(legend, lathe_graph_ink(&(lathe_view_edge){.verdict = verdict}),
                      scene->tally[verdict], lathe_edge_verdict_name(verdict));
}

static void draw_legend(const lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    const lathe_view_graph *graph = &scene->view->graph;
    lathe_pane_legend legend = {0};
    lathe_view_edge rising = {.weight = 1}, falling = {.weight = -1};
    if (!graph->has_truth)
        add_count(&legend, LATHE_INK_PLAIN, scene->found, scene->found == 1 ? "edge" : "edges");
    else
        add_verdicts(pane, &legend);
    if (scene->negative && !graph->has_truth && !graph->undirected)
        lathe_pane_legend_add(&legend, lathe_graph_arrow(pane, &rising, LATHE_EAST),
                              lathe_graph_ink(&rising), "raises", NULL);
    if (scene->negative && !graph->undirected && (!graph->has_truth || pane->cells->width > 52))
        lathe_pane_legend_add(&legend, lathe_graph_arrow(pane, &falling, LATHE_EAST),
                              graph->has_truth ? LATHE_INK_PLAIN : lathe_graph_ink(&falling),
                              "lowers", NULL);
    for (size_t i = 0; i < graph->groups.count; i++)
        lathe_pane_legend_add(&legend, lathe_graph_brackets(i + 1)[0], lathe_series_ink(i + 2),
                              graph->groups.items[i], NULL);
    lathe_pane_legend_draw(pane->cells, &legend, &(lathe_omissions){0}, 1);
}

/* The last row: the selection in words, or what the picture leaves out. */

static char *describe_edge(const lathe_graph_pane *pane, lathe_link ends) {
    const lathe_graph_scene *scene = &pane->scene;
    lathe_json *cursor = lathe_view_cursor(scene->view, ends.from, ends.to);
    const char *verdict = lathe_json_get_text(cursor, "verdict", "");
    double weight = lathe_json_get_number(cursor, "weight", 0);
    bool ascii = pane->cells->glyphs == LATHE_GLYPHS_ASCII;
    char *text = lathe_format("%s %s %s  %s%s%s", lathe_graph_node(scene, (size_t)ends.from)->name,
                              scene->view->graph.undirected ? "-"
                              : ascii                       ? "->"
                                                            : "→",
                              lathe_graph_node(scene, (size_t)ends.to)->name,
                              weight != 0 ? lathe_graph_weight(scene, weight).text : "",
                              weight != 0 ? " " : "",
                              lathe_same(verdict, "found")     ? ""
                              : !lathe_same(verdict, "absent") ? verdict
                              : weight != 0                    ? "under the cut"
                                                               : "no edge");
    lathe_json_free(cursor);
    return text;
}

static char *describe_node(const lathe_graph_scene *scene, int node) {
    const lathe_view_node *about = lathe_graph_node(scene, (size_t)node);
    int parents = 0, children = 0;
    for (int i = 0; i < scene->found; i++) {
        parents += (int)scene->edges[i].to == node;
        children += (int)scene->edges[i].from == node;
    }
    return lathe_format("%s: %d in, %d out%s%s", about->name, parents, children,
                        about->remark ? ", " : "", about->remark ? about->remark : "");
}

static void draw_status(const lathe_graph_pane *pane, bool crowded) {
    const lathe_graph_scene *scene = &pane->scene;
    const lathe_graph_look *look = &scene->look;
    lathe_cells *cells = pane->cells;
    int y = cells->height - 1, end = cells->width;
    int lost = pane->memory->shown == LATHE_GRAPH_LAYERS ? pane->memory->diagram.board.lost : 0;
    bool thinned = pane->memory->shown == LATHE_GRAPH_LAYERS && pane->memory->without_missed;
    char *cut = lathe_format("cut %s", lathe_format_short(scene->view->graph.cut, 3).text);
    char *warning = lathe_format("%d not drawn", lost);
    if (scene->view->graph.cut > 0)
        end -= 2 + lathe_pane_text_before(cells, end, y, end, cut, LATHE_INK_ACCENT);
    if (scene->tally[LATHE_EDGE_FORBIDDEN] && !look->has_node)
        end -= 2 + lathe_pane_text_before(cells, end, y, end, "x forbidden", LATHE_INK_BAD);
    if (lost)
        end -= 2 + lathe_pane_text_before(cells, end, y, end, warning, LATHE_INK_WARNING);
    char *text =
        look->has_edge && look->edge.from != look->edge.to ? describe_edge(pane, look->edge)
        : look->has_node                                   ? describe_node(scene, look->node)
        : thinned
            ? lathe_copy("missed edges hidden")
            : lathe_format("%d nodes%s", scene->node_count, crowded ? ", too many to draw" : "");
    lathe_cells_text(cells, 0, y, end, text, look->has_node ? LATHE_INK_PLAIN : LATHE_INK_FAINT,
                     look->has_node ? LATHE_BOLD : 0);
    free(text);
    free(warning);
    free(cut);
}

enum { CELLS_AN_EDGE = 50 }; /* with less room than this, missed edges drown the found ones */
enum { FEW_NODES = 12 };     /* so few are better drawn with crossings than listed */

static void show_missed(lathe_graph_memory *memory, bool shown) {
    if (memory->without_missed != shown)
        return;
    lathe_graph_diagram held = memory->diagram;
    memory->diagram = memory->other;
    memory->other = held;
    memory->without_missed = !shown;
}

/* The scene as a diagram takes it. It shares the pane's view, and the caller frees it. */
static lathe_graph_scene diagram_scene(const lathe_graph_pane *pane) {
    lathe_graph_scene scene = lathe_graph_scene_of(pane->scene.view, &pane->scene.look);
    int kept = scene.found;
    for (int i = scene.found; i < scene.edge_count; i++)
        if (!pane->memory->without_missed || scene.edges[i].verdict != LATHE_EDGE_MISSED)
            scene.edges[kept++] = scene.edges[i];
    scene.edge_count = kept;
    return scene;
}

static bool diagram_fits(const lathe_graph_pane *pane, bool with_missed) {
    show_missed(pane->memory, with_missed);
    lathe_graph_pane trial = *pane;
    trial.scene = diagram_scene(pane);
    bool fits = lathe_graph_diagram_fit(&pane->memory->diagram, &trial);
    lathe_graph_scene_free(&trial.scene);
    return fits;
}

static void draw_diagram(const lathe_graph_pane *pane) {
    lathe_graph_pane drawn = *pane;
    drawn.scene = diagram_scene(pane);
    lathe_graph_draw_diagram(&drawn);
    lathe_graph_scene_free(&drawn.scene);
}

static lathe_graph_variant choose_variant(lathe_graph_pane *pane) {
    const lathe_graph_scene *scene = &pane->scene;
    lathe_graph_variant wanted = scene->look.variant;
    if (wanted > LATHE_GRAPH_LAYERS)
        return wanted;
    int scope = wanted == LATHE_GRAPH_LAYERS ? 2 : 1;
    if (scene->node_count > scope * READABLE_NODES || scene->edge_count > scope * READABLE_EDGES)
        return LATHE_GRAPH_NEIGHBOURHOOD;
    /* What was found matters most, so the truth's other edges give way before the drawing does. */
    int missed = scene->tally[LATHE_EDGE_MISSED];
    bool roomy = wanted == LATHE_GRAPH_LAYERS ||
                 scene->edge_count * CELLS_AN_EDGE <= pane->area.width * pane->area.height;
    bool fits =
        ((roomy || !missed) && diagram_fits(pane, true)) || (missed && diagram_fits(pane, false));
    const lathe_board *board = &pane->memory->diagram.board;
    fits = fits || (scene->node_count <= FEW_NODES && board->boxes && !board->lost);
    return fits || (wanted == LATHE_GRAPH_LAYERS && board->boxes) ? LATHE_GRAPH_LAYERS
                                                                  : LATHE_GRAPH_NEIGHBOURHOOD;
}

static void draw_variant(lathe_graph_pane *pane) {
    if (pane->memory->shown == LATHE_GRAPH_LAYERS)
        draw_diagram(pane);
    else if (pane->memory->shown == LATHE_GRAPH_MATRIX)
        lathe_graph_draw_matrix(pane);
    else if (pane->scene.look.has_node)
        lathe_graph_draw_neighbourhood(pane);
    else
        lathe_graph_draw_edge_list(pane);
}

lathe_plot_layout lathe_graph_cells(lathe_cells *cells, const lathe_view *view,
                                    const lathe_plot_options *options) {
    const lathe_graph_look *look = &options->graph;
    if (!view->graph.node_count)
        return lathe_pane_message(cells, "no nodes yet");
    lathe_graph_memory own = {0};
    int words = cells->height >= 5;
    lathe_graph_pane pane = {cells, lathe_graph_scene_of(view, look),
                             look->memory ? look->memory : &own,
                             .area = {0, words, cells->width, cells->height - 2 * words}};
    /* The list's place is kept for it, so that selecting moves no node. */
    int list = look->with_list && cells->width >= LEAST_WITH_LIST ? LIST_WIDTH : 0;
    pane.area.width -= list;
    pane.memory->spot_count = 0;
    pane.memory->shown = choose_variant(&pane);
    if (pane.memory->shown != LATHE_GRAPH_LAYERS)
        pane.area.width = cells->width;
    else if (list)
        lathe_graph_draw_list(&pane,
                              (lathe_box){pane.area.width + 2, words, list - 2, pane.area.height});
    draw_variant(&pane);
    if (words) {
        draw_legend(&pane);
        draw_status(&pane, look->variant <= LATHE_GRAPH_LAYERS &&
                               pane.memory->shown != LATHE_GRAPH_LAYERS);
    }
    lathe_graph_scene_free(&pane.scene);
    lathe_graph_forget(&own);
    return (lathe_plot_layout){pane.area, .x_max = 1};
}

int lathe_graph_list(lathe_cells *cells, lathe_box box, const lathe_view *view,
                     const lathe_graph_look *look) {
    lathe_graph_memory own = {0};
    lathe_graph_pane pane = {cells, lathe_graph_scene_of(view, look), &own, box};
    int rows = lathe_graph_draw_list(&pane, box);
    lathe_graph_scene_free(&pane.scene);
    lathe_graph_forget(&own);
    return rows;
}
