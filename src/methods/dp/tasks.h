/* Proactive DP (van Dijk et al., ICML 2024): the method's tasks, and what they share. */
#ifndef LATHE_METHODS_DP_TASKS_H
#define LATHE_METHODS_DP_TASKS_H

#include "run/run.h"

extern const lathe_task lathe_dp_epsilon_task, lathe_dp_train_task, lathe_dp_plan_task,
    lathe_dp_predict_task, lathe_dp_release_task, lathe_dp_ledger_task;
extern const lathe_view_spec lathe_dp_calculator_views[];
/* The keys that say how to read the data, those of a ledger, and the key `out`. */
extern const lathe_param lathe_dp_data_params[], lathe_dp_ledger_params[], lathe_dp_out_params[];

/* Refuses if the user gave both keys. */
bool lathe_dp_one_of(const lathe_config *config, const char *key, const char *other,
                     lathe_error *error);
/* Whether the data is the user's own and no seed was given. */
bool lathe_dp_wants_secrecy(const lathe_config *config);
/* Writes the artefact `statement`, and shows it as the view of that name. */
void lathe_dp_show_statement(lathe_run *run, const char *text);
/* A hand-off of the artefact `model`. */
lathe_json *lathe_dp_model_settings(const lathe_config *config, const lathe_json *results,
                                    const lathe_json *artifacts);

#endif
