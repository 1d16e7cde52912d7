/* A file's contents as they were meant: gunzipped, and for text, in UTF-8.
 *
 * What a file is follows from its bytes, never from its name. Text may be UTF-8, UTF-16 or UTF-32
 * (with a byte-order mark or without), or Windows-1252, which includes Latin-1. Line ends stay as
 * they are. A workbook or another binary file is refused with what it is and what to do. */
#ifndef LATHE_IO_DECODE_H
#define LATHE_IO_DECODE_H

#include "base/text.h"

#include <stdatomic.h>

/* NULL stands for {0}. */
typedef struct {
    size_t limit;              /* read about this many bytes at most, and no pipe; 0 reads all */
    const atomic_bool *cancel; /* may be NULL */
} lathe_read_options;

/* End with lathe_contents_free, also after a failure. */
typedef struct {
    const char *bytes; /* followed by a NUL; decoded text holds no other */
    size_t size;
    const char *encoding; /* of text: "UTF-8", "UTF-16", "UTF-32" or "Windows-1252" */
    bool compressed;
    bool partial; /* the limit cut it short */
    void *block;  /* what is owned, if anything */
} lathe_contents;

/* `path` may be a pipe, or a built-in file such as "builtin:assets/data/wine.csv". */
bool lathe_read_bytes(lathe_contents *contents, const char *path, const lathe_read_options *options,
                      lathe_error *error);
bool lathe_read_text(lathe_contents *contents, const char *path, const lathe_read_options *options,
                     lathe_error *error);
/* Unpacks a gzip stream, or with `raw` the bare deflate stream of a zip member. */
bool lathe_inflate(lathe_contents *contents, const char *bytes, size_t size, bool raw,
                   const lathe_read_options *options, lathe_error *error);
/* Turns what lathe_read_bytes gave into text; `name` is for messages. */
bool lathe_decode_text(lathe_contents *contents, const char *name, lathe_error *error);
void lathe_contents_free(lathe_contents *contents);

/* False, with a LATHE_CANCELLED error, once `cancel` is raised. It may be NULL. */
bool lathe_still_wanted(const atomic_bool *cancel, lathe_error *error);

#endif
