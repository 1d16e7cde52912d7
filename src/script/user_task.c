#include "script/user_task.h"

#include "base/hash.h"
#include "run/run.h"
#include "script/host.h"

#include <pthread.h>

/* Never freed, because a run or a screen may still use one that was replaced. */
typedef struct user_task {
    lathe_task task;        /* first, so that a task leads back here */
    lathe_json *definition; /* owns every text that the rest points at */
    lathe_param *params;
    const lathe_param *tables[2];
    lathe_view_spec *views;
    lathe_calculator calculator;
    lathe_method method;
    const lathe_task **method_tasks;
    lathe_lua *spare; /* a state that has loaded the file, for the next answer or view */
    struct user_task *older;
} user_task;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for `newest` and each `spare` */
static user_task *newest;

static lathe_json *request_for(const lathe_config *config) {
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "source", config->task->source);
    lathe_json_set_text(request, "name", config->task->name);
    lathe_json_set(request, "config", lathe_json_copy(config->values));
    return request;
}

static void run_task(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    if (config->task->calculator && !lathe_run_calculator(run))
        return;
    lathe_lua lua = {.mode = "load", .interrupt = context->cancel, .run = run, .recorder = run};
    lathe_error error = {0};
    if (lathe_lua_open(&lua, &error))
        lathe_json_free(lathe_lua_call(&lua, "lathe.task", "run", request_for(config), &error));
    if (lathe_ok(context))
        lathe_fail_from(&context->error, &error);
    lathe_lua_close(&lua);
}

/* Answers and views. */

static lathe_lua *swap_spare(user_task *own, lathe_lua *lua) {
    pthread_mutex_lock(&mutex);
    lathe_lua *spare = own->spare;
    own->spare = lua;
    pthread_mutex_unlock(&mutex);
    return spare;
}

/* Takes `request`. */
static lathe_json *ask(const lathe_task *task, const char *function, lathe_json *request,
                       const atomic_bool *cancel, lathe_error *error) {
    user_task *own = (user_task *)task;
    lathe_lua *lua = swap_spare(own, NULL);
    if (!lua)
        lua = lathe_duplicate(&(lathe_lua){.mode = "load"}, 1, sizeof *lua);
    lua->interrupt = cancel;
    lathe_json *reply = NULL;
    if (lua->state || lathe_lua_open(lua, error))
        reply = lathe_lua_call(lua, "lathe.task", function, lathe_json_copy(request), error);
    lathe_json_free(request);
    lua->interrupt = NULL;
    if (reply)
        lua = swap_spare(own, lua);
    if (lua)
        lathe_lua_close(lua);
    free(lua);
    return reply;
}

static bool solve(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    lathe_json *reply = ask(config->task, "solve", request_for(config), cancel, error);
    if (!reply)
        return false;
    if (lathe_json_count(lathe_json_get(reply, "results")))
        lathe_json_merge(answer->results, lathe_json_get(reply, "results"));
    lathe_replace(&answer->headline, lathe_json_get_text(reply, "headline", ""));
    lathe_json_free(reply);
    return true;
}

static lathe_view *compute(const lathe_inspection *inspection, lathe_error *error) {
    lathe_json *request = request_for(inspection->config);
    lathe_json_set_text(request, "view", inspection->view);
    lathe_json_set(request, "results", lathe_json_copy(inspection->results));
    lathe_json *reply = ask(inspection->config->task, "view", request, inspection->cancel, error);
    lathe_view *view = reply ? lathe_view_from_json(reply, error) : NULL;
    lathe_json_free(reply);
    return view;
}

/* From a definition to the tables of run/task.h. */

static const char *text_of(const lathe_json *row, const char *key) {
    return lathe_json_get_text(row, key, NULL);
}

static unsigned flags_of(const lathe_json *row) {
    static const struct {
        const char *name;
        unsigned flag;
    } flags[] = {{"live", LATHE_LIVE},           {"view_only", LATHE_VIEW_ONLY},
                 {"essential", LATHE_ESSENTIAL}, {"log", LATHE_LOG},
                 {"fresh", LATHE_FRESH},         {"length", LATHE_LENGTH},
                 {"command", LATHE_COMMAND},     {"required", LATHE_REQUIRED}};
    unsigned set = 0;
    for (size_t i = 0; i < LATHE_COUNT(flags); i++)
        set |= lathe_json_get_bool(row, flags[i].name, false) ? flags[i].flag : 0;
    return set;
}

static bool read_type(const char *name, lathe_param_type *type, lathe_error *error) {
    lathe_strings names = {0};
    for (int i = LATHE_NUMBER; i <= LATHE_OUTPUT; i++)
        lathe_strings_add(&names, lathe_param_type_name((lathe_param_type)i));
    long found = lathe_strings_find(&names, name);
    if (found < 0)
        lathe_refuse_unknown(error, "type", name, &names);
    else
        *type = (lathe_param_type)found;
    lathe_strings_free(&names);
    return found >= 0;
}

/* The engine trusts a table's defaults, so a user's are tried here. */
static bool check_defaults(const lathe_param *param, lathe_error *error) {
    const char *defaults[] = {param->initial, param->smoke, param->demo, param->paper};
    for (size_t i = 0; i < LATHE_COUNT(defaults) && param->type != LATHE_INPUT; i++) {
        lathe_json *typed = lathe_json_string(defaults[i]);
        lathe_json *stored = lathe_param_read(param, typed, error);
        bool valid = stored != NULL;
        lathe_json_free(typed);
        lathe_json_free(stored);
        if (!valid)
            return lathe_error_at(error, "a default is not valid");
    }
    return true;
}

static bool read_param(lathe_param *param, const lathe_json *row, lathe_error *error) {
    *param = (lathe_param){.name = text_of(row, "name"),
                           .initial = text_of(row, "default"),
                           .help = lathe_json_get_text(row, "help", ""),
                           .flags = flags_of(row),
                           .range = text_of(row, "range"),
                           .choices = text_of(row, "choices"),
                           .unit = text_of(row, "unit"),
                           .automatic = text_of(row, "automatic"),
                           .smoke = text_of(row, "smoke"),
                           .demo = text_of(row, "demo"),
                           .paper = text_of(row, "paper")};
    return read_type(text_of(row, "type"), &param->type, error) && check_defaults(param, error);
}

static lathe_view_spec read_view(const lathe_json *row) {
    return (lathe_view_spec){.name = text_of(row, "name"),
                             .title = lathe_json_get_text(row, "title", text_of(row, "name")),
                             .series = text_of(row, "series"),
                             .y_label = text_of(row, "y_label"),
                             .caption = text_of(row, "caption"),
                             .log_y = lathe_json_get_bool(row, "log_y", false),
                             .overview = lathe_json_get_bool(row, "overview", false),
                             .compute =
                                 lathe_json_get_bool(row, "compute", false) ? compute : NULL};
}

static bool fill_task(user_task *own, lathe_error *error) {
    const lathe_json *definition = own->definition;
    const lathe_json *params = lathe_json_get(definition, "params");
    const lathe_json *views = lathe_json_get(definition, "views");
    own->tables[0] = own->params = lathe_alloc(lathe_json_count(params) + 1, sizeof *own->params);
    own->views = lathe_alloc(lathe_json_count(views) + 1, sizeof *own->views);
    for (size_t i = 0; i < lathe_json_count(params); i++)
        if (!read_param(&own->params[i], lathe_json_at(params, i), error))
            return false;
    for (size_t i = 0; i < lathe_json_count(views); i++)
        own->views[i] = read_view(lathe_json_at(views, i));
    own->calculator = (lathe_calculator){.solve = solve,
                                         .opening = "",
                                         .fields = text_of(definition, "fields"),
                                         .focus = own->params[0].name};
    own->task = (lathe_task){
        .name = text_of(definition, "name"),
        .summary = text_of(definition, "summary"),
        .params = own->tables,
        .views = own->views,
        .headline = text_of(definition, "headline"),
        .higher_is_better = lathe_json_get_bool(definition, "higher_is_better", false),
        .timings = text_of(definition, "timings"),
        .run = run_task,
        .calculator =
            lathe_json_get_bool(definition, "calculator", false) ? &own->calculator : NULL,
        .source = text_of(definition, "source")};
    return true;
}

/* The registry. */

static const lathe_method *method_named(const char *name) {
    for (size_t i = 0; i < lathe_method_count(); i++)
        if (lathe_same(lathe_method_at(i)->name, name))
            return lathe_method_at(i);
    return NULL;
}

/* Whether the registry holds this very definition, from a file with the same bytes. */
static bool is_registered(const lathe_method *method, const lathe_json *definition) {
    for (size_t i = 0; method && method->tasks[i]; i++)
        if (lathe_json_equal(((const user_task *)method->tasks[i])->definition, definition))
            return true;
    return false;
}

/* The method as it was, with this task added or in place of its namesake. */
static void add_method(user_task *own, const lathe_method *before) {
    size_t count = 0, place = 0;
    while (before && before->tasks[count])
        count++;
    own->method_tasks = lathe_alloc(count + 2, sizeof *own->method_tasks);
    for (size_t i = 0; i < count; i++)
        own->method_tasks[i] = before->tasks[i];
    while (place < count && !lathe_same(own->method_tasks[place]->name, own->task.name))
        place++;
    own->method_tasks[place] = &own->task;
    const lathe_task *first = own->method_tasks[0];
    own->method = (lathe_method){.name = text_of(own->definition, "method"),
                                 .summary = first->summary,
                                 .paper = lathe_path_name(first->source),
                                 .bring = "what its form asks for",
                                 .get = first->summary,
                                 .demo = first->name,
                                 .tasks = own->method_tasks};
    own->older = newest;
    newest = own;
    lathe_method_add(&own->method);
}

bool lathe_user_task_add(const lathe_json *definition, lathe_error *error) {
    lathe_digest digest;
    if (!lathe_hash_file(text_of(definition, "source"), &digest, error))
        return false;
    user_task *own = LATHE_NEW(user_task);
    own->definition = lathe_json_copy(definition);
    lathe_json_set_text(own->definition, "sha256", digest.hex);
    bool valid = fill_task(own, error);
    pthread_mutex_lock(&mutex);
    const lathe_method *before = method_named(text_of(definition, "method"));
    if (valid && before && !before->tasks[0]->source)
        valid = lathe_refuse(error, "%s is a built-in method; start the task's name otherwise",
                             before->name);
    bool is_new = valid && !is_registered(before, own->definition);
    if (is_new)
        add_method(own, before);
    pthread_mutex_unlock(&mutex);
    if (!is_new) {
        lathe_json_free(own->definition);
        free(own->params);
        free(own->views);
        free(own);
    }
    return valid;
}
