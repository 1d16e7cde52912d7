/* A table of records in which each row has a page of full text, shown beside it when selected. */
#ifndef LATHE_LONGEST_LISTING_H
#define LATHE_LONGEST_LISTING_H

#include "run/run.h"

enum { LATHE_LONGEST_MOST_ROWS = 1000 };

typedef struct {
    lathe_view *table;
    lathe_json *pages;
    lathe_buffer page; /* of the last row */
} lathe_longest_listing;

lathe_longest_listing lathe_longest_listing_new(const char *title, const char *columns);
/* Starts a row with its name, and returns it for more cells. Takes `name`. */
lathe_json *lathe_longest_listing_row(lathe_longest_listing *listing, lathe_json *name);
/* Adds text to the row's page, and with `cell` its start to the row. */
void lathe_longest_listing_text(lathe_longest_listing *listing, const char *heading,
                                const char *text, bool cell);
/* Ends the listing; `all` is how many rows there could have been. A run has one such table. */
void lathe_longest_listing_show(lathe_run *run, const char *name, lathe_longest_listing *listing,
                                size_t all);
/* The computed view of the selected row's page. */
lathe_view *lathe_longest_page(const lathe_inspection *request, lathe_error *error);

#endif
