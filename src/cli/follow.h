/* Seeing a headless run to its end: progress on standard error, and signals. */
#ifndef LATHE_CLI_FOLLOW_H
#define LATHE_CLI_FOLLOW_H

#include "cli/arguments.h"
#include "run/control.h"

/* From now on SIGINT and SIGTERM raise the returned flag (a third ends the process at once), and a
 * closed terminal or pipe is ignored. */
const atomic_bool *lathe_catch_signals(void);

/* Waits for the run, prints it, releases it, and returns the exit status. `run` may be NULL after
 * an error. */
int lathe_follow(lathe_arguments *arguments, lathe_run *run);
/* The same for a run that another process owns; a signal only ends the watching. */
int lathe_follow_elsewhere(lathe_arguments *arguments, const char *dir);

#endif
