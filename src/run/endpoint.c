#include "run/endpoint.h"

#include "base/clock.h"
#include "base/number.h"
#include "run/activity.h"
#include "run/engine.h"
#include "run/replies.h"

#include <inttypes.h>
#include <math.h>

const lathe_param lathe_endpoint_params[] = {
    {"endpoint", LATHE_TEXT, NULL, "an OpenAI-compatible server, such as http://localhost:8080",
     .flags = LATHE_ESSENTIAL},
    {"endpoint_model", LATHE_TEXT, NULL, "the served model to ask",
     .automatic = "the server's only one"},
    {"api_key_env", LATHE_TEXT, "LATHE_API_KEY", "the environment variable that holds the key",
     .flags = 0},
    {"temperature", LATHE_NUMBER, "0", "how freely the served model samples", .range = "[0,2]"},
    {"timeout", LATHE_NUMBER, "600", "the longest wait for one reply", .range = "(0,1e6]",
     .unit = "s"},
    {"retries", LATHE_INTEGER, "4", "further tries after a failure that may pass",
     .range = "[0,100]"},
    {"concurrency", LATHE_INTEGER, "1", "questions in flight at a time", .range = "[1,128]"},
    {"max_calls", LATHE_INTEGER, "2000", "the most questions to ask; the work done is kept",
     .range = "[1,1e9]"},
    {"extra_body", LATHE_TEXT, NULL, "a JSON object to merge into each request", .flags = 0},
    {0},
};

struct lathe_endpoint {
    lathe_run *run;
    lathe_chat_options options;
    lathe_chat *chat;
    lathe_replies replies;
    bool exhausted;
};

lathe_endpoint *lathe_endpoint_open(lathe_run *run) {
    const lathe_config *config = run->config;
    lathe_endpoint *endpoint = LATHE_NEW(lathe_endpoint);
    endpoint->run = run;
    endpoint->options = (lathe_chat_options){
        .endpoint = lathe_config_text(config, "endpoint"),
        .model = lathe_config_text(config, "endpoint_model"),
        .api_key_env = lathe_config_text(config, "api_key_env"),
        .extra_body = lathe_config_text(config, "extra_body"),
        .max_tokens = lathe_json_get_int(config->values, "max_tokens", 1024),
        .temperature = lathe_json_get_number(config->values, "temperature", 0),
        .timeout = lathe_json_get_number(config->values, "timeout", 600),
        .retries = (int)lathe_config_int(config, "retries"),
        .concurrency = (int)lathe_config_int(config, "concurrency"),
    };
    if (endpoint->options.endpoint)
        endpoint->chat = lathe_chat_open(&endpoint->options, lathe_run_error(run));
    lathe_replies_load(&endpoint->replies, run);
    return endpoint;
}

/* Of all that decides the reply. A named model is the same at any address. */
static lathe_digest hash_of(const lathe_endpoint *endpoint, const lathe_question *question) {
    const lathe_chat_options *options = &endpoint->options;
    const lathe_stage *stage = lathe_stage_top(endpoint->run);
    lathe_digest image = lathe_hash(question->image ? question->image : "", question->image_size);
    const char *texts[] = {stage->stepping ? NULL : stage->path,
                           options->model ? options->model : options->endpoint,
                           options->extra_body,
                           question->system,
                           question->text,
                           image.hex};
    lathe_json *parts = lathe_json_numbers(
        (double[]){(double)options->max_tokens, question->cut_offs, options->temperature}, 3);
    for (size_t i = 0; i < LATHE_COUNT(texts); i++)
        lathe_json_push(parts, lathe_json_string(texts[i]));
    char *text = lathe_json_text(parts, false);
    lathe_digest digest = lathe_hash(text, strlen(text));
    free(text);
    lathe_json_free(parts);
    return digest;
}

/* The questions that have no recorded reply. */
typedef struct {
    lathe_endpoint *endpoint;
    lathe_question *questions;
    size_t *places;
    int64_t *serials;
    size_t count;
    double last_news;
} errand;

static bool on_waiting(void *context, const char *notice) {
    const errand *self = context;
    double silence = floor(lathe_clock() - self->last_news);
    char text[64] = "";
    if (silence >= 2)
        snprintf(text, sizeof text, "waiting for the model, %s",
                 lathe_format_duration(silence).text);
    return lathe_activity(self->endpoint->run, *notice ? notice : text, -1) &&
           !lathe_run_error(self->endpoint->run)->code;
}

static void on_arrival(void *context, size_t index, const lathe_reply *reply) {
    errand *self = context;
    self->last_news = lathe_clock();
    lathe_replies_use(&self->endpoint->replies, self->places[index], reply,
                      self->questions[index].order, self->serials[index]);
}

static void send_out(errand *self) {
    lathe_endpoint *endpoint = self->endpoint;
    lathe_run *run = endpoint->run;
    if (run->step >= run->stop_at || !lathe_activity(run, "", -1)) {
        lathe_abandon_step(run);
        return;
    }
    if (!endpoint->chat) {
        lathe_chat_open(&endpoint->options, lathe_run_error(run)); /* says what is missing */
        return;
    }
    if (run->replaying) {
        lathe_fail(lathe_run_error(run), LATHE_FAILED,
                   "the replay would ask the endpoint a question that the run did not");
        return;
    }
    if (lathe_chat_warning(endpoint->chat))
        lathe_warn(run, "%s", lathe_chat_warning(endpoint->chat));
    lathe_reply *replies = lathe_alloc(self->count, sizeof *replies);
    lathe_error error = {0};
    self->last_news = lathe_clock();
    lathe_chat_ask(endpoint->chat, self->questions, self->count, replies,
                   &(lathe_chat_watcher){on_waiting, on_arrival, self}, &error);
    lathe_activity(run, "", -1);
    if (error.code == LATHE_CANCELLED && !run->context.error.code)
        lathe_abandon_step(run);
    else if (error.code)
        lathe_fail_from(lathe_run_error(run), &error);
    for (size_t i = 0; i < self->count; i++)
        lathe_reply_free(&replies[i]);
    free(replies);
}

static void note_exhaustion(lathe_endpoint *endpoint) {
    lathe_run *run = endpoint->run;
    pthread_mutex_lock(&run->mutex);
    int64_t base = lathe_json_get_int(run->document, "base", 0);
    pthread_mutex_unlock(&run->mutex);
    endpoint->exhausted = true;
    lathe_warn(run,
               "max_calls=%" PRId64 " was reached, so the work is not complete; `lathe fork %s "
               "--at %" PRId64 " max_calls=N` goes further, and asks nothing twice",
               lathe_config_int(run->config, "max_calls"), lathe_run_id(run), base);
}

bool lathe_endpoint_ask(lathe_endpoint *endpoint, const lathe_question *questions, size_t count,
                        lathe_reply *replies) {
    lathe_run *run = endpoint->run;
    lathe_replies *store = &endpoint->replies;
    for (size_t i = 0; i < count; i++)
        replies[i] = (lathe_reply){0};
    if (lathe_stopping(run) || !lathe_ok(&run->context))
        return false;
    size_t *places = lathe_alloc(count, sizeof *places), allowed = 0;
    errand out = {endpoint, lathe_alloc(count, sizeof *questions),
                  lathe_alloc(count, sizeof *places),
                  .serials = lathe_alloc(count, sizeof(int64_t))};
    for (int64_t serial = store->used.calls; allowed < count; allowed++) {
        const lathe_question *question = &questions[allowed];
        size_t place = places[allowed] =
            lathe_replies_claim(store, hash_of(endpoint, question).hex);
        if (store->items[place].used)
            continue;
        if (serial >= lathe_json_get_int(run->config->values, "max_calls", INT64_MAX))
            break;
        if (store->items[place].reply.kind) {
            lathe_replies_use(store, place, NULL, question->order, serial++);
            continue;
        }
        out.questions[out.count] = *question;
        out.places[out.count] = place;
        out.serials[out.count++] = serial++;
    }
    if (out.count)
        send_out(&out);
    for (size_t i = 0; i < allowed; i++) {
        const lathe_reply *paid = &store->items[places[i]].reply;
        if (paid->kind && lathe_reply_read(paid->body, &replies[i], NULL))
            replies[i].seconds = paid->seconds;
    }
    bool going = !lathe_stopping(run) && !run->context.error.code;
    if (going && allowed < count)
        note_exhaustion(endpoint);
    free(out.questions);
    free(out.places);
    free(out.serials);
    free(places);
    return going && allowed == count;
}

bool lathe_endpoint_exhausted(const lathe_endpoint *endpoint) {
    return endpoint->exhausted;
}

lathe_chat_usage lathe_endpoint_used(const lathe_endpoint *endpoint) {
    return endpoint->replies.used;
}

void lathe_endpoint_report(lathe_endpoint *endpoint) {
    const lathe_replies *replies = &endpoint->replies;
    lathe_result(endpoint->run, "calls", (double)replies->used.calls);
    lathe_result(endpoint->run, "prompt_tokens", (double)replies->used.prompt_tokens);
    lathe_result(endpoint->run, "completion_tokens", (double)replies->used.completion_tokens);
    if (replies->cut_offs)
        lathe_warn(endpoint->run,
                   "%" PRId64 " of %" PRId64 " replies were cut off; raise max_tokens (now %" PRId64
                   "), or switch the model's thinking off with extra_body",
                   replies->cut_offs, replies->used.calls, endpoint->options.max_tokens);
}

void lathe_endpoint_close(lathe_endpoint *endpoint) {
    if (!endpoint)
        return;
    lathe_replies_close(&endpoint->replies);
    lathe_chat_close(endpoint->chat);
    free(endpoint);
}
