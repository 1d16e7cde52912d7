/* The tasks of prune, and the tables that they share. */
#ifndef LATHE_METHODS_PRUNE_TASKS_H
#define LATHE_METHODS_PRUNE_TASKS_H

#include "run/run.h"

extern const lathe_task lathe_prune_apply_task, lathe_prune_compare_task, lathe_prune_search_task;
extern const lathe_param lathe_prune_input_params[], lathe_prune_shared_params[],
    lathe_prune_damp_params[], lathe_prune_model_out_params[];

/* Checks `pattern` and a typed `metric`, and anchors a `metric` that names a file. */
bool lathe_prune_prepare(lathe_config *config, lathe_error *error);
/* The shared keys of a config, with this metric, for prune.apply. */
lathe_json *lathe_prune_apply_settings(const lathe_config *config, const char *metric);

#endif
