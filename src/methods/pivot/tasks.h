/* The tasks, and the keys and checks that they share. */
#ifndef LATHE_METHODS_PIVOT_TASKS_H
#define LATHE_METHODS_PIVOT_TASKS_H

#include "run/endpoint.h"

extern const lathe_task lathe_pivot_point_task, lathe_pivot_act_task, lathe_pivot_eval_task,
    lathe_pivot_control_task;
extern const lathe_param lathe_pivot_params[];

#define LATHE_PIVOT_SAMPLES_PARAM(initial)                                                         \
    { "samples", LATHE_INTEGER, initial, "markers in the first round", .range = "[1,256]" }
#define LATHE_PIVOT_WAYPOINTS_PARAM                                                                \
    {                                                                                              \
        "waypoints", LATHE_INTEGER, "1", "moves in a candidate; more than 1 makes a trajectory",   \
            .range = "[1,4]", .flags = LATHE_FRESH                                                 \
    }
#define LATHE_PIVOT_ABLATE_PARAM                                                                   \
    {                                                                                              \
        "ablate", LATHE_BOOLEAN, NULL, "also run the smaller searches, which take more calls",     \
            .automatic = "true if simulated", .flags = LATHE_FRESH                                 \
    }

/* Settles `selector` and `ablate`. `own` names the key that holds the user's input. */
bool lathe_pivot_prepare(lathe_config *config, const char *own, lathe_error *error);
bool lathe_pivot_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                            lathe_error *error);

#endif
