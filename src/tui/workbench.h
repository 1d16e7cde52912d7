/* The terminal workbench. */
#ifndef LATHE_TUI_WORKBENCH_H
#define LATHE_TUI_WORKBENCH_H

#include "run/task.h"

/* Starts as {0}. */
typedef struct {
    const char *runs;           /* the folder of runs, absolute */
    const lathe_task *task;     /* open on its calculator or its form; NULL: home */
    const lathe_json *settings; /* for that task, as typed; may be NULL */
    const lathe_json *labels;   /* for the first run that it starts; may be NULL */
    const char *run_dir;        /* open on this run; may be NULL */
    const char *sweep;          /* or on the leaderboard of the sweep with this id */
    const char *glyphs;         /* "braille", "block" or "ascii"; NULL: by the locale */
    const lathe_json *lesson;   /* or on a lesson, as lathe_lesson_start takes it */
    bool presenting;
    lathe_error *unseen; /* if not NULL, the lesson plays with no terminal, and fails into this */
} lathe_workbench_options;

/* Takes over the terminal and its signals until the user quits. Returns the exit status,
 * unless it cannot open and leaves an error. */
int lathe_workbench(const lathe_workbench_options *options, lathe_error *error);

/* Whether the lesson can be read, and has no mistake that shows without playing it. */
bool lathe_workbench_check_lesson(const lathe_json *lesson, lathe_error *error);

#endif
