/* The one reader of a run folder (docs/run-folder.md), whichever process writes it. It never runs
 * anything that it finds there. A record belongs to one thread at a time. */
#ifndef LATHE_RUN_RECORD_H
#define LATHE_RUN_RECORD_H

#include "run/task.h"

typedef enum {
    LATHE_QUEUED,
    LATHE_RUNNING,
    LATHE_PAUSED,
    LATHE_STOPPED,
    LATHE_DONE,
    LATHE_RUN_FAILED,
    LATHE_CRASHED,
} lathe_status;

const char *lathe_status_name(lathe_status status);
bool lathe_status_is_live(lathe_status status); /* queued, running or paused */

/* Steps count through all of a run's stages. */
typedef struct {
    int64_t step, steps;  /* done, and expected in all (0: not known) */
    int64_t checkpoint;   /* the newest one's step, or -1 */
    int64_t last_good;    /* after a loss that was not finite, the step to fork from; else -1 */
    double seconds, rate; /* time spent running; steps a second lately */
    double pace;          /* the steps a second that it is held to, or 0 */
    double memory;        /* bytes, of the owning process */
    char stage[96];
    char activity[128];   /* what it waits for within a step, such as a download; or "" */
    double activity_done; /* from 0 to 1; negative if that cannot be told */
} lathe_progress;

/* A series as logged: values[i] came when steps[i] steps were done, times[i] seconds in. */
typedef struct {
    char *name;
    double *steps, *times, *values;
    size_t count;
} lathe_history;

enum { LATHE_TREND_POINTS = 16 };

/* Read its fields, and change none. The pointers last until the next refresh. */
typedef struct {
    char *dir;
    char *id;
    char *damage; /* NULL, or what is wrong, naming the file; the other fields are then empty */
    const char *task_name;
    const lathe_task *task; /* NULL if this process does not know it */
    lathe_status status;
    const char *message; /* why it failed or paused itself, or NULL */
    const char *parent;  /* id, or NULL */
    int64_t forked_at;   /* -1 unless it is a fork */
    bool is_replay, secure;
    double created;   /* seconds since 1970 */
    const char *host; /* where its owner runs or ran */
    bool elsewhere;   /* that is not this machine */
    lathe_progress progress;
    const char *name, *note;           /* or NULL */
    const lathe_json *labels;          /* name, note, tags (a list), and any others */
    const lathe_json *start;           /* the config as it began */
    const lathe_json *config;          /* as it is now */
    const lathe_json *given, *settled; /* see lathe_config and lathe_settled */
    const lathe_json *inputs;          /* key: {path, sha256} */
    const lathe_json *results, *warnings;
    const lathe_json *last;           /* series: its newest value */
    const char *headline;             /* a name in `results` or `last`, or NULL */
    double trend[LATHE_TREND_POINTS]; /* the headline series, thinned */
    size_t trend_count;
    lathe_json *document; /* all of run.json, with live.json over it */

    /* Empty until refreshed with LATHE_READ_LOGS. */
    lathe_history *series;
    size_t series_count;
    lathe_json *journal; /* [{step, kind, ...}]; an edit has key, old, new and origin */
    lathe_json *log;     /* [{step, level: "info" or "warning", text}] */

    struct lathe_record_cursor *cursor; /* the reader's own */
} lathe_record;

enum { LATHE_READ_LOGS = 1 };

/* Never NULL: what cannot be read has `damage`. */
lathe_record *lathe_record_open(const char *dir, unsigned what);
/* Reads only what is new, and returns whether anything was. Cheap when nothing is. */
bool lathe_record_refresh(lathe_record *record, unsigned what);
void lathe_record_free(lathe_record *record);

/* {format, run, dir, task, status, config, results, artifacts, warnings}, and where they apply:
 * name, tags, note, error, parent, forked_at, resumed_from, identical, first_difference, changed.
 */
lathe_json *lathe_record_report(const lathe_record *record);
/* The headline's value: the result if it is there, else the series' last; NULL if neither. */
const lathe_json *lathe_record_headline(const lathe_record *record);
const lathe_history *lathe_record_series(const lathe_record *record, const char *name);
/* The steps of the checkpoints that are kept, rising. The caller frees the array. */
int64_t *lathe_checkpoint_steps(const char *dir, size_t *count);

/* The views that it has now, in order: [{name, title, overview, source}], where source is "series",
 * "stored" or "computed". A series that no chart holds gets a chart of its own. Needs the logs. */
lathe_json *lathe_record_views(const lathe_record *record);

/* Starts as {0}. */
typedef struct {
    const char *x; /* for charts: NULL or "step", "time", or a series */
    bool back;     /* show a stored view as it was at the last checkpoint not after `step` */
    int64_t step;
    const lathe_json *view_keys, *cursor; /* for computed views */
    const atomic_bool *cancel;
    bool hurried; /* see lathe_inspection */
} lathe_view_request;

/* A new view, with edits and checkpoints marked on charts. It may read files or compute.
 * `request` may be NULL. Needs the logs. */
lathe_view *lathe_record_view(const lathe_record *record, const char *name,
                              const lathe_view_request *request, lathe_error *error);
/* The chart of one series alone, in the looks of the task's chart that holds it. */
lathe_view *lathe_record_series_chart(const lathe_record *record, const char *series, const char *x,
                                      lathe_error *error);

#endif
