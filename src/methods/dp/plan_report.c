/* The planner's views, results and files. */
#include "base/number.h"
#include "methods/dp/planning.h"
#include "run/reporting.h"

#include <math.h>

static double setting_of(const lathe_dp_planning *planning, const char *key) {
    return lathe_config_number(lathe_run_config(planning->trainer.run), key);
}

/* The most accurate first, and among equals the one with fewer steps, then the gentler one. */
static int by_merit(const void *left, const void *right) {
    const lathe_dp_candidate *a = left, *b = right;
    const double leads[] = {b->accuracy - a->accuracy, a->steps - b->steps,
                            a->setting.clip - b->setting.clip, a->setting.batch - b->setting.batch};
    for (size_t i = 0; i < LATHE_COUNT(leads); i++)
        if (leads[i] != 0)
            return leads[i] < 0 ? -1 : 1;
    return 0;
}

/* The candidates that have been trained, best first. The caller frees them. */
static lathe_dp_candidate *ranked(const lathe_dp_planning *planning, size_t *count) {
    lathe_dp_candidate *list = lathe_alloc(planning->candidate_count + 1, sizeof *list);
    *count = 0;
    for (size_t i = 0; i < planning->candidate_count; i++)
        if (!isnan(planning->candidates[i].accuracy))
            list[(*count)++] = planning->candidates[i];
    qsort(list, *count, sizeof *list, by_merit);
    return list;
}

/* On the Pareto front: no better candidate needs as few steps. */
static bool on_front(const lathe_dp_candidate *list, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (list[i].steps <= list[index].steps)
            return false;
    return true;
}

static double paper_accuracy(const lathe_dp_planning *planning) {
    double best = NAN;
    for (size_t i = 0; i < planning->clipping_count; i++)
        best = fmax(best, planning->clippings[i].paper_accuracy);
    return best;
}

/* The last point before the utility first falls too far; -1 if the first does. */
static int last_useful_point(const lathe_dp_planning *planning, const lathe_dp_clipping *clipping) {
    int point = 0;
    while (point < LATHE_DP_GRAPH_POINTS &&
           clipping->utility[point] >= 1 - setting_of(planning, "max_drop"))
        point++;
    return point - 1;
}

static lathe_view *scatter(const lathe_dp_planning *planning, const lathe_dp_candidate *list,
                           size_t count) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "candidates: accuracy against steps");
    lathe_view_label(view, "steps", "test accuracy");
    view->x.log = true;
    view->caption = lathe_format("Each point is a real DP-SGD training at epsilon %s.",
                                 lathe_format_up(planning->target, 4).text);
    for (size_t c = 0; c < planning->clipping_count; c++) {
        double clip = planning->clippings[c].clip;
        char *name = lathe_format("clip %s", lathe_format_short(clip, 4).text);
        lathe_series *series = lathe_view_add_series(view, name, LATHE_STYLE_POINTS);
        for (size_t i = 0; i < count; i++)
            if (list[i].setting.clip == clip)
                lathe_series_add(series, list[i].steps, list[i].accuracy);
        free(name);
    }
    lathe_series *front = lathe_view_add_series(view, "Pareto front", LATHE_STYLE_DASHED);
    for (size_t i = count; i--;)
        if (on_front(list, i))
            lathe_series_add(front, list[i].steps, list[i].accuracy);
    if (count)
        lathe_view_mark(view, LATHE_MARK_POINT, list->steps, list->accuracy, "best");
    if (!isnan(paper_accuracy(planning)))
        lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, paper_accuracy(planning), "the paper's recipe");
    return view;
}

/* Every candidate has the same budget, so on a screen epsilon leaves its room to the accuracy. */
static lathe_view *ranking(const lathe_dp_candidate *list, size_t count, bool with_epsilon) {
    lathe_view *view =
        lathe_table_view("candidates by accuracy",
                         with_epsilon ? "clip,batch,epochs,steps,sigma,epsilon,accuracy,pareto"
                                      : "clip,batch,epochs,steps,sigma,accuracy,pareto");
    for (size_t i = 0; i < count; i++) {
        lathe_json *row = lathe_view_add_row(view);
        const double cells[] = {list[i].setting.clip, list[i].setting.batch, list[i].epochs,
                                list[i].steps};
        for (size_t j = 0; j < LATHE_COUNT(cells); j++)
            lathe_json_push(row, lathe_json_number(cells[j]));
        lathe_json_push(row, lathe_json_string(lathe_format_up(list[i].setting.sigma, 6).text));
        if (with_epsilon)
            lathe_json_push(row, lathe_json_string(lathe_format_up(list[i].epsilon, 4).text));
        lathe_json_push(row, lathe_json_number(list[i].accuracy));
        lathe_json_push(row, lathe_json_string(on_front(list, i) ? "true" : "false"));
    }
    return view;
}

void lathe_dp_show_candidates(const lathe_dp_planning *planning) {
    size_t count;
    lathe_dp_candidate *list = ranked(planning, &count);
    lathe_show(planning->trainer.run, "candidates", scatter(planning, list, count));
    lathe_show(planning->trainer.run, "ranking", ranking(list, count, false));
    free(list);
}

void lathe_dp_show_graph(const lathe_dp_planning *planning) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "utility graph");
    lathe_view_label(view, "sigma", "clip");
    lathe_replace(&view->value.label, "accuracy kept");
    lathe_replace(
        &view->caption,
        "Accuracy after noise of clip x sigma is added once to noise-free weights, over "
        "that before. It does not predict DP-SGD's accuracy, so plans are not ranked by it.");
    view->value.min = 0;
    for (int point = 0; point < LATHE_DP_GRAPH_POINTS; point++)
        lathe_strings_add(&view->columns, lathe_format_short(lathe_dp_graph_sigma(point), 2).text);
    for (size_t i = 0; i < planning->clipping_count; i++)
        lathe_strings_add(&view->rows, lathe_format_short(planning->clippings[i].clip, 4).text);
    double *values = lathe_view_grid(view);
    for (size_t i = 0; i < planning->clipping_count; i++) {
        const lathe_dp_clipping *clipping = &planning->clippings[i];
        memcpy(values + i * LATHE_DP_GRAPH_POINTS, clipping->utility, sizeof clipping->utility);
        int point = last_useful_point(planning, clipping);
        if (point >= 0)
            lathe_view_mark(view, LATHE_MARK_POINT, point, (double)i, "sigma max");
    }
    lathe_show(planning->trainer.run, "utility_graph", view);
}

static void report_graph(const lathe_dp_planning *planning) {
    lathe_run *run = planning->trainer.run;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "utility_graph", "clip,sigma,utility"))
        return;
    double sigma_max = 0;
    for (size_t i = 0; i < planning->clipping_count; i++) {
        const lathe_dp_clipping *clipping = &planning->clippings[i];
        for (int point = 0; point < LATHE_DP_GRAPH_POINTS; point++) {
            lathe_csv_number(&csv, clipping->clip);
            lathe_csv_number(&csv, lathe_dp_graph_sigma(point));
            lathe_csv_number(&csv, clipping->utility[point]);
            lathe_csv_end_row(&csv);
        }
        int point = last_useful_point(planning, clipping);
        sigma_max = fmax(sigma_max, point < 0 ? 0 : lathe_dp_graph_sigma(point));
    }
    lathe_report_close(run, &csv);
    lathe_artifact_view(run, "utility_graph_png", "utility_graph.png", "utility_graph");
    if (!lathe_stopping(run))
        lathe_result(run, "graph_sigma_max", sigma_max);
}

static void report_paper(const lathe_dp_planning *planning) {
    lathe_run *run = planning->trainer.run;
    lathe_dp_recipe recipe = planning->recipe;
    lathe_result_bool(run, "paper_feasible", recipe.feasible);
    lathe_result(run, "paper_sigma", recipe.sigma);
    lathe_result(run, "paper_batch", recipe.batch);
    lathe_result(run, "paper_epochs", recipe.epochs);
    lathe_dp_phase phase = {recipe.sigma, recipe.batch / planning->trainer.n, recipe.steps};
    lathe_dp_meter tight = planning->meter;
    tight.renyi = false;
    if (recipe.batch >= 1)
        lathe_result(run, "paper_true_epsilon",
                     lathe_dp_measure(&tight, &(lathe_dp_course){&phase, 1}));
    if (!isnan(paper_accuracy(planning)))
        lathe_result(run, "accuracy_paper", paper_accuracy(planning));
}

/* The best candidate's numbers are both results and the plan file. */
static void report_best(const lathe_dp_planning *planning, const lathe_dp_candidate *best,
                        bool feasible) {
    lathe_run *run = planning->trainer.run;
    lathe_json *plan = lathe_json_object();
    lathe_json_set_number(plan, "format", 1);
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"accuracy", best->accuracy},     {"epsilon", best->epsilon},
                   {"delta", planning->meter.delta}, {"sigma", best->setting.sigma},
                   {"clip", best->setting.clip},     {"batch", best->setting.batch},
                   {"epochs", best->epochs},         {"steps", best->steps},
                   {"n", planning->trainer.n}};
    for (size_t i = 0; i < LATHE_COUNT(numbers); i++) {
        lathe_result(run, numbers[i].name, numbers[i].value);
        lathe_json_set_number(plan, numbers[i].name, numbers[i].value);
    }
    lathe_json_set_number(plan, "epsilon", planning->target);
    static const char *const carried[] = {"lr", "hidden", "feature_range"};
    for (size_t i = 0; i < LATHE_COUNT(carried); i++)
        lathe_json_set(plan, carried[i],
                       lathe_json_copy(lathe_json_get(lathe_run_config(run)->values, carried[i])));
    if (feasible)
        lathe_json_save(plan, lathe_artifact(run, "plan", "plan.json"), LATHE_WRITE_QUICK,
                        lathe_run_error(run));
    lathe_json_free(plan);
}

void lathe_dp_report_plan(const lathe_dp_planning *planning) {
    lathe_run *run = planning->trainer.run;
    size_t count;
    lathe_dp_candidate *list = ranked(planning, &count);
    bool feasible = count && list->accuracy >= setting_of(planning, "min_accuracy");
    lathe_result_bool(run, "feasible", feasible);
    if (count)
        report_best(planning, list, feasible);
    if (count && !feasible)
        lathe_warn(run, "no plan: the best candidate's accuracy, %s, is below min_accuracy",
                   lathe_format_short(list->accuracy, 3).text);
    if (!planning->candidate_count)
        lathe_warn(run, "no plan: no point of the grid meets epsilon within max_steps");
    lathe_result(run, "candidates", (double)count);
    lathe_view *table = ranking(list, count, true);
    lathe_view_save_csv(table, lathe_artifact(run, "candidates", "candidates.csv"),
                        lathe_run_error(run));
    lathe_view_free(table);
    free(list);
    if (planning->with_graph)
        report_graph(planning);
    report_paper(planning);
}
