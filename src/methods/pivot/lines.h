/* A user's JSON Lines, of which every line counts. */
#ifndef LATHE_METHODS_PIVOT_LINES_H
#define LATHE_METHODS_PIVOT_LINES_H

#include "io/decode.h"
#include "io/json.h"

/* Gives `take` each line that is not blank. An error, also of `take`, names the file and line. */
bool lathe_pivot_read_lines(const char *path,
                            bool (*take)(void *context, const lathe_json *line, lathe_error *error),
                            void *context, lathe_error *error);

#endif
