#include "support/sample_graphs.h"

#include "base/random.h"

#include <math.h>

enum { RAF, MEK, PLC, PIP2, PIP3, ERK, AKT, PKA, PKC, P38, JNK };

lathe_view *sample_signalling(bool judged) {
    static const struct {
        size_t from, to;
        double weight, guess;
    } edges[] = {{RAF, MEK, 1.1, 1.1},     {MEK, ERK, 0.82, 0},      {PLC, PIP2, 0.7, 0.7},
                 {PLC, PKC, 0.4, 0.1},     {PIP2, PKC, 0.35, 0},     {PIP3, PLC, 0.5, 0},
                 {PIP3, PIP2, 0.6, 0.6},   {PIP3, AKT, 0.33, 0},     {ERK, AKT, 0.95, 0},
                 {PKA, RAF, -0.45, -0.45}, {PKA, MEK, -0.38, -0.38}, {PKA, ERK, 0.31, 0.31},
                 {PKA, AKT, 0.42, 0.2},    {PKA, P38, -0.5, -0.5},   {PKA, JNK, -0.36, -0.36},
                 {PKC, RAF, 0.55, 0},      {PKC, MEK, 0.48, 0.48},   {PKC, PKA, -0.62, 0},
                 {PKC, P38, 0.9, 0.9},     {PKC, JNK, 0.75, 0.75}};
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, "Causal graph");
    lathe_strings names = lathe_split("raf,mek,plc,pip2,pip3,erk,akt,pka,pkc,p38,jnk", ',');
    for (size_t i = 0; i < names.count; i++) {
        char *remark = lathe_format("%zu%% gaps", 7 + i);
        lathe_view_add_node(view, names.items[i], remark);
        free(remark);
    }
    lathe_strings_free(&names);
    view->graph.cut = 0.3;
    view->graph.has_truth = judged;
    for (size_t i = 0; i < LATHE_COUNT(edges); i++)
        lathe_view_add_edge(view, edges[i].from, edges[i].to,
                            judged ? edges[i].guess : edges[i].weight)
            ->in_truth = judged;
    if (judged) {
        lathe_view_add_edge(view, AKT, ERK, 0.8);
        lathe_view_add_edge(view, P38, JNK, 0.45);
        lathe_view_add_edge(view, MEK, AKT, -0.4);
        lathe_view_add_edge(view, JNK, PLC, 0)->forbidden = true;
    }
    return view;
}

lathe_view *sample_random_graph(size_t nodes, size_t edges, uint64_t seed) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, "Random graph");
    lathe_rng rng = lathe_rng_seeded(seed, "graph");
    for (size_t i = 0; i < nodes; i++) {
        char *name = lathe_format("gene%zu", i + 1);
        lathe_view_add_node(view, name, NULL);
        free(name);
    }
    for (size_t i = 0; i < edges; i++) {
        size_t a = (size_t)(lathe_rng_uniform(&rng) * (double)nodes);
        size_t b = (size_t)(lathe_rng_uniform(&rng) * (double)nodes);
        double weight = (0.4 + 1.5 * lathe_rng_uniform(&rng)) * (i % 3 ? 1 : -1);
        lathe_view_add_edge(view, a < b ? a : b, a < b ? b : a, weight);
    }
    view->graph.cut = 0.3;
    return view;
}

lathe_view *sample_awkward_graph(void) {
    static const char *const names[] = {
        "体温",
        "say \"hi\", twice",
        "\x1b[2J",
        "",
        "=1+1",
        "alone",
        "the concentration of something with a name that goes on and on"};
    static const double weights[] = {1, -2, INFINITY, 0.5, NAN};
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, "Awkward");
    lathe_strings_add(&view->graph.groups, "source");
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        lathe_view_add_node(view, names[i], i % 2 ? "a\tremark" : NULL);
    view->graph.nodes[0].group = 1;
    for (size_t i = 0; i < LATHE_COUNT(weights); i++)
        lathe_view_add_edge(view, i, (i + 1) % 4, weights[i]);
    lathe_view_add_edge(view, 1, 0, 0.3);
    lathe_view_add_edge(view, 2, 2, 1);
    lathe_view_add_edge(view, 0, 6, 1e-4);
    lathe_view_add_edge(view, 6, 4, 1.5);
    return view;
}
