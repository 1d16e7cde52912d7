/* A user's table as text, from CSV and its kin or from JSON lines. It is kept whole, with the
 * columns that Lathe does not use, so that a what-if can change cells and be saved as a table. */
#ifndef LATHE_METHODS_LEVELS_SHEET_H
#define LATHE_METHODS_LEVELS_SHEET_H

#include "io/decode.h"

/* The columns that mean something. Those from DOMAIN to NEEDS_DEPLOYMENT describe the task. */
typedef enum {
    LATHE_FIELD_SYSTEM,
    LATHE_FIELD_TASK,
    LATHE_FIELD_DOMAIN,
    LATHE_FIELD_KIND,
    LATHE_FIELD_HIGHER_IS_BETTER,
    LATHE_FIELD_POPULATION,
    LATHE_FIELD_ECOLOGICAL,
    LATHE_FIELD_NEEDS_DEPLOYMENT,
    LATHE_FIELD_CONTAMINATED,
    LATHE_FIELD_PERCENTILE,
    LATHE_FIELD_SCORE, /* from here on, numbers */
    LATHE_FIELD_HUMAN_MEAN,
    LATHE_FIELD_HUMAN_SD,
    LATHE_FIELD_UNSKILLED,
    LATHE_FIELD_BEST_HUMAN,
    LATHE_FIELD_COUNT,
} lathe_levels_field;

extern const char *const lathe_levels_field_names[LATHE_FIELD_COUNT];
/* The field that a name means, whatever its case and spacing; LATHE_FIELD_COUNT if none. */
lathe_levels_field lathe_levels_field_named(const char *name);

typedef struct {
    size_t row;
    lathe_levels_field field;
    char *before;
} lathe_levels_change;

typedef struct {
    char *path; /* as messages name it */
    lathe_strings names;
    lathe_strings *columns;            /* [names.count], each of `rows` cells */
    long column_of[LATHE_FIELD_COUNT]; /* -1 if absent */
    size_t rows;
    int64_t *lines; /* [rows]; 0 for a row that a what-if added */
    lathe_levels_change *changes;
    size_t change_count;
    lathe_strings notes; /* what was skipped or assumed */
} lathe_levels_sheet;

/* From decoded text. The table must have `task` and the field `required`. Numbers with a decimal
 * comma are rewritten with a point. NULL after a failure. */
lathe_levels_sheet *lathe_levels_sheet_parse(const lathe_contents *text, const char *path,
                                             lathe_levels_field required, lathe_error *error);
lathe_levels_sheet *lathe_levels_sheet_copy(const lathe_levels_sheet *sheet);
void lathe_levels_sheet_free(lathe_levels_sheet *sheet);

bool lathe_levels_has(const lathe_levels_sheet *sheet, lathe_levels_field field);
/* "" for an absent column, and for a gap such as NA anywhere but in a name. */
const char *lathe_levels_cell(const lathe_levels_sheet *sheet, size_t row,
                              lathe_levels_field field);
/* NaN for a gap. `*percent` tells whether it has a percent sign. */
bool lathe_levels_number(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                         double *value, bool *percent, lathe_error *error);
/* Refuses, naming the file, line and column, or else the what-if that set the cell. */
bool lathe_levels_refuse(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                         lathe_error *error, const char *format, ...) LATHE_PRINTF(5, 6);

size_t lathe_levels_add_row(lathe_levels_sheet *sheet, const char *system, const char *task);
/* Adds the column if need be, and records the change. */
void lathe_levels_set_cell(lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                           const char *text);
/* Applies edits such as "essay=95; rival:chess.score=2900; +puzzle.kind=learning", which
 * docs/methods/levels.md explains. An edit that names no system is to `system`. */
bool lathe_levels_what_if(lathe_levels_sheet *sheet, const char *edits, const char *system,
                          lathe_error *error);

/* `edits`, which may be NULL, with an edit of one cell in place of any earlier one. With no `value`
 * the cell's edits are taken out, and NULL means that there were none. The caller frees it. */
char *lathe_levels_what_if_with(const char *edits, const char *system, const char *task,
                                lathe_levels_field field, const char *value);

/* Where `name` is among `names`: exactly, or else as the only one that differs in case and spacing
 * alone. -1 if nowhere; the error, which may be NULL, then lists the names. */
long lathe_levels_find(const lathe_strings *names, const char *name, const char *what,
                       lathe_error *error);
/* "a, b, c and 12 more", from `most` names at most. The caller frees it. */
char *lathe_levels_list(const lathe_strings *names, size_t most);

#endif
