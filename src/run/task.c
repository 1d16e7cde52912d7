#include "run/task.h"

#include "base/number.h"

#include <pthread.h>

static const lathe_param engine_params[] = {
    {"preset", LATHE_CHOICE, "demo",
     "defaults for a quick check, a demonstration or the paper's size", .flags = LATHE_FRESH,
     .choices = "smoke,demo,paper"},
    {"seed", LATHE_INTEGER, NULL, "the same seed gives the same run", .range = "[0,inf)",
     .automatic = "0; a secure run uses none"},
    {"pace", LATHE_NUMBER, NULL,
     "slows the run for watching, and never changes its results (0: no limit)",
     .flags = LATHE_LIVE | LATHE_LOG | LATHE_ENGINE, .range = "[0,inf)", .unit = "steps/s",
     .automatic = "full speed"},
    {"checkpoint_every", LATHE_INTEGER, NULL,
     "also checkpoint at every multiple of this, and keep those", .flags = LATHE_LOG | LATHE_ENGINE,
     .range = "[1,inf)", .unit = "steps", .automatic = "about every 2 s"},
    {0},
};

static struct {
    pthread_mutex_t mutex;
    const lathe_method **methods, **replaced; /* runs may still be using a replaced one */
    size_t count, replaced_count;
} registry = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void lathe_method_add(const lathe_method *method) {
    pthread_mutex_lock(&registry.mutex);
    size_t at = 0;
    while (at < registry.count && !lathe_same(registry.methods[at]->name, method->name))
        at++;
    if (at == registry.count)
        (void)LATHE_PUSH(registry.methods, registry.count);
    else if (registry.methods[at] != method)
        *LATHE_PUSH(registry.replaced, registry.replaced_count) = registry.methods[at];
    registry.methods[at] = method;
    pthread_mutex_unlock(&registry.mutex);
}

size_t lathe_method_count(void) {
    pthread_mutex_lock(&registry.mutex);
    size_t count = registry.count;
    pthread_mutex_unlock(&registry.mutex);
    return count;
}

const lathe_method *lathe_method_at(size_t index) {
    pthread_mutex_lock(&registry.mutex);
    const lathe_method *method = index < registry.count ? registry.methods[index] : NULL;
    pthread_mutex_unlock(&registry.mutex);
    return method;
}

static const lathe_task *task_named(const lathe_method *method, const char *name) {
    for (const lathe_task *const *task = method->tasks; *task; task++)
        if (lathe_same((*task)->name, name))
            return *task;
    return lathe_same(method->name, name) ? method->tasks[0] : NULL;
}

const lathe_method *lathe_method_of(const lathe_task *task) {
    const lathe_method *method;
    for (size_t i = 0; (method = lathe_method_at(i)) && !task_named(method, task->name); i++)
        continue;
    return method;
}

const lathe_task *lathe_task_find(const char *name, lathe_error *error) {
    const lathe_method *method;
    for (size_t i = 0; (method = lathe_method_at(i)); i++)
        if (task_named(method, name))
            return task_named(method, name);
    if (!error)
        return NULL;
    lathe_strings names = {0};
    for (size_t i = 0; (method = lathe_method_at(i)); i++)
        for (const lathe_task *const *task = method->tasks; *task; task++)
            lathe_strings_add(&names, (*task)->name);
    lathe_refuse_unknown(error, "task", name, &names);
    lathe_strings_free(&names);
    return NULL;
}

/* Counts `index` down through the task's own tables. */
static const lathe_param *own_param_at(const lathe_task *task, size_t *index) {
    for (const lathe_param *const *table = task->params; table && *table; table++)
        for (const lathe_param *param = *table; param->name; param++)
            if ((*index)-- == 0)
                return param;
    return NULL;
}

static const lathe_param *row_named(const lathe_param *table, const char *key) {
    for (; table->name; table++)
        if (lathe_same(table->name, key))
            return table;
    return NULL;
}

static const lathe_param *own_param(const lathe_task *task, const char *key) {
    const lathe_param *param = NULL;
    for (const lathe_param *const *table = task->params; table && *table && !param; table++)
        param = row_named(*table, key);
    return param;
}

const lathe_param *lathe_task_param_at(const lathe_task *task, size_t index) {
    const lathe_param *param = own_param_at(task, &index);
    /* A task may declare one of the engine's keys itself, to give it other help. */
    for (const lathe_param *shared = engine_params; !param && shared->name; shared++)
        if (!own_param(task, shared->name) && index-- == 0)
            param = shared;
    return param;
}

const lathe_param *lathe_task_param(const lathe_task *task, const char *key, lathe_error *error) {
    const lathe_param *param = own_param(task, key);
    if (!param)
        param = row_named(engine_params, key);
    if (param || !error)
        return param;
    lathe_strings keys = {0};
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++)
        lathe_strings_add(&keys, param->name);
    lathe_refuse_unknown(error, "key", key, &keys);
    lathe_strings_free(&keys);
    return NULL;
}

bool lathe_task_views_take(const lathe_task *task, const lathe_param *param) {
    for (const lathe_view_spec *spec = task->views; spec && spec->name; spec++)
        if (lathe_same(spec->nudge, param->name) || lathe_listed(spec->previews, param->name))
            return true;
    return param->flags & LATHE_VIEW_ONLY;
}

bool lathe_view_follow_keys(lathe_view *view, const lathe_view_spec *spec,
                            const lathe_json *values) {
    if (view && spec && spec->follow)
        spec->follow(view, values);
    if (!view || view->kind != LATHE_VIEW_GRAPH || !spec || !lathe_same(spec->nudge, "threshold"))
        return false;
    double before = view->graph.cut;
    view->graph.cut = lathe_json_get_number(values, spec->nudge, before);
    return view->graph.cut != before;
}

const lathe_view_spec *lathe_task_view(const lathe_task *task, const char *name) {
    for (const lathe_view_spec *view = task ? task->views : NULL; view && view->name; view++)
        if (lathe_same(view->name, name))
            return view;
    return NULL;
}

static lathe_json *stored_default(const lathe_param *param, const char *text) {
    lathe_json *typed = lathe_json_string(text), *value = lathe_param_read(param, typed, NULL);
    lathe_json_free(typed);
    return value;
}

static lathe_json *describe_param(const lathe_param *param) {
    lathe_json *row = lathe_json_object();
    lathe_json_set_text(row, "name", param->name);
    lathe_json_set_text(row, "type", lathe_param_type_name(param->type));
    lathe_json_set(row, "default", stored_default(param, param->initial));
    lathe_json_set_bool(row, "live", param->flags & (LATHE_LIVE | LATHE_VIEW_ONLY | LATHE_COMMAND));
    lathe_json_set_text(row, "help", param->help ? param->help : "");
    lathe_json_set_text(row, "range", param->range);
    lathe_json_set_text(row, "unit", param->unit);
    lathe_json_set_text(row, "automatic", param->automatic);
    lathe_strings choices = lathe_split(param->choices, ',');
    if (choices.count)
        lathe_json_set(row, "choices", lathe_json_strings(&choices));
    lathe_strings_free(&choices);
    const char *presets[][2] = {
        {"smoke", param->smoke}, {"demo", param->demo}, {"paper", param->paper}};
    for (size_t i = 0; i < LATHE_COUNT(presets); i++)
        if (presets[i][1])
            lathe_json_set(row, presets[i][0], stored_default(param, presets[i][1]));
    if (param->flags & LATHE_COMMAND)
        lathe_json_set_bool(row, "command", true);
    if (param->flags & LATHE_VIEW_ONLY)
        lathe_json_set_bool(row, "view_only", true);
    return row;
}

lathe_json *lathe_task_describe(const lathe_task *task) {
    const lathe_method *method = lathe_method_of(task);
    lathe_json *description = lathe_json_object();
    lathe_json_set_text(description, "task", task->name);
    lathe_json_set_text(description, "method", method ? method->name : NULL);
    lathe_json_set_text(description, "summary", task->summary);
    lathe_json *params = lathe_json_set(description, "params", lathe_json_array());
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++)
        lathe_json_push(params, describe_param(param));
    lathe_json *views = lathe_json_set(description, "views", lathe_json_array());
    for (const lathe_view_spec *view = task->views; view && view->name; view++)
        lathe_json_push(views, lathe_json_string(view->name));
    lathe_strings timings = lathe_split(task->timings, ',');
    lathe_json_set(description, "timings", lathe_json_strings(&timings));
    lathe_strings_free(&timings);
    return description;
}

char *lathe_task_format(const lathe_task *task, const char *name, const lathe_json *value,
                        int digits) {
    if (digits && task && lathe_json_is(value, LATHE_JSON_NUMBER) &&
        lathe_listed(task->round_up, name))
        return lathe_copy(lathe_format_up(value->number, digits).text);
    return lathe_json_plain(value, digits);
}

bool lathe_calculate(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                     lathe_error *error) {
    *answer = (lathe_answer){.results = lathe_json_object(),
                             .hints = lathe_json_object(),
                             .offers = lathe_json_object()};
    const lathe_task *task = config->task;
    if (!task->calculator)
        return lathe_refuse(error, "%s is not a calculator; start a run of it", task->name);
    return task->calculator->solve(config, cancel, answer, error);
}

void lathe_answer_free(lathe_answer *answer) {
    lathe_json_free(answer->results);
    lathe_json_free(answer->hints);
    lathe_json_free(answer->offers);
    lathe_strings_free(&answer->warnings);
    lathe_strings_free(&answer->notes);
    free(answer->headline);
    *answer = (lathe_answer){0};
}
