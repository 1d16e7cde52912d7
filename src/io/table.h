/* Tables as people save them. One reader finds the encoding, the delimiter, the header and the way
 * that numbers are written (docs/data.md has the rules), and gives named, typed columns. It also
 * takes JSON objects, one for each row.
 *
 * A fault of the whole file (a ragged row, an unclosed quote) fails the read. A fault of one column
 * (a stray word among numbers) waits in its `problem` until someone uses that column, so that a
 * column that is dropped never stands in the way. */
#ifndef LATHE_IO_TABLE_H
#define LATHE_IO_TABLE_H

#include "base/arena.h"
#include "base/number.h"
#include "io/decode.h"

typedef enum {
    LATHE_COLUMN_NUMBER,
    LATHE_COLUMN_TEXT,
    LATHE_COLUMN_EMPTY, /* every cell is missing */
} lathe_column_kind;

typedef struct {
    char *name; /* trimmed, never empty, and unique in its table */
    char *key;  /* lathe_name_key of the name */
    char *unit; /* from a row of units under the header, or NULL */
    /* The name in the header, where an earlier column has taken it; else NULL. */
    char *repeats;
    lathe_column_kind kind;
    bool is_index; /* the row names that R and pandas write: never a feature */
    int64_t missing;
    /* [rows] NaN where a cell is missing. In a text column, 0 where it is not. */
    double *numbers;
    /* [rows] as written, without quotes and outer spaces. Text columns always have them, the others
     * with `keep_text` or a `problem`; lathe_column_text works either way. */
    const char **cells;
    char *problem; /* why it cannot be used as it is, with file, line, value and fix; or NULL */
    char *note;    /* a warning for whoever uses it, or NULL */
} lathe_column;

typedef struct {
    char *path; /* as messages name it */
    int64_t rows, width;
    lathe_column *columns; /* [width] */
    int64_t *lines;        /* [rows] the line of the file on which each row starts, from 1 */

    const char *encoding; /* as in lathe_contents */
    char delimiter;       /* ' ' for aligned columns; 0 for a single column or JSON */
    char decimal;         /* '.' or ',' */
    int64_t header_line;  /* 0 if there is none: the names are then column1, column2, ... */
    bool compressed;
    bool partial;        /* a preview that ended before the file did; counts are of its rows */
    lathe_strings notes; /* what was skipped or assumed, as sentences for the user */
    lathe_arena arena;   /* holds numbers and cells */
} lathe_table;

/* NULL stands for {0}. */
typedef struct {
    bool keep_text;            /* keep `cells` for number columns too */
    bool keep_blank_rows;      /* read a row of bare delimiters as gaps instead of skipping it */
    const char *missing;       /* more spellings of missing, comma-separated: "-999,absent" */
    int64_t preview_rows;      /* above 0: at most so many rows, with text, from the file's start */
    const atomic_bool *cancel; /* may be NULL */
} lathe_table_options;

/* NULL after a failure. `path` is as for lathe_read_text. */
lathe_table *lathe_table_read(const char *path, const lathe_table_options *options,
                              lathe_error *error);
/* The same from decoded text. */
lathe_table *lathe_table_parse(const lathe_contents *text, const char *path,
                               const lathe_table_options *options, lathe_error *error);
void lathe_table_free(lathe_table *table);

/* A table made in memory: `width` number columns of zeros, named column1, column2, ... */
lathe_table *lathe_table_new(const char *path, int64_t rows, int64_t width, lathe_error *error);

void lathe_column_rename(lathe_column *column, const char *name);

/* The column of that exact name, else the only one that differs from it just in letter case,
 * spaces, `_`, `-`, `.` or Unicode form. NULL if there is none; the error, which may be NULL, then
 * suggests the near match. */
const lathe_column *lathe_table_column(const lathe_table *table, const char *name,
                                       lathe_error *error);
/* A column's numbers, finite or NaN for a gap. NULL if it holds text or has a problem, or if
 * `gaps` is false and a cell is missing; the error names the line. */
const double *lathe_table_numbers(const lathe_table *table, const lathe_column *column, bool gaps,
                                  lathe_error *error);
/* A cell's text if it was kept, else its number written into `scratch` ("" for a gap). */
const char *lathe_column_text(const lathe_column *column, int64_t row, lathe_label *scratch);
/* A cell as a class, a category or a group: like its text, but 1.0 and 1 are both "1". */
const char *lathe_column_label(const lathe_column *column, int64_t row, lathe_label *scratch);
/* Refuses with "FILE, line N, column 'NAME': " and the message. Returns false. */
bool lathe_table_refuse(const lathe_table *table, const lathe_column *column, int64_t row,
                        lathe_error *error, const char *format, ...) LATHE_PRINTF(5, 6);

const char *lathe_column_kind_name(lathe_column_kind kind); /* "number", "text", "empty" */
const char *lathe_delimiter_name(char delimiter);           /* "comma", "tab", "spaces", ... */
/* What forgiving look-ups compare: "Body_Mass " gives "bodymass". The caller frees it. */
char *lathe_name_key(const char *name);

#endif
