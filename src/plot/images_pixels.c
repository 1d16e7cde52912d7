/* Pictures in pixels: the whole grid, as large as fits. */
#include "plot/figure.h"
#include "plot/images.h"

static uint32_t frame_hue(lathe_frame frame) {
    return (uint32_t[]){LATHE_HUE_TEXT, 0x1a7f37, LATHE_HUE_BAD, 0x0072b2, LATHE_HUE_QUIET}[frame];
}

static void paint(lathe_canvas *canvas, const lathe_picture *picture, lathe_rect rect) {
    int width = (int)rect.width, height = (int)rect.height;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int across = (int)rect.x + x, down = (int)rect.y + y;
            if (across < 0 || down < 0 || across >= canvas->width || down >= canvas->height)
                continue;
            lathe_colour colour = lathe_rgb(lathe_picture_sample(picture, x, y, width, height));
            memcpy(canvas->pixels + 3 * ((size_t)down * (size_t)canvas->width + (size_t)across),
                   (uint8_t[]){colour.red, colour.green, colour.blue}, 3);
        }
}

static void draw_label(lathe_figure *figure, lathe_point at, const lathe_picture_label *label,
                       double size) {
    lathe_lettering type = {size, lathe_rgb(label->strong ? LATHE_HUE_PAPER : LATHE_HUE_TEXT), true,
                            .anchor = 0.5};
    double width = lathe_lettering_width(type, label->text) + 0.5 * size, height = 1.3 * size;
    lathe_draw_rect(&figure->canvas,
                    (lathe_rect){at.x - width / 2, at.y - height / 2, width, height},
                    lathe_rgb(label->strong ? frame_hue(LATHE_FRAME_GOOD) : LATHE_HUE_PAPER));
    lathe_draw_text(&figure->canvas, at, label->text, type);
}

/* `type` is the captions', with a size of 0 if they have no room. */
static void draw_picture(lathe_figure *figure, const lathe_picture *picture, lathe_rect place,
                         double rim, lathe_lettering type) {
    double scale = fmin(place.width / picture->width, place.height / picture->height);
    lathe_rect rect = {round(place.x), round(place.y), fmax(round(picture->width * scale), 1),
                       fmax(round(picture->height * scale), 1)};
    rim = picture->frame ? rim : 1;
    lathe_draw_rect(
        &figure->canvas,
        (lathe_rect){rect.x - rim, rect.y - rim, rect.width + 2 * rim, rect.height + 2 * rim},
        lathe_rgb(picture->frame ? frame_hue(picture->frame) : LATHE_HUE_GRID));
    paint(&figure->canvas, picture, rect);
    for (int strong = 0; strong < 2; strong++)
        for (size_t i = 0; i < picture->label_count; i++) {
            const lathe_picture_label *label = &picture->labels[i];
            if (label->strong == strong && lathe_picture_holds(picture, label))
                draw_label(figure,
                           (lathe_point){rect.x + label->x * scale, rect.y + label->y * scale},
                           label, fmin(LATHE_TYPE_SMALL * figure->unit, rect.width / 10));
        }
    char *whole = lathe_picture_caption(picture, "+", "×");
    lathe_lettering unbounded = {type.size, .bold = type.bold};
    char *caption = lathe_picture_name(whole, type.room, "…", lathe_lettering_measure, &unbounded);
    free(whole);
    type.colour = lathe_rgb(frame_hue(picture->frame));
    if (type.size > 0)
        lathe_draw_text(&figure->canvas,
                        (lathe_point){place.x + place.width / 2,
                                      place.y + place.height + rim + 0.75 * type.size},
                        caption, type);
    free(caption);
}

static void draw_legend(lathe_figure *figure, const lathe_view *view) {
    lathe_figure_key *keys = lathe_alloc(view->series_count, sizeof *keys);
    for (size_t i = 0; i < view->series_count; i++)
        keys[i] = (lathe_figure_key){view->series[i]->name,
                                     {.colour = lathe_rgb(lathe_picture_hue(i))},
                                     .marker = LATHE_MARKER_SQUARE};
    if (view->series_count)
        lathe_figure_legend(figure, keys, view->series_count);
    free(keys);
}

void lathe_images_pixels(lathe_figure *figure, const lathe_view *view,
                         const lathe_plot_options *options) {
    (void)options;
    lathe_gallery g = lathe_gallery_of(view);
    if (!g.width) {
        lathe_figure_message(figure, "no pictures");
        return;
    }
    draw_legend(figure, view);
    double unit = figure->unit;
    double size = fmin(LATHE_TYPE_SMALL * unit,
                       fmin(figure->area.width / g.columns, figure->area.height / g.rows) / 6);
    lathe_lettering names = {fmax(size, 13 * unit), .colour = lathe_rgb(LATHE_HUE_QUIET)};
    double margin = lathe_figure_widest(names, &view->rows, figure->area.width / 5) + 1;
    lathe_figure_take(figure, LATHE_LEFT, view->rows.count ? margin + 12 * unit : 0);
    lathe_figure_take(figure, LATHE_TOP, view->columns.count ? 1.8 * names.size : 0);
    lathe_rect area = figure->area;
    double gap = fmax(0.6 * size, 1), below = g.captions && size >= 9 * unit ? 1.4 * size : 0;
    double scale = fmin((area.width / g.columns - gap) / g.width,
                        (area.height / g.rows - gap - below) / g.height);
    scale = scale >= 3 ? floor(scale) : fmax(scale, 1e-4);
    double across = g.width * scale + gap, down = g.height * scale + gap + below;
    area.x += (area.width - across * g.columns + gap) / 2;
    lathe_lettering captions = {below > 0 ? size : 0, .anchor = 0.5, .room = across - 2};
    for (size_t i = 0; i < view->images->count; i++) {
        const lathe_picture *picture = view->images->pictures[i];
        draw_picture(figure, picture,
                     (lathe_rect){area.x + picture->column * across,
                                  area.y + picture->row * down + gap / 2, g.width * scale,
                                  g.height * scale},
                     ceil(gap / 4), captions);
    }
    names.anchor = 1;
    names.room = margin;
    for (size_t i = 0; i < view->rows.count; i += (size_t)ceil(names.size / down))
        lathe_draw_text(
            &figure->canvas,
            (lathe_point){area.x - 12 * unit, area.y + (double)i * down + (down - below) / 2},
            view->rows.items[i], names);
    size_t stride = (size_t)ceil(3 * names.size / across);
    names.anchor = 0.5;
    names.room = (double)stride * across - 2;
    for (size_t i = 0; i < view->columns.count; i += stride)
        lathe_draw_text(&figure->canvas,
                        (lathe_point){area.x + (double)i * across + (across - gap) / 2,
                                      area.y - 0.8 * names.size},
                        view->columns.items[i], names);
}
