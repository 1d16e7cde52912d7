/* The tasks, and the keys and checks that they share. */
#ifndef LATHE_METHODS_PURIFY_TASKS_H
#define LATHE_METHODS_PURIFY_TASKS_H

#include "run/task.h"

extern const lathe_task lathe_purify_eval_task, lathe_purify_train_task, lathe_purify_apply_task,
    lathe_purify_attack_task;

extern const lathe_param lathe_purify_data_params[], lathe_purify_classifier_params[],
    lathe_purify_denoiser_params[], lathe_purify_purifier_params[], lathe_purify_attack_params[];

#define LATHE_PURIFY_MODEL_KEY                                                                     \
    {                                                                                              \
        "model", LATHE_INPUT,                                                                      \
            .help = "the classifier: a ResNet or ViT folder, or its name on the hub",              \
            .flags = LATHE_ESSENTIAL | LATHE_OR_HUB, .automatic = "one trained on data"            \
    }
#define LATHE_PURIFY_TEST_KEY                                                                      \
    {                                                                                              \
        "test", LATHE_INPUT, .help = "labelled images to measure on", .flags = LATHE_ESSENTIAL,    \
                             .automatic = "data's test split"                                      \
    }
#define LATHE_PURIFY_BATCH_KEY                                                                     \
    {                                                                                              \
        "batch", LATHE_INTEGER, "64", "images handled together; guidance couples them",            \
            LATHE_FRESH | LATHE_LOG, .range = "[1,4096]", .unit = "images", .smoke = "8"           \
    }

#define LATHE_PURIFY_TRAINING_VIEW(names, ...)                                                     \
    { "training", "Training loss", .series = names, .y_label = "loss", .log_y = true, __VA_ARGS__ }

#define LATHE_PURIFY_PROGRESS_VIEW                                                                 \
    {                                                                                              \
        "progress", "Accuracy under each attack in turn",                                          \
            .series = "attacked_acc", .y_label = "accuracy",                                       \
            .caption = "Each attack starts afresh, so the line climbs between them."               \
    }

/* Checks whichever of the shared keys a task has. */
bool lathe_purify_prepare(lathe_config *config, lathe_error *error);
bool lathe_purify_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                             lathe_error *error);
/* Whether t_star and t_sweep lie within what a denoiser was trained for. */
bool lathe_purify_check_times(const lathe_config *config, double t_max, lathe_error *error);

/* Settings that hand a run's classifier, diffusion and data to the next task. */
lathe_json *lathe_purify_hand_over(const lathe_config *config, const lathe_json *results,
                                   const lathe_json *artifacts);

#endif
