/* Writes CSV that spreadsheets open safely: UTF-8, commas, and text that never runs as a formula.
 * Add cells and end rows unchecked, then commit; the file is replaced whole or not at all. */
#ifndef LATHE_IO_CSV_H
#define LATHE_IO_CSV_H

#include "base/files.h"

typedef struct {
    lathe_draft draft;
    lathe_buffer row;
    size_t cells;    /* in the open row */
    bool semicolons; /* set after opening, for cells whose numbers have a decimal comma */
} lathe_csv;

bool lathe_csv_open(lathe_csv *csv, const char *path, lathe_error *error);
void lathe_csv_text(lathe_csv *csv, const char *text); /* NULL is an empty cell */
void lathe_csv_number(lathe_csv *csv, double value);   /* exact; NaN is an empty cell */
void lathe_csv_end_row(lathe_csv *csv);
/* A whole row from a comma-separated list: "row,label,predicted". */
void lathe_csv_header(lathe_csv *csv, const char *names);
/* Each of these ends the writer. */
bool lathe_csv_commit(lathe_csv *csv, lathe_error *error);
void lathe_csv_discard(lathe_csv *csv);

#endif
