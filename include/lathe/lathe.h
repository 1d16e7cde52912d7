/* liblathe: run, steer and read Lathe's tasks from C or C++.
 *
 *     const char *settings[] = {"data=wine", "epsilon=2", NULL};
 *     lathe_outcome *outcome = lathe_perform("dp.train", settings, NULL);
 *     if (!lathe_outcome_error(outcome))
 *         printf("%g\n", lathe_outcome_number(outcome, "accuracy"));
 *     lathe_outcome_free(outcome);
 *
 * Build with `cc prog.c $(pkg-config --cflags --libs lathe)`. The manual's page is library.md.
 *
 * task       a name from `lathe list`, or the path of a Lua file that defines a task
 * settings   "key=value" as on the command line, in a list that ends with NULL; or NULL for none
 * run        an id or a unique prefix of one, a name, "last", or a run folder's path
 * runs       the folder of runs; NULL is the one that the `lathe` program uses
 *
 * No function returns a NULL outcome or job: one that failed holds the reason, and every function
 * takes it. Any thread may call, but one at a time for each outcome or job. Nothing prints. */
#ifndef LATHE_LATHE_H
#define LATHE_LATHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *lathe_version(void);

/* Outcomes: what a calculator or a run came to. Strings and arrays last until it is freed. */

typedef struct lathe_outcome lathe_outcome;

/* Asks a calculator, which makes no run and writes nothing. */
lathe_outcome *lathe_ask(const char *task, const char *const *settings);
/* Runs a task to its end. */
lathe_outcome *lathe_perform(const char *task, const char *const *settings, const char *runs);
/* Reads a stored run as it is now, whoever made it and whatever its status. */
lathe_outcome *lathe_read(const char *run, const char *runs);
void lathe_outcome_free(lathe_outcome *outcome);

/* What went wrong, or NULL. */
const char *lathe_outcome_error(const lathe_outcome *outcome);
/* The exit status that `lathe` would give: 0 fine, 1 failed, 2 bad input, 130 stopped. */
int lathe_outcome_code(const lathe_outcome *outcome);
/* The run's id and its status, such as "done" or "stopped"; NULL if there is no run. */
const char *lathe_outcome_run(const lathe_outcome *outcome);
const char *lathe_outcome_status(const lathe_outcome *outcome);
/* A result. True and false read as 1 and 0; one that is missing, or is text, as NaN. */
double lathe_outcome_number(const lathe_outcome *outcome, const char *name);
/* A result that is text, or NULL. */
const char *lathe_outcome_text(const lathe_outcome *outcome, const char *name);
/* An artefact's path, or NULL. */
const char *lathe_outcome_artifact(const lathe_outcome *outcome, const char *name);
/* The number of points in a run's curve, such as "loss"; 0 if it has no such series. Point i is
 * (*values)[i], logged when (*steps)[i] steps were done. Either pointer may be NULL. */
size_t lathe_outcome_series(lathe_outcome *outcome, const char *name, const double **steps,
                            const double **values);
/* Writes one of a run's views to a path that ends in .png or .csv, or for a graph in .dot or
 * .graphml. Returns NULL, or what went wrong, which lasts until the next export. */
const char *lathe_outcome_export(lathe_outcome *outcome, const char *view, const char *path);
/* All of it: what `lathe run --json` prints, or for a calculator {task, config, results, warnings}.
 */
const char *lathe_outcome_json(lathe_outcome *outcome);

/* Jobs: a run on a thread of its own, which you steer. A new job waits before its next step. */

typedef struct lathe_job lathe_job;

lathe_job *lathe_job_start(const char *task, const char *const *settings, const char *runs);
/* Takes up a stopped or crashed run from its last checkpoint. */
lathe_job *lathe_job_resume(const char *run, const char *runs);
/* A new run that is `run` up to step `at`, and has `settings` from there. A negative `at` is the
 * last checkpoint, or extends a finished run. */
lathe_job *lathe_job_fork(const char *run, int64_t at, const char *const *settings,
                          const char *runs);

/* Lets it go on until `step` steps are done, and returns true while it waits there. Returns false
 * once it has ended. */
bool lathe_job_run_to(lathe_job *job, int64_t step);
/* Lets it go on freely, and returns whether it has ended within `seconds`; 0 does not wait. */
bool lathe_job_wait(lathe_job *job, double seconds);
/* Edits live keys or sends commands, before its next step. Returns NULL, or why they were all
 * refused, which lasts until the next call. */
const char *lathe_job_steer(lathe_job *job, const char *const *settings);

/* The run's id; NULL if it could not start. */
const char *lathe_job_id(const lathe_job *job);
/* The steps done. */
int64_t lathe_job_step(const lathe_job *job);
/* The newest value of a series, or NaN. */
double lathe_job_last(const lathe_job *job, const char *series);

/* End every job with one of these, which free it. The first lets it run to its end. The second
 * takes a checkpoint and stops it, so that it can be resumed. */
lathe_outcome *lathe_job_finish(lathe_job *job);
lathe_outcome *lathe_job_stop(lathe_job *job);

#ifdef __cplusplus
}
#endif

#endif
