/* Masks in cells. The view may hold another window than the pane wants, as its answer is on the
 * way: what it has is drawn meanwhile, so that zooming and moving never wait. */
#include "base/escape.h"
#include "plot/mask.h"
#include "plot/pane.h"

#include <inttypes.h>

typedef struct {
    lathe_cells *pane;
    const lathe_view_mask *mask;
    lathe_mask_plan plan;
    lathe_mask_shading shading;
    int row, column; /* the cursor's tile */
} mask_pane;

static int64_t first_row(const mask_pane *m, int row) {
    return m->plan.window.top + row * m->plan.window.row_step;
}

static int64_t first_column(const mask_pane *m, int column) {
    return m->plan.window.left + column * m->plan.window.column_step;
}

static const lathe_mask_tile *tile_at(const mask_pane *m, int row, int column) {
    return lathe_mask_tile_at(m->mask, first_row(m, row), first_column(m, column));
}

static uint32_t hex_of(lathe_colour colour) {
    return (uint32_t)colour.red << 16 | (uint32_t)colour.green << 8 | colour.blue;
}

/* From navy to yellow, lighter at each step, in colours that a 256-colour terminal has exactly. */
static uint32_t ramp_paint(double share) {
    static const int colours[] = {17, 18, 19, 25, 31, 37, 43, 78, 114, 149, 185, 227};
    return lathe_palette_colour(colours[lathe_share_slot(share, LATHE_COUNT(colours))]);
}

static lathe_cell shade_of(const mask_pane *m, double share) {
    const lathe_cells *pane = m->pane;
    if (isnan(share))
        return (lathe_cell){'!', LATHE_INK_BAD, 0};
    int ink = LATHE_INK_RAMP + lathe_share_slot(share, LATHE_RAMP_INKS);
    if (m->plan.halves == 2) {
        uint32_t paint = ramp_paint(share);
        return (lathe_cell){u'▀', lathe_ink_of_paints(paint, paint), 0};
    }
    if (pane->glyphs == LATHE_GLYPHS_ASCII)
        return (lathe_cell){".:-=+*#@"[lathe_share_slot(share, 8)], ink, 0};
    return (lathe_cell){u"·░▒▓█"[lathe_share_slot(share, 5)], ink, 0};
}

static int fate_ink(lathe_mask_fate fate) {
    return fate == LATHE_KEPT_BY_A   ? lathe_series_ink(0)
           : fate == LATHE_KEPT_BY_B ? lathe_series_ink(1)
                                     : LATHE_INK_FAINT;
}

static lathe_cell fate_cell(const mask_pane *m, lathe_mask_fate fate) {
    bool two = m->shading.subject == LATHE_MASK_DIFFERENCE;
    if (m->plan.halves == 2) {
        uint32_t paint = hex_of(lathe_mask_fate_colour(fate));
        return (lathe_cell){u'▀', lathe_ink_of_paints(paint, paint), 0};
    }
    int32_t glyph =
        lathe_pane_glyph(m->pane, (two ? u"·AB■" : u"·■■■")[fate], (two ? ".AB#" : ".###")[fate]);
    bool differs = two && (fate == LATHE_KEPT_BY_A || fate == LATHE_KEPT_BY_B);
    return (lathe_cell){glyph, fate_ink(fate), differs ? LATHE_BOLD : 0};
}

static lathe_cell tile_cell(const mask_pane *m, const lathe_mask_tile *tile) {
    if (!tile)
        return (lathe_cell){' ', 0, 0};
    return m->shading.by_fate ? fate_cell(m, lathe_mask_fate_of(&m->shading, tile))
                              : shade_of(m, lathe_mask_share(&m->shading, tile));
}

static void draw_tiles(const mask_pane *m) {
    const lathe_mask_plan *plan = &m->plan;
    for (int y = 0; y < plan->area.height; y++)
        for (int x = 0; x < plan->area.width; x++) {
            int column = x * plan->window.columns / plan->area.width;
            int upper = lathe_mask_row_at(plan, y * plan->halves);
            int lower = lathe_mask_row_at(plan, (y + 1) * plan->halves - 1);
            lathe_cell cell = tile_cell(m, tile_at(m, upper, column));
            uint32_t top, bottom, unused;
            if (lathe_ink_paints(cell.ink, &top, &unused) &&
                lathe_ink_paints(tile_cell(m, tile_at(m, lower, column)).ink, &bottom, &unused))
                cell.ink = lathe_ink_of_paints(top, bottom);
            lathe_cells_put(m->pane, plan->area.x + x, plan->area.y + y, cell);
        }
    lathe_cells_put(
        m->pane, plan->area.x + lathe_mask_x(plan, m->column),
        plan->area.y + lathe_mask_y(plan, m->row),
        (lathe_cell){lathe_pane_glyph(m->pane, u'┼', 'X'), 0, LATHE_REVERSE | LATHE_BOLD});
}

/* A removed entry's number is in brackets. */
static void draw_number(const mask_pane *m, const lathe_mask_tile *tile, int x, int y) {
    lathe_mask_fate fate = lathe_mask_fate_of(&m->shading, tile);
    lathe_cell look = fate_cell(m, fate);
    bool kept = tile->kept >= 0.5;
    int width = m->plan.tile_width;
    lathe_label number = lathe_format_short(tile->value, 2);
    if ((int)strlen(number.text) > width - 4)
        number = lathe_format_short(tile->value, 1);
    char *text = lathe_format(kept ? "%s " : "(%s)", isnan(tile->value) ? "?" : number.text);
    int used = lathe_pane_text_before(m->pane, x + width, y, width, text,
                                      fate == LATHE_KEPT_BY_BOTH ? LATHE_INK_PLAIN : look.ink);
    if (look.attributes)
        lathe_cells_put(m->pane, x + lathe_clamp(width - used - 1 - kept, 0, width), y, look);
    free(text);
}

static void draw_entry(const mask_pane *m, int row, int column) {
    const lathe_mask_plan *plan = &m->plan;
    const lathe_mask_tile *tile = tile_at(m, row, column);
    int x = plan->area.x + lathe_mask_x(plan, column), y = plan->area.y + row;
    bool single = m->mask->window.row_step == 1 && m->mask->window.column_step == 1;
    if (column && plan->group && first_column(m, column) % plan->group == 0)
        lathe_pane_put(m->pane, x - 1, y, lathe_pane_glyph(m->pane, u'│', '|'), LATHE_INK_FAINT);
    if (tile && single && plan->grain == LATHE_MASK_NUMBERS) {
        draw_number(m, tile, x, y);
    } else if (tile) {
        lathe_cell cell = tile_cell(m, tile);
        bool shaded = !m->shading.by_fate;
        if (single && shaded && m->pane->rich && m->pane->glyphs != LATHE_GLYPHS_ASCII)
            cell.glyph = tile->kept < 0.5 ? u'░' : u'█';
        lathe_cells_fill(m->pane, (lathe_box){x, y, shaded ? plan->tile_width : 1, 1}, cell);
    }
    if (row != m->row || column != m->column)
        return;
    if (plan->grain == LATHE_MASK_GLYPHS)
        lathe_cells_put(m->pane, x + 1, y, (lathe_cell){'<', LATHE_INK_PLAIN, LATHE_BOLD});
    lathe_pane_highlight(m->pane, (lathe_box){x, y, plan->tile_width, 1});
}

/* One cell of a bar that is `cells` long, counted from its foot. */
static int32_t bar_glyph(const lathe_cells *pane, double share, int cells, int cell, bool upright) {
    int eighths = lathe_clamp((int)lround(share * cells * 8) - 8 * cell, 0, 8);
    if (pane->glyphs == LATHE_GLYPHS_ASCII)
        return (upright ? " __.-==##" : "..---====")[eighths];
    return (upright ? u" ▁▂▃▄▅▆▇█" : u"·▏▎▍▌▋▊▉█")[eighths];
}

/* The stored bar of a row or column of entries, or NaN. */
static double bar_at(const float *bars, int count, int64_t offset, int64_t step) {
    return offset >= 0 && offset / step < count ? bars[offset / step] : NAN;
}

static void draw_rows(const mask_pane *m) {
    const lathe_mask_plan *plan = &m->plan;
    const lathe_mask_window *held = &m->mask->window;
    for (int y = 0; y < plan->area.height; y++) {
        bool here = y == lathe_mask_y(plan, m->row);
        int row = here ? m->row : lathe_mask_row_at(plan, y * plan->halves);
        char name[24];
        snprintf(name, sizeof name, "%" PRId64, first_row(m, row));
        if (here || y % (plan->grain == LATHE_MASK_TILES ? 4 : 1) == 0)
            lathe_pane_text_before(m->pane, plan->area.x - 1, plan->area.y + y, plan->area.x - 1,
                                   name, here ? LATHE_INK_ACCENT : LATHE_INK_FAINT);
        double share = bar_at(m->mask->row_sparsity, held->rows, first_row(m, row) - held->top,
                              held->row_step);
        for (int i = 0; i < plan->bar_width && !isnan(share); i++)
            lathe_pane_put(m->pane, plan->area.x + plan->area.width + 1 + i, plan->area.y + y,
                           bar_glyph(m->pane, share, plan->bar_width, i, false),
                           here ? LATHE_INK_ACCENT : LATHE_INK_FAINT);
    }
}

static void draw_columns(const mask_pane *m, bool ruler) {
    const lathe_mask_plan *plan = &m->plan;
    const lathe_mask_window *held = &m->mask->window;
    int foot = plan->area.y + plan->area.height + plan->bar_rows - 1, free_from = 0;
    int64_t every = plan->group ? plan->group : 4; /* tiles from one index to the next */
    int digits = snprintf(NULL, 0, "%" PRId64, m->mask->columns);
    while (every * plan->area.width < (int64_t)(digits + 3) * plan->window.columns)
        every *= 2;
    for (int column = 0; column < plan->window.columns; column++) {
        int x = plan->area.x + lathe_mask_x(plan, column);
        int width = plan->grain == LATHE_MASK_TILES
                        ? plan->area.x + lathe_mask_x(plan, column + 1) - x
                        : plan->tile_width - 1;
        int64_t first = first_column(m, column);
        double share =
            bar_at(m->mask->column_sparsity, held->columns, first - held->left, held->column_step);
        for (int i = 0; i < plan->bar_rows && !isnan(share); i++)
            lathe_cells_fill(m->pane, (lathe_box){x, foot - i, width, 1},
                             (lathe_cell){bar_glyph(m->pane, share, plan->bar_rows, i, true),
                                          column == m->column ? LATHE_INK_ACCENT : LATHE_INK_FAINT,
                                          0});
        char name[24];
        int length = snprintf(name, sizeof name, "%" PRId64, first);
        bool numbers = plan->grain == LATHE_MASK_NUMBERS;
        if (ruler && x >= free_from && x + length < plan->area.x + plan->area.width &&
            (numbers || first / plan->window.column_step % every == 0))
            free_from = x + 3 +
                        lathe_cells_text(m->pane, x + (numbers ? width - length : 0),
                                         plan->area.y - 1, length, name, LATHE_INK_FAINT, 0);
    }
    if (plan->bar_rows && plan->area.x)
        lathe_cells_text(m->pane, 0, foot, plan->area.x, "zeros", LATHE_INK_FAINT, 0);
    if (ruler && plan->bar_width)
        lathe_cells_text(m->pane, plan->area.x + plan->area.width + (plan->bar_width > 4),
                         plan->area.y - 1, 5, "zeros", LATHE_INK_FAINT, 0);
}

/* Words. */

typedef struct {
    lathe_cells *pane;
    int x, y, last_y;
} writer;

static void write_text(writer *w, const char *text, int ink, int attributes) {
    w->x += lathe_cells_text(w->pane, w->x, w->y, w->pane->width - w->x, text, ink, attributes);
}

/* A name and its value stay together, on the next row if need be; else they are left out. */
static void write_pair(writer *w, const char *name, const char *value) {
    int width = lathe_cells_measure(w->pane, name) + 1 + lathe_cells_measure(w->pane, value);
    if (w->x && w->x + width > w->pane->width && w->y < w->last_y)
        w->x = 0, w->y++;
    if (w->x && w->x + width > w->pane->width)
        return;
    write_text(w, name, LATHE_INK_FAINT, 0);
    w->x++;
    write_text(w, value, LATHE_INK_PLAIN, LATHE_BOLD);
    w->x += 2;
}

/* The formula is shifted left until its faulty column shows. */
static void draw_problem(const mask_pane *m) {
    const lathe_view_mask *mask = m->mask;
    const char *name = mask->name ? mask->name : "";
    int at = mask->problem_column - 1, width = m->pane->width;
    for (; at >= width - 1 && *name; at--)
        lathe_utf8_next(&name);
    int y = m->plan.head_rows > 1;
    if (y)
        lathe_cells_text(m->pane, 0, 0, width, name, LATHE_INK_PLAIN, LATHE_BOLD);
    writer w = {m->pane, 0, y, y};
    if (y && at >= 0) {
        lathe_cells_put(m->pane, at, y, (lathe_cell){'^', LATHE_INK_BAD, LATHE_BOLD});
        bool fits = at + 2 + lathe_cells_measure(m->pane, mask->problem) <= width;
        w = fits || m->plan.head_rows < 3 ? (writer){m->pane, at + 2, y, y}
                                          : (writer){m->pane, 0, 2, 2};
    }
    write_text(&w, mask->problem, LATHE_INK_BAD, 0);
}

static void draw_head(const mask_pane *m) {
    const lathe_view_mask *mask = m->mask;
    lathe_cells names = *m->pane;
    writer w = {&names, 0, 0, 0};
    if (m->plan.head_rows == 3)
        lathe_cells_text(m->pane, 0, 1, names.width, mask->summary, LATHE_INK_PLAIN, 0);
    int taken = m->plan.head_rows == 3
                    ? 0
                    : lathe_pane_text_before(m->pane, names.width, 0, names.width * 2 / 3,
                                             mask->summary, LATHE_INK_PLAIN) +
                          2;
    int room = names.width - taken;
    int wanted = mask->other ? lathe_cells_measure(&names, mask->other) + 4 : 0;
    if (mask->other)
        write_text(&w, "A ", fate_ink(LATHE_KEPT_BY_A), LATHE_BOLD);
    w.x += lathe_cells_text(&names, w.x, 0, room - w.x - lathe_clamp(wanted, 0, room / 2),
                            mask->name, LATHE_INK_PLAIN, LATHE_BOLD);
    if (!mask->other || w.x + 4 >= room)
        return;
    write_text(&w, "  B ", fate_ink(LATHE_KEPT_BY_B), LATHE_BOLD);
    lathe_cells_text(&names, w.x, 0, room - w.x, mask->other, LATHE_INK_PLAIN, LATHE_BOLD);
}

static void draw_readings(const mask_pane *m, int y) {
    const lathe_view_mask *mask = m->mask;
    writer w = {m->pane, 0, y, y + m->plan.reading_rows - 1};
    char *place = lathe_format("[%" PRId64 ", %" PRId64 "]  ", mask->row, mask->column);
    write_text(&w, place, LATHE_INK_ACCENT, LATHE_BOLD);
    free(place);
    LATHE_JSON_EACH (reading, mask->readings) {
        char *value = lathe_json_plain(reading, 3);
        write_pair(&w, reading->key, value);
        free(value);
    }
}

static void draw_key(const mask_pane *m, int y) {
    const lathe_mask_shading *shading = &m->shading;
    const lathe_mask_window *held = &m->mask->window;
    writer w = {m->pane, 0, y, y};
    bool numbers = m->plan.grain == LATHE_MASK_NUMBERS;
    for (int i = 1; shading->by_fate && i <= 4; i++) {
        lathe_mask_fate fate = (lathe_mask_fate)(i % 4);
        if (!lathe_mask_fate_name(shading, fate) || (numbers && !fate_cell(m, fate).attributes))
            continue;
        lathe_cells_put(m->pane, w.x, y, fate_cell(m, fate));
        w.x += 2;
        write_text(&w, lathe_mask_fate_name(shading, fate), LATHE_INK_PLAIN, 0);
        w.x += 2;
    }
    if (numbers) {
        write_text(&w, "in brackets: removed", LATHE_INK_FAINT, 0);
    } else if (!shading->by_fate) {
        write_text(&w, lathe_mask_reading(shading, shading->scale.min).text, LATHE_INK_FAINT, 0);
        for (int i = 0, steps = m->pane->width < 70 ? 8 : 16; i < steps; i++)
            lathe_cells_put(m->pane, ++w.x, y, shade_of(m, (i + 0.5) / steps));
        w.x += 2;
        write_text(&w, lathe_mask_reading(shading, shading->scale.max).text, LATHE_INK_FAINT, 0);
        w.x++;
        write_text(&w, shading->label, LATHE_INK_PLAIN, 0);
        write_text(&w, shading->scale.log ? ", log" : "", LATHE_INK_FAINT, 0);
    }
    if (held->row_step == 1 && held->column_step == 1)
        return;
    char *size = lathe_format("tiles of %" PRId64 " x %" PRId64, held->row_step, held->column_step);
    if ((int)strlen(size) + w.x + 2 <= m->pane->width)
        lathe_pane_text_before(m->pane, m->pane->width, y, m->pane->width, size, LATHE_INK_FAINT);
    free(size);
}

lathe_plot_layout lathe_mask_cells(lathe_cells *pane, const lathe_view *view,
                                   const lathe_plot_options *options) {
    if (!view->mask)
        return lathe_pane_message(pane, "no data yet");
    mask_pane m = {pane, .plan = lathe_mask_plan_for(pane, view->mask, options->mask)};
    lathe_view_mask *coarse = lathe_mask_coarsen(view->mask, m.plan.window);
    lathe_view shown = *view;
    m.mask = shown.mask = coarse ? coarse : view->mask;
    m.shading = lathe_mask_shading_of(&shown, options);
    const lathe_mask_plan *plan = &m.plan;
    const lathe_mask_window *w = &plan->window;
    m.row = (int)((plan->look.row - w->top) / w->row_step);
    m.column = (int)((plan->look.column - w->left) / w->column_step);
    if (plan->grain == LATHE_MASK_TILES)
        draw_tiles(&m);
    for (int i = 0; plan->grain != LATHE_MASK_TILES && i < w->rows * w->columns; i++)
        draw_entry(&m, i / w->columns, i % w->columns);
    draw_rows(&m);
    draw_columns(&m, plan->head_rows > 1 && !m.mask->problem);
    if (plan->head_rows)
        (m.mask->problem ? draw_problem : draw_head)(&m);
    int key = pane->height >= 6;
    if (plan->reading_rows)
        draw_readings(&m, pane->height - key - plan->reading_rows);
    if (key)
        draw_key(&m, pane->height - 1);
    lathe_view_mask_free(coarse);
    return (lathe_plot_layout){plan->area, 0, 1, false, w->rows, w->rows, w->columns, w->columns};
}
