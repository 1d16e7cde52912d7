#include "io/csv.h"

#include "base/escape.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

bool lathe_csv_open(lathe_csv *csv, const char *path, lathe_error *error) {
    *csv = (lathe_csv){0};
    return lathe_draft_open(&csv->draft, path, error);
}

void lathe_csv_text(lathe_csv *csv, const char *text) {
    text = text ? text : "";
    size_t start = csv->row.length;
    if (csv->cells++)
        lathe_buffer_char(&csv->row, csv->semicolons ? ';' : ',');
    lathe_escape_csv(&csv->row, text);
    if (*text == '#' && start == 0 && csv->row.data[0] == '#') { /* or it reads as a comment */
        lathe_buffer_truncate(&csv->row, 0);
        lathe_buffer_format(&csv->row, "\"%s\"", text);
    }
}

void lathe_csv_number(lathe_csv *csv, double value) {
    lathe_csv_text(csv, isnan(value) ? "" : lathe_format_exact(value).text);
}

void lathe_csv_end_row(lathe_csv *csv) {
    fprintf(csv->draft.stream, "%s\n", lathe_buffer_text(&csv->row));
    lathe_buffer_truncate(&csv->row, 0);
    csv->cells = 0;
}

void lathe_csv_header(lathe_csv *csv, const char *names) {
    lathe_strings list = lathe_split(names, ',');
    for (size_t i = 0; i < list.count; i++)
        lathe_csv_text(csv, list.items[i]);
    lathe_csv_end_row(csv);
    lathe_strings_free(&list);
}

bool lathe_csv_commit(lathe_csv *csv, lathe_error *error) {
    if (csv->cells)
        lathe_csv_end_row(csv);
    lathe_buffer_free(&csv->row);
    return lathe_draft_commit(&csv->draft, LATHE_WRITE_QUICK, error);
}

void lathe_csv_discard(lathe_csv *csv) {
    lathe_buffer_free(&csv->row);
    lathe_draft_discard(&csv->draft);
}
