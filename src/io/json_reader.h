/* A pull parser over JSON text, for callers that want no tree or only a part of one. */
#ifndef LATHE_IO_JSON_READER_H
#define LATHE_IO_JSON_READER_H

#include "io/json.h"

enum {
    LATHE_JSON_DEEPEST = 256,
    LATHE_JSON_MOST_VALUES = 10000000 /* in one that is read whole */
};

/* Starts as {.start = text, .at = text, .end = text + size}. After the first error, every call
 * returns false or NULL. Free `key` when done. */
typedef struct {
    const char *start, *at, *end;
    lathe_buffer key; /* of the member that lathe_json_next reached */
    int depth;
    bool after_item;
    bool spells;   /* as lathe_json_parse_spelled does */
    size_t values; /* so far in the one that is being read whole */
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

/* lathe_json_parse for someone else's file that will be written again. Each number keeps its
 * spelling in `text`, through copies and into the writer: to other readers 0.0 is not 0, Infinity
 * is not "inf", and an integer may have more digits than a double. */
lathe_json *lathe_json_parse_spelled(const char *text, size_t size, lathe_error *error);
/* lathe_json_load for a file that a user names, which may be a pipe or gzipped. */
lathe_json *lathe_json_load_users(const char *path, lathe_error *error);

#endif
