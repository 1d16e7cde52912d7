#ifndef LATHE_UNLEARN_TASKS_H
#define LATHE_UNLEARN_TASKS_H

#include "run/task.h"

extern const lathe_task lathe_unlearn_remove_task, lathe_unlearn_sequential_task,
    lathe_unlearn_train_task, lathe_unlearn_bound_task;

/* Tables of keys that tasks share. */
extern const lathe_param lathe_unlearn_network_params[], lathe_unlearn_training_params[],
    lathe_unlearn_bound_params[], lathe_unlearn_ball_params[];

bool lathe_unlearn_prepare_network(lathe_config *config, lathe_error *error);
bool lathe_unlearn_prepare_noise(lathe_config *config, lathe_error *error);

#endif
