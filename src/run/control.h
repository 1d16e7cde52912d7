/* Starting and steering runs, for front ends. Any thread may call these. Those that take a folder
 * touch the disk, so a screen calls them from a worker. */
#ifndef LATHE_RUN_CONTROL_H
#define LATHE_RUN_CONTROL_H

#include "run/function.h"
#include "run/record.h"

/* Starts as {0}. */
typedef struct {
    const char *runs;         /* the folder of runs, for a new one; NULL: lathe_runs_folder(NULL) */
    const char *name;         /* may be NULL */
    const lathe_json *labels; /* more labels (see lathe_label_run); may be NULL */
    const char *lua;      /* --lua FILE: accept this file for the Lua file of its name, or for the
                             only one, though it moved or changed */
    bool watched;         /* a person is there: a loss that is not finite pauses, not fails */
    double least_seconds; /* pace a run that would be over sooner to last about this long */
    bool held;            /* wait at the first boundary, as after lathe_run_hold_at(run, 0) */
    bool rewound;         /* a fork leaves out its parent's edits from its own step on */
    const lathe_json
        *moved; /* key: the new path of an input that moved; it must be the same file */
} lathe_launch;

/* Each starts a thread, and returns a handle to release. Releasing does not end the run. */
lathe_run *lathe_start(const lathe_config *config, const lathe_launch *launch, lathe_error *error);
lathe_run *lathe_resume(const char *dir, const lathe_launch *launch, lathe_error *error);
/* A new run that is its parent up to step `at`, and has `changes` (settings, or NULL) from there.
 * It repeats the parent's later edits of other keys. A negative `at` means the last checkpoint, or
 * for a finished run the end of its first loop, which extends it. */
lathe_run *lathe_fork(const char *dir, int64_t at, const lathe_json *changes,
                      const lathe_launch *launch, lathe_error *error);
/* A new run that repeats the journal; its report says `identical` and `first_difference`. */
lathe_run *lathe_replay(const char *dir, const lathe_launch *launch, lathe_error *error);

/* A handle on a run that is going on in this process, or NULL. */
lathe_run *lathe_run_find(const char *id);
lathe_strings lathe_active_runs(void); /* their ids, oldest first */
void lathe_run_release(lathe_run *run);
const char *lathe_run_id(const lathe_run *run);
const char *lathe_run_dir(const lathe_run *run);

/* These answer from memory, at once. */
lathe_status lathe_run_status(lathe_run *run);
/* The object of `--json` (see lathe_record_report), and how far it is. */
lathe_json *lathe_run_report(lathe_run *run);
lathe_progress lathe_run_progress(lathe_run *run);
bool lathe_run_last(lathe_run *run, const char *series, double *value);
/* Why it failed; the code is LATHE_OK if it has not. */
lathe_error lathe_run_failure(lathe_run *run);
/* True once it has ended and its folder is complete. Waits `seconds` at most (INFINITY works). */
bool lathe_run_wait(lathe_run *run, double seconds);

typedef enum {
    LATHE_DO_SET, /* edit live keys, or send commands, all at one step */
    LATHE_DO_PAUSE,
    LATHE_DO_CONTINUE,
    LATHE_DO_STEP, /* take one step, then pause */
    LATHE_DO_CHECKPOINT,
    LATHE_DO_STOP,      /* checkpoint, report what there is, and end as stopped */
    LATHE_DO_INTERRUPT, /* checkpoint and end as stopped, for someone who will resume it */
    LATHE_DO_UNWATCH,   /* nobody is there any more: drop `watched` and `least_seconds` */
} lathe_order_kind;

typedef struct {
    lathe_order_kind kind;
    const lathe_json *settings; /* for LATHE_DO_SET; null or "" returns a key to unset */
    const char *origin;         /* for the journal: "keyboard", "lua", "command line", "undo" */
} lathe_order;

/* Checks the order and queues it for the next boundary, without waiting or touching the disk. */
bool lathe_run_order(lathe_run *run, lathe_order order, lathe_error *error);
/* The same for any run: through its inbox if another process owns it. With `patience` above 0,
 * waits that long for the owner to take it; an order that is not taken by then stays queued, and
 * `*taken` (may be NULL) is false. */
bool lathe_send(const char *dir, lathe_order order, double patience, bool *taken,
                lathe_error *error);

/* Holding lets a script's thread act at an exact step. The run waits at the first boundary with
 * `step` or more steps done, until this is called again with a later step (INT64_MAX: never).
 * Orders queued meanwhile take effect before its next step. */
void lathe_run_hold_at(lathe_run *run, int64_t step);
/* The steps done if it is waiting so, else -1. */
int64_t lathe_run_held(lathe_run *run);
/* Lets a queued run have this one's core: a hook that waits for that run would wait for ever. */
void lathe_core_give_back(lathe_run *run);
/* Writes the folder now instead of within a tenth of a second, so that a hook reads its own step.
 */
void lathe_run_publish(lathe_run *run);
/* Waits until any of this process's runs is held, changes status or ends, or for `seconds`. Pass
 * what the last call returned (0 at first), and nothing that happened in between is missed. */
uint64_t lathe_await_runs(uint64_t seen, double seconds);

/* What the layers above lend to the engine. Set them once, before any run starts. */
typedef struct {
    bool (*save_png)(const lathe_view *view, const char *path, lathe_error *error);
    /* Runs a Lua file that defines tasks, and returns the one named. */
    const lathe_task *(*load_task)(const char *path, const char *name, lathe_error *error);
    lathe_function *(*load_function)(const lathe_function_source *source, lathe_error *error);
    /* Calls the function that a Lua file returns with `argument`, which it frees. */
    lathe_json *(*call_function)(const lathe_function_source *source, lathe_json *argument,
                                 lathe_error *error);
} lathe_services;

extern lathe_services lathe_engine_services;

#endif
