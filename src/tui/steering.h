/* Starting runs, and the actions on a screen's `run`, whichever process owns it. Each returns at
 * once; a refusal comes later, as a notice. */
#ifndef LATHE_TUI_STEERING_H
#define LATHE_TUI_STEERING_H

#include "tui/facts.h"

/* Both open the new run, and take the settings. */
void lathe_launch_task(lathe_screen *screen, const lathe_task *task, lathe_json *settings);
void lathe_launch_fork(lathe_screen *screen, const char *dir, int64_t at, lathe_json *changes);
/* Forks a run screen's run at its end, and shows the fork on that same screen. Takes `changes`. */
void lathe_launch_redo(lathe_screen *screen, lathe_json *changes);

/* Edits live keys of the screen's run; takes `settings`. `done` gets them as the job's "settings",
 * and may be NULL. */
void lathe_send_edit(lathe_screen *screen, lathe_json *settings, const char *origin,
                     void (*done)(lathe_ui *ui, lathe_ui_job *job));
/* Does work that changes runs on disk, in turn with the orders. Takes `in`. */
void lathe_queue_order(lathe_screen *screen, void (*work)(lathe_ui_job *job), lathe_json *in);

/* Why an action on the screen's run is not available, or NULL. */
const char *lathe_needs_run(lathe_screen *screen);
const char *lathe_needs_known_task(lathe_screen *screen);
const char *lathe_needs_live_run(lathe_screen *screen);
const char *lathe_pause_label(const lathe_run_facts *run); /* what Space would do */

extern const lathe_handler lathe_steering_handlers[];

#endif
