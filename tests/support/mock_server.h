/* A scripted HTTP server on a free loopback port: a chat endpoint, a model hub, or a faulty one.
 * tests/mock/main.c offers it to shell tests.
 *
 * A script is a JSON list of rules. A request gets the first rule that fits and is not used up:
 *     "match": TEXT         fits only if the request (its head and body) holds TEXT
 *     "times": N            serves N requests, not one; "always": true for no end
 *     "reply": TEXT         a chat completion with that content, of 10 + 5 tokens; with "finish"
 *     "echo": true          the same, with the last message's text for its content
 *     "body": TEXT or JSON  the body itself; "pad": N adds that many blanks
 *     "hub": FOLDER         serves /NAME/resolve/REVISION/FILE from FOLDER/NAME/FILE; with
 * "commit", "ignore_range" and "corrupt" "status": N, "headers": {...} "chunk": N            sends
 * the body chunked, N bytes at a time "cut": N              sends only N bytes of the body "hang":
 * true          never answers, or with "cut" never sends the rest "reset": true         drops the
 * connection "await": N            holds the answer until N requests have come A rule that is a
 * string is {"reply": it}. A request for /models gets only rules with a "match", and by default the
 * one model "mock". With no rule left the answer is 410. */
#ifndef LATHE_TESTS_MOCK_SERVER_H
#define LATHE_TESTS_MOCK_SERVER_H

#include "io/json.h"

typedef struct mock_server mock_server;

/* A request is {"method", "path", "headers": {lower-case name: value}, "body": JSON if any}. */
typedef lathe_json *(*mock_handler)(void *context, const lathe_json *request);

mock_server *mock_start(const char *script);
/* For requests that the script has no rule for: `handler` returns a new rule, or NULL. It is called
 * for one request at a time. */
void mock_set_handler(mock_server *server, mock_handler handler, void *context);
void mock_log_to(mock_server *server, const char *path); /* a line of JSON for each request */
const char *mock_url(const mock_server *server);         /* http://127.0.0.1:PORT */
size_t mock_count(mock_server *server);
/* NULL past the last. It lasts until the server stops. */
const lathe_json *mock_request(mock_server *server, size_t index);
void mock_stop(mock_server *server);

#endif
