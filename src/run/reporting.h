/* Short ways to what most tasks emit: CSV artefacts, tables, and a reader's warnings. */
#ifndef LATHE_RUN_REPORTING_H
#define LATHE_RUN_REPORTING_H

#include "io/csv.h"
#include "run/run.h"

/* Opens the artefact NAME.csv, and writes the comma-separated `header` unless it is NULL. False,
 * with nothing to close, once the run has failed. */
bool lathe_report_open(lathe_run *run, lathe_csv *csv, const char *name, const char *header);
/* Commits the file, or discards it if the run has failed since. Returns whether it stands. */
bool lathe_report_close(lathe_run *run, lathe_csv *csv);

/* A table view with these comma-separated columns. */
lathe_view *lathe_table_view(const char *title, const char *columns);

void lathe_warn_each(lathe_run *run, const lathe_strings *warnings);

#endif
