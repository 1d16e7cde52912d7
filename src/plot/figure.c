#include "plot/figure.h"

#include "plot/png.h"
#include "run/view_images.h"

static const double leading = 1.35; /* from line to line, in ems */

lathe_colour lathe_series_colour(size_t series) {
    return lathe_rgb(series % 8 == 7 ? 0x555555 : lathe_picture_hue(series % 8));
}

lathe_colour lathe_colour_between(lathe_colour a, lathe_colour b, double t) {
    return (lathe_colour){(uint8_t)lround(a.red + t * (b.red - a.red)),
                          (uint8_t)lround(a.green + t * (b.green - a.green)),
                          (uint8_t)lround(a.blue + t * (b.blue - a.blue)), 255};
}

lathe_colour lathe_ramp_colour(double share) {
    static const uint32_t stops[] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
    int stop = lathe_share_slot(share, 8);
    double t = fmin(fmax(share * 8 - stop, 0), 1);
    lathe_colour a = lathe_rgb(stops[stop]), b = lathe_rgb(stops[stop + 1]);
    return lathe_colour_between(a, b, t);
}

lathe_lettering lathe_figure_type(const lathe_figure *figure, double size, uint32_t hue) {
    return (lathe_lettering){.size = size * figure->unit, .colour = lathe_rgb(hue)};
}

double lathe_figure_widest(lathe_lettering lettering, const lathe_strings *texts, double most) {
    double widest = 0;
    for (size_t i = 0; i < texts->count && widest < most; i++)
        widest = fmax(widest, lathe_lettering_width(lettering, texts->items[i]));
    return fmin(widest, most);
}

void lathe_figure_paragraph(lathe_figure *figure, lathe_point at, const char *text,
                            lathe_lettering lettering, size_t most) {
    lathe_strings lines = {0};
    lathe_lettering unlimited = lettering;
    unlimited.room = 0;
    if (text && lathe_lettering_width(unlimited, text) <= lettering.room && !strchr(text, '\n'))
        lathe_strings_add(&lines, text);
    else
        lines = lathe_lettering_wrap(lettering, text, most ? most : 1);
    for (size_t i = 0; i < lines.count; i++) {
        double down = ((double)i - (double)(lines.count - 1) / 2) * 1.2 * lettering.size;
        lathe_draw_text(&figure->canvas, (lathe_point){at.x, at.y + down}, lines.items[i],
                        lettering);
    }
    lathe_strings_free(&lines);
}

void lathe_figure_message(lathe_figure *figure, const char *message) {
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_LABEL, LATHE_HUE_QUIET);
    type.anchor = 0.5;
    lathe_draw_rect(&figure->canvas, figure->area, lathe_rgb(LATHE_HUE_PANEL));
    lathe_draw_text(&figure->canvas, lathe_figure_place(figure, 0.5, 0.5), message, type);
}

lathe_rect lathe_figure_take(lathe_figure *figure, lathe_side side, double pixels) {
    lathe_rect *area = &figure->area, strip = *area;
    if (side == LATHE_TOP || side == LATHE_BOTTOM) {
        strip.height = fmin(round(pixels), area->height - 1);
        area->height -= strip.height;
        if (side == LATHE_TOP)
            area->y += strip.height;
        else
            strip.y += area->height;
    } else {
        strip.width = fmin(round(pixels), area->width - 1);
        area->width -= strip.width;
        if (side == LATHE_LEFT)
            area->x += strip.width;
        else
            strip.x += area->width;
    }
    return strip;
}

/* Takes a strip for a text as wide as the area, and `gap` units between it and the rest. */
static void take_text(lathe_figure *figure, lathe_side side, const char *text, lathe_lettering type,
                      size_t most, double gap) {
    type.room = figure->area.width;
    lathe_strings lines = lathe_lettering_wrap(type, text, most);
    lathe_rect strip = lathe_figure_take(figure, side, (double)lines.count * leading * type.size);
    for (size_t i = 0; i < lines.count; i++)
        lathe_draw_text(&figure->canvas,
                        (lathe_point){strip.x, strip.y + ((double)i + 0.5) * leading * type.size},
                        lines.items[i], type);
    lathe_figure_take(figure, side, lines.count ? gap * figure->unit : 0);
    lathe_strings_free(&lines);
}

void lathe_figure_footnote(lathe_figure *figure, const char *text, uint32_t hue) {
    take_text(figure, LATHE_BOTTOM, text, lathe_figure_type(figure, LATHE_TYPE_SMALL, hue), 6, 12);
}

void lathe_figure_omissions(lathe_figure *figure, const lathe_omissions *omissions) {
    char *text = lathe_omissions_text(omissions, false);
    lathe_figure_footnote(figure, text, LATHE_HUE_WARNING);
    free(text);
}

double lathe_figure_name_depth(const lathe_figure *figure, const char *name, bool log) {
    return (name && *name) || log ? 46 * figure->unit : 0;
}

void lathe_figure_name(lathe_figure *figure, lathe_rect strip, lathe_side side, const char *name,
                       bool log) {
    bool named = name && *name;
    char *text = lathe_format("%s%s", named ? name : "",
                              !log    ? ""
                              : named ? " (log scale)"
                                      : "log scale");
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_LABEL, LATHE_HUE_TEXT);
    lathe_point at = lathe_figure_place(figure, 0.5, 0.5);
    type.anchor = 0.5;
    if (side == LATHE_BOTTOM) {
        at.y = strip.y + strip.height * 0.45;
        type.room = figure->area.width;
    } else {
        at.x = strip.x + strip.width * (side == LATHE_LEFT ? 0.3 : 0.7);
        type.room = figure->area.height;
        type.angle = 90;
    }
    lathe_draw_text(&figure->canvas, at, text, type);
    free(text);
}

static void draw_swatch(lathe_figure *figure, const lathe_figure_key *key, lathe_point left) {
    double unit = figure->unit;
    lathe_point middle = {left.x + 20 * unit, left.y};
    lathe_rect box = {middle.x - 10 * unit, middle.y - 10 * unit, 20 * unit, 20 * unit};
    if (key->stroke.width > 0)
        lathe_draw_line(&figure->canvas, left, (lathe_point){left.x + 38 * unit, left.y},
                        key->stroke);
    else if (key->hollow)
        lathe_draw_frame(&figure->canvas, box, 3 * unit, key->stroke.colour);
    else
        lathe_draw_marker(&figure->canvas, middle, key->marker, 10 * unit, key->stroke.colour);
}

void lathe_figure_legend(lathe_figure *figure, const lathe_figure_key *keys, size_t count) {
    enum { MOST_ROWS = 5, SWATCH = 50, GAP = 36, ROW = 36, FOR_COUNT = 150 };
    double unit = figure->unit, x = 0;
    lathe_lettering type = lathe_figure_type(figure, count > 8 ? 20 : 24, LATHE_HUE_TEXT);
    type.room = figure->area.width / (count > 4 ? 2 : 1) - (SWATCH + GAP) * unit;
    lathe_rect row = {0};
    int rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (!keys[i].name || !*keys[i].name)
            continue;
        double width = SWATCH * unit + lathe_lettering_width(type, keys[i].name);
        if (rows == MOST_ROWS && x + width + (i + 1 < count) * FOR_COUNT * unit > row.width && x) {
            char *more = lathe_format("and %zu more", count - i);
            lathe_draw_text(&figure->canvas, (lathe_point){row.x + x, row.y + row.height / 2}, more,
                            type);
            free(more);
            break;
        }
        if (!rows || (x > 0 && x + width > row.width)) {
            row = lathe_figure_take(figure, LATHE_TOP, ROW * unit);
            rows++;
            x = 0;
        }
        lathe_point at = {row.x + x, row.y + row.height / 2};
        draw_swatch(figure, &keys[i], at);
        at.x += SWATCH * unit;
        lathe_draw_text(&figure->canvas, at, keys[i].name, type);
        x += width + GAP * unit;
    }
    lathe_figure_take(figure, LATHE_TOP, rows ? 12 * unit : 0);
}

lathe_point lathe_figure_place(const lathe_figure *figure, double x, double y) {
    const lathe_rect *area = &figure->area;
    return (lathe_point){area->x + x * area->width, area->y + (1 - y) * area->height};
}

void lathe_figure_rule(lathe_figure *figure, bool upright, double share, lathe_stroke stroke) {
    lathe_point from = lathe_figure_place(figure, upright ? share : 0, upright ? 0 : share);
    lathe_point to = lathe_figure_place(figure, upright ? share : 1, upright ? 1 : share);
    stroke.width = fmax(round(stroke.width), 1);
    if (upright)
        from.x = to.x = round(from.x - stroke.width / 2) + stroke.width / 2;
    else
        from.y = to.y = round(from.y - stroke.width / 2) + stroke.width / 2;
    lathe_draw_line(&figure->canvas, from, to, stroke);
}

void lathe_figure_x_axis(lathe_figure *figure, const lathe_scale *scale) {
    double unit = figure->unit;
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET);
    /* A digit is 0.64 em wide. */
    lathe_ticks ticks =
        lathe_scale_ticks_across(scale, figure->area.width / (0.64 * type.size), 11);
    type.anchor = 0.5;
    for (int i = 0; i < ticks.count; i++) {
        lathe_point at = lathe_figure_place(figure, ticks.shares[i], 0);
        lathe_figure_rule(figure, true, ticks.shares[i],
                          (lathe_stroke){lathe_rgb(LATHE_HUE_GRID), .width = 1.4 * unit});
        double half = lathe_lettering_width(type, ticks.labels[i].text) / 2;
        at = (lathe_point){fmin(at.x, figure->canvas.width - half - 4 * unit), at.y + 26 * unit};
        lathe_draw_text(&figure->canvas, at, ticks.labels[i].text, type);
    }
    lathe_figure_rule(figure, false, 0, (lathe_stroke){type.colour, .width = 2 * unit});
}

void lathe_figure_whisker(lathe_figure *figure, lathe_point from, lathe_point to,
                          lathe_colour colour) {
    double cap = 7 * figure->unit, dx = from.y == to.y ? 0 : cap, dy = cap - dx;
    const lathe_point lift = {NAN, NAN};
    lathe_point path[] = {
        {from.x - dx, from.y - dy}, {from.x + dx, from.y + dy}, lift, from, to, lift,
        {to.x - dx, to.y - dy},     {to.x + dx, to.y + dy}};
    lathe_draw_path(&figure->canvas, path, LATHE_COUNT(path),
                    (lathe_stroke){colour, .width = 2.2 * figure->unit});
}

enum { FLAG_ROWS = 4, FLAG_ROW = 28 };

typedef struct {
    int row; /* upwards from the area; -1 if its label has no room */
    double left, right;
} flag_place;

static flag_place place_flag(const flag_place *earlier, size_t count, double left, double right,
                             double gap) {
    bool taken[FLAG_ROWS + 1] = {false};
    for (size_t i = 0; i < count; i++)
        if (earlier[i].row >= 0 && left < earlier[i].right + gap && right + gap > earlier[i].left)
            taken[earlier[i].row] = true;
    int row = 0;
    while (taken[row])
        row++;
    return (flag_place){row < FLAG_ROWS ? row : -1, left, right};
}

void lathe_figure_flags(lathe_figure *figure, const lathe_flag *flags, size_t count, bool drawing) {
    double unit = figure->unit;
    const lathe_rect area = figure->area;
    flag_place *places = lathe_alloc(count, sizeof *places);
    int rows = 0;
    for (size_t i = 0; i < count; i++) {
        lathe_lettering type = lathe_figure_type(figure, 20, flags[i].hue);
        type.room = area.width / 2;
        double x = area.x + flags[i].share * area.width;
        double width = lathe_lettering_width(type, flags[i].label);
        double left = fmax(fmin(x - width / 2, area.x + area.width - width), area.x);
        places[i] = width > 0 ? place_flag(places, i, left, left + width, type.size)
                              : (flag_place){.row = -1};
        rows = places[i].row >= rows ? places[i].row + 1 : rows;
        if (!drawing)
            continue;
        lathe_rect crossed = {0, area.y + flags[i].above * area.height,
                              area.x + area.width + 2 * unit,
                              (1 - flags[i].above - flags[i].below) * area.height};
        bool partial = flags[i].above + flags[i].below > 0;
        if (partial)
            lathe_canvas_clip(&figure->canvas, &crossed);
        lathe_figure_rule(
            figure, true, flags[i].share,
            (lathe_stroke){lathe_faded(type.colour, 0.8), 2 * unit, 6 * unit, 8 * unit});
        if (partial)
            lathe_canvas_clip(&figure->canvas, NULL);
        if (places[i].row >= 0)
            lathe_draw_text(&figure->canvas,
                            (lathe_point){left, area.y - (places[i].row + 0.6) * FLAG_ROW * unit},
                            flags[i].label, type);
    }
    if (!drawing)
        lathe_figure_take(figure, LATHE_TOP, rows * FLAG_ROW * unit);
    free(places);
}

bool lathe_plot_png(const lathe_view *view, const lathe_plot_options *options, int width,
                    int height, const char *path, lathe_error *error) {
    lathe_figure figure = {.area = {0, 0, width, height}};
    if (!lathe_canvas_open(&figure.canvas, width, height, error))
        return false;
    double across = (double)width / LATHE_PNG_WIDTH, down = (double)height / LATHE_PNG_HEIGHT;
    figure.unit = fmin(sqrt(across * down), 1.3 * fmin(across, down));
    for (lathe_side side = LATHE_TOP; side <= LATHE_RIGHT; side++)
        lathe_figure_take(&figure, side, (side < LATHE_LEFT ? 32 : 48) * figure.unit);
    lathe_lettering title = lathe_figure_type(&figure, LATHE_TYPE_TITLE, LATHE_HUE_TEXT);
    title.bold = true;
    take_text(&figure, LATHE_TOP, view->title, title, 2, 16);
    lathe_figure_footnote(&figure, view->caption, LATHE_HUE_QUIET);
    lathe_plot_kinds[view->kind].pixels(&figure, view,
                                        options ? options : &(lathe_plot_options){0});
    bool saved = lathe_canvas_save_png(&figure.canvas, path, error);
    lathe_canvas_free(&figure.canvas);
    return saved;
}
