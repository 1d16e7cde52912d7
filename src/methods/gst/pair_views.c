#include "methods/gst/pair.h"

#include "base/number.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

enum { EDGES_DRAWN = 12, CURVE_POINTS = 81 };

static int by_falling_weight(const void *left, const void *right) {
    const lathe_weighted_link *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight) : a->v - b->v;
}

/* The gaps by falling share, with `u` as the index of each and `v` as its edge. */
static lathe_weighted_link *rank_edges(const lathe_gst_pair *pair) {
    lathe_weighted_link *ranked = lathe_alloc((size_t)pair->gaps->count, sizeof *ranked);
    for (int32_t i = 0; i < pair->gaps->count; i++)
        ranked[i] = (lathe_weighted_link){i, pair->gaps->edge[i], pair->share[i]};
    qsort(ranked, (size_t)pair->gaps->count, sizeof *ranked, by_falling_weight);
    return ranked;
}

static const char *id_of(const lathe_gst_pair *pair, int side) {
    return pair->corpus.ids.words.items[pair->items[side]];
}

typedef struct {
    bool drawn;
    size_t index; /* in the view */
    double share;
    double mass[2]; /* its own, and that of the undrawn nodes below it */
} spot;

/* Draws the largest shares and the paths to them, while there is room. Returns their total. */
static double choose_spots(const lathe_gst_pair *pair, spot *spots) {
    const lathe_gst_tree *tree = pair->metric.trees;
    lathe_weighted_link *ranked = rank_edges(pair);
    double total = 0;
    spots[tree->root].drawn = true;
    for (int64_t i = 0, drawn = 0; i < pair->gaps->count; i++) {
        spots[ranked[i].v].share = ranked[i].weight;
        bool room = drawn < EDGES_DRAWN;
        for (int32_t v = ranked[i].v; room && !spots[v].drawn; v = tree->parent[v], drawn++)
            spots[v].drawn = true;
    }
    for (int64_t i = 0; i < pair->gaps->count; i++)
        total += spots[ranked[i].v].drawn ? ranked[i].weight : 0;
    free(ranked);
    for (int side = 0; side < 2; side++) {
        lathe_gst_measure measure = pair->corpus.measures[pair->items[side]];
        for (int64_t i = 0; i < measure.count; i++) {
            int32_t v = measure.atoms[i].place;
            while (!spots[v].drawn)
                v = tree->parent[v];
            spots[v].mass[side] += measure.atoms[i].mass;
        }
    }
    return total;
}

static size_t add_spot(lathe_view *view, const char *name, const spot *at) {
    char *remark = lathe_format("a %s%%, b %s%%", lathe_format_short(100 * at->mass[0], 2).text,
                                lathe_format_short(100 * at->mass[1], 2).text);
    size_t index = lathe_view_add_node(view, name, at->mass[0] + at->mass[1] > 0 ? remark : NULL);
    double excess = at->mass[0] - at->mass[1];
    view->graph.nodes[index].group = excess > 1e-14 ? 1 : excess < -1e-14 ? 2 : 0;
    free(remark);
    return index;
}

lathe_view *lathe_gst_tree_view(const lathe_gst_pair *pair) {
    const lathe_gst_tree *tree = pair->metric.trees;
    char *const *names = pair->corpus.nodes.words.items;
    char *title = lathe_format("tree: a is %s, b is %s", id_of(pair, 0), id_of(pair, 1));
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, title);
    free(title);
    view->graph.undirected = true;
    view->graph.cut = -1; /* an edge on which the two agree still holds the tree together */
    lathe_replace(&view->value.label, "share of the sum");
    view->graph.groups = lathe_split("more of a,more of b", ',');
    spot *spots = lathe_alloc((size_t)pair->corpus.network.nodes, sizeof *spots);
    double total = choose_spots(pair, spots);
    for (int32_t i = 0; i < tree->reached; i++) {
        int32_t v = tree->order[i];
        if (!spots[v].drawn)
            continue;
        spots[v].index = add_spot(view, names[v], &spots[v]);
        if (v != tree->root)
            lathe_view_add_edge(view, spots[tree->parent[v]].index, spots[v].index, spots[v].share);
    }
    view->caption = !pair->gaps->count ? lathe_copy("The two measures are the same.")
                    : total > 1 - 1e-9
                        ? lathe_copy("Each edge weighs its share of the sum of w Phi(k h).")
                        : lathe_format("These edges hold %.0f%% of the sum of w Phi(k h). A node "
                                       "includes the mass of what is left out below it.",
                                       floor(100 * total));
    free(spots);
    return view;
}

lathe_view *lathe_gst_objective_view(const lathe_gst_pair *pair) {
    const lathe_gst_phi *phi = &pair->metric.phi;
    lathe_gst_optimum best = pair->optimum;
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "F(k)");
    lathe_view_label(view, "k", "F(k)");
    view->x.log = true;
    /* F is above 1 / k, so it has tripled by the left end. The right end is where it has too. */
    double scale = best.distance > 0 ? best.distance : 1, low = 1 / (3 * scale);
    bool has_valley = best.k * scale < 1e9;
    double reach = has_valley ? log(30) : log(300), from = has_valley ? best.k : low;
    for (int i = 0; has_valley && i < 100; i++, reach *= 0.9)
        if (lathe_gst_objective(phi, pair->gaps, from * exp(reach)) <= 3 * scale)
            break;
    lathe_series *curve = lathe_view_add_series(view, "F", LATHE_STYLE_LINE);
    for (int i = 0; i < CURVE_POINTS; i++) {
        double k = low * pow(from * exp(reach) / low, (double)i / (CURVE_POINTS - 1));
        lathe_series_add(curve, k, lathe_gst_objective(phi, pair->gaps, k));
    }
    lathe_view_mark(view, has_valley ? LATHE_MARK_POINT : LATHE_MARK_Y_RULE,
                    has_valley ? best.k : 0, best.distance,
                    lathe_format_short(best.distance, 4).text);
    view->caption = lathe_format("The distance%s is the %s of F(k) = (1 + sum w Phi(k h)) / k.",
                                 pair->metric.roots > 1 ? " for the first root" : "",
                                 has_valley ? "minimum" : "limit");
    return view;
}

lathe_view *lathe_gst_edge_table(const lathe_gst_pair *pair, int64_t most) {
    const lathe_gst_gaps *gaps = pair->gaps;
    char *const *names = pair->corpus.nodes.words.items;
    lathe_view *view = lathe_table_view("edges by share", "edge,w,h,share");
    const char *key = "w is an edge's length, and h the difference in mass below it.";
    view->caption = gaps->count > most ? lathe_format("%s The largest %" PRId64 " of %" PRId64 ".",
                                                      key, most, gaps->count)
                                       : lathe_copy(key);
    lathe_weighted_link *ranked = rank_edges(pair);
    for (int64_t i = 0; i < gaps->count && i < most; i++) {
        int32_t v = ranked[i].v;
        char *edge = lathe_format("%s -> %s", names[pair->metric.trees->parent[v]], names[v]);
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(edge));
        lathe_json_push(row, lathe_json_number(gaps->w[ranked[i].u]));
        lathe_json_push(row, lathe_json_number(gaps->h[ranked[i].u]));
        lathe_json_push(row, lathe_json_number(ranked[i].weight));
        free(edge);
    }
    free(ranked);
    return view;
}
