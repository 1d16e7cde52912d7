#include "plot/chart.h"

enum { BLOCK = 512 }; /* points that are looked at together */

typedef struct {
    lathe_value_range x, y;
    double from, to; /* the x that is looked at */
    bool zoomed;
    lathe_omissions omissions;
} survey;

static double limit(double value, bool log, double fallback) {
    return lathe_showable(value, log) ? value : fallback;
}

static void survey_point(survey *s, double x, double y, lathe_value_range limits) {
    if (x < s->from || x > s->to) {
        s->omissions.clipped += !s->zoomed;
        return;
    }
    lathe_value_range_add(&s->x, x);
    if (lathe_showable(x, s->x.log) && lathe_showable(y, s->y.log)) {
        lathe_value_range_add(&s->y, y);
        s->omissions.clipped += y < limits.low || y > limits.high;
    } else if (isfinite(x) && isfinite(y)) {
        s->omissions.not_positive++;
    } else {
        s->omissions.not_finite++;
    }
}

/* Takes in a block of points at once, if all are in sight or all are outside a zoom. */
static bool survey_block(survey *s, const double *x, const double *y, size_t count,
                         lathe_value_range limits) {
    lathe_value_range across, up;
    if (!lathe_value_range_of(x, count, &across))
        return false;
    if (s->zoomed && (across.high < s->from || across.low > s->to))
        return true;
    if (across.low < s->from || across.high > s->to || !lathe_showable(across.low, s->x.log) ||
        !lathe_value_range_of(y, count, &up) || !lathe_showable(up.low, s->y.log) ||
        up.low < limits.low || up.high > limits.high)
        return false;
    survey_point(s, across.low, up.low, limits);
    survey_point(s, across.high, up.high, limits);
    return true;
}

static void survey_series(survey *s, const lathe_series *series, const lathe_axis *y_axis) {
    lathe_value_range limits = {limit(y_axis->min, s->y.log, -INFINITY),
                                limit(y_axis->max, s->y.log, INFINITY), s->y.log};
    if (limits.low >= limits.high)
        limits = (lathe_value_range){-INFINITY, INFINITY, s->y.log};
    for (size_t first = 0; first < series->count; first += BLOCK) {
        size_t count = series->count - first < BLOCK ? series->count - first : BLOCK;
        if (!survey_block(s, series->x + first, series->y + first, count, limits))
            for (size_t i = first; i < first + count; i++)
                survey_point(s, series->x[i], series->y[i], limits);
    }
    for (size_t i = 0; series->low && i < series->count; i++)
        if (series->x[i] >= s->from && series->x[i] <= s->to) {
            lathe_value_range_add(&s->y, series->low[i]);
            lathe_value_range_add(&s->y, series->high[i]);
        }
}

/* A zoom between two logged points shows the line that joins them. */
static void survey_crossings(survey *s, const lathe_series *series) {
    for (size_t i = 1; i < series->count; i++)
        if ((series->x[i - 1] < s->from) != (series->x[i] < s->from)) {
            lathe_value_range_add(&s->y, series->y[i - 1]);
            lathe_value_range_add(&s->y, series->y[i]);
        }
}

static void survey_mark(survey *s, const lathe_mark *mark) {
    if (mark->kind == LATHE_MARK_Y_RULE) {
        lathe_value_range_add(&s->y, mark->y);
    } else if (mark->kind == LATHE_MARK_CHECKPOINT && s->x.low < s->x.high &&
               mark->x < s->x.low - (s->x.high - s->x.low) / 4) {
        return; /* a series that starts late would be squeezed against the right edge */
    } else if (mark->x >= s->from && mark->x <= s->to) {
        lathe_value_range_add(&s->x, mark->x);
        if (mark->kind == LATHE_MARK_POINT)
            lathe_value_range_add(&s->y, mark->y);
    }
}

lathe_chart lathe_chart_fit(const lathe_view *view, const lathe_plot_options *options,
                            double margin) {
    lathe_chart chart = {.view = view, .empty = true};
    bool zoomed = options->zoomed && options->x_min < options->x_max;
    lathe_axis x = zoomed ? (lathe_axis){.min = options->x_min, .max = options->x_max} : view->x;
    if (x.min >= x.max)
        x.min = x.max = NAN;
    survey s = {.x = lathe_value_range_empty(view->x.log),
                .y = lathe_value_range_empty(view->y.log != options->flip_log),
                .from = limit(x.min, view->x.log, -INFINITY),
                .to = limit(x.max, view->x.log, INFINITY),
                .zoomed = zoomed};
    bool points = false;
    for (size_t i = 0; i < view->series_count; i++) {
        survey_series(&s, view->series[i], &view->y);
        chart.empty &= view->series[i]->count == 0;
        if (lathe_chart_scattered(&chart, view->series[i]))
            points = true;
        else if (options->smoothing > 0 && options->smoothing < 1)
            chart.smoothing = options->smoothing;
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
    /* Blocks bound the answer's distance, and most then lie too far away to be searched. */
    size_t blocks = (series->count + BLOCK - 1) / BLOCK, nearest = series->count;
    double *apart = lathe_alloc(blocks, sizeof *apart), least = INFINITY;
    lathe_value_range all = lathe_value_range_empty(false), range;
    for (size_t b = 0; b < blocks; b++)
        if (b + 1 < blocks && lathe_value_range_of(series->x + b * BLOCK, BLOCK, &range)) {
            apart[b] = fmax(range.low - x, x - range.high);
            least = fmin(least, fmin(fabs(range.low - x), fabs(range.high - x)));
            lathe_value_range_add(&all, range.low);
            lathe_value_range_add(&all, range.high);
        }
    for (size_t b = 0; b < blocks; b++)
        for (size_t i = b * BLOCK; apart[b] <= least && i < series->count && i < (b + 1) * BLOCK;
             i++) {
            lathe_value_range_add(&all, series->x[i]);
            if (fabs(series->x[i] - x) <= least) {
                least = fabs(series->x[i] - x);
                nearest = i;
            }
        }
    free(apart);
    return x >= all.low && x <= all.high ? nearest : series->count;
}

size_t lathe_chart_hue_of(const lathe_view *view, size_t series) {
    int colour = view->series[series]->colour;
    return colour > 0 ? (size_t)colour - 1 : series;
}

size_t lathe_chart_key_of(const lathe_view *view, size_t series) {
    lathe_series *const *all = view->series;
    while (series && all[series]->colour && all[series - 1]->colour &&
           lathe_same(all[series]->name, all[series - 1]->name))
        series--;
    return series;
}
