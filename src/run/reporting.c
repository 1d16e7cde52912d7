#include "run/reporting.h"

#include <stdlib.h>

bool lathe_report_open(lathe_run *run, lathe_csv *csv, const char *name, const char *header) {
    lathe_error *error = lathe_run_error(run);
    char *file = lathe_format("%s.csv", name);
    bool ok = !error->code && lathe_csv_open(csv, lathe_artifact(run, name, file), error);
    if (ok && header)
        lathe_csv_header(csv, header);
    free(file);
    return ok;
}

bool lathe_report_close(lathe_run *run, lathe_csv *csv) {
    lathe_error *error = lathe_run_error(run);
    if (!error->code)
        return lathe_csv_commit(csv, error);
    lathe_csv_discard(csv);
    return false;
}

lathe_view *lathe_table_view(const char *title, const char *columns) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, title);
    view->columns = lathe_split(columns, ',');
    return view;
}

void lathe_warn_each(lathe_run *run, const lathe_strings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        lathe_warn(run, "%s", warnings->items[i]);
}
