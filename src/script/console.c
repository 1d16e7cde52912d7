#include "script/console.h"

#include "base/clock.h"
#include "run/control.h"
#include "script/host.h"
#include "script/script.h"

/* Code that prints faster than the screen reads waits once so many events are unread. */
enum { MOST_EVENTS = 512 };

/* In seconds: how soon a job is noticed while hooks are set; how long a hook runs before the
 * console counts as busy; how long closing waits for code that cannot be broken. */
static const double job_latency = 0.01, slow_hook = 0.1, closing_patience = 2;

struct lathe_console {
    lathe_lua lua; /* the thread's alone */
    char *runs;
    bool read_init;
    pthread_t thread;
    atomic_bool interrupt;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    void (*wake)(void *context);
    void *context;
    lathe_json *jobs, *events; /* queues; a job's kind names a function of lua/lathe/console.lua */
    lathe_json *inbox;         /* a queue for a lesson */
    lathe_strings hooks;
    size_t unfinished;    /* evals and calls whose "done" has not been sent */
    double serving_since; /* 0 unless hooks are being served between jobs */
    bool closing, ended, abandoned;
};

static void console_free(lathe_console *console) {
    lathe_json_free(console->jobs);
    lathe_json_free(console->events);
    lathe_json_free(console->inbox);
    lathe_strings_free(&console->hooks);
    pthread_mutex_destroy(&console->mutex);
    pthread_cond_destroy(&console->changed);
    free(console->runs);
    free(console);
}

static bool is_kind(const lathe_json *message, const char *kind) {
    return lathe_same(lathe_json_get_text(message, "kind", NULL), kind);
}

static lathe_json *message_new(const char *kind, const char *key, const char *text) {
    lathe_json *message = lathe_json_object();
    lathe_json_set_text(message, "kind", kind);
    if (key)
        lathe_json_set_text(message, key, text);
    return message;
}

/* The console's thread. */

static void note_hooks(lathe_console *console, lathe_json *event) {
    pthread_mutex_lock(&console->mutex);
    lathe_strings_free(&console->hooks);
    LATHE_JSON_EACH (line, lathe_json_get(event, "lines"))
        lathe_strings_add(&console->hooks, lathe_json_to_text(line, ""));
    pthread_mutex_unlock(&console->mutex);
    lathe_json_free(event);
}

static void emit(void *owner, lathe_json *event) {
    lathe_console *console = owner;
    if (is_kind(event, "hooks")) {
        note_hooks(console, event);
        return;
    }
    pthread_mutex_lock(&console->mutex);
    while (console->events->count >= MOST_EVENTS && !atomic_load(&console->interrupt))
        pthread_cond_wait(&console->changed, &console->mutex);
    console->unfinished -= is_kind(event, "done");
    lathe_json_push(console->events, event);
    void (*wake)(void *) = console->closing ? NULL : console->wake;
    pthread_mutex_unlock(&console->mutex);
    if (wake)
        wake(console->context);
}

static lathe_json *receive(void *owner, double seconds) {
    lathe_console *console = owner;
    pthread_mutex_lock(&console->mutex);
    if (!console->inbox->count && !console->closing)
        lathe_wait_at_most(&console->changed, &console->mutex, seconds);
    lathe_json *message = lathe_json_take_at(console->inbox, 0);
    pthread_mutex_unlock(&console->mutex);
    return message;
}

/* Takes `argument`. Returns whether the function returned true. */
static bool call(lathe_console *console, const char *function, lathe_json *argument) {
    lathe_error error = {0};
    lathe_json *result = NULL;
    if (console->lua.state || lathe_lua_open(&console->lua, &error))
        result = lathe_lua_call(&console->lua, "lathe.console", function, argument, &error);
    else
        lathe_json_free(argument);
    if (!result)
        emit(console, message_new("error", "text", error.message));
    bool truth = result && result->truth;
    lathe_json_free(result);
    return truth;
}

static void do_job(lathe_console *console, lathe_json *job) {
    if (!lathe_json_get_bool(job, "dropped", false))
        call(console, lathe_json_get_text(job, "kind", ""), lathe_json_copy(job));
    if (!is_kind(job, "complete"))
        emit(console, message_new("done", NULL, NULL));
    lathe_json_free(job);
}

/* False once the console closes. While there are runs to watch it does not wait for a job. */
static bool next_job(lathe_console *console, bool watching, lathe_json **job) {
    pthread_mutex_lock(&console->mutex);
    while (!watching && !console->jobs->count && !console->closing)
        pthread_cond_wait(&console->changed, &console->mutex);
    bool open = !console->closing;
    atomic_store(&console->interrupt, !open);
    *job = open ? lathe_json_take_at(console->jobs, 0) : NULL;
    pthread_mutex_unlock(&console->mutex);
    return open;
}

static void set_serving(lathe_console *console, double since) {
    pthread_mutex_lock(&console->mutex);
    console->serving_since = since;
    pthread_mutex_unlock(&console->mutex);
}

/* Returns whether any run is still watched. */
static bool serve(lathe_console *console) {
    set_serving(console, lathe_clock());
    bool watching = call(console, "serve", NULL);
    set_serving(console, 0);
    return watching;
}

static void *console_main(void *argument) {
    lathe_console *console = argument;
    char *init = console->read_init ? lathe_script_init_file() : NULL;
    if (init) {
        set_serving(console, lathe_clock());
        call(console, "init", lathe_json_string(init));
    }
    bool watching = init && serve(console);
    free(init);
    uint64_t seen = 0;
    for (lathe_json *job; next_job(console, watching, &job);) {
        if (job)
            do_job(console, job);
        else
            seen = lathe_await_runs(seen, job_latency);
        watching = serve(console);
    }
    lathe_lua_close(&console->lua);
    pthread_mutex_lock(&console->mutex);
    bool abandoned = console->abandoned;
    console->ended = true;
    pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->mutex);
    if (abandoned)
        console_free(console);
    return NULL;
}

/* Any other thread. */

lathe_console *lathe_console_open(const char *runs, bool read_init, void (*wake)(void *context),
                                  void *context) {
    lathe_console *console = LATHE_NEW(lathe_console);
    console->runs = lathe_copy(runs);
    console->lua = (lathe_lua){.mode = "console",
                               .runs = console->runs,
                               .interrupt = &console->interrupt,
                               .emit = emit,
                               .receive = receive,
                               .owner = console};
    console->read_init = read_init;
    console->wake = wake;
    console->context = context;
    console->jobs = lathe_json_array();
    console->events = lathe_json_array();
    console->inbox = lathe_json_array();
    pthread_mutex_init(&console->mutex, NULL);
    pthread_cond_init(&console->changed, NULL);
    if (pthread_create(&console->thread, NULL, console_main, console) != 0) {
        console->closing = console->abandoned = true;
        lathe_json_push(console->events,
                        message_new("error", "text", "the system has no thread left for Lua"));
    }
    return console;
}

void lathe_console_close(lathe_console *console) {
    if (!console)
        return;
    if (console->abandoned) { /* it never had a thread */
        console_free(console);
        return;
    }
    pthread_t thread = console->thread;
    double deadline = lathe_clock() + closing_patience;
    pthread_mutex_lock(&console->mutex);
    console->closing = true;
    atomic_store(&console->interrupt, true);
    pthread_cond_broadcast(&console->changed);
    while (!console->ended && lathe_clock() < deadline)
        lathe_wait_at_most(&console->changed, &console->mutex, deadline - lathe_clock());
    /* Inside one long C call, such as a shell command, the thread cleans up when it comes back. */
    bool abandoned = console->abandoned = !console->ended;
    pthread_mutex_unlock(&console->mutex);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    console_free(console);
}

static bool compiles(lua_State *state, const char *code, bool *cut_short) {
    bool ok = luaL_loadbufferx(state, code, strlen(code), "=console", "t") == LUA_OK;
    *cut_short |= !ok && lathe_ends_with(lua_tostring(state, -1), "<eof>");
    return ok;
}

bool lathe_console_wants_more(const char *code) {
    lua_State *state = luaL_newstate();
    if (!state)
        return false;
    char *expression = lathe_format("return %s\n", code);
    bool cut_short = false;
    bool whole = compiles(state, expression, &cut_short) || compiles(state, code, &cut_short);
    free(expression);
    lua_close(state);
    return !whole && cut_short;
}

static void submit(lathe_console *console, lathe_json *job, const char *run_dir) {
    lathe_json_set_text(job, "run_dir", run_dir);
    pthread_mutex_lock(&console->mutex);
    console->unfinished += !is_kind(job, "complete") && !console->closing;
    lathe_json_push(console->jobs, job);
    pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->mutex);
}

void lathe_console_eval(lathe_console *console, const char *code, const char *run_dir) {
    submit(console, message_new("eval", "code", code), run_dir);
}

void lathe_console_call(lathe_console *console, int function, const char *run_dir) {
    lathe_json *job = message_new("call", NULL, NULL);
    lathe_json_set_number(job, "index", function);
    submit(console, job, run_dir);
}

void lathe_console_complete(lathe_console *console, const char *line, const char *run_dir) {
    submit(console, message_new("complete", "line", line), run_dir);
}

void lathe_console_teach(lathe_console *console, lathe_json *request) {
    lathe_json_set_text(request, "kind", "teach");
    submit(console, request, NULL);
}

void lathe_console_tell(lathe_console *console, lathe_json *message) {
    pthread_mutex_lock(&console->mutex);
    lathe_json_push(console->inbox, message);
    pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->mutex);
}

void lathe_console_interrupt(lathe_console *console) {
    pthread_mutex_lock(&console->mutex);
    LATHE_JSON_EACH (job, console->jobs)
        lathe_json_set_bool(job, "dropped", true);
    atomic_store(&console->interrupt, true);
    pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->mutex);
}

bool lathe_console_busy(lathe_console *console) {
    pthread_mutex_lock(&console->mutex);
    bool busy = console->unfinished ||
                (console->serving_since && lathe_clock() > console->serving_since + slow_hook);
    pthread_mutex_unlock(&console->mutex);
    return busy;
}

lathe_strings lathe_console_hooks(lathe_console *console) {
    lathe_strings lines = {0};
    pthread_mutex_lock(&console->mutex);
    for (size_t i = 0; i < console->hooks.count; i++)
        lathe_strings_add(&lines, console->hooks.items[i]);
    pthread_mutex_unlock(&console->mutex);
    return lines;
}

lathe_json *lathe_console_event(lathe_console *console) {
    pthread_mutex_lock(&console->mutex);
    lathe_json *event = lathe_json_take_at(console->events, 0);
    if (console->events->count == MOST_EVENTS / 2)
        pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->mutex);
    return event;
}
