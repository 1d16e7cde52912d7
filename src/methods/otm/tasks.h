/* The tasks of otm, and the tables that they share. */
#ifndef LATHE_METHODS_OTM_TASKS_H
#define LATHE_METHODS_OTM_TASKS_H

#include "run/run.h"

extern const lathe_task lathe_otm_learn_task, lathe_otm_compare_task, lathe_otm_simulate_task,
    lathe_otm_score_task;
extern const lathe_param lathe_otm_table_params[], lathe_otm_simulation_params[],
    lathe_otm_simulate_params[], lathe_otm_out_params[];
extern const lathe_view_spec lathe_otm_learn_views[], lathe_otm_compare_views[];

/* Refuses keys that need `data` when there is none, and those of a simulation when there is. */
bool lathe_otm_check_source(const lathe_config *config, lathe_error *error);

#endif
