/* ProtoGate (Jiang et al., ICML 2024): the method's tasks, and what they share. */
#ifndef LATHE_METHODS_PROTOGATE_TASKS_H
#define LATHE_METHODS_PROTOGATE_TASKS_H

#include "methods/protogate/trial.h"

extern const lathe_task lathe_protogate_cv_task, lathe_protogate_fit_task,
    lathe_protogate_predict_task;
/* The table to learn from; how to train; how any table is laid out, and `out`. */
extern const lathe_param lathe_protogate_data_params[], lathe_protogate_training_params[],
    lathe_protogate_layout_params[];

/* For the tasks that train. */
bool lathe_protogate_prepare(lathe_config *config, lathe_error *error);
bool lathe_protogate_allow_edit(const lathe_config *config, const char *key,
                                const lathe_json *value, lathe_error *error);
bool lathe_protogate_check_layout(const lathe_config *config, lathe_error *error);
/* Refuses a k above the training rows. */
bool lathe_protogate_check_k(const lathe_config *config, int64_t rows, lathe_error *error);

/* Reads the file that `key` names, and passes on its warnings. `like` is as in samples.h. */
bool lathe_protogate_read(lathe_run *run, const char *key, const lathe_protogate_samples *like,
                          lathe_protogate_samples *samples);

/* Answers for all of `samples` with a model, and sets the explanations. The trial keeps the scores
 * of baselines that it has. */
bool lathe_protogate_answer_all(lathe_run *run, lathe_protogate_trial *trial,
                                const lathe_protogate_model *model);

#endif
