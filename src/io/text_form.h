/* The rules of io/decode.h, for text that arrives in pieces. */
#ifndef LATHE_IO_TEXT_FORM_H
#define LATHE_IO_TEXT_FORM_H

#include "base/text.h"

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

#endif
