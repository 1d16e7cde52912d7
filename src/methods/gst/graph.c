/* gst.graph: the graph and measures that points make, saved as inputs for the other tasks. */
#include "methods/gst/tasks.h"
#include "run/reporting.h"

static void save_edges(lathe_run *run, const lathe_gst_corpus *corpus) {
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "edges", "u,v,weight"))
        return;
    for (size_t i = 0; i < corpus->link_count; i++) {
        lathe_csv_text(&csv, corpus->nodes.words.items[corpus->links[i].u]);
        lathe_csv_text(&csv, corpus->nodes.words.items[corpus->links[i].v]);
        lathe_csv_number(&csv, corpus->links[i].weight);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void save_nodes(lathe_run *run, const lathe_gst_corpus *corpus) {
    size_t width = corpus->axes.count;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "nodes", NULL))
        return;
    lathe_csv_text(&csv, "node");
    for (size_t axis = 0; axis < width; axis++)
        lathe_csv_text(&csv, corpus->axes.items[axis]);
    for (size_t node = 0; node < corpus->nodes.words.count; node++) {
        lathe_csv_end_row(&csv);
        lathe_csv_text(&csv, corpus->nodes.words.items[node]);
        for (size_t axis = 0; axis < width; axis++)
            lathe_csv_number(&csv, corpus->positions[node * width + axis]);
    }
    lathe_report_close(run, &csv);
}

static void save_measures(lathe_run *run, const lathe_gst_corpus *corpus) {
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "measures", "id,node,mass"))
        return;
    for (size_t i = 0; i < corpus->atom_count; i++) {
        lathe_csv_text(&csv, corpus->ids.words.items[corpus->atoms[i].item]);
        lathe_csv_text(&csv, corpus->nodes.words.items[corpus->atoms[i].place]);
        lathe_csv_number(&csv, corpus->atoms[i].mass);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void save_labels(lathe_run *run, const lathe_gst_corpus *corpus) {
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "labels", "id,label"))
        return;
    for (int64_t item = 0; item < corpus->count; item++) {
        lathe_csv_text(&csv, corpus->ids.words.items[item]);
        lathe_csv_text(&csv, corpus->labels.items[item]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void show_nodes(lathe_run *run, const lathe_gst_corpus *corpus) {
    size_t width = corpus->axes.count;
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "nodes");
    lathe_view_label(view, corpus->axes.items[0], width > 1 ? corpus->axes.items[1] : NULL);
    if (width > 2)
        view->caption = lathe_format("The first two of %zu coordinates.", width);
    lathe_series *nodes = lathe_view_add_series(view, "nodes", LATHE_STYLE_POINTS);
    for (size_t node = 0; node < corpus->nodes.words.count; node++)
        lathe_series_add(nodes, corpus->positions[node * width],
                         width > 1 ? corpus->positions[node * width + 1] : 0);
    lathe_view_mark(view, LATHE_MARK_POINT, nodes->x[0], nodes->y[0], "root");
    lathe_show(run, "nodes", view);
}

static void show_radius(lathe_run *run, const lathe_gst_corpus *corpus) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "radius by nodes");
    lathe_view_label(view, "nodes", "radius");
    view->x.log = true;
    view->caption = lathe_copy("No point lies farther than this from its cluster's centre.");
    lathe_series *radius = lathe_view_add_series(view, "radius", LATHE_STYLE_LINE);
    for (int32_t i = 0; i < corpus->network.nodes; i++)
        lathe_series_add(radius, i + 1, corpus->radii[i]);
    lathe_show(run, "radius", view);
}

static void run_graph(lathe_run *run) {
    lathe_gst_corpus corpus = {0};
    if (lathe_gst_load_for_run(run, &corpus)) {
        show_nodes(run, &corpus);
        if (corpus.radii)
            show_radius(run, &corpus);
        save_edges(run, &corpus);
        save_nodes(run, &corpus);
        save_measures(run, &corpus);
        save_labels(run, &corpus);
    }
    lathe_gst_corpus_free(&corpus);
}

static lathe_json *use_files(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results;
    if (!lathe_json_get(artifacts, "labels")) /* the last to be written */
        return lathe_gst_carry_over(config, &lathe_gst_pairwise_task);
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "graph", lathe_json_get_text(artifacts, "edges", NULL));
    lathe_json_set_text(settings, "measures", lathe_json_get_text(artifacts, "measures", NULL));
    lathe_json_set_text(settings, "labels", lathe_json_get_text(artifacts, "labels", NULL));
    return settings;
}

const lathe_task lathe_gst_graph_task = {
    .name = "gst.graph",
    .summary = "a graph and measures from documents, points or persistence diagrams",
    .params = (const lathe_param *const[]){lathe_gst_data_params, lathe_gst_out_params, NULL},
    .views = (const lathe_view_spec[]){{"nodes", "nodes", .overview = true},
                                       {"radius", "radius by nodes", .overview = true},
                                       {0}},
    .headline = "radius",
    .prepare = lathe_gst_prepare,
    .run = run_graph,
    .handoffs = (const lathe_handoff[]){{"gst.pairwise", "compare all pairs", use_files},
                                        {"gst.classify", "classify on this graph", use_files},
                                        {0}},
};
