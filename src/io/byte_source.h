/* What the reader of whole files and the reader of streams share. Internal to io/. */
#ifndef LATHE_IO_BYTE_SOURCE_H
#define LATHE_IO_BYTE_SOURCE_H

#include "io/decode.h"

/* Waits for some bytes, and returns how many came: 0 at the end, and after a failure. It polls, so
 * that a pipe whose writer is slow or absent can still be cancelled. */
size_t lathe_read_some(int descriptor, char *out, size_t room, const atomic_bool *cancel,
                       lathe_error *error);
bool lathe_is_gzip(const char *bytes, size_t size);
/* Refuses what zlib's inflate ended with `status`. */
bool lathe_refuse_compressed(int status, lathe_error *error);

#endif
