/* Reading one run for its screen. The record travels with the job, so only one thread has it. */
#ifndef LATHE_TUI_WATCH_H
#define LATHE_TUI_WATCH_H

#include "tui/facts.h"

typedef struct {
    lathe_record *record, *parent;
    /* What a read leaves for the screen to take. All are NULL if nothing was new or asked for. */
    lathe_run_facts *facts;
    lathe_view **views; /* one for each name that was asked for; NULL where it failed */
    size_t view_count;
} lathe_watch;

void lathe_watch_free(void *watch);

/* A job's work, with a lathe_watch as `data`.
 *   in:  {dir, views: [name], stale: whether to make them even if nothing is new, x, step}
 *   out: {changed, views: as lathe_record_views, problems: {name: text}, series: [name], settled,
 *         undo: the settings that take the last edit back, verdict: of a replay, artifacts,
 *         warnings: a count, and the listings results, log and journal} */
void lathe_watch_read(lathe_ui_job *job);
/* A job's work that makes a computed view. in: {dir, view, keys, cursor, hurried} */
void lathe_watch_compute(lathe_ui_job *job);

#endif
