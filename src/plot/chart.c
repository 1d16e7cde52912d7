#include "plot/chart.h"

typedef struct {
    lathe_extent x, y;
    double from, to; /* the x that is looked at */
    bool zoomed;
    lathe_omissions omissions;
} survey;

static double limit(double value, bool log, double fallback) {
    return lathe_showable(value, log) ? value : fallback;
}

/* The loop that a million points go through, on local copies so that they stay in registers. */
static void survey_series(survey *total, const lathe_series *series, const lathe_axis *y_axis) {
    survey s = *total;
    double least = limit(y_axis->min, s.y.log, -INFINITY);
    double most = limit(y_axis->max, s.y.log, INFINITY);
    if (least >= most)
        least = -(most = INFINITY);
    for (size_t i = 0; i < series->count; i++) {
        double x = series->x[i], y = series->y[i];
        if (x < s.from || x > s.to) {
            s.omissions.clipped += !s.zoomed;
            continue;
        }
        lathe_extent_add(&s.x, x);
        if (lathe_showable(x, s.x.log) && lathe_showable(y, s.y.log)) {
            lathe_extent_add(&s.y, y);
            s.omissions.clipped += y < least || y > most;
        } else if (isfinite(x) && isfinite(y)) {
            s.omissions.not_positive++;
        } else {
            s.omissions.not_finite++;
        }
        if (series->low) {
            lathe_extent_add(&s.y, series->low[i]);
            lathe_extent_add(&s.y, series->high[i]);
        }
    }
    *total = s;
}

/* A zoom between two logged points shows the line that joins them. */
static void survey_crossings(survey *s, const lathe_series *series) {
    for (size_t i = 1; i < series->count; i++)
        if ((series->x[i - 1] < s->from) != (series->x[i] < s->from)) {
            lathe_extent_add(&s->y, series->y[i - 1]);
            lathe_extent_add(&s->y, series->y[i]);
        }
}

static void survey_mark(survey *s, const lathe_mark *mark) {
    if (mark->kind == LATHE_MARK_Y_RULE) {
        lathe_extent_add(&s->y, mark->y);
    } else if (mark->x >= s->from && mark->x <= s->to) {
        lathe_extent_add(&s->x, mark->x);
        if (mark->kind == LATHE_MARK_POINT)
            lathe_extent_add(&s->y, mark->y);
    }
}

lathe_chart lathe_chart_fit(const lathe_view *view, const lathe_plot_options *options,
                            double margin) {
    lathe_chart chart = {.view = view, .empty = true};
    if (options->smoothing > 0 && options->smoothing < 1)
        chart.smoothing = options->smoothing;
    bool zoomed = options->zoomed && options->x_min < options->x_max;
    lathe_axis x = zoomed ? (lathe_axis){.min = options->x_min, .max = options->x_max} : view->x;
    if (x.min >= x.max)
        x.min = x.max = NAN;
    survey s = {.x = lathe_extent_empty(view->x.log),
                .y = lathe_extent_empty(view->y.log != options->flip_log),
                .from = limit(x.min, view->x.log, -INFINITY),
                .to = limit(x.max, view->x.log, INFINITY),
                .zoomed = zoomed};
    bool points = false;
    for (size_t i = 0; i < view->series_count; i++) {
        survey_series(&s, view->series[i], &view->y);
        chart.empty &= view->series[i]->count == 0;
        points |= lathe_chart_scattered(&chart, view->series[i]);
    }
    if (zoomed && !(s.y.low < s.y.high))
        for (size_t i = 0; i < view->series_count; i++)
            survey_crossings(&s, view->series[i]);
    for (size_t i = 0; i < view->mark_count; i++)
        survey_mark(&s, &view->marks[i]);
    chart.x = lathe_scale_fit(s.x, &x, points ? margin : 0);
    chart.y = lathe_scale_fit(s.y, &view->y, margin);
    chart.omissions = s.omissions;
    return chart;
}

/* A long series that keeps doubling back would be a blot as a line, and slow to draw. */
static bool tangled(const lathe_series *series) {
    enum { SAMPLE = 4000 };
    if (series->count < SAMPLE)
        return false;
    size_t turns = 0, stride = series->count / SAMPLE;
    for (size_t i = 2; i < series->count; i += stride)
        turns += (series->x[i] - series->x[i - 1]) * (series->x[i - 1] - series->x[i - 2]) < 0;
    return turns * stride > series->count / 4;
}

bool lathe_chart_scattered(const lathe_chart *chart, const lathe_series *series) {
    if (series->style == LATHE_STYLE_USUAL && chart->view->kind == LATHE_VIEW_SCATTER)
        return true;
    return series->style == LATHE_STYLE_POINTS || series->count == 1 || tangled(series);
}

size_t lathe_series_nearest(const lathe_series *series, double x) {
    size_t nearest = series->count;
    double least = INFINITY;
    bool before = false, after = false;
    for (size_t i = 0; i < series->count; i++) {
        double distance = series->x[i] - x;
        before |= distance <= 0;
        after |= distance >= 0;
        if (fabs(distance) <= least) {
            least = fabs(distance);
            nearest = i;
        }
    }
    return before && after ? nearest : series->count;
}
