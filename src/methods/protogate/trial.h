/* A trial is one model's answers for some rows: a fold of protogate.cv, the test table of
 * protogate.fit, or the new rows of protogate.predict. Results, files and views are all made from
 * lists of trials. */
#ifndef LATHE_METHODS_PROTOGATE_TRIAL_H
#define LATHE_METHODS_PROTOGATE_TRIAL_H

#include "methods/protogate/model.h"
#include "run/run.h"

typedef enum {
    LATHE_PROTOGATE_BALANCED,
    LATHE_PROTOGATE_KNN,
    LATHE_PROTOGATE_LASSO,
    LATHE_PROTOGATE_MLP,
    LATHE_PROTOGATE_REFIT, /* the last of the balanced accuracies */
    LATHE_PROTOGATE_ACCURACY,
    LATHE_PROTOGATE_SELECTED,
    LATHE_PROTOGATE_FRACTION,
    LATHE_PROTOGATE_DIVERSITY,
    LATHE_PROTOGATE_DISTANCE,
    LATHE_PROTOGATE_PRECISION,
    LATHE_PROTOGATE_RECALL,
    LATHE_PROTOGATE_SCORES,
} lathe_protogate_score;

extern const char *const lathe_protogate_score_names[LATHE_PROTOGATE_SCORES];

/* It outlives its model, so it points only at samples, which must outlive it. */
typedef struct {
    const lathe_protogate_samples *asked, *known;
    lathe_split_rows rows; /* `test` are in `asked`, and `train`, the prototypes, in `known` */
    int repeat, fold;      /* from 1; 0 outside cross-validation */
    lathe_protogate_answers answers;
    double scores[LATHE_PROTOGATE_SCORES]; /* NaN: not measured */
    double lambda_global;                  /* as training ended */
    double *importance;                    /* [width] */
    lathe_json *explanations;              /* see views.h */
    lathe_arena arena;
} lathe_protogate_trial;

/* Takes `rows`. End with lathe_protogate_trial_free, also after a failure. */
bool lathe_protogate_trial_make(lathe_protogate_trial *trial, const lathe_protogate_samples *asked,
                                const lathe_protogate_samples *known, lathe_split_rows rows,
                                lathe_error *error);
/* The same for all rows of both. */
bool lathe_protogate_trial_of_all(lathe_protogate_trial *trial,
                                  const lathe_protogate_samples *asked,
                                  const lathe_protogate_samples *known, lathe_error *error);
/* Makes all that it measures outputs of the open stage. */
void lathe_protogate_trial_keep(lathe_run *run, lathe_protogate_trial *trial);
/* Fills the answers, the importances and the model's own scores. `rows` are those of rows.test. */
void lathe_protogate_trial_answer(lathe_context *context, lathe_protogate_trial *trial,
                                  const lathe_protogate_model *model, lathe_protogate_rows *rows);
/* Of any predictions for rows.test. */
double lathe_protogate_trial_balanced(const lathe_protogate_trial *trial, const int64_t *predicted);
void lathe_protogate_trial_free(lathe_protogate_trial *trial);

typedef struct {
    const lathe_protogate_trial *items;
    int count;
} lathe_protogate_trials;

typedef struct {
    double mean, deviation; /* the sample deviation; NaN where there are too few trials */
} lathe_protogate_summary;

/* Over the trials that measured it. */
lathe_protogate_summary lathe_protogate_summarise(lathe_protogate_trials trials,
                                                  lathe_protogate_score score);

/* How one feature was used. */
typedef struct {
    int64_t feature;
    double selected, gate;  /* the share of rows with it open, and its mean gate */
    double lowest, highest; /* that share in single trials */
} lathe_protogate_use;

/* One for each feature, the most used first. The caller frees them. */
lathe_protogate_use *lathe_protogate_uses(lathe_protogate_trials trials);

#endif
