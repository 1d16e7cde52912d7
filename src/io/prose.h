/* Running text, which means the same whatever its line ends. */
#ifndef LATHE_IO_PROSE_H
#define LATHE_IO_PROSE_H

#include "io/decode.h"

/* lathe_read_text, with LF for CRLF and CR as in Python. The caller frees it.
 * NULL after a failure. */
char *lathe_read_prose(const char *path, const atomic_bool *cancel, lathe_error *error);

#endif
