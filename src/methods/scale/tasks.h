/* What the method's tasks share. */
#ifndef LATHE_METHODS_SCALE_TASKS_H
#define LATHE_METHODS_SCALE_TASKS_H

#include "methods/scale/fit.h"
#include "run/run.h"

extern const lathe_task lathe_scale_plan_task, lathe_scale_fit_task, lathe_scale_ladder_task;
/* The keys that find a table's columns; those of a fit and its prediction; and `out`. */
extern const lathe_param lathe_scale_column_params[], lathe_scale_fit_params[],
    lathe_scale_predict_params[], lathe_scale_out_params[];
bool lathe_scale_check_prediction(lathe_config *config, lathe_error *error);

lathe_scale_fit_options lathe_scale_fit_options_of(const lathe_config *config);
bool lathe_scale_runs_of(lathe_scale_runs *runs, const lathe_config *config, lathe_error *error);

/* The law that `data` or `law` names. Files are remembered while they stay unchanged, so that a
 * calculator reads and fits once. `notes` gets what was skipped or assumed in reading them. */
bool lathe_scale_evidence_of(lathe_scale_evidence *evidence, lathe_strings *notes,
                             const lathe_config *config, const atomic_bool *cancel,
                             lathe_error *error);

void lathe_scale_cells(lathe_json *row, const double *numbers, size_t count);

#endif
