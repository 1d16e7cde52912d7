/* The chat client's settings, and the threads that ask several questions at a time. */
#include "io/chat_wire.h"

#include "base/clock.h"
#include "base/random.h"
#include "io/url.h"

/* The address of `leaf` on the server that a user named. The caller frees it. */
static char *address_of(const char *endpoint, const lathe_url *url, const char *leaf) {
    static const char FULL[] = "/chat/completions";
    const char *query = url->path + strcspn(url->path, "?#");
    lathe_buffer path = {0};
    lathe_buffer_bytes(&path, url->path, (size_t)(query - url->path));
    while (lathe_ends_with(lathe_buffer_text(&path), "/"))
        lathe_buffer_truncate(&path, path.length - 1);
    if (lathe_ends_with(lathe_buffer_text(&path), FULL))
        lathe_buffer_truncate(&path, path.length - strlen(FULL));
    else if (!path.length)
        lathe_buffer_add(&path, "/v1");
    char *address = lathe_format("%.*s%s/%s%s", (int)(url->path - endpoint), endpoint,
                                 lathe_buffer_text(&path), leaf, query);
    lathe_buffer_free(&path);
    return address;
}

static bool is_variable_name(const char *name) {
    return !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")];
}

bool lathe_chat_check(const char *key, const char *text, lathe_error *error) {
    lathe_error cause = {0};
    if (text && lathe_same(key, "endpoint")) {
        lathe_url_parse(text, &(lathe_url){0}, &cause);
    } else if (text && lathe_same(key, "api_key_env") && !is_variable_name(text)) {
        lathe_refuse(&cause, "needs the name of an environment variable, not the key itself");
    } else if (text && lathe_same(key, "extra_body")) {
        lathe_json *body = lathe_json_parse(text, strlen(text), &cause);
        if (!lathe_json_is(body, LATHE_JSON_OBJECT))
            lathe_refuse(&cause, "needs a JSON object, such as {\"top_p\": 0.9}");
        lathe_json_free(body);
    }
    return !cause.code || lathe_refuse(error, "%s: %s", key, cause.message);
}

lathe_chat *lathe_chat_open(const lathe_chat_options *options, lathe_error *error) {
    lathe_error cause = {0};
    const char *variable = options->api_key_env, *extra = options->extra_body;
    if (!options->endpoint)
        lathe_refuse(&cause, "endpoint: is needed to ask a model; give the address of a server, "
                             "such as endpoint=http://localhost:8080");
    lathe_chat_check("endpoint", options->endpoint, &cause);
    lathe_chat_check("api_key_env", variable, &cause);
    lathe_chat_check("extra_body", extra, &cause);
    char *key =
        variable && !cause.code ? lathe_http_token(getenv(variable), variable, &cause) : NULL;
    if (cause.code || !options->endpoint) {
        lathe_fail_from(error, &cause);
        return NULL;
    }
    lathe_url url;
    lathe_url_parse(options->endpoint, &url, NULL);
    lathe_chat *chat = LATHE_NEW(lathe_chat);
    chat->options = *options;
    chat->options.concurrency = options->concurrency > 1 ? options->concurrency : 1;
    chat->chat_url = address_of(options->endpoint, &url, "chat/completions");
    chat->models_url = address_of(options->endpoint, &url, "models");
    chat->key = key;
    chat->key_variable = lathe_copy(variable);
    chat->model = lathe_copy(options->model);
    chat->extra_body = extra ? lathe_json_parse(extra, strlen(extra), NULL) : NULL;
    chat->connections = lathe_alloc((size_t)chat->options.concurrency, sizeof(lathe_http *));
    pthread_mutex_init(&chat->naming, NULL);
    if (key && !url.secure && !lathe_url_is_loopback(&url))
        chat->warning = lathe_format("the key in %s travels unencrypted to %s; use https://",
                                     variable, url.host);
    return chat;
}

void lathe_chat_close(lathe_chat *chat) {
    if (!chat)
        return;
    for (int i = 0; i < chat->options.concurrency; i++)
        lathe_http_close(chat->connections[i]);
    if (chat->key)
        lathe_wipe(chat->key, strlen(chat->key));
    void *owned[] = {chat->chat_url, chat->models_url, chat->key,        chat->key_variable,
                     chat->warning,  chat->model,      chat->connections};
    for (size_t i = 0; i < LATHE_COUNT(owned); i++)
        free(owned[i]);
    lathe_json_free(chat->extra_body);
    pthread_mutex_destroy(&chat->naming);
    free(chat);
}

const char *lathe_chat_warning(const lathe_chat *chat) {
    return chat->warning;
}

lathe_chat_usage lathe_chat_used(const lathe_chat *chat) {
    return chat->used;
}

typedef struct {
    const lathe_question *questions;
    lathe_reply *replies;
    size_t count;
    atomic_size_t next;
    atomic_bool cancelled, failed;

    pthread_mutex_t mutex; /* for the rest */
    pthread_cond_t changed;
    size_t *arrivals, arrived; /* indices of the replies, as they came */
    size_t working;
    char notice[128];
    lathe_error error;
} batch;

static void notify(void *context, const char *notice) {
    batch *work = context;
    pthread_mutex_lock(&work->mutex);
    snprintf(work->notice, sizeof work->notice, "%s", notice);
    pthread_cond_signal(&work->changed);
    pthread_mutex_unlock(&work->mutex);
}

static void *work_through(void *argument) {
    const lathe_chat_line *line = argument;
    batch *work = line->context;
    lathe_error error = {0};
    for (size_t i; (i = work->next++) < work->count &&
                   lathe_chat_call(line, &work->questions[i], &work->replies[i], &error);) {
        pthread_mutex_lock(&work->mutex);
        work->arrivals[work->arrived++] = i;
        pthread_cond_signal(&work->changed);
        pthread_mutex_unlock(&work->mutex);
    }
    pthread_mutex_lock(&work->mutex);
    if (error.code) {
        lathe_fail_from(&work->error, &error);
        work->failed = true;
    }
    work->working--;
    pthread_cond_signal(&work->changed);
    pthread_mutex_unlock(&work->mutex);
    return NULL;
}

/* Hands over replies and notices until the threads have ended. Called with the mutex held. */
static void watch(lathe_chat *chat, batch *work, const lathe_chat_watcher *watcher) {
    for (size_t handed = 0; work->working || handed < work->arrived;) {
        if (handed == work->arrived)
            lathe_wait_at_most(&work->changed, &work->mutex, 0.04);
        size_t arrived = work->arrived;
        char notice[sizeof work->notice];
        memcpy(notice, work->notice, sizeof notice);
        pthread_mutex_unlock(&work->mutex);
        for (; handed < arrived; handed++) {
            const lathe_reply *reply = &work->replies[work->arrivals[handed]];
            chat->used.calls++;
            chat->used.prompt_tokens += reply->prompt_tokens;
            chat->used.completion_tokens += reply->completion_tokens;
            if (watcher->arrived)
                watcher->arrived(watcher->context, work->arrivals[handed], reply);
        }
        if (watcher->waiting && !work->cancelled && !watcher->waiting(watcher->context, notice))
            work->cancelled = true;
        pthread_mutex_lock(&work->mutex);
    }
}

bool lathe_chat_ask(lathe_chat *chat, const lathe_question *questions, size_t count,
                    lathe_reply *replies, const lathe_chat_watcher *watcher, lathe_error *error) {
    for (size_t i = 0; i < count; i++)
        replies[i] = (lathe_reply){0};
    if (chat->options.max_calls && (int64_t)count > chat->options.max_calls - chat->used.calls)
        count = (size_t)(chat->options.max_calls - chat->used.calls);
    size_t wanted = (size_t)chat->options.concurrency, started = 0;
    wanted = wanted < count ? wanted : count;
    for (size_t i = 0; i < wanted; i++)
        if (!chat->connections[i] && !(chat->connections[i] = lathe_http_open(error)))
            return false;
    batch work = {questions, replies, count, .arrivals = lathe_alloc(count, sizeof(size_t))};
    pthread_mutex_init(&work.mutex, NULL);
    pthread_cond_init(&work.changed, NULL);
    lathe_chat_line *lines = lathe_alloc(wanted, sizeof *lines);
    pthread_t *threads = lathe_alloc(wanted, sizeof *threads);
    pthread_mutex_lock(&work.mutex);
    for (; started < wanted; started++) {
        lines[started] = (lathe_chat_line){
            chat, chat->connections[started], &work.cancelled, &work.failed, notify, &work};
        if (pthread_create(&threads[started], NULL, work_through, &lines[started]) != 0)
            break;
    }
    if (wanted && !started)
        lathe_fail(&work.error, LATHE_FAILED, "the system refused another thread");
    work.working = started;
    watch(chat, &work, watcher ? watcher : &(lathe_chat_watcher){0});
    pthread_mutex_unlock(&work.mutex);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_cond_destroy(&work.changed);
    pthread_mutex_destroy(&work.mutex);
    free(threads);
    free(lines);
    free(work.arrivals);
    return !work.error.code || lathe_fail_from(error, &work.error);
}
