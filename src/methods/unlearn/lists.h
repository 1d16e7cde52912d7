/* Deletion lists as people send them. Rows count from 0, without the data's header. */
#ifndef LATHE_UNLEARN_LISTS_H
#define LATHE_UNLEARN_LISTS_H

#include "io/json.h"

typedef struct {
    const int64_t *rows; /* [count] the rows that were trained on, rising */
    int64_t count, source_rows;
} lathe_unlearn_roll;

/* A row's place in the roll, or -1 with the reason. `error` may be NULL. */
int64_t lathe_unlearn_place(lathe_unlearn_roll roll, double row, lathe_error *error);

/* Both add to `requests` an array of rows for each request, repeats included. A bad list is refused
 * by its line. */

/* One row a line; blank lines and whatever follows # are skipped. */
bool lathe_unlearn_read_list(const char *path, lathe_unlearn_roll roll, lathe_json *requests,
                             lathe_error *error);
/* A table with the columns `request` and `row`, taken in rising order of `request`. */
bool lathe_unlearn_read_requests(const char *path, lathe_unlearn_roll roll, lathe_json *requests,
                                 lathe_error *error);

#endif
