/* What a task sees of its run: run/run.h for lua/lathe/task.lua. */
#include "run/run.h"
#include "script/tensors.h"
#include "script/values.h"

static lathe_run *run_of(lua_State *state) {
    lathe_run *run = lathe_lua_of(state)->run;
    if (!run)
        lathe_lua_refuse(state, "only a task's run function can do this");
    return run;
}

/* The engine's failures are sticky; in Lua each becomes an error at once. */
static int checked(lua_State *state, int results) {
    lathe_context *context = lathe_run_context(run_of(state));
    if (!lathe_ok(context))
        lathe_lua_raise(state, &context->error);
    return results;
}

static int core_abort(lua_State *state) {
    lathe_context *context = lathe_run_context(run_of(state));
    const char *message = luaL_tolstring(state, 1, NULL);
    if (lathe_ok(context))
        lathe_lua_fail(lathe_lua_of(state), message, &context->error);
    return 0;
}

static int core_own_identity(lua_State *state) {
    lathe_run *run = run_of(state);
    lua_pushstring(state, lathe_run_id(run));
    lua_pushstring(state, lathe_run_dir(run));
    return 2;
}

static int core_own_config(lua_State *state) {
    const lathe_config *config = lathe_run_config(run_of(state));
    if (lua_isnoneornil(state, 1)) {
        lathe_lua_push(state, config->values);
        return 1;
    }
    const char *key = luaL_checkstring(state, 1);
    lathe_error error = {0};
    if (!lathe_task_param(config->task, key, &error))
        lathe_lua_raise(state, &error);
    lathe_lua_push(state, lathe_json_get(config->values, key));
    return 1;
}

static int core_stage_open(lua_State *state) {
    lathe_stage_open(run_of(state), "%s", luaL_checkstring(state, 1));
    return checked(state, 0);
}

static int core_stage_enter(lua_State *state) {
    lua_pushboolean(state, lathe_stage_enter(run_of(state)));
    return checked(state, 1);
}

static int core_stage_close(lua_State *state) {
    lathe_stage_close(run_of(state));
    return 0;
}

static int core_keep_tensor(lua_State *state) {
    const char *name = luaL_checkstring(state, 1);
    lathe_keep(run_of(state), name, lathe_tensor_array(lathe_lua_tensor(state, 2)));
    return checked(state, 0);
}

/* Returns the box that the engine saves from and restores into. It must outlive the stage. */
static int core_keep_text(lua_State *state) {
    const char *name = luaL_checkstring(state, 1), *text = luaL_checkstring(state, 2);
    lathe_json **slot = (lathe_json **)lathe_lua_box(state, &lathe_lua_json_class);
    *slot = lathe_json_string(text);
    lathe_keep_json(run_of(state), name, slot);
    return checked(state, 1);
}

/* Reads such a box, or with a second argument writes it. */
static int core_kept_text(lua_State *state) {
    lathe_json **slot = luaL_checkudata(state, 1, lathe_lua_json_class.name);
    if (!lua_isnoneornil(state, 2)) {
        lathe_json_replace(slot, lathe_json_string(luaL_checkstring(state, 2)));
        return 0;
    }
    lua_pushstring(state, lathe_json_to_text(*slot, ""));
    return 1;
}

/* Lua counts steps from 1. */
static int core_step(lua_State *state) {
    int64_t step = 0;
    if (lathe_step(run_of(state), luaL_checkinteger(state, 1), &step))
        lua_pushinteger(state, step + 1);
    else
        lua_pushnil(state);
    return checked(state, 1);
}

static int core_stopping(lua_State *state) {
    lua_pushboolean(state, lathe_stopping(run_of(state)));
    return 1;
}

static int core_expect_steps(lua_State *state) {
    lathe_expect_steps(run_of(state), luaL_checkinteger(state, 1));
    return 0;
}

static int core_command(lua_State *state) {
    lathe_lua_push(state, lathe_command(run_of(state), luaL_checkstring(state, 1)));
    return checked(state, 1);
}

static int core_log_series(lua_State *state) {
    lathe_log_series(run_of(state), luaL_checkstring(state, 1), luaL_checknumber(state, 2));
    return checked(state, 0);
}

static int core_log_line(lua_State *state) {
    lathe_log(run_of(state), "%s", luaL_checkstring(state, 1));
    return 0;
}

static int core_warn(lua_State *state) {
    lathe_warn(run_of(state), "%s", luaL_checkstring(state, 1));
    return 0;
}

static int core_result(lua_State *state) {
    const char *name = luaL_checkstring(state, 1);
    if (lua_isboolean(state, 2))
        lathe_result_bool(run_of(state), name, lua_toboolean(state, 2));
    else if (lua_type(state, 2) == LUA_TSTRING)
        lathe_result_text(run_of(state), name, lua_tostring(state, 2));
    else
        lathe_result(run_of(state), name, luaL_checknumber(state, 2));
    return checked(state, 0);
}

static int core_show(lua_State *state) {
    lathe_run *run = run_of(state);
    const char *name = luaL_checkstring(state, 1);
    lathe_show(run, name, lathe_view_copy(lathe_lua_unbox(state, 2, &lathe_lua_view_class)));
    return checked(state, 0);
}

static int core_show_due(lua_State *state) {
    lua_pushboolean(state, lathe_show_due(run_of(state)));
    return 1;
}

static int core_artifact(lua_State *state) {
    const char *name = luaL_checkstring(state, 1), *file = luaL_checkstring(state, 2);
    lua_pushstring(state, lathe_artifact(run_of(state), name, file));
    return checked(state, 1);
}

static int core_artifact_view(lua_State *state) {
    const char *name = luaL_checkstring(state, 1), *file = luaL_checkstring(state, 2);
    lathe_artifact_view(run_of(state), name, file, luaL_checkstring(state, 3));
    return checked(state, 0);
}

const luaL_Reg lathe_lua_steps[] = {
    {"abort", core_abort},
    {"own_identity", core_own_identity},
    {"own_config", core_own_config},
    {"stage_open", core_stage_open},
    {"stage_enter", core_stage_enter},
    {"stage_close", core_stage_close},
    {"keep_tensor", core_keep_tensor},
    {"keep_text", core_keep_text},
    {"kept_text", core_kept_text},
    {"step", core_step},
    {"stopping", core_stopping},
    {"expect_steps", core_expect_steps},
    {"command", core_command},
    {"log_series", core_log_series},
    {"log_line", core_log_line},
    {"warn", core_warn},
    {"result", core_result},
    {"show", core_show},
    {"show_due", core_show_due},
    {"artifact", core_artifact},
    {"artifact_view", core_artifact_view},
    {0},
};
