/* The results and files of otm.learn and otm.compare. */
#include "methods/otm/study.h"

#include "methods/otm/graph_file.h"
#include "run/graph_export.h"
#include "run/reporting.h"

#include <math.h>

void lathe_otm_report_data(const lathe_otm_study *study) {
    lathe_run *run = study->run;
    const lathe_otm_data *data = study->data;
    double constant = 0;
    for (int64_t j = 0; j < data->d; j++)
        constant += data->moments[j].deviation == 0;
    lathe_result(run, "n_rows", (double)data->rows);
    lathe_result(run, "n_vars", (double)data->d);
    lathe_result(run, "n_missing", (double)data->n_missing);
    lathe_result(run, "n_constant", constant);
    if (data->truth && !lathe_otm_is_dag(data->d, data->truth))
        lathe_warn(run, "the truth has a cycle, so no DAG can match it exactly");
    if (lathe_config_has(study->config, "data"))
        lathe_warn(run, "directions are hypotheses that depend on the columns' units; rule out "
                        "those that cannot be right with forbid or forbid_edges");
}

static const double *cut(const lathe_otm_study *study, const double *weights) {
    lathe_otm_graph_of(study, weights, lathe_config_number(study->config, "threshold"),
                       study->graph);
    return study->graph;
}

/* The share of the finished refits that have each edge, or NULL if there are none. */
static double *frequencies_of(const lathe_otm_study *study, const lathe_otm_outcome *refits,
                              int64_t count) {
    int64_t size = study->data->d * study->data->d, done = 0;
    double *shares = count ? lathe_otm_numbers(study->context, size) : NULL;
    for (; shares && done < count && refits[done].weights; done++) {
        const double *graph = cut(study, refits[done].weights);
        for (int64_t i = 0; i < size; i++)
            shares[i] += graph[i] != 0;
    }
    for (int64_t i = 0; done && i < size; i++)
        shares[i] /= (double)done;
    if (count)
        lathe_result(study->run, "n_refits", (double)done);
    return done ? shares : NULL;
}

static void show_frequencies(const lathe_otm_study *study, const double *graph,
                             const double *shares) {
    int64_t d = study->data->d;
    char **names = study->data->names.items;
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "How often each edge comes back");
    for (int64_t i = 0; i < d * d; i++)
        if (graph[i] != 0 || shares[i] >= 0.25) {
            char *edge = lathe_format("%s -> %s", names[i / d], names[i % d]);
            lathe_view_add_bar(view, edge, shares[i], graph[i] != 0 ? NULL : "not in the graph");
            free(edge);
        }
    lathe_view_label(view, NULL, "share of refits on resampled rows");
    view->y.min = 0;
    view->y.max = 1;
    lathe_show(study->run, "frequencies", view);
}

static void report_table(const lathe_otm_study *study) {
    const lathe_otm_data *data = study->data;
    double changed = 0;
    for (int64_t i = 0; i < data->rows * data->d; i++) {
        changed += !isnan(data->x[i]) && study->filled[i] != data->x[i];
        if (!isfinite(study->filled[i])) {
            lathe_fail(&study->context->error, LATHE_FAILED,
                       "the imputer diverged; try a smaller lr, or standardize=true");
            return;
        }
    }
    lathe_result(study->run, "observed_changed", changed);
    lathe_otm_data_write(data, true, study->filled,
                         lathe_artifact(study->run, "imputed", "imputed.csv"),
                         &study->context->error);
}

void lathe_otm_report_graph(lathe_otm_study *study, const lathe_otm_outcome *refits,
                            int64_t count) {
    lathe_run *run = study->run;
    lathe_error *error = &study->context->error;
    const lathe_strings *names = &study->data->names;
    int64_t d = study->data->d;
    bool *edges = lathe_otm_zeros(study->context, d * d, sizeof *edges), any_forbidden = false;
    if (!edges)
        return;
    lathe_otm_follow_edits(study);
    lathe_otm_show_all(study);
    lathe_view *view = lathe_otm_graph_view(study);
    lathe_graph_save_dot(view, false, lathe_artifact(run, "dot", "graph.dot"), error);
    lathe_graph_save_graphml(view, lathe_artifact(run, "graphml", "graph.graphml"), error);
    lathe_view_free(view);
    const double *shares = frequencies_of(study, refits, count),
                 *graph = cut(study, study->weights);
    for (int64_t i = 0; i < d * d; i++) {
        edges[i] = graph[i] != 0;
        any_forbidden = any_forbidden || study->forbidden[i];
    }
    lathe_result_bool(run, "is_dag", lathe_otm_is_dag(d, edges));
    lathe_result(run, "h", study->h);
    lathe_otm_write_matrix(names, graph, lathe_artifact(run, "adjacency", "adjacency.csv"), error);
    lathe_otm_write_edges(names, graph, shares, lathe_artifact(run, "edges", "edges.csv"), error);
    if (any_forbidden)
        lathe_otm_write_pairs(names, study->forbidden,
                              lathe_artifact(run, "forbidden", "forbidden.csv"), error);
    if (shares)
        show_frequencies(study, graph, shares);
    report_table(study);
    lathe_artifact_view(run, "picture", "graph.png", "graph");
}

/* Scores. */

enum { N_EDGES, WEIGHT_SUM, SHD, PRECISION, RECALL, F1, RMSE, SHD_EMPTY, SCORES };
static const char *const score_names[SCORES] = {"n_edges", "weight_sum", "shd",  "precision",
                                                "recall",  "f1",         "rmse", "shd_empty"};

/* A method's mean scores, NaN where they are not known. Returns the repeats that it finished. */
static double average(const lathe_otm_study *study, const lathe_otm_outcome *outcomes,
                      int64_t stride, int64_t repeats, double means[SCORES]) {
    double done = 0;
    for (int k = 0; k < SCORES; k++)
        means[k] = 0;
    for (const lathe_otm_outcome *at = outcomes; at < outcomes + repeats * stride; at += stride) {
        if (!at->weights)
            continue;
        lathe_otm_score s = lathe_otm_judge(study->data->d, cut(study, at->weights), at->truth);
        double scores[SCORES] = {s.n_edges, s.weight_sum, s.shd,    s.precision,
                                 s.recall,  s.f1,         at->rmse, s.shd_empty};
        for (int k = 0; k < SCORES; k++)
            means[k] += scores[k];
        done++;
    }
    for (int k = 0; k < SCORES; k++)
        means[k] = done > 0 ? means[k] / done : NAN;
    return done;
}

static void emit_scores(const lathe_otm_study *study, const char *method, const double *means,
                        bool comparing) {
    bool own = lathe_same(method, "otm");
    for (int k = 0; k < SCORES; k++) {
        bool wanted =
            own ? k != SHD_EMPTY || comparing : k == N_EDGES || k == SHD || k == F1 || k == RMSE;
        char *name =
            own ? lathe_copy(score_names[k]) : lathe_format("%s_%s", score_names[k], method);
        if (wanted && !isnan(means[k]))
            lathe_result(study->run, name, means[k]);
        free(name);
    }
}

static void add_row(lathe_view *table, const char *method, const double *means, double repeats) {
    lathe_json *row = lathe_view_add_row(table);
    lathe_json_push(row, lathe_json_string(method));
    for (int k = 0; k < SHD_EMPTY; k++)
        if (k != WEIGHT_SUM)
            lathe_json_push(row, isnan(means[k]) ? lathe_json_null() : lathe_json_number(means[k]));
    lathe_json_push(row, lathe_json_number(repeats));
}

void lathe_otm_report_scores(lathe_otm_study *study, const lathe_strings *methods,
                             const lathe_otm_outcome *outcomes, int64_t repeats) {
    static const char *const labels[SCORES] = {
        [N_EDGES] = "edges",
        [SHD] = "pairs of columns that are wrong (shd; lower is better)",
        [RMSE] = "error of the filled gaps (rmse; lower is better)"};
    const lathe_otm_data *data = study->data;
    bool comparing = lathe_task_param(study->config->task, "baselines", NULL);
    int shown = data->truth ? SHD : data->complete && data->n_missing ? RMSE : N_EDGES;
    lathe_view *table =
        lathe_table_view("Every score", "method,n_edges,shd,precision,recall,f1,rmse,repeats");
    lathe_view *bars = lathe_view_new(LATHE_VIEW_BARS, "OTM beside filling first");
    lathe_view_label(bars, NULL, labels[shown]);
    for (size_t m = 0; m < methods->count; m++) {
        double means[SCORES];
        double done = average(study, outcomes + m, (int64_t)methods->count, repeats, means);
        emit_scores(study, methods->items[m], means, comparing);
        add_row(table, methods->items[m], means, done);
        lathe_view_add_bar(bars, methods->items[m], means[shown], done > 0 ? NULL : "not run");
        if (m == 0 && shown == SHD)
            lathe_view_mark(bars, LATHE_MARK_Y_RULE, 0, means[SHD_EMPTY], "no edges");
    }
    if (!comparing) {
        lathe_view_free(table);
        lathe_view_free(bars);
        return;
    }
    if (shown == N_EDGES) {
        const char *why = "with no truth and no complete table nothing can be scored; add "
                          "missing=0.1 to hide known cells and score their filling";
        lathe_warn(study->run, "%s", why);
        bars->caption = lathe_format("Only a count: %s.", why);
        table->caption = lathe_copy(bars->caption);
    }
    lathe_show(study->run, "scores", bars);
    lathe_show(study->run, "comparison", table);
    lathe_artifact_view(study->run, "comparison", "comparison.csv", "comparison");
}
