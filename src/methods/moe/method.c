#include "methods/moe/tasks.h"

const lathe_param lathe_moe_board_params[] = {
    {"flip_view", LATHE_TEXT, NULL, "as flip, but only in the view of the experts",
     .flags = LATHE_VIEW_ONLY},
    {0},
};

const lathe_method lathe_method_moe = {
    .name = "moe",
    .summary = "drop spare experts",
    .paper = "Pruning Experts in Fine-tuned Sparse Mixture-of-Experts, ICML 2024",
    .bring = "a mixture of experts from before and after fine-tuning, or labelled images",
    .get = "a model with fewer experts, chosen by how their routers grew",
    .demo = "moe.vision",
    .tasks = (const lathe_task *const[]){&lathe_moe_vision_task, &lathe_moe_checkpoint_task,
                                         &lathe_moe_theory_task, NULL},
};
