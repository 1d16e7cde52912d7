/* The folder that holds runs. A returned `char *` is the caller's to free. */
#ifndef LATHE_RUN_STORE_H
#define LATHE_RUN_STORE_H

#include "run/record.h"

/* `chosen` (--runs) if not NULL, else $LATHE_RUNS, else under $XDG_DATA_HOME; absolute. */
char *lathe_runs_folder(const char *chosen);

/* Every run in a folder, newest first. Starts as {0}. */
typedef struct {
    lathe_record **records;
    size_t count;
} lathe_run_list;

/* Brings the list up to date, keeping the records that it has. Returns whether anything changed. */
bool lathe_run_list_refresh(lathe_run_list *list, const char *runs);
/* For a quick first look at a folder of more than `most` runs: fills an empty list with that many,
 * whose folders changed last. Returns false, with the list still empty, if there are no more. */
bool lathe_run_list_begin(lathe_run_list *list, const char *runs, size_t most);
void lathe_run_list_free(lathe_run_list *list);

/* The folder of the run that an id, a unique prefix, a name, `last` or a path selects. */
char *lathe_run_select(const char *runs, const char *selector, lathe_error *error);

/* Sets labels on any run, live or not: "name" and "note" (text), "tags" (a list). Null removes. */
bool lathe_label_run(const char *dir, const lathe_json *labels, lathe_error *error);

/* Moves a run that is not live into the trash beside it, and back by its id. */
bool lathe_run_trash(const char *dir, lathe_error *error);
bool lathe_run_untrash(const char *runs, const char *id, lathe_error *error);

typedef struct {
    size_t runs, files; /* removed from the trash; left over from interrupted writes */
    double bytes;
} lathe_collected;

/* Empties the trash, and removes what interrupted writes and forgotten sweeps left. With `dry` it
 * only counts. */
bool lathe_runs_collect(const char *runs, bool dry, lathe_collected *collected, lathe_error *error);

#endif
