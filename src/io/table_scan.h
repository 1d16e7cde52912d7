/* Inside the table reader: walks decoded text field by field. A record is one row's fields, and
 * spans several lines where quotes hold line breaks. */
#ifndef LATHE_IO_TABLE_SCAN_H
#define LATHE_IO_TABLE_SCAN_H

#include "base/text.h"

/* A copy is a bookmark. */
typedef struct {
    const char *at;
    int64_t line;
    char delimiter;   /* as in lathe_table */
    int64_t unclosed; /* the line of the first quote that never closed, or 0 */
} lathe_scanner;

/* Points into the text, inside any quotes. */
typedef struct {
    const char *start, *end;
    bool quoted;
} lathe_table_field;

/* Reads one field. False if it was its record's last: the scanner is then on the next line. */
bool lathe_scan_field(lathe_scanner *scanner, lathe_table_field *field);
/* Steps over the rest of a record, and counts its fields. */
int64_t lathe_scan_count(lathe_scanner *scanner);
/* The rest of a record, as lathe_field_text gives each field. */
lathe_strings lathe_scan_cells(lathe_scanner *scanner);
/* Steps over the rest of a line, whatever quotes it holds. */
void lathe_scan_line(lathe_scanner *scanner);

/* A field's text, in `scratch`: unquoted, trimmed, with \n for line breaks, and in Unicode's
 * composed form, so that equal words are equal bytes. */
const char *lathe_field_text(const lathe_table_field *field, lathe_buffer *scratch);

typedef enum {
    LATHE_LINE_RECORD,
    LATHE_LINE_BLANK,      /* nothing, a ruled line or a Markdown fence */
    LATHE_LINE_DELIMITERS, /* only empty fields */
    LATHE_LINE_COMMENT,
} lathe_line_kind;

/* What the scanner stands before. Data may start with # too, so `#text` without a space counts as
 * a comment only if it has fewer than `width` fields. */
lathe_line_kind lathe_scan_peek(const lathe_scanner *scanner, int64_t width);

static inline bool lathe_ends_line(char c) {
    return c == '\n' || c == '\r' || c == '\0';
}

/* Steps over the line end that stands at `at`. */
static inline void lathe_scan_end_line(lathe_scanner *scanner, const char *at) {
    at += *at == '\r';
    scanner->at = at + (*at == '\n');
    scanner->line++;
}

#endif
