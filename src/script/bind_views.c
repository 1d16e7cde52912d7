/* Views and their exports, for lua/lathe/views.lua. */
#include "plot/cells.h"
#include "plot/png.h"
#include "run/graph_export.h"
#include "script/values.h"

#include <math.h>

static const lathe_view *view_at(lua_State *state, int index) {
    return lathe_lua_unbox(state, index, &lathe_lua_view_class);
}

static int size_option(lua_State *state, const lathe_json *options, const char *key, int fallback,
                       int largest) {
    double size = lathe_json_get(options, key) ? lathe_json_get_number(options, key, 0) : fallback;
    if (!(size >= 1 && size <= largest && size == floor(size)))
        lathe_lua_refuse(state, "%s must be a whole number from 1 to %d", key, largest);
    return (int)size;
}

static lathe_plot_options looks(lua_State *state, const lathe_view *view,
                                const lathe_json *options) {
    bool is_log = view->kind == LATHE_VIEW_HEATMAP ? view->value.log : view->y.log;
    double smoothing = lathe_json_get_number(options, "smoothing", 0);
    if (!(smoothing >= 0 && smoothing < 1))
        lathe_lua_refuse(state, "smoothing must be at least 0 and below 1");
    return (lathe_plot_options){.flip_log = lathe_json_get_bool(options, "log", is_log) != is_log,
                                .smoothing = smoothing};
}

static int core_view_make(lua_State *state) {
    const lathe_json *json = lathe_lua_json(state, 1);
    void **box = lathe_lua_box(state, &lathe_lua_view_class);
    lathe_error error = {0};
    return lathe_lua_give_box(state, box, lathe_view_from_json(json, &error), &error);
}

static int core_view_data(lua_State *state) {
    const lathe_view *view = view_at(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    return lathe_lua_give(state, box, lathe_view_to_json(view), NULL);
}

static int core_view_png(lua_State *state) {
    const lathe_view *view = view_at(state, 1);
    const char *path = luaL_checkstring(state, 2);
    const lathe_json *options = lathe_lua_settings(state, 3);
    lathe_plot_options look = looks(state, view, options);
    int width = size_option(state, options, "width", LATHE_PNG_WIDTH, 10000);
    int height = size_option(state, options, "height", LATHE_PNG_HEIGHT, 10000);
    lathe_error error = {0};
    if (!lathe_plot_png(view, &look, width, height, path, &error))
        lathe_lua_raise(state, &error);
    return 0;
}

static int core_view_csv(lua_State *state) {
    lathe_error error = {0};
    if (!lathe_view_save_csv(view_at(state, 1), luaL_checkstring(state, 2), &error))
        lathe_lua_raise(state, &error);
    return 0;
}

static int core_view_graph(lua_State *state) {
    lathe_error error = {0};
    if (!lathe_graph_save(view_at(state, 1), luaL_checkstring(state, 2), &error))
        lathe_lua_raise(state, &error);
    return 0;
}

/* Kinds that scroll get a line for each row, and charts a fixed height. */
static int natural_height(const lathe_view *view) {
    size_t rows = view->rows.count * (view->series_count + 1) + lathe_json_count(view->cells);
    return rows ? (int)fmin(2000, (double)rows + 8) : view->kind == LATHE_VIEW_GRAPH ? 22 : 16;
}

static int core_view_text(lua_State *state) {
    static const char *const glyph_names[] = {"braille", "block", "ascii", NULL};
    const lathe_view *view = view_at(state, 1);
    lathe_glyphs glyphs = (lathe_glyphs)luaL_checkoption(state, 3, "ascii", glyph_names);
    const lathe_json *options = lathe_lua_settings(state, 2);
    lathe_plot_options look = looks(state, view, options);
    lathe_box area = {.width = size_option(state, options, "width", 78, 2000),
                      .height = size_option(state, options, "height", natural_height(view), 2000)};
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    lathe_cells cells = lathe_cells_new(area.width, area.height + 1, glyphs, false);
    if (view->title)
        lathe_cells_text(&cells, 0, area.y++, area.width, view->title, LATHE_INK_PLAIN, 0);
    lathe_plot_cells(&cells, area, view, &look);
    char *text = lathe_cells_dump(&cells);
    lathe_cells_free(&cells);
    return lathe_lua_give_text(state, box, text, NULL);
}

const luaL_Reg lathe_lua_views[] = {
    {"view_make", core_view_make},
    {"view_data", core_view_data},
    {"view_png", core_view_png},
    {"view_csv", core_view_csv},
    {"view_text", core_view_text},
    {"view_graph", core_view_graph},
    {0},
};
