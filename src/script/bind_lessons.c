/* The built-in lessons, and what lua/lathe/lesson_*.lua need of C. */
#include "base/assets.h"
#include "base/version.h"
#include "plot/cells.h"
#include "script/script.h"
#include "script/values.h"

#include <sys/stat.h>

static const char folder[] = "lua/lessons/";
enum { STAMP_DEPTH = 3, MOST_COPIED = 16 << 20 };

static const lathe_asset *lesson_named(const char *name) {
    char *path = lathe_format("%s%s.lua", folder, name);
    const lathe_asset *asset = lathe_asset_find(path);
    free(path);
    return asset;
}

bool lathe_script_has_lesson(const char *name) {
    return name && lesson_named(name);
}

/* The title is read off the text, so that a screen can list lessons without waiting for Lua. */
static void list_lesson(lathe_json *list, const char *name) {
    static const char opening[] = "\n    title = \"";
    const lathe_asset *asset = lesson_named(name);
    const char *start = asset ? strstr(asset->bytes, opening) : NULL;
    if (!asset)
        return;
    start = start ? start + strlen(opening) : "";
    char *title = lathe_copy_bytes(start, strcspn(start, "\""));
    lathe_json *row = lathe_json_push(list, lathe_json_object());
    lathe_json_set_text(row, "name", name);
    lathe_json_set_text(row, "title", title);
    free(title);
}

lathe_json *lathe_script_lessons(void) {
    lathe_json *list = lathe_json_array();
    list_lesson(list, "tour");
    for (const lathe_asset *asset = lathe_assets; asset->path; asset++) {
        const char *file = lathe_path_name(asset->path);
        char *name = lathe_copy_bytes(file, strcspn(file, "."));
        if (lathe_starts_with(asset->path, folder) && !lathe_same(name, "tour"))
            list_lesson(list, name);
        free(name);
    }
    return list;
}

static int core_lesson_source(lua_State *state) {
    const lathe_asset *asset = lesson_named(luaL_checkstring(state, 1));
    if (asset)
        lua_pushlstring(state, asset->bytes, asset->size);
    return asset != NULL;
}

static int core_receive(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    double seconds = luaL_checknumber(state, 1);
    if (lathe_lua_interrupted(lua) || !lua->receive)
        lathe_lua_raise(state, &(lathe_error){LATHE_CANCELLED, "interrupted"});
    void **box = lathe_lua_scratch(state, &lathe_lua_json_class);
    lathe_json *message = lua->receive(lua->owner, seconds);
    return message ? lathe_lua_give(state, box, message, NULL) : 0;
}

/* Returns what was left of the allowance before. */
static int core_allow(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    int64_t instructions = luaL_checkinteger(state, 1);
    lua_pushinteger(state, lua->allowance);
    lua->allowance = instructions;
    return 1;
}

static int core_count_lines(lua_State *state) {
    const char *text = luaL_checkstring(state, 1);
    int width = (int)luaL_checkinteger(state, 2);
    lathe_strings lines = lathe_cells_wrap(&(lathe_cells){0}, text, width);
    size_t count = lines.count;
    lathe_strings_free(&lines);
    lua_pushinteger(state, (lua_Integer)count);
    return 1;
}

/* As the task's screens show a value of that name: a bound is rounded to its safe side. */
static int core_shown(lua_State *state) {
    const lathe_task *task = lathe_task_find(luaL_checkstring(state, 1), NULL);
    const char *name = luaL_checkstring(state, 2);
    const lathe_json *value = lathe_lua_json(state, 3);
    void **box = lathe_lua_scratch(state, &lathe_lua_memory_class);
    return lathe_lua_give_text(state, box, lathe_task_format(task, name, value, 4), NULL);
}

/* A sum over sizes and times. A folder's own stay the same when a file in it is rewritten. */
static uint64_t stamp_of(const char *path, int depth) {
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    uint64_t nanoseconds =
        (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
    uint64_t sum = nanoseconds * 1000003 + (uint64_t)file.st_size;
    lathe_strings names = S_ISDIR(file.st_mode) && depth < STAMP_DEPTH
                              ? lathe_folder_list(path, false)
                              : (lathe_strings){0};
    for (size_t i = 0; i < names.count; i++) {
        char *inner = lathe_path_join(path, names.items[i]);
        sum += stamp_of(inner, depth + 1);
        free(inner);
    }
    lathe_strings_free(&names);
    return sum;
}

/* Text that changes when the file, or one in the folder, does. */
static int core_stamp(lua_State *state) {
    char *path = lathe_path_absolute(luaL_checkstring(state, 1));
    uint64_t stamp = stamp_of(path, 0);
    free(path);
    lua_pushfstring(state, "%I", (lua_Integer)stamp);
    return 1;
}

/* Text that changes when the task's code does. */
static int core_task_stamp(lua_State *state) {
    const lathe_task *task = lathe_task_find(luaL_checkstring(state, 1), NULL);
    uint64_t stamp = task && task->source ? stamp_of(task->source, 0) : 0;
    lua_pushfstring(state, "%s %I", LATHE_VERSION, (lua_Integer)stamp);
    return 1;
}

/* Returns its bytes, and with `to` copies it there as far as it can. */
static int64_t copy_tree(const char *from, const char *to) {
    if (!lathe_is_folder(from)) {
        if (to)
            lathe_file_copy(from, to, -1, NULL);
        return lathe_file_size(from);
    }
    int64_t bytes = 0;
    if (to)
        lathe_folder_make(to, NULL);
    lathe_strings names = lathe_folder_list(from, false);
    for (size_t i = 0; i < names.count; i++) {
        char *inner = lathe_path_join(from, names.items[i]);
        char *copy = to ? lathe_path_join(to, names.items[i]) : NULL;
        bytes += copy_tree(inner, copy);
        free(copy);
        free(inner);
    }
    lathe_strings_free(&names);
    return bytes;
}

/* From one folder to another, the small files from which a task computes its views. */
static int core_copy_task_files(lua_State *state) {
    static const char others[] = "run.json,live.json,labels.json,lock,claims,inbox,views,artifacts,"
                                 "checkpoints,rests";
    const char *from = luaL_checkstring(state, 1), *to = luaL_checkstring(state, 2);
    lathe_strings names = lathe_folder_list(from, false);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *file = lathe_path_join(from, name), *copy = lathe_path_join(to, name);
        if (!lathe_listed(others, name) && !lathe_ends_with(name, ".jsonl") &&
            !lathe_path_exists(copy) && copy_tree(file, NULL) <= MOST_COPIED &&
            lathe_folder_make(to, NULL))
            copy_tree(file, copy);
        free(copy);
        free(file);
    }
    lathe_strings_free(&names);
    return 0;
}

/* Raises if these settings could not start the task. */
static int core_check_settings(lua_State *state) {
    lua_settop(state, 2);
    lathe_lua_config(state, 1);
    return 0;
}

const luaL_Reg lathe_lua_lessons[] = {
    {"check_settings", core_check_settings},
    {"lesson_source", core_lesson_source},
    {"receive", core_receive},
    {"allow", core_allow},
    {"count_lines", core_count_lines},
    {"shown", core_shown},
    {"stamp", core_stamp},
    {"copy_task_files", core_copy_task_files},
    {"task_stamp", core_task_stamp},
    {0},
};
