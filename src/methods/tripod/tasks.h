#ifndef LATHE_METHODS_TRIPOD_TASKS_H
#define LATHE_METHODS_TRIPOD_TASKS_H

#include "run/task.h"

extern const lathe_task lathe_tripod_train_task, lathe_tripod_ablate_task,
    lathe_tripod_metrics_task, lathe_tripod_encode_task;

/* Tables that several tasks have. */
extern const lathe_param lathe_tripod_data_params[], lathe_tripod_training_params[],
    lathe_tripod_scoring_params[], lathe_tripod_looking_params[], lathe_tripod_out_params[];

/* Settles the keys whose defaults depend on `arch`. */
bool lathe_tripod_prepare(lathe_config *config, lathe_error *error);

#endif
