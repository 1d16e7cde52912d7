/* A graph in pixels: boxes in layers, with a legend. It is laid out with layers as columns and as
 * rows, and the one that can be drawn larger wins. */
#include "base/escape.h"
#include "plot/graph_picture.h"

enum { MOST_NODES = 120, MOST_EDGES = 360 };
/* Styles. */

static lathe_stroke stroke_of(lathe_edge_verdict verdict, double weight, double width) {
    static const uint32_t hues[] = {0x0072b2, 0x009e73, 0xe69f00,
                                    0xb0478f, 0x98a1ab, LATHE_HUE_BAD};
    lathe_stroke stroke = {lathe_rgb(hues[verdict]), width, 0, 0};
    if (verdict == LATHE_EDGE_FOUND && weight < 0)
        stroke.colour = lathe_series_colour(1);
    return stroke;
}

/* Dashes tell verdicts apart in grey too. */
static lathe_stroke dashed(lathe_stroke stroke, lathe_edge_verdict verdict, double unit) {
    stroke.dash = verdict == LATHE_EDGE_EXTRA ? 12 * unit : verdict >= LATHE_EDGE_MISSED ? unit : 0;
    stroke.gap = stroke.dash > 0 ? stroke.width + 5 * unit : 0;
    return stroke;
}

static void draw_legend(lathe_figure *figure, const lathe_graph_scene *scene) {
    const lathe_view_graph *graph = &scene->view->graph;
    lathe_figure_key *keys =
        lathe_alloc(LATHE_EDGE_VERDICTS + 1 + graph->groups.count, sizeof *keys);
    lathe_strings names = {0};
    double unit = figure->unit;
    for (int sign = 1; sign >= -1 && scene->negative && !graph->has_truth; sign -= 2) {
        keys[names.count].stroke = stroke_of(LATHE_EDGE_FOUND, sign, 5 * unit);
        lathe_strings_add(&names, sign > 0 ? "raises" : "lowers");
    }
    for (lathe_edge_verdict verdict = LATHE_EDGE_RIGHT; verdict < LATHE_EDGE_VERDICTS; verdict++) {
        if (!scene->tally[verdict])
            continue;
        keys[names.count].stroke = dashed(stroke_of(verdict, 1, 4 * unit), verdict, unit);
        lathe_strings_take(&names, lathe_format("%s (%d)", lathe_edge_verdict_name(verdict),
                                                scene->tally[verdict]));
    }
    for (size_t i = 0; i < graph->groups.count; i++) {
        keys[names.count].stroke.colour = lathe_series_colour(i + 2);
        lathe_strings_add(&names, graph->groups.items[i]);
    }
    for (size_t i = 0; i < names.count; i++)
        keys[i].name = names.items[i];
    lathe_figure_legend(figure, keys, names.count);
    lathe_strings_free(&names);
    free(keys);
}

static void draw_footnote(lathe_figure *figure, const lathe_graph_scene *scene, bool lines) {
    const lathe_view *view = scene->view;
    lathe_buffer note = {0};
    lathe_buffer_format(&note, "%d edge%s", scene->found, scene->found == 1 ? "" : "s");
    if (view->graph.cut > 0)
        lathe_buffer_format(&note, " stronger than %s",
                            lathe_format_short(view->graph.cut, 3).text);
    bool weighted = false; /* a tree's edges are all 1 */
    for (size_t i = 0; i < view->graph.edge_count; i++)
        weighted |= view->graph.edges[i].weight != 1;
    if (lines && scene->found && weighted)
        lathe_buffer_format(&note, ". Thickness shows %s, up to %s",
                            view->value.label ? view->value.label : "the size of the weight",
                            lathe_format_short(scene->strongest, 3).text);
    if (lines && scene->negative && !view->graph.undirected)
        lathe_buffer_add(&note, ". A hollow head is a negative weight");
    lathe_buffer_char(&note, '.');
    lathe_figure_footnote(figure, note.data, LATHE_HUE_QUIET);
    lathe_buffer_free(&note);
}

/* The layout. */

static bool has_remarks(const lathe_graph_scene *scene) {
    return scene->node_count <= 30;
}

static lathe_strings name_lines(const lathe_view_node *node) {
    char *name = lathe_printable(node->name);
    lathe_strings lines =
        lathe_lettering_wrap((lathe_lettering){NAME, .bold = true, .room = LONGEST}, name, 2);
    free(name);
    return lines;
}

/* A box holds its words, and is broad enough for its edges to end side by side. */
static void measure_nodes(picture *p) {
    const lathe_graph_scene *scene = p->scene;
    for (size_t node = 0; node < (size_t)scene->node_count; node++) {
        const lathe_view_node *about = lathe_graph_node(scene, node);
        const char *remark = has_remarks(scene) ? about->remark : NULL;
        lathe_lettering name = {NAME, .bold = true, .room = LONGEST};
        lathe_lettering small = {REMARK, .room = LONGEST};
        lathe_strings lines = name_lines(about);
        double width = 32 + fmax(lathe_figure_widest(name, &lines, LONGEST),
                                 fmax(lathe_lettering_width(small, remark), 30));
        double height = (remark ? 78 : 56) + (lines.count > 1) * 1.2 * NAME;
        lathe_strings_free(&lines);
        int in = 0, out = 0;
        for (int i = 0; i < scene->edge_count; i++) {
            in += scene->edges[i].to == node;
            out += scene->edges[i].from == node;
        }
        p->depths[node] = p->columns ? width : height;
        p->sizes[node] = fmax(p->columns ? height : width, fmax(in * PORT, out * PORT / 2.0) + 14);
    }
}

static void fit(picture *p) {
    const lathe_layers *layers = &p->layers;
    lathe_rect area = p->figure->area;
    double along = p->columns ? area.width : area.height, solid = 0;
    double across = p->columns ? area.height : area.width;
    p->thickness = lathe_alloc((size_t)layers->layer_count, sizeof(double));
    p->middles = lathe_alloc((size_t)layers->layer_count, sizeof(double));
    for (int node = 0; node < p->scene->node_count; node++)
        p->thickness[layers->layer[node]] =
            fmax(p->thickness[layers->layer[node]], p->depths[node]);
    for (int layer = 0; layer < layers->layer_count; layer++)
        solid += p->thickness[layer];
    double channels = layers->layer_count - 0.5; /* the half is for links within the last layer */
    p->scale = fmin(fmin(along / (solid + CHANNEL * channels), across / (layers->breadth + GAP)),
                    1.3 * p->figure->unit);
    p->stretch = fmin(across / p->scale / (layers->breadth + GAP), 2);
    p->channel = fmin((along / p->scale - solid) / channels, 6 * CHANNEL);
    double at = -p->channel;
    for (int layer = 0; layer < layers->layer_count; layer++) {
        p->middles[layer] = at + p->channel + p->thickness[layer] / 2;
        at += p->channel + p->thickness[layer];
    }
    double before = (along - at * p->scale) / 2;
    double beside = (across - layers->breadth * p->stretch * p->scale) / 2;
    p->origin = (lathe_point){area.x + (p->columns ? before : beside),
                              area.y + (p->columns ? beside : before)};
}

static picture lay_out(lathe_figure *figure, const lathe_graph_scene *scene, bool columns) {
    size_t nodes = (size_t)scene->node_count;
    picture p = {figure, scene, columns, .depths = lathe_alloc(nodes, sizeof(double)),
                 .sizes = lathe_alloc(nodes, sizeof(double))};
    measure_nodes(&p);
    bool large = scene->node_count > 30;
    lathe_layers_request request = {.node_count = scene->node_count,
                                    .sizes = p.sizes,
                                    .gap = large ? GAP / 2 : GAP,
                                    .lane = large ? LANE / 2 : LANE,
                                    .room = INFINITY,
                                    .most_layers = scene->node_count,
                                    .most_abreast = (int)fmax(8, 1.5 * sqrt((double)nodes))};
    request.links = p.links = lathe_graph_links(scene, &request.link_count);
    p.layers = lathe_layers_arrange(&request);
    p.leeway = large ? LANE / 2 : 4 * LANE;
    fit(&p);
    return p;
}

static void free_picture(picture *p) {
    lathe_layers_free(&p->layers);
    free(p->links);
    free(p->depths);
    free(p->sizes);
    free(p->middles);
    free(p->thickness);
}

/* Edges. */

static void draw_head(const picture *p, place tip, double length, lathe_colour colour,
                      bool hollow) {
    for (int inner = 0; inner <= hollow; inner++) {
        double from = inner ? 0.33 : 0, to = inner ? 0.86 : 1, half = 0.46 * (to - from) * length;
        lathe_point corners[] = {
            lathe_picture_point(p, (place){tip.along + from * length, tip.across}),
            lathe_picture_point(p, (place){tip.along + to * length, tip.across - half}),
            lathe_picture_point(p, (place){tip.along + to * length, tip.across + half})};
        lathe_draw_polygon(&p->figure->canvas, corners, 3,
                           inner ? lathe_rgb(LATHE_HUE_PAPER) : colour);
    }
}

static void draw_edge(const picture *p, int index) {
    const lathe_view_edge *edge = &p->scene->edges[index];
    lathe_canvas *canvas = &p->figure->canvas;
    lathe_link link = p->links[index];
    double strength = lathe_graph_strength(p->scene, edge), width = 2.4 + 5.6 * strength;
    bool headed = !p->scene->view->graph.undirected;
    double head = headed ? lathe_picture_side(p, index, link.to) * (17 + 6 * strength) : 0;
    place tip = lathe_picture_port(p, index, link.to), end = {tip.along + head, tip.across};
    path line = lathe_picture_route(p, index, lathe_picture_port(p, index, link.from), end);
    lathe_stroke stroke = stroke_of(edge->verdict, edge->weight, fmax(width * p->scale, 1));
    /* A white margin lets it pass over what it crosses. */
    if (lathe_edge_is_found(edge) && line.count > 8)
        lathe_draw_path(canvas, line.points + 4, line.count - 8,
                        (lathe_stroke){lathe_rgb(LATHE_HUE_PAPER), (width + 4) * p->scale, 0, 0});
    lathe_draw_path(canvas, line.points, line.count, dashed(stroke, edge->verdict, p->scale));
    if (headed)
        draw_head(p, tip, head, stroke.colour, lathe_edge_is_found(edge) && edge->weight < 0);
    if (edge->forbidden) {
        lathe_point middle = line.points[line.count / 2];
        lathe_draw_marker(canvas, middle, LATHE_MARKER_DISC, 13 * p->scale,
                          lathe_rgb(LATHE_HUE_PAPER));
        lathe_draw_marker(canvas, middle, LATHE_MARKER_CROSS, 12 * p->scale, stroke.colour);
    }
    free(line.points);
}

/* Nodes. */

static void draw_rounded(lathe_canvas *canvas, lathe_point middle, lathe_point half, double radius,
                         lathe_colour colour) {
    enum { ARC = 8 };
    lathe_point outline[4 * ARC];
    for (int i = 0; i < 4 * ARC; i++) {
        int corner = i / ARC;
        double angle = M_PI_2 * (corner + (i % ARC) / (ARC - 1.0));
        outline[i] = (lathe_point){
            middle.x + (corner % 3 ? -1 : 1) * (half.x - radius) + radius * cos(angle),
            middle.y + (corner < 2 ? 1 : -1) * (half.y - radius) + radius * sin(angle)};
    }
    lathe_draw_polygon(canvas, outline, LATHE_COUNT(outline), colour);
}

static void draw_node(const picture *p, int node) {
    const lathe_view_node *about = lathe_graph_node(p->scene, (size_t)node);
    const char *remark = has_remarks(p->scene) ? about->remark : NULL;
    lathe_canvas *canvas = &p->figure->canvas;
    double scale = p->scale, rim = fmax(2 * scale, 1);
    double depth = p->depths[node] * scale / 2, size = p->sizes[node] * scale / 2;
    lathe_point at = lathe_picture_point(p, lathe_picture_place(p, node));
    lathe_point half = {p->columns ? depth : size, p->columns ? size : depth};
    lathe_point inner = {half.x - rim, half.y - rim};
    lathe_colour hue =
        about->group ? lathe_series_colour(about->group + 1) : lathe_rgb(LATHE_HUE_QUIET);
    draw_rounded(canvas, at, half, 12 * scale, hue);
    draw_rounded(canvas, at, inner, 10 * scale, lathe_rgb(LATHE_HUE_PAPER));
    draw_rounded(canvas, at, inner, 10 * scale, lathe_faded(hue, about->group ? 0.25 : 0.07));
    lathe_lettering type = {NAME * scale, lathe_rgb(LATHE_HUE_TEXT), .bold = true, .anchor = 0.5,
                            .room = LONGEST * scale};
    lathe_strings lines = name_lines(about);
    at.y -= ((remark ? 13 : 0) + (lines.count > 1) * 0.6 * NAME) * scale;
    for (size_t i = 0; i < lines.count; i++) {
        at.y += (i > 0) * 1.2 * type.size;
        lathe_draw_text(canvas, at, lines.items[i], type);
    }
    lathe_strings_free(&lines);
    type.size = REMARK * scale;
    type.colour = lathe_rgb(LATHE_HUE_QUIET);
    type.bold = false;
    lathe_draw_text(canvas, (lathe_point){at.x, at.y + 32 * scale}, remark, type);
}

static void draw_layers(lathe_figure *figure, const lathe_graph_scene *scene) {
    draw_legend(figure, scene);
    draw_footnote(figure, scene, true);
    picture both[] = {lay_out(figure, scene, true), lay_out(figure, scene, false)};
    const picture *p = &both[both[1].scale > 1.05 * both[0].scale];
    for (int edge = scene->edge_count - 1; edge >= 0; edge--)
        draw_edge(p, edge);
    for (int node = 0; node < scene->node_count; node++)
        draw_node(p, node);
    free_picture(&both[0]);
    free_picture(&both[1]);
}

void lathe_graph_pixels(lathe_figure *figure, const lathe_view *view,
                        const lathe_plot_options *options) {
    lathe_graph_scene scene = lathe_graph_scene_of(view, &options->graph);
    lathe_view *part = NULL;
    if (!scene.node_count) {
        lathe_figure_message(figure, "no nodes");
    } else if (scene.look.variant == LATHE_GRAPH_NEIGHBOURHOOD && scene.look.has_node) {
        part = lathe_graph_neighbourhood(&scene, scene.look.node);
        lathe_graph_pixels(figure, part, &(lathe_plot_options){0});
    } else if (scene.look.variant == LATHE_GRAPH_MATRIX || scene.node_count > MOST_NODES ||
               scene.edge_count > MOST_EDGES) {
        part = lathe_graph_matrix(&scene);
        draw_footnote(figure, &scene, false);
        lathe_heatmap_pixels(figure, part, &(lathe_plot_options){0});
    } else {
        draw_layers(figure, &scene);
    }
    lathe_view_free(part);
    lathe_graph_scene_free(&scene);
}
