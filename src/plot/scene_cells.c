/* A scene in cells. A cell is twice as tall as wide, so it counts as 2x4 square dots, which braille
 * shows one by one. */
#include "plot/chart.h"
#include "plot/kinds.h"
#include "plot/pane.h"
#include "plot/scene.h"

#include <math.h>

typedef struct {
    uint8_t dots; /* as braille numbers them */
    int ink;
} spot;

typedef struct {
    int width, height; /* in cells */
    spot *spots;
} board;

static double distance_to(const lathe_scene_stroke *s, double x, double y) {
    double dx = s->x1 - s->x0, dy = s->y1 - s->y0, squared = dx * dx + dy * dy;
    double along = squared > 0 ? ((x - s->x0) * dx + (y - s->y0) * dy) / squared : 0;
    along = fmin(fmax(along, 0), 1);
    return hypot(x - s->x0 - along * dx, y - s->y0 - along * dy);
}

static void fill_stroke(board *b, const lathe_scene_stroke *s, int ink) {
    static const uint8_t braille[4][2] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    double reach = fmax(s->radius, s->x0 == s->x1 && s->y0 == s->y1 ? 0.71 : 0.55);
    int left = (int)fmax(fmin(s->x0, s->x1) - reach, 0);
    int right = (int)fmin(fmax(s->x0, s->x1) + reach, 2 * b->width - 1);
    int bottom = (int)fmax(fmin(s->y0, s->y1) - reach, 0);
    int top = (int)fmin(fmax(s->y0, s->y1) + reach, 4 * b->height - 1);
    for (int y = bottom; y <= top; y++)
        for (int x = left; x <= right; x++) {
            if (distance_to(s, x + 0.5, y + 0.5) > reach)
                continue;
            spot *place = &b->spots[(b->height - 1 - y / 4) * b->width + x / 2];
            /* What is faint must not take the colour of what covers it. */
            if (place->ink == LATHE_INK_FAINT && ink != LATHE_INK_FAINT)
                place->dots = 0;
            place->dots |= braille[y % 4][x % 2];
            place->ink = ink;
        }
}

static int32_t glyph_of(const lathe_cells *pane, spot place) {
    int halves = ((place.dots & 0xe4) != 0) + 2 * ((place.dots & 0x1b) != 0);
    bool faint = place.ink == LATHE_INK_FAINT;
    if (pane->glyphs == LATHE_GLYPHS_BRAILLE)
        return 0x2800 + place.dots;
    if (pane->glyphs == LATHE_GLYPHS_BLOCK)
        return faint ? u'·' : u" ▄▀█"[halves];
    return faint ? '.' : " o\"#"[halves];
}

static int ink_of(const lathe_view *view, size_t series) {
    return view->series[series]->colour == LATHE_GREY
               ? LATHE_INK_FAINT
               : lathe_series_ink(lathe_chart_hue_of(view, series));
}

static void draw_labels(lathe_cells *pane, const lathe_view *view, const lathe_scene *scene,
                        int rows) {
    for (size_t i = 0; i < view->mark_count; i++) {
        const lathe_mark *mark = &view->marks[i];
        double x = (mark->x - scene->left) * scene->zoom / 2;
        double y = (mark->y - scene->bottom) * scene->zoom / 4;
        if (!mark->label || !(x >= 0 && x < pane->width && y >= 0 && y < rows))
            continue;
        int width = lathe_cells_measure(pane, mark->label);
        lathe_cells_text(pane, lathe_clamp((int)x - width / 2, 0, pane->width - width),
                         rows - 1 - (int)y, pane->width, mark->label, LATHE_INK_PLAIN, 0);
    }
}

lathe_plot_layout lathe_scene_cells(lathe_cells *pane, const lathe_view *view,
                                    const lathe_plot_options *options) {
    (void)options;
    board b = {.width = pane->width, .height = pane->height - (pane->height < 6 ? 0 : 2)};
    lathe_scene scene = lathe_scene_fit(view, 2 * b.width, 4 * b.height);
    if (!scene.zoom)
        return lathe_pane_message(pane, "no data yet");
    b.spots = lathe_alloc((size_t)b.width * (size_t)b.height, sizeof *b.spots);
    lathe_scene_stroke stroke;
    for (size_t s = 0; s < view->series_count; s++)
        for (size_t i = 0; i < view->series[s]->count; i++)
            if (lathe_scene_stroke_at(&scene, view->series[s], i, &stroke))
                fill_stroke(&b, &stroke, ink_of(view, s));
    for (int i = 0; i < b.width * b.height; i++)
        if (b.spots[i].dots)
            lathe_pane_put(pane, i % b.width, i / b.width, glyph_of(pane, b.spots[i]),
                           b.spots[i].ink);
    free(b.spots);
    lathe_box area = {0, 0, b.width, b.height};
    lathe_pane_x_axis(pane, area, b.height, &scene.x, view->x.label);
    draw_labels(pane, view, &scene, b.height);
    return (lathe_plot_layout){area, .x_min = scene.x.min, .x_max = scene.x.max};
}
