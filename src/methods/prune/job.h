/* The stages that apply, compare and search are made of.
 *
 * Checkpoints hold their figures, but neither weights nor leaves, which may take gigabytes. Each
 * step therefore asks for all the work up to its own: after a resume or a fork, that repeats
 * whatever is not in the run's folder. */
#ifndef LATHE_METHODS_PRUNE_JOB_H
#define LATHE_METHODS_PRUNE_JOB_H

#include "methods/prune/pass.h"
#include "methods/prune/survey.h"
#include "nn/choices.h"
#include "run/run.h"

#define LATHE_PRUNE_RECORD "lathe-prune.json" /* the settings, in a pruned folder */

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_prune_setup setup;
    lathe_questions *questions; /* or NULL */
    char *leaves;               /* the folder */
    lathe_prune_survey gradients;
} lathe_prune_job;

/* What a model scored; NaN for what was not measured. */
typedef struct {
    double perplexity, accuracy, accuracy_norm;
} lathe_prune_score;

/* Refuses whatever can be refused before the long work. Close the job whatever the outcome.
 * `delivers`: `out` is to become a model. */
bool lathe_prune_job_open(lathe_prune_job *job, lathe_run *run, bool delivers);
void lathe_prune_job_close(lathe_prune_job *job);
/* Whether the run has neither failed nor been stopped. */
bool lathe_prune_job_going(lathe_prune_job *job);

/* Refuses a model whose `perplexity` shows that it is broken, before a metric gets the blame. */
bool lathe_prune_job_is_sound(lathe_prune_job *job, double perplexity);

/* Reads a value of the key `metric`, with the run's rule. A formula is simplified if asked, and
 * `*nodes` gets its size as typed. Close its `function` afterwards. */
bool lathe_prune_job_metric(lathe_prune_job *job, const char *text, bool simplify,
                            lathe_prune_metric *metric, int *nodes);

/* Each of these runs stages, and is false unless they finished. Results end in _SUFFIX. */

/* Measures a model as it is, in the stage `suffix`: ppl, and with `choices` the accuracies, whose
 * suffix is `accuracy_suffix` (which may be NULL). */
bool lathe_prune_job_evaluate(lathe_prune_job *job, const lathe_lm *lm, const char *suffix,
                              const char *accuracy_suffix, lathe_prune_score *score);
bool lathe_prune_job_gradients(lathe_prune_job *job);
/* Runs a pass in the stage `name`, and reports its ppl, and its accuracies if it stays pruned. */
bool lathe_prune_job_pass(lathe_prune_job *job, lathe_prune_pass *pass, const char *name,
                          const char *suffix, lathe_prune_score *score);
/* Does whatever a resumed run skipped of that pass, up to a unit. */
bool lathe_prune_job_catch_up(lathe_prune_job *job, lathe_prune_pass *pass, int64_t until);

/* The steps that those take. */
int64_t lathe_prune_job_evaluate_steps(const lathe_prune_job *job);
int64_t lathe_prune_job_pass_steps(const lathe_prune_job *job, const lathe_prune_metric *metric);
int64_t lathe_prune_job_question_steps(const lathe_prune_job *job);

/* Prunes, writes the artefact `model`, reads it back and counts its zeros: apply's last stages.
 * `name` is the metric as the user knows it. */
void lathe_prune_job_deliver(lathe_prune_job *job, const lathe_prune_metric *metric,
                             const char *name, bool save_x, lathe_prune_score dense);

/* Bars of perplexity, whose caption says what they were measured on. */
lathe_view *lathe_prune_perplexity_view(const lathe_prune_job *job, lathe_prune_score dense);
void lathe_prune_add_perplexity(lathe_view *view, const char *name, lathe_prune_score score,
                                lathe_prune_score dense);

#endif
