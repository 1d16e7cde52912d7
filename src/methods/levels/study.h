/* A config, read: the benchmark that it names and the questions that it asks of it.
 *
 * A calculator opens a study for every key press and every view, so what is costly is shelved:
 *   - a parsed file, under its bytes;
 *   - the graded benchmark, under its files and the what-if;
 *   - with that, each system's resamples, drawn when first wanted.
 * Changing most, min_domains, focus or autonomy redoes none of these. */
#ifndef LATHE_METHODS_LEVELS_STUDY_H
#define LATHE_METHODS_LEVELS_STUDY_H

#include "methods/levels/autonomy.h"
#include "methods/levels/shelf.h"
#include "methods/levels/standing.h"
#include "run/config.h"

#define LATHE_LEVELS_BUILT_IN "made-up"

typedef struct {
    const lathe_config *config;
    const atomic_bool *cancel;
    /* NULL if levels were given in place of a table. */
    const lathe_levels_benchmark *benchmark;
    const lathe_levels_benchmark *original; /* before the what-if; NULL if that changed nothing */
    bool made_up;
    lathe_levels_criteria criteria;
    size_t system;
    lathe_levels_standing standing; /* of that system */
    lathe_levels_capability capability;
    int autonomy; /* the intended level */
    lathe_levels_item *graded, *graded_original;
} lathe_levels_study;

/* Close it whatever the outcome. The config must outlive it. */
bool lathe_levels_study_open(lathe_levels_study *study, const lathe_config *config,
                             const atomic_bool *cancel, lathe_error *error);
void lathe_levels_study_close(lathe_levels_study *study);

const char *lathe_levels_system_name(const lathe_levels_study *study, size_t system);
/* The share of resamples in which a system reaches `breadth`. NaN after a failure. */
double lathe_levels_p_breadth(const lathe_levels_study *study, size_t system, int breadth,
                              lathe_error *error);
/* "made-up", "what-if", both or "": what every view and report must own up to. */
const char *lathe_levels_caveat(const lathe_levels_study *study);

#endif
