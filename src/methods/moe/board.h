/* The board: every expert's scores, kept in the run's folder, from which the view of the experts
 * is computed. So the cut can be moved, and tested, also after the run has ended. */
#ifndef LATHE_METHODS_MOE_BOARD_H
#define LATHE_METHODS_MOE_BOARD_H

#include "methods/moe/rule.h"
#include "run/run.h"

typedef struct {
    const lathe_moe_scores *scores;
    const bool *tested; /* the cut that `accuracy` is of; may be NULL */
    double accuracy;
    const bool *useful; /* experts that are known to matter; may be NULL */
    bool final;         /* the run has saved what a retest needs */
    bool early;         /* the scores are of pre-training, and only a preview */
} lathe_moe_board;

void lathe_moe_board_post(lathe_run *run, const lathe_moe_board *board);

/* The accuracy of another cut, or NaN. */
typedef double lathe_moe_retest(const lathe_inspection *request, lathe_moe_shape shape,
                                const bool *kept);
/* Bars of the chosen score. `retest` may be NULL. */
lathe_view *lathe_moe_board_view(const lathe_inspection *request, lathe_moe_retest *retest,
                                 lathe_error *error);
extern const lathe_view_action lathe_moe_board_actions[];

/* The artefact `scores`: a row for each expert. `modules` names the layers, and may be NULL. */
void lathe_moe_save_scores(lathe_run *run, const lathe_moe_board *board, const bool *kept,
                           const lathe_strings *modules);
void lathe_moe_report_kept(lathe_run *run, lathe_moe_shape shape, const bool *kept);

/* Accuracy against experts removed from a layer, for `accuracy` [scores, experts / groups] that is
 * NaN where unknown. `removed`, from each group, is marked. */
lathe_view *lathe_moe_curve_view(lathe_moe_shape shape, const double *accuracy, int removed);
/* Marks the cut that `values` ask for. */
void lathe_moe_curve_follow(lathe_view *view, const lathe_json *values);
/* Refuses an edit that would not fit the shape. */
bool lathe_moe_check_edit(const lathe_config *config, lathe_moe_shape shape, const char *key,
                          const lathe_json *value, lathe_error *error);

#endif
