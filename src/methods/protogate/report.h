/* What a run says of its data and its trials: results, warnings and CSV files. */
#ifndef LATHE_METHODS_PROTOGATE_REPORT_H
#define LATHE_METHODS_PROTOGATE_REPORT_H

#include "methods/protogate/trial.h"

/* Refuses a class of one row, and warns of those with fewer rows than `folds`. */
bool lathe_protogate_check_classes(lathe_run *run, const lathe_protogate_samples *samples,
                                   int64_t folds);
/* The counts of a training table. Results are listed as they came, so emit the scores first. */
void lathe_protogate_report_counts(lathe_run *run, const lathe_protogate_samples *samples,
                                   int64_t folds);
/* The means over the trials, as results. */
void lathe_protogate_report_scores(lathe_run *run, lathe_protogate_trials trials);
/* Warns of rows with no gate open and, after training, of too many open. */
void lathe_protogate_report_gates(lathe_run *run, lathe_protogate_trials trials, bool trained);

/* predictions.csv and selected.csv; features.csv; folds.csv. */
void lathe_protogate_write_predictions(lathe_run *run, lathe_protogate_trials trials);
void lathe_protogate_write_features(lathe_run *run, lathe_protogate_trials trials);
void lathe_protogate_write_folds(lathe_run *run, lathe_protogate_trials trials);

#endif
