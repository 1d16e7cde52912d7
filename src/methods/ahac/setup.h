/* From a task's keys to a simulator. */
#ifndef LATHE_METHODS_AHAC_SETUP_H
#define LATHE_METHODS_AHAC_SETUP_H

#include "methods/ahac/simulator.h"
#include "run/run.h"

#define AHAC_ROBOTS "hopper,cheetah,ant,humanoid"

extern const lathe_param lathe_ahac_robot_params[], lathe_ahac_saved_robot_params[],
    lathe_ahac_ground_params[], lathe_ahac_fixed_ground_params[], lathe_ahac_goal_params[],
    lathe_ahac_out_params[];

/* Starts as {0}. */
typedef struct {
    lathe_ahac_simulator simulator;
    /* robot (a short name), mjcf (its text), ke, kd, kf, mu, and where they apply reward,
     * min_height and substeps: what a policy is saved with. Without substeps, they are automatic.
     */
    lathe_json *settings;
    double first_ke, first_mu; /* what they go back to when unset */
} lathe_ahac_setup;

/* The robot's own settings, then `saved` if there are any, then the keys that were given. */
bool lathe_ahac_setup_open(lathe_ahac_setup *setup, lathe_run *run, const lathe_json *saved,
                           bool with_goal);
/* Takes up edits of ke and mu. False after a failure. */
bool lathe_ahac_setup_follow(lathe_ahac_setup *setup, lathe_run *run);
void lathe_ahac_setup_free(lathe_ahac_setup *setup);

#endif
