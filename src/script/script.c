#include "script/script.h"

#include "run/record.h"
#include "script/host.h"

/* Calls a function of the library in a state that lasts for that call. */
static lathe_json *call_once(lathe_lua lua, const char *module, const char *function,
                             lathe_json *argument, lathe_error *error) {
    if (!lathe_lua_open(&lua, error)) {
        lathe_json_free(argument);
        return NULL;
    }
    lathe_json *result = lathe_lua_call(&lua, module, function, argument, error);
    lathe_lua_close(&lua);
    return result;
}

int lathe_script_run(const char *path, int argc, char **argv, const char *runs,
                     const atomic_bool *interrupt, lathe_error *error) {
    lathe_json *words = lathe_json_array();
    lathe_json_push(words, lathe_json_string(path));
    for (int i = 0; i < argc; i++)
        lathe_json_push(words, lathe_json_string(argv[i]));
    lathe_lua lua = {.mode = "script", .runs = runs, .interrupt = interrupt};
    lathe_error failure = {0};
    lathe_json *status = call_once(lua, "lathe.script", "main", words, &failure);
    int code = (int)lathe_json_to_number(status, failure.code == LATHE_FAILED ? 1 : 2);
    if (!status && lathe_lua_interrupted(&lua)) {
        failure.code = LATHE_CANCELLED;
        code = 130;
    }
    lathe_json_free(status);
    lathe_fail_from(error, &failure);
    return code;
}

lathe_json *lathe_script_config(const char *path, lathe_error *error) {
    lathe_json *settings = call_once((lathe_lua){.mode = "config"}, "lathe.script", "config",
                                     lathe_json_string(path), error);
    if (settings && !settings->count)
        lathe_json_replace(&settings, lathe_json_object());
    return settings;
}

/* Runs a file for its tasks, and returns their names. */
static lathe_json *load_tasks(const char *path, const char *name, lathe_error *error) {
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "source", path);
    lathe_json_set_text(request, "name", name);
    return call_once((lathe_lua){.mode = "load"}, "lathe.loading", "register", request, error);
}

const lathe_task *lathe_script_load_task(const char *path, const char *name, lathe_error *error) {
    lathe_json *names = load_tasks(path, name, error);
    const char *first = lathe_json_to_text(lathe_json_at(names, 0), NULL);
    const lathe_task *task = first ? lathe_task_find(name ? name : first, error) : NULL;
    lathe_json_free(names);
    if (!first)
        lathe_refuse(error, "%s defines no task; it must call lathe.task before it starts a run",
                     path);
    return task;
}

const lathe_task *lathe_script_find_task(const char *name, lathe_error *error) {
    return lathe_ends_with(name, ".lua") ? lathe_script_load_task(name, NULL, error)
                                         : lathe_task_find(name, error);
}

char *lathe_script_init_file(void) {
    char *folder = lathe_path_user("XDG_CONFIG_HOME", ".config");
    char *path = lathe_path_join(folder, "init.lua");
    free(folder);
    if (lathe_path_exists(path))
        return path;
    free(path);
    return NULL;
}

bool lathe_script_load_init(lathe_error *error) {
    char *path = lathe_script_init_file();
    lathe_json *names = path ? load_tasks(path, NULL, error) : NULL;
    bool loaded = !path || names;
    lathe_json_free(names);
    free(path);
    return loaded;
}

bool lathe_script_check_lesson(lathe_json *request, lathe_error *error) {
    lathe_json *fine =
        call_once((lathe_lua){.mode = "config"}, "lathe.lesson_file", "check", request, error);
    bool ok = fine != NULL;
    lathe_json_free(fine);
    return ok;
}

char *lathe_script_draft_lesson(const char *dir, const char *path, lathe_error *error) {
    lathe_record *record = lathe_record_open(dir, 0);
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "dir", dir);
    lathe_json_set_text(request, "path", path);
    lathe_json_set_text(request, "headline", record->task ? record->task->headline : NULL);
    lathe_json_set(request, "given", lathe_json_copy(record->given));
    lathe_json_set(request, "start", lathe_json_copy(record->start));
    lathe_record_free(record);
    lathe_json *written =
        call_once((lathe_lua){.mode = "config"}, "lathe.lesson_draft", "write", request, error);
    char *name = lathe_copy(lathe_json_to_text(written, NULL));
    lathe_json_free(written);
    return name;
}
