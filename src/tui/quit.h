/* What becomes of this process's runs when the workbench ends. */
#ifndef LATHE_TUI_QUIT_H
#define LATHE_TUI_QUIT_H

#include "tui/ui.h"

/* Sets ui->leaving, after asking if runs or hooks are live. */
void lathe_ask_to_quit(lathe_ui *ui);

/* These wait, so the terminal must be closed first. */

/* Checkpoints and stops every run, and prints how to go on. With `keep_running`, each that was
 * not paused goes on at once in a process of its own. */
void lathe_leave_runs(bool keep_running, const char *runs);
/* After a hang-up: stops the paused runs, and waits for the others to end. False if a signal cut
 * that short. */
bool lathe_finish_runs(void);

#endif
