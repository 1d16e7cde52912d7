/* A text file or pipe of any size, piece by piece: gunzipped and in UTF-8, as io/decode.h gives a
 * whole one. */
#ifndef LATHE_IO_TEXT_STREAM_H
#define LATHE_IO_TEXT_STREAM_H

#include "io/decode.h"

typedef struct lathe_text_stream lathe_text_stream;

/* `cancel` may be NULL. `wanted` names the format, for one who brings a table in a binary one. */
lathe_text_stream *lathe_text_stream_open(const char *path, const char *wanted,
                                          const atomic_bool *cancel, lathe_error *error);
void lathe_text_stream_close(lathe_text_stream *stream); /* accepts NULL */
/* Appends the next piece, of some 256 kB. False at the end, and after a failure. */
bool lathe_text_stream_read(lathe_text_stream *stream, lathe_buffer *out, lathe_error *error);
/* The share of the file that lies behind, from 0 to 1; NaN for a pipe. */
double lathe_text_stream_progress(const lathe_text_stream *stream);

#endif
