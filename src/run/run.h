/* What a task sees of its run. Call all of it from the run's own thread.
 *
 * A task is straight-line code, and has no resume code of its own:
 *
 *     lathe_stage_open(run, "fold%d", fold);
 *     lathe_keep(run, "weights", weights);          // an output: restored even once finished
 *     if (lathe_stage_enter(run)) {                 // false if an earlier attempt finished it
 *         lathe_keep(run, "momentum", momentum);    // working state: needed only while open
 *         for (int64_t t; lathe_step(run, steps, &t);)
 *             lathe_log_series(run, "loss", train_once(weights, momentum, ...));
 *     }
 *     lathe_stage_close(run);
 *
 * Resume runs the task again from its first line. Finished stages are skipped, lathe_keep fills
 * arrays from the checkpoint, keys take the values that they had at each point, and what was
 * already emitted is not emitted twice. For that to be right:
 *   - a stage holds either one loop of steps or other stages, and its name is unique in its parent;
 *   - a stage keeps everything that it changes, and sets first values before keeping them;
 *   - code outside loops is cheap and deterministic, and random numbers come from lathe_random.
 *
 * A failure goes into the context's error. From then on stages are not entered and loops end, so
 * a task checks lathe_ok only before it would use something that may be missing. When the user
 * stops the run, loops end likewise but the context stays good: the task goes on to report what it
 * has, and lathe_stopping tells it to leave out what it has not. */
#ifndef LATHE_RUN_RUN_H
#define LATHE_RUN_RUN_H

#include "run/task.h"
#include "tensor/context.h"
#include "tensor/loop.h"
#include "tensor/state.h"

lathe_context *lathe_run_context(lathe_run *run);
lathe_error *lathe_run_error(lathe_run *run); /* the context's */
/* Live keys change in it during lathe_step, so read them inside the loop. */
const lathe_config *lathe_run_config(const lathe_run *run);
const char *lathe_run_id(const lathe_run *run);
const char *lathe_run_dir(const lathe_run *run);
/* The id of the run that this one was forked from or replays, or NULL. */
const char *lathe_run_parent(const lathe_run *run);
bool lathe_run_is_secure(const lathe_run *run);
/* Tells the engine what an unset key came to, such as a calibrated sigma, so that screens show it
 * and a nudge starts from it. The config itself stays unset. */
void lathe_settled(lathe_run *run, const char *key, double value);

/* Stages and steps. */

void lathe_stage_open(lathe_run *run, const char *format, ...) LATHE_PRINTF(2, 3);
/* A secure run stores nothing of the open stage or its children, and resume repeats them. Call it
 * right after opening. */
void lathe_stage_secret(lathe_run *run);
bool lathe_stage_enter(lathe_run *run);
void lathe_stage_close(lathe_run *run);

/* The memory must stay put until the stage closes, or for working state until its loop ends. */
void lathe_keep(lathe_run *run, const char *name, lathe_array array);
void lathe_keep_state(lathe_run *run, const lathe_state *state);
/* For state whose size changes. Restoring replaces `*slot`, which the task still frees. */
void lathe_keep_json(lathe_run *run, const char *name, lathe_json **slot);

/* The boundary before each step, where the engine pauses, paces, edits and checkpoints. Sets
 * `*step` (0, 1, ...) and returns true while fewer than `steps` are done. `steps` may change from
 * call to call, and a loop may also break. */
bool lathe_step(lathe_run *run, int64_t steps, int64_t *step);
bool lathe_stopping(const lathe_run *run);
/* The steps that all loops together will take, if there are several: for progress and pacing. */
void lathe_expect_steps(lathe_run *run, int64_t steps);
/* The next value sent for a LATHE_COMMAND key before this step, or NULL. Good for this step. */
const lathe_json *lathe_command(lathe_run *run, const char *key);
/* For the shared trainer. */
lathe_loop lathe_run_loop(lathe_run *run);

/* Keyed by (seed, stage, stream, step); by a fresh secret in place of the seed in a secure run.
 * Outside a loop the step is fixed, so the same call gives the same numbers. */
lathe_rng lathe_random(lathe_run *run, const char *stream);
lathe_rng lathe_random_at(lathe_run *run, const char *stream, int64_t step);
/* The same for a stage named by its path: for a baseline that repeats another stage's draws. */
lathe_rng lathe_random_of(lathe_run *run, const char *stage, const char *stream, int64_t step);

/* What a task emits. */

/* A point at the present step. A `loss` that is not finite pauses or fails the run. */
void lathe_log_series(lathe_run *run, const char *name, double value);
void lathe_log(lathe_run *run, const char *format, ...) LATHE_PRINTF(2, 3);
void lathe_warn(lathe_run *run, const char *format, ...) LATHE_PRINTF(2, 3);
void lathe_result(lathe_run *run, const char *name, double value);
void lathe_result_bool(lathe_run *run, const char *name, bool value);
void lathe_result_text(lathe_run *run, const char *name, const char *value);
/* Replaces the view of that name, and frees `view`. */
void lathe_show(lathe_run *run, const char *name, lathe_view *view);
/* True about ten times a second: when a costly view is worth making. Results must not depend on it.
 */
bool lathe_show_due(lathe_run *run);
/* Names an artefact, and returns the path for the task to write it to; the run owns the string. A
 * finished run's artefacts are also copied to the folder that an `out` key names. */
const char *lathe_artifact(lathe_run *run, const char *name, const char *file);
void lathe_artifact_text(lathe_run *run, const char *name, const char *file, const char *text);
/* An artefact that the engine draws from the named view when the task returns. The ending of
 * `file` picks the form: .png, .csv, or .md for a text view. */
void lathe_artifact_view(lathe_run *run, const char *name, const char *file, const char *view);
/* Solves the task's calculator, and emits its results and warnings. */
bool lathe_run_calculator(lathe_run *run);

/* What is never rolled back. */

/* Appends to the record of privacy spent, and in a secure run returns once that is on disk.
 * Takes `entry`. See also run/spending.h. */
bool lathe_spend(lathe_run *run, lathe_json *entry);
/* Every entry so far: of earlier attempts, of ancestors, and of their other forks. */
const lathe_json *lathe_spent(const lathe_run *run);
/* Acts on the world once. The outcome is journalled under (stage, step, name), and resume and
 * replay get it back without calling `act`. The run owns it. NULL after a failure. */
const lathe_json *lathe_effect(lathe_run *run, const char *name,
                               lathe_json *(*act)(void *context, lathe_error *error),
                               void *context);

#endif
