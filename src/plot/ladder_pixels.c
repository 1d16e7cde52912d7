/* A ladder in pixels: panels, with a lettered disc for each series on a band over its span. */
#include "plot/figure.h"
#include "plot/ladder.h"

#include <stdio.h>

enum { LANE = 40, GAP = 6, MARGIN = 14, NAME_SIZE = 22, LANDMARK_SIZE = 19 }; /* in units */

typedef struct {
    lathe_figure *figure;
    const lathe_view *view;
    lathe_ladder ladder;
} ladder_figure;

static lathe_rect panel_of(const ladder_figure *l, int row, size_t column) {
    lathe_rect area = l->figure->area;
    double rows = (double)l->view->rows.count, gap = GAP * l->figure->unit;
    double width = area.width / (double)l->view->columns.count, height = area.height / rows;
    return (lathe_rect){area.x + (double)column * width + gap, area.y + (rows - 1 - row) * height,
                        fmax(width - gap, 1), fmax(height - gap, 1)};
}

static void draw_badge(ladder_figure *l, lathe_point centre, size_t lane, double radius) {
    lathe_lettering type = {
        .size = 1.25 * radius, .colour = lathe_rgb(LATHE_HUE_PAPER), .bold = true, .anchor = 0.5};
    lathe_draw_marker(&l->figure->canvas, centre, LATHE_MARKER_DISC, radius,
                      lathe_series_colour(lane));
    lathe_draw_text(&l->figure->canvas, centre, (char[]){(char)('A' + lane), '\0'}, type);
}

static void draw_lane(ladder_figure *l, size_t lane, size_t column) {
    lathe_rung rung = lathe_ladder_rung(l->view, l->ladder.series[lane], column);
    if (rung.row < 0)
        return;
    double unit = l->figure->unit;
    lathe_rect here = panel_of(l, rung.row, column);
    lathe_point centre = {here.x + (MARGIN + LANE * ((double)lane + 0.5)) * unit,
                          here.y + here.height / 2};
    double radius = fmin(16 * unit, 0.45 * here.height);
    lathe_point low = {centre.x, panel_of(l, rung.low, column).y + here.height / 2};
    lathe_point high = {centre.x, panel_of(l, rung.high, column).y + here.height / 2};
    if (rung.low < rung.high)
        lathe_draw_line(
            &l->figure->canvas, low, high,
            (lathe_stroke){lathe_faded(lathe_series_colour(lane), 0.28), .width = 2 * radius});
    draw_badge(l, centre, lane, radius);
}

/* Sets names like words in `lines` lines from `start`, ending in "+3" if some have no room.
 * Returns the lines used. */
static int flow_names(ladder_figure *l, lathe_ladder_crowd crowd, lathe_rect start, int lines,
                      bool drawing) {
    double unit = l->figure->unit, x = 0;
    int line = 0;
    for (size_t i = 0; i < crowd.count; i++) {
        const char *name = l->view->series[crowd.series[i]]->name;
        lathe_lettering type = lathe_figure_type(l->figure, NAME_SIZE, LATHE_HUE_TEXT);
        type.bold = crowd.series[i] == l->ladder.leader;
        int lane = lathe_ladder_lane(&l->ladder, crowd.series[i]);
        double indent = lane < 0 ? 0 : 26 * unit, width = lathe_lettering_width(type, name);
        if (x > 0 && x + indent + width > start.width && line + 1 < lines)
            x = 0, line++;
        bool last_line = line + 1 >= lines && i + 1 < crowd.count;
        type.room = fmax(start.width - x - indent - (last_line ? 64 * unit : 0), 1);
        lathe_point at = {start.x + x, start.y + (line + 0.5) * start.height};
        if (x > 0 && width > type.room) {
            char more[24];
            snprintf(more, sizeof more, "+%zu", crowd.count - i);
            type.room = 0;
            lathe_draw_text(&l->figure->canvas, at, drawing ? more : NULL, type);
            break;
        }
        if (drawing && lane >= 0)
            draw_badge(l, (lathe_point){at.x + 10 * unit, at.y}, (size_t)lane, 10.5 * unit);
        lathe_draw_text(&l->figure->canvas, (lathe_point){at.x + indent, at.y},
                        drawing ? name : NULL, type);
        x += indent + fmin(width, type.room) + 16 * unit;
    }
    return crowd.count ? line + 1 : 0;
}

static void draw_cell(ladder_figure *l, size_t row, size_t column) {
    double unit = l->figure->unit, lanes = (2 * MARGIN + LANE * (double)l->ladder.lanes) * unit;
    lathe_rect panel = panel_of(l, (int)row, column);
    lathe_rect line = {panel.x + lanes, 0, fmax(panel.width - lanes - MARGIN * unit, 1), 28 * unit};
    lathe_ladder_crowd crowd = lathe_ladder_crowd_at(&l->ladder, row, column);
    char *landmarks = lathe_ladder_landmarks(l->view, row, column);
    int lines = (int)fmax(fmin(panel.height / line.height, 64), 1);
    int used = flow_names(l, crowd, line, lines, false);
    bool marked = *landmarks && used < lines;
    line.y = panel.y + (panel.height - (used + marked) * line.height) / 2;
    flow_names(l, crowd, line, lines, true);
    lathe_lettering faint = lathe_figure_type(l->figure, LANDMARK_SIZE, LATHE_HUE_QUIET);
    faint.colour = lathe_faded(faint.colour, 0.75);
    faint.room = line.width;
    lathe_draw_text(&l->figure->canvas, (lathe_point){line.x, line.y + (used + 0.5) * line.height},
                    marked ? landmarks : NULL, faint);
    free(landmarks);
    free(crowd.series);
}

static void draw_heads(ladder_figure *l) {
    lathe_figure *figure = l->figure;
    const lathe_view *view = l->view;
    lathe_lettering name = lathe_figure_type(figure, 24, LATHE_HUE_TEXT);
    lathe_lettering note = lathe_figure_type(figure, LANDMARK_SIZE, LATHE_HUE_QUIET);
    name.bold = true;
    double most = 0.22 * figure->area.width, unit = figure->unit;
    name.room = note.room = 1 + fmax(lathe_figure_widest(name, &view->rows, most),
                                     lathe_figure_widest(note, &view->notes, most));
    lathe_rect left = lathe_figure_take(figure, LATHE_LEFT, name.room + MARGIN * unit);
    lathe_rect top = lathe_figure_take(figure, LATHE_TOP, 44 * unit);
    for (size_t row = 0; row < view->rows.count; row++) {
        lathe_rect panel = panel_of(l, (int)row, 0);
        double middle = panel.y + panel.height / 2;
        bool noted = row < view->notes.count && panel.height > 52 * unit;
        lathe_draw_text(&figure->canvas, (lathe_point){left.x, middle - (noted ? 13 * unit : 0)},
                        view->rows.items[row], name);
        lathe_draw_text(&figure->canvas, (lathe_point){left.x, middle + 16 * unit},
                        noted ? view->notes.items[row] : NULL, note);
    }
    name.anchor = 0.5;
    for (size_t column = 0; column < view->columns.count; column++) {
        lathe_rect panel = panel_of(l, 0, column);
        name.room = panel.width;
        lathe_draw_text(&figure->canvas,
                        (lathe_point){panel.x + panel.width / 2, top.y + 18 * unit},
                        view->columns.items[column], name);
    }
}

void lathe_ladder_pixels(lathe_figure *figure, const lathe_view *view,
                         const lathe_plot_options *options) {
    (void)options;
    if (!view->rows.count || !view->columns.count) {
        lathe_figure_message(figure, "no data");
        return;
    }
    double column_width = 0.8 * figure->area.width / (double)view->columns.count;
    ladder_figure l = {figure, view,
                       lathe_ladder_fit(view, 0.55 * column_width / (LANE * figure->unit))};
    if (l.ladder.lanes < view->series_count) {
        char *note =
            lathe_format("Spans are shown for %zu of %zu.", l.ladder.lanes, view->series_count);
        lathe_figure_footnote(figure, note, LATHE_HUE_WARNING);
        free(note);
    }
    draw_heads(&l);
    for (size_t column = 0; column < view->columns.count; column++) {
        for (size_t row = 0; row < view->rows.count; row++) {
            lathe_draw_rect(&figure->canvas, panel_of(&l, (int)row, column),
                            lathe_rgb(LATHE_HUE_PANEL));
            draw_cell(&l, row, column);
        }
        for (size_t lane = 0; lane < l.ladder.lanes; lane++)
            draw_lane(&l, lane, column);
    }
}
