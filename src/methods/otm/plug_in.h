/* `learner=FILE.lua`: a user's method for complete tables. */
#ifndef LATHE_METHODS_OTM_PLUG_IN_H
#define LATHE_METHODS_OTM_PLUG_IN_H

#include "run/run.h"

/* A plan's `plug_in` (learner.h), whose context is the run. */
bool lathe_otm_call_plug_in(void *run, int64_t rows, int64_t d, const double *table,
                            double *weights, lathe_error *error);

#endif
