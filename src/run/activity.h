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
/* Shows the view named and `text` as a question for a person, to be answered with the command
 * `key`, and waits until any order comes. End the step then: the next one gets the command. It does
 * not wait while the journal has the answers. */
void lathe_await_command(lathe_run *run, const char *key, const char *view, const char *text);
/* Whether the run is known to stand still after the step under way, for a single step or a hook.
 * Its views should then be made, however lately they were. Results must not depend on it. */
bool lathe_rests_next(lathe_run *run);
/* A log line that a headless run also prints at once. */
void lathe_notice(lathe_run *run, const char *text);

/* For a front end, on any thread: {notice, question: {step, key, text, view}}, with the members
 * that there are now. `view` is in its stored form. The caller frees it. */
lathe_json *lathe_run_appeal(lathe_run *run);

#endif
