/* The replies that a run has paid for: replies.jsonl in its folder, and the transcript that is made
 * from it. Internal to run/. */
#ifndef LATHE_RUN_REPLIES_H
#define LATHE_RUN_REPLIES_H

#include "io/chat.h"
#include "io/dictionary.h"
#include "io/json_lines.h"
#include "run/run.h"

typedef struct {
    lathe_reply reply; /* NONE until it arrives */
    bool claimed;      /* by a question that this attempt has asked, or will not ask again */
    bool used;         /* it counts among the run's calls; else it is a spare from a lost future */
    bool in_step;
    int64_t step, order, serial;
} lathe_paid_reply;

typedef struct {
    lathe_run *run;
    lathe_dictionary ids; /* "HASH.N" for the Nth time of a question; numbers `items` */
    lathe_paid_reply *items;
    size_t count;
    lathe_chat_usage used;
    int64_t cut_offs;
    lathe_lines file, transcript;
} lathe_replies;

/* What was asked up to the checkpoint counts as used, and the rest waits to be asked again. */
void lathe_replies_load(lathe_replies *replies, lathe_run *run);
/* The place of the reply to the next asking of the question with this hash. */
size_t lathe_replies_claim(lathe_replies *replies, const char *hash);
/* Counts that reply as used at this step, after storing `fresh` there unless it is NULL. */
void lathe_replies_use(lathe_replies *replies, size_t place, const lathe_reply *fresh,
                       int64_t order, int64_t serial);
void lathe_replies_close(lathe_replies *replies);

#endif
