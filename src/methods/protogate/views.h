/* ProtoGate's views. The heatmap and the table of predictions list the same samples in the same
 * order. Beside them the run's folder gets `samples.json`, an explanation for each of those
 * samples, from which the two detail views are computed in any process, during the run or after it:
 *
 *     {"id", "label", "predicted", "share", "open",       `open` counts its open gates
 *      "at",                                              its place in its trial
 *      "features": [names], "gates": [...],               its widest open features
 *      "prototypes": [{"id", "label", "distance", "open", "shared", "gates": [...]}]}
 */
#ifndef LATHE_METHODS_PROTOGATE_VIEWS_H
#define LATHE_METHODS_PROTOGATE_VIEWS_H

#include "methods/protogate/trial.h"

extern const lathe_view_spec lathe_protogate_training_views[], lathe_protogate_predict_views[];

/* Sets the trial's explanations, while the model that answered it is at hand. */
void lathe_protogate_explain(lathe_protogate_trial *trial, const lathe_protogate_model *model);
/* Shows `gates` and `predictions`. `step` is of the training under way, or else 0. */
void lathe_protogate_show_samples(lathe_run *run, lathe_protogate_trials trials, int64_t step);
/* Shows `scores`, beside the baselines, and `features`. */
void lathe_protogate_show_scores(lathe_run *run, lathe_protogate_trials trials);
void lathe_protogate_show_features(lathe_run *run, lathe_protogate_trials trials);

/* The computed views, for the sample that the cursor's row stands for. */
lathe_view *lathe_protogate_prototypes_view(const lathe_inspection *request, lathe_error *error);
lathe_view *lathe_protogate_open_view(const lathe_inspection *request, lathe_error *error);

#define LATHE_PROTOGATE_SAMPLES_FILE "samples.json"

#endif
