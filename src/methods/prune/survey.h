/* Measures G or X on the dense model, in units of work: a window for G, and a batch for X. */
#ifndef LATHE_METHODS_PRUNE_SURVEY_H
#define LATHE_METHODS_PRUNE_SURVEY_H

#include "methods/prune/leaf_file.h"

/* Set the first three. */
typedef struct {
    const lathe_prune_setup *setup;
    lathe_formula_op leaf;
    const char *folder;
    int64_t done;
    lathe_leaf_file *file;
    bool spilled;
} lathe_prune_survey;

int64_t lathe_prune_survey_units(const lathe_prune_survey *survey);
/* Works until that many units are done, or all of them; the last one names the file. Does nothing
 * if the file is already there. */
bool lathe_prune_survey_advance(lathe_context *context, lathe_prune_survey *survey, int64_t until);
void lathe_prune_survey_close(lathe_prune_survey *survey);

/* sums[j] += the squares of column j of `inputs` [tokens, in]. */
void lathe_prune_add_squares(lathe_context *context, lathe_tensor *inputs, float *sums);

#endif
