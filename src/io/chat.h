/* A client for OpenAI-compatible chat servers (docs/endpoints.md). A task uses it through
 * run/endpoint.h. One thread uses a client at a time, and every callback comes on that thread. */
#ifndef LATHE_IO_CHAT_H
#define LATHE_IO_CHAT_H

#include "io/json.h"

typedef struct {
    const char *system; /* may be NULL */
    const char *text;
    const void *image; /* the bytes of a PNG or JPEG file, sent after the text; may be NULL */
    size_t image_size;
    /* How many replies to this question were cut off so far. Each doubles max_tokens, up to 8x. */
    int cut_offs;
    int64_t order; /* a run's finished transcript is sorted by this, then by the order of asking */
} lathe_question;

typedef enum {
    LATHE_REPLY_NONE,    /* not answered: a failure, a stop, or max_calls */
    LATHE_REPLY_WHOLE,   /* `text` may still be empty */
    LATHE_REPLY_CUT_OFF, /* by max_tokens: use `text` only if it holds a complete answer */
    LATHE_REPLY_REFUSED, /* by the model or a content filter; `text` is empty */
} lathe_reply_kind;

/* Starts as {0}; end with lathe_reply_free. Unless the kind is NONE, no pointer is NULL. */
typedef struct {
    lathe_reply_kind kind;
    char *text;       /* without the reasoning, trimmed */
    char *reasoning;  /* for showing only */
    lathe_json *body; /* the whole response: one line of a transcript */
    int64_t prompt_tokens, completion_tokens;
    double seconds;
} lathe_reply;

/* Reads a line of a transcript: a whole response, or a JSON string that is the reply's text. */
bool lathe_reply_read(const lathe_json *body, lathe_reply *reply, lathe_error *error);
void lathe_reply_free(lathe_reply *reply);

typedef struct {
    const char *endpoint;
    const char *model;       /* NULL: the only one that the server lists */
    const char *api_key_env; /* the variable that holds the key; may be NULL */
    const char *extra_body;  /* a JSON object, merged into each request; may be NULL */
    int64_t max_tokens;
    double temperature, timeout;
    int retries, concurrency;
    int64_t max_calls; /* over the client's life; 0: no limit */
    /* Stands in for the waits between tries, so that tests need none. May be NULL. It is the one
     * callback that comes on other threads. */
    void (*wait)(double seconds);
} lathe_chat_options;

/* Any member may be NULL. */
typedef struct {
    /* Called many times a second; false cancels. `notice` is "", "model loading" or the like. */
    bool (*waiting)(void *context, const char *notice);
    void (*arrived)(void *context, size_t index, const lathe_reply *reply);
    void *context;
} lathe_chat_watcher;

typedef struct {
    int64_t calls, prompt_tokens, completion_tokens;
} lathe_chat_usage;

typedef struct lathe_chat lathe_chat;

/* Checks the text of the key `endpoint`, `api_key_env` or `extra_body`; any other passes. */
bool lathe_chat_check(const char *key, const char *text, lathe_error *error);
/* Checks the options and copies them. Nothing is sent until the first question. */
lathe_chat *lathe_chat_open(const lathe_chat_options *options, lathe_error *error);
void lathe_chat_close(lathe_chat *chat);
/* What to tell the user before the first question, or NULL: that the key would travel in clear. */
const char *lathe_chat_warning(const lathe_chat *chat);
/* Fills `replies`, asking `concurrency` questions at a time. Those that arrived before a failure
 * are kept, and those past max_calls stay NONE, which is no failure. `watcher` may be NULL. */
bool lathe_chat_ask(lathe_chat *chat, const lathe_question *questions, size_t count,
                    lathe_reply *replies, const lathe_chat_watcher *watcher, lathe_error *error);
lathe_chat_usage lathe_chat_used(const lathe_chat *chat);

#endif
