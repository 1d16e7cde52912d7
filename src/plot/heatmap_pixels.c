/* Heatmaps in pixels, with their values where those fit, and a colour bar. */
#include "plot/figure.h"
#include "plot/heatmap.h"

/* On whole pixels, or two tiles could round their shared edge apart and leave a seam. */
static lathe_rect tile_rect(const lathe_figure *figure, const lathe_heatmap *map, int row,
                            int column) {
    double width = figure->area.width / map->columns, height = figure->area.height / map->rows;
    double x = round(figure->area.x + column * width), y = round(figure->area.y + row * height);
    return (lathe_rect){x, y, round(figure->area.x + (column + 1) * width) - x,
                        round(figure->area.y + (row + 1) * height) - y};
}

static lathe_point middle_of(lathe_rect rect) {
    return (lathe_point){rect.x + rect.width / 2, rect.y + rect.height / 2};
}

/* A diverging scale goes from near white to the hues of a graph's two signs. */
static lathe_colour colour_of(const lathe_heatmap *map, double share) {
    if (!map->diverging)
        return lathe_ramp_colour(share);
    double lean = lathe_heatmap_lean(map, share), t = fabs(lean);
    lathe_colour a = lathe_rgb(LATHE_HUE_PANEL), b = lathe_series_colour(lean < 0);
    return lathe_colour_between(a, b, t);
}

/* What can be read on a tile of this value. */
static lathe_colour ink_on(const lathe_heatmap *map, double value) {
    double share = lathe_scale_share(&map->scale, value);
    bool dark =
        map->diverging && !isnan(share) ? fabs(lathe_heatmap_lean(map, share)) > 0.7 : share < 0.55;
    return lathe_rgb(dark                            ? LATHE_HUE_PAPER
                     : isnan(share) && !isnan(value) ? LATHE_HUE_BAD
                                                     : LATHE_HUE_TEXT);
}

/* The size at which every value fits its tile; 0 if that is too small to read. */
static double value_size(const lathe_figure *figure, const lathe_heatmap *map) {
    lathe_rect tile = tile_rect(figure, map, 0, 0);
    double least = 12 * figure->unit, size = fmin(26 * figure->unit, 0.55 * tile.height);
    for (int i = 0; size >= least && i < map->rows * map->columns; i++) {
        double value = lathe_heatmap_tile(map, i / map->columns, i % map->columns);
        double ems = lathe_lettering_width((lathe_lettering){.size = 1},
                                           lathe_format_reading(&map->view->value, value, 3).text);
        size = fmin(size, 0.85 * tile.width / ems);
    }
    return size >= least ? size : 0;
}

static void draw_tiles(lathe_figure *figure, const lathe_heatmap *map) {
    lathe_lettering type = {.size = value_size(figure, map), .anchor = 0.5};
    for (int row = 0; row < map->rows; row++)
        for (int column = 0; column < map->columns; column++) {
            double value = lathe_heatmap_tile(map, row, column);
            double share = lathe_scale_share(&map->scale, value);
            lathe_rect tile = tile_rect(figure, map, row, column);
            lathe_colour colour = isnan(share) ? lathe_rgb(LATHE_HUE_PANEL) : colour_of(map, share);
            if (isnan(share) && !isnan(value) && type.size == 0)
                colour = lathe_rgb(LATHE_HUE_BAD);
            lathe_draw_rect(&figure->canvas, tile, colour);
            if (type.size == 0)
                continue;
            lathe_draw_frame(&figure->canvas, tile, figure->unit, lathe_rgb(LATHE_HUE_PAPER));
            type.colour = ink_on(map, value);
            if (!isnan(value))
                lathe_draw_text(&figure->canvas, middle_of(tile),
                                lathe_format_reading(&map->view->value, value, 3).text, type);
        }
}

/* The labels of all marks in one tile, if `index` is the first of them; else NULL. */
static char *labels_at(const lathe_heatmap *map, size_t index, int row, int column) {
    lathe_buffer labels = {0};
    for (size_t i = 0; i < map->view->mark_count; i++) {
        const lathe_mark *mark = &map->view->marks[i];
        int r, c;
        if (!lathe_heatmap_locate(map, mark, &r, &c) || r != row || c != column)
            continue;
        if (i < index)
            return NULL;
        if (mark->label)
            lathe_buffer_format(&labels, "%s%s", labels.length ? ", " : "", mark->label);
    }
    return lathe_buffer_take(&labels);
}

/* A frame around the tile, and its label on a white tag that sits on the frame's top edge. */
static void draw_mark(lathe_figure *figure, lathe_rect tile, const char *label) {
    double unit = figure->unit, pad = 8 * unit;
    lathe_colour paper = lathe_rgb(LATHE_HUE_PAPER), ink = lathe_rgb(LATHE_HUE_TEXT);
    lathe_point middle = middle_of(tile);
    tile.width = fmax(tile.width, 22 * unit);
    tile.height = fmax(tile.height, 22 * unit);
    tile.x = middle.x - tile.width / 2;
    tile.y = middle.y - tile.height / 2;
    lathe_draw_frame(&figure->canvas, tile, 6 * unit, paper);
    lathe_draw_frame(&figure->canvas, tile, 4 * unit, ink);
    if (!*label)
        return;
    lathe_lettering type = lathe_figure_type(figure, 18, LATHE_HUE_TEXT);
    type.room = fmax(tile.width - 2 * pad, 320 * unit);
    lathe_rect tag = {0, tile.y - 13 * unit, lathe_lettering_width(type, label) + 2 * pad,
                      28 * unit};
    tag.x = fmax(fmin(middle.x - tag.width / 2, figure->area.x + figure->area.width - tag.width),
                 figure->area.x);
    lathe_draw_rect(&figure->canvas, tag, paper);
    lathe_draw_frame(&figure->canvas, tag, 2 * unit, ink);
    lathe_draw_text(&figure->canvas, (lathe_point){tag.x + pad, middle_of(tag).y}, label, type);
}

/* On small tiles a tag would hide values, so a footnote names the marks instead. */
static bool has_room_for_tags(const lathe_view *view) {
    return view->rows.count <= 8 && view->columns.count <= 10;
}

static void list_marks(lathe_figure *figure, const lathe_heatmap *map) {
    const lathe_view *view = map->view;
    lathe_buffer note = {0};
    for (size_t i = 0; i < view->mark_count; i++) {
        int row, column;
        if (view->marks[i].label && lathe_heatmap_locate(map, &view->marks[i], &row, &column))
            lathe_buffer_format(&note, "%s%s (%s, %s)",
                                note.length ? "; " : "Framed: ", view->marks[i].label,
                                view->rows.items[row], view->columns.items[column]);
    }
    lathe_figure_footnote(figure, note.data, LATHE_HUE_TEXT);
    lathe_buffer_free(&note);
}

static void draw_marks(lathe_figure *figure, const lathe_heatmap *map) {
    for (size_t i = 0; i < map->view->mark_count; i++) {
        int row, column;
        if (!lathe_heatmap_locate(map, &map->view->marks[i], &row, &column))
            continue;
        char *label = labels_at(map, i, row, column);
        if (label)
            draw_mark(figure, tile_rect(figure, map, row, column),
                      has_room_for_tags(map->view) ? label : "");
        free(label);
    }
}

static void draw_colour_bar(lathe_figure *figure, const lathe_heatmap *map,
                            const lathe_ticks *ticks, double x) {
    double unit = figure->unit;
    const lathe_rect area = figure->area;
    for (int y = 0; y < (int)area.height; y++)
        lathe_draw_rect(&figure->canvas, (lathe_rect){x, area.y + y, 28 * unit, 1},
                        colour_of(map, 1 - (y + 0.5) / area.height));
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET);
    for (int i = 0; i < ticks->count; i++) {
        double y = lathe_figure_place(figure, 0, ticks->shares[i]).y;
        lathe_draw_rect(&figure->canvas, (lathe_rect){x + 28 * unit, y - unit, 7 * unit, 2 * unit},
                        type.colour);
        lathe_draw_text(&figure->canvas, (lathe_point){x + 42 * unit, y}, ticks->labels[i].text,
                        type);
    }
}

/* Names that would overlap are thinned out evenly. */
static void draw_row_names(lathe_figure *figure, const lathe_strings *names, lathe_lettering type) {
    double pitch = figure->area.height / (double)names->count;
    size_t stride = (size_t)ceil(1.15 * type.size / pitch);
    type.anchor = 1;
    for (size_t i = 0; i < names->count; i += stride)
        lathe_figure_paragraph(figure,
                               (lathe_point){figure->area.x - 14 * figure->unit,
                                             figure->area.y + ((double)i + 0.5) * pitch},
                               names->items[i], type, (size_t)fmin(pitch / (1.3 * type.size), 3));
}

/* Takes their strip. Long names lean if they cannot stand side by side. */
static void draw_column_names(lathe_figure *figure, const lathe_strings *names,
                              lathe_lettering type) {
    double unit = figure->unit, pitch = figure->area.width / (double)names->count;
    double widest = lathe_figure_widest(type, names, INFINITY), need = widest + 0.6 * type.size;
    bool leaning = need > pitch && widest > 3 * type.size;
    type.anchor = leaning ? 1 : 0.5;
    type.angle = leaning ? 45 : 0;
    type.room = leaning ? fmin(widest, fmin(260 * unit, (figure->area.x + pitch / 2) * 1.3)) : 0;
    lathe_rect strip =
        lathe_figure_take(figure, LATHE_BOTTOM, LATHE_TICK_DEPTH * unit + type.room * M_SQRT1_2);
    size_t stride = (size_t)ceil((leaning ? 1.6 * type.size : need) / pitch);
    for (size_t i = 0; i < names->count; i += stride)
        lathe_draw_text(&figure->canvas,
                        (lathe_point){strip.x + ((double)i + 0.5) * pitch,
                                      strip.y + (leaning ? 16 : 24) * unit},
                        names->items[i], type);
}

void lathe_heatmap_pixels(lathe_figure *figure, const lathe_view *view,
                          const lathe_plot_options *options) {
    if (lathe_heatmap_is_empty(view)) {
        lathe_figure_message(figure, "no data");
        return;
    }
    double unit = figure->unit, widest = 0;
    lathe_heatmap map = lathe_heatmap_fit(view, options);
    lathe_figure_omissions(figure, &map.omissions);
    if (!has_room_for_tags(view))
        list_marks(figure, &map);
    if (lathe_heatmap_pool(&map, (int)(figure->area.height / 2), (int)(figure->area.width / 2)))
        lathe_figure_footnote(figure,
                              view->value.averaged
                                  ? "Each tile shows the mean of several values."
                                  : "Each tile shows the most extreme of several values.",
                              LATHE_HUE_QUIET);
    lathe_rect below = lathe_figure_take(figure, LATHE_BOTTOM,
                                         lathe_figure_name_depth(figure, view->x.label, false));
    lathe_rect left = lathe_figure_take(figure, LATHE_LEFT,
                                        lathe_figure_name_depth(figure, view->y.label, false));
    lathe_rect right = lathe_figure_take(
        figure, LATHE_RIGHT, lathe_figure_name_depth(figure, view->value.label, map.scale.log));
    lathe_figure_take(figure, LATHE_TOP, 12 * unit);
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_QUIET);
    lathe_ticks ticks = lathe_scale_ticks(&map.scale, 8);
    for (int i = 0; i < ticks.count; i++)
        widest = fmax(widest, lathe_lettering_width(type, ticks.labels[i].text));
    lathe_rect bar = lathe_figure_take(figure, LATHE_RIGHT, widest + 70 * unit);
    type.size *= view->rows.count > 20 || view->columns.count > 20 ? 0.75 : 1;
    type.room = lathe_figure_widest(type, &view->rows, figure->area.width / 4) + 1;
    lathe_figure_take(figure, LATHE_LEFT, type.room + 14 * unit);
    draw_column_names(figure, &view->columns, (lathe_lettering){type.size, .colour = type.colour});
    draw_row_names(figure, &view->rows, type);
    draw_tiles(figure, &map);
    draw_marks(figure, &map);
    draw_colour_bar(figure, &map, &ticks, bar.x + 28 * unit);
    lathe_figure_name(figure, below, LATHE_BOTTOM, view->x.label, false);
    lathe_figure_name(figure, left, LATHE_LEFT, view->y.label, false);
    lathe_figure_name(figure, right, LATHE_RIGHT, view->value.label, map.scale.log);
}
