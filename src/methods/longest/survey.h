/* What a first pass learns for a selection: each prompt's longest record, and the strata. */
#ifndef LATHE_LONGEST_SURVEY_H
#define LATHE_LONGEST_SURVEY_H

#include "methods/longest/selection.h"

typedef struct lathe_longest_survey lathe_longest_survey;

/* `field` is the one that names strata, or NULL; it must outlive the survey. */
lathe_longest_survey *lathe_longest_survey_new(const char *field, bool dedupe);
void lathe_longest_survey_free(lathe_longest_survey *survey); /* accepts NULL */
/* In file order. `stratum` is NULL without a field. */
void lathe_longest_survey_add(lathe_longest_survey *survey, const lathe_longest_pick *pick,
                              const char *stratum, lathe_error *error);

/* Splits k in proportion to the strata's sizes, by largest remainders with ties to the stratum met
 * first. The caller frees the list, which is never empty. */
size_t *lathe_longest_quotas(const lathe_longest_survey *survey, int64_t k, size_t *count,
                             lathe_error *error);
size_t lathe_longest_stratum(const lathe_longest_survey *survey, const char *name);
/* Whether this is the longest record of its prompt, or the first of the longest. */
bool lathe_longest_survey_keeps(const lathe_longest_survey *survey, const lathe_longest_pick *pick);

#endif
