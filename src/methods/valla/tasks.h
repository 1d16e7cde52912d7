/* The tasks, and the keys and views that they share. */
#ifndef LATHE_VALLA_TASKS_H
#define LATHE_VALLA_TASKS_H

#include "methods/valla/study.h"

extern const lathe_task lathe_valla_fit_task, lathe_valla_compare_task, lathe_valla_predict_task;

extern const lathe_param lathe_valla_fitting_params[], lathe_valla_common_params[];
bool lathe_valla_prepare(lathe_config *config, lathe_error *error);

#define LATHE_VALLA_UNCERTAINTY_VIEW(...)                                                          \
    { "uncertainty", "Uncertainty", .compute = lathe_valla_uncertainty_view, __VA_ARGS__ }

/* clang-format off */
#define LATHE_VALLA_TRAINING_VIEWS                                                                 \
    {"objective", "Objective and KL", .series = "objective,kl", .y_label = "nats"},                \
    {"validation", "Validation NLL", .series = "val_nll", .y_label = "nats a row"},                \
    {"scales", "Prior and noise", .series = "prior_std,noise_var", .log_y = true},                 \
    {"network", "The network's training", .series = "loss", .log_y = true}
/* clang-format on */

#endif
