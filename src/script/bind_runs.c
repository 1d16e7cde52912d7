/* Starting and steering runs: run/control.h for lua/lathe/runs.lua and hooks.lua. */
#include "run/control.h"
#include "script/values.h"

/* How long an order waits for another process to take it, in seconds. */
static const double patience = 5;

typedef struct {
    lathe_run *run;
    bool holds; /* this state has asked it to wait at some step */
} handle;

/* However a state ends, no run is left waiting for it. */
static void release_handle(void *object) {
    handle *own = object;
    if (own->holds)
        lathe_run_hold_at(own->run, INT64_MAX);
    lathe_run_release(own->run);
    free(own);
}

static const lathe_lua_class handle_class = {"a live run", release_handle};

static handle *handle_new(lathe_run *run, bool holds) {
    return run ? lathe_duplicate(&(handle){run, holds}, 1, sizeof(handle)) : NULL;
}

static lathe_run *run_at(lua_State *state, int index) {
    return ((handle *)lathe_lua_unbox(state, index, &handle_class))->run;
}

/* Every run starts held, so that the hooks which follow see its first step. */
static lathe_launch launch_at(lua_State *state, int index) {
    const lathe_lua *lua = lathe_lua_of(state);
    const lathe_json *options = lathe_lua_settings(state, index);
    return (lathe_launch){.runs = lua->runs,
                          .name = lathe_json_get_text(options, "name", NULL),
                          .labels = lathe_json_get(options, "labels"),
                          .lua = lathe_json_get_text(options, "lua", NULL),
                          .watched = lathe_same(lua->mode, "console"),
                          .least_seconds = lathe_json_get_number(options, "seconds", 0),
                          .rewound = lathe_json_get_bool(options, "rewind", false),
                          .held = true};
}

static int core_start(lua_State *state) {
    lua_settop(state, 3);
    const lathe_config *config = lathe_lua_config(state, 1);
    lathe_launch launch = launch_at(state, 3);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_error error = {0};
    lathe_run *run = lathe_start(config, &launch, &error);
    return lathe_lua_give_box(state, box, handle_new(run, true), &error);
}

static int restart(lua_State *state,
                   lathe_run *(*begin)(const char *, const lathe_launch *, lathe_error *)) {
    const char *dir = luaL_checkstring(state, 1);
    lathe_launch launch = launch_at(state, 2);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_error error = {0};
    return lathe_lua_give_box(state, box, handle_new(begin(dir, &launch, &error), true), &error);
}

static int core_resume(lua_State *state) {
    return restart(state, lathe_resume);
}

static int core_replay(lua_State *state) {
    return restart(state, lathe_replay);
}

static int core_fork(lua_State *state) {
    lua_settop(state, 4);
    const char *dir = luaL_checkstring(state, 1);
    lua_Integer at = luaL_checkinteger(state, 2);
    const lathe_json *changes = lathe_lua_settings(state, 3);
    lathe_launch launch = launch_at(state, 4);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_error error = {0};
    lathe_run *run = lathe_fork(dir, at, changes, &launch, &error);
    return lathe_lua_give_box(state, box, handle_new(run, true), &error);
}

static int core_attach(lua_State *state) {
    const char *id = luaL_checkstring(state, 1), *dir = luaL_checkstring(state, 2);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_run *run = lathe_run_find(id);
    *box = handle_new(run, false);
    return run && lathe_same_file(dir, lathe_run_dir(run));
}

static int core_identify(lua_State *state) {
    lathe_run *run = run_at(state, 1);
    lua_pushstring(state, lathe_run_id(run));
    lua_pushstring(state, lathe_run_dir(run));
    return 2;
}

static int core_status(lua_State *state) {
    lua_pushstring(state, lathe_status_name(lathe_run_status(run_at(state, 1))));
    return 1;
}

static int core_report(lua_State *state) {
    lathe_run *run = run_at(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    return lathe_lua_give(state, box, lathe_run_report(run), NULL);
}

static int core_progress(lua_State *state) {
    lathe_progress progress = lathe_run_progress(run_at(state, 1));
    lathe_lua_push_progress(state, &progress);
    return 1;
}

static int core_last(lua_State *state) {
    double value = 0;
    if (!lathe_run_last(run_at(state, 1), luaL_checkstring(state, 2), &value))
        return 0;
    lathe_lua_push_number(state, value);
    return 1;
}

static int core_ended(lua_State *state) {
    lua_pushboolean(state, lathe_run_wait(run_at(state, 1), luaL_optnumber(state, 2, 0)));
    return 1;
}

static int core_failure(lua_State *state) {
    lathe_error failure = lathe_run_failure(run_at(state, 1));
    if (!failure.code)
        return 0;
    lua_pushstring(state, failure.message);
    lua_pushstring(state, failure.code == LATHE_BAD_INPUT ? "bad input" : "failed");
    return 2;
}

static int core_order(lua_State *state) {
    /* In the order of lathe_order_kind. */
    static const char *const kinds[] = {"set",  "pause",     "continue", "step", "checkpoint",
                                        "stop", "interrupt", "unwatch",  NULL};
    lathe_order order = {.kind = (lathe_order_kind)luaL_checkoption(state, 2, NULL, kinds),
                         .origin = "lua"};
    if (order.kind == LATHE_DO_SET)
        order.settings = lathe_lua_settings(state, 3);
    lathe_error error = {0};
    bool taken = true;
    bool sent = lua_type(state, 1) == LUA_TSTRING
                    ? lathe_send(lua_tostring(state, 1), order, patience, &taken, &error)
                    : lathe_run_order(run_at(state, 1), order, &error);
    if (!sent)
        lathe_lua_raise(state, &error);
    lua_pushboolean(state, taken);
    return 1;
}

static int core_hold_at(lua_State *state) {
    handle *own = lathe_lua_unbox(state, 1, &handle_class);
    int64_t step = luaL_checkinteger(state, 2);
    own->holds = step != INT64_MAX;
    lathe_run_hold_at(own->run, step);
    return 0;
}

static int core_held(lua_State *state) {
    lua_pushinteger(state, lathe_run_held(run_at(state, 1)));
    return 1;
}

static int core_give_back_core(lua_State *state) {
    lathe_core_give_back(run_at(state, 1));
    return 0;
}

static int core_publish(lua_State *state) {
    lathe_run_publish(run_at(state, 1));
    return 0;
}

const luaL_Reg lathe_lua_runs[] = {
    {"start", core_start},       {"resume", core_resume},
    {"replay", core_replay},     {"fork", core_fork},
    {"attach", core_attach},     {"identify", core_identify},
    {"status", core_status},     {"report", core_report},
    {"progress", core_progress}, {"last", core_last},
    {"ended", core_ended},       {"failure", core_failure},
    {"order", core_order},       {"hold_at", core_hold_at},
    {"held", core_held},         {"give_back_core", core_give_back_core},
    {"publish", core_publish},   {0},
};
