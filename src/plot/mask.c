#include "plot/mask.h"

#include "plot/figure.h"
#include "plot/pane.h"

static double measure_of(const lathe_mask_shading *shading, const lathe_mask_tile *tile) {
    return shading->subject == LATHE_MASK_VALUES ? tile->value
           : shading->subject == LATHE_MASK_KEPT ? tile->kept
                                                 : tile->only_a + tile->only_b;
}

lathe_mask_shading lathe_mask_shading_of(const lathe_view *view,
                                         const lathe_plot_options *options) {
    const lathe_view_mask *mask = view->mask;
    lathe_mask_shading shading = {.subject = LATHE_MASK_KEPT, .label = "kept"};
    if (mask->other)
        shading = (lathe_mask_shading){.subject = LATHE_MASK_DIFFERENCE, .label = "differ"};
    else if (view->value.label)
        shading = (lathe_mask_shading){.subject = LATHE_MASK_VALUES, .label = view->value.label};
    bool values = shading.subject == LATHE_MASK_VALUES;
    shading.by_fate = !values && mask->window.row_step == 1 && mask->window.column_step == 1;
    lathe_value_range extent =
        lathe_value_range_empty(values && view->value.log != options->flip_log);
    for (int i = 0; i < mask->window.rows * mask->window.columns; i++)
        lathe_value_range_add(&extent, measure_of(&shading, &mask->tiles[i]));
    if (extent.log) /* a few values near zero would take most of the colours */
        extent.low = fmax(extent.low, extent.high * 1e-5);
    if (!values && !(extent.low < extent.high))
        extent = (lathe_value_range){0, 1, false};
    shading.scale = lathe_scale_fit(extent, &view->value, 0);
    return shading;
}

double lathe_mask_share(const lathe_mask_shading *shading, const lathe_mask_tile *tile) {
    double value = measure_of(shading, tile);
    return isfinite(value) ? fmin(fmax(lathe_scale_share(&shading->scale, value), 0), 1) : NAN;
}

lathe_label lathe_mask_reading(const lathe_mask_shading *shading, double value) {
    if (shading->subject == LATHE_MASK_VALUES)
        return lathe_format_short(value, 2);
    lathe_label label;
    int digits = shading->scale.max - shading->scale.min < 0.1 ? 3 : 2;
    snprintf(label.text, sizeof label.text, "%.30s%%",
             lathe_format_short(100 * value, digits).text);
    return label;
}

lathe_mask_fate lathe_mask_fate_of(const lathe_mask_shading *shading, const lathe_mask_tile *tile) {
    if (tile->kept < 0.5)
        return tile->only_b >= 0.5 ? LATHE_KEPT_BY_B : LATHE_KEPT_BY_NEITHER;
    return shading->subject == LATHE_MASK_DIFFERENCE && tile->only_a < 0.5 ? LATHE_KEPT_BY_BOTH
                                                                           : LATHE_KEPT_BY_A;
}

const char *lathe_mask_fate_name(const lathe_mask_shading *shading, lathe_mask_fate fate) {
    static const char *const names[2][4] = {{"removed", "kept"},
                                            {"neither", "A only", "B only", "both"}};
    return names[shading->subject == LATHE_MASK_DIFFERENCE][fate];
}

lathe_colour lathe_mask_fate_colour(lathe_mask_fate fate) {
    return fate == LATHE_KEPT_BY_NEITHER ? lathe_rgb(0xeeeeee)
           : fate == LATHE_KEPT_BY_BOTH  ? lathe_rgb(0xa8a8a8)
                                         : lathe_series_colour(fate == LATHE_KEPT_BY_B);
}

/* The plan of a pane. */

enum { GLYPH_WIDTH = 2, NUMBER_WIDTH = 10, MOST_STRETCH = 4, GUTTER = 6 };

static int64_t within(int64_t value, int64_t least, int64_t most) {
    return value > most ? (most > least ? most : least) : value < least ? least : value;
}

static void share_out(lathe_mask_plan *plan, const lathe_cells *pane) {
    int height = pane->height, width = pane->width;
    bool tall = height >= 14;
    plan->head_rows = height < 5 ? 0 : !tall ? 1 : width < 96 ? 3 : 2;
    plan->bar_rows = height >= 24 ? 2 : height >= 10;
    plan->reading_rows = height < 3 ? 0 : tall && width < 110 ? 2 : 1;
    plan->bar_width = width < 30 ? 0 : width < 70 ? 4 : 8;
    int left = width < 30 ? 0 : GUTTER, key = height >= 6;
    plan->area = (lathe_box){left, plan->head_rows, width - left - plan->bar_width - (left > 0),
                             height - plan->head_rows - plan->bar_rows - plan->reading_rows - key};
}

/* The power of two that is nearest to half a step, so that tiles nest from one zoom to the next. */
static int64_t halved(int64_t step) {
    int64_t half = 1;
    while (3 * half <= step)
        half *= 2;
    return half;
}

static int columns_that_fit(int width, int tile_width, int64_t group) {
    int count = width / tile_width;
    while (group && count > 1 && count * tile_width + (count + group - 2) / group > width)
        count--;
    return count > 1 ? count : 1;
}

/* Sets the steps and the grain for the look's zoom. */
static void zoom_in(lathe_mask_plan *plan, const lathe_view_mask *mask) {
    lathe_mask_window *w = &plan->window;
    *w = lathe_mask_fit(mask->rows, mask->columns, plan->area.height * plan->halves,
                        plan->area.width);
    bool small = mask->rows <= plan->area.height &&
                 mask->columns <= columns_that_fit(plan->area.width, GLYPH_WIDTH, mask->group);
    int64_t down = w->row_step, across = w->column_step;
    for (plan->glyph_zoom = !small; (down = halved(down)) * (across = halved(across)) > 1;)
        if (plan->glyph_zoom++ == plan->look.zoom) {
            w->row_step = down;
            w->column_step = across;
        }
    int zoom = plan->look.zoom = lathe_clamp(plan->look.zoom, 0, plan->glyph_zoom + 1);
    if (zoom < plan->glyph_zoom)
        return;
    w->row_step = w->column_step = plan->halves = 1;
    plan->grain = zoom == plan->glyph_zoom ? LATHE_MASK_GLYPHS : LATHE_MASK_NUMBERS;
    plan->tile_width = plan->grain == LATHE_MASK_GLYPHS ? GLYPH_WIDTH : NUMBER_WIDTH;
    plan->group = mask->group;
}

/* Moves `*start` along one side until the cursor is in sight, and returns how many tiles show. */
static int scroll(int64_t *start, int64_t cursor, int64_t size, int64_t step, int room) {
    int64_t tiles = (size + step - 1) / step, shown = within(room, 1, tiles), at = cursor / step;
    int64_t first = *start < 0 ? at - shown / 2 : *start / step;
    *start = within(within(first, at - shown + 1, at), 0, tiles - shown) * step;
    return (int)shown;
}

/* Single entries keep equal sizes, or their pattern would seem uneven. */
static int stretched(int tiles, int64_t step, int room) {
    return lathe_clamp(step == 1 ? room / tiles * tiles : room, 1, MOST_STRETCH * tiles);
}

lathe_mask_plan lathe_mask_plan_for(const lathe_cells *pane, const lathe_view_mask *mask,
                                    lathe_mask_look look) {
    enum { MOST_CELLS = 1000 };
    lathe_mask_plan plan = {.look = look, .tile_width = 1};
    plan.halves = pane->rich && pane->glyphs != LATHE_GLYPHS_ASCII ? 2 : 1;
    plan.look.row = within(look.row, 0, mask->rows - 1);
    plan.look.column = within(look.column, 0, mask->columns - 1);
    share_out(&plan, pane);
    lathe_box *area = &plan.area;
    area->width = lathe_clamp(area->width, 1, MOST_CELLS);
    area->height = lathe_clamp(area->height, 1, MOST_CELLS);
    zoom_in(&plan, mask);
    lathe_mask_window *w = &plan.window;
    w->rows =
        scroll(&plan.look.top, plan.look.row, mask->rows, w->row_step, area->height * plan.halves);
    w->columns = scroll(&plan.look.left, plan.look.column, mask->columns, w->column_step,
                        columns_that_fit(area->width, plan.tile_width, plan.group));
    w->top = plan.look.top;
    w->left = plan.look.left;
    if (plan.grain == LATHE_MASK_TILES) {
        area->width = stretched(w->columns, w->column_step, area->width);
        area->height =
            (stretched(w->rows, w->row_step, area->height * plan.halves) + plan.halves - 1) /
            plan.halves;
    } else {
        area->width = lathe_mask_x(&plan, w->columns - 1) + plan.tile_width;
        area->height = w->rows;
    }
    return plan;
}

int lathe_mask_x(const lathe_mask_plan *plan, int column) {
    const lathe_mask_window *w = &plan->window;
    if (plan->grain == LATHE_MASK_TILES)
        return (column * plan->area.width + w->columns - 1) / w->columns;
    int64_t rules = plan->group ? (w->left + column) / plan->group - w->left / plan->group : 0;
    return column * plan->tile_width + (int)rules;
}

int lathe_mask_y(const lathe_mask_plan *plan, int row) {
    int rows = plan->window.rows;
    return (row * plan->area.height * plan->halves + rows - 1) / rows / plan->halves;
}

int lathe_mask_row_at(const lathe_mask_plan *plan, int half) {
    return half * plan->window.rows / (plan->area.height * plan->halves);
}
