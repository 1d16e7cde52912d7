#include "methods/ahac/tasks.h"

const lathe_method lathe_method_ahac = {
    .name = "ahac",
    .summary = "teach robots to run",
    .paper = "Adaptive Horizon Actor-Critic, ICML 2024",
    .bring = "a legged robot as a MuJoCo XML file, or take one of four",
    .get = "a walking policy, its learning curve beside SHAC and PPO, and a film of its gait",
    .demo = "ahac.train",
    .tasks = (const lathe_task *const[]){&lathe_ahac_train_task, &lathe_ahac_simulate_task,
                                         &lathe_ahac_play_task, &lathe_ahac_gradients_task, NULL},
};
