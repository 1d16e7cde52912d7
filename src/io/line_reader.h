/* The lines of a text, whether they end in LF, CRLF or CR. */
#ifndef LATHE_IO_LINE_READER_H
#define LATHE_IO_LINE_READER_H

#include "base/text.h"

#include <stdint.h>

/* Starts as {.rest = text}. End with lathe_buffer_free(&reader.line). */
typedef struct {
    const char *rest;
    int64_t number; /* of the line last read, from 1 */
    lathe_buffer line;
} lathe_line_reader;

/* The next line that is not blank, trimmed; NULL at the end. The caller may change it, and it lasts
 * until the next call. */
char *lathe_line_next(lathe_line_reader *reader);

#endif
