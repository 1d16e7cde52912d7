/* The records of a JSON array or of JSON Lines, one at a time and in memory that does not grow
 * with the file. The content decides which it is, never the name. Objects that follow each other
 * over several lines, as jq prints them, count as JSON Lines.
 *
 * Records are cut apart but not parsed, so a broken one costs only itself. */
#ifndef LATHE_IO_JSON_STREAM_H
#define LATHE_IO_JSON_STREAM_H

#include "io/decode.h"
#include "io/json.h"

typedef struct {
    const char *text; /* without blanks around it and not NUL-ended; good until the next call */
    size_t size;
    int64_t index; /* from 0, among the array's items or the lines that are not blank */
    int64_t line;  /* where it starts, from 1 */
} lathe_json_record;

typedef struct lathe_json_stream lathe_json_stream;

/* Reads as io/text_stream.h does. `cancel` may be NULL. */
lathe_json_stream *lathe_json_stream_open(const char *path, const atomic_bool *cancel,
                                          lathe_error *error);
void lathe_json_stream_close(lathe_json_stream *stream); /* accepts NULL */
/* False at the end, and after a failure. */
bool lathe_json_stream_next(lathe_json_stream *stream, lathe_json_record *record,
                            lathe_error *error);
bool lathe_json_stream_is_array(const lathe_json_stream *stream);
/* Once the end is reached: whether the file stopped inside its array. */
bool lathe_json_stream_is_cut(const lathe_json_stream *stream);
double lathe_json_stream_progress(const lathe_json_stream *stream); /* 0 to 1; NaN for a pipe */

/* Writes records as they are, in either container. The file is replaced whole or not at all. */
typedef struct {
    lathe_draft draft;
    bool array;
    size_t count;
} lathe_json_sink;

bool lathe_json_sink_open(lathe_json_sink *sink, const char *path, bool array, lathe_error *error);
void lathe_json_sink_add(lathe_json_sink *sink, const char *text);
void lathe_json_sink_add_value(lathe_json_sink *sink, const lathe_json *value);
bool lathe_json_sink_commit(lathe_json_sink *sink, lathe_error *error);

#endif
