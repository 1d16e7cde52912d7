/* The one loop of every task: a search after another, and a question, or a batch of them, a step.
 *
 *     lathe_pivot_session_open(&session, run);
 *     lathe_stage_open(run, "search");
 *     lathe_keep(run, ...);                        // the task's own state
 *     lathe_pivot_session_run(&session, &plan);
 *     lathe_stage_close(run);
 *     ...
 *     lathe_pivot_session_close(&session); */
#ifndef LATHE_METHODS_PIVOT_SESSION_H
#define LATHE_METHODS_PIVOT_SESSION_H

#include "methods/pivot/selector.h"
#include "run/throttle.h"

typedef enum {
    LATHE_PIVOT_FULL,
    LATHE_PIVOT_SINGLE,       /* one round, one instance */
    LATHE_PIVOT_NO_PARALLEL,  /* one instance */
    LATHE_PIVOT_NO_ITERATION, /* one round */
    LATHE_PIVOT_RANDOM,       /* nobody is asked, and the picks are random */
    LATHE_PIVOT_VARIANTS
} lathe_pivot_variant;

/* What a task adds. It keeps all that these depend on. */
typedef struct {
    /* Sets the session's scene, variant and trial: before a search, or within it on resuming. */
    bool (*stage)(void *task);
    /* Takes a search's answer, which is NULL if it has none. True if another search follows. */
    bool (*conclude)(void *task, const double *action);
    int64_t (*questions_after)(void *task); /* about how many follow this search; may be NULL */
    void (*show)(void *task);               /* the task's own views; may be NULL */
    void *task;
} lathe_pivot_plan;

typedef struct {
    lathe_run *run;
    const lathe_config *config;
    lathe_pivot_selector selector;
    lathe_pivot_scene scene;
    lathe_pivot_variant variant;
    int64_t trial; /* keys the random numbers, which the variants of a trial therefore share */
    lathe_pivot_rules rules;
    bool staged;
    lathe_throttle throttle;
    /* Kept in checkpoints. */
    lathe_pivot_search *search;
    lathe_json *latest; /* {instruction, reply, reasoning} */
    struct {
        int64_t steps, searches, answered, begun, over;
        int64_t instance, turn; /* of the round that was answered last; `turn` is -1 for none */
    } at;
} lathe_pivot_session;

bool lathe_pivot_session_open(lathe_pivot_session *session, lathe_run *run);
/* Enters the open stage and loops. Afterwards `at.over` says whether all was done. */
void lathe_pivot_session_run(lathe_pivot_session *session, const lathe_pivot_plan *plan);
void lathe_pivot_session_close(lathe_pivot_session *session);

/* The most calls of one search, if no reply is bad. */
int64_t lathe_pivot_budget(const lathe_config *config, lathe_pivot_variant variant);
/* Says before the first call how many there may be. */
void lathe_pivot_announce(const lathe_pivot_session *session, int64_t calls);
const char *lathe_pivot_variant_name(lathe_pivot_variant variant); /* for people */
/* The words that mark the stand-in's work, or NULL for any other selector. */
const char *lathe_pivot_disclaimer(const lathe_pivot_session *session);
/* Refuses a run in which no reply gave a label. */
bool lathe_pivot_refuse_unanswered(const lathe_pivot_session *session);

#endif
