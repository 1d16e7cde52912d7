/* A schema: what is known of a table's columns without looking at its rows (docs/data.md).
 *
 *     column,values
 *     age,18..100
 *     smoker,yes|no
 *     *,0..1
 *
 * JSON says the same as {"age": [18, 100], "smoker": ["yes", "no"]}.
 *
 * The table reader judges a column by all its cells, so one row could change how the others are
 * read. Under a schema each cell is read alone, by the schema and the file's delimiter. */
#ifndef LATHE_LEARN_SCHEMA_H
#define LATHE_LEARN_SCHEMA_H

#include "io/table.h"
#include "learn/split.h"

typedef struct {
    double low, high;
} lathe_range;

typedef struct {
    char *name;
    int64_t line;             /* 0 in JSON */
    lathe_range range;        /* of numbers */
    lathe_strings categories; /* in the schema's order; none for numbers */
    bool ignored;             /* an identifier or free text, which is no feature */
} lathe_declared;

/* A column may be named with neither categories nor a range. */
bool lathe_declared_has_range(const lathe_declared *declared);

/* Starts as {0}, which is no schema. End with lathe_schema_free, also after a failure. */
typedef struct {
    char *path;
    char *target, *person; /* the columns that it marks as such, or NULL */
    lathe_declared *columns;
    size_t count;
    lathe_declared others; /* the row `*`; its name is NULL if there is none */
} lathe_schema;

bool lathe_schema_read(lathe_schema *schema, const char *path, lathe_error *error);
void lathe_schema_free(lathe_schema *schema);
/* Puts the file and the line of `declared` before the error. Returns false. */
bool lathe_schema_blame(const lathe_schema *schema, const lathe_declared *declared,
                        lathe_error *error);

/* Makes `column` one of numbers, in which a word is a gap. Refuses if it is plainly something else.
 */
bool lathe_schema_take_numbers(const lathe_table *table, lathe_column *column, lathe_strings *notes,
                               lathe_error *error);
/* Sets codes[i] to the position in `categories` of the cell of rows.items[i], or to -1. A cell
 * matches as it is written, or else as the same number, or else in another letter case. */
void lathe_schema_codes(const lathe_column *column, lathe_rows rows,
                        const lathe_strings *categories, int64_t *codes);
/* Refuses if most rows have a value and not one of them is among the categories. */
bool lathe_schema_check_categories(const lathe_table *table, const lathe_column *column,
                                   const lathe_strings *categories, lathe_error *error);

#endif
