/* The inside of a run that this process owns. Internal to run/.
 *
 * Two threads serve it. The run's own thread runs the task, and at each boundary carries out
 * orders and takes checkpoints. Its keeper does the routine writing, so that a step never waits
 * for a disk, and watches the inbox. Locks are taken in the order `writing`, `mutex`, then that of
 * the process's list of runs. */
#ifndef LATHE_RUN_ENGINE_H
#define LATHE_RUN_ENGINE_H

#include "base/hash.h"
#include "io/json_lines.h"
#include "run/control.h"
#include "run/folder.h"
#include "run/run.h"

#include <pthread.h>

/* One thing that a stage keeps: an array, or a JSON slot. */
typedef struct {
    char *name; /* "STAGE:NAME" */
    lathe_array array;
    lathe_json **slot;
    bool output;
} lathe_kept;

typedef struct {
    char *path;
    lathe_key key;
    lathe_kept *kept;
    size_t kept_count;
    lathe_strings children; /* the paths opened so far, to refuse a repeat */
    int64_t step;           /* done in its loop */
    bool secret, entered;
    bool skipped;          /* an earlier attempt finished it */
    bool looped, stepping; /* its loop has begun; a step of it is under way */
} lathe_stage;

/* What a checkpoint holds for stages other than the open one, or has not yet handed back. */
typedef struct {
    lathe_state arrays; /* it owns their data too */
    lathe_json *values;
    lathe_json *finished; /* path: the run's step when it closed */
    lathe_digest digest;  /* of every output so far */
} lathe_saved;

/* Names are owned by the run, and last as long as it does. */
typedef struct {
    const char *series, *stage;
    int64_t step;
    double time, value;
} lathe_logged_point;

typedef struct {
    lathe_logged_point *items;
    size_t count, capacity;
} lathe_logged_points;

typedef struct {
    char *name;
    double last;
    bool logged;
} lathe_series_slot;

typedef enum { LATHE_GOING, LATHE_STOPPING, LATHE_INTERRUPTED } lathe_ending;

struct lathe_run {
    /* Set before the threads start. */
    char *dir;
    const lathe_task *task;
    bool secure, replaying;
    int64_t attempt;
    int lock;
    lathe_key key;
    lathe_lines metrics, journal, log;
    lathe_json *labels;
    char *parent, *family;
    atomic_int references;
    atomic_bool cancel;
    atomic_bool troubled; /* `trouble` is set */

    /* The run's own thread alone. */
    lathe_context context;
    lathe_stage *stages; /* open ones; the first is the task itself */
    size_t depth;
    lathe_strings paths; /* every stage's, for points to refer to */
    lathe_saved saved;
    lathe_json *position; /* while catching up with a checkpoint: where it was taken */
    lathe_json *schedule; /* journalled edits and commands still ahead, the next one last */
    lathe_json *commands; /* for this step */
    lathe_json *effects, *spent;
    lathe_json *inner_results; /* those made in stages, which a resume does not make again */
    lathe_json *view_artifacts;
    bool out_is_model;
    lathe_strings artifact_paths;
    lathe_logged_points row; /* logged since the last boundary */
    int64_t step, expected_steps, stop_at, first_loop_steps;
    int64_t checkpoint_step, steps_to_pause;
    bool first_loop_over, paused;
    bool loss_is_bad, bad_loss_reported;
    double clock_zero; /* moved on by time spent paused or queued */
    double checkpoint_due, pace_mark, show_due, rest_due;

    /* Under `mutex`. The run's thread is the only one to change `config`, and reads it freely. */
    pthread_mutex_t mutex;
    pthread_cond_t changed, keeper_wanted;
    lathe_config *config;
    lathe_json *document; /* run.json, less what lathe_run_snapshot adds */
    lathe_json *views, *unwritten_views;
    lathe_series_slot *series;
    size_t series_count;
    lathe_logged_points unwritten;
    double trend[LATHE_TREND_POINTS];
    int64_t trend_count, trend_stride, trend_seen;
    lathe_progress progress;
    lathe_status status;
    lathe_json *orders;
    int64_t orders_queued, orders_done, orders_shown; /* counts, so also the latest's number */
    lathe_ending ending_asked, ending;
    double ending_asked_at;
    int64_t hold_at, held;
    bool watched, dirty, urgent, closing, ended;
    double least_seconds;
    lathe_error trouble; /* from the keeper, for the run's thread to fail with */
    lathe_error failure;

    /* Under `writing`. */
    pthread_mutex_t writing;
    lathe_json *inbox; /* file name: its order's number */
    int written_status;
    bool disowned; /* another process took the folder over, so nothing more is written */

    /* Under the lock of the process's list of runs. */
    bool wants_core, has_core;
};

/* launch.c */

/* Makes a run's folder, whole or not at all, and returns its path. `fill` may add files first. */
char *lathe_folder_create(const char *runs, lathe_json *document, const lathe_launch *launch,
                          bool (*fill)(const char *dir, void *context, lathe_error *error),
                          void *context, int *lock, lathe_error *error);
/* The document of a run that has not begun. */
lathe_json *lathe_document_new(const lathe_config *config);
/* Starts the run of a locked folder from its newest checkpoint. Takes the document and the lock. */
lathe_run *lathe_run_take_up(const char *dir, lathe_json *document, const lathe_task *task,
                             int lock, const lathe_launch *launch, lathe_error *error);

/* inputs.c */

/* Records a Lua task's source as the input "task.lua". */
bool lathe_inputs_add_source(lathe_json *document, const lathe_task *task, lathe_error *error);
/* `known`, and key: {path, sha256} for each input file that it lacks. */
lathe_json *lathe_inputs_describe(const lathe_config *config, const lathe_json *known,
                                  lathe_error *error);
/* Checks a stored run's inputs, follows those that moved by changing `document`, and finds its
 * task. With `changed` (an array), a data file that differs is noted there and not refused. */
const lathe_task *lathe_inputs_check(lathe_json *document, const lathe_launch *launch,
                                     lathe_json *changed, lathe_error *error);

/* life.c */

lathe_run *lathe_run_new(const char *dir, lathe_json *document, const lathe_task *task, int lock,
                         const lathe_launch *launch);
bool lathe_run_begin(lathe_run *run, lathe_error *error);
/* Called with `mutex` held. `message` may be NULL. */
void lathe_run_set_status(lathe_run *run, lathe_status status, const char *message);
/* Waits as queued until a core is free, or the run is told to end. */
void lathe_run_await_core(lathe_run *run);

/* active.c */

void lathe_active_add(lathe_run *run);
void lathe_active_remove(lathe_run *run);
/* Takes a core if one is free and no older run waits for it; otherwise joins the queue. */
bool lathe_core_take(lathe_run *run);
/* Wakes lathe_await_runs. */
void lathe_announce(void);

/* stage.c */

lathe_stage *lathe_stage_top(lathe_run *run);
/* Whether the open stage is that of the checkpoint being caught up with. */
bool lathe_stage_is_target(lathe_run *run);
void lathe_stages_begin(lathe_run *run);
void lathe_stages_end(lathe_run *run);
void lathe_saved_free(lathe_saved *saved);
void lathe_saved_forget_stage(lathe_saved *saved, const char *path);
bool lathe_saved_add(lathe_saved *saved, const char *name, const lathe_array *array,
                     lathe_error *error);

/* step.c */

/* Counts the step under way, if any, as done. */
void lathe_step_finish(lathe_run *run);

/* journal.c */

/* An entry of this kind at the present step. */
lathe_json *lathe_entry(int64_t step, const char *kind, const char *origin);
/* Appends the entry, and frees it. */
void lathe_journal(lathe_run *run, lathe_json *entry);
/* Reads the edits, commands and effects that the journal already holds. */
void lathe_journal_load(lathe_run *run);
/* The entry for a checked edit or command; `setting` is a member named by its key. */
lathe_json *lathe_edit_entry(const lathe_config *config, int64_t step, const lathe_json *setting,
                             const char *origin);
/* Journals a checked edit or command, and puts it into effect. */
void lathe_edit(lathe_run *run, const lathe_json *setting, const char *origin);
/* Puts into effect the journalled edits up to and including `step`. */
void lathe_edits_catch_up(lathe_run *run, int64_t step);
/* Where a loop ends after `step` steps of the run, a fork's edits at that step take effect, as no
 * step may follow. Other edits at that step were made in the next loop, and wait for it. */
void lathe_fork_edits_catch_up(lathe_run *run, int64_t step);
/* The first lathe_step of a resumed loop is told its length before it can catch up, so on entering
 * that stage the edits of LATHE_LENGTH keys go ahead of the others. */
void lathe_lengths_catch_up(lathe_run *run);
/* The edits and commands among `entries`, copied, in the order in which they take effect. */
lathe_json *lathe_edits_in_order(const lathe_json *entries);
void lathe_apply_edit(lathe_json *values, const lathe_json *entry);

/* spending.c */

/* Gathers what the run's family has spent into its own record. */
bool lathe_spent_load(lathe_run *run, lathe_error *error);

/* emit.c */

/* Hands the logged points to the keeper. Called with `mutex` held. */
void lathe_row_hand_over(lathe_run *run, double now);
lathe_series_slot *lathe_series_slot_of(lathe_run *run, const char *name);
/* A member of the document; call with `mutex` held. */
lathe_json *lathe_part(lathe_run *run, const char *name);
/* Sets a member of that member, taking the lock itself. */
void lathe_part_set(lathe_run *run, const char *part, const char *name, lathe_json *value);
/* False if the run already has this warning. */
bool lathe_warning_add(lathe_run *run, const char *text);
/* Takes `view`, which is in its stored form. */
void lathe_view_store(lathe_run *run, const char *name, lathe_json *view);

/* artifacts.c */

/* Draws the artefacts that are views, drops those never written, and copies all to `out`. */
void lathe_artifacts_finish(lathe_run *run);
/* Copies a file or a folder. */
bool lathe_artifact_copy(const char *from, const char *to, const lathe_json *inputs,
                         lathe_error *error);

/* checkpoint.c */

void lathe_checkpoint_save(lathe_run *run, bool pin);
/* Loads the newest checkpoint that can be read, if there is one. */
bool lathe_checkpoint_load(lathe_run *run, lathe_error *error);
/* The task is back where the checkpoint was taken. */
void lathe_checkpoint_arrive(lathe_run *run);

/* keeper.c */

void *lathe_keeper(void *run);
/* The whole of run.json as it is now. Called with `mutex` held. */
lathe_json *lathe_run_snapshot(lathe_run *run);
/* Writes the points and views that wait. */
bool lathe_keeper_flush(lathe_run *run, lathe_error *error);
/* Flushes, and writes the document. */
bool lathe_keeper_publish(lathe_run *run, lathe_error *error);
/* A calculator's answer is made again sooner than a disk confirms it, so it is not waited for. */
lathe_write_mode lathe_run_write_mode(const lathe_run *run);

/* orders.c */

/* Queues the orders that other processes left. Called with `writing` held. */
void lathe_inbox_collect(lathe_run *run);
/* Removes the files of orders up to number `done`, which tells their senders. */
void lathe_inbox_acknowledge(lathe_run *run, int64_t done);
lathe_order_kind lathe_order_kind_of(const lathe_json *order);

/* verdict.c */

/* Compares a replay with its parent, and puts the outcome into its document. */
void lathe_replay_judge(lathe_run *run);

#endif
