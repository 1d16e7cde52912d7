/* Bars in cells: a line for each, with its name, the bar, its value and a note. */
#include "plot/bars.h"
#include "plot/kinds.h"
#include "plot/pane.h"

typedef struct {
    lathe_cells *pane;
    const lathe_view *view;
    lathe_bars bars;
    lathe_box area;
    int name_width, value_width, note_width;
    int selected; /* a row, or -1 */
} bar_pane;

static int32_t fill_of(const lathe_cells *pane, size_t series, bool hollow) {
    static const int32_t rich[] = {u'█', u'▒', u'▓', u'▞', u'▄', u'▚'};
    if (hollow)
        return lathe_pane_glyph(pane, u'░', '.');
    size_t index = pane->colour ? 0 : series % 6;
    return lathe_pane_glyph(pane, rich[index], "#=%*o@"[series % 6]);
}

static int column_of(const bar_pane *b, double value) {
    return b->area.x + lathe_share_slot(lathe_bars_share(&b->bars, value), b->area.width);
}

/* Inside a solid bar the whisker is reversed, so that the bar's length still shows. */
static void draw_whisker(bar_pane *b, const lathe_bar *bar, int y) {
    if (!(bar->low <= bar->high))
        return;
    int from = column_of(b, bar->low);
    int to = bar->high == INFINITY ? b->area.x + b->area.width - 1 : column_of(b, bar->high);
    for (int x = from; x <= to && from < to; x++) {
        lathe_cell under = b->pane->cells[y * b->pane->width + x];
        bool covered = under.glyph != ' ' && !(under.glyph > u'▌' && under.glyph <= u'▏');
        int32_t glyph = x == from ? lathe_pane_glyph(b->pane, u'├', '[')
                        : x == to ? lathe_pane_glyph(b->pane, u'┤', ']')
                                  : lathe_pane_glyph(b->pane, u'─', '-');
        if (covered && x != from && b->pane->glyphs == LATHE_GLYPHS_ASCII)
            continue;
        lathe_cells_put(b->pane, x, y,
                        (lathe_cell){glyph, (uint8_t)lathe_series_ink((size_t)bar->series),
                                     covered && under.glyph > 0x7f ? LATHE_REVERSE : 0});
    }
}

static void draw_bar(bar_pane *b, const lathe_bar *bar, int y) {
    int ink = lathe_series_ink((size_t)bar->series), width = b->area.width;
    int32_t fill = fill_of(b->pane, (size_t)bar->series, bar->hollow);
    int base = (int)lround(b->bars.base * width);
    double length = (lathe_bars_share(&b->bars, bar->value) - b->bars.base) * width;
    /* Eighths of a cell exist only for a solid bar that grows to the right. */
    bool fine = fill == u'█' && length > 0 && b->pane->glyphs == LATHE_GLYPHS_BRAILLE;
    int eighths = fine ? (int)fmax(round(length * 8), 1) : 8 * (int)lround(fabs(length));
    eighths = lathe_clamp(eighths, 0, 8 * (length < 0 ? base : width - base));
    int start = b->area.x + (length < 0 ? base - eighths / 8 : base);
    lathe_cells_fill(b->pane, (lathe_box){start, y, eighths / 8, 1},
                     (lathe_cell){fill, (uint8_t)ink, 0});
    if (eighths % 8)
        lathe_pane_put(b->pane, start + eighths / 8, y, u'█' + 8 - eighths % 8, ink);
    draw_whisker(b, bar, y);
    if (!isfinite(bar->value))
        lathe_pane_put(b->pane, column_of(b, NAN), y, '!', LATHE_INK_BAD);
    else if (bar->value > b->bars.scale.max || bar->value < b->bars.scale.min)
        lathe_pane_put(b->pane, column_of(b, bar->value), y,
                       bar->value > b->bars.scale.max ? '>' : '<', LATHE_INK_WARNING);
}

static void draw_rules(bar_pane *b, size_t row, int y) {
    for (size_t i = 0; i < b->view->mark_count; i++) {
        double value = lathe_bars_rule(&b->view->marks[i]);
        int x = column_of(b, value);
        lathe_rule_rows rows = lathe_bars_rule_rows(b->view, &b->view->marks[i]);
        if (!lathe_share_inside(lathe_scale_share(&b->bars.scale, value)) ||
            (double)row < rows.first || (double)row >= rows.end)
            continue;
        lathe_cell cell = b->pane->cells[y * b->pane->width + x];
        if (cell.glyph == ' ')
            cell = (lathe_cell){lathe_pane_glyph(b->pane, u'┊', ':'), LATHE_INK_FAINT, 0};
        else if (cell.glyph == u'█')
            cell = (lathe_cell){u'┊', cell.ink, LATHE_REVERSE};
        lathe_cells_put(b->pane, x, y, cell);
    }
}

static void draw_line(bar_pane *b, const lathe_bar *bar, int y) {
    int end = b->area.x + b->area.width + 1 + b->value_width;
    if (bar->leads)
        lathe_cells_text(b->pane, 0, y, b->name_width, b->view->rows.items[bar->row],
                         LATHE_INK_PLAIN, (int)bar->row == b->selected ? LATHE_REVERSE : 0);
    if (b->area.width > 0) {
        if (bar->series >= 0)
            draw_bar(b, bar, y);
        draw_rules(b, bar->row, y);
    }
    lathe_pane_text_before(b->pane, end, y, b->value_width, lathe_bar_reading(b->view, bar).text,
                           LATHE_INK_PLAIN);
    lathe_cells_text(b->pane, end + 2, y, b->note_width, lathe_bar_note(b->view, bar),
                     LATHE_INK_FAINT, 0);
}

/* Values are never cut. Names, then notes, share what a quarter of the width for bars leaves. */
static void share_width(bar_pane *b) {
    int width = b->pane->width;
    for (size_t i = 0; i < b->bars.count; i++)
        b->value_width = lathe_clamp((int)strlen(lathe_bar_reading(b->view, &b->bars.bars[i]).text),
                                     b->value_width, width);
    int names = lathe_pane_widest(b->pane, &b->view->rows);
    int notes = lathe_pane_widest(b->pane, &b->view->notes);
    int spare = width - width / 4 - b->value_width - 2 - (notes ? 2 : 0);
    names = lathe_clamp(names, 0, width * 2 / 5);
    b->name_width = lathe_clamp(names, 0, spare - lathe_clamp(notes, 0, spare * 2 / 5));
    b->note_width = lathe_clamp(notes, 0, spare - b->name_width);
    b->area.x = b->name_width + 1;
    b->area.width = lathe_clamp(
        width - b->area.x - 1 - b->value_width - (b->note_width ? b->note_width + 2 : 0), 0, width);
}

static int draw_legend(bar_pane *b) {
    const lathe_view *view = b->view;
    lathe_pane_legend legend = {0};
    if (!lathe_same(lathe_bars_label(view), view->title))
        lathe_pane_legend_add(&legend, 0, LATHE_INK_PLAIN, lathe_bars_label(view), NULL);
    for (size_t i = 0; i < view->series_count && view->series_count > 1; i++)
        lathe_pane_legend_add(&legend,
                              fill_of(b->pane, i, view->series[i]->style == LATHE_STYLE_DASHED),
                              lathe_series_ink(i), view->series[i]->name, NULL);
    for (size_t i = 0; i < view->mark_count; i++)
        if (isfinite(lathe_bars_rule(&view->marks[i])))
            lathe_pane_legend_add(&legend, lathe_pane_glyph(b->pane, u'┊', ':'), LATHE_INK_FAINT,
                                  view->marks[i].label,
                                  lathe_format_reading(&view->y, view->marks[i].y, 4).text);
    lathe_pane_legend_add(&legend, 0, LATHE_INK_FAINT, b->bars.scale.log ? "log" : NULL, NULL);
    int height = b->pane->height;
    return lathe_pane_legend_draw(b->pane, &legend, &b->bars.omissions,
                                  height < 3 ? 0 : lathe_clamp(height / 6, 1, 3));
}

/* The first bar of `row`, or of an earlier row if the last bar would then still have room. */
static size_t first_bar(const lathe_bars *bars, int row, int lines) {
    size_t first = 0;
    for (size_t i = 1; i < bars->count && bars->count - first > (size_t)lines; i++)
        if (bars->bars[i].leads && (int)bars->bars[i].row <= row)
            first = i;
    return first;
}

lathe_plot_layout lathe_bars_cells(lathe_cells *pane, const lathe_view *view,
                                   const lathe_plot_options *options) {
    if (!view->rows.count)
        return lathe_pane_message(pane, "no data yet");
    bar_pane b = {pane, view, .bars = lathe_bars_fit(view, options)};
    b.selected = options->has_row ? options->selected_row : -1;
    share_width(&b);
    b.area.y = draw_legend(&b);
    int room = pane->height - b.area.y, count = (int)b.bars.count, rows = (int)view->rows.count;
    bool scrolls = count > room, axis = b.area.width > 0 && (room >= count + 2 || room >= 12);
    scrolls |= axis && count > room - 2;
    int lines = room - 2 * axis - (scrolls && room > 1);
    bool spaced = count + rows - 1 <= lines;
    size_t first = first_bar(&b.bars, options->row, lines), next = first;
    for (; next < b.bars.count && b.area.height < lines; next++) {
        if (spaced && next > first && b.bars.bars[next].leads && b.area.width > 0)
            draw_rules(&b, b.bars.bars[next].row, b.area.y + b.area.height++);
        draw_line(&b, &b.bars.bars[next], b.area.y + b.area.height++);
    }
    if (axis)
        lathe_pane_x_axis(pane, b.area, b.area.y + b.area.height, &b.bars.scale, NULL);
    int top = (int)b.bars.bars[first].row;
    int shown =
        lathe_clamp((next < b.bars.count ? (int)b.bars.bars[next].row : rows) - top, 1, rows);
    if (scrolls && room > 1)
        lathe_pane_position(pane, "rows", top, shown, rows);
    free(b.bars.bars);
    return (lathe_plot_layout){b.area,           b.bars.scale.min, b.bars.scale.max,
                               b.bars.scale.log, .rows = rows,     .rows_shown = shown};
}
