/* Sweeps in the workbench. It only watches them: a detached process or Slurm runs their points, so
 * quitting never has to ask about one. */
#ifndef LATHE_TUI_SWEEP_H
#define LATHE_TUI_SWEEP_H

#include "tui/ui.h"

/* A form whose keys take alternatives, starting from a run's `settings`. */
void lathe_open_sweep_form(lathe_ui *ui, const lathe_task *task, const lathe_json *settings);
void lathe_open_sweep(lathe_ui *ui, const char *id);
/* An action: offers the stored sweeps. */
void lathe_choose_sweep(lathe_screen *screen, int unused);

#endif
