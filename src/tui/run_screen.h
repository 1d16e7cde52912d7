/* A run's screen, shared by its parts: run_screen.c follows the run, run_settings.c steers it,
 * and run_draw.c draws it. */
#ifndef LATHE_TUI_RUN_SCREEN_H
#define LATHE_TUI_RUN_SCREEN_H

#include "tui/watch.h"

typedef struct {
    lathe_screen screen;
    char *dir;
    lathe_run_facts *facts; /* NULL until it has been read */
    lathe_json *details;    /* the last `out` of lathe_watch_read */
    lathe_json *pending;    /* edits that were sent and have not shown yet */
    bool undoing;           /* they are an undo */
    int64_t edit_step;      /* when the last was sent */
    double edit_time;
    lathe_json *view_keys;
    lathe_json *redo; /* edits to a brief task's finished run, which wait for a fork; or NULL */
    double switched;  /* when it turned to a fork of its run; 0 if never */
    bool just_started;
    int64_t offered; /* the last good step that the user was offered, or -1 */

    lathe_watch *watch; /* NULL while a job has it */
    bool reading;
    bool finishing; /* a job is at what a hurried view left out */
    bool gave_up;   /* it failed, and is not tried again until a key changes */
    double due, compute_due;
    int64_t scrubbed; /* the step at which stored views were last asked for */
} lathe_run_screen;

/* Follows another run of the same task, and keeps the focus, the tab and the cursor. */
void lathe_run_screen_switch(lathe_screen *screen, const char *dir);
void lathe_run_screen_draw(lathe_screen *screen, lathe_cells *cells, lathe_box body);
void lathe_run_screen_status(lathe_screen *screen, lathe_pen *pen);
void lathe_run_screen_footer(lathe_screen *screen, lathe_buffer *spec);

/* Takes new `facts` into the settings, and drops the pending edits that they show. */
void lathe_run_settings_follow(lathe_run_screen *self);
void lathe_run_settings_change(lathe_screen *screen, const lathe_param *param,
                               const lathe_json *value);
void lathe_run_settings_look(lathe_screen *screen, const lathe_param *param,
                             const lathe_json *value);
void lathe_run_settings_undo(lathe_screen *screen, int unused);
const char *lathe_run_settings_needs_edit(lathe_screen *screen);

#endif
