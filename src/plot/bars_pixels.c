/* Bars in pixels: names on the left, each value at the end of its bar, notes on the right. */
#include "plot/bars.h"
#include "plot/figure.h"

static const double between_rows = 0.45; /* at least, in bars */

typedef struct {
    lathe_figure *figure;
    const lathe_view *view;
    lathe_bars bars;
    size_t shown; /* bars that have room */
    double pitch; /* the height of one */
    lathe_lettering type;
    lathe_rect names, notes;
} bar_figure;

static void draw_legend(lathe_figure *figure, const lathe_view *view) {
    lathe_figure_key *keys = lathe_alloc(view->series_count, sizeof *keys);
    for (size_t i = 0; i < view->series_count; i++)
        keys[i] = (lathe_figure_key){view->series[i]->name,
                                     {.colour = lathe_series_colour(i)},
                                     LATHE_MARKER_SQUARE,
                                     view->series[i]->style == LATHE_STYLE_DASHED};
    lathe_figure_legend(figure, keys, view->series_count > 1 ? view->series_count : 0);
    free(keys);
}

static void draw_flags(bar_figure *b, bool drawing) {
    lathe_flag *flags = NULL;
    size_t count = 0;
    for (size_t i = 0; i < b->view->mark_count; i++) {
        double share = lathe_scale_share(&b->bars.scale, lathe_bars_rule(&b->view->marks[i]));
        lathe_rule_rows rows = lathe_bars_rule_rows(b->view, &b->view->marks[i]);
        double shown =
            b->shown ? (double)b->bars.bars[b->shown - 1].row + 1 : (double)b->view->rows.count;
        if (lathe_share_inside(share) && rows.first < shown)
            *LATHE_PUSH(flags, count) =
                (lathe_flag){share, b->view->marks[i].label, LATHE_HUE_QUIET, rows.first / shown,
                             fmax(1 - rows.end / shown, 0)};
    }
    lathe_figure_flags(b->figure, flags, count, drawing);
    free(flags);
}

static double x_of(const bar_figure *b, double value) {
    return lathe_figure_place(b->figure, lathe_bars_share(&b->bars, value), 0).x;
}

static void draw_bar(bar_figure *b, const lathe_bar *bar, double middle) {
    lathe_figure *figure = b->figure;
    double unit = figure->unit, base = x_of(b, NAN), end = x_of(b, bar->value);
    double thickness = 0.9 * b->pitch;
    lathe_rect box = {fmin(base, end), middle - thickness / 2, fabs(end - base), thickness};
    lathe_colour colour = lathe_series_colour((size_t)bar->series);
    lathe_draw_rect(&figure->canvas, box, bar->hollow ? lathe_faded(colour, 0.15) : colour);
    if (bar->hollow)
        lathe_draw_frame(&figure->canvas, box, 3 * unit, colour);
    if (bar->value > b->bars.scale.max || bar->value < b->bars.scale.min) /* a break in the bar */
        lathe_draw_rect(
            &figure->canvas,
            (lathe_rect){end + (end > base ? -20 : 14) * unit, box.y, 6 * unit, thickness},
            lathe_rgb(LATHE_HUE_PAPER));
}

/* Its error bar and its value, which lie over the rules. */
static void annotate_bar(bar_figure *b, const lathe_bar *bar, double middle) {
    lathe_figure *figure = b->figure;
    double unit = figure->unit, right = fmax(x_of(b, NAN), x_of(b, bar->value));
    if (bar->low < bar->high) {
        double high = bar->high == INFINITY ? x_of(b, b->bars.scale.max) : x_of(b, bar->high);
        lathe_figure_whisker(figure, (lathe_point){x_of(b, bar->low), middle},
                             (lathe_point){high, middle}, lathe_rgb(LATHE_HUE_TEXT));
        right = fmax(right, high);
    }
    lathe_lettering type = b->type;
    type.colour = lathe_rgb(isfinite(bar->value) ? LATHE_HUE_TEXT : LATHE_HUE_BAD);
    lathe_label reading = lathe_bar_reading(b->view, bar);
    lathe_draw_rect(&figure->canvas,
                    (lathe_rect){right + 7 * unit, middle - 0.55 * type.size,
                                 lathe_lettering_width(type, reading.text) + 6 * unit,
                                 1.1 * type.size},
                    lathe_rgb(LATHE_HUE_PAPER));
    lathe_draw_text(&figure->canvas, (lathe_point){right + 10 * unit, middle}, reading.text, type);
}

/* The name and the note of the row that a bar leads. */
static void name_row(bar_figure *b, const lathe_bar *bar, double middle, double height) {
    double gap = 18 * b->figure->unit;
    size_t lines = (size_t)fmin(height / (1.25 * b->type.size), 3);
    lathe_lettering name = b->type, note = b->type;
    name.anchor = 1;
    name.room = b->names.width - gap + 1;
    lathe_figure_paragraph(b->figure, (lathe_point){b->figure->area.x - gap, middle},
                           b->view->rows.items[bar->row], name, lines);
    note.colour = lathe_rgb(LATHE_HUE_QUIET);
    note.room = b->notes.width - gap + 1;
    lathe_figure_paragraph(b->figure, (lathe_point){b->notes.x + gap, middle},
                           lathe_bar_note(b->view, bar), note, lines);
}

/* Height that the bars do not need goes between their rows. */
static void draw_rows(bar_figure *b, bool annotating) {
    const lathe_bar *bars = b->bars.bars;
    double rows = (double)bars[b->shown - 1].row + 1;
    double gap = (b->figure->area.height - b->pitch * (double)b->shown) / rows;
    double top = b->figure->area.y + gap / 2;
    for (size_t first = 0, end = 1; first < b->shown; first = end++) {
        while (end < b->shown && !bars[end].leads)
            end++;
        for (size_t i = first; i < end && bars[i].series >= 0; i++)
            (annotating ? annotate_bar : draw_bar)(b, &bars[i],
                                                   top + ((double)(i - first) + 0.5) * b->pitch);
        double height = (double)(end - first) * b->pitch;
        if (annotating)
            name_row(b, &bars[first], top + height / 2, height + gap);
        top += height + gap;
    }
}

/* Keeps the rows that can still be read, and says so if that is not all. Returns their height in
 * bars. */
static double choose_rows(bar_figure *b) {
    double room = (b->figure->area.height / b->figure->unit - 140) / 11, height = 0;
    for (b->shown = 0; b->shown < b->bars.count; b->shown++) {
        bool leads = b->bars.bars[b->shown].leads;
        if (leads && b->shown && height > room)
            break;
        height += 1 + leads * between_rows;
    }
    if (b->shown < b->bars.count) {
        char *note = lathe_format("The first %zu of %zu rows.", b->bars.bars[b->shown].row,
                                  b->view->rows.count);
        lathe_figure_footnote(b->figure, note, LATHE_HUE_WARNING);
        free(note);
    }
    return height;
}

static void share_width(bar_figure *b) {
    lathe_figure *figure = b->figure;
    double gap = 18 * figure->unit, width = figure->area.width, values = 0;
    b->names = lathe_figure_take(figure, LATHE_LEFT,
                                 lathe_figure_widest(b->type, &b->view->rows, 0.3 * width) + gap);
    double notes = lathe_figure_widest(b->type, &b->view->notes, 0.26 * width);
    b->notes = lathe_figure_take(figure, LATHE_RIGHT, notes > 0 ? notes + gap : 0);
    for (size_t i = 0; i < b->shown; i++)
        values =
            fmax(values,
                 lathe_lettering_width(b->type, lathe_bar_reading(b->view, &b->bars.bars[i]).text));
    lathe_figure_take(figure, LATHE_RIGHT, values + gap);
}

void lathe_bars_pixels(lathe_figure *figure, const lathe_view *view,
                       const lathe_plot_options *options) {
    if (!view->rows.count) {
        lathe_figure_message(figure, "no data");
        return;
    }
    bar_figure b = {figure, view, .bars = lathe_bars_fit(view, options)};
    const char *name = lathe_bars_label(view);
    lathe_figure_omissions(figure, &b.bars.omissions);
    draw_legend(figure, view);
    double height = choose_rows(&b);
    lathe_rect below = lathe_figure_take(figure, LATHE_BOTTOM,
                                         lathe_figure_name_depth(figure, name, b.bars.scale.log));
    lathe_figure_take(figure, LATHE_BOTTOM, LATHE_TICK_DEPTH * figure->unit);
    b.type = lathe_figure_type(figure, 24, LATHE_HUE_TEXT);
    b.type.size =
        fmin(b.type.size, figure->area.height / height * (view->series_count > 1 ? 0.9 : 1.1));
    share_width(&b);
    draw_flags(&b, false);
    b.pitch = fmin(figure->area.height / height, 80 * figure->unit);
    lathe_figure_x_axis(figure, &b.bars.scale);
    lathe_figure_name(figure, below, LATHE_BOTTOM, name, b.bars.scale.log);
    draw_rows(&b, false);
    lathe_figure_rule(figure, true, b.bars.base,
                      (lathe_stroke){lathe_rgb(LATHE_HUE_QUIET), .width = 2 * figure->unit});
    draw_flags(&b, true);
    draw_rows(&b, true);
    free(b.bars.bars);
}
