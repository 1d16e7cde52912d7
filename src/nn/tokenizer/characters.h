/* Characters as tokenizers see them. */
#ifndef LATHE_NN_TOKENIZER_CHARACTERS_H
#define LATHE_NN_TOKENIZER_CHARACTERS_H

#include "nn/tokenizer/pattern.h"

/* Stands for NUL in the spelling of a token, which is a C string. UTF-8 never holds this byte. */
#define LATHE_SPELLED_NUL '\xff'

/* The code point at `*at`, which advances. A byte that is not UTF-8 comes back negated. */
int32_t lathe_character_next(lathe_span text, size_t *at);
/* The same for the one that ends at `*at`, which moves back. */
int32_t lathe_character_before(lathe_span text, size_t *at);
/* Refuses text that is not UTF-8, and gives the place. */
bool lathe_characters_check(lathe_span text, lathe_error *error);

bool lathe_character_is_word(int32_t c);
bool lathe_character_is_mark(int32_t c);
/* Where the white space that starts at `at` ends, and where that which ends at `at` starts. */
size_t lathe_blanks_after(lathe_span text, size_t at);
size_t lathe_blanks_before(lathe_span text, size_t at);

/* Byte-level tokenizers spell each byte as a printable character: a space is U+0120. */
int32_t lathe_byte_character(unsigned char byte);
int lathe_character_byte(int32_t c); /* or -1 */
void lathe_spell_bytes(lathe_span bytes, lathe_buffer *out);

#endif
