/* The tasks of prune, and the tables that they share. */
#ifndef LATHE_METHODS_PRUNE_TASKS_H
#define LATHE_METHODS_PRUNE_TASKS_H

#include "run/run.h"

extern const lathe_task lathe_prune_apply_task, lathe_prune_compare_task, lathe_prune_inspect_task,
    lathe_prune_search_task;

#endif
