/* The files that a run depends on: recording their hashes, and checking them before it goes on. */
#include "run/engine.h"

#include <inttypes.h>
#include <sys/stat.h>

static const char SOURCE_KEY[] = "task.lua", MODULE_PREFIX[] = "module:";

/* A folder may hold gigabytes, so it is known by its files' names and sizes. */
static void list_folder(lathe_buffer *listing, const char *path, int depth) {
    lathe_strings names = lathe_folder_list(path, false);
    for (size_t i = 0; i < names.count; i++) {
        char *inner = lathe_path_join(path, names.items[i]);
        bool is_folder = lathe_is_folder(inner);
        lathe_buffer_format(listing, "%d %s %" PRId64 "\n", depth, names.items[i],
                            is_folder ? -1 : lathe_file_size(inner));
        if (is_folder && depth < 3)
            list_folder(listing, inner, depth + 1);
        free(inner);
    }
    lathe_strings_free(&names);
}

/* A pipe can be read only once, so its digest stays empty. */
static bool digest_of(const char *path, lathe_digest *digest, lathe_error *error) {
    *digest = (lathe_digest){0};
    struct stat info;
    if (stat(path, &info) != 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    if (!S_ISDIR(info.st_mode))
        return !S_ISREG(info.st_mode) || lathe_hash_file(path, digest, error);
    lathe_buffer listing = {0};
    list_folder(&listing, path, 0);
    *digest = lathe_hash(listing.data, listing.length);
    lathe_buffer_free(&listing);
    return true;
}

static bool describe(lathe_json *inputs, const char *key, const char *path, lathe_error *error) {
    lathe_digest digest;
    if (!digest_of(path, &digest, error))
        return lathe_error_at(error, "%s", key);
    lathe_json *input = lathe_json_set(inputs, key, lathe_json_object());
    lathe_json_set_text(input, "path", path);
    lathe_json_set_text(input, "sha256", digest.hex);
    return true;
}

bool lathe_inputs_add_source(lathe_json *document, const lathe_task *task, lathe_error *error) {
    return !task->source || describe(lathe_json_set(document, "inputs", lathe_json_object()),
                                     SOURCE_KEY, task->source, error);
}

lathe_json *lathe_inputs_describe(const lathe_config *config, const lathe_json *known,
                                  lathe_error *error) {
    lathe_json *inputs = lathe_json_object();
    lathe_json_merge(inputs, known);
    LATHE_JSON_EACH (value, config->values) {
        const lathe_param *param = lathe_task_param(config->task, value->key, NULL);
        if (param && param->type == LATHE_INPUT && value->text &&
            (!(param->flags & LATHE_OR_HUB) || *value->text == '/') &&
            !lathe_listed(param->choices, value->text) && !lathe_json_get(inputs, value->key))
            describe(inputs, value->key, value->text, error);
    }
    return inputs;
}

static bool is_module(const lathe_json *input) {
    return lathe_starts_with(input->key, MODULE_PREFIX);
}

static bool is_lua(const lathe_json *input) {
    return lathe_same(input->key, SOURCE_KEY) || is_module(input) ||
           lathe_ends_with(lathe_json_get_text(input, "path", ""), ".lua");
}

/* The input that --lua stands for: the Lua file of the same name, else the only one that is
 * not a module. */
static const lathe_json *named_lua(const lathe_json *inputs, const char *path) {
    const lathe_json *only = NULL;
    size_t count = 0;
    LATHE_JSON_EACH (input, path ? inputs : NULL) {
        if (!is_lua(input))
            continue;
        if (lathe_same(lathe_path_name(lathe_json_get_text(input, "path", "")),
                       lathe_path_name(path)))
            return input;
        if (!is_module(input))
            only = count++ ? NULL : input;
    }
    return only;
}

/* Whether the file lies in a run's folder, where a stranger's run could have brought it along. */
static bool lies_in_a_run(const char *path) {
    char *folder = realpath(path, NULL);
    bool inside = false;
    for (char *slash; folder && !inside && (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        inside = lathe_path_exists(lathe_in(folder, "run.json").text) &&
                 (lathe_path_exists(lathe_in(folder, "journal.jsonl").text) ||
                  lathe_path_exists(lathe_in(folder, "lock").text));
    }
    free(folder);
    return inside;
}

/* The record of the file that a key names. The journal goes on naming it so after it has moved. */
static const lathe_json *recorded_lua(const lathe_json *inputs, const char *named) {
    LATHE_JSON_EACH (input, inputs)
        if (is_lua(input) && !is_module(input) &&
            (lathe_same(lathe_json_get_text(input, "named", NULL), named) ||
             lathe_same(lathe_json_get_text(input, "path", NULL), named)))
            return input;
    return NULL;
}

static bool record_lua(lathe_run *run, lathe_json *inputs, const char *key, const char *path,
                       lathe_error *error) {
    if (lies_in_a_run(path))
        return lathe_refuse(
            error, "%s: %s lies in a run's folder, and Lua found there is never run", key, path);
    char *name =
        lathe_json_get(inputs, key) ? lathe_format("%s.%zu", key, inputs->count) : lathe_copy(key);
    bool ok = describe(inputs, name, path, error);
    if (ok) {
        lathe_json_set_text(lathe_json_get(inputs, name), "named", path);
        lathe_part_set(run, "inputs", name, lathe_json_copy(lathe_json_get(inputs, name)));
    }
    free(name);
    return ok && lathe_keeper_publish(run, error); /* before any checkpoint depends on it */
}

static lathe_json *copy_inputs(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_json *inputs = lathe_json_copy(lathe_part(run, "inputs"));
    pthread_mutex_unlock(&run->mutex);
    return inputs;
}

static bool is_unchanged(const lathe_json *input, const char *key, lathe_error *error) {
    const char *path = lathe_json_get_text(input, "path", "");
    lathe_digest digest;
    return digest_of(path, &digest, error) &&
           (lathe_same(digest.hex, lathe_json_get_text(input, "sha256", "")) ||
            lathe_refuse(error,
                         "%s: %s has changed since this run loaded it; save it under another name",
                         key, path));
}

char *lathe_inputs_use_lua(lathe_run *run, const char *key, const char *named, lathe_error *error) {
    lathe_json *inputs = copy_inputs(run);
    char *path = lathe_path_absolute(named);
    const lathe_json *input = recorded_lua(inputs, path);
    if (input)
        lathe_replace(&path, lathe_json_get_text(input, "path", ""));
    if (!(input ? is_unchanged(input, key, error) : record_lua(run, inputs, key, path, error)))
        lathe_replace(&path, NULL);
    lathe_json_free(inputs);
    return path;
}

bool lathe_inputs_use_module(lathe_run *run, const char *named, lathe_error *error) {
    struct stat info;
    if (stat(named, &info) != 0 || !S_ISREG(info.st_mode))
        return true; /* Lua says so itself */
    lathe_json *inputs = copy_inputs(run);
    const lathe_json *known = NULL;
    LATHE_JSON_EACH (input, inputs)
        if (lathe_same_file(lathe_json_get_text(input, "path", ""), named))
            known = input;
    char *path = lathe_path_absolute(named);
    char *key = lathe_format("%s%s", MODULE_PREFIX, lathe_path_name(path));
    bool ok =
        known ? is_unchanged(known, known->key, error) : record_lua(run, inputs, key, path, error);
    free(key);
    free(path);
    lathe_json_free(inputs);
    return ok;
}

static void move_input(lathe_json *document, lathe_json *input, const char *path) {
    char *absolute = lathe_path_absolute(path);
    static const char *const configs[] = {"start", "given"};
    for (size_t i = 0; i < LATHE_COUNT(configs); i++) {
        lathe_json *config = lathe_json_get(document, configs[i]);
        const lathe_json *value = lathe_json_get(config, input->key);
        /* A key that was edited to name a file may have begun as an expression. */
        if (value && (!is_lua(input) || lathe_json_equal(value, lathe_json_get(input, "path"))))
            lathe_json_set_text(config, input->key, absolute);
    }
    lathe_json_set_text(input, "path", absolute);
    free(absolute);
}

static bool check_input(lathe_json *input, bool vouched, lathe_json *changed, lathe_error *error) {
    const char *path = lathe_json_get_text(input, "path", ""), *key = input->key;
    const char *remedy = "name the file to use with --lua FILE";
    if (is_lua(input) && !vouched && (path[0] != '/' || lies_in_a_run(path)))
        return lathe_refuse(
            error, "%s lies in a run's folder, and Lua found there is never run; %s", path, remedy);
    lathe_digest digest;
    if (!digest_of(path, &digest, error)) {
        if (is_lua(input))
            return lathe_error_at(error, "the run's Lua file is missing (%s)", remedy);
        return lathe_error_at(error, "%s (if it moved, give %s=PATH)", key, key);
    }
    const char *recorded = lathe_json_get_text(input, "sha256", "");
    if (lathe_same(digest.hex, recorded) && (*recorded || !is_lua(input)))
        return true;
    if (is_lua(input) && !vouched)
        return lathe_refuse(error, "%s has changed since the run; %s", path, remedy);
    if (!is_lua(input) && !changed)
        return lathe_refuse(
            error,
            "%s: %s is not the file that the run began with; put that back, or start a fresh run",
            key, path);
    if (changed) {
        char *text = lathe_format("%s: %s has changed", key, path);
        lathe_json_push(changed, lathe_json_string(text));
        free(text);
    }
    lathe_json_set_text(input, "sha256", digest.hex);
    return true;
}

/* Whoever names a Lua file answers for its modules too. Those that are not as they were recorded
 * are forgotten, and the run records what it finds when it loads them. */
static void forget_stale_modules(lathe_json *inputs, const lathe_json *vouched,
                                 lathe_json *changed) {
    for (size_t i = inputs->count; i-- > 0;) {
        const lathe_json *input = inputs->items[i];
        if (!is_module(input) || input == vouched || is_unchanged(input, input->key, NULL))
            continue;
        char *text = lathe_format("%s: %s has moved or changed", input->key,
                                  lathe_json_get_text(input, "path", ""));
        if (changed)
            lathe_json_push(changed, lathe_json_string(text));
        free(text);
        lathe_json_free(lathe_json_take_at(inputs, i));
    }
}

const lathe_task *lathe_inputs_check(lathe_json *document, const lathe_launch *launch,
                                     lathe_json *changed, lathe_error *error) {
    lathe_json *inputs = lathe_json_get(document, "inputs");
    const lathe_json *vouched = named_lua(inputs, launch->lua);
    if (launch->lua && !vouched) {
        lathe_refuse(error, "--lua: the run uses no Lua file that %s could stand for", launch->lua);
        return NULL;
    }
    if (vouched)
        forget_stale_modules(inputs, vouched, changed);
    LATHE_JSON_EACH (moved, launch->moved)
        if (!lathe_json_get(inputs, moved->key)) {
            lathe_refuse(error,
                         "%s: is not an input file of this run; fork the run to change a setting",
                         moved->key);
            return NULL;
        }
    LATHE_JSON_EACH (input, inputs) {
        const char *path =
            input == vouched ? launch->lua : lathe_json_get_text(launch->moved, input->key, NULL);
        if (path)
            move_input(document, input, path);
        if (!check_input(input, input == vouched, changed, error))
            return NULL;
    }
    const char *name = lathe_json_get_text(document, "task", "");
    const char *source = lathe_json_get_text(lathe_json_get(inputs, SOURCE_KEY), "path", NULL);
    if (source && lathe_engine_services.load_task)
        return lathe_engine_services.load_task(source, name, error);
    return lathe_task_find(name, error);
}
