/* A sweep is a list of points, and a point is one task with settings and input files
 * (docs/sweeps.md).
 *
 * Both are named by a hash of what they are. A point's folder says which ordinary run is its own,
 * and is shared by all sweeps of that runs folder. So asking again, or for a wider grid, finds what
 * is finished, and any number of processes on any machines may work on one sweep. A sweep's state
 * is never stored: it is read from its points' runs.
 *
 * A lathe_sweep belongs to one thread at a time. All of this may touch the disk or ask Slurm. */
#ifndef LATHE_RUN_SWEEP_H
#define LATHE_RUN_SWEEP_H

#include "run/record.h"

enum { LATHE_SWEEP_FORMAT = 1, LATHE_MOST_POINTS = 10000 };

typedef struct {
    const char *id;
    const lathe_json *settings; /* all that its run is given */
    const lathe_json *varied;   /* its values of the keys that vary */
    const lathe_json *inputs;   /* key: {path, sha256} */
    char *dir;
    lathe_status status;  /* with no run: queued if someone will start it, else stopped */
    lathe_record *record; /* NULL until it has a run */
    lathe_json *job;      /* {job, name} of the Slurm job that it was last given to, or NULL */
    bool in_slurm;        /* that job is pending or running */
    char *problem;        /* why its run could not start or resume, or NULL */
} lathe_sweep_point;

/* Read its fields, and change none. */
typedef struct {
    char *runs, *dir;
    const char *id, *task_name;
    const lathe_task *task; /* only in a sweep that was planned, not opened */
    lathe_json *document;   /* sweep.json */
    lathe_json *options;    /* part of it; see lathe_sweep_options */
    const lathe_json *keys; /* the names of those that vary */
    lathe_sweep_point *points;
    size_t count;
    lathe_status status;
    size_t tally[LATHE_CRASHED + 1]; /* points by status */
    lathe_json *queue;               /* Slurm's last answer; NULL if it gave none */
    double queue_due;
} lathe_sweep;

/* ---- Planning (sweep_plan.c) ---- */

/* How to search, rank and run: random, seeds, metric, backend and the rest. */
extern const lathe_param lathe_sweep_options[];

/* Makes and checks every point, and writes nothing. In `space` a key has one value, text such as
 * "1,2" or "1e-3..1", or an array of alternatives. `pairs` are key=value words that override it,
 * where a repeated key adds alternatives. Any of the three may be NULL. */
lathe_sweep *lathe_sweep_plan(const char *runs, const lathe_task *task, const lathe_json *space,
                              const lathe_strings *pairs, const lathe_json *options,
                              lathe_error *error);
/* Checks `options` and puts them over the sweep's own, in memory. */
bool lathe_sweep_choose(lathe_sweep *sweep, const lathe_json *options, lathe_error *error);

/* ---- Storing and reading (sweep_store.c) ---- */

/* Takes `document`. */
lathe_sweep *lathe_sweep_from(const char *runs, lathe_json *document, lathe_error *error);
bool lathe_sweep_save(lathe_sweep *sweep, lathe_error *error);
lathe_sweep *lathe_sweep_open(const char *runs, const char *id, lathe_error *error);
/* Reads what is new of the points. Slurm is asked every few seconds at most. */
void lathe_sweep_refresh(lathe_sweep *sweep);
/* Reads one point's run, job and problem, and leaves its status alone. */
void lathe_point_read(const lathe_sweep *sweep, lathe_sweep_point *point);
void lathe_sweep_free(lathe_sweep *sweep);
/* id: {created, name} for each stored sweep, newest first. */
lathe_json *lathe_sweep_index(const char *runs);
/* The id that a sweep's name, its id or a unique prefix of that selects, or NULL. */
char *lathe_sweep_select(const char *runs, const char *selector);
/* Forgets a sweep that is not live. Its runs stay. */
bool lathe_sweep_remove(lathe_sweep *sweep, lathe_error *error);

/* The folders that hold nothing of use: those of dead drivers, and of points that have neither a
 * run nor a stored sweep. A run in the trash counts as gone. */
lathe_strings lathe_sweep_leftovers(const char *runs);

/* ---- Running (sweep_drive.c) ---- */

typedef struct lathe_driver lathe_driver;

/* A driver runs the unfinished points of a saved sweep in this process (only one, unless `only` is
 * NULL), and waits for those that others own. A point that fails is no error. */
lathe_driver *lathe_driver_new(lathe_sweep *sweep, lathe_sweep_point *only, lathe_error *error);
/* Waits `seconds` at most for news, starts what can start, and returns whether there is more to do.
 * Call it several times a second. */
bool lathe_driver_advance(lathe_driver *driver, double seconds);
/* Makes the runs that it still owns checkpoint and end, waits for that, and refreshes the sweep. */
void lathe_driver_free(lathe_driver *driver);
/* Saves it, and leaves its points to Slurm if that is its backend, else to a detached process of
 * this program. Returns once they are under way. */
bool lathe_sweep_send_off(lathe_sweep *sweep, lathe_error *error);
/* Whether any process drives all of it. */
bool lathe_sweep_is_driven(const lathe_sweep *sweep);
/* Ends its drivers, jobs and runs wherever they are, and waits `patience` seconds for that. */
bool lathe_sweep_stop(lathe_sweep *sweep, double patience, lathe_error *error);
/* The path of this program, for jobs and detached processes to run. The caller frees it. */
char *lathe_own_program(void);

/* ---- Showing (sweep_board.c, sweep_views.c) ---- */

/* The object of `--json`: {format, sweep, task, status, metric, leaderboard, best, points, ...}. */
lathe_json *lathe_sweep_report(const lathe_sweep *sweep);
/* That of each stored sweep, newest first. One that cannot be read has the status "damaged". */
lathe_json *lathe_sweep_reports(const char *runs);
/* A report's leaderboard as a table, a row for each of its entries. With `digits` above 0 the
 * numbers become text, rounded as the task asks. */
lathe_view *lathe_sweep_table(const lathe_json *report, int digits);
/* A report's views, as [{name}]: "leaderboard", and "by-KEY" for each key that varies. */
lathe_json *lathe_sweep_views(const lathe_json *report);
lathe_view *lathe_sweep_view(const lathe_json *report, const char *name, lathe_error *error);
/* A report in one line, for a list: "6 done; best accuracy 0.97". The caller frees it. */
char *lathe_sweep_summary(const lathe_json *report);
/* "4 done, 2 running, 6 queued". The caller frees it. */
char *lathe_sweep_tally(const lathe_json *counts);

#endif
