/* What longest.select shows. `picks` come best first. */
#ifndef LATHE_LONGEST_SELECT_VIEWS_H
#define LATHE_LONGEST_SELECT_VIEWS_H

#include "methods/longest/selection.h"
#include "run/run.h"

extern const lathe_view_spec lathe_longest_select_views[];

void lathe_longest_show_selection(lathe_run *run, const lathe_longest_tally *tally,
                                  const lathe_longest_pick *picks, size_t count);
void lathe_longest_write_histogram(lathe_run *run, const lathe_longest_tally *tally,
                                   const lathe_longest_pick *picks, size_t count);

#endif
