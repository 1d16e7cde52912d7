/* A fit as the stages of a run: starts, bootstrap, then the ablation over cutoffs. */
#ifndef LATHE_METHODS_SCALE_STUDY_H
#define LATHE_METHODS_SCALE_STUDY_H

#include "methods/scale/tasks.h"

enum { LATHE_SCALE_CUTOFFS = 5 }; /* 100, 250, 500, none, and the user's own */

typedef struct {
    lathe_scale_problem problem;
    lathe_scale_fit fit;
} lathe_scale_variant;

/* Starts as {0}; end with lathe_scale_study_free. */
typedef struct {
    lathe_scale_problem problem;
    lathe_scale_fit fit;
    lathe_scale_evidence evidence; /* with the draws made so far */
    lathe_scale_variant ablation[LATHE_SCALE_CUTOFFS];
    size_t variants; /* finished so far */
} lathe_scale_study;

/* What a run has behind it, if it does more than one study. Starts as {0}. */
typedef struct {
    int rounds;          /* of fitting, which number their stages */
    int64_t fit_steps;   /* that those rounds were to take */
    int64_t other_steps; /* that the task takes outside them */
    /* Used if the keys were edited before the study, and leave too few runs. May be NULL. */
    const lathe_scale_fit_options *fallback;
} lathe_scale_tally;

/* Fits `runs` by the run's fit keys, and starts again when one of them is edited. False if there
 * is no law to report. */
bool lathe_scale_study_run(lathe_scale_study *study, lathe_run *run, const lathe_scale_runs *runs,
                           lathe_scale_tally *tally);
/* Emits the fit's results, warnings, views and artefacts. */
void lathe_scale_study_report(const lathe_scale_study *study, lathe_run *run);
void lathe_scale_study_free(lathe_scale_study *study);

/* The views fit, residuals, law and ablation, as they stand. */
void lathe_scale_study_show(const lathe_scale_study *study, lathe_run *run);
/* Every run with its prediction, as a table. */
lathe_view *lathe_scale_residual_table(const lathe_scale_study *study);

#endif
