/* Lines and scatter plots in cells. Lines are drawn in dots: 2x4 to a cell in braille, 1x2 in half
 * blocks, and one in ASCII. */
#include "plot/chart.h"
#include "plot/kinds.h"
#include "plot/pane.h"

/* What a cell holds. A later layer replaces an earlier one, and dots of one layer add up. */
enum { EMPTY, BACKDROP, RAW, DATA, SYMBOL };
enum { MOST_MARKERS = 400 }; /* past this, a series' points are single dots */

typedef struct {
    uint8_t layer, dots;
} spot;

typedef struct {
    lathe_cells *pane;
    const lathe_chart *chart;
    lathe_box area;
    int across, down; /* dots in a cell */
    spot *spots;      /* one for each cell of the area */
    bool *gaps;       /* one for each column */
} board;

typedef struct {
    int layer, ink;
    int32_t plain; /* its glyph where there are no dots */
    bool dashed;
    int travelled; /* dots drawn so far, for the dashes */
} pen;

static int32_t marker_of(const lathe_cells *pane, size_t series) {
    static const int32_t rich[] = {u'●', u'○', u'▲', u'□', u'▼', u'△', u'■', u'+'};
    return lathe_pane_glyph(pane, rich[series % 8], "*o+x#%@&"[series % 8]);
}

/* Without colour, lines are told apart by their markers. */
static bool needs_markers(const lathe_cells *pane, const lathe_view *view) {
    size_t keys = 0;
    for (size_t i = 0; i < view->series_count; i++)
        keys += lathe_chart_key_of(view, i) == i;
    return keys > (pane->colour ? LATHE_SERIES_INKS : 1);
}

static size_t marker_index(const lathe_view *view, size_t series) {
    size_t key = lathe_chart_key_of(view, series);
    return key + key / LATHE_SERIES_INKS;
}

static int ink_of(const lathe_view *view, size_t series) {
    return view->series[series]->colour == LATHE_GREY
               ? LATHE_INK_FAINT
               : lathe_series_ink(lathe_chart_hue_of(view, series));
}

static int column_of(const board *b, double share) {
    return lathe_share_slot(share, b->area.width);
}

static int row_of(const board *b, double share) {
    return b->area.height - 1 - lathe_share_slot(share, b->area.height);
}

static void stamp(board *b, int column, int row, int layer, lathe_cell cell) {
    spot *place = &b->spots[row * b->area.width + column];
    if (place->layer > layer)
        return;
    *place = (spot){(uint8_t)layer, 0};
    lathe_cells_put(b->pane, b->area.x + column, b->area.y + row, cell);
}

/* x and y count dots from the bottom left. */
static void put_dot(board *b, const pen *p, int x, int y) {
    static const uint8_t braille[4][2] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    static const int32_t halves[] = {' ', u'▄', u'▀', u'█'};
    int column = x / b->across, row = b->area.height - 1 - y / b->down;
    spot *place = &b->spots[row * b->area.width + column];
    if (place->layer > p->layer)
        return;
    int dots = place->layer == p->layer ? place->dots : 0;
    dots |= b->down == 4 ? braille[y % 4][x % 2] : 1 << y % b->down;
    int32_t glyph = b->down == 4 ? 0x2800 + dots : b->down == 2 ? halves[dots] : p->plain;
    if (p->layer == RAW && b->down == 2)
        glyph = u'·';
    uint8_t attributes = p->layer == RAW ? LATHE_DIM : 0;
    stamp(b, column, row, p->layer, (lathe_cell){glyph, (uint8_t)p->ink, attributes});
    place->dots = (uint8_t)dots;
}

static void draw_segment(board *b, pen *p, lathe_vertex from, lathe_vertex to) {
    if (!lathe_clip_segment(&from, &to))
        return;
    int width = b->area.width * b->across, height = b->area.height * b->down;
    int x = lathe_share_slot(from.x, width), y = lathe_share_slot(from.y, height);
    int dx = lathe_share_slot(to.x, width) - x, dy = lathe_share_slot(to.y, height) - y;
    int steps = abs(dx) > abs(dy) ? abs(dx) : abs(dy);
    for (int i = 0; i <= steps; i++) {
        double along = steps ? (double)i / steps : 0;
        p->travelled += i > 0;
        /* The end of a steep stretch is always drawn, so that a dash cannot hide a spike. */
        if (!p->dashed || p->travelled / (b->across + 1) % 2 == 0 || (i == steps && abs(dy) > 1))
            put_dot(b, p, x + (int)lround(along * dx), y + (int)lround(along * dy));
    }
}

static void mark_gap(board *b, lathe_vertex vertex) {
    if (vertex.gap && lathe_share_inside(vertex.x))
        b->gaps[column_of(b, vertex.x)] = true;
}

/* Each goes in the highest cell of its column that holds no data. */
static void draw_gaps(board *b) {
    for (int column = 0; column < b->area.width; column++) {
        int row = 0;
        while (row < b->area.height && b->spots[row * b->area.width + column].layer > BACKDROP)
            row++;
        if (b->gaps[column])
            stamp(b, column, row < b->area.height ? row : row / 2, SYMBOL,
                  (lathe_cell){'!', LATHE_INK_BAD, LATHE_BOLD});
    }
}

/* Puts the series' marker on its line every so often, at other columns than its neighbours'. */
static void tag_line(board *b, const lathe_trace *trace, size_t series) {
    enum { SPACING = 12 };
    lathe_cell cell = {marker_of(b->pane, marker_index(b->chart->view, series)),
                       (uint8_t)ink_of(b->chart->view, series), 0};
    for (int column = (2 + 5 * (int)series) % SPACING; column < b->area.width; column += SPACING) {
        double x = (column + 0.5) / b->area.width;
        for (size_t i = 1; i < trace->count; i++) {
            lathe_vertex from = trace->vertices[i - 1], to = trace->vertices[i];
            double y = from.y + (x - from.x) / (to.x - from.x) * (to.y - from.y);
            if ((from.x < x) != (to.x < x) && lathe_share_inside(y)) {
                stamp(b, column, row_of(b, y), SYMBOL, cell);
                break;
            }
        }
    }
}

static void draw_line(board *b, size_t index, int layer) {
    const lathe_series *series = b->chart->view->series[index];
    lathe_trace trace = lathe_trace_line(b->chart, series, b->area.width * b->across,
                                         layer == RAW ? 0 : b->chart->smoothing);
    pen p = {layer, layer == RAW ? LATHE_INK_FAINT : ink_of(b->chart->view, index),
             layer == RAW ? '.' : marker_of(b->pane, marker_index(b->chart->view, index)),
             series->style == LATHE_STYLE_DASHED, 0};
    for (size_t i = 0; i < trace.count; i++) {
        bool starts = !i || isnan(trace.vertices[i - 1].y);
        p.travelled = starts ? 0 : p.travelled;
        draw_segment(b, &p, trace.vertices[starts ? i : i - 1], trace.vertices[i]);
        mark_gap(b, trace.vertices[i]);
    }
    if (layer == DATA && b->down > 1 && needs_markers(b->pane, b->chart->view))
        tag_line(b, &trace, index);
    free(trace.vertices);
}

static void draw_span(board *b, lathe_vertex span, lathe_cell cell) {
    if (!(span.low <= 1 && span.high >= 0))
        return;
    for (int row = row_of(b, span.high); row <= row_of(b, span.low); row++)
        stamp(b, column_of(b, span.x), row, BACKDROP, cell);
}

static void draw_band(board *b, size_t index) {
    lathe_trace band = lathe_trace_band(b->chart, b->chart->view->series[index], b->area.width);
    lathe_cell shade = {lathe_pane_glyph(b->pane, u'·', '.'),
                        (uint8_t)ink_of(b->chart->view, index), LATHE_DIM};
    for (size_t i = 0; i < band.count; i++)
        draw_span(b, band.vertices[i], shade);
    free(band.vertices);
}

static bool drawn_in_dots(const lathe_cells *pane, const lathe_view *view, size_t index) {
    return view->series[index]->count > MOST_MARKERS && !needs_markers(pane, view);
}

static void draw_points(board *b, size_t index) {
    const lathe_view *view = b->chart->view;
    int width = b->area.width * b->across, height = b->area.height * b->down;
    lathe_trace trace = lathe_trace_points(b->chart, view->series[index], width, height);
    pen p = {DATA, ink_of(view, index), marker_of(b->pane, marker_index(view, index)), false, 0};
    lathe_cell whisker = {lathe_pane_glyph(b->pane, u'│', '|'), (uint8_t)p.ink, 0};
    for (size_t i = 0; i < trace.count; i++) {
        lathe_vertex point = trace.vertices[i];
        draw_span(b, point, whisker);
        if (point.gap)
            mark_gap(b, point);
        else if (drawn_in_dots(b->pane, view, index))
            draw_segment(b, &p, point, point);
        else
            stamp(b, column_of(b, point.x), row_of(b, point.y), SYMBOL,
                  (lathe_cell){p.plain, (uint8_t)p.ink, 0});
    }
    free(trace.vertices);
}

static void draw_series(board *b, size_t index) {
    const lathe_series *series = b->chart->view->series[index];
    if (lathe_chart_scattered(b->chart, series)) {
        draw_points(b, index);
        return;
    }
    if (series->low)
        draw_band(b, index);
    if (b->chart->smoothing > 0)
        draw_line(b, index, RAW);
    draw_line(b, index, DATA);
}

static bool holds_nothing_above(const board *b, int layer, int column, int row, int width) {
    if (column < 0 || row < 0 || column + width > b->area.width || row >= b->area.height)
        return false;
    for (int i = 0; i < width; i++)
        if (b->spots[row * b->area.width + column + i].layer > layer)
            return false;
    return true;
}

static bool label_over(board *b, int layer, int column, int row, const char *label, int ink) {
    int width = lathe_cells_measure(b->pane, label);
    if (!holds_nothing_above(b, layer, column, row, width))
        return false;
    lathe_cells_text(b->pane, b->area.x + column, b->area.y + row, width, label, ink, 0);
    for (int i = 0; i < width; i++)
        b->spots[row * b->area.width + column + i].layer = SYMBOL;
    return true;
}

static bool try_label(board *b, int column, int row, const char *label, int ink) {
    return label_over(b, BACKDROP, column, row, label, ink);
}

/* A label goes where it hides no data: beside its mark, or in the nearest row that has room. */
static bool label_beside(board *b, int column, int row, int reach, const char *label, int ink) {
    int width = lathe_cells_measure(b->pane, label);
    for (int i = 0; i <= 2 * reach; i++) {
        int near = row + (i % 2 ? -(i + 1) / 2 : i / 2);
        if (try_label(b, column + 2, near, label, ink) ||
            try_label(b, column - 1 - width, near, label, ink))
            return true;
    }
    return false;
}

/* A point's label touches it, so that it cannot pass for another's: beside it, or right above or
 * below. Where there is no such room it covers a stretch of a line, but never a marker. */
static void label_point(board *b, int column, int row, const char *label) {
    int width = lathe_cells_measure(b->pane, label);
    const int starts[] = {column - width / 2, column - 1, column + 2 - width};
    if (label_beside(b, column, row, 0, label, LATHE_INK_PLAIN))
        return;
    for (int layer = BACKDROP; layer <= DATA; layer += DATA - BACKDROP)
        for (int i = 0; i < 6; i++)
            if (label_over(b, layer, lathe_clamp(starts[i / 2], 0, b->area.width - width),
                           row + (i % 2 ? 1 : -1), label, LATHE_INK_PLAIN))
                return;
}

static void draw_upright(board *b, double x, int32_t glyph, int ink) {
    if (lathe_share_inside(x))
        draw_span(b, (lathe_vertex){.x = x, .high = 1}, (lathe_cell){glyph, (uint8_t)ink, 0});
}

static void draw_mark(board *b, const lathe_mark *mark) {
    double x = lathe_scale_share(&b->chart->x, mark->x);
    double y = lathe_scale_share(&b->chart->y, mark->y);
    if (mark->kind == LATHE_MARK_X_RULE) {
        draw_upright(b, x, lathe_pane_glyph(b->pane, u'┊', '|'), LATHE_INK_FAINT);
    } else if (mark->kind == LATHE_MARK_Y_RULE && lathe_share_inside(y)) {
        for (int column = 0; column < b->area.width; column++)
            stamp(b, column, row_of(b, y), BACKDROP,
                  (lathe_cell){lathe_pane_glyph(b->pane, u'┈', '-'), LATHE_INK_FAINT, 0});
    } else if (mark->kind == LATHE_MARK_POINT && lathe_share_inside(x) && lathe_share_inside(y)) {
        stamp(b, column_of(b, x), row_of(b, y), SYMBOL,
              (lathe_cell){lathe_pane_glyph(b->pane, u'◆', 'X'), LATHE_INK_PLAIN, LATHE_BOLD});
    }
}

static void label_mark(board *b, const lathe_mark *mark) {
    double x = lathe_scale_share(&b->chart->x, mark->x);
    double y = lathe_scale_share(&b->chart->y, mark->y);
    if (mark->kind == LATHE_MARK_X_RULE && lathe_share_inside(x)) {
        label_beside(b, column_of(b, x), 0, b->area.height, mark->label, LATHE_INK_FAINT);
    } else if (mark->kind == LATHE_MARK_Y_RULE && lathe_share_inside(y)) {
        int column = b->area.width - lathe_cells_measure(b->pane, mark->label);
        while (column >= 0 && !try_label(b, column, row_of(b, y), mark->label, LATHE_INK_FAINT))
            column--;
    } else if (mark->kind == LATHE_MARK_POINT && lathe_share_inside(x) && lathe_share_inside(y)) {
        label_point(b, column_of(b, x), row_of(b, y), mark->label);
    }
}

static void mark_axis(board *b, lathe_mark_kind kind, lathe_cell letter) {
    const lathe_view *view = b->chart->view;
    for (size_t i = 0; i < view->mark_count; i++) {
        double x = lathe_scale_share(&b->chart->x, view->marks[i].x);
        if (view->marks[i].kind == kind && lathe_share_inside(x))
            lathe_cells_put(b->pane, b->area.x + column_of(b, x), b->area.y + b->area.height,
                            letter);
    }
}

static void draw_data(board *b, const lathe_plot_options *options) {
    const lathe_view *view = b->chart->view;
    b->spots = lathe_alloc((size_t)b->area.width * (size_t)b->area.height, sizeof *b->spots);
    b->gaps = lathe_alloc((size_t)b->area.width, sizeof *b->gaps);
    for (int dashed = 1; dashed >= 0; dashed--) /* what is there for reference lies underneath */
        for (size_t i = 0; i < view->series_count; i++)
            if ((view->series[i]->style == LATHE_STYLE_DASHED) == dashed)
                draw_series(b, i);
    for (size_t i = 0; i < view->mark_count; i++)
        draw_mark(b, &view->marks[i]);
    draw_gaps(b);
    if (options->has_cursor)
        draw_upright(b, lathe_scale_share(&b->chart->x, options->cursor_x),
                     lathe_pane_glyph(b->pane, u'│', ':'), LATHE_INK_ACCENT);
    for (size_t i = 0; i < view->mark_count; i++)
        if (view->marks[i].label)
            label_mark(b, &view->marks[i]);
    mark_axis(b, LATHE_MARK_CHECKPOINT, (lathe_cell){'C', LATHE_INK_FAINT, 0});
    mark_axis(b, LATHE_MARK_EDIT, (lathe_cell){'E', LATHE_INK_WARNING, LATHE_BOLD});
    free(b->spots);
    free(b->gaps);
}

/* A scatter's last point is no special one. Nor is a curve's that marks "you are here", where its
 * last value would pass for the answer. */
static bool ends_in_the_present(const lathe_view *view) {
    for (size_t i = 0; i < view->mark_count; i++)
        if (view->marks[i].kind == LATHE_MARK_POINT)
            return false;
    return view->kind != LATHE_VIEW_SCATTER;
}

static lathe_label reading_of(const lathe_chart *chart, const lathe_series *series,
                              const lathe_plot_options *options) {
    size_t index = series->count - 1;
    if (series->colour && series->style == LATHE_STYLE_POINTS)
        return (lathe_label){""}; /* its entry may stand for several series */
    if (options->has_cursor)
        index = lathe_series_nearest(series, options->cursor_x);
    else if (!ends_in_the_present(chart->view))
        return (lathe_label){""};
    return index < series->count ? lathe_format_reading(&chart->view->y, series->y[index], 4)
                                 : (lathe_label){"-"};
}

static int32_t key_glyph(const lathe_cells *pane, const lathe_chart *chart, size_t index) {
    const lathe_series *series = chart->view->series[index];
    bool scattered = lathe_chart_scattered(chart, series);
    if (pane->glyphs == LATHE_GLYPHS_ASCII || needs_markers(pane, chart->view) ||
        (scattered && !drawn_in_dots(pane, chart->view, index)))
        return marker_of(pane, marker_index(chart->view, index));
    return scattered ? u'•' : series->style == LATHE_STYLE_DASHED ? u'╍' : u'━';
}

/* Lines that share a name and a key are read at the last of them. */
static const lathe_series *last_namesake(const lathe_view *view, size_t key) {
    size_t last = key;
    while (last + 1 < view->series_count && lathe_chart_key_of(view, last + 1) == key &&
           view->series[last + 1]->style == view->series[key]->style)
        last++;
    return view->series[last];
}

static int draw_legend(lathe_cells *pane, const lathe_chart *chart,
                       const lathe_plot_options *options) {
    const lathe_view *view = chart->view;
    lathe_pane_legend legend = {0};
    /* In a small pane the series come first, and the pane's title has to name the axis. */
    bool named = view->series_count == 1 && lathe_same(view->series[0]->name, view->y.label);
    bool narrow = pane->width < 36 && view->series_count;
    if (!named && !narrow && !lathe_same(view->y.label, view->title) &&
        (pane->height >= 10 || view->series_count == 1))
        lathe_pane_legend_add(&legend, 0, LATHE_INK_PLAIN, view->y.label, NULL);
    if (options->has_cursor && !narrow)
        lathe_pane_legend_add(&legend, 0, LATHE_INK_ACCENT, "at",
                              lathe_format_reading(&view->x, options->cursor_x, 5).text);
    for (size_t i = 0; i < view->series_count; i++)
        if (lathe_chart_key_of(view, i) == i)
            lathe_pane_legend_add(&legend, key_glyph(pane, chart, i), ink_of(view, i),
                                  view->series[i]->name,
                                  reading_of(chart, last_namesake(view, i), options).text);
    char *smooth = lathe_format("smooth %s", lathe_format_short(chart->smoothing, 3).text);
    lathe_pane_legend_add(&legend, 0, LATHE_INK_FAINT, chart->smoothing > 0 ? smooth : NULL, NULL);
    lathe_pane_legend_add(&legend, 0, LATHE_INK_FAINT, chart->y.log ? "log y" : NULL, NULL);
    lathe_pane_legend_add(&legend, 0, LATHE_INK_FAINT, options->zoomed ? "zoomed" : NULL, NULL);
    free(smooth);
    return lathe_pane_legend_draw(pane, &legend, &chart->omissions,
                                  pane->height < 3 ? 0 : lathe_clamp(pane->height / 5, 1, 4));
}

/* Draws the y axis left of the area, and moves the area's edge to make room for it. */
static void draw_y_axis(board *b) {
    int height = b->area.height, widest = 0;
    lathe_ticks ticks = lathe_scale_ticks(
        &b->chart->y, lathe_clamp(height < 12 ? height / 2 + 2 : height / 3 + 2, 2, 10));
    for (int i = 0; i < ticks.count; i++)
        widest = lathe_clamp((int)strlen(ticks.labels[i].text), widest, 40);
    if (widest + 1 > b->pane->width / 2)
        return;
    b->area.x = widest + 1;
    b->area.width -= widest + 1;
    lathe_cells_fill(b->pane, (lathe_box){widest, b->area.y, 1, height},
                     (lathe_cell){lathe_pane_glyph(b->pane, u'│', '|'), LATHE_INK_FAINT, 0});
    lathe_pane_put(b->pane, widest, b->area.y + height, lathe_pane_glyph(b->pane, u'└', '+'),
                   LATHE_INK_FAINT);
    for (int i = 0; i < ticks.count; i++) {
        int y = b->area.y + row_of(b, ticks.shares[i]);
        if (!lathe_pane_is_free(b->pane, 0, y, widest))
            continue;
        lathe_pane_text_before(b->pane, widest, y, widest, ticks.labels[i].text, LATHE_INK_FAINT);
        lathe_pane_put(b->pane, widest, y, lathe_pane_glyph(b->pane, u'┤', '|'), LATHE_INK_FAINT);
    }
}

lathe_plot_layout lathe_chart_cells(lathe_cells *pane, const lathe_view *view,
                                    const lathe_plot_options *options) {
    lathe_chart chart = lathe_chart_fit(view, options, 0.02);
    if (chart.empty)
        return lathe_pane_message(pane, "no data yet");
    int top = draw_legend(pane, &chart, options);
    bool name_row = pane->height >= 14 && view->x.label;
    int below = pane->height < 6 ? 0 : 2 + name_row;
    static const int dots_down[] = {
        [LATHE_GLYPHS_BRAILLE] = 4, [LATHE_GLYPHS_BLOCK] = 2, [LATHE_GLYPHS_ASCII] = 1};
    board b = {pane,
               &chart,
               {0, top, pane->width, pane->height - top - below},
               pane->glyphs == LATHE_GLYPHS_BRAILLE ? 2 : 1,
               .down = dots_down[pane->glyphs]};
    draw_y_axis(&b);
    lathe_pane_x_axis(pane, b.area, top + b.area.height, &chart.x, name_row ? NULL : view->x.label);
    if (name_row) {
        int spare = b.area.width - lathe_cells_measure(pane, view->x.label);
        lathe_cells_text(pane, b.area.x + (spare > 0 ? spare / 2 : 0), pane->height - 1,
                         b.area.width, view->x.label, LATHE_INK_PLAIN, 0);
    }
    draw_data(&b, options);
    return (lathe_plot_layout){b.area, chart.x.min, chart.x.max, .x_log = chart.x.log};
}
