/* One system on one task: from whatever human reference there is to a level.
 *
 * The levels are those of Morris et al., against adults who have the skill. The rules that turn
 * evidence into a level are Lathe's. Every figure comes three times: as low as the evidence allows,
 * as best guessed, and as high. */
#ifndef LATHE_METHODS_LEVELS_GRADE_H
#define LATHE_METHODS_LEVELS_GRADE_H

#include "base/number.h"

#include <stddef.h>

enum { LATHE_LEVELS_TOP = 5, LATHE_LEVELS_COUNT };
enum { LATHE_LEVELS_LOW, LATHE_LEVELS_POINT, LATHE_LEVELS_HIGH, LATHE_LEVELS_BOUNDS };

extern const char *const lathe_levels_names[LATHE_LEVELS_COUNT]; /* "Below Emerging", ... */
/* The least percentile of levels 2 to 4; NaN for the others, which no percentile decides. */
extern const double lathe_levels_thresholds[LATHE_LEVELS_COUNT];

/* People's scores on one task. */
typedef struct {
    double *scores; /* [count] rising */
    size_t count;
    /* [count + 1] or NULL: the low bound after beating so many, kept from its first use; else 0 */
    _Atomic double *bounds;
} lathe_levels_sample;

/* NaN is "not given". */
typedef struct {
    double score, human_mean, human_sd, unskilled, best_human;
    double percentile[LATHE_LEVELS_BOUNDS];
    const lathe_levels_sample *people; /* or NULL */
    bool lower_is_better, contaminated;
} lathe_levels_evidence;

/* The first that applies decides. */
typedef enum {
    LATHE_LEVELS_CONTAMINATED,
    LATHE_LEVELS_BEYOND_BEST,
    LATHE_LEVELS_STATED,
    LATHE_LEVELS_SAMPLE,
    LATHE_LEVELS_NORMAL,
    LATHE_LEVELS_MEAN,
    LATHE_LEVELS_UNSKILLED,
    LATHE_LEVELS_NO_EVIDENCE,
    LATHE_LEVELS_ABSENT,
} lathe_levels_rule;

extern const char *const lathe_levels_rule_names[];

typedef struct {
    lathe_levels_rule rule;
    double percentile[LATHE_LEVELS_BOUNDS]; /* NaN if the rule gives none */
    int level[LATHE_LEVELS_BOUNDS];
} lathe_levels_grade;

lathe_levels_evidence lathe_levels_no_evidence(void);
lathe_levels_grade lathe_levels_grade_of(const lathe_levels_evidence *evidence);
/* Levels (0, 0, 5), so that leaving out a weak task cannot help. */
lathe_levels_grade lathe_levels_unmeasured(lathe_levels_rule why);
bool lathe_levels_is_measured(const lathe_levels_grade *grade);
/* It can tell percentiles apart, even if this score is beyond the best human's. */
bool lathe_levels_is_graded(const lathe_levels_evidence *evidence);

/* Reads a percentile as reports print it: 88, ~90th, 85th - 100th, below 5th, top 10%. False if it
 * is none of these; the numbers may still be out of range or order. */
bool lathe_levels_parse_percentile(const char *text, double percentile[LATHE_LEVELS_BOUNDS]);
/* Rounded down to a tenth, so that 89.99 never shows as the 90 that it is not. */
double lathe_levels_round(double percentile);
lathe_label lathe_levels_format(double percentile); /* so rounded; "" for NaN */

#endif
