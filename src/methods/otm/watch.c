/* The series and pictures of the main fit while it trains. None of it changes the training. */
#include "methods/otm/study.h"

#include "base/clock.h"
#include "methods/otm/snapshot.h"

#include <math.h>

enum { MOST_WATCHED_ROWS = 1000, MOST_WATCHED_CELLS = 100000 };

static int64_t watched_rows(const lathe_otm_study *study) {
    return (study->data->rows + study->stride - 1) / study->stride;
}

bool lathe_otm_watch_start(lathe_otm_study *study) {
    const lathe_otm_data *data = study->data;
    int64_t d = data->d, most = (int64_t)fmin(MOST_WATCHED_ROWS, MOST_WATCHED_CELLS / (double)d);
    study->stride = (data->rows + most - 1) / most;
    study->forming = true;
    study->weights = lathe_otm_numbers(study->context, d * d);
    study->graph = lathe_otm_numbers(study->context, d * d);
    study->filled = lathe_otm_numbers(study->context, data->rows * d);
    study->watched = lathe_otm_numbers(study->context, watched_rows(study) * d);
    study->watched_filled = lathe_otm_numbers(study->context, watched_rows(study) * d);
    if (!lathe_ok(study->context))
        return false;
    for (int64_t i = 0; i < watched_rows(study); i++)
        lathe_otm_copy(d, data->x + i * study->stride * d, study->watched + i * d);
    return true;
}

static double gap_share(const lathe_otm_data *data, int64_t column) {
    return 1 - data->moments[column].count / (double)data->rows;
}

lathe_view *lathe_otm_graph_view(lathe_otm_study *study) {
    const lathe_otm_data *data = study->data;
    bool simulated = !lathe_config_has(study->config, "data");
    char *title = lathe_format("Causal graph of %s",
                               simulated ? "simulated data" : lathe_path_name(data->table->path));
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, title);
    free(title);
    lathe_replace(&view->caption, "Directions are hypotheses, and depend on the columns' units.");
    lathe_replace(&view->value.label,
                  lathe_config_is(study->config, "model_type", "linear") ? "weight" : "strength");
    for (int64_t j = 0; j < data->d; j++) {
        double percent = 100 * gap_share(data, j);
        char remark[64];
        snprintf(
            remark, sizeof remark, "%s%% gaps",
            lathe_format_short(percent < 1 ? percent : round(percent), percent < 1 ? 1 : 3).text);
        lathe_view_add_node(view, data->names.items[j],
                            data->moments[j].deviation == 0 ? "constant"
                            : percent > 0                   ? remark
                                                            : "no gaps");
    }
    view->graph.cut = lathe_config_number(study->config, "threshold");
    view->graph.forming = study->forming;
    lathe_otm_graph_of(study, study->weights, 0, study->graph);
    lathe_view_add_edges(view, study->graph, data->truth, study->forbidden);
    return view;
}

static void save_snapshot(lathe_otm_study *study) {
    const lathe_otm_data *data = study->data;
    int64_t d = data->d;
    lathe_otm_snapshot snapshot = {data->names, d, watched_rows(study), study->stride,
                                   .logged = data->logged};
    if (!lathe_otm_snapshot_allocate(&snapshot, &study->context->error))
        return;
    for (int64_t i = 0; i < d * d; i++)
        snapshot.weights[i] = study->forbidden[i] ? NAN : study->weights[i];
    for (int64_t j = 0; j < d; j++) {
        snapshot.gap_shares[j] = gap_share(data, j);
        for (int64_t i = 0, cell = j; i < snapshot.rows; i++, cell += d) {
            snapshot.table[cell] =
                data->moments[j].mean + data->scale[j] * study->watched_filled[cell];
            snapshot.gaps[cell] = isnan(data->values[i * study->stride * d + j]) != 0;
        }
    }
    study->snapshots.began = lathe_clock();
    lathe_otm_snapshot_save(&snapshot, lathe_run_dir(study->run), &study->context->error);
    lathe_throttle_wait(&study->snapshots, 0.02, INFINITY);
    free(snapshot.weights);
}

void lathe_otm_show_all(lathe_otm_study *study) {
    save_snapshot(study);
    lathe_show(study->run, "graph", lathe_otm_graph_view(study));
}

static void log_series(lathe_otm_study *study, const lathe_otm_learner *learner) {
    lathe_run *run = study->run;
    const lathe_otm_data *data = study->data;
    lathe_otm_graph_of(study, study->weights, lathe_config_number(study->config, "threshold"),
                       study->graph);
    lathe_otm_score score = lathe_otm_judge(data->d, study->graph, data->truth);
    lathe_log_series(run, "loss", learner->progress.loss);
    lathe_log_series(run, "fit", learner->model->fit);
    lathe_log_series(run, "h", learner->progress.h);
    if (learner->model->pair_count)
        lathe_log_series(run, "D", learner->model->discrepancy);
    lathe_log_series(run, "n_edges", score.n_edges);
    if (data->truth)
        lathe_log_series(run, "shd", score.shd);
    if (data->complete && data->n_missing)
        lathe_log_series(run, "rmse", lathe_otm_rmse(data, study->watched_filled, study->stride));
}

void lathe_otm_watch(lathe_otm_study *study, lathe_otm_learner *learner, int64_t step) {
    lathe_otm_model *model = learner->model;
    bool searching = learner->plan.kind == LATHE_OTM_NOTEARS && !model->shape.hidden;
    bool quick = model->sample.width <= 100;
    bool log = step % (searching || !quick ? 1 : 5) == 0 || learner->progress.finished != 0 ||
               !isfinite(learner->progress.loss);
    bool may_show = quick || searching || step % 10 == 0;
    bool snapshot = may_show && lathe_throttle_due(study->run, &study->snapshots);
    bool show = snapshot || (may_show && lathe_show_due(study->run));
    if (log || show)
        lathe_otm_model_weights(model, study->weights);
    if ((log && study->data->complete && model->has_gaps) || snapshot)
        lathe_otm_model_fill(model, watched_rows(study), study->watched, study->watched_filled);
    if (log)
        log_series(study, learner);
    if (snapshot)
        save_snapshot(study);
    if (show)
        lathe_show(study->run, "graph", lathe_otm_graph_view(study));
}
