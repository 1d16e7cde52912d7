/* Fitting one model inside a run, as stages: `tune1` to `tune20` if asked, then `gates`, and later
 * a stage for each baseline. Only the model's own rows reach a weight or a choice. The trial's rows
 * are looked at, for the curves and the heatmap, and nothing is kept of that. */
#ifndef LATHE_METHODS_PROTOGATE_TRAINING_H
#define LATHE_METHODS_PROTOGATE_TRAINING_H

#include "methods/protogate/trial.h"

/* Start it with `run`, `config`, `trial` and `model.train`; end with lathe_protogate_model_free. */
typedef struct {
    lathe_run *run;
    const lathe_config *config; /* the keys of training */
    lathe_protogate_model model;
    lathe_protogate_trial *trial; /* if it asks about the known rows, there is no test */
    lathe_protogate_rows tested;  /* its rows.test; in the model's arena */
    double tuned[2];              /* lambda_global and k, once chosen; else 0 */
} lathe_protogate_fitting;

/* Trains the model, and fills the trial. After a stop, that is with the weights so far. */
bool lathe_protogate_train(lathe_protogate_fitting *fitting);
/* The total loss without noise, with the training rows as one batch (at most 1,024 of them). */
double lathe_protogate_final_loss(lathe_protogate_fitting *fitting);
/* Scores the baselines that the keys ask for, on the trial's rows. */
void lathe_protogate_baselines(lathe_protogate_fitting *fitting);
/* How many steps training, and the baselines, will take on so many rows. */
int64_t lathe_protogate_training_steps(const lathe_config *config);
int64_t lathe_protogate_baseline_steps(const lathe_config *config, int64_t rows, int64_t classes);

/* The baselines that a config names, or a refusal. */
bool lathe_protogate_check_baselines(const lathe_config *config, lathe_error *error);

#endif
