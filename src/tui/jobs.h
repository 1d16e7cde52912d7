/* Work that computes or touches a disk, done off the workbench's thread.
 *
 * A job carries all that it needs and shares nothing: `work` runs on a lane's thread, then `done`
 * on the workbench's, which may take what the job holds. Each lane does its jobs in order, and no
 * lane waits for another, so a slow view never holds up an order. */
#ifndef LATHE_TUI_JOBS_H
#define LATHE_TUI_JOBS_H

#include "run/task.h"

typedef struct lathe_screen lathe_screen;
typedef struct lathe_ui lathe_ui;
typedef struct lathe_ui_job lathe_ui_job;
typedef struct lathe_jobs lathe_jobs;

typedef enum {
    LATHE_LANE_ORDERS,  /* steering, labels, the trash */
    LATHE_LANE_LAUNCH,  /* starting runs */
    LATHE_LANE_LIST,    /* reading all runs */
    LATHE_LANE_WATCH,   /* reading one */
    LATHE_LANE_ANSWERS, /* calculators, checks, completion */
    LATHE_LANE_VIEWS,   /* computed views and previews */
    LATHE_LANE_SLOW,    /* what those left out in their hurry */
    LATHE_LANE_FILES,   /* exports */
    LATHE_LANE_COUNT,
} lathe_lane;

struct lathe_ui_job {
    void (*work)(lathe_ui_job *job);
    void (*done)(lathe_ui *ui, lathe_ui_job *job); /* never called once cancelled; may be NULL */
    lathe_screen *screen; /* closing it cancels the job; NULL: it is done even on quitting */
    const char *topic;    /* a newer job of this screen and topic cancels it; may be NULL */
    bool quiet;           /* `done` says for itself whether to redraw */
    const lathe_task *task;
    lathe_json *in, *out; /* objects; `in` may start as NULL */
    lathe_view *view;
    void *data;
    void (*free_data)(void *data);
    lathe_error error;
    double seconds; /* that the work took */
    atomic_bool cancel;
};

/* `wake` is called on a lane's thread after each job. */
lathe_jobs *lathe_jobs_new(void (*wake)(void *unused));
/* Takes what `job` points at. */
void lathe_jobs_add(lathe_jobs *jobs, lathe_lane lane, const lathe_ui_job *job);
/* A NULL `topic` means all of the screen's. */
void lathe_jobs_cancel(lathe_jobs *jobs, const lathe_screen *screen, const char *topic);
/* Calls `done` for the jobs that have ended, and returns whether any wants a redraw. */
bool lathe_jobs_collect(lathe_jobs *jobs, lathe_ui *ui);
/* Whether a job of this lane has yet to be collected. */
bool lathe_jobs_pending(lathe_jobs *jobs, lathe_lane lane);
/* Waits for those that are not cancelled. */
void lathe_jobs_free(lathe_jobs *jobs);

#endif
