/* Judging a model that is being fitted, on its own training rows. */
#ifndef LATHE_METHODS_PROTOGATE_VALIDATION_H
#define LATHE_METHODS_PROTOGATE_VALIDATION_H

#include "methods/protogate/training.h"

/* The live keys as they stand, under what tuning has chosen. */
lathe_protogate_settings lathe_protogate_settings_of(const lathe_protogate_fitting *fitting);
/* Splits the model's rows, by group if there are groups and else by class; `test` validates. */
bool lathe_protogate_hold_out(lathe_protogate_fitting *fitting, lathe_split_rows *split,
                              double fraction);
/* The loss without noise, of the queries `rows.test` against the prototypes `rows.train`. */
lathe_protogate_terms lathe_protogate_measure(lathe_protogate_fitting *fitting,
                                              lathe_split_rows rows);
/* The balanced accuracy of the same queries. */
double lathe_protogate_validation_score(lathe_protogate_fitting *fitting, lathe_split_rows rows);

#endif
