/* A task's questions to a served model (docs/endpoints.md).
 *
 *     lathe_endpoint *endpoint = lathe_endpoint_open(run);   // once, outside every stage
 *     ...
 *         for (int64_t t; lathe_step(run, batches, &t);) {
 *             bool all = lathe_endpoint_ask(endpoint, questions, count, replies);
 *             ...                                   // use those whose kind is not NONE; free all
 *             if (!all)
 *                 break;
 *         }
 *     ...
 *     lathe_endpoint_report(endpoint);
 *     lathe_endpoint_close(endpoint);
 *
 * Each reply is recorded in the run's folder as it arrives. A resume, fork or replay that comes to
 * the same question gets that reply, and sends nothing. */
#ifndef LATHE_RUN_ENDPOINT_H
#define LATHE_RUN_ENDPOINT_H

#include "io/chat.h"
#include "run/run.h"

/* endpoint, endpoint_model, api_key_env, temperature, timeout, retries, concurrency, max_calls and
 * extra_body. A task lists this table, and has the row below, with its default, in its own. */
extern const lathe_param lathe_endpoint_params[];
#define LATHE_MAX_TOKENS_PARAM(initial)                                                            \
    { "max_tokens", LATHE_INTEGER, initial, "the longest reply to ask for", .range = "[1,1e7]" }

typedef struct lathe_endpoint lathe_endpoint;

/* Never NULL, and needs no `endpoint` key: without one, the first question is refused by that
 * name. Bad keys fail the run here. */
lathe_endpoint *lathe_endpoint_open(lathe_run *run);
/* Asks `concurrency` questions at a time, so give it at least that many. True if all were answered.
 * Otherwise the run has failed, is stopping (lathe_stopping), or has used up max_calls (it has been
 * warned, and goes on to report what it has). Free every reply in either case. */
bool lathe_endpoint_ask(lathe_endpoint *endpoint, const lathe_question *questions, size_t count,
                        lathe_reply *replies);
bool lathe_endpoint_exhausted(const lathe_endpoint *endpoint); /* max_calls held a question back */
/* Of the whole run, with its earlier attempts: equal in a resume and a replay. */
lathe_chat_usage lathe_endpoint_used(const lathe_endpoint *endpoint);
/* Emits the results `calls`, `prompt_tokens` and `completion_tokens`, and if replies were cut off,
 * a warning that says to raise max_tokens. */
void lathe_endpoint_report(lathe_endpoint *endpoint);
/* Puts the `transcript` artefact, which exists once there is a reply, in order. */
void lathe_endpoint_close(lathe_endpoint *endpoint);

#endif
