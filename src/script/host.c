#include "script/host.h"

#include "base/assets.h"
#include "base/clock.h"
#include "numeric/openblas.h"
#include "run/control.h"
#include "script/values.h"

#include <lualib.h>
#include <math.h>

/* Finding a frame costs its depth, so the stack of a runaway recursion is not searched whole. */
enum { CHECK_EVERY = 1000, CALLERS_SHOWN = 3, FRAMES_SEARCHED = 100 };

/* Chunk names of the library start so, and no file's does. */
#define LIBRARY "<lathe>"

/* A hook that is younger than this was not what the user meant to break. */
static const double hook_grace = 0.25;

static const luaL_Reg *const bindings[] = {
    lathe_lua_runs,  lathe_lua_records, lathe_lua_tasks,   lathe_lua_views,  lathe_lua_files,
    lathe_lua_steps, lathe_lua_scopes,  lathe_lua_tensors, lathe_lua_random, lathe_lua_data,
    lathe_lua_nn,    lathe_lua_sweeps,  lathe_lua_lessons,
};

lathe_lua *lathe_lua_of(lua_State *state) {
    return *(lathe_lua **)lua_getextraspace(state);
}

bool lathe_lua_interrupted(const lathe_lua *lua) {
    return lua->interrupt && atomic_load(lua->interrupt);
}

static bool must_break(const lathe_lua *lua) {
    return lua->halted || (lathe_lua_interrupted(lua) && lathe_clock() >= lua->spared_until);
}

/* Errors. */

static bool is_users(lua_State *state, lua_Debug *frame) {
    lua_getinfo(state, "Sl", frame);
    return *frame->what != 'C' && !lathe_starts_with(frame->source, "=" LIBRARY);
}

/* Finds the next frame of the user's from `*level` on, and moves past it. */
static bool next_users_frame(lua_State *state, int *level, lua_Debug *frame) {
    while (*level < FRAMES_SEARCHED && lua_getstack(state, (*level)++, frame))
        if (is_users(state, frame))
            return true;
    return false;
}

static void push_placed(lua_State *state, const char *message) {
    lua_Debug frame;
    int level = 0;
    if (next_users_frame(state, &level, &frame))
        lua_pushfstring(state, "%s:%d: %s", frame.short_src, frame.currentline, message);
    else
        lua_pushstring(state, message);
}

void lathe_lua_raise(lua_State *state, const lathe_error *error) {
    lathe_lua_of(state)->last = *error;
    push_placed(state, error->message);
    lua_error(state);
    __builtin_unreachable();
}

void lathe_lua_refuse(lua_State *state, const char *format, ...) {
    lathe_error error = {.code = LATHE_BAD_INPUT};
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    lathe_lua_raise(state, &error);
}

/* What follows "FILE:LINE: ", or NULL if the message names no place. */
static const char *after_place(const char *message) {
    for (const char *colon = message; (colon = strchr(colon, ':')); colon++) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && lathe_starts_with(colon + 1 + digits, ": "))
            return colon + digits + 3;
    }
    return NULL;
}

/* The message handler: any error becomes text that names a line of the user's, and its callers. */
static int explain(lua_State *state) {
    const char *message = luaL_tolstring(state, 1, NULL), *rest = after_place(message);
    if (rest && !lathe_starts_with(message, LIBRARY))
        lua_pushstring(state, message);
    else
        push_placed(state, rest ? rest : message);
    lua_Debug frame;
    int level = 0, shown = 0;
    while (shown < CALLERS_SHOWN && next_users_frame(state, &level, &frame)) {
        const char *place = lua_pushfstring(state, "%s:%d", frame.short_src, frame.currentline);
        if (strstr(lua_tostring(state, -2), place)) {
            lua_pop(state, 1);
            continue;
        }
        lua_pushstring(state, shown++ ? ", " : "; called from ");
        lua_insert(state, -2);
        lua_concat(state, 3);
    }
    return 1;
}

/* Boxes. */

static int release_box(lua_State *state) {
    const lathe_lua_class *class = lua_touserdata(state, lua_upvalueindex(1));
    void **box = luaL_checkudata(state, 1, class->name);
    if (*box)
        class->release(*box);
    *box = NULL;
    return 0;
}

void **lathe_lua_box(lua_State *state, const lathe_lua_class *class) {
    luaL_checkstack(state, 4, NULL);
    void **box = lua_newuserdatauv(state, sizeof *box, 0);
    *box = NULL;
    if (luaL_newmetatable(state, class->name)) {
        lua_pushlightuserdata(state, (void *)class);
        lua_pushcclosure(state, release_box, 1);
        lua_pushvalue(state, -1);
        lua_setfield(state, -3, "__gc");
        lua_setfield(state, -2, "__close");
    }
    lua_setmetatable(state, -2);
    return box;
}

void **lathe_lua_scratch(lua_State *state, const lathe_lua_class *class) {
    void **box = lathe_lua_box(state, class);
    lua_toclose(state, -1);
    return box;
}

void *lathe_lua_unbox(lua_State *state, int index, const lathe_lua_class *class) {
    void **box = luaL_testudata(state, index, class->name);
    if (!box || !*box)
        lathe_lua_refuse(state, "expected %s, got %s", class->name, luaL_typename(state, index));
    return *box;
}

/* Breaking, and serving hooks under code that never waits. */

static void push_entry(lua_State *state, const char *module, const char *function) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(state, -1, module);
    lua_getfield(state, -1, function);
    lua_replace(state, -3);
    lua_pop(state, 1);
}

/* Lua calls no hook from inside a hook, so they are served on a new thread, which can be broken. */
static void serve_under(lua_State *state) {
    lua_State *thread = lua_newthread(state);
    push_entry(thread, "lathe.hooks", "serve");
    lua_pcall(thread, 0, 0, 0);
    lua_pop(state, 1);
}

static void on_count(lua_State *state, lua_Debug *frame) {
    lathe_lua *lua = lathe_lua_of(state);
    if (lua->allowance > 0)
        lua->allowance = lua->allowance > CHECK_EVERY ? lua->allowance - CHECK_EVERY : -1;
    bool breaking = must_break(lua) || lua->allowance < 0;
    /* Once breaking, every instruction raises, so that no pcall can keep a loop alive. */
    int count = breaking ? 1 : CHECK_EVERY;
    if (lua_gethookcount(state) != count)
        lua_sethook(state, on_count, LUA_MASKCOUNT, count);
    bool overdue = lua->serve_after && lathe_clock() > lua->serve_after;
    if (!(breaking || overdue) || !is_users(state, frame))
        return;
    if (lua->allowance < 0)
        lathe_lua_refuse(state, "this code does not come to an end; is it an endless loop?");
    if (breaking)
        lathe_lua_raise(state, &(lathe_error){LATHE_CANCELLED, "interrupted"});
    serve_under(state);
}

/* The host's own part of lathe.core. */

static int core_fail(lua_State *state) {
    static const char *const codes[] = {"ok", "failed", "bad input", "cancelled", NULL};
    lathe_error error = {0};
    lathe_code code = (lathe_code)luaL_checkoption(state, 2, "bad input", codes);
    lathe_fail(&error, code, "%s", luaL_checkstring(state, 1));
    lathe_lua_raise(state, &error);
}

static int core_protect(lua_State *state) {
    lua_pushcfunction(state, explain);
    lua_insert(state, 1);
    bool ok = lua_pcall(state, lua_gettop(state) - 2, LUA_MULTRET, 1) == LUA_OK;
    lua_pushboolean(state, ok);
    lua_replace(state, 1);
    return lua_gettop(state);
}

static int core_call_hook(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    double spared_until = lua->spared_until, serve_after = lua->serve_after;
    lua->spared_until = lathe_clock() + hook_grace;
    lua->serve_after = 0;
    int results = core_protect(state);
    lua->spared_until = spared_until;
    lua->serve_after = serve_after;
    return results;
}

static int core_halt(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    lua->halted = true;
    lua_sethook(state, on_count, LUA_MASKCOUNT, 1);
    lua_sethook(lua->state, on_count, LUA_MASKCOUNT, 1);
    lathe_lua_raise(state, &(lathe_error){LATHE_CANCELLED, "halted"});
}

static int core_was_halted(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    lua_pushboolean(state, lua->halted);
    lua->halted = false;
    return 1;
}

static int core_breaking(lua_State *state) {
    const lathe_lua *lua = lathe_lua_of(state);
    lua_pushboolean(state, lua->halted || lathe_lua_interrupted(lua));
    return 1;
}

static int core_serve_in(lua_State *state) {
    lathe_lua_of(state)->serve_after =
        lua_isnoneornil(state, 1) ? 0 : lathe_clock() + luaL_checknumber(state, 1);
    return 0;
}

static int core_await(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    if (must_break(lua))
        lathe_lua_raise(state, &(lathe_error){LATHE_CANCELLED, "interrupted"});
    lua->seen = lathe_await_runs(lua->seen, fmax(0, fmin(luaL_checknumber(state, 1), 0.05)));
    return 0;
}

static int core_clock(lua_State *state) {
    lua_pushnumber(state, lathe_clock());
    return 1;
}

static int core_emit(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    if (lua->emit)
        lua->emit(lua->owner, lathe_json_copy(lathe_lua_json(state, 1)));
    return 0;
}

static const luaL_Reg host_functions[] = {
    {"fail", core_fail},
    {"protect", core_protect},
    {"call_hook", core_call_hook},
    {"halt", core_halt},
    {"was_halted", core_was_halted},
    {"breaking", core_breaking},
    {"serve_in", core_serve_in},
    {"await", core_await},
    {"clock", core_clock},
    {"emit", core_emit},
    {0},
};

static int open_core(lua_State *state) {
    lua_newtable(state);
    luaL_setfuncs(state, host_functions, 0);
    for (size_t i = 0; i < LATHE_COUNT(bindings); i++)
        luaL_setfuncs(state, bindings[i], 0);
    lua_pushstring(state, lathe_lua_of(state)->mode);
    lua_setfield(state, -2, "mode");
    return 1;
}

/* Opening and calling. */

static int load_module(lua_State *state) {
    const lathe_asset *asset = lua_touserdata(state, lua_upvalueindex(1));
    const char *name = lua_pushfstring(state, "=" LIBRARY "/%s", lathe_path_name(asset->path));
    if (luaL_loadbufferx(state, asset->bytes, asset->size, name, "t") != LUA_OK)
        return lua_error(state);
    lua_call(state, 0, 1);
    return 1;
}

/* Offers lua/lathe/NAME.lua as `lathe.NAME` in package.preload, so that no file can stand in. */
static void offer_library(lua_State *state) {
    static const char folder[] = "lua/lathe/";
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (const lathe_asset *asset = lathe_assets; asset->path; asset++) {
        if (!lathe_starts_with(asset->path, folder))
            continue;
        const char *file = asset->path + strlen(folder);
        char name[64];
        snprintf(name, sizeof name, "lathe.%.*s", (int)strcspn(file, "."), file);
        lua_pushlightuserdata(state, (void *)asset);
        lua_pushcclosure(state, load_module, 1);
        lua_setfield(state, -2, lathe_same(name, "lathe.init") ? "lathe" : name);
    }
}

static void require(lua_State *state, const char *module) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    if (lua_getfield(state, -1, module) != LUA_TNIL)
        return;
    lua_getglobal(state, "require");
    lua_pushstring(state, module);
    lua_call(state, 1, 1);
}

static int open_libraries(lua_State *state) {
    lathe_openblas_load(NULL); /* so that os.execute never passes its settings on */
    luaL_openlibs(state);
    luaL_requiref(state, "lathe.core", open_core, false);
    offer_library(state);
    require(state, "lathe");
    lua_setglobal(state, "lathe");
    return 0;
}

/* A table that grows for ever ends as a Lua error, not as the death of every run in the process. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    lathe_lua *lua = context;
    size_t others = lua->used - (block ? old_size : 0);
    if (size == 0) {
        free(block);
        lua->used = others;
        return NULL;
    }
    if (others + size > lua->used && others + size > lua->limit)
        return NULL;
    block = realloc(block, size);
    if (block)
        lua->used = others + size;
    return block;
}

bool lathe_lua_fail(const lathe_lua *lua, const char *message, lathe_error *error) {
    lathe_code code = lua->run ? LATHE_FAILED : LATHE_BAD_INPUT;
    if (lua->last.code && strstr(message, lua->last.message))
        code = lua->last.code;
    return lathe_fail(error, code, "%s", message);
}

static bool run_protected(lathe_lua *lua, lua_CFunction body, void *context, lathe_error *error) {
    lua_State *state = lua->state;
    lua_pushcfunction(state, explain);
    lua_pushcfunction(state, body);
    lua_pushlightuserdata(state, context);
    bool ok = lua_pcall(state, 1, 0, 1) == LUA_OK;
    if (!ok)
        lathe_lua_fail(lua, lua_type(state, -1) == LUA_TSTRING ? lua_tostring(state, -1) : "error",
                       error);
    lua_settop(state, 0);
    return ok;
}

bool lathe_lua_open(lathe_lua *lua, lathe_error *error) {
    lua->limit = lathe_memory_limit() / 2;
    lua->state = lua_newstate(allocate, lua);
    if (!lua->state)
        return lathe_fail(error, LATHE_FAILED, "there is no memory for Lua");
    *(lathe_lua **)lua_getextraspace(lua->state) = lua;
    lua_sethook(lua->state, on_count, LUA_MASKCOUNT, CHECK_EVERY);
    if (run_protected(lua, open_libraries, NULL, error))
        return true;
    lathe_lua_close(lua);
    return false;
}

void lathe_lua_close(lathe_lua *lua) {
    lua->serve_after = 0;
    if (lua->state)
        lua_close(lua->state);
    lua->state = NULL;
    lathe_context_free(&lua->context);
}

typedef struct {
    const char *module, *function;
    lathe_json *argument, *result;
} call;

static int make_call(lua_State *state) {
    call *request = lua_touserdata(state, 1);
    require(state, request->module);
    lua_getfield(state, -1, request->function);
    lathe_lua_push(state, request->argument);
    lua_call(state, 1, 1);
    request->result = lathe_json_copy(lathe_lua_json(state, -1));
    return 0;
}

lathe_json *lathe_lua_call(lathe_lua *lua, const char *module, const char *function,
                           lathe_json *argument, lathe_error *error) {
    call request = {module, function, argument, NULL};
    if (!run_protected(lua, make_call, &request, error))
        lathe_json_replace(&request.result, NULL);
    lathe_json_free(argument);
    return request.result;
}
