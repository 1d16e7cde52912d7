/* Thinning series to the resolution at hand. */
#include "plot/chart.h"

enum { BLOCK = 64 };

typedef struct {
    double x, y;
} point;

/* Reads the heights of a series in order, smoothed or not. */
typedef struct {
    const double *x, *y;
    size_t next, count;
    double smoothing, mean;
    double weight, share; /* of all heights so far, and the part of it that is the last one's */
} reader;

static inline double read_height(reader *r) {
    double y = r->y[r->next++];
    if (r->smoothing == 0 || !isfinite(y))
        return y;
    double weight = r->weight * r->smoothing + 1;
    if (weight != r->weight) { /* it soon settles, which saves the division */
        r->weight = weight;
        r->share = 1 / weight;
    }
    return r->mean = (1 - r->share) * r->mean + r->share * y;
}

static void add_vertex(lathe_trace *trace, const lathe_chart *chart, point at) {
    *LATHE_PUSH(trace->vertices, trace->count) =
        (lathe_vertex){lathe_scale_share(&chart->x, at.x), lathe_scale_share(&chart->y, at.y), NAN,
                       NAN, !isfinite(at.y)};
}

/* The x of the column that holds a value. All that lies off one side is one column. */
static lathe_value_range column_around(const lathe_scale *scale, double x, int columns) {
    if (x < scale->min)
        return (lathe_value_range){-INFINITY, nextafter(scale->min, -INFINITY), scale->log};
    if (x > scale->max)
        return (lathe_value_range){nextafter(scale->max, INFINITY), INFINITY, scale->log};
    double column = lathe_share_slot(lathe_scale_share(scale, x), columns);
    return (lathe_value_range){
        lathe_scale_value(scale, column / columns),
        nextafter(lathe_scale_value(scale, (column + 1) / columns), -INFINITY), scale->log};
}

/* Passes over whole blocks of raw points that stay in a column and between heights already met. */
static void skip_dull_blocks(reader *r, lathe_value_range column, double low, double high) {
    lathe_value_range across, up;
    while (r->next + BLOCK < r->count && lathe_value_range_of(r->y + r->next, BLOCK, &up) &&
           up.low >= low && up.high <= high &&
           lathe_value_range_of(r->x + r->next, BLOCK, &across) && across.low >= column.low &&
           across.high <= column.high && r->x[r->next + BLOCK] >= column.low &&
           r->x[r->next + BLOCK] <= column.high)
        r->next += BLOCK;
}

/* Reads points for as long as they stay in one column, and adds those that matter. Values are
 * compared as they are, so that a log scale costs nothing for each point. */
static void trace_visit(lathe_trace *trace, const lathe_chart *chart, reader *source, int columns) {
    reader r = *source;
    lathe_value_range column = column_around(&chart->x, r.x[r.next], columns);
    bool log = chart->y.log, low_first = true, broken = false;
    point first = {r.x[r.next], 0}, low = {0, INFINITY}, high = {0, -INFINITY}, lost = {0, 0};
    first.y = read_height(&r);
    point at = first;
    for (;;) {
        if (!lathe_showable(at.y, log)) {
            lost = isfinite(lost.y) ? at : lost;
            broken = true;
        } else {
            if (at.y < low.y)
                low = at, low_first = false;
            if (at.y > high.y)
                high = at, low_first = true;
        }
        if (r.next % BLOCK == 0 && r.smoothing == 0)
            skip_dull_blocks(&r, column, low.y, high.y);
        if (r.next == r.count || !(r.x[r.next] >= column.low && r.x[r.next] <= column.high))
            break;
        at.x = r.x[r.next];
        at.y = read_height(&r);
    }
    add_vertex(trace, chart, first);
    if (r.next - source->next > 1) {
        if (low.y <= high.y) {
            add_vertex(trace, chart, low_first ? low : high);
            add_vertex(trace, chart, low_first ? high : low);
        }
        if (broken)
            add_vertex(trace, chart, lost);
        add_vertex(trace, chart, at);
    }
    *source = r;
}

static lathe_trace trace_heights(const lathe_chart *chart, reader source, int columns) {
    lathe_trace trace = {0};
    while (source.next < source.count) {
        if (lathe_showable(source.x[source.next], chart->x.log)) {
            trace_visit(&trace, chart, &source, columns);
            continue;
        }
        source.next++;
        if (trace.count && !isnan(trace.vertices[trace.count - 1].y))
            *LATHE_PUSH(trace.vertices, trace.count) = (lathe_vertex){NAN, NAN, NAN, NAN, false};
    }
    return trace;
}

lathe_trace lathe_trace_line(const lathe_chart *chart, const lathe_series *series, int columns,
                             double smoothing) {
    reader source = {series->x, series->y, .count = series->count, .smoothing = smoothing};
    return trace_heights(chart, source, columns);
}

/* The end of a band that lies under a log scale, or at infinity, runs off the plot. */
static double band_share(const lathe_scale *scale, double value) {
    double share = lathe_scale_share(scale, value);
    return isnan(value) || !isnan(share) ? share : value > 0 ? 2 : -1;
}

lathe_trace lathe_trace_points(const lathe_chart *chart, const lathe_series *series, int columns,
                               int rows) {
    lathe_trace trace = {0};
    bool *taken = lathe_alloc((size_t)columns * ((size_t)rows + 1), sizeof *taken);
    lathe_ruler across = lathe_scale_ruler(&chart->x), up = lathe_scale_ruler(&chart->y);
    for (size_t i = 0; i < series->count; i++) {
        double x = lathe_ruler_share(across, series->x[i]);
        if (!lathe_share_inside(x))
            continue;
        double y = lathe_ruler_share(up, series->y[i]);
        bool gap = !isfinite(series->y[i]);
        if (!gap && !lathe_share_inside(y))
            continue;
        size_t row = (size_t)(gap ? rows : lathe_share_slot(y, rows));
        bool *place = &taken[row * (size_t)columns + (size_t)lathe_share_slot(x, columns)];
        if (*place && !series->low)
            continue;
        *place = true;
        *LATHE_PUSH(trace.vertices, trace.count) =
            (lathe_vertex){x, y, series->low ? band_share(&chart->y, series->low[i]) : NAN,
                           series->low ? band_share(&chart->y, series->high[i]) : NAN, gap};
    }
    free(taken);
    return trace;
}

static void widen(lathe_vertex *column, double y) {
    column->low = fmin(column->low, y);
    column->high = fmax(column->high, y);
}

static void widen_along(lathe_trace *band, const lathe_trace *edge) {
    int columns = (int)band->count;
    for (size_t i = 0; i < edge->count; i++) {
        lathe_vertex to = edge->vertices[i], from = edge->vertices[i ? i - 1 : 0];
        if (isnan(to.y))
            continue;
        if (lathe_share_inside(to.x))
            widen(&band->vertices[lathe_share_slot(to.x, columns)], to.y);
        if (isnan(from.y) || from.x == to.x)
            continue;
        int last = lathe_share_slot(fmax(from.x, to.x), columns);
        for (int c = lathe_share_slot(fmin(from.x, to.x), columns); c <= last; c++) {
            double along = (band->vertices[c].x - from.x) / (to.x - from.x);
            if (along >= 0 && along <= 1)
                widen(&band->vertices[c], from.y + along * (to.y - from.y));
        }
    }
}

lathe_trace lathe_trace_band(const lathe_chart *chart, const lathe_series *series, int columns) {
    lathe_trace band = {lathe_alloc((size_t)columns, sizeof *band.vertices), (size_t)columns};
    for (int c = 0; c < columns; c++)
        band.vertices[c] = (lathe_vertex){(c + 0.5) / columns, NAN, NAN, NAN, false};
    for (int side = 0; side < 2 && series->low; side++) {
        reader source = {series->x, side ? series->high : series->low, .count = series->count};
        lathe_trace edge = trace_heights(chart, source, columns);
        for (size_t i = 0; i < edge.count; i++)
            if (isnan(edge.vertices[i].y) && !edge.vertices[i].gap && !isnan(edge.vertices[i].x))
                edge.vertices[i].y = -1;
        widen_along(&band, &edge);
        free(edge.vertices);
    }
    return band;
}

/* Liang and Barsky: narrows [enter, leave] to where start + t * change lies within 0 to 1. */
static bool clip_axis(double start, double change, double *enter, double *leave) {
    if (change == 0)
        return lathe_share_inside(start);
    double at_zero = (-1e-9 - start) / change, at_one = (1 + 1e-9 - start) / change;
    *enter = fmax(*enter, fmin(at_zero, at_one));
    *leave = fmin(*leave, fmax(at_zero, at_one));
    return *enter <= *leave;
}

bool lathe_clip_segment(lathe_vertex *from, lathe_vertex *to) {
    double dx = to->x - from->x, dy = to->y - from->y, enter = 0, leave = 1;
    if (isnan(dx) || isnan(dy) || !clip_axis(from->x, dx, &enter, &leave) ||
        !clip_axis(from->y, dy, &enter, &leave))
        return false;
    if (leave < 1) {
        to->x = from->x + leave * dx;
        to->y = from->y + leave * dy;
    }
    from->x += enter * dx;
    from->y += enter * dy;
    return true;
}
