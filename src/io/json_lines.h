/* Append-only files of one JSON value a line, which others read while they grow. */
#ifndef LATHE_IO_JSON_LINES_H
#define LATHE_IO_JSON_LINES_H

#include "io/json.h"

/* Calls `visit` for each whole line from `*offset` on, and moves `*offset` past them. A last line
 * with no end is torn or still being written, and is left. A missing file has no lines. */
void lathe_lines_visit(const char *path, int64_t *offset,
                       void (*visit)(void *context, const char *line, size_t length),
                       void *context);
/* Pushes those lines onto `array`, passing over any that is not JSON. */
void lathe_lines_read(const char *path, int64_t *offset, lathe_json *array);

/* Starts as {0}. */
typedef struct {
    char *path;
    int descriptor;
} lathe_lines;

/* Opens for appending, after cutting the file to `size` bytes (negative: to its last whole line).
 */
bool lathe_lines_open(lathe_lines *lines, const char *path, int64_t size, lathe_error *error);
/* One write, so that threads need no lock. `text` is whole lines. */
bool lathe_lines_write(lathe_lines *lines, const lathe_buffer *text, lathe_error *error);
bool lathe_lines_append(lathe_lines *lines, const lathe_json *value, lathe_error *error);
bool lathe_lines_sync(lathe_lines *lines, lathe_error *error);
void lathe_lines_close(lathe_lines *lines);

#endif
