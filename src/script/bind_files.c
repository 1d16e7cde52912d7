/* Tables, paths and text, for the library. None of it runs what it reads. */
#include "base/escape.h"
#include "io/table.h"
#include "run/function.h"
#include "script/values.h"

#include <math.h>
#include <unistd.h>

static void release_table(void *table) {
    lathe_table_free(table);
}

static const lathe_lua_class table_class = {"a table file", release_table};

static int core_table_read(lua_State *state) {
    const char *path = luaL_checkstring(state, 1);
    lathe_table_options options = {.missing = luaL_optstring(state, 2, NULL),
                                   .cancel = lathe_lua_of(state)->interrupt};
    void **box = lathe_lua_box(state, &table_class);
    lathe_error error = {0};
    lathe_lua_give_box(state, box, lathe_table_read(path, &options, &error), &error);
    const lathe_table *table = *box;
    lua_pushinteger(state, table->rows);
    lua_createtable(state, (int)table->width, 0);
    for (int64_t i = 0; i < table->width; i++) {
        lua_pushstring(state, table->columns[i].name);
        lua_rawseti(state, -2, i + 1);
    }
    lathe_lua_push_strings(state, &table->notes);
    return 4;
}

static int core_table_column(lua_State *state) {
    const lathe_table *table = lathe_lua_unbox(state, 1, &table_class);
    lathe_error error = {0};
    const lathe_column *column = lathe_table_column(table, luaL_checkstring(state, 2), &error);
    if (!column)
        lathe_lua_raise(state, &error);
    if (column->problem)
        lathe_lua_refuse(state, "%s", column->problem);
    if (column->kind != LATHE_COLUMN_TEXT) {
        lathe_lua_push_numbers(state, column->numbers, (size_t)table->rows);
        return 1;
    }
    lua_createtable(state, (int)table->rows, 0);
    for (int64_t row = 0; row < table->rows; row++) {
        lua_pushstring(state, isnan(column->numbers[row]) ? "" : column->cells[row]);
        lua_rawseti(state, -2, row + 1);
    }
    return 1;
}

static int map_text(lua_State *state, char *(*map)(const char *)) {
    const char *text = luaL_checkstring(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    return lathe_lua_give_text(state, box, map(text), NULL);
}

static int core_absolute(lua_State *state) {
    return map_text(state, lathe_path_absolute);
}

static int core_printable(lua_State *state) {
    return map_text(state, lathe_printable);
}

static int core_at_terminal(lua_State *state) {
    lua_pushboolean(state, isatty(STDOUT_FILENO));
    return 1;
}

static int core_same_file(lua_State *state) {
    lua_pushboolean(state, lathe_same_file(luaL_checkstring(state, 1), luaL_checkstring(state, 2)));
    return 1;
}

static int core_write_file(lua_State *state) {
    size_t size = 0;
    const char *path = luaL_checkstring(state, 1), *bytes = luaL_checklstring(state, 2, &size);
    lathe_error error = {0};
    if (!lathe_file_write(path, bytes, size, LATHE_WRITE_QUICK, &error))
        lathe_lua_raise(state, &error);
    return 0;
}

static int core_json(lua_State *state) {
    const lathe_json *value = lathe_lua_json(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    return lathe_lua_give_text(state, box, lathe_json_text(value, false), NULL);
}

static int core_typed(lua_State *state) {
    const lathe_json *value = lathe_lua_json(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    return lathe_lua_give_text(state, box, lathe_json_plain(value, 0), NULL);
}

static int core_refuse_unknown(lua_State *state) {
    const char *what = luaL_checkstring(state, 1), *word = luaL_checkstring(state, 2);
    lathe_strings known = lathe_split(luaL_checkstring(state, 3), ',');
    lathe_error error = {0};
    lathe_refuse_unknown(&error, what, word, &known);
    lathe_strings_free(&known);
    lathe_lua_raise(state, &error);
}

static int core_use_module(lua_State *state) {
    lathe_run *run = lathe_lua_of(state)->recorder;
    lathe_error error = {0};
    if (run && !lathe_inputs_use_module(run, luaL_checkstring(state, 1), &error))
        lathe_lua_raise(state, &error);
    return 0;
}

const luaL_Reg lathe_lua_files[] = {
    {"table_read", core_table_read},
    {"table_column", core_table_column},
    {"absolute", core_absolute},
    {"use_module", core_use_module},
    {"printable", core_printable},
    {"at_terminal", core_at_terminal},
    {"same_file", core_same_file},
    {"write_file", core_write_file},
    {"json", core_json},
    {"typed", core_typed},
    {"refuse_unknown", core_refuse_unknown},
    {0},
};
