/* otm.simulate: a table with gaps whose truth is known, or the user's table with cells hidden. */
#include "methods/otm/tasks.h"

#include "methods/otm/acyclic.h"
#include "methods/otm/data.h"
#include "methods/otm/graph_file.h"

#include <math.h>

static void report_truth(lathe_run *run, const lathe_otm_data *data) {
    size_t d = (size_t)data->d;
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, "The true graph");
    for (size_t j = 0; j < d; j++)
        lathe_view_add_node(view, data->names.items[j], NULL);
    for (size_t i = 0; i < d * d; i++)
        if (data->truth[i])
            lathe_view_add_edge(view, i / d, i % d, 1);
    lathe_result(run, "n_edges", (double)view->graph.edge_count);
    lathe_result_bool(run, "is_dag", lathe_otm_is_dag(data->d, data->truth));
    lathe_show(run, "truth", view);
    lathe_otm_write_pairs(&data->names, data->truth, lathe_artifact(run, "truth", "truth.csv"),
                          lathe_run_error(run));
}

static void report_gaps(lathe_run *run, const lathe_otm_data *data) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Gaps in each column");
    double whole = 0, rows = (double)data->rows;
    for (int64_t j = 0; j < data->d; j++) {
        double observed = lathe_otm_column_moments(data->rows, data->d, data->values + j).count;
        whole += observed == rows;
        lathe_view_add_bar(view, data->names.items[j], (rows - observed) / rows, NULL);
    }
    lathe_view_label(view, NULL, "share missing");
    lathe_show(run, "gaps", view);
    lathe_result(run, "missing_fraction", (double)data->n_missing / (rows * (double)data->d));
    lathe_result(run, "n_whole_columns", whole);
}

static void simulate(lathe_run *run) {
    lathe_otm_data data;
    if (lathe_otm_data_load(&data, run, 0, true)) {
        lathe_result(run, "n_rows", (double)data.rows);
        lathe_result(run, "n_vars", (double)data.d);
        if (data.truth)
            report_truth(run, &data);
        report_gaps(run, &data);
        lathe_otm_data_write(&data, true, NULL, lathe_artifact(run, "holes", "holes.csv"),
                             lathe_run_error(run));
        lathe_otm_data_write(&data, false, NULL, lathe_artifact(run, "complete", "complete.csv"),
                             lathe_run_error(run));
    }
    lathe_otm_data_free(&data);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_otm_check_source(config, error);
}

static lathe_json *settings_to_compare(const lathe_config *config,
                                       const lathe_json *results __attribute__((unused)),
                                       const lathe_json *artifacts) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "data", lathe_json_get_text(artifacts, "holes", NULL));
    lathe_json_set_text(settings, "complete", lathe_json_get_text(artifacts, "complete", NULL));
    lathe_json_set_text(settings, "truth", lathe_json_get_text(artifacts, "truth", NULL));
    lathe_json_set(settings, "columns", lathe_json_copy(lathe_json_get(config->values, "columns")));
    lathe_json_set(settings, "drop", lathe_json_copy(lathe_json_get(config->values, "drop")));
    if (!lathe_config_is(config, "sem", "linear"))
        lathe_json_set_text(settings, "model_type", "mlp");
    return settings;
}

const lathe_task lathe_otm_simulate_task = {
    .name = "otm.simulate",
    .summary = "make a table with gaps from a random causal graph, or hide cells in yours",
    .params = (const lathe_param *const[]){lathe_otm_table_params, lathe_otm_simulate_params,
                                           lathe_otm_out_params, NULL},
    .views = (const lathe_view_spec[]){{"truth", "The true graph", .overview = true},
                                       {"gaps", "Gaps in each column", .overview = true},
                                       {0}},
    .headline = "missing_fraction",
    .prepare = prepare,
    .run = simulate,
    .handoffs =
        (const lathe_handoff[]){{"otm.compare", "learn from these files", settings_to_compare},
                                {0}},
};
