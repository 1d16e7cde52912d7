/* The registry and calculators: run/task.h for lua/lathe/tasks.lua. */
#include "script/user_task.h"
#include "script/values.h"

static const lathe_task *task_at(lua_State *state, int index) {
    lathe_error error = {0};
    const lathe_task *task = lathe_task_find(luaL_checkstring(state, index), &error);
    if (!task)
        lathe_lua_raise(state, &error);
    return task;
}

static int core_tasks(lua_State *state) {
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_json *list = lathe_json_array();
    for (size_t i = 0; i < lathe_method_count(); i++) {
        const lathe_method *method = lathe_method_at(i);
        for (const lathe_task *const *task = method->tasks; *task; task++) {
            lathe_json *row = lathe_json_push(list, lathe_json_object());
            lathe_json_set_text(row, "task", (*task)->name);
            lathe_json_set_text(row, "method", method->name);
            lathe_json_set_text(row, "summary", (*task)->summary);
            lathe_json_set_bool(row, "calculator", (*task)->calculator != NULL);
        }
    }
    return lathe_lua_give(state, box, list, NULL);
}

static int core_describe(lua_State *state) {
    const lathe_task *task = task_at(state, 1);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    return lathe_lua_give(state, box, lathe_task_describe(task), NULL);
}

static const lathe_param *param_at(lua_State *state, int index) {
    lathe_error error = {0};
    const lathe_param *param =
        lathe_task_param(task_at(state, index), luaL_checkstring(state, index + 1), &error);
    if (!param)
        lathe_lua_raise(state, &error);
    return param;
}

static int core_check_live(lua_State *state) {
    const lathe_param *param = param_at(state, 1);
    if (!(param->flags & (LATHE_LIVE | LATHE_VIEW_ONLY | LATHE_COMMAND)))
        lathe_lua_refuse(state, "%s is fixed while a run goes on; a fork can change it",
                         param->name);
    return 0;
}

/* The stored form of a value for a key; nothing for a command, which is no setting. */
static int core_read_value(lua_State *state) {
    lua_settop(state, 3);
    lathe_error error = {0};
    const lathe_param *param = param_at(state, 1);
    if (param->flags & LATHE_COMMAND)
        return 0;
    const lathe_json *value = lathe_lua_json(state, 3);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    return lathe_lua_give(state, box, lathe_param_read(param, value, &error), &error);
}

static lathe_json *answer_json(const lathe_config *config, const lathe_answer *answer) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "task", config->task->name);
    lathe_json_set(json, "config", lathe_json_copy(config->values));
    lathe_json_set(json, "results", lathe_json_copy(answer->results));
    lathe_json_set(json, "warnings", lathe_json_strings(&answer->warnings));
    lathe_json_set(json, "notes", lathe_json_strings(&answer->notes));
    lathe_json_set_text(json, "headline", answer->headline);
    lathe_json *views = lathe_json_set(json, "views", lathe_json_array());
    for (const lathe_view_spec *spec = config->task->views; spec && spec->name; spec++)
        if (spec->compute)
            lathe_json_push(views, lathe_json_string(spec->name));
    return json;
}

static int core_calculate(lua_State *state) {
    lua_settop(state, 2);
    const lathe_config *config = lathe_lua_config(state, 1);
    if (!config->task->calculator)
        lathe_lua_refuse(state, "%s is not a calculator; lathe.run runs it", config->task->name);
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_answer answer = {0};
    lathe_error error = {0};
    bool solved = lathe_calculate(config, lathe_lua_of(state)->interrupt, &answer, &error);
    lathe_json *json = solved ? answer_json(config, &answer) : NULL;
    lathe_answer_free(&answer);
    return lathe_lua_give(state, box, json, &error);
}

static int core_calculate_view(lua_State *state) {
    const char *name = luaL_checkstring(state, 4);
    const lathe_config *config = lathe_lua_config(state, 1);
    const lathe_view_spec *spec = lathe_task_view(config->task, name);
    if (!spec || !spec->compute)
        lathe_lua_refuse(state, "%s computes no view called '%s'", config->task->name, name);
    lathe_inspection request = {.view = name,
                                .config = config,
                                .results = lathe_lua_settings(state, 3),
                                .cancel = lathe_lua_of(state)->interrupt};
    void **box = lathe_lua_box(state, &lathe_lua_view_class);
    lathe_error error = {0};
    lathe_view *view = spec->compute(&request, &error);
    if (view && !view->title)
        lathe_replace(&view->title, spec->title);
    return lathe_lua_give_box(state, box, view, &error);
}

static int core_define(lua_State *state) {
    const lathe_json *definition = lathe_lua_settings(state, 1);
    lathe_error error = {0};
    if (!lathe_user_task_add(definition, &error))
        lathe_lua_raise(state, &error);
    return 0;
}

const luaL_Reg lathe_lua_tasks[] = {
    {"tasks", core_tasks},           {"describe", core_describe},
    {"check_live", core_check_live}, {"read_value", core_read_value},
    {"calculate", core_calculate},   {"calculate_view", core_calculate_view},
    {"define", core_define},         {0},
};
