/* A sweep's points as a Slurm job array.
 *
 * A job is told only which stored sweep and which point, and reads the rest from the shared runs
 * folder, so no setting ever passes through a script. Slurm's programs are called without a shell.
 * Each point's folder names its job, which is how a rerun knows what is still pending. */
#ifndef LATHE_RUN_SLURM_H
#define LATHE_RUN_SLURM_H

#include "run/sweep.h"

#include <sys/types.h>

bool lathe_slurm_is_chosen(const lathe_json *options);
/* Checks Slurm's part of a sweep's `options`, of which `given` were chosen just now. */
bool lathe_slurm_check(const lathe_json *options, const lathe_json *given, lathe_error *error);

/* The script that would be submitted (one for each thousand points); "" if there is no work. */
char *lathe_slurm_script(const lathe_sweep *sweep, const char *program);
/* Saves the sweep, and submits the points that are neither finished, live nor pending. Returns the
 * ids of the arrays, which may be none, or NULL. */
lathe_json *lathe_slurm_submit(lathe_sweep *sweep, const char *program, lathe_error *error);
/* An object with a member for each of the points' jobs that is pending or running, and "asked" if
 * it took a question. NULL if Slurm does not answer. */
lathe_json *lathe_slurm_queue(const lathe_sweep *sweep, lathe_error *error);
bool lathe_slurm_cancel(lathe_sweep *sweep, lathe_error *error);

/* What a job does: runs its point until it ends or `terminated` is raised. Then it asks to be
 * requeued, unless Slurm is already ending it, as after scancel or Slurm's own requeue. */
bool lathe_slurm_work(lathe_sweep *sweep, const char *point_id, const atomic_bool *terminated,
                      lathe_error *error);

/* Starts a program from the PATH in a session of its own, with no input, and with its output and
 * errors going to those descriptors (-1: nowhere). */
bool lathe_spawn(const char *const *arguments, int output, int errors, pid_t *child,
                 lathe_error *error);

#endif
