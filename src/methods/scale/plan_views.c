/* The planner's views. Each solves the question again, which takes microseconds. */
#include "methods/scale/question.h"
#include "methods/scale/tasks.h"
#include "run/reporting.h"

#include <math.h>

enum { CURVE_POINTS = 120 };

static void caption(lathe_view *view, const lathe_scale_question *q, const char *sentence) {
    view->caption =
        lathe_format("%s Law: %s%s.", sentence, q->evidence.name, q->edited ? ", edited" : "");
}

static void mark_model(lathe_view *view, const char *name, lathe_scale_model model, double total) {
    char *label = lathe_format("%s %s", name, lathe_format_count(model.params).text);
    lathe_view_mark(view, LATHE_MARK_POINT, model.params, total, label);
    free(label);
}

/* Going down in size from the optimum, where the total has risen to `top`. The tokens needed grow
 * without bound on the way, so there always is such a size. */
static double smallest_shown(const lathe_scale_question *q, double top) {
    lathe_scale_model model = q->plan.best;
    double shown = model.params;
    for (double stride = 2; stride > 1.0001;) {
        model.params = shown / stride;
        model.tokens = lathe_scale_tokens_for(&q->evidence.law, q->plan.loss, model.params);
        if (model.params >= 1 && lathe_scale_total(&q->goal, model) <= top)
            shown = model.params;
        else
            stride = sqrt(stride);
    }
    return shown;
}

static lathe_view *cost_curve(const lathe_scale_question *q) {
    const lathe_scale_plan *plan = &q->plan;
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "lifetime cost at equal loss");
    lathe_view_label(view, "parameters", q->in_dollars ? "dollars" : "FLOPs");
    caption(view, q, "Every model on the curve reaches the same loss; smaller ones train longer.");
    lathe_series *total = lathe_view_add_series(view, "total", LATHE_STYLE_LINE);
    lathe_series *train = lathe_view_add_series(view, "training", LATHE_STYLE_DASHED);
    lathe_series *infer = lathe_view_add_series(view, "inference", LATHE_STYLE_DASHED);
    double largest = 2.5 * fmax(plan->base.params, plan->best.params);
    double smallest = smallest_shown(q, 1.6 * fmax(plan->base_total, plan->best_total));
    for (int i = 0; i <= CURVE_POINTS; i++) {
        double params = smallest * pow(largest / smallest, (double)i / CURVE_POINTS);
        double tokens = lathe_scale_tokens_for(&q->evidence.law, plan->loss, params);
        double all = lathe_scale_total(&q->goal, (lathe_scale_model){params, tokens});
        double serving = lathe_scale_total(&q->goal, (lathe_scale_model){params, 0});
        lathe_series_add(total, params, all);
        lathe_series_add(train, params, all - serving);
        lathe_series_add(infer, params, serving);
    }
    view->x.log = true;
    view->y.min = 0;
    mark_model(view, "optimum", plan->best, plan->best_total);
    mark_model(view, "baseline", plan->base, plan->base_total);
    if (plan->data_limited)
        lathe_view_mark(view, LATHE_MARK_X_RULE, plan->best.params, 0, "data cap");
    return view;
}

/* The present demand, or where there is none, one at which inference starts to matter: in the
 * user's unit, and as the goal's S. */
static double usual_demand(const lathe_scale_question *q, double *weighted) {
    double served = q->served > 0 ? q->served : q->plan.base.tokens;
    *weighted = served * (q->in_dollars ? q->infer_price / q->train_price : 1);
    return served / (q->in_dollars ? q->request_tokens : 1);
}

static lathe_view *savings(const lathe_scale_question *q) {
    static const double sizes[] = {10, 10 / 3.0, 1, 1 / 3.0, 0.1, 1 / 30.0, 0.01};
    static const double demands[] = {0.01, 0.1, 0.3, 1, 3, 10, 100};
    enum { ROWS = LATHE_COUNT(sizes), COLUMNS = LATHE_COUNT(demands), OWN_ROW = 2, OWN_COLUMN = 3 };
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "optimum's cost over the baseline's");
    lathe_view_label(view, q->in_dollars ? "inference requests" : "inference tokens",
                     "baseline size");
    lathe_replace(&view->value.label, "total_ratio");
    caption(view, q, "Below 1, a smaller model trained longer is cheaper at the same quality.");
    double weighted, demand = usual_demand(q, &weighted);
    for (int row = 0; row < ROWS; row++)
        lathe_strings_add(&view->rows, lathe_format_count(sizes[row] * q->plan.base.params).text);
    for (int column = 0; column < COLUMNS; column++)
        lathe_strings_add(&view->columns, lathe_format_count(demands[column] * demand).text);
    double *ratios = lathe_view_grid(view);
    lathe_scale_goal goal = q->goal;
    goal.by = LATHE_SCALE_BY_FRONTIER_PARAMS;
    for (int cell = 0; cell < ROWS * COLUMNS; cell++) {
        lathe_scale_plan plan;
        goal.target = sizes[cell / COLUMNS] * q->plan.base.params;
        goal.demand = demands[cell % COLUMNS] * weighted;
        if (lathe_scale_solve(&q->evidence.law, &goal, &plan, NULL))
            ratios[cell] = plan.ratio;
    }
    if (q->served > 0)
        lathe_view_mark(view, LATHE_MARK_POINT, OWN_COLUMN, OWN_ROW, "this plan");
    return view;
}

static lathe_view *sweep(const lathe_scale_question *q) {
    static const double demands[] = {0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3,
                                     1, 3,     10,    30,   100,  300, 1000};
    lathe_view *view = lathe_table_view("the optimum by demand",
                                        "inference_tokens,opt_params,opt_tokens,total_ratio,"
                                        "tokens_per_param,opt_total,base_total,loss");
    if (q->in_dollars)
        lathe_replace(&view->columns.items[0], "inference_requests");
    caption(view, q, "The same target at other demands.");
    double weighted, demand = usual_demand(q, &weighted);
    lathe_scale_goal goal = q->goal;
    for (size_t i = 0; i < LATHE_COUNT(demands); i++) {
        lathe_scale_plan plan;
        goal.demand = demands[i] * weighted;
        if (!lathe_scale_solve(&q->evidence.law, &goal, &plan, NULL))
            continue;
        double cells[] = {demands[i] * demand,
                          plan.best.params,
                          plan.best.tokens,
                          plan.ratio,
                          plan.best.tokens / plan.best.params,
                          plan.best_total,
                          plan.base_total,
                          plan.loss};
        lathe_scale_cells(lathe_view_add_row(view), cells, LATHE_COUNT(cells));
    }
    return view;
}

lathe_view *lathe_scale_comparison(const lathe_scale_question *q) {
    static const char *const names[] = {"parameters",     "tokens",          "tokens/param",
                                        "training FLOPs", "inference FLOPs", "total FLOPs",
                                        "training $",     "inference $",     "total $"};
    const lathe_scale_model models[] = {q->plan.base, q->plan.best};
    double values[2][LATHE_COUNT(names)];
    for (int m = 0; m < 2; m++) {
        lathe_scale_bill bill = lathe_scale_bill_for(q, models[m]);
        const double column[] = {
            models[m].params,   models[m].tokens,   models[m].tokens / models[m].params,
            bill.train_flops,   bill.infer_flops,   bill.train_flops + bill.infer_flops,
            bill.train_dollars, bill.infer_dollars, bill.train_dollars + bill.infer_dollars};
        memcpy(values[m], column, sizeof column);
    }
    lathe_view *view =
        lathe_table_view("FLOPs and dollars", "at equal loss,baseline,optimum,ratio");
    caption(view, q,
            q->in_dollars
                ? "The optimum has the least total dollars."
                : "The optimum has the least total FLOPs; objective=cost minimises dollars.");
    for (size_t i = 0; i < LATHE_COUNT(names); i++) {
        if (!(values[0][i] > 0)) /* no demand, or no price */
            continue;
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(names[i]));
        for (int m = 0; m < 2; m++)
            lathe_json_push(row, lathe_json_string(lathe_format_count(values[m][i]).text));
        lathe_json_push(row,
                        lathe_json_string(lathe_format_short(values[1][i] / values[0][i], 3).text));
    }
    return view;
}

static lathe_view *compute(const lathe_inspection *request, lathe_error *error) {
    lathe_scale_question q = {0};
    lathe_view *view = NULL;
    if (lathe_scale_question_solve(&q, request->config, request->dir, request->cancel, error)) {
        view = lathe_same(request->view, "cost")      ? cost_curve(&q)
               : lathe_same(request->view, "savings") ? savings(&q)
               : lathe_same(request->view, "bill")    ? lathe_scale_comparison(&q)
               : lathe_same(request->view, "sweep")   ? sweep(&q)
                                                      : lathe_view_new(LATHE_VIEW_TEXT, "report");
        if (view->kind == LATHE_VIEW_TEXT)
            view->text = lathe_scale_report(&q, request->config);
    }
    lathe_scale_question_free(&q);
    return view;
}

static lathe_json *plan_for_cell(const lathe_action_request *request) {
    if (!lathe_cursor_is(request->cursor, "cell"))
        return NULL;
    bool dollars = lathe_same(lathe_json_get_text(request->values, "objective", NULL), "cost");
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "chinchilla_params",
                        lathe_json_get_text(request->cursor, "row_name", NULL));
    lathe_json_set_text(settings, dollars ? "inference_requests" : "inference_tokens",
                        lathe_json_get_text(request->cursor, "column_name", NULL));
    return settings;
}

static const lathe_view_action cell_actions[] = {
    {"plan this", "Plan for this cell's quality and demand", plan_for_cell}, {0}};

const lathe_view_spec lathe_scale_plan_views[] = {
    {"cost", "lifetime cost at equal loss", .overview = true, .compute = compute},
    {"savings", "optimum's cost over the baseline's", .overview = true, .compute = compute,
     .actions = cell_actions},
    {"bill", "FLOPs and dollars", .compute = compute},
    {"sweep", "the optimum by demand", .compute = compute},
    {"report", "report", .compute = compute},
    {0},
};
