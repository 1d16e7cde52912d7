#include "nn/tokenizer/characters.h"

#include "base/escape.h"

#include <utf8proc.h>

int32_t lathe_character_next(lathe_span text, size_t *at) {
    const unsigned char *start = (const unsigned char *)text.bytes + *at;
    int32_t c = *start;
    ssize_t length = c < 0x80 ? 1 : utf8proc_iterate(start, (ssize_t)(text.size - *at), &c);
    *at += length > 0 ? (size_t)length : 1;
    return length > 0 ? c : -*start;
}

int32_t lathe_character_before(lathe_span text, size_t *at) {
    do
        --*at;
    while (*at && (text.bytes[*at] & 0xc0) == 0x80);
    size_t start = *at;
    return lathe_character_next(text, &start);
}

bool lathe_characters_check(lathe_span text, lathe_error *error) {
    for (size_t at = 0; at < text.size;)
        if ((unsigned char)text.bytes[at] < 0x80)
            at++;
        else if (lathe_character_next(text, &at) < 0)
            return lathe_refuse(error, "the text is not UTF-8 at byte %zu", at);
    return true;
}

static bool within(int32_t c, utf8proc_category_t first, utf8proc_category_t last) {
    utf8proc_category_t category = utf8proc_category(c);
    return category >= first && category <= last;
}

bool lathe_character_is_word(int32_t c) {
    return within(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           utf8proc_category(c) == UTF8PROC_CATEGORY_PC || c == 0x200c || c == 0x200d;
}

bool lathe_character_is_mark(int32_t c) {
    return within(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

static bool is_blank(int32_t c) {
    return (c >= '\t' && c <= '\r') || c == 0x85 ||
           within(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

size_t lathe_blanks_after(lathe_span text, size_t at) {
    for (size_t next = at; at < text.size && is_blank(lathe_character_next(text, &next));)
        at = next;
    return at;
}

size_t lathe_blanks_before(lathe_span text, size_t at) {
    for (size_t next = at; at && is_blank(lathe_character_before(text, &next));)
        at = next;
    return at;
}

/* The 68 bytes that do not print (0 to 32, 127 to 160, and 173) follow U+00FF in that order. */
int32_t lathe_byte_character(unsigned char byte) {
    if (byte <= 32)
        return 256 + byte;
    if (byte >= 127 && byte <= 160)
        return 289 + byte - 127;
    return byte == 173 ? 323 : byte;
}

int lathe_character_byte(int32_t c) {
    if (c < 0 || c > 323)
        return -1;
    int byte = c < 256 ? c : c < 289 ? c - 256 : c < 323 ? c - 289 + 127 : 173;
    return lathe_byte_character((unsigned char)byte) == c ? byte : -1;
}

void lathe_spell_bytes(lathe_span bytes, lathe_buffer *out) {
    for (size_t i = 0; i < bytes.size; i++)
        lathe_utf8_add(out, lathe_byte_character((unsigned char)bytes.bytes[i]));
}
