#include "script/values.h"

#include "script/script.h"

#include <math.h>

enum { DEEPEST = 64, MOST_HOLES = 1 << 16 };

static void release_json(void *value) {
    lathe_json_free(value);
}

static void release_config(void *config) {
    lathe_config_free(config);
}

static void release_view(void *view) {
    lathe_view_free(view);
}

const lathe_lua_class lathe_lua_json_class = {"a value", release_json};
const lathe_lua_class lathe_lua_memory_class = {"memory", free};
const lathe_lua_class lathe_lua_view_class = {"a view", release_view};
static const lathe_lua_class config_class = {"a config", release_config};

/* From Lua. A node joins its parent before it is filled, so the box at the root owns it all. */

/* The length of the table at `index` as an array, or -1 if it has keys that are names. */
static lua_Integer array_length(lua_State *state, int index) {
    lua_Integer length = 0, items = 0, names = 0;
    for (lua_pushnil(state); lua_next(state, index); lua_pop(state, 1)) {
        lua_Integer key = lua_isinteger(state, -2) ? lua_tointeger(state, -2) : 0;
        if (lua_type(state, -2) == LUA_TSTRING)
            names++;
        else if (key < 1)
            lathe_lua_refuse(state, "a table's keys must be names, or count from 1");
        else
            items++;
        length = key > length ? key : length;
    }
    if (names && items)
        lathe_lua_refuse(state, "a table must be a list or have named keys, not both");
    if (length - items > MOST_HOLES)
        lathe_lua_refuse(state, "a list has too many gaps");
    return names ? -1 : length;
}

static int by_key(const void *a, const void *b) {
    return strcmp((*(lathe_json *const *)a)->key, (*(lathe_json *const *)b)->key);
}

static void fill(lua_State *state, int index, lathe_json *node, int depth);

static void fill_container(lua_State *state, int index, lathe_json *node, int depth) {
    if (depth > DEEPEST)
        lathe_lua_refuse(state, "a table holds itself, or nests too deeply");
    luaL_checkstack(state, 4, NULL);
    lua_Integer length = array_length(state, index);
    node->kind = length < 0 ? LATHE_JSON_OBJECT : LATHE_JSON_ARRAY;
    for (lua_Integer i = 1; i <= length; i++) {
        lua_rawgeti(state, index, i);
        fill(state, lua_gettop(state), lathe_json_push(node, lathe_json_null()), depth + 1);
        lua_pop(state, 1);
    }
    if (length >= 0)
        return;
    for (lua_pushnil(state); lua_next(state, index); lua_pop(state, 1)) {
        lathe_json *member = lathe_json_set(node, lua_tostring(state, -2), lathe_json_null());
        fill(state, lua_gettop(state), member, depth + 1);
    }
    /* Lua's own order differs from process to process. */
    qsort(node->items, node->count, sizeof *node->items, by_key);
}

static void fill(lua_State *state, int index, lathe_json *node, int depth) {
    switch (lua_type(state, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
        break;
    case LUA_TBOOLEAN:
        node->kind = LATHE_JSON_BOOL;
        node->truth = lua_toboolean(state, index);
        break;
    case LUA_TNUMBER:
        node->kind = LATHE_JSON_NUMBER;
        node->number = lua_tonumber(state, index);
        break;
    case LUA_TSTRING:
        node->kind = LATHE_JSON_STRING;
        node->text = lathe_copy(lua_tostring(state, index));
        break;
    case LUA_TTABLE:
        fill_container(state, index, node, depth);
        break;
    default:
        lathe_lua_refuse(state, "%s%sexpected a number, text, a boolean or a table, got a %s",
                         node->key ? node->key : "", node->key ? ": " : "",
                         luaL_typename(state, index));
    }
}

static lathe_json *convert(lua_State *state, int index) {
    bool absent = lua_isnone(state, index);
    index = lua_absindex(state, index);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    *box = lathe_json_null();
    if (!absent)
        fill(state, index, *box, 0);
    return *box;
}

const lathe_json *lathe_lua_json(lua_State *state, int index) {
    return convert(state, index);
}

const lathe_json *lathe_lua_settings(lua_State *state, int index) {
    lathe_json *settings = convert(state, index);
    if (settings->kind == LATHE_JSON_NULL ||
        (settings->kind == LATHE_JSON_ARRAY && !settings->count))
        settings->kind = LATHE_JSON_OBJECT;
    if (settings->kind != LATHE_JSON_OBJECT)
        lathe_lua_refuse(state, "settings must be a table of keys and values, as in { lr = 0.1 }");
    return settings;
}

const lathe_config *lathe_lua_config(lua_State *state, int index) {
    if (lua_type(state, index) != LUA_TSTRING)
        lathe_lua_refuse(state, "expected the name of a task, got %s", luaL_typename(state, index));
    const char *name = lua_tostring(state, index);
    const lathe_json *settings = lathe_lua_settings(state, index + 1);
    void **box = lathe_lua_scratch(state, &config_class);
    lathe_error error = {0};
    const lathe_task *task = lathe_script_find_task(name, &error);
    if (!task || !(*box = lathe_config_make(task, settings, &error)))
        lathe_lua_raise(state, &error);
    return *box;
}

/* To Lua. */

void lathe_lua_push_number(lua_State *state, double number) {
    if (fabs(number) < 1e9 && number == floor(number))
        lua_pushinteger(state, (lua_Integer)number);
    else
        lua_pushnumber(state, number);
}

void lathe_lua_push_numbers(lua_State *state, const double *numbers, size_t count) {
    lua_createtable(state, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lathe_lua_push_number(state, numbers[i]);
        lua_rawseti(state, -2, (lua_Integer)i + 1);
    }
}

void lathe_lua_push_strings(lua_State *state, const lathe_strings *list) {
    lua_createtable(state, (int)list->count, 0);
    for (size_t i = 0; i < list->count; i++) {
        lua_pushstring(state, list->items[i]);
        lua_rawseti(state, -2, (lua_Integer)i + 1);
    }
}

static void push_container(lua_State *state, const lathe_json *container) {
    bool is_array = container->kind == LATHE_JSON_ARRAY;
    luaL_checkstack(state, 3, NULL);
    lua_createtable(state, is_array ? (int)container->count : 0,
                    is_array ? 0 : (int)container->count);
    for (size_t i = 0; i < container->count; i++) {
        const lathe_json *item = container->items[i];
        if (is_array && item->kind == LATHE_JSON_NULL)
            lua_pushboolean(state, false);
        else
            lathe_lua_push(state, item);
        if (is_array)
            lua_rawseti(state, -2, (lua_Integer)i + 1);
        else
            lua_setfield(state, -2, item->key);
    }
}

void lathe_lua_push(lua_State *state, const lathe_json *value) {
    if (!value || value->kind == LATHE_JSON_NULL)
        lua_pushnil(state);
    else if (value->kind == LATHE_JSON_BOOL)
        lua_pushboolean(state, value->truth);
    else if (value->kind == LATHE_JSON_NUMBER)
        lathe_lua_push_number(state, value->number);
    else if (value->kind == LATHE_JSON_STRING)
        lua_pushstring(state, value->text);
    else
        push_container(state, value);
}

int lathe_lua_give_box(lua_State *state, void **box, void *object, const lathe_error *error) {
    *box = object;
    if (!object)
        lathe_lua_raise(state, error);
    return 1;
}

int lathe_lua_give(lua_State *state, void **box, lathe_json *value, const lathe_error *error) {
    lathe_lua_give_box(state, box, value, error);
    lathe_lua_push(state, value);
    return 1;
}

int lathe_lua_give_text(lua_State *state, void **box, char *text, const lathe_error *error) {
    lathe_lua_give_box(state, box, text, error);
    lua_pushstring(state, text);
    return 1;
}
