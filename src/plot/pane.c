#include "plot/pane.h"

#include "plot/kinds.h"

int32_t lathe_pane_glyph(const lathe_cells *pane, int32_t rich, char plain) {
    return pane->glyphs == LATHE_GLYPHS_ASCII ? (unsigned char)plain : rich;
}

void lathe_pane_put(lathe_cells *pane, int x, int y, int32_t glyph, int ink) {
    lathe_cells_put(pane, x, y, (lathe_cell){glyph, (uint8_t)ink, 0});
}

int lathe_pane_text_before(lathe_cells *pane, int end, int y, int width, const char *text,
                           int ink) {
    width = lathe_clamp(lathe_cells_measure(pane, text), 0, width);
    lathe_cells_text(pane, end - width, y, width, text, ink, 0);
    return width;
}

void lathe_pane_highlight(lathe_cells *pane, lathe_box line) {
    for (int x = line.x; x < line.x + line.width && x < pane->width && line.y < pane->height; x++)
        pane->cells[line.y * pane->width + x].attributes |= LATHE_REVERSE;
}

bool lathe_pane_is_free(const lathe_cells *pane, int x, int y, int width) {
    if (x < 0 || y < 0 || x + width > pane->width || y >= pane->height)
        return false;
    for (int i = 0; i < width; i++)
        if (pane->cells[y * pane->width + x + i].glyph != ' ')
            return false;
    return true;
}

lathe_plot_layout lathe_pane_message(lathe_cells *pane, const char *message) {
    int x = lathe_clamp((pane->width - lathe_cells_measure(pane, message)) / 2, 0, pane->width);
    lathe_cells_text(pane, x, (pane->height - 1) / 2, pane->width, message, LATHE_INK_FAINT, 0);
    return (lathe_plot_layout){.x_max = 1};
}

void lathe_pane_position(lathe_cells *pane, const char *unit, int first, int shown, int total) {
    int end = 0, y = pane->height - 1;
    while (lathe_pane_is_free(pane, end, y, 1))
        end++;
    end -= end < pane->width ? 2 : 0;
    char *text = lathe_format("%s %d-%d of %d", unit, first + 1, first + shown, total);
    lathe_pane_text_before(pane, end, y, end, text, LATHE_INK_FAINT);
    free(text);
}

int lathe_pane_widest(const lathe_cells *pane, const lathe_strings *texts) {
    int widest = 0;
    for (size_t i = 0; i < texts->count; i++)
        widest = lathe_clamp(lathe_cells_measure(pane, texts->items[i]), widest, pane->width);
    return widest;
}

int lathe_series_ink(size_t series) {
    return LATHE_INK_SERIES + (int)(series % LATHE_SERIES_INKS);
}

void lathe_pane_x_axis(lathe_cells *pane, lathe_box area, int y, const lathe_scale *scale,
                       const char *name) {
    lathe_cells_fill(pane, (lathe_box){area.x, y, area.width, 1},
                     (lathe_cell){lathe_pane_glyph(pane, u'─', '-'), LATHE_INK_FAINT, 0});
    int taken =
        lathe_pane_text_before(pane, pane->width, y + 1, area.width / 3, name, LATHE_INK_PLAIN);
    int end = pane->width - (taken ? taken + 1 : 0), free_from = 0;
    lathe_ticks ticks =
        lathe_scale_ticks_across(scale, area.width, lathe_clamp(area.width / 8 + 1, 2, 11));
    for (int i = 0; i < ticks.count; i++) {
        int x = area.x + lathe_share_slot(ticks.shares[i], area.width);
        int length = (int)strlen(ticks.labels[i].text);
        int start = lathe_clamp(x - length / 2, 0, pane->width - length);
        if (start < free_from || start + length > end)
            continue;
        lathe_pane_put(pane, x, y, lathe_pane_glyph(pane, u'┬', '+'), LATHE_INK_FAINT);
        lathe_cells_text(pane, start, y + 1, length, ticks.labels[i].text, LATHE_INK_FAINT, 0);
        free_from = start + length + 1;
    }
}

void lathe_pane_legend_add(lathe_pane_legend *legend, int32_t glyph, int ink, const char *name,
                           const char *value) {
    if ((name && *name) || (value && *value))
        *LATHE_PUSH(legend->keys, legend->count) = (lathe_pane_key){
            glyph, ink, lathe_copy(name ? name : ""), lathe_copy(value ? value : "")};
}

typedef struct {
    int rows;       /* that may be used; then those that were */
    int first_end;  /* of the first row, which it shares with the omissions */
    int name_width; /* at most */
    bool drawing;
} legend_flow;

static int key_width(const lathe_cells *pane, const lathe_pane_key *key, int name_width) {
    int name = lathe_clamp(lathe_cells_measure(pane, key->name), 0, name_width);
    int value = lathe_cells_measure(pane, key->value);
    return (key->glyph ? 2 : 0) + name + (name && value) + value;
}

static void draw_key(lathe_cells *pane, const lathe_pane_key *key, int x, int y, int name_width) {
    if (key->glyph) {
        lathe_pane_put(pane, x, y, key->glyph, key->ink);
        x += 2;
    }
    x += lathe_cells_text(pane, x, y, name_width, key->name,
                          key->glyph ? LATHE_INK_PLAIN : key->ink, 0);
    lathe_cells_text(pane, x + (*key->name != '\0'), y, pane->width, key->value, LATHE_INK_PLAIN,
                     LATHE_BOLD);
}

/* Sets keys like words, and returns how many had room. */
static size_t flow_keys(lathe_cells *pane, const lathe_pane_legend *legend, legend_flow *flow) {
    int x = 0, y = 0;
    size_t done = 0;
    for (; done < legend->count; done++) {
        int width = key_width(pane, &legend->keys[done], flow->name_width);
        if (x + width > (y ? pane->width : flow->first_end) && y + 1 < flow->rows)
            x = 0, y++;
        int for_count = y + 1 == flow->rows && done + 1 < legend->count ? 4 : 0;
        if (x + width + for_count > (y ? pane->width : flow->first_end))
            break;
        if (flow->drawing)
            draw_key(pane, &legend->keys[done], x, y, flow->name_width);
        x += width + 2;
    }
    if (flow->drawing && done < legend->count) {
        char more[24];
        snprintf(more, sizeof more, "+%zu", legend->count - done);
        x -= x > 0;
        lathe_cells_text(pane, x, y, (y ? pane->width : flow->first_end) - x, more, LATHE_INK_FAINT,
                         0);
    }
    flow->rows = y + 1;
    return done;
}

int lathe_pane_legend_draw(lathe_cells *pane, lathe_pane_legend *legend,
                           const lathe_omissions *omissions, int most_rows) {
    char *omitted = lathe_omissions_text(omissions, true);
    legend_flow flow = {0};
    if (most_rows > 0 && (legend->count || *omitted)) {
        int taken =
            lathe_pane_text_before(pane, pane->width, 0, pane->width, omitted, LATHE_INK_WARNING);
        flow = (legend_flow){most_rows, pane->width - (taken ? taken + 1 : 0), pane->width, false};
        for (; flow.name_width > 7; flow.name_width -= 1 + flow.name_width / 16) {
            legend_flow trial = flow;
            if (flow_keys(pane, legend, &trial) == legend->count)
                break;
        }
        flow.drawing = true;
        flow_keys(pane, legend, &flow);
    }
    for (size_t i = 0; i < legend->count; i++) {
        free(legend->keys[i].name);
        free(legend->keys[i].value);
    }
    free(legend->keys);
    free(omitted);
    *legend = (lathe_pane_legend){0};
    return flow.rows;
}

/* Draws the caption in the last rows, and returns how many it took. */
static int draw_caption(lathe_cells *pane, const char *caption) {
    lathe_strings lines = lathe_cells_wrap(pane, caption, pane->width);
    int rows = lathe_clamp((int)lines.count, 0, (pane->height - 6) / 3);
    for (int i = 0; i < rows; i++) {
        /* The last row gets the line after it too, and so ends in an ellipsis. */
        bool cut = i + 1 == rows && (size_t)rows < lines.count;
        char *line = lathe_format("%s %s", lines.items[i], cut ? lines.items[i + 1] : "");
        lathe_cells_text(pane, 0, pane->height - rows + i, pane->width, lathe_trim(line),
                         LATHE_INK_FAINT, 0);
        free(line);
    }
    lathe_strings_free(&lines);
    return rows;
}

lathe_plot_layout lathe_plot_cells(lathe_cells *cells, lathe_box box, const lathe_view *view,
                                   const lathe_plot_options *options) {
    static const lathe_plot_options unselected = {.row = -1, .column = -1};
    if (box.width <= 0 || box.height <= 0)
        return (lathe_plot_layout){.area = {box.x, box.y, 0, 0}, .x_max = 1};
    options = options ? options : &unselected;
    lathe_cells pane = lathe_cells_new(box.width, box.height, cells->glyphs, cells->colour);
    pane.rich = cells->rich;
    lathe_cells above = pane;
    if (!options->compact && view->kind != LATHE_VIEW_MASK) /* its plan takes the whole pane */
        above.height -= draw_caption(&pane, view->caption);
    lathe_plot_layout layout = lathe_plot_kinds[view->kind].cells(&above, view, options);
    for (int y = 0; y < pane.height; y++)
        for (int x = 0; x < pane.width; x++)
            lathe_cells_put(cells, box.x + x, box.y + y, pane.cells[y * pane.width + x]);
    lathe_cells_free(&pane);
    layout.area.x += box.x;
    layout.area.y += box.y;
    return layout;
}
