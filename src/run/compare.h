/* Runs side by side: what differs between them, and what came of it. Runs that differ only in
 * their seed are one group, shown as a mean with its spread. */
#ifndef LATHE_RUN_COMPARE_H
#define LATHE_RUN_COMPARE_H

#include "run/record.h"

typedef struct {
    char *label;
    const lathe_record **runs;
    size_t count;
    lathe_json *settings; /* what its runs share: the task, the keys at the start, and "edits" */
} lathe_group;

/* It points at the records, so make a new one after refreshing any of them. */
typedef struct {
    const lathe_record **records;
    size_t count;
    lathe_group *groups;
    size_t group_count;
    lathe_strings keys; /* the members of `settings` that differ between groups */
    lathe_strings warnings;
} lathe_comparison;

/* The records need their logs. Damaged and repeated ones are left out. */
lathe_comparison *lathe_compare(lathe_record *const *records, size_t count, bool fold_seeds);
void lathe_comparison_free(lathe_comparison *comparison);

typedef struct {
    double mean, std, min, max; /* std is the sample's, and 0 for one value */
    size_t count;
} lathe_spread;

/* Of the runs in the group that have this result as a number. */
lathe_spread lathe_group_result(const lathe_group *group, const char *name);
/* The names of all results that any run has, the headline first. */
lathe_strings lathe_comparison_results(const lathe_comparison *comparison);
/* The object of `lathe compare --json`. */
lathe_json *lathe_comparison_report(const lathe_comparison *comparison);

/* [{name, title, overview, source}]: an overlay for each series, then "differences" and "results".
 */
lathe_json *lathe_comparison_views(const lathe_comparison *comparison);
/* `x` is as in lathe_view_request. */
lathe_view *lathe_comparison_view(const lathe_comparison *comparison, const char *name,
                                  const char *x, lathe_error *error);

#endif
