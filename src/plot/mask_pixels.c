/* Masks in pixels: the window, with the share removed from its rows and columns in the margins. */
#include "plot/figure.h"
#include "plot/mask.h"

#include <inttypes.h>

static lathe_rect tile_rect(lathe_rect area, const lathe_mask_window *w, int row, int column) {
    double width = area.width / w->columns, height = area.height / w->rows;
    double x = round(area.x + column * width), y = round(area.y + row * height);
    return (lathe_rect){x, y, round(area.x + (column + 1) * width) - x,
                        round(area.y + (row + 1) * height) - y};
}

static lathe_colour colour_of(const lathe_mask_shading *shading, const lathe_mask_tile *tile) {
    if (shading->by_fate)
        return lathe_mask_fate_colour(lathe_mask_fate_of(shading, tile));
    double share = lathe_mask_share(shading, tile);
    return isnan(share) ? lathe_rgb(LATHE_HUE_BAD) : lathe_ramp_colour(share);
}

static void draw_tiles(lathe_figure *figure, const lathe_view_mask *mask,
                       const lathe_mask_shading *shading) {
    const lathe_mask_window *w = &mask->window;
    lathe_rect area = figure->area;
    double width = area.width / w->columns, unit = figure->unit;
    bool roomy = fmin(width, area.height / w->rows) >= 9 * unit;
    for (int i = 0; i < w->rows * w->columns; i++) {
        lathe_rect tile = tile_rect(area, w, i / w->columns, i % w->columns);
        tile.width -= roomy;
        tile.height -= roomy;
        lathe_draw_rect(&figure->canvas, tile, colour_of(shading, &mask->tiles[i]));
    }
    if (!mask->group || w->column_step > 1 || width * (double)mask->group < 16 * unit)
        return;
    for (int column = 1; column < w->columns; column++)
        if ((w->left + column) % mask->group == 0)
            lathe_draw_rect(
                &figure->canvas,
                (lathe_rect){tile_rect(area, w, 0, column).x - unit, area.y, 2 * unit, area.height},
                lathe_rgb(LATHE_HUE_TEXT));
}

static void draw_bars(lathe_figure *figure, const lathe_view_mask *mask, double depth) {
    const lathe_mask_window *w = &mask->window;
    lathe_rect area = figure->area;
    double gap = 10 * figure->unit, x = area.x + area.width + gap, y = area.y - gap;
    lathe_colour ink = lathe_rgb(LATHE_HUE_QUIET), ground = lathe_rgb(LATHE_HUE_GRID);
    lathe_draw_rect(&figure->canvas, (lathe_rect){x, area.y, depth, area.height}, ground);
    lathe_draw_rect(&figure->canvas, (lathe_rect){area.x, y - depth, area.width, depth}, ground);
    for (int row = 0; row < w->rows; row++) {
        lathe_rect tile = tile_rect(area, w, row, 0);
        lathe_draw_rect(&figure->canvas,
                        (lathe_rect){x, tile.y, depth * mask->row_sparsity[row], tile.height}, ink);
    }
    for (int column = 0; column < w->columns; column++) {
        lathe_rect tile = tile_rect(area, w, 0, column);
        double height = round(depth * mask->column_sparsity[column]);
        lathe_draw_rect(&figure->canvas, (lathe_rect){tile.x, y - height, tile.width, height}, ink);
    }
    lathe_lettering type = lathe_figure_type(figure, 17, LATHE_HUE_QUIET);
    lathe_draw_text(&figure->canvas, (lathe_point){x, y - depth / 2 - 10 * figure->unit},
                    "removed,", type);
    lathe_draw_text(&figure->canvas, (lathe_point){x, y - depth / 2 + 12 * figure->unit}, "0-100%",
                    type);
}

/* Ticks at multiples of a power of two, as a matrix's heads and groups are. */
static void draw_indices(lathe_figure *figure, int64_t first, int64_t count, bool upright) {
    lathe_rect area = figure->area;
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET);
    type.anchor = upright ? 1 : 0.5;
    int64_t every = 1;
    while (count / every > 12)
        every *= 2;
    for (int64_t at = (first + every - 1) / every * every; at < first + count; at += every) {
        double share = ((double)(at - first) + 0.5) / (double)count, unit = figure->unit;
        lathe_point place =
            upright ? (lathe_point){area.x - 10 * unit, area.y + share * area.height}
                    : (lathe_point){area.x + share * area.width, area.y + area.height + 22 * unit};
        lathe_draw_text(&figure->canvas, place, lathe_format_exact((double)at).text, type);
    }
}

static void draw_scale(lathe_figure *figure, const lathe_mask_shading *shading, double x) {
    double unit = figure->unit;
    lathe_rect area = figure->area;
    for (int y = 0; y < (int)area.height; y++)
        lathe_draw_rect(&figure->canvas, (lathe_rect){x, area.y + y, 28 * unit, 1},
                        lathe_ramp_colour(1 - (y + 0.5) / area.height));
    lathe_ticks ticks = lathe_scale_ticks(&shading->scale, 8);
    for (int i = 0; i < ticks.count; i++) {
        double value = lathe_scale_value(&shading->scale, ticks.shares[i]);
        lathe_label label = shading->subject == LATHE_MASK_VALUES
                                ? ticks.labels[i]
                                : lathe_mask_reading(shading, value);
        lathe_draw_text(
            &figure->canvas,
            (lathe_point){x + 38 * unit, lathe_figure_place(figure, 0, ticks.shares[i]).y},
            label.text, lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET));
    }
}

static void draw_words(lathe_figure *figure, const lathe_view_mask *mask,
                       const lathe_mask_shading *shading) {
    const lathe_mask_window *w = &mask->window;
    lathe_buffer note = {0};
    if (mask->name && !mask->problem)
        lathe_buffer_format(&note, mask->other ? "A: %s. " : "%s. ", mask->name);
    if (mask->other)
        lathe_buffer_format(&note, "B: %s. ", mask->other);
    if (mask->summary)
        lathe_buffer_format(&note, "%s. ", mask->summary);
    if (w->row_step > 1 || w->column_step > 1)
        lathe_buffer_format(&note, "Each tile is the mean of %" PRId64 " x %" PRId64 " entries.",
                            w->row_step, w->column_step);
    lathe_figure_footnote(figure, mask->problem, LATHE_HUE_BAD);
    lathe_figure_footnote(figure, note.data, LATHE_HUE_TEXT);
    lathe_buffer_free(&note);
    lathe_figure_key keys[4];
    for (int i = 0; i < 4; i++) {
        lathe_mask_fate fate = (lathe_mask_fate)((i + 1) % 4);
        keys[i] = (lathe_figure_key){lathe_mask_fate_name(shading, fate),
                                     {.colour = lathe_mask_fate_colour(fate)},
                                     .marker = LATHE_MARKER_SQUARE};
    }
    if (shading->by_fate)
        lathe_figure_legend(figure, keys, LATHE_COUNT(keys));
}

void lathe_mask_pixels(lathe_figure *figure, const lathe_view *view,
                       const lathe_plot_options *options) {
    const lathe_view_mask *mask = view->mask;
    if (!mask) {
        lathe_figure_message(figure, "no data");
        return;
    }
    const lathe_mask_window *w = &mask->window;
    lathe_mask_shading shading = lathe_mask_shading_of(view, options);
    double unit = figure->unit, depth = round(70 * unit);
    draw_words(figure, mask, &shading);
    const char *label = shading.by_fate ? NULL : shading.label;
    lathe_rect below = lathe_figure_take(figure, LATHE_BOTTOM,
                                         lathe_figure_name_depth(figure, view->x.label, false));
    lathe_rect left = lathe_figure_take(figure, LATHE_LEFT,
                                        lathe_figure_name_depth(figure, view->y.label, false));
    lathe_rect right = lathe_figure_take(figure, LATHE_RIGHT,
                                         lathe_figure_name_depth(figure, label, shading.scale.log));
    lathe_rect scale = lathe_figure_take(figure, LATHE_RIGHT, label ? 150 * unit : 0);
    lathe_figure_take(figure, LATHE_RIGHT, depth + 14 * unit);
    lathe_figure_take(figure, LATHE_TOP, depth + 14 * unit);
    lathe_figure_take(figure, LATHE_LEFT, 76 * unit);
    lathe_figure_take(figure, LATHE_BOTTOM, LATHE_TICK_DEPTH * unit);
    draw_tiles(figure, mask, &shading);
    draw_bars(figure, mask, depth);
    draw_indices(figure, w->top, w->rows * w->row_step, true);
    draw_indices(figure, w->left, w->columns * w->column_step, false);
    if (label)
        draw_scale(figure, &shading, scale.x + 24 * unit);
    lathe_figure_name(figure, below, LATHE_BOTTOM, view->x.label, false);
    lathe_figure_name(figure, left, LATHE_LEFT, view->y.label, false);
    lathe_figure_name(figure, right, LATHE_RIGHT, label, shading.scale.log);
}
