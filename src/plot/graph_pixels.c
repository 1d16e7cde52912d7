/* A graph in pixels: boxes in layers, and smooth edges through the layout's bends.
 *
 * The picture is worked out at its natural size, in "along" (from layer to layer) and "across"
 * coordinates, both with layers as columns and as rows. The one that can be drawn larger wins. */
#include "plot/figure.h"
#include "plot/graph.h"

enum { MOST_NODES = 120, MOST_EDGES = 360, CURVE_STEPS = 32 };
/* Natural lengths. */
enum { NAME = 30, REMARK = 19, LONGEST = 330, PORT = 21, GAP = 34, LANE = 26, CHANNEL = 76 };

typedef struct {
    double along, across;
} place;

typedef struct {
    lathe_figure *figure;
    const lathe_graph_scene *scene;
    bool columns;
    lathe_layers layers;
    lathe_link *links;
    double *depths, *sizes; /* by node: along and across */
    double *middles;        /* by layer: along */
    double *thickness;      /* by layer: of its deepest node */
    double channel;         /* between layers */
    double scale, stretch;  /* pixels a natural length, and how much more across */
    double leeway;          /* how far an edge may stray from its bends */
    lathe_point origin;
} picture;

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
        keys[names.count].stroke.colour = lathe_series_colour(i + 1);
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
    if (lines && scene->found)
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

/* A box holds its words, and is broad enough for its edges to end side by side. */
static void measure_nodes(picture *p) {
    const lathe_graph_scene *scene = p->scene;
    for (size_t node = 0; node < (size_t)scene->node_count; node++) {
        const lathe_view_node *about = lathe_graph_node(scene, node);
        const char *remark = has_remarks(scene) ? about->remark : NULL;
        lathe_lettering name = {NAME, .bold = true, .room = LONGEST};
        lathe_lettering small = {REMARK, .room = LONGEST};
        double width = 32 + fmax(lathe_lettering_width(name, about->name),
                                 fmax(lathe_lettering_width(small, remark), 30));
        double height = remark ? 78 : 56;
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
    p->stretch = fmin(across / p->scale / (layers->breadth + GAP), 1.7);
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

static place place_of(const picture *p, int vertex) {
    return (place){p->middles[p->layers.layer[vertex]], p->layers.across[vertex] * p->stretch};
}

static lathe_point point_at(const picture *p, place at) {
    return (lathe_point){p->origin.x + p->scale * (p->columns ? at.along : at.across),
                         p->origin.y + p->scale * (p->columns ? at.across : at.along)};
}

/* Edges. */

/* The vertex that an edge goes to from one of its ends. */
static int next_vertex(const picture *p, int edge, int node) {
    lathe_link link = p->links[edge];
    int bends = lathe_layers_bends(&p->layers, link);
    if (!bends)
        return node == link.from ? link.to : link.from;
    return p->layers.first_bend[edge] + (node == link.from ? 0 : bends - 1);
}

/* 1 if the edge uses the side of the node that faces the next layer, else -1. */
static int side_of(const picture *p, int edge, int node) {
    return p->layers.layer[next_vertex(p, edge, node)] >= p->layers.layer[node] ? 1 : -1;
}

/* Edges share a side in the order of where they go, so that they do not cross there. */
static place port_of(const picture *p, int edge, int node) {
    int side = side_of(p, edge, node), rank = 0, count = 0;
    double heading = p->layers.across[next_vertex(p, edge, node)];
    for (int other = 0; other < p->scene->edge_count; other++) {
        if ((p->links[other].from != node && p->links[other].to != node) ||
            side_of(p, other, node) != side)
            continue;
        double its = p->layers.across[next_vertex(p, other, node)];
        rank += its < heading || (its == heading && other < edge);
        count++;
    }
    place port = place_of(p, node);
    port.along += side * p->depths[node] / 2;
    port.across += (rank - (count - 1) / 2.0) * fmin((p->sizes[node] - 14) / count, 1.3 * PORT);
    return port;
}

typedef struct {
    lathe_point *points;
    size_t count;
} path;

typedef struct {
    place controls[4];
} curve;

/* A place on an edge, and how steeply the edge passes it. */
typedef struct {
    place at;
    double slope;
} stop;

static curve curve_between(stop a, stop b) {
    double reach = (b.at.along - a.at.along) / (a.slope == 0 && b.slope == 0 ? 2 : 2.5);
    return (curve){{a.at,
                    {a.at.along + reach, a.at.across + reach * a.slope},
                    {b.at.along - reach, b.at.across - reach * b.slope},
                    b.at}};
}

static place curve_at(const curve *c, double t) {
    double u = 1 - t, weights[] = {u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t};
    place at = {0};
    for (int i = 0; i < 4; i++) {
        at.along += weights[i] * c->controls[i].along;
        at.across += weights[i] * c->controls[i].across;
    }
    return at;
}

static void add_curve(const picture *p, path *out, curve c) {
    for (int step = 0; step <= CURVE_STEPS; step++)
        *LATHE_PUSH(out->points, out->count) = point_at(p, curve_at(&c, 1.0 * step / CURVE_STEPS));
}

/* Whether one curve can stand for a row of stops: it stays near them, and clear of the boxes. */
static bool is_safe(const picture *p, lathe_link link, const stop *first, const stop *last) {
    curve c = curve_between(*first, *last);
    const stop *next = first + 1;
    double forward = last->at.along - first->at.along;
    for (int step = 1; step < CURVE_STEPS; step++) {
        place at = curve_at(&c, 1.0 * step / CURVE_STEPS);
        for (; next < last && (next->at.along - at.along) * forward <= 0; next++)
            if (fabs(next->at.across - at.across) > p->leeway)
                return false;
        for (int node = 0; node < p->scene->node_count; node++) {
            place box = place_of(p, node);
            if (node != link.from && node != link.to &&
                fabs(at.along - box.along) < p->depths[node] / 2 + LANE / 2.0 &&
                fabs(at.across - box.across) < p->sizes[node] / 2 + LANE / 2.0)
                return false;
        }
    }
    return true;
}

static double slope_of(const stop *a, const stop *b) {
    return (b->at.across - a->at.across) / (b->at.along - a->at.along);
}

/* Keeps the stops between which safe curves bend least in all, and returns how many they are. */
static int drop_stops(const picture *p, lathe_link link, stop *stops, int count) {
    double *bending = lathe_alloc((size_t)count, sizeof *bending);
    int *next = lathe_alloc((size_t)count, sizeof *next), kept = 0;
    for (int i = count - 2; i >= 0; i--) {
        bending[i] = INFINITY;
        for (int j = i + 1; j < count; j++) {
            double slope = slope_of(&stops[i], &stops[j]);
            double total = bending[j] + slope * slope / fabs(stops[j].at.along - stops[i].at.along);
            if (j == i + 1 || (total <= bending[i] && is_safe(p, link, stops + i, stops + j)))
                bending[i] = total, next[i] = j;
        }
    }
    for (int i = 0; i < count; i = i + 1 < count ? next[i] : count)
        stops[kept++] = stops[i];
    free(bending);
    free(next);
    return kept;
}

/* On a steady rise or fall an edge does not level out at a stop, unless a box is in the way. The
 * harmonic mean of the slopes on both sides never overshoots. */
static void tilt_stop(const picture *p, lathe_link link, stop *at) {
    double before = slope_of(at - 1, at), after = slope_of(at, at + 1);
    at->slope = before * after > 0 ? 2.5 * before * after / (before + after) : 0;
    if (!is_safe(p, link, at - 1, at) || !is_safe(p, link, at, at + 1))
        at->slope = 0;
}

/* An edge may stop where its lane enters and leaves each layer. */
static path route(const picture *p, int edge, place start, place end) {
    lathe_link link = p->links[edge];
    const int *layer = p->layers.layer;
    path out = {0};
    if (layer[link.from] == layer[link.to]) {
        double far =
            p->middles[layer[link.to]] + p->thickness[layer[link.to]] / 2 + p->channel * 0.6;
        add_curve(p, &out, (curve){{start, {far, start.across}, {far, end.across}, end}});
        return out;
    }
    int count = 2 * lathe_layers_bends(&p->layers, link) + 2;
    double side = side_of(p, edge, link.from);
    stop *stops = lathe_alloc((size_t)count, sizeof *stops);
    stops[0].at = start;
    stops[count - 1].at = end;
    for (int i = 1; i + 1 < count; i++) {
        int bend = p->layers.first_bend[edge] + (i - 1) / 2;
        stops[i].at = place_of(p, bend);
        stops[i].at.along += (i % 2 ? -side : side) * p->thickness[layer[bend]] * 0.4;
    }
    count = drop_stops(p, link, stops, count);
    for (int i = 0; i + 1 < count; i++) {
        if (i + 2 < count)
            tilt_stop(p, link, &stops[i + 1]);
        add_curve(p, &out, curve_between(stops[i], stops[i + 1]));
    }
    free(stops);
    return out;
}

static void draw_head(const picture *p, place tip, double length, lathe_colour colour,
                      bool hollow) {
    for (int inner = 0; inner <= hollow; inner++) {
        double from = inner ? 0.33 : 0, to = inner ? 0.86 : 1, half = 0.46 * (to - from) * length;
        lathe_point corners[] = {point_at(p, (place){tip.along + from * length, tip.across}),
                                 point_at(p, (place){tip.along + to * length, tip.across - half}),
                                 point_at(p, (place){tip.along + to * length, tip.across + half})};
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
    double head = headed ? side_of(p, index, link.to) * (17 + 6 * strength) : 0;
    place tip = port_of(p, index, link.to), end = {tip.along + head, tip.across};
    path line = route(p, index, port_of(p, index, link.from), end);
    lathe_stroke stroke = stroke_of(edge->verdict, edge->weight, fmax(width * p->scale, 1));
    /* A white margin lets it pass over what it crosses. */
    if (lathe_edge_is_found(edge))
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
    lathe_point at = point_at(p, place_of(p, node));
    lathe_point half = {p->columns ? depth : size, p->columns ? size : depth};
    lathe_point inner = {half.x - rim, half.y - rim};
    lathe_colour hue =
        about->group ? lathe_series_colour(about->group) : lathe_rgb(LATHE_HUE_QUIET);
    draw_rounded(canvas, at, half, 12 * scale, hue);
    draw_rounded(canvas, at, inner, 10 * scale, lathe_rgb(LATHE_HUE_PAPER));
    draw_rounded(canvas, at, inner, 10 * scale, lathe_faded(hue, about->group ? 0.25 : 0.07));
    lathe_lettering type = {NAME * scale, lathe_rgb(LATHE_HUE_TEXT), .bold = true, .anchor = 0.5,
                            .room = LONGEST * scale};
    lathe_draw_text(canvas, (lathe_point){at.x, at.y - (remark ? 13 * scale : 0)}, about->name,
                    type);
    type.size = REMARK * scale;
    type.colour = lathe_rgb(LATHE_HUE_QUIET);
    type.bold = false;
    lathe_draw_text(canvas, (lathe_point){at.x, at.y + 19 * scale}, remark, type);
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
