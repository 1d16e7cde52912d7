/* A user's JSON Lines or JSON array, of which every record counts. */
#ifndef LATHE_METHODS_PIVOT_LINES_H
#define LATHE_METHODS_PIVOT_LINES_H

#include "io/decode.h"
#include "io/json.h"

/* Gives `take` each record. An error, also of `take`, names the file and line. */
bool lathe_pivot_read_lines(const char *path,
                            bool (*take)(void *context, const lathe_json *line, lathe_error *error),
                            void *context, lathe_error *error);

#endif
