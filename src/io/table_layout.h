/* Inside the table reader: what the first records of a file say about all of it. */
#ifndef LATHE_IO_TABLE_LAYOUT_H
#define LATHE_IO_TABLE_LAYOUT_H

#include "io/table.h"
#include "io/table_scan.h"

typedef struct {
    lathe_scanner body;         /* at the first row of data */
    lathe_scanner header;       /* its line is 0 if there is none */
    lathe_strings names, units; /* as written; there may be fewer than columns */
    int64_t width;
    int64_t needed; /* fields that a row must have; the rest stem from trailing delimiters */
    char decimal;   /* the mark that the sample proves, or 0 */
    bool saw_end;   /* the sample would have taken more text */
} lathe_layout;

/* Adds what it skips or assumes to `notes`. The caller frees `names` and `units`. */
bool lathe_layout_find(lathe_layout *layout, const char *text, const char *path,
                       lathe_strings *notes, lathe_error *error);

/* Whether the text is JSON objects. If so, the second fills an empty table from them. */
bool lathe_holds_records(const char *text);
bool lathe_records_read(lathe_table *table, const lathe_contents *text,
                        const lathe_table_options *options, lathe_error *error);

/* Whether it has one of the names that R and pandas give to row names. */
bool lathe_is_index_name(const lathe_column *column);

/* Gives a column that has `cells` its kind, numbers, problem and note. `decimal` is the layout's,
 * and `gaps` are more spellings of missing. */
void lathe_column_interpret(const lathe_table *table, lathe_column *column, char decimal,
                            const lathe_strings *gaps);

/* Gives a table that knows its rows `width` columns, whose numbers lie one after another and are
 * not set. */
bool lathe_table_allocate(lathe_table *table, int64_t width, lathe_error *error);
void lathe_column_free(lathe_column *column);

#endif
