/* The curves of a graph's edges in pixels. */
#include "plot/graph_picture.h"

enum { CURVE_STEPS = 32 };

/* The vertex that an edge goes to from one of its ends. */
static int next_vertex(const picture *p, int edge, int node) {
    lathe_link link = p->links[edge];
    int bends = lathe_layers_bends(&p->layers, link);
    if (!bends)
        return node == link.from ? link.to : link.from;
    return p->layers.first_bend[edge] + (node == link.from ? 0 : bends - 1);
}

int lathe_picture_side(const picture *p, int edge, int node) {
    return p->layers.layer[next_vertex(p, edge, node)] >= p->layers.layer[node] ? 1 : -1;
}

/* Edges share a side in the order of where they go, so that they do not cross there. */
place lathe_picture_port(const picture *p, int edge, int node) {
    int side = lathe_picture_side(p, edge, node), rank = 0, count = 0;
    double heading = p->layers.across[next_vertex(p, edge, node)];
    for (int other = 0; other < p->scene->edge_count; other++) {
        if ((p->links[other].from != node && p->links[other].to != node) ||
            lathe_picture_side(p, other, node) != side)
            continue;
        double its = p->layers.across[next_vertex(p, other, node)];
        rank += its < heading || (its == heading && other < edge);
        count++;
    }
    place port = lathe_picture_place(p, node);
    port.along += side * p->depths[node] / 2;
    port.across += (rank - (count - 1) / 2.0) * fmin((p->sizes[node] - 14) / count, 1.3 * PORT);
    return port;
}

typedef struct {
    place controls[4];
} curve;

/* A place on an edge, and how steeply the edge passes it. */
typedef struct {
    place at;
    double slope;
    double low, high; /* across: a curve that skips the stop must pass between these */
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
        *LATHE_PUSH(out->points, out->count) =
            lathe_picture_point(p, curve_at(&c, 1.0 * step / CURVE_STEPS));
}

/* Whether one curve can stand for a row of stops: it stays near them, and clear of the boxes. */
static bool is_safe(const picture *p, lathe_link link, const stop *first, const stop *last) {
    curve c = curve_between(*first, *last);
    const stop *next = first + 1;
    double forward = last->at.along - first->at.along;
    for (int step = 1; step < CURVE_STEPS; step++) {
        place at = curve_at(&c, 1.0 * step / CURVE_STEPS);
        for (; next < last && (next->at.along - at.along) * forward <= 0; next++)
            if (at.across < next->low || at.across > next->high)
                return false;
        for (int node = 0; node < p->scene->node_count; node++) {
            place box = lathe_picture_place(p, node);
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

/* Rounds the corners that a tight channel makes: the points are spaced evenly, and then each is
 * drawn to its neighbours again and again. Frees `line`. */
static path softened(path line, double spacing) {
    enum { PASSES = 24 };
    path even = {0};
    double due = 0;
    for (size_t i = 0; i + 1 < line.count; i++) {
        lathe_point a = line.points[i], b = line.points[i + 1];
        double length = hypot(b.x - a.x, b.y - a.y);
        while (due < length) {
            *LATHE_PUSH(even.points, even.count) =
                (lathe_point){a.x + (b.x - a.x) * due / length, a.y + (b.y - a.y) * due / length};
            due += spacing;
        }
        due -= length;
    }
    *LATHE_PUSH(even.points, even.count) = line.points[line.count - 1];
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t i = 2; i + 3 < even.count; i++) {
            lathe_point *at = &even.points[i];
            *at = (lathe_point){(at[-1].x + 2 * at->x + at[1].x) / 4,
                                (at[-1].y + 2 * at->y + at[1].y) / 4};
        }
    free(line.points);
    return even;
}

/* An edge strays from a bend only part of the way to the next, so that lanes keep their order. */
static stop stop_at(const picture *p, int bend) {
    place at = lathe_picture_place(p, bend);
    stop lane = {at, 0, at.across - p->leeway, at.across + p->leeway};
    for (int other = p->scene->node_count; other < p->layers.vertex_count; other++) {
        if (other == bend || p->layers.layer[other] != p->layers.layer[bend])
            continue;
        double limit = at.across + 0.35 * (lathe_picture_place(p, other).across - at.across);
        if (limit < at.across)
            lane.low = fmax(lane.low, limit);
        else
            lane.high = fmin(lane.high, limit);
    }
    return lane;
}

/* An edge may stop where its lane enters and leaves each layer. */
path lathe_picture_route(const picture *p, int edge, place start, place end) {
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
    double side = lathe_picture_side(p, edge, link.from);
    stop *stops = lathe_alloc((size_t)count, sizeof *stops);
    stops[0].at = start;
    stops[count - 1].at = end;
    for (int i = 1; i + 1 < count; i++) {
        int bend = p->layers.first_bend[edge] + (i - 1) / 2;
        stops[i] = stop_at(p, bend);
        stops[i].at.along += (i % 2 ? -side : side) * p->thickness[layer[bend]] * 0.4;
    }
    count = drop_stops(p, link, stops, count);
    for (int i = 0; i + 1 < count; i++) {
        if (i + 2 < count)
            tilt_stop(p, link, &stops[i + 1]);
        add_curve(p, &out, curve_between(stops[i], stops[i + 1]));
    }
    free(stops);
    return lathe_layers_bends(&p->layers, link) ? softened(out, 4 * p->scale) : out;
}
