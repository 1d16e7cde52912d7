/* The rules of io/decode.h, for text that arrives in pieces. */
#ifndef LATHE_IO_TEXT_FORM_H
#define LATHE_IO_TEXT_FORM_H

#include "io/decode.h"

typedef struct {
    size_t unit; /* bytes of a code unit */
    bool big_endian;
    size_t mark; /* bytes of the byte-order mark */
} lathe_text_form;

/* From a file's first bytes. Returns NULL if they are text, or else "what it is; what to do". */
const char *lathe_text_form_find(const char *bytes, size_t size, lathe_text_form *form);
/* Appends UTF-8 without NULs, and returns how many bytes it used. Unless the piece is the `last`,
 * it leaves those that may begin an unfinished character. */
size_t lathe_text_form_decode(lathe_text_form form, const char *bytes, size_t size, bool last,
                              lathe_buffer *out);

/* Decodes whole lines of UTF-8 or Windows-1252, past a `mark` of so many bytes. `foreign` is the
 * bytes that are not UTF-8, less the characters of several bytes that are. */
bool lathe_decode_narrow(lathe_contents *contents, size_t mark, int64_t *foreign,
                         lathe_error *error);
const char *lathe_narrow_encoding(int64_t foreign);

#endif
