/* Stored runs, whoever owns them: run/record.h and run/store.h for lua/lathe/runs.lua. */
#include "run/store.h"
#include "script/values.h"

static void release_record(void *record) {
    lathe_record_free(record);
}

static const lathe_lua_class record_class = {"a stored run", release_record};

/* The record at index 1, brought up to date. */
static const lathe_record *fresh_record(lua_State *state, unsigned what) {
    lathe_record *record = lathe_lua_unbox(state, 1, &record_class);
    lathe_record_refresh(record, what);
    return record;
}

static const lathe_record *sound_record(lua_State *state) {
    const lathe_record *record = fresh_record(state, LATHE_READ_LOGS);
    if (record->damage)
        lathe_lua_refuse(state, "%s", record->damage);
    return record;
}

static char *runs_folder(lua_State *state) {
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    return *box = lathe_runs_folder(lathe_lua_of(state)->runs);
}

static int core_select(lua_State *state) {
    const char *selector = luaL_checkstring(state, 1), *runs = runs_folder(state);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    lathe_error error = {0};
    return lathe_lua_give_text(state, box, lathe_run_select(runs, selector, &error), &error);
}

static int core_list(lua_State *state) {
    const char *runs = runs_folder(state);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_run_list list = {0};
    lathe_run_list_refresh(&list, runs);
    lathe_json *dirs = lathe_json_array();
    for (size_t i = 0; i < list.count; i++)
        lathe_json_push(dirs, lathe_json_string(list.records[i]->dir));
    lathe_run_list_free(&list);
    return lathe_lua_give(state, box, dirs, NULL);
}

static int core_record(lua_State *state) {
    const char *dir = luaL_checkstring(state, 1);
    void **box = lathe_lua_box(state, &record_class);
    const lathe_record *record = *box = lathe_record_open(dir, 0);
    lua_pushstring(state, record->id ? record->id : lathe_path_name(dir));
    return 2;
}

static void set_number(lua_State *state, const char *key, double number) {
    lathe_lua_push_number(state, number);
    lua_setfield(state, -2, key);
}

void lathe_lua_push_progress(lua_State *state, const lathe_progress *progress) {
    lua_createtable(state, 0, 6);
    set_number(state, "step", (double)progress->step);
    set_number(state, "seconds", progress->seconds);
    set_number(state, "rate", progress->rate);
    if (progress->steps > 0)
        set_number(state, "steps", (double)progress->steps);
    if (progress->checkpoint >= 0)
        set_number(state, "checkpoint", (double)progress->checkpoint);
    lua_pushstring(state, progress->stage);
    lua_setfield(state, -2, "stage");
}

static lathe_json *report_of(const lathe_record *record) {
    if (!record->damage)
        return lathe_record_report(record);
    lathe_json *report = lathe_json_object();
    lathe_json_set_text(report, "status", "damaged");
    lathe_json_set_text(report, "error", record->damage);
    return report;
}

static int core_record_report(lua_State *state) {
    const lathe_record *record = fresh_record(state, 0);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_lua_give(state, box, report_of(record), NULL);
    lathe_lua_push_progress(state, &record->progress);
    lua_setfield(state, -2, "progress");
    lathe_lua_push(state, record->last);
    lua_setfield(state, -2, "last");
    lathe_lua_push(state, record->inputs);
    lua_setfield(state, -2, "inputs");
    return 1;
}

static int core_record_logs(lua_State *state) {
    const lathe_record *record = sound_record(state);
    lathe_lua_push(state, record->journal);
    lathe_lua_push(state, record->log);
    return 2;
}

static int core_record_series(lua_State *state) {
    const char *name = luaL_checkstring(state, 2);
    const lathe_record *record = sound_record(state);
    const lathe_history *history = lathe_record_series(record, name);
    if (!history && !lathe_status_is_live(record->status)) {
        lathe_strings names = {0};
        for (size_t i = 0; i < record->series_count; i++)
            lathe_strings_add(&names, record->series[i].name);
        lathe_error error = {0};
        lathe_refuse_unknown(&error, "series", name, &names);
        lathe_strings_free(&names);
        lathe_lua_raise(state, &error);
    }
    lathe_history found = history ? *history : (lathe_history){0};
    lathe_lua_push_numbers(state, found.values, found.count);
    lathe_lua_push_numbers(state, found.steps, found.count);
    lathe_lua_push_numbers(state, found.times, found.count);
    return 3;
}

static int core_record_views(lua_State *state) {
    const lathe_record *record = sound_record(state);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    return lathe_lua_give(state, box, lathe_record_views(record), NULL);
}

static int core_record_view(lua_State *state) {
    const char *name = luaL_checkstring(state, 2);
    const lathe_json *options = lathe_lua_settings(state, 3);
    const lathe_record *record = sound_record(state);
    lathe_view_request request = {.x = lathe_json_get_text(options, "x", NULL),
                                  .back = lathe_json_get(options, "step") != NULL,
                                  .step = lathe_json_get_int(options, "step", 0),
                                  .view_keys = lathe_json_get(options, "keys"),
                                  .cursor = lathe_json_get(options, "cursor"),
                                  .cancel = lathe_lua_of(state)->interrupt};
    void **box = lathe_lua_box(state, &lathe_lua_view_class);
    lathe_error error = {0};
    return lathe_lua_give_box(state, box, lathe_record_view(record, name, &request, &error),
                              &error);
}

static int core_checkpoints(lua_State *state) {
    const char *dir = luaL_checkstring(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    size_t count = 0;
    const int64_t *steps = *box = lathe_checkpoint_steps(dir, &count);
    lua_createtable(state, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(state, steps[i]);
        lua_rawseti(state, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* Lua has no null in a table, so `false` removes a label. */
static int core_label(lua_State *state) {
    const char *dir = luaL_checkstring(state, 1);
    const lathe_json *labels = lathe_lua_settings(state, 2);
    LATHE_JSON_EACH (label, labels)
        if (label->kind == LATHE_JSON_BOOL && !label->truth)
            label->kind = LATHE_JSON_NULL;
    lathe_error error = {0};
    if (!lathe_label_run(dir, labels, &error))
        lathe_lua_raise(state, &error);
    return 0;
}

static int core_trash(lua_State *state) {
    lathe_error error = {0};
    if (!lathe_run_trash(luaL_checkstring(state, 1), &error))
        lathe_lua_raise(state, &error);
    return 0;
}

const luaL_Reg lathe_lua_records[] = {
    {"select", core_select},
    {"list", core_list},
    {"record", core_record},
    {"record_report", core_record_report},
    {"record_logs", core_record_logs},
    {"record_series", core_record_series},
    {"record_views", core_record_views},
    {"record_view", core_record_view},
    {"checkpoints", core_checkpoints},
    {"label", core_label},
    {"trash", core_trash},
    {0},
};
