#ifndef LATHE_METHODS_AHAC_TASKS_H
#define LATHE_METHODS_AHAC_TASKS_H

#include "run/task.h"

extern const lathe_task lathe_ahac_train_task, lathe_ahac_simulate_task, lathe_ahac_play_task,
    lathe_ahac_gradients_task;

#endif
