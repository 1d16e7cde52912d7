/* Heatmaps in cells: colour or shade for each tile, with its value where that fits. */
#include "plot/heatmap.h"
#include "plot/kinds.h"
#include "plot/pane.h"

typedef struct {
    lathe_cells *pane;
    lathe_heatmap map;
    lathe_box area;
    int tile_width, tile_height; /* the least; in a stretched area, some tiles have more */
    int digits;                  /* of the values in the tiles; 0 if they have no room */
    lathe_strings labels;        /* of the marks, each once */
} heat_pane;

/* Hue, or else the glyph, tells the sign, and the weight of the glyph tells the size. */
static lathe_cell signed_shade(const lathe_cells *pane, double lean) {
    int level = (int)ceil(4 * fabs(lean) - 0.2);
    uint8_t ink = (uint8_t)(level ? lathe_series_ink(lean < 0) : LATHE_INK_FAINT);
    int32_t rich = (lean < 0 && !pane->colour ? u"·╌─━═" : u"·░▒▓█")[level];
    return (lathe_cell){lathe_pane_glyph(pane, rich, (lean < 0 ? ".,-~=" : ".+*#@")[level]), ink,
                        0};
}

static lathe_cell shade_of(const heat_pane *h, double share) {
    const lathe_cells *pane = h->pane;
    if (h->map.diverging)
        return signed_shade(pane, lathe_heatmap_lean(&h->map, share));
    static const int32_t shades[] = {u'·', u'░', u'▒', u'▓', u'█'};
    uint8_t ink = (uint8_t)(LATHE_INK_RAMP + lathe_share_slot(share, LATHE_RAMP_INKS));
    if (pane->glyphs == LATHE_GLYPHS_ASCII)
        return (lathe_cell){".:-=+*#@"[lathe_share_slot(share, 8)], ink, 0};
    return (lathe_cell){pane->colour ? u'█' : shades[lathe_share_slot(share, 5)], ink, 0};
}

static lathe_box tile_box(const heat_pane *h, int row, int column) {
    size_t width = (size_t)h->area.width, height = (size_t)h->area.height;
    int left = (int)lathe_heatmap_first(column, h->map.columns, width);
    int top = (int)lathe_heatmap_first(row, h->map.rows, height);
    return (lathe_box){h->area.x + left, h->area.y + top,
                       (int)lathe_heatmap_first(column + 1, h->map.columns, width) - left,
                       (int)lathe_heatmap_first(row + 1, h->map.rows, height) - top};
}

/* The most digits at which every value leaves two cells of its tile free. */
static int digits_that_fit(const heat_pane *h) {
    for (int digits = 3; digits >= 2 && h->tile_width >= 3; digits--) {
        bool fits = true;
        for (int i = 0; fits && i < h->map.rows * h->map.columns; i++) {
            double value = h->map.view->values[i];
            fits = (int)strlen(lathe_format_reading(&h->map.view->value, value, digits).text) + 2 <=
                   h->tile_width;
        }
        if (fits)
            return digits;
    }
    return 0;
}

static void draw_tile(heat_pane *h, int row, int column) {
    double value = lathe_heatmap_tile(&h->map, row, column);
    double share = lathe_scale_share(&h->map.scale, value);
    lathe_box box = tile_box(h, row, column);
    if (isnan(value))
        return;
    lathe_cell fill =
        isnan(share) ? (lathe_cell){h->digits ? ' ' : '!', LATHE_INK_BAD, 0} : shade_of(h, share);
    bool painted = h->pane->colour && h->digits && !isnan(share);
    if (painted)
        fill = (lathe_cell){' ', fill.ink, LATHE_REVERSE | LATHE_BOLD};
    box.width -= h->digits && !painted; /* a gap tells whose shade is whose */
    lathe_cells_fill(h->pane, box, fill);
    if (!h->digits)
        return;
    lathe_label label = lathe_format_reading(&h->map.view->value, value, h->digits);
    int length = (int)strlen(label.text), y = box.y + (box.height - 1) / 2;
    int x = box.x + (box.width - length + 1) / 2;
    if (!painted && box.width >= length + 4)
        lathe_cells_fill(h->pane, (lathe_box){x - 1, y, length + 2, 1}, (lathe_cell){' ', 0, 0});
    lathe_cells_text(h->pane, x, y, length, label.text, fill.ink, fill.attributes);
}

static void put_over(heat_pane *h, int x, int y, int32_t glyph) {
    if (x >= h->pane->width || y >= h->pane->height)
        return;
    lathe_cell under = h->pane->cells[y * h->pane->width + x];
    bool painted = under.attributes & LATHE_REVERSE;
    lathe_cells_put(h->pane, x, y,
                    (lathe_cell){glyph, painted ? under.ink : LATHE_INK_PLAIN,
                                 (uint8_t)(under.attributes | LATHE_BOLD)});
}

/* Marks that all say the same are diamonds. Others get a letter for each label, in the legend. */
static int32_t mark_glyph(const heat_pane *h, const char *label) {
    long index = lathe_strings_find(&h->labels, label ? label : "");
    return h->labels.count == 1 ? lathe_pane_glyph(h->pane, u'◆', 'X') : 'A' + (int)(index % 26);
}

static void collect_labels(heat_pane *h) {
    for (size_t i = 0; i < h->map.view->mark_count; i++) {
        const lathe_mark *mark = &h->map.view->marks[i];
        const char *label = mark->label ? mark->label : "";
        int row, column;
        if (lathe_heatmap_locate(&h->map, mark, &row, &column) &&
            lathe_strings_find(&h->labels, label) < 0)
            lathe_strings_add(&h->labels, label);
    }
}

static void draw_marks(heat_pane *h, const lathe_mark *selected) {
    const lathe_view *view = h->map.view;
    int row, column;
    if (lathe_heatmap_locate(&h->map, selected, &row, &column)) {
        lathe_box box = tile_box(h, row, column);
        int y = box.y + (box.height - 1) / 2;
        put_over(h, box.x + box.width - 1, y, ']');
        put_over(h, box.x, y, box.width > 1 ? '[' : 'O');
    }
    int *earlier = lathe_alloc((size_t)h->map.rows * (size_t)h->map.columns, sizeof *earlier);
    for (size_t i = 0; i < view->mark_count; i++) {
        if (!lathe_heatmap_locate(&h->map, &view->marks[i], &row, &column))
            continue;
        lathe_box box = tile_box(h, row, column);
        int offset = (box.width >= 9) + earlier[row * h->map.columns + column]++;
        int room = h->digits && box.height < 3 ? (box.width - 5) / 2 : box.width;
        put_over(h, box.x + lathe_clamp(offset, 0, room - 1), box.y,
                 mark_glyph(h, view->marks[i].label));
    }
    free(earlier);
}

static void draw_names(heat_pane *h) {
    const lathe_view *view = h->map.view;
    for (int row = 0; row < h->map.rows; row++)
        lathe_pane_text_before(
            h->pane, h->area.x - 1, tile_box(h, row, 0).y + (h->tile_height - 1) / 2, h->area.x - 1,
            view->rows.items[lathe_heatmap_first(row, h->map.rows, view->rows.count)],
            LATHE_INK_FAINT);
    /* Where names would be cut to nothing, only every so many columns get one. */
    int longest = h->tile_width < 3 ? 12 : 6;
    int wanted = lathe_clamp(lathe_pane_widest(h->pane, &view->columns), 1, longest) + 1;
    int stride = (wanted * h->map.columns + h->area.width - 1) / h->area.width;
    for (int column = 0; column < h->map.columns; column += stride) {
        const char *name =
            view->columns.items[lathe_heatmap_first(column, h->map.columns, view->columns.count)];
        int spare = h->tile_width - lathe_cells_measure(h->pane, name);
        int x = tile_box(h, 0, column).x + (spare > 0 ? spare / 2 : 0);
        if (x + wanted - 1 <= h->pane->width || stride == 1)
            lathe_cells_text(h->pane, x, h->area.y + h->area.height,
                             stride * h->area.width / h->map.columns - 1, name, LATHE_INK_FAINT, 0);
    }
}

/* The last row: the scale of shades on the left, and what the rows and columns are. */
static void draw_key(heat_pane *h, bool pooled) {
    const lathe_view *view = h->map.view;
    lathe_cells *pane = h->pane;
    int y = h->area.y + h->area.height + 1, steps = pane->width < 70 ? 8 : 16;
    int x =
        1 + lathe_cells_text(pane, 0, y, pane->width,
                             lathe_format_reading(&h->map.view->value, h->map.scale.min, 3).text,
                             LATHE_INK_FAINT, 0);
    for (int i = 0; i < steps; i++)
        lathe_cells_put(pane, x++, y, shade_of(h, (i + 0.5) / steps));
    char *end =
        lathe_format(" %s%s%s", lathe_format_reading(&h->map.view->value, h->map.scale.max, 3).text,
                     h->map.scale.log ? " log" : "",
                     !pooled                ? ""
                     : view->value.averaged ? ", averaged"
                                            : ", pooled");
    x += lathe_cells_text(pane, x, y, pane->width - x, end, LATHE_INK_FAINT, 0);
    free(end);
    lathe_buffer axes = {0};
    if (view->y.label)
        lathe_buffer_format(&axes, "%s down%s", view->y.label, view->x.label ? ", " : "");
    if (view->x.label)
        lathe_buffer_format(&axes, "%s across", view->x.label);
    lathe_pane_text_before(pane, pane->width, y, pane->width - x - 2, axes.data, LATHE_INK_PLAIN);
    lathe_buffer_free(&axes);
}

static int draw_legend(heat_pane *h, const lathe_mark *selected) {
    const lathe_view *view = h->map.view;
    lathe_pane_legend legend = {0};
    int row, column, height = h->pane->height;
    lathe_pane_legend_add(&legend, 0, LATHE_INK_PLAIN, view->value.label, NULL);
    if (lathe_heatmap_locate(&h->map, selected, &row, &column)) {
        double value = lathe_heatmap_tile(&h->map, row, column);
        char *name = lathe_format("[%s, %s]", view->rows.items[row], view->columns.items[column]);
        lathe_pane_legend_add(
            &legend, 0, LATHE_INK_ACCENT, name,
            isnan(value) ? "-" : lathe_format_reading(&h->map.view->value, value, 4).text);
        free(name);
    }
    for (size_t i = 0; i < h->labels.count; i++)
        lathe_pane_legend_add(&legend, mark_glyph(h, h->labels.items[i]), LATHE_INK_ACCENT,
                              h->labels.items[i], NULL);
    return lathe_pane_legend_draw(h->pane, &legend, &h->map.omissions,
                                  height < 3 ? 0 : lathe_clamp(height / 7, 1, 4));
}

lathe_plot_layout lathe_heatmap_cells(lathe_cells *pane, const lathe_view *view,
                                      const lathe_plot_options *options) {
    if (lathe_heatmap_is_empty(view))
        return lathe_pane_message(pane, "no data yet");
    heat_pane h = {pane, .map = lathe_heatmap_fit(view, options)};
    lathe_mark selected = {LATHE_MARK_POINT, options->column, options->row, NULL};
    collect_labels(&h);
    h.area.y = draw_legend(&h, &selected);
    h.area.x = lathe_clamp(lathe_pane_widest(pane, &view->rows) + 1, 0, pane->width / 3);
    /* The key, then the names, give way before rows are pooled in a small pane. */
    int room = pane->height - h.area.y;
    int below = room < 4 ? 0 : room == h.map.rows + 1 && room < 10 ? 1 : 2;
    bool pooled = lathe_heatmap_pool(&h.map, room - below, pane->width - h.area.x);
    int widest = lathe_clamp(lathe_pane_widest(pane, &view->columns) + 2, 14, 30);
    h.tile_width = lathe_clamp((pane->width - h.area.x) / h.map.columns, 1, widest);
    h.tile_height = lathe_clamp((room - below) / h.map.rows, 1, h.tile_width < 6 ? 1 : 3);
    h.area.width = h.tile_width * h.map.columns;
    h.area.height = h.tile_height * h.map.rows;
    if (h.tile_width < 3) { /* equal tiles this small could leave half of the pane empty */
        h.area.width = lathe_clamp(pane->width - h.area.x, h.area.width, 3 * h.map.columns);
        h.area.height = lathe_clamp(room - below, h.area.height, 2 * h.map.rows);
    }
    h.digits = pooled ? 0 : digits_that_fit(&h);
    for (int row = 0; row < h.map.rows; row++)
        for (int column = 0; column < h.map.columns; column++)
            draw_tile(&h, row, column);
    draw_marks(&h, &selected);
    draw_names(&h);
    draw_key(&h, pooled);
    lathe_strings_free(&h.labels);
    int rows = (int)view->rows.count, columns = (int)view->columns.count;
    return (lathe_plot_layout){h.area, 0, columns, false, rows, rows, columns, columns};
}
