/* The method's tasks, and how they read the keys that they share. */
#ifndef LATHE_LONGEST_TASKS_H
#define LATHE_LONGEST_TASKS_H

#include "methods/longest/selection.h"
#include "nn/lm_source.h"
#include "run/run.h"

#define LATHE_LONGEST_ORDERS "longest,shortest,random,score" /* as lathe_longest_order has them */

extern const lathe_task lathe_longest_select_task, lathe_longest_refine_task,
    lathe_longest_finetune_task, lathe_longest_judge_task;
extern const lathe_param lathe_longest_record_params[], lathe_longest_selection_params[],
    lathe_longest_template_params[];

/* The model that `key` names, or the built-in one. Close `source` in any case. */
bool lathe_longest_open_model(lathe_run *run, const char *key, bool tokenizer_only,
                              lathe_lm_source *source);
/* Refuses unit=tokens without a model. */
bool lathe_longest_check_unit(lathe_config *config, lathe_error *error);
/* With the tokenizer of `model` if lengths are in tokens, and else empty. */
lathe_lm_source lathe_longest_open_tokenizer(lathe_run *run);
const char *lathe_longest_unit_name(const lathe_config *config);
lathe_longest_ruler lathe_longest_ruler_of(const lathe_config *config,
                                           const lathe_tokenizer *tokenizer);
lathe_longest_fields lathe_longest_fields_of(const lathe_config *config);
/* With nothing excluded, and no grader. */
lathe_longest_criteria lathe_longest_criteria_of(lathe_run *run, const char *path, const char *by,
                                                 const lathe_tokenizer *tokenizer);
/* Of the file that `key` names. */
void lathe_longest_warn_of(lathe_run *run, const char *key, const lathe_longest_census *census);
void lathe_longest_warn_unscored(lathe_run *run, int64_t unscored);

/* A handoff's settings: `data` is that artefact, and the keys that say how to read it carry over.
 */
lathe_json *lathe_longest_pass_on(const lathe_config *config, const lathe_json *artifacts,
                                  const char *artifact);

#endif
