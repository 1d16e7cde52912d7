/* Lines and scatter plots in pixels. */
#include "plot/chart.h"
#include "plot/figure.h"

static lathe_colour colour_of(const lathe_view *view, size_t index) {
    return view->series[index]->colour == LATHE_GREY
               ? lathe_rgb(0x999999)
               : lathe_series_colour(lathe_chart_hue_of(view, index));
}

static lathe_stroke stroke_of(const lathe_figure *figure, const lathe_view *view, size_t index) {
    const lathe_series *series = view->series[index];
    double unit = figure->unit;
    lathe_stroke stroke = {colour_of(view, index), .width = 3.5 * unit};
    size_t round = lathe_chart_hue_of(view, index) / LATHE_SERIES_COLOURS;
    if (series->style == LATHE_STYLE_DASHED) {
        stroke.dash = 11 * unit;
        stroke.gap = 11 * unit;
    } else if (round) { /* the colours have come round again */
        stroke.dash = round % 2 ? 0 : 24 * unit;
        stroke.gap = 8 * unit;
    }
    return stroke;
}

/* Five shapes against eight colours; the cross is kept for gaps. */
static lathe_marker marker_of(size_t index) {
    return (lathe_marker)(index % LATHE_MARKER_CROSS);
}

static void draw_legend(lathe_figure *figure, const lathe_chart *chart) {
    const lathe_view *view = chart->view;
    if (view->series_count == 1 && lathe_same(view->series[0]->name, view->y.label))
        return;
    lathe_figure_key *keys = lathe_alloc(view->series_count, sizeof *keys);
    size_t count = 0;
    for (size_t i = 0; i < view->series_count; i++) {
        if (lathe_chart_key_of(view, i) != i)
            continue;
        keys[count++] = (lathe_figure_key){view->series[i]->name, stroke_of(figure, view, i),
                                           marker_of(i), false};
        if (lathe_chart_scattered(chart, view->series[i]))
            keys[count - 1].stroke.width = 0;
    }
    lathe_figure_legend(figure, keys, count);
    free(keys);
}

static int columns_of(const lathe_figure *figure) {
    return (int)figure->area.width;
}

static void mark_gaps(lathe_figure *figure, const lathe_trace *trace) {
    double last = NAN;
    for (size_t i = 0; i < trace->count; i++) {
        if (!trace->vertices[i].gap || !lathe_share_inside(trace->vertices[i].x))
            continue;
        lathe_point at = lathe_figure_place(figure, trace->vertices[i].x, 1);
        if (fabs(at.x - last) < 4 * figure->unit)
            continue;
        last = at.x;
        lathe_colour bad = lathe_rgb(LATHE_HUE_BAD);
        lathe_figure_rule(figure, true, trace->vertices[i].x,
                          (lathe_stroke){lathe_faded(bad, 0.15), .width = 4 * figure->unit});
        at.y += 10 * figure->unit;
        lathe_draw_marker(&figure->canvas, at, LATHE_MARKER_CROSS, 8 * figure->unit, bad);
    }
}

static void stroke_trace(lathe_figure *figure, const lathe_trace *trace, lathe_stroke stroke) {
    lathe_point *path = NULL;
    size_t count = 0;
    for (size_t i = 0; i < trace->count; i++) {
        bool starts = !i || isnan(trace->vertices[i - 1].y);
        lathe_vertex from = trace->vertices[starts ? i : i - 1], to = trace->vertices[i];
        if (!lathe_clip_segment(&from, &to))
            continue;
        lathe_point start = lathe_figure_place(figure, from.x, from.y);
        if (starts && (i + 1 == trace->count || isnan(trace->vertices[i + 1].y)))
            lathe_draw_marker(&figure->canvas, start, LATHE_MARKER_DISC, stroke.width,
                              stroke.colour);
        if (starts || !count || path[count - 1].x != start.x || path[count - 1].y != start.y) {
            *LATHE_PUSH(path, count) = (lathe_point){NAN, NAN};
            *LATHE_PUSH(path, count) = start;
        }
        *LATHE_PUSH(path, count) = lathe_figure_place(figure, to.x, to.y);
    }
    lathe_draw_path(&figure->canvas, path, count, stroke);
    free(path);
}

static void draw_line(lathe_figure *figure, const lathe_chart *chart, size_t index, bool raw) {
    const lathe_series *series = chart->view->series[index];
    lathe_trace trace =
        lathe_trace_line(chart, series, columns_of(figure), raw ? 0 : chart->smoothing);
    lathe_stroke stroke = stroke_of(figure, chart->view, index);
    if (raw)
        stroke = (lathe_stroke){lathe_faded(stroke.colour, 0.28), .width = 1.8 * figure->unit};
    else
        mark_gaps(figure, &trace);
    if (!raw && chart->smoothing == 0 && series->count > 600 && stroke.gap == 0)
        stroke.width *= 0.7; /* a dense line stays a line */
    stroke_trace(figure, &trace, stroke);
    free(trace.vertices);
}

static lathe_point place_within(const lathe_figure *figure, double x, double y) {
    return lathe_figure_place(figure, x, fmin(fmax(y, 0), 1));
}

/* Each unbroken run of columns is one outline: along its top, and back along its bottom. */
static void draw_band(lathe_figure *figure, const lathe_chart *chart, size_t index) {
    lathe_trace band = lathe_trace_band(chart, chart->view->series[index], columns_of(figure));
    lathe_point *outline = NULL;
    size_t count = 0;
    for (size_t start = 0, end = 0; start < band.count; start = ++end) {
        for (; end < band.count && !isnan(band.vertices[end].low); end++)
            *LATHE_PUSH(outline, count) =
                place_within(figure, band.vertices[end].x, band.vertices[end].high);
        for (size_t i = end; i-- > start;)
            *LATHE_PUSH(outline, count) =
                place_within(figure, band.vertices[i].x, band.vertices[i].low);
        *LATHE_PUSH(outline, count) = (lathe_point){NAN, NAN};
    }
    lathe_draw_polygon(&figure->canvas, outline, count,
                       lathe_faded(colour_of(chart->view, index), 0.18));
    free(outline);
    free(band.vertices);
}

static void draw_points(lathe_figure *figure, const lathe_chart *chart, size_t index) {
    const lathe_series *series = chart->view->series[index];
    lathe_trace trace =
        lathe_trace_points(chart, series, columns_of(figure), (int)figure->area.height);
    /* The more points, the smaller and paler each, so that their density shows. */
    double crowding = fmin(fmax(log10((double)series->count / 30) / 3, 0), 1);
    lathe_colour colour = lathe_faded(colour_of(chart->view, index), 0.95 - 0.55 * crowding);
    mark_gaps(figure, &trace);
    for (size_t i = 0; i < trace.count; i++) {
        lathe_vertex point = trace.vertices[i];
        if (point.gap)
            continue;
        if (point.low < point.high)
            lathe_figure_whisker(figure, place_within(figure, point.x, point.low),
                                 place_within(figure, point.x, point.high), colour);
        lathe_draw_marker(&figure->canvas, lathe_figure_place(figure, point.x, point.y),
                          marker_of(lathe_chart_key_of(chart->view, index)),
                          (8.5 - 6.5 * crowding) * figure->unit, colour);
    }
    free(trace.vertices);
}

/* Bands lie under all raw lines, and those under all that is drawn in full colour. */
static void draw_data(lathe_figure *figure, const lathe_chart *chart) {
    const lathe_view *view = chart->view;
    for (size_t i = 0; i < view->series_count; i++)
        if (view->series[i]->low && !lathe_chart_scattered(chart, view->series[i]))
            draw_band(figure, chart, i);
    for (size_t i = 0; i < view->series_count && chart->smoothing > 0; i++)
        if (!lathe_chart_scattered(chart, view->series[i]))
            draw_line(figure, chart, i, true);
    for (size_t i = 0; i < view->series_count; i++)
        if (lathe_chart_scattered(chart, view->series[i]))
            draw_points(figure, chart, i);
        else
            draw_line(figure, chart, i, false);
}

/* Writes a label at whichever corner of whichever anchor has the least drawn there. */
static void draw_label(lathe_figure *figure, const lathe_point *anchors, int count, double gap,
                       const char *label, uint32_t hue) {
    const lathe_rect area = figure->area;
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, hue);
    type.room = area.width / 2;
    lathe_rect best = {0, 0, lathe_lettering_width(type, label), 1.2 * type.size};
    double least = INFINITY;
    for (int i = 0; i < 4 * count; i++) {
        lathe_rect box = best;
        box.x = anchors[i / 4].x + (i & 1 ? -gap - box.width : gap);
        box.y = anchors[i / 4].y + (i & 2 ? gap : -gap - box.height);
        bool outside = box.x < area.x || box.x + box.width > area.x + area.width ||
                       box.y < area.y || box.y + box.height > area.y + area.height;
        double cost = lathe_canvas_darkness(&figure->canvas, box) + outside * 1e9 +
                      i * 4 * figure->unit * figure->unit;
        if (cost < least) {
            least = cost;
            best = box;
        }
    }
    lathe_draw_text(&figure->canvas, (lathe_point){best.x, best.y + best.height / 2}, label, type);
}

static void draw_mark(lathe_figure *figure, const lathe_chart *chart, const lathe_mark *mark,
                      bool labelling) {
    double x = lathe_scale_share(&chart->x, mark->x), y = lathe_scale_share(&chart->y, mark->y);
    double unit = figure->unit;
    lathe_colour quiet = lathe_rgb(LATHE_HUE_QUIET);
    lathe_point at = lathe_figure_place(figure, x, y);
    if (mark->kind == LATHE_MARK_Y_RULE && lathe_share_inside(y)) {
        lathe_point anchors[] = {lathe_figure_place(figure, 1, y), lathe_figure_place(figure, 0, y),
                                 lathe_figure_place(figure, 0.5, y)};
        if (labelling)
            draw_label(figure, anchors, 3, 6 * unit, mark->label, LATHE_HUE_QUIET);
        else
            lathe_figure_rule(figure, false, y,
                              (lathe_stroke){quiet, 2 * unit, 6 * unit, 8 * unit});
    } else if (mark->kind == LATHE_MARK_POINT && lathe_share_inside(x) && lathe_share_inside(y)) {
        if (labelling) {
            draw_label(figure, &at, 1, 11 * unit, mark->label, LATHE_HUE_TEXT);
            return;
        }
        lathe_draw_marker(&figure->canvas, at, LATHE_MARKER_DIAMOND, 12 * unit,
                          lathe_rgb(LATHE_HUE_PAPER));
        lathe_draw_marker(&figure->canvas, at, LATHE_MARKER_DIAMOND, 9 * unit,
                          lathe_rgb(LATHE_HUE_TEXT));
    } else if (mark->kind == LATHE_MARK_CHECKPOINT && lathe_share_inside(x) && !labelling) {
        at = lathe_figure_place(figure, x, 0);
        at.y -= 4 * unit;
        lathe_draw_marker(&figure->canvas, at, LATHE_MARKER_TRIANGLE, 6 * unit, quiet);
    }
}

static void draw_flags(lathe_figure *figure, const lathe_chart *chart, bool drawing) {
    lathe_flag *flags = NULL;
    size_t count = 0;
    for (size_t i = 0; i < chart->view->mark_count; i++) {
        const lathe_mark *mark = &chart->view->marks[i];
        double share = lathe_scale_share(&chart->x, mark->x);
        bool edit = mark->kind == LATHE_MARK_EDIT;
        if ((edit || mark->kind == LATHE_MARK_X_RULE) && lathe_share_inside(share))
            *LATHE_PUSH(flags, count) =
                (lathe_flag){share, edit && !mark->label ? "edit" : mark->label,
                             .hue = edit ? LATHE_HUE_WARNING : LATHE_HUE_QUIET};
    }
    lathe_figure_flags(figure, flags, count, drawing);
    free(flags);
}

static void draw_footnotes(lathe_figure *figure, const lathe_chart *chart) {
    lathe_buffer note = {0};
    if (chart->smoothing > 0)
        lathe_buffer_format(&note, "Lines are smoothed by %s, with the logged values faint. ",
                            lathe_format_short(chart->smoothing, 3).text);
    bool checkpoints = false;
    for (size_t i = 0; i < chart->view->mark_count; i++)
        checkpoints |= chart->view->marks[i].kind == LATHE_MARK_CHECKPOINT;
    if (checkpoints)
        lathe_buffer_add(&note, "▲ on the axis is a checkpoint.");
    lathe_figure_footnote(figure, note.data, LATHE_HUE_QUIET);
    lathe_buffer_free(&note);
    lathe_figure_omissions(figure, &chart->omissions);
}

static void draw_axes(lathe_figure *figure, const lathe_chart *chart) {
    const lathe_view *view = chart->view;
    double unit = figure->unit, widest = 0;
    lathe_rect below = lathe_figure_take(
        figure, LATHE_BOTTOM, lathe_figure_name_depth(figure, view->x.label, chart->x.log));
    lathe_rect beside = lathe_figure_take(
        figure, LATHE_LEFT, lathe_figure_name_depth(figure, view->y.label, chart->y.log));
    lathe_figure_take(figure, LATHE_BOTTOM, LATHE_TICK_DEPTH * unit);
    lathe_figure_take(figure, LATHE_RIGHT, 12 * unit);
    lathe_figure_take(figure, LATHE_TOP, 8 * unit);
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET);
    lathe_ticks ticks =
        lathe_scale_ticks(&chart->y, (int)fmin(figure->area.height / (70 * unit), 9));
    for (int i = 0; i < ticks.count; i++)
        widest = fmax(widest, lathe_lettering_width(type, ticks.labels[i].text));
    lathe_figure_take(figure, LATHE_LEFT, widest + 14 * unit);
    draw_flags(figure, chart, false);
    type.anchor = 1;
    for (int i = 0; i < ticks.count; i++) {
        lathe_point at = lathe_figure_place(figure, 0, ticks.shares[i]);
        at.x -= 14 * unit;
        lathe_draw_text(&figure->canvas, at, ticks.labels[i].text, type);
        lathe_figure_rule(figure, false, ticks.shares[i],
                          (lathe_stroke){lathe_rgb(LATHE_HUE_GRID), .width = 1.4 * unit});
    }
    lathe_figure_x_axis(figure, &chart->x);
    lathe_figure_rule(figure, true, 0, (lathe_stroke){type.colour, .width = 2 * unit});
    lathe_figure_name(figure, below, LATHE_BOTTOM, view->x.label, chart->x.log);
    lathe_figure_name(figure, beside, LATHE_LEFT, view->y.label, chart->y.log);
}

void lathe_chart_pixels(lathe_figure *figure, const lathe_view *view,
                        const lathe_plot_options *options) {
    lathe_chart chart = lathe_chart_fit(view, options, 0.05);
    if (chart.empty) {
        lathe_figure_message(figure, "no data");
        return;
    }
    draw_footnotes(figure, &chart);
    draw_legend(figure, &chart);
    draw_axes(figure, &chart);
    draw_flags(figure, &chart, true);
    draw_data(figure, &chart);
    for (int labelling = 0; labelling < 2; labelling++)
        for (size_t i = 0; i < view->mark_count; i++)
            draw_mark(figure, &chart, &view->marks[i], labelling);
}
