#include "run/config.h"

#include "base/escape.h"
#include "io/hub.h"
#include "numeric/openblas.h"
#include "run/endpoint.h"

#include <math.h>
#include <unistd.h>

bool lathe_settings_add(lathe_json *settings, const char *pair, lathe_error *error) {
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair)
        return lathe_refuse(error, "expected key=value, not '%.200s'", pair);
    char *key = lathe_copy_bytes(pair, (size_t)(equals - pair));
    lathe_json_set_text(settings, key, equals + 1);
    free(key);
    return true;
}

static bool is_set(const lathe_json *value) {
    return value && value->kind != LATHE_JSON_NULL;
}

static bool is_path(const lathe_param *param, const lathe_json *value) {
    return (param->type == LATHE_INPUT || param->type == LATHE_OUTPUT) &&
           lathe_json_is(value, LATHE_JSON_STRING) && !lathe_listed(param->choices, value->text);
}

static bool is_endpoint_key(const lathe_param *param) {
    const lathe_param *row = lathe_endpoint_params;
    while (row->name && row != param)
        row++;
    return row->name;
}

/* Paths are anchored now, because the run may be resumed from another folder. */
static lathe_json *read_setting(const lathe_param *param, const lathe_json *value,
                                lathe_error *error) {
    lathe_json *stored = lathe_param_read(param, value, error);
    /* Checked here, so that a password in an address is never stored. */
    if (is_endpoint_key(param) &&
        !lathe_chat_check(param->name, lathe_json_to_text(stored, NULL), error))
        lathe_json_replace(&stored, NULL);
    /* Only the disk tells a hub's name from a path, and a preview has no `error` and no disk. */
    if (is_path(param, stored) &&
        !((param->flags & LATHE_OR_HUB) && (!error || lathe_hub_is_name(stored->text)))) {
        char *absolute = lathe_path_absolute(stored->text);
        lathe_replace(&stored->text, absolute);
        free(absolute);
    }
    return stored;
}

/* With no `error`, what is not valid is passed over. */
static lathe_json *read_given(const lathe_task *task, const lathe_json *settings,
                              lathe_error *error) {
    lathe_json *given = lathe_json_object();
    if (settings && settings->kind != LATHE_JSON_OBJECT && settings->count)
        lathe_refuse(error, "settings must be key = value pairs, not a list");
    else
        LATHE_JSON_EACH (setting, settings) {
            const lathe_param *param = lathe_task_param(task, setting->key, error);
            if (param && (param->flags & LATHE_COMMAND))
                lathe_refuse(error, "%s: is a command for a live run, not a setting", param->name);
            else if (param)
                lathe_json_set(given, param->name, read_setting(param, setting, error));
        }
    return given;
}

static bool has_own_input(const lathe_task *task, const lathe_json *given) {
    LATHE_JSON_EACH (setting, given) {
        const lathe_param *param = lathe_task_param(task, setting->key, NULL);
        if (param->type == LATHE_INPUT && is_set(setting) &&
            !lathe_same(setting->text, param->demo) && !lathe_same(setting->text, param->initial))
            return true;
    }
    return false;
}

bool lathe_config_has_own_input(const lathe_config *config) {
    return has_own_input(config->task, config->given);
}

static const char *default_text(const lathe_param *param, const lathe_json *given, bool own_input) {
    LATHE_JSON_EACH (setting, given)
        if (is_set(setting) && lathe_listed(param->yields_to, setting->key))
            return NULL;
    const char *preset = lathe_json_get_text(given, "preset", "demo");
    const char *text = lathe_same(preset, "smoke")   ? param->smoke
                       : lathe_same(preset, "paper") ? param->paper
                       : own_input                   ? NULL
                                                     : param->demo;
    return text ? text : param->initial;
}

static lathe_json *complete(const lathe_task *task, const lathe_json *given, lathe_error *error) {
    lathe_json *values = lathe_json_object();
    bool own_input = has_own_input(task, given);
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++) {
        lathe_json *value = lathe_json_copy(lathe_json_get(given, param->name));
        /* Unsetting a key is for keys that a task can do without. */
        if (!value || (!is_set(value) && !param->automatic && !param->yields_to)) {
            lathe_json *text = lathe_json_string(default_text(param, given, own_input));
            lathe_json_replace(&value, read_setting(param, text, error));
            lathe_json_free(text);
        }
        if (is_set(value))
            lathe_json_set(values, param->name, value);
        else
            lathe_json_free(value);
        if ((param->flags & LATHE_REQUIRED) && !lathe_json_get(values, param->name))
            lathe_refuse(error, "%s: is needed (%s)", param->name, param->help);
    }
    return values;
}

static bool check_input(const lathe_param *param, const char *path, lathe_error *error) {
    bool on_hub = (param->flags & LATHE_OR_HUB) && *path != '/';
    if (on_hub || access(path, R_OK) == 0)
        return true;
    char *shown = lathe_path_short(path), *folder = lathe_path_parent(path);
    lathe_strings known = lathe_folder_list(folder, false),
                  built_in = lathe_split(param->choices, ',');
    for (size_t i = 0; i < built_in.count; i++)
        lathe_strings_add(&known, built_in.items[i]);
    const char *near = lathe_nearest(lathe_path_name(path), &known);
    if (lathe_path_exists(path))
        lathe_refuse(error, "%s: no permission to read %s", param->name, shown);
    else if (param->flags & LATHE_OR_HUB)
        lathe_refuse(error, "%s: no such folder: %s%s%s%s (to ask the hub, write OWNER/NAME@main)",
                     param->name, shown, near ? "; did you mean '" : "", near ? near : "",
                     near ? "'?" : "");
    else if (near)
        lathe_refuse(error, "%s: no such file: %s; did you mean '%s'?", param->name, shown, near);
    else
        lathe_refuse(error, "%s: no such file: %s%s%s", param->name, shown,
                     param->choices ? "; built in: " : "", param->choices ? param->choices : "");
    lathe_strings_free(&known);
    lathe_strings_free(&built_in);
    free(folder);
    free(shown);
    return false;
}

/* Outputs are written last, and a long run should not learn only then that it cannot. */
static void check_output(const lathe_param *param, const char *path, lathe_error *error) {
    char *place = lathe_copy(path);
    while (!lathe_path_exists(place) && strchr(place, '/') && !lathe_same(place, "/")) {
        char *parent = lathe_path_parent(place);
        free(place);
        place = parent;
    }
    char *shown = lathe_path_short(place);
    if (!lathe_is_folder(place) && (!lathe_same(place, path) || lathe_same(param->name, "out")))
        lathe_refuse(error, "%s: %s is a file, where a folder is needed", param->name, shown);
    else if (access(place, W_OK) != 0)
        lathe_fail_errno(error, LATHE_BAD_INPUT, "%s: cannot write to %s", param->name, shown);
    free(shown);
    free(place);
}

bool lathe_config_selects_run(const lathe_param *param, const char *path) {
    if (!(param->flags & LATHE_OR_RUN) || !path || lathe_path_exists(path))
        return false;
    char *bare = lathe_path_absolute(lathe_path_name(path));
    bool is_bare = lathe_same(bare, path);
    free(bare);
    return is_bare;
}

static void check_paths(const lathe_config *config, lathe_error *error) {
    LATHE_JSON_EACH (input, config->values) {
        const lathe_param *param = lathe_task_param(config->task, input->key, NULL);
        if (param->type != LATHE_INPUT || !is_path(param, input) ||
            lathe_config_selects_run(param, input->text) || !check_input(param, input->text, error))
            continue;
        LATHE_JSON_EACH (output, config->values)
            if (lathe_task_param(config->task, output->key, NULL)->type == LATHE_OUTPUT &&
                lathe_same_file(input->text, output->text))
                lathe_refuse(error, "%s: would overwrite the input '%s'", output->key, input->key);
    }
    LATHE_JSON_EACH (output, config->values) {
        const lathe_param *param = lathe_task_param(config->task, output->key, NULL);
        if (param->type == LATHE_OUTPUT && is_path(param, output))
            check_output(param, output->text, error);
    }
}

lathe_config *lathe_config_make(const lathe_task *task, const lathe_json *settings,
                                lathe_error *error) {
    lathe_error cause = {0};
    lathe_config *config = LATHE_NEW(lathe_config);
    config->task = task;
    config->given = read_given(task, settings, &cause);
    config->values = complete(task, config->given, &cause);
    if (!cause.code)
        check_paths(config, &cause);
    if (!cause.code && task->prepare && !task->calculator)
        lathe_openblas_load(&cause);
    if (!cause.code && (!task->prepare || task->prepare(config, &cause)))
        return config;
    lathe_fail_from(error, &cause);
    lathe_config_free(config);
    return NULL;
}

lathe_json *lathe_config_preview(const lathe_task *task, const lathe_json *settings) {
    lathe_json *given = read_given(task, settings, NULL), *values = complete(task, given, NULL);
    lathe_json_free(given);
    return values;
}

lathe_config *lathe_config_restore(const lathe_task *task, const lathe_json *values,
                                   const lathe_json *given) {
    lathe_config *config = LATHE_NEW(lathe_config);
    *config = (lathe_config){task, lathe_json_object(), lathe_json_object()};
    lathe_json_merge(config->given, given);
    lathe_json_merge(config->values, values);
    const lathe_param *param;
    for (size_t i = 0; task && (param = lathe_task_param_at(task, i)); i++) {
        if (!lathe_param_may_be_new(param) || lathe_json_get(values, param->name))
            continue;
        lathe_json *text = lathe_json_string(param->initial);
        lathe_json_set(config->values, param->name, read_setting(param, text, NULL));
        lathe_json_free(text);
    }
    return config;
}

lathe_config *lathe_config_copy(const lathe_config *config) {
    return lathe_config_restore(config->task, config->values, config->given);
}

void lathe_config_free(lathe_config *config) {
    if (!config)
        return;
    lathe_json_free(config->given);
    lathe_json_free(config->values);
    free(config);
}

static bool refuse_fixed(const lathe_task *task, const lathe_param *param, lathe_error *error) {
    lathe_buffer live = {0};
    const lathe_param *other;
    for (size_t i = 0; (other = lathe_task_param_at(task, i)); i++)
        if (other->flags & (LATHE_LIVE | LATHE_COMMAND))
            lathe_buffer_format(&live, "%s%s", live.length ? ", " : "", other->name);
    lathe_refuse(error, "%s: is fixed once a run starts; %s to change it (live keys: %s)",
                 param->name,
                 lathe_param_needs_fresh_run(param) ? "start a fresh run" : "fork the run",
                 lathe_buffer_text(&live));
    lathe_buffer_free(&live);
    return false;
}

lathe_json *lathe_config_read_change(const lathe_config *config, const lathe_param *param,
                                     const lathe_json *value, lathe_error *error) {
    lathe_json *stored = read_setting(param, value, error);
    bool ok = stored && (is_set(stored) || !lathe_param_needs_value(param) ||
                         lathe_refuse(error, "%s: needs a value", param->name));
    bool edit = param->flags & (LATHE_LIVE | LATHE_COMMAND) && !(param->flags & LATHE_ENGINE);
    if (!ok || (edit && config->task->allow_edit &&
                !config->task->allow_edit(config, param->name, stored, error)))
        lathe_json_replace(&stored, NULL);
    return stored;
}

lathe_json *lathe_config_check_edit(const lathe_config *config, const char *key,
                                    const lathe_json *value, lathe_error *error) {
    const lathe_param *param = lathe_task_param(config->task, key, error);
    if (!param || (!(param->flags & (LATHE_LIVE | LATHE_VIEW_ONLY | LATHE_COMMAND)) &&
                   !refuse_fixed(config->task, param, error)))
        return NULL;
    return lathe_config_read_change(config, param, value, error);
}

static void add_word(lathe_buffer *line, const char *key, const char *text, bool shorten) {
    /* Under the working directory a path is shown relative; ~ would not survive quoting. */
    char *shown = shorten ? lathe_path_short(text) : lathe_copy(text);
    lathe_buffer_char(line, ' ');
    if (key) {
        lathe_escape_shell(line, key);
        lathe_buffer_char(line, '=');
    }
    if (*shown)
        lathe_escape_shell(line, shorten && shown[0] == '~' ? text : shown);
    free(shown);
}

char *lathe_command_line(const lathe_task *task, const lathe_json *settings) {
    lathe_buffer line = {0};
    lathe_buffer_add(&line, "lathe run");
    if (task->source)
        add_word(&line, NULL, task->source, true);
    add_word(&line, NULL, task->name, false);
    LATHE_JSON_EACH (setting, settings) {
        const lathe_param *param = lathe_task_param(task, setting->key, NULL);
        char *text = lathe_json_plain(setting, 0);
        bool shorten = param && is_path(param, setting) &&
                       !lathe_listed(param->choices, lathe_path_name(text));
        add_word(&line, setting->key, text, shorten);
        free(text);
    }
    return lathe_buffer_take(&line);
}

bool lathe_config_has(const lathe_config *config, const char *key) {
    return is_set(lathe_json_get(config->values, key));
}

double lathe_config_number(const lathe_config *config, const char *key) {
    return lathe_json_get_number(config->values, key, NAN);
}

int64_t lathe_config_int(const lathe_config *config, const char *key) {
    return lathe_json_get_int(config->values, key, 0);
}

bool lathe_config_bool(const lathe_config *config, const char *key) {
    return lathe_json_get_bool(config->values, key, false);
}

const char *lathe_config_text(const lathe_config *config, const char *key) {
    return lathe_json_get_text(config->values, key, NULL);
}

bool lathe_config_is(const lathe_config *config, const char *key, const char *choice) {
    const lathe_json *value = lathe_json_get(config->values, key);
    if (lathe_json_is(value, LATHE_JSON_BOOL))
        return lathe_same(choice, value->truth ? "true" : "false");
    return lathe_same(lathe_json_to_text(value, NULL), choice);
}

const lathe_json *lathe_config_list(const lathe_config *config, const char *key) {
    static const lathe_json empty = {.kind = LATHE_JSON_ARRAY};
    const lathe_json *value = lathe_json_get(config->values, key);
    return lathe_json_is(value, LATHE_JSON_ARRAY) ? value : &empty;
}
