#include "methods/lie/training.h"

const lathe_param lathe_lie_common_params[] = {
    {"lr", LATHE_NUMBER, "0.01", "Adam's first step size, which falls to 0 along a cosine",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,1e6]"},
    {"frame_angle", LATHE_CHOICE, "120", "turns the test frame in the views", LATHE_VIEW_ONLY,
     .choices =
         "0,15,30,45,60,75,90,105,120,135,150,165,180,195,210,225,240,255,270,285,300,315,330,345",
     .unit = "degrees"},
    {"weights", LATHE_INPUT, .help = "saved weights to start from; with steps=0, just to use"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_method lathe_method_lie = {
    .name = "lie",
    .summary = "learn in any frame",
    .paper = "Lie Neurons, ICML 2024",
    .bring = "rotations, homographies or any Lie algebra data; spin logs; or two 3D scans",
    .get = "a model that is right in every reference frame, or the rotation between the scans",
    .demo = "lie.dynamics",
    .tasks = (const lathe_task *const[]){&lathe_lie_fit_task, &lathe_lie_dynamics_task,
                                         &lathe_lie_register_task, &lathe_lie_algebra_task, NULL},
};
