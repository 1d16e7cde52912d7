/* Pictures in cells, two pixels to a cell. A grid that cannot be read whole scrolls to keep the
 * selected picture in sight. */
#include "plot/images.h"
#include "plot/kinds.h"
#include "plot/pane.h"

enum { LEAST_WIDTH = 8 }; /* of a picture, before the grid scrolls */

typedef struct {
    lathe_cells *pane;
    const lathe_view *view;
    lathe_gallery gallery;
    int top, left, rows, columns; /* of the grid, that show */
    int width, height;            /* of a picture's place, in cells */
    int below;                    /* rows between pictures: 1 for captions, or a gap */
    bool skips;                   /* the last place shows the grid's last column */
    lathe_box area;
} gallery_pane;

static int frame_ink(lathe_frame frame) {
    return (int[]){LATHE_INK_PLAIN, LATHE_INK_GOOD, LATHE_INK_BAD, LATHE_INK_ACCENT,
                   LATHE_INK_FAINT}[frame];
}

static double lightness(uint32_t colour) {
    return (0.299 * (colour >> 16) + 0.587 * (colour >> 8 & 255) + 0.114 * (colour & 255)) / 255;
}

static lathe_cell pixel_cell(const lathe_cells *pane, uint32_t upper, uint32_t lower) {
    double light = (lightness(upper) + lightness(lower)) / 2;
    if (pane->rich && pane->glyphs != LATHE_GLYPHS_ASCII)
        return (lathe_cell){u'▀', lathe_ink_of_paints(upper, lower), 0};
    if (pane->glyphs != LATHE_GLYPHS_ASCII)
        return (lathe_cell){u" ░▒▓█"[lathe_share_slot(light, 5)], LATHE_INK_PLAIN, 0};
    uint32_t mean = (upper >> 1 & 0x7f7f7f) + (lower >> 1 & 0x7f7f7f);
    return (lathe_cell){" .:-=+*#%@"[lathe_share_slot(light, 10)],
                        pane -> rich ? lathe_ink_of_paints(mean, mean) : LATHE_INK_PLAIN, 0};
}

/* Whether a label there would lie in the box, and neither cover nor touch another in its row. */
static bool is_free(const lathe_cells *pane, lathe_box box, int x, int y, int width) {
    if (x < 0 || x + width > box.width || y < 0 || y >= box.height)
        return false;
    int row = box.y + y;
    for (int column = box.x + x - 1; column <= box.x + x + width; column++)
        if (row >= 0 && row < pane->height && column >= 0 && column < pane->width &&
            (pane->cells[row * pane->width + column].attributes & LATHE_REVERSE))
            return false;
    return true;
}

/* 7 beside 18 would read as 718, so a label steps aside if there is room nearby. */
static void make_way(const lathe_cells *pane, lathe_box box, int *x, int *y, int width) {
    static const int steps[][2] = {{0, 0},  {1, 0}, {-1, 0}, {0, 1},  {0, -1}, {2, 0},
                                   {-2, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    for (size_t i = 0; i < LATHE_COUNT(steps); i++)
        if (is_free(pane, box, *x + steps[i][0], *y + steps[i][1], width)) {
            *x += steps[i][0];
            *y += steps[i][1];
            return;
        }
}

static void draw_labels(lathe_cells *pane, const lathe_picture *picture, lathe_box box,
                        bool strong) {
    for (size_t i = 0; i < picture->label_count; i++) {
        const lathe_picture_label *label = &picture->labels[i];
        if (label->strong != strong || !lathe_picture_holds(picture, label))
            continue;
        char *text = lathe_format(label->strong ? "[%s]" : "%s", label->text);
        int width = lathe_clamp(lathe_cells_measure(pane, text), 0, box.width);
        int x = (int)(label->x / picture->width * box.width) - width / 2;
        int y = lathe_share_slot(label->y / picture->height, box.height);
        x = lathe_clamp(x, 0, box.width - width);
        make_way(pane, box, &x, &y, width);
        lathe_cells_text(pane, box.x + x, box.y + y, width, text,
                         label->strong ? LATHE_INK_GOOD : LATHE_INK_PLAIN,
                         LATHE_REVERSE | LATHE_BOLD);
        free(text);
    }
}

static double cells_of(const void *pane, const char *text) {
    return lathe_cells_measure(pane, text);
}

static char *fitted(const lathe_cells *pane, const char *name, int width) {
    return lathe_picture_name(name, width, pane->glyphs == LATHE_GLYPHS_ASCII ? "~" : "…", cells_of,
                              pane);
}

static void draw_picture(const gallery_pane *g, const lathe_picture *picture, lathe_box place) {
    double scale = fmin((double)place.width / picture->width, 2.0 * place.height / picture->height);
    lathe_box box = {place.x, place.y,
                     lathe_clamp((int)lround(picture->width * scale), 1, place.width),
                     lathe_clamp((int)lround(picture->height * scale / 2), 1, place.height)};
    for (int y = 0; y < box.height; y++)
        for (int x = 0; x < box.width; x++)
            lathe_cells_put(
                g->pane, box.x + x, box.y + y,
                pixel_cell(g->pane,
                           lathe_picture_sample(picture, x, 2 * y, box.width, 2 * box.height),
                           lathe_picture_sample(picture, x, 2 * y + 1, box.width, 2 * box.height)));
    draw_labels(g->pane, picture, box, false);
    draw_labels(g->pane, picture, box, true); /* last, so that nothing covers a pick */
    if (picture->frame)
        lathe_cells_fill(
            g->pane, (lathe_box){box.x - 1, box.y, 1, box.height},
            (lathe_cell){lathe_pane_glyph(g->pane, u'▐', '|'), frame_ink(picture->frame), 0});
    bool ascii = g->pane->glyphs == LATHE_GLYPHS_ASCII;
    char *caption = lathe_picture_caption(picture, ascii ? "+" : "✓", ascii ? "x" : "✗");
    if (g->below) { /* all of its row takes the ink, as a selection reverses it */
        int y = place.y + place.height, ink = frame_ink(picture->frame);
        lathe_cells_fill(g->pane, (lathe_box){place.x, y, place.width, 1},
                         (lathe_cell){' ', ink, 0});
        char *shown = fitted(g->pane, caption, place.width);
        lathe_cells_text(g->pane, place.x, y, place.width, shown, ink, 0);
        free(shown);
    }
    free(caption);
}

static lathe_box place_of(const gallery_pane *g, int row, int column) {
    return (lathe_box){g->area.x + 1 + (column - g->left) * (g->width + 1),
                       g->area.y + (row - g->top) * (g->height + g->below), g->width, g->height};
}

/* The largest pictures at which all show; but none too small to read, unless one alone must be. */
static void fit(gallery_pane *g, int rows, int columns) {
    const lathe_gallery *all = &g->gallery;
    double aspect = (double)all->height / all->width / 2;
    int room = g->area.width, depth = g->area.height;
    g->below = depth > 2 && (all->captions || rows > 1);
    depth += g->below && !all->captions; /* the last row needs no gap */
    int across = room / columns - 1, down = depth / rows - g->below;
    double whole = fmin(across, down / aspect);
    double single = fmin(room - 1, (depth - g->below) / aspect);
    g->width = lathe_clamp((int)fmin(fmax(whole, LEAST_WIDTH), single), 1, room);
    if (g->width > all->width) /* every pixel gets equally many cells */
        g->width -= g->width % all->width;
    g->height = lathe_clamp((int)lround(g->width * aspect), 1, depth - g->below);
    g->columns = lathe_clamp(room / (g->width + 1), 1, columns);
    g->rows = lathe_clamp(depth / (g->height + g->below), 1, rows);
}

static const char *name_of(const lathe_strings *names, int index) {
    return (size_t)index < names->count ? names->items[index] : NULL;
}

static int column_at(const gallery_pane *g, int place) {
    return g->skips && place == g->left + g->columns - 1 ? g->gallery.columns - 1 : place;
}

static void draw_names(const gallery_pane *g, int row, int column) {
    for (int r = g->top; r < g->top + g->rows; r++) {
        char *name = fitted(g->pane, name_of(&g->view->rows, r), g->area.x);
        lathe_pane_text_before(g->pane, g->area.x, place_of(g, r, 0).y + (g->height - 1) / 2,
                               g->area.x, name, r == row ? LATHE_INK_ACCENT : LATHE_INK_FAINT);
        free(name);
    }
    for (int c = g->left; g->view->columns.count && g->area.y && c < g->left + g->columns; c++)
        lathe_cells_text(g->pane, place_of(g, 0, c).x, g->area.y - 1, g->width,
                         name_of(&g->view->columns, column_at(g, c)),
                         c == column ? LATHE_INK_ACCENT : LATHE_INK_FAINT, 0);
}

/* The selected picture's names and caption in full, and the names of tints. */
/* Only the first seven tints are among the terminal's inks. */
static int tint_ink(size_t series) {
    uint32_t hue = lathe_picture_hue(series);
    return series < 7 ? lathe_series_ink(series) : lathe_ink_of_paints(hue, hue);
}

static int draw_legend(const gallery_pane *g, int row, int column) {
    lathe_pane_legend legend = {0};
    const lathe_picture *picture = lathe_view_picture_at(g->view, row, column);
    if (row >= 0) {
        const char *down = name_of(&g->view->rows, row),
                   *across = name_of(&g->view->columns, column);
        char *name = lathe_format("[%s, %s]", down ? down : lathe_format_exact(row).text,
                                  across ? across : lathe_format_exact(column).text);
        lathe_pane_legend_add(&legend, 0, LATHE_INK_ACCENT, name,
                              picture ? picture->caption : NULL);
        free(name);
    }
    for (size_t i = 0; i < g->view->series_count; i++)
        lathe_pane_legend_add(&legend, lathe_pane_glyph(g->pane, u'■', '#'), tint_ink(i),
                              g->view->series[i]->name, NULL);
    bool room = g->pane->height >= 8;
    lathe_pane_legend_draw(g->pane, &legend, &(lathe_omissions){0}, room);
    return room; /* also while it is empty, so that selecting moves nothing */
}

static void mark_selection(const gallery_pane *g, lathe_box place) {
    lathe_cell edge = {lathe_pane_glyph(g->pane, u'┃', '#'), LATHE_INK_ACCENT, LATHE_BOLD};
    lathe_cells_fill(g->pane, (lathe_box){place.x - 1, place.y, 1, place.height}, edge);
    lathe_cells_fill(g->pane, (lathe_box){place.x + place.width, place.y, 1, place.height}, edge);
    if (g->below && g->gallery.captions)
        lathe_pane_highlight(g->pane, (lathe_box){place.x, place.y + place.height, place.width, 1});
}

/* The first line to show: pages turn, so that pictures hold still while the selection moves. */
static int page_of(int selected, int shown, int count) {
    return lathe_clamp(selected / shown * shown, 0, count - shown);
}

lathe_plot_layout lathe_images_cells(lathe_cells *pane, const lathe_view *view,
                                     const lathe_plot_options *options) {
    gallery_pane g = {pane, view, .gallery = lathe_gallery_of(view)};
    if (!g.gallery.width)
        return lathe_pane_message(pane, "no pictures yet");
    int row = lathe_clamp(options->row, 0, g.gallery.rows - 1);
    int column = lathe_clamp(options->column, 0, g.gallery.columns - 1);
    bool chosen = options->has_cursor, alone = options->enlarged;
    bool only = g.gallery.rows * g.gallery.columns == 1 && !view->series_count;
    g.area.y = only ? 0 : draw_legend(&g, chosen || alone ? row : -1, column);
    g.area.y += view->columns.count && pane->height >= 5 && !alone;
    g.area.x = alone ? 0 : lathe_clamp(lathe_pane_widest(pane, &view->rows), 0, pane->width / 5);
    g.area.width = lathe_clamp(pane->width - g.area.x - 1, 1, pane->width);
    g.area.height = pane->height - g.area.y;
    fit(&g, alone ? 1 : g.gallery.rows, alone ? 1 : g.gallery.columns);
    g.top = page_of(row, g.rows, g.gallery.rows);
    g.left = page_of(column, g.columns, g.gallery.columns);
    g.skips = view->images->keep_last && !chosen && !alone;
    for (int r = g.top; r < g.top + g.rows; r++)
        for (int c = g.left; c < g.left + g.columns; c++) {
            const lathe_picture *picture = lathe_view_picture_at(view, r, column_at(&g, c));
            if (picture)
                draw_picture(&g, picture, place_of(&g, r, c));
        }
    if (!alone)
        draw_names(&g, chosen ? row : -1, chosen ? column : -1);
    if (chosen && !alone && !only)
        mark_selection(&g, place_of(&g, row, column));
    if (g.rows * g.columns < g.gallery.rows * g.gallery.columns && !alone && pane->height >= 8) {
        char *part =
            lathe_format(" %dx%d of %dx%d", g.rows, g.columns, g.gallery.rows, g.gallery.columns);
        int x = pane->width - (int)strlen(part);
        if (x > 0 && pane->cells[x].glyph != ' ') /* the legend reaches this far */
            lathe_cells_put(pane, x - 1, 0,
                            (lathe_cell){.glyph = lathe_pane_glyph(pane, u'…', '~')});
        lathe_pane_text_before(pane, pane->width, 0, pane->width, part, LATHE_INK_FAINT);
        free(part);
    }
    g.area.width = lathe_clamp(g.columns * (g.width + 1), 1, g.area.width);
    g.area.height = lathe_clamp(g.rows * (g.height + g.below), 1, g.area.height);
    return (lathe_plot_layout){g.area,   0, 1, false, g.gallery.rows, g.rows, g.gallery.columns,
                               g.columns};
}
