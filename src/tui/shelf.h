/* Looking after stored runs: their labels, and the trash. */
#ifndef LATHE_TUI_SHELF_H
#define LATHE_TUI_SHELF_H

#include "tui/ui.h"

/* Both take `dirs`, an array of run folders. Trashing leaves a run's own screen. */
void lathe_trash_runs(lathe_screen *screen, lathe_json *dirs);
void lathe_tag_runs(lathe_screen *screen, lathe_json *dirs);

/* Actions. */
enum { LATHE_LABEL_NAME, LATHE_LABEL_TAGS, LATHE_LABEL_NOTE };
void lathe_label_this_run(lathe_screen *screen, int which);
void lathe_trash_this_run(lathe_screen *screen, int unused);
void lathe_untrash_runs(lathe_screen *screen, int unused);

#endif
