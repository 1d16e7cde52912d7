/* A ladder in cells: a letter for each series, in a lane that is shaded over its span. */
#include "plot/kinds.h"
#include "plot/ladder.h"
#include "plot/pane.h"

typedef struct {
    lathe_cells *pane;
    const lathe_view *view;
    lathe_ladder ladder;
    lathe_box area;
    int column_width, lane_width;
    int pitch, lines; /* from row to row, and those of them that are not its rule */
} ladder_pane;

static int top_of(const ladder_pane *l, int row) {
    return l->area.y + ((int)l->view->rows.count - 1 - row) * l->pitch + l->pitch - l->lines;
}

static int draw_legend(ladder_pane *l) {
    lathe_pane_legend legend = {0};
    for (size_t lane = 0; lane < l->ladder.lanes; lane++)
        lathe_pane_legend_add(&legend, 'A' + (int32_t)lane, lathe_series_ink(lane),
                              l->view->series[l->ladder.series[lane]]->name, NULL);
    int spare = l->pane->height - 1 - (int)l->view->rows.count;
    return lathe_pane_legend_draw(l->pane, &legend, &(lathe_omissions){0},
                                  lathe_clamp(spare, 0, 3));
}

static void draw_lane(ladder_pane *l, size_t lane, size_t column, int x) {
    size_t series = l->ladder.series[lane];
    lathe_rung rung = lathe_ladder_rung(l->view, series, column);
    if (rung.row < 0)
        return;
    uint8_t ink = (uint8_t)lathe_series_ink(lane);
    int top = top_of(l, rung.high), bottom = top_of(l, rung.low) + l->lines;
    if (rung.low < rung.high)
        lathe_cells_fill(l->pane, (lathe_box){x, top, 1, bottom - top},
                         (lathe_cell){lathe_pane_glyph(l->pane, u'░', ':'), ink, 0});
    uint8_t attributes = LATHE_BOLD | (series == l->ladder.leader ? LATHE_REVERSE : 0);
    lathe_cells_put(l->pane, x, top_of(l, rung.row),
                    (lathe_cell){'A' + (int32_t)lane, ink, attributes});
}

/* Sets names like words, ending in "+3" if some have no room. Returns where the text ends. */
static lathe_box draw_names(ladder_pane *l, lathe_ladder_crowd crowd, lathe_box box) {
    int x = 0, y = 0;
    for (size_t i = 0; i < crowd.count; i++) {
        const char *name = l->view->series[crowd.series[i]]->name;
        int width = lathe_cells_measure(l->pane, name);
        if (x && x + width > box.width && y + 1 < box.height)
            x = 0, y++;
        int room = box.width - x - (y + 1 == box.height && i + 1 < crowd.count ? 4 : 0);
        if ((x && width > room) || room < 3) {
            char more[24];
            snprintf(more, sizeof more, "+%zu", crowd.count - i);
            x -= x > 0;
            lathe_cells_text(l->pane, box.x + x, box.y + y, box.width - x, more, LATHE_INK_PLAIN,
                             0);
            return (lathe_box){.x = box.width, .y = y};
        }
        int lane = lathe_ladder_lane(&l->ladder, crowd.series[i]);
        x += 2 + lathe_cells_text(l->pane, box.x + x, box.y + y, room, name,
                                  lane < 0 ? LATHE_INK_PLAIN : lathe_series_ink((size_t)lane),
                                  crowd.series[i] == l->ladder.leader ? LATHE_BOLD : 0);
    }
    return (lathe_box){.x = x, .y = y};
}

static void draw_cell(ladder_pane *l, size_t row, size_t column, lathe_box box) {
    lathe_ladder_crowd crowd = lathe_ladder_crowd_at(&l->ladder, row, column);
    lathe_box end = draw_names(l, crowd, box);
    if (end.x && end.y + 1 < box.height)
        end = (lathe_box){.y = end.y + 1};
    char *landmarks = lathe_ladder_landmarks(l->view, row, column);
    char *bracketed = lathe_format("(%s)", landmarks);
    if (*landmarks && box.width - end.x >= 8)
        lathe_cells_text(l->pane, box.x + end.x, box.y + end.y, box.width - end.x, bracketed,
                         LATHE_INK_FAINT, LATHE_DIM);
    free(bracketed);
    free(landmarks);
    free(crowd.series);
}

static void draw_column(ladder_pane *l, size_t column) {
    int x = l->area.x + (int)column * l->column_width, rows = (int)l->view->rows.count;
    int lanes = (int)l->ladder.lanes * l->lane_width + (l->lane_width == 1);
    lathe_cells_fill(l->pane, (lathe_box){x, l->area.y - 1, 1, l->area.height + 1},
                     (lathe_cell){lathe_pane_glyph(l->pane, u'│', '|'), LATHE_INK_FAINT, 0});
    for (int row = 0; row < rows && l->lines < l->pitch; row++)
        lathe_pane_put(l->pane, x, top_of(l, row) - 1, lathe_pane_glyph(l->pane, u'┼', '+'),
                       LATHE_INK_FAINT);
    x += l->lane_width;
    int width = l->column_width - l->lane_width;
    lathe_cells_text(l->pane, x, l->area.y - 1, width, l->view->columns.items[column],
                     LATHE_INK_PLAIN, LATHE_BOLD);
    for (size_t lane = 0; lane < l->ladder.lanes; lane++)
        draw_lane(l, lane, column, x + (int)lane * l->lane_width);
    for (int row = 0; row < rows && width - lanes >= 3; row++)
        draw_cell(l, (size_t)row, column,
                  (lathe_box){x + lanes, top_of(l, row), width - lanes, l->lines});
}

static void draw_row_head(ladder_pane *l, size_t row) {
    int y = top_of(l, (int)row);
    if (l->lines < l->pitch)
        lathe_cells_fill(l->pane, (lathe_box){0, y - 1, l->area.x + l->area.width, 1},
                         (lathe_cell){lathe_pane_glyph(l->pane, u'─', '-'), LATHE_INK_FAINT, 0});
    lathe_cells_text(l->pane, 0, y, l->area.x, l->view->rows.items[row], LATHE_INK_PLAIN, 0);
    if (l->lines > 1 && row < l->view->notes.count)
        lathe_cells_text(l->pane, 0, y + 1, l->area.x, l->view->notes.items[row], LATHE_INK_FAINT,
                         0);
}

lathe_plot_layout lathe_ladder_cells(lathe_cells *pane, const lathe_view *view,
                                     const lathe_plot_options *options) {
    (void)options;
    int rows = (int)view->rows.count, columns = (int)view->columns.count;
    if (!rows || !columns)
        return lathe_pane_message(pane, "no data yet");
    if (pane->height < rows || pane->width < 5 * columns)
        return lathe_pane_message(pane, "needs more room");
    ladder_pane l = {.pane = pane, .view = view};
    l.area.x = lathe_clamp(lathe_pane_widest(pane, &view->rows) + 1, 0, pane->width * 3 / 10);
    l.column_width = (pane->width - l.area.x) / columns;
    l.area.width = l.column_width * columns;
    l.ladder = lathe_ladder_fit(view, l.column_width / 2.0);
    l.lane_width = (int)l.ladder.lanes * 2 + 24 <= l.column_width ? 2 : 1;
    l.area.y = draw_legend(&l) + (pane->height > rows);
    l.pitch = lathe_clamp((pane->height - l.area.y) / rows, 1, 4);
    l.lines = l.pitch - (l.pitch > 1);
    l.area.height = l.pitch * rows;
    for (size_t row = 0; row < view->rows.count; row++)
        draw_row_head(&l, row);
    for (size_t column = 0; column < view->columns.count; column++)
        draw_column(&l, column);
    return (lathe_plot_layout){l.area, .x_max = 1};
}
