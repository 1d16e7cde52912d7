#include "plot/chart.h"
#include "plot/figure.h"
#include "plot/scene.h"

#include <math.h>

static lathe_colour colour_of(const lathe_view *view, size_t series) {
    return view->series[series]->colour == LATHE_GREY
               ? lathe_rgb(0xb4bac1)
               : lathe_series_colour(lathe_chart_hue_of(view, series));
}

static lathe_point place(const lathe_figure *figure, double x, double y) {
    return (lathe_point){figure->area.x + x, figure->area.y + figure->area.height - y};
}

static void draw_strokes(lathe_figure *figure, const lathe_scene *scene, const lathe_series *series,
                         lathe_colour colour) {
    lathe_scene_stroke s;
    for (size_t i = 0; i < series->count; i++) {
        if (!lathe_scene_stroke_at(scene, series, i, &s))
            continue;
        double radius = fmax(s.radius, 1.2 * figure->unit);
        lathe_point from = place(figure, s.x0, s.y0), to = place(figure, s.x1, s.y1);
        if (s.x0 == s.x1 && s.y0 == s.y1)
            lathe_draw_marker(&figure->canvas, to, LATHE_MARKER_DISC, radius, colour);
        else
            lathe_draw_line(&figure->canvas, from, to, (lathe_stroke){colour, .width = 2 * radius});
    }
}

void lathe_scene_pixels(lathe_figure *figure, const lathe_view *view,
                        const lathe_plot_options *options) {
    (void)options;
    lathe_figure_key *keys = lathe_alloc(view->series_count, sizeof *keys);
    for (size_t s = 0; s < view->series_count; s++)
        if (*view->series[s]->name && lathe_chart_key_of(view, s) == s)
            keys[s] =
                (lathe_figure_key){view->series[s]->name, .stroke.colour = colour_of(view, s)};
    lathe_figure_legend(figure, keys, view->series_count);
    free(keys);
    lathe_rect name = lathe_figure_take(figure, LATHE_BOTTOM,
                                        lathe_figure_name_depth(figure, view->x.label, false));
    lathe_figure_take(figure, LATHE_BOTTOM, LATHE_TICK_DEPTH * figure->unit);
    lathe_scene scene = lathe_scene_fit(view, figure->area.width, figure->area.height);
    if (!scene.zoom) {
        lathe_figure_message(figure, "no data yet");
        return;
    }
    lathe_figure_name(figure, name, LATHE_BOTTOM, view->x.label, false);
    lathe_figure_x_axis(figure, &scene.x);
    lathe_canvas_clip(&figure->canvas, &figure->area);
    for (size_t s = 0; s < view->series_count; s++)
        draw_strokes(figure, &scene, view->series[s], colour_of(view, s));
    lathe_lettering type = lathe_figure_type(figure, LATHE_TYPE_SMALL, LATHE_HUE_TEXT);
    type.anchor = 0.5;
    for (size_t i = 0; i < view->mark_count; i++) {
        double x = (view->marks[i].x - scene.left) * scene.zoom;
        double y = (view->marks[i].y - scene.bottom) * scene.zoom;
        if (x >= 0 && x <= figure->area.width && y >= 0 && y <= figure->area.height)
            lathe_draw_text(&figure->canvas, place(figure, x, y), view->marks[i].label, type);
    }
    lathe_canvas_clip(&figure->canvas, NULL);
}
