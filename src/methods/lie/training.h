/* What the tasks share: a loop that trains a model beside its baselines, and the views that the
 * key frame_angle turns. */
#ifndef LATHE_LIE_TRAINING_H
#define LATHE_LIE_TRAINING_H

#include "nn/parameters.h"
#include "run/run.h"

extern const lathe_task lathe_lie_fit_task, lathe_lie_dynamics_task, lathe_lie_register_task,
    lathe_lie_algebra_task;
extern const lathe_param lathe_lie_common_params[];

bool lathe_lie_has_baseline(const lathe_config *config, const char *name);

/* Loads the file that `weights` names, if it is set. */
bool lathe_lie_start_from_weights(lathe_run *run, lathe_parameters *parameters);

enum { LATHE_LIE_MOST_LEARNERS = 3 };

typedef struct {
    const char *suffix, *label; /* "_mlp", "MLP" */
    bool is_mlp;                /* it keeps a step size of its own */
    lathe_parameters parameters;
} lathe_lie_learner;

typedef struct {
    lathe_lie_learner *learners; /* the first is the method's own */
    int count;
    void *user;
    /* Every learner gets the same random numbers, and so the same batch. */
    lathe_tensor *(*loss)(void *user, int learner, int64_t batch, lathe_rng *rng);
    void (*measure)(void *user); /* logs series, at fixed steps */
    void (*look)(void *user);    /* draws, when there is time for it */
} lathe_lie_training;

/* Adam with cosine decay, and the gradient's norm clipped at 1. */
bool lathe_lie_train(lathe_run *run, const lathe_lie_training *training);
/* A result or a series' point named NAME[_conj]SUFFIX. */
void lathe_lie_emit(lathe_run *run, void (*emit)(lathe_run *, const char *, double),
                    const char *name, bool conjugated, const char *suffix, double value);

/* A sweep has each model's error at every 15 degrees of a full turn, and a scene at each. */
enum { LATHE_LIE_SWEEP_STEP = 15 };

typedef struct {
    lathe_view *errors;
    lathe_json *scenes;
} lathe_lie_sweep;

lathe_lie_sweep lathe_lie_sweep_new(const char *x_label, const char *y_label, const char *lesson);
void lathe_lie_sweep_error(lathe_lie_sweep *sweep, int model, const char *label, int degrees,
                           double error);
void lathe_lie_sweep_scene(lathe_lie_sweep *sweep, lathe_view *scene); /* takes it */
/* Hands it to the two views below, and frees it. */
void lathe_lie_sweep_show(lathe_run *run, lathe_lie_sweep *sweep);

lathe_view *lathe_lie_frames_view(const lathe_inspection *request, lathe_error *error);
lathe_view *lathe_lie_scene_view(const lathe_inspection *request, lathe_error *error);

/* clang-format off */
#define LATHE_LIE_SWEEP_VIEWS(scene, scene_title)                                                  \
    {"frames", "Error against frame angle", .overview = true, .compute = lathe_lie_frames_view,    \
     .nudge = "frame_angle"},                                                                      \
    {scene, scene_title, .overview = true, .compute = lathe_lie_scene_view, .nudge = "frame_angle"}
/* clang-format on */

#endif
