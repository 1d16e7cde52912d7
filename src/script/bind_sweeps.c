/* Sweeps: run/sweep.h for lua/lathe/sweeps.lua. */
#include "run/slurm.h"
#include "run/store.h"
#include "script/script.h"
#include "script/values.h"

typedef struct {
    lathe_sweep *sweep;
    lathe_driver *driver; /* while this state runs its points */
} handle;

static void release_handle(void *object) {
    handle *own = object;
    lathe_driver_free(own->driver);
    lathe_sweep_free(own->sweep);
    free(own);
}

static const lathe_lua_class handle_class = {"a sweep", release_handle};

static handle *handle_at(lua_State *state) {
    return lathe_lua_unbox(state, 1, &handle_class);
}

static int give_sweep(lua_State *state, void **box, lathe_sweep *sweep, const lathe_error *error) {
    handle *own = sweep ? lathe_duplicate(&(handle){sweep, NULL}, 1, sizeof(handle)) : NULL;
    return lathe_lua_give_box(state, box, own, error);
}

static int core_sweep_plan(lua_State *state) {
    lua_settop(state, 3);
    const char *name = luaL_checkstring(state, 1);
    const lathe_json *space = lathe_lua_settings(state, 2), *options = lathe_lua_settings(state, 3);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_error error = {0};
    const lathe_task *task = lathe_script_find_task(name, &error);
    char *runs = lathe_runs_folder(lathe_lua_of(state)->runs);
    lathe_sweep *sweep = task ? lathe_sweep_plan(runs, task, space, NULL, options, &error) : NULL;
    free(runs);
    return give_sweep(state, box, sweep, &error);
}

static int core_sweep_open(lua_State *state) {
    const char *selector = luaL_checkstring(state, 1);
    void **box = lathe_lua_box(state, &handle_class);
    lathe_error error = {0};
    char *runs = lathe_runs_folder(lathe_lua_of(state)->runs),
         *id = lathe_sweep_select(runs, selector);
    if (!id)
        lathe_refuse(&error, "there is no sweep '%s' in %s", selector, runs);
    lathe_sweep *sweep = id ? lathe_sweep_open(runs, id, &error) : NULL;
    free(id);
    free(runs);
    return give_sweep(state, box, sweep, &error);
}

static int core_sweep_report(lua_State *state) {
    lathe_sweep *sweep = handle_at(state)->sweep;
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_sweep_refresh(sweep);
    return lathe_lua_give(state, box, lathe_sweep_report(sweep), NULL);
}

static int core_sweep_view(lua_State *state) {
    lathe_sweep *sweep = handle_at(state)->sweep;
    const char *name = luaL_checkstring(state, 2);
    void **box = lathe_lua_box(state, &lathe_lua_view_class);
    lathe_error error = {0};
    lathe_sweep_refresh(sweep);
    lathe_json *report = lathe_sweep_report(sweep);
    lathe_view *view = lathe_sweep_view(report, name, &error);
    lathe_json_free(report);
    return lathe_lua_give_box(state, box, view, &error);
}

/* Returns whether this state drives it, which it does if asked to and Slurm is not. */
static int core_sweep_begin(lua_State *state) {
    handle *own = handle_at(state);
    lathe_error error = {0};
    lathe_sweep_refresh(own->sweep);
    if (!lua_toboolean(state, 2) || lathe_slurm_is_chosen(own->sweep->options))
        lathe_sweep_send_off(own->sweep, &error);
    else if (!own->driver && lathe_sweep_save(own->sweep, &error))
        own->driver = lathe_driver_new(own->sweep, NULL, &error);
    if (error.code)
        lathe_lua_raise(state, &error);
    lua_pushboolean(state, own->driver != NULL);
    return 1;
}

/* Returns whether there is more to wait for. */
static int core_sweep_advance(lua_State *state) {
    handle *own = handle_at(state);
    if (!own->driver)
        lathe_sweep_refresh(own->sweep);
    lua_pushboolean(state, own->driver ? lathe_driver_advance(own->driver, 0)
                                       : lathe_status_is_live(own->sweep->status));
    return 1;
}

static int core_sweep_end(lua_State *state) {
    handle *own = handle_at(state);
    lathe_driver_free(own->driver);
    own->driver = NULL;
    return 0;
}

static int core_sweep_stop(lua_State *state) {
    lathe_error error = {0};
    if (!lathe_sweep_stop(handle_at(state)->sweep, 10, &error))
        lathe_lua_raise(state, &error);
    return 0;
}

const luaL_Reg lathe_lua_sweeps[] = {
    {"sweep_plan", core_sweep_plan},
    {"sweep_open", core_sweep_open},
    {"sweep_report", core_sweep_report},
    {"sweep_view", core_sweep_view},
    {"sweep_begin", core_sweep_begin},
    {"sweep_advance", core_sweep_advance},
    {"sweep_end", core_sweep_end},
    {"sweep_stop", core_sweep_stop},
    {0},
};
