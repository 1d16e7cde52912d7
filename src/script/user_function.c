/* A user's function in a state of its own. It rests at the bottom of that state's stack, so that a
 * call allocates nothing. */
#include "script/script.h"

#include "base/number.h"
#include "script/host.h"

enum { MOST_ARGUMENTS = 8 };

typedef struct {
    lathe_function callback; /* first, so that each leads to the other */
    lathe_lua lua;
    char *key, *place; /* `place` is where the function is defined */
    int arity;
} user_function;

static bool fail_call(user_function *function, bool raised, double first, lathe_error *error) {
    lua_State *state = function->lua.state;
    const char *said = lua_type(state, -1) == LUA_TSTRING ? lua_tostring(state, -1) : NULL;
    lathe_label argument = lathe_format_short(first, 6);
    if (lathe_lua_interrupted(&function->lua))
        lathe_fail(error, LATHE_CANCELLED, "interrupted");
    else if (!raised)
        lathe_refuse(error, "%s: gives %s for %s, not a number", function->place,
                     luaL_typename(state, -1), argument.text);
    else if (said && (strstr(said, ".lua:") || lathe_starts_with(said, function->key)))
        lathe_refuse(error, "%s (for %s)", said, argument.text);
    else
        lathe_refuse(error, "%s: %s (for %s)", function->place, said ? said : "raised an error",
                     argument.text);
    lua_settop(state, 1);
    return false;
}

static bool map(lathe_function *callback, int64_t count, const double *const *arguments,
                double *out, lathe_error *error) {
    user_function *function = (user_function *)callback;
    lua_State *state = function->lua.state;
    for (int64_t i = 0; i < count; i++) {
        lua_pushvalue(state, 1);
        for (int argument = 0; argument < function->arity; argument++)
            lua_pushnumber(state, arguments[argument][i]);
        bool raised = lua_pcall(state, function->arity, 1, 0) != LUA_OK;
        if (raised || lua_type(state, -1) != LUA_TNUMBER)
            return fail_call(function, raised, arguments[0][i], error);
        out[i] = lua_tonumber(state, -1);
        lua_pop(state, 1);
    }
    return true;
}

static void close_function(lathe_function *callback) {
    user_function *function = (user_function *)callback;
    lathe_lua_close(&function->lua);
    free(function->key);
    free(function->place);
    free(function);
}

static int push_loaded(lua_State *state) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(state, -1, "lathe.functions");
    lua_getfield(state, -1, "loaded");
    return 1;
}

static bool load(user_function *function, const lathe_function_source *source, lathe_error *error) {
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "key", source->key);
    lathe_json_set_text(request, lathe_function_is_file(source->text) ? "path" : "expression",
                        source->text);
    lathe_json_set_text(request, "arguments", source->arguments);
    lathe_json *place = lathe_lua_call(&function->lua, "lathe.functions", "load", request, error);
    if (!place)
        return false;
    function->place = lathe_copy(lathe_json_to_text(place, source->key));
    lathe_json_free(place);
    lua_pushcfunction(function->lua.state, push_loaded);
    return lua_pcall(function->lua.state, 0, 1, 0) == LUA_OK ||
           lathe_fail(error, LATHE_FAILED, "there is no memory for Lua");
}

lathe_function *lathe_script_load_function(const lathe_function_source *source,
                                           lathe_error *error) {
    user_function *function = LATHE_NEW(user_function);
    *function = (user_function){
        .callback = {map, close_function},
        .lua = {.mode = "config", .interrupt = source->cancel, .recorder = source->run},
        .key = lathe_copy(source->key),
        .arity = 1};
    for (const char *at = source->arguments; *at; at++)
        function->arity += *at == ',';
    if ((function->arity <= MOST_ARGUMENTS ||
         lathe_fail(error, LATHE_FAILED, "%s: has too many arguments", source->key)) &&
        lathe_lua_open(&function->lua, error) && load(function, source, error))
        return &function->callback;
    close_function(&function->callback);
    return NULL;
}
