/* One run of lie.fit: its data, its network, and the MLPs beside it. */
#ifndef LATHE_LIE_STUDY_H
#define LATHE_LIE_STUDY_H

#include "methods/lie/samples.h"
#include "methods/lie/training.h"
#include "nn/layers.h"

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_safetensors saved; /* the file that `weights` names, if any */
    lathe_lie_algebra algebra;
    const char *arch;
    lathe_lie_network network;
    /* For classes, each y is a position in `classes`. */
    lathe_lie_samples train, test, moved; /* `moved` is `test` in `test_frames` */
    lathe_tensor *classes;                /* the user's labels, rising; or NULL */
    lathe_tensor *test_rows;              /* of `data`, if it was split; or NULL */
    bool rotations;                       /* whether frames differ by rotations alone */
    lathe_tensor *test_frames, *train_frames;
    int count; /* of learners: the network, the MLP, and the MLP that sees many frames */
    lathe_lie_learner learners[LATHE_LIE_MOST_LEARNERS];
    lathe_mlp mlps[LATHE_LIE_MOST_LEARNERS];
} lathe_lie_study;

/* Starts with the first three members set. Free it whatever the outcome. */
bool lathe_lie_study_open(lathe_lie_study *study);
void lathe_lie_study_free(lathe_lie_study *study);

/* A learner's outputs in F64, with a history unless the context has no_grad. */
lathe_tensor *lathe_lie_study_forward(lathe_lie_study *study, int learner, lathe_tensor *x);
lathe_lie_samples lathe_lie_study_move(lathe_lie_study *study, lathe_tensor *frames,
                                       lathe_lie_samples samples);

/* The callbacks of lathe_lie_training, and the end. */
void lathe_lie_study_measure(void *study);
void lathe_lie_study_look(void *study);
void lathe_lie_study_report(lathe_lie_study *study);

#endif
