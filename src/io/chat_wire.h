/* What the files of the chat client share. Internal to io/. */
#ifndef LATHE_IO_CHAT_WIRE_H
#define LATHE_IO_CHAT_WIRE_H

#include "io/chat.h"
#include "io/http.h"

#include <pthread.h>
#include <stdatomic.h>

struct lathe_chat {
    lathe_chat_options options; /* without its strings */
    char *chat_url, *models_url, *key, *key_variable, *warning;
    lathe_json *extra_body;
    lathe_http **connections; /* one for each question in flight, opened when first needed */
    lathe_chat_usage used;
    pthread_mutex_t naming; /* held to read `model`, and while the server is asked for it */
    char *model;
    atomic_bool wants_completion_tokens, rejects_temperature; /* learnt from the server */
};

/* One thread's line to the server. */
typedef struct {
    lathe_chat *chat;
    lathe_http *http;
    const atomic_bool *cancelled; /* drop everything */
    const atomic_bool *failed;    /* take the answer that is on its way, but send no more */
    void (*notify)(void *context, const char *notice);
    void *context;
} lathe_chat_line;

/* chat_call.c: one question, through its retries. */
bool lathe_chat_call(const lathe_chat_line *line, const lathe_question *question,
                     lathe_reply *reply, lathe_error *error);

/* chat_message.c */

/* The body of a request. The caller frees it. */
char *lathe_chat_request(const lathe_chat *chat, const lathe_question *question,
                         bool completion_tokens, bool temperature);
/* What the server says is wrong, fit to show and without the key. The caller frees it. */
char *lathe_chat_complaint(const char *body, const char *key);
/* Takes the key out of every string of `value`. */
void lathe_chat_blank_key(lathe_json *value, const char *key);

#endif
