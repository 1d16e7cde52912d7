/* A pull parser over JSON text, for callers that want no tree or only a part of one. */
#ifndef LATHE_IO_JSON_READER_H
#define LATHE_IO_JSON_READER_H

#include "io/json.h"

enum { LATHE_JSON_DEEPEST = 256 };

/* Starts as {.start = text, .at = text, .end = text + size}. After the first error, every call
 * returns false or NULL. Free `key` when done. */
typedef struct {
    const char *start, *at, *end;
    lathe_buffer key; /* of the member that lathe_json_next reached */
    int depth;
    bool after_item;
    lathe_error error;
} lathe_json_reader;

/* Enters the array or object (`bracket` is '[' or '{') that must come next. */
bool lathe_json_enter(lathe_json_reader *reader, char bracket);
/* Moves to the next item or member, whose value the caller then reads or enters. False once it has
 * left the container through `bracket`, ']' or '}'. */
bool lathe_json_next(lathe_json_reader *reader, char bracket);
/* Reads the next value whole. */
lathe_json *lathe_json_read(lathe_json_reader *reader);
/* Reads the next value if it is a number, finite or not; otherwise leaves it and returns false. */
bool lathe_json_read_number(lathe_json_reader *reader, double *number);

#endif
