/* A task's need of memory, stated once it knows its sizes and before it works. */
#ifndef LATHE_RUN_NEED_H
#define LATHE_RUN_NEED_H

#include "run/run.h"

/* `bytes` is the most that the task will hold at once beyond what it holds now. If that cannot fit,
 * the run is refused with both sizes and with `keys`, a comma-separated list of what would shrink
 * it; those that the task lacks are left out. Returns whether the run is still good.
 *
 * Err low: the allocator still refuses what an estimate lets through, but nothing lets through what
 * an estimate refuses. */
bool lathe_need(lathe_run *run, double bytes, const char *keys);

/* For a graph, whose size no formula follows well: the arena's bytes that `work` takes for `rows`
 * rows, scaled up from trials on a few. `work` must change nothing that lasts. Where the first
 * trial shows that the need is a small share of the limit, that trial's bytes are the answer. */
double lathe_rehearse(lathe_context *context, int64_t rows, void (*work)(void *user, int64_t rows),
                      void *user);

/* For the engine, when a task returns: if it was the allocator that refused, adds the keys that the
 * user raised, also by an edit, and the files that they gave. */
void lathe_need_explain(lathe_run *run);

#endif
