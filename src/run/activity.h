/* Long waits within a step, such as for a download or a server. Call from the run's own thread. */
#ifndef LATHE_RUN_ACTIVITY_H
#define LATHE_RUN_ACTIVITY_H

#include "run/run.h"

/* Shows `text` in the run's status, with a bar if `done` is from 0 to 1. "" takes it away. Returns
 * false as soon as someone asks the run to end, and the wait should then be given up. */
bool lathe_activity(lathe_run *run, const char *text, double done);
/* After such a wait was given up. The step under way does not count, and no checkpoint follows. A
 * run that was stopped goes on to report what it has, and an interrupted one ends. */
void lathe_abandon_step(lathe_run *run);

#endif
