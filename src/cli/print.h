/* What the command line prints. Every line is escaped, so a user's text cannot drive the terminal.
 */
#ifndef LATHE_CLI_PRINT_H
#define LATHE_CLI_PRINT_H

#include "cli/arguments.h"
#include "run/record.h"

/* Whether standard error is a terminal on which a line can be drawn again. */
bool lathe_stderr_redraws(void);
/* Its size, or 80 by 24 where that cannot be told. */
void lathe_stderr_size(int *columns, int *rows);
bool lathe_locale_is_utf8(void);

/* One line, with its end. */
void lathe_print(FILE *stream, const char *format, ...) LATHE_PRINTF(2, 3);
void lathe_print_error(const lathe_error *error);
/* To standard output, and frees the value. */
void lathe_print_json(lathe_json *value);

/* Rows of text, printed in aligned columns. Starts as {0}. */
typedef struct {
    lathe_strings *rows;
    size_t count;
} lathe_listing;

/* Adds a row of the cells up to a NULL, and returns it so that more can be added. */
__attribute__((sentinel)) lathe_strings *lathe_listing_add(lathe_listing *listing, ...);
/* Prints each row after `indent`, and empties the listing. */
void lathe_listing_print(lathe_listing *listing, const char *indent);

/* A table view, with numbers to six digits. */
void lathe_print_table(const lathe_view *table);

/* A run as --json asks, or else as a summary. `whole` adds its settings, edits and views. */
void lathe_print_run(const lathe_arguments *arguments, const char *dir, bool whole);
/* "620/1000", or "620" where the end is not known. The caller frees it. */
char *lathe_progress_text(const lathe_progress *progress);

#endif
