/* Tables of true factors and of codes. */
#ifndef LATHE_METHODS_TRIPOD_SOURCES_H
#define LATHE_METHODS_TRIPOD_SOURCES_H

#include "io/table.h"
#include "learn/split.h"
#include "methods/tripod/scores.h"

/* Starts as {0}, which is no sources. */
typedef struct {
    lathe_strings names;
    int64_t rows;
    int64_t *classes; /* [names.count, rows] */
} lathe_tripod_sources;

/* A table, or an array [rows, columns] of an NPY or NPZ file. In an NPZ it is the first of the
 * comma-separated `members` that is there; if none is, the result is NULL, and that is an error
 * unless `optional`. An array's columns are named `prefix` and their number from 0. */
lathe_table *lathe_tripod_read_table(lathe_context *context, const char *path, const char *members,
                                     const char *prefix, bool optional);
#define LATHE_TRIPOD_SOURCE_ARRAYS "sources,latents_classes,labels"

/* Whether a column only says which row this is. */
bool lathe_tripod_names_rows(const lathe_column *column);
bool lathe_tripod_is_called_id(const lathe_column *column);

/* What the sources' rows must match. */
typedef struct {
    const char *what; /* "images" */
    int64_t count;
    const lathe_strings *files; /* their names, or none: a `file` column then matches by them */
} lathe_tripod_matching;

/* The table's row for each of the others. The caller frees the items, also after a refusal. */
lathe_rows lathe_tripod_match_rows(const lathe_table *table, const lathe_tripod_matching *matching,
                                   lathe_strings *notes, lathe_error *error);

/* Turns each column into classes, and adds what it dropped or assumed to `notes`. */
bool lathe_tripod_sources_of(lathe_context *context, lathe_tripod_sources *sources,
                             const lathe_table *table, const lathe_tripod_matching *matching,
                             int64_t bins, lathe_strings *notes);
void lathe_tripod_sources_free(lathe_tripod_sources *sources);

/* All rows if there are no more than `most`, and else always the same random ones: files are often
 * sorted by their factors. A temporary; its count is 0 after a failure. */
lathe_rows lathe_tripod_some_rows(lathe_context *context, int64_t count, int64_t most);
lathe_tensor *lathe_tripod_take_rows(lathe_context *context, lathe_tensor *x, lathe_rows rows);
/* z [rows.count, latents] holds the codes of those rows. */
lathe_tripod_sample lathe_tripod_sample_of(lathe_context *context, lathe_tensor *z, bool discrete,
                                           const lathe_tripod_sources *sources, lathe_rows rows);

#endif
