/* A large text file as runs of whole lines, which any thread can load, and load again. It is never
 * in memory as a whole. */
#ifndef LATHE_IO_TEXT_PIECES_H
#define LATHE_IO_TEXT_PIECES_H

#include "io/decode.h"

typedef struct lathe_pieces lathe_pieces;

/* NULL for what only lathe_read_text can take, or needs no more: a pipe, a small, compressed or
 * binary file, UTF-16 and UTF-32, and a file that cannot be read. */
lathe_pieces *lathe_pieces_open(const char *path);
void lathe_pieces_close(lathe_pieces *pieces); /* accepts NULL */
int64_t lathe_pieces_count(const lathe_pieces *pieces);

/* The pieces from `first` to before `end`, as one decoded text. End with lathe_contents_free, also
 * after a failure. */
bool lathe_pieces_load(lathe_pieces *pieces, int64_t first, int64_t end, lathe_contents *text);
/* Whether every load has succeeded, and nobody has written to the file since it was opened. */
bool lathe_pieces_intact(const lathe_pieces *pieces);
/* As in lathe_contents, once every piece has been loaded. */
const char *lathe_pieces_encoding(const lathe_pieces *pieces);

#endif
