/* One question to a chat server: what each answer means, and when to try again. */
#include "io/chat_wire.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/random.h"

#include <math.h>

static const double CONNECT_SECONDS = 5, LONGEST_WAIT = 120;
/* Local servers are given stand-ins such as "none", which are also words of honest replies. */
enum { SHORTEST_SECRET = 8 };

typedef struct {
    const lathe_chat_line *line;
    const lathe_question *question; /* NULL asks for the list of models */
    const char *url;
    bool completion_tokens, temperature; /* the form of the last request */
    int retries;
    double loading_seconds;
    lathe_error *error;
} call;

static bool go_on(void *context) {
    return !*((const call *)context)->line->cancelled;
}

static bool may_send(const call *self) {
    return (!*self->line->cancelled && !*self->line->failed) ||
           lathe_fail(self->error, LATHE_CANCELLED, "interrupted");
}

static bool pause_for(const call *self, double seconds, const char *notice) {
    const lathe_chat_line *line = self->line;
    line->notify(line->context, notice);
    if (line->chat->options.wait)
        line->chat->options.wait(seconds);
    else
        for (double end = lathe_clock() + seconds; lathe_clock() < end && may_send(self);)
            lathe_sleep(0.02);
    line->notify(line->context, "");
    return may_send(self);
}

/* `asked` is the server's own delay, or negative. */
static bool retry(call *self, const char *problem, double asked) {
    if (asked > LONGEST_WAIT)
        return lathe_fail(self->error, LATHE_FAILED, "%s asks to wait %s before the next try (%s)",
                          self->url, lathe_format_duration(fmin(asked, 1e9)).text, problem);
    int most = self->line->chat->options.retries;
    if (self->retries >= most)
        return lathe_fail(self->error, LATHE_FAILED, "no reply from %s in %d %s (%s)", self->url,
                          most + 1, most ? "tries" : "try", problem);
    lathe_key key = lathe_key_from_system();
    lathe_rng jitter = lathe_rng_keyed(&key, "retry", 0);
    double backoff = fmin(ldexp(0.5, self->retries++), 8) * (1 - lathe_rng_uniform(&jitter) / 4);
    char notice[128];
    snprintf(notice, sizeof notice, "retry %d of %d: %s", self->retries, most, problem);
    return pause_for(self, asked >= 0 ? asked : backoff, notice);
}

static bool await_model(call *self) {
    double timeout = self->line->chat->options.timeout;
    if (self->loading_seconds++ >= timeout)
        return lathe_fail(self->error, LATHE_FAILED,
                          "%s is still loading its model after %s; raise timeout", self->url,
                          lathe_format_duration(timeout).text);
    return pause_for(self, 1, "model loading");
}

/* Whether the request can be put another way, which then holds for all later ones. */
static bool adapt(call *self, const char *body) {
    lathe_chat *chat = self->line->chat;
    if (!self->completion_tokens && strstr(body, "max_completion_tokens") &&
        !strcasestr(body, "too large"))
        chat->wants_completion_tokens = true;
    else if (self->temperature && strstr(body, "temperature"))
        chat->rejects_temperature = true;
    else
        return false;
    return true;
}

static bool exceeds_context(const char *body) {
    return strstr(body, "exceed_context_size_error") || strstr(body, "context_length_exceeded") ||
           strstr(body, "maximum context length");
}

/* What to do about a failure that another try cannot mend, or NULL. The caller frees it. */
static char *remedy_for(const call *self, int status, const char *body) {
    const lathe_chat *chat = self->line->chat;
    if (strstr(body, "insufficient_quota"))
        return lathe_copy("the account's quota is used up, so waiting cannot help");
    if (strcasestr(body, "image input is not supported"))
        return lathe_copy("the model is text-only, or the server was started without --mmproj");
    if (exceeds_context(body))
        return lathe_copy("send a smaller image or a shorter text, lower max_tokens, or give the "
                          "server a larger context");
    if (status == 401 || status == 403)
        return lathe_format(chat->key ? "check the key in %s" : "put the server's key in %s",
                            chat->key_variable ? chat->key_variable : "the api_key_env variable");
    if (status == 404 && self->question)
        return lathe_format("check that address, and the model name '%s'", chat->model);
    if (status == 404)
        return lathe_copy("check that address, or name the model with endpoint_model");
    return status / 100 == 3 ? lathe_copy("redirects are never followed; give the final address")
                             : NULL;
}

/* After an answer that is no reply. True, having waited, if the question is to be sent again. */
static bool recover(call *self, const lathe_http_response *response, int status) {
    const char *body = lathe_buffer_text(&response->body);
    if (status == 503 && strcasestr(body, "loading model"))
        return await_model(self);
    if (status == 400 && self->question && !exceeds_context(body) && adapt(self, body))
        return true;
    char *complaint =
        lathe_chat_complaint(response->location ? response->location : body, self->line->chat->key);
    char *problem =
        lathe_format("HTTP %d%s%s", response->status, *complaint ? ": " : "", complaint);
    char *remedy = remedy_for(self, status, body);
    bool again = false;
    if (remedy)
        lathe_fail(self->error, LATHE_FAILED, "%s answered %s; %s", self->url, problem, remedy);
    else if (status == 408 || status == 409 || status == 429 || status >= 500)
        again = retry(self, problem, lathe_http_retry_after(response));
    else
        lathe_fail(self->error, LATHE_FAILED, "%s %s %s", self->url,
                   status / 100 == 2 ? "gave no chat reply, but" : "answered", problem);
    free(remedy);
    free(problem);
    free(complaint);
    return again;
}

static lathe_http_response send_once(call *self) {
    lathe_chat *chat = self->line->chat;
    self->completion_tokens = chat->wants_completion_tokens;
    self->temperature = !chat->rejects_temperature;
    char *json = self->question ? lathe_chat_request(chat, self->question, self->completion_tokens,
                                                     self->temperature)
                                : NULL;
    lathe_http_request request = {.url = self->url,
                                  .json = json,
                                  .bearer = chat->key,
                                  .connect_timeout = CONNECT_SECONDS,
                                  .timeout = chat->options.timeout,
                                  .go_on = go_on,
                                  .context = self};
    lathe_http_response response = lathe_http_send(self->line->http, &request);
    free(json);
    return response;
}

/* Sets `*wanted` if the response holds what was asked for. True if it is to be sent again. */
static bool judge(call *self, const lathe_http_response *response, lathe_json **wanted) {
    if (response->outcome == LATHE_HTTP_CANCELLED)
        return may_send(self);
    if (response->outcome == LATHE_HTTP_BROKEN)
        return retry(self, response->problem, -1);
    if (response->outcome != LATHE_HTTP_ANSWERED)
        return lathe_fail(self->error, LATHE_FAILED, "%s %s: %s",
                          response->outcome == LATHE_HTTP_DECLINED ? "no reply from"
                                                                   : "cannot reach",
                          self->url, response->problem);
    if (response->status / 100 != 2)
        return recover(self, response, response->status);
    lathe_json *body =
        lathe_json_parse(lathe_buffer_text(&response->body), response->body.length, NULL);
    const lathe_json *list = lathe_json_get(body, self->question ? "choices" : "data");
    const lathe_json *failure = lathe_json_get(body, "error");
    if (lathe_json_is(list, LATHE_JSON_ARRAY) &&
        (list->count || !failure || failure->kind == LATHE_JSON_NULL)) {
        *wanted = body;
        return false;
    }
    /* A gateway sends its 200 early, and then gives the real status inside. */
    int64_t inner = lathe_json_get_int(failure, "code", 0);
    lathe_json_free(body);
    return recover(self, response, inner >= 400 && inner < 600 ? (int)inner : response->status);
}

static lathe_json *obtain(const lathe_chat_line *line, const lathe_question *question,
                          lathe_error *error) {
    const lathe_chat *chat = line->chat;
    call self = {line, question, question ? chat->chat_url : chat->models_url, .error = error};
    lathe_json *body = NULL;
    for (bool again = true; again && may_send(&self);) {
        lathe_http_response response = send_once(&self);
        again = judge(&self, &response, &body);
        lathe_http_response_free(&response);
    }
    if (body && chat->key && strlen(chat->key) >= SHORTEST_SECRET)
        lathe_chat_blank_key(body, chat->key);
    return body;
}

static void discover_model(const lathe_chat_line *line, lathe_error *error) {
    lathe_json *body = obtain(line, NULL, error);
    lathe_strings names = {0};
    LATHE_JSON_EACH (entry, lathe_json_get(body, "data"))
        if (lathe_json_get_text(entry, "id", NULL))
            lathe_strings_add(&names, lathe_json_get_text(entry, "id", NULL));
    char *listed = lathe_strings_join(&names, ", ");
    if (names.count == 1)
        line->chat->model = lathe_copy(listed);
    else
        lathe_refuse(error, "endpoint_model is needed, as %s lists %zu models%s%.500s",
                     line->chat->models_url, names.count, names.count ? ": " : "", listed);
    free(listed);
    lathe_strings_free(&names);
    lathe_json_free(body);
}

bool lathe_chat_call(const lathe_chat_line *line, const lathe_question *question,
                     lathe_reply *reply, lathe_error *error) {
    lathe_chat *chat = line->chat;
    pthread_mutex_lock(&chat->naming);
    if (!chat->model)
        discover_model(line, error);
    bool named = chat->model;
    pthread_mutex_unlock(&chat->naming);
    double began = lathe_clock();
    lathe_json *body = named ? obtain(line, question, error) : NULL;
    bool ok = body && lathe_reply_read(body, reply, error);
    reply->seconds = lathe_clock() - began;
    lathe_json_free(body);
    return ok;
}
