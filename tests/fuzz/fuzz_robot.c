#include "fuzz/fuzz.h"

#include "methods/ahac/simulator.h"

enum { MOST_STEPPED_DOFS = 9 };

static void step(lathe_ahac_simulator *simulator) {
    free(lathe_ahac_pose(&simulator->robot, simulator->robot.start));
    lathe_ahac_stiffness_of(&simulator->robot, &simulator->physics);
    lathe_ahac_batch batch = {0};
    lathe_error error = {0};
    if (fuzz_outcome(lathe_ahac_simulator_build(simulator, &error) &&
                         lathe_ahac_batch_open(&batch, simulator, 1, &error) &&
                         lathe_ahac_batch_reserve(&batch, 1, &error),
                     &error)) {
        lathe_ahac_batch_step(&batch, (double[AHAC_MOST_DOFS]){0.5, -1}, 0);
        lathe_ahac_batch_step_back(&batch, 0);
    }
    lathe_ahac_batch_free(&batch);
}

/* MJCF, then one step of the robot forwards and one back. */
bool fuzz_robot(const char *text, size_t size) {
    lathe_ahac_simulator simulator = {.physics = {2e4, 2e3, 1e3, 0.9, 1, true},
                                      .reward = size % 2 ? AHAC_RUN : AHAC_NO_REWARD};
    lathe_error error = {0};
    bool ok = lathe_ahac_robot_read(&simulator.robot, text, "robot", &error);
    REQUIRE(!ok || (simulator.robot.nv >= 1 && simulator.robot.nv <= AHAC_MOST_DOFS));
    if (ok && simulator.robot.nv <= MOST_STEPPED_DOFS)
        step(&simulator);
    lathe_ahac_simulator_free(&simulator);
    return fuzz_outcome(ok, &error);
}
