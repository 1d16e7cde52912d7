/* liblathe: Lathe's tasks from C. Settings go in as on the command line, in a list that ends with
 * NULL; results come out by name. Any thread may call, and nothing prints or exits.
 *
 *     lathe_outcome *plan = lathe_ask("dp.epsilon", (const char *[]){"sigma=1.1", "n=60k", NULL});
 *     if (!lathe_outcome_error(plan))
 *         printf("%g\n", lathe_outcome_number(plan, "epsilon"));
 *     lathe_outcome_free(plan);
 */
#ifndef LATHE_LATHE_H
#define LATHE_LATHE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lathe_outcome lathe_outcome;

const char *lathe_version(void);

/* Asks a calculator, which makes no run and writes nothing. Never NULL. */
lathe_outcome *lathe_ask(const char *task, const char *const *settings);
/* Runs a task to its end, in the folder of runs `runs` (NULL: the usual one). Never NULL. */
lathe_outcome *lathe_perform(const char *task, const char *const *settings, const char *runs);

/* The strings below last until the outcome is freed. */

/* What went wrong, or NULL. */
const char *lathe_outcome_error(const lathe_outcome *outcome);
/* A result. True and false read as 1 and 0; one that is missing, or is text, as NaN. */
double lathe_outcome_number(const lathe_outcome *outcome, const char *name);
/* A result that is text, or NULL. */
const char *lathe_outcome_text(const lathe_outcome *outcome, const char *name);
/* An artefact's path, or NULL. */
const char *lathe_outcome_artifact(const lathe_outcome *outcome, const char *name);
/* All of it: what `lathe run --json` prints, or for a calculator {task, config, results, warnings}.
 */
const char *lathe_outcome_json(lathe_outcome *outcome);
void lathe_outcome_free(lathe_outcome *outcome);

#ifdef __cplusplus
}
#endif

#endif
