#include "base/escape.h"

#include "base/number.h"

#include <ctype.h>
#include <utf8proc.h>

int32_t lathe_utf8_next(const char **cursor) {
    const unsigned char *bytes = (const unsigned char *)*cursor;
    int32_t code_point = bytes[0];
    utf8proc_ssize_t length = 1;
    if (code_point >= 0x80)
        length = utf8proc_iterate(bytes, (utf8proc_ssize_t)strnlen(*cursor, 4), &code_point);
    *cursor += length > 0 ? length : 1;
    return length > 0 ? code_point : -(int32_t)bytes[0];
}

void lathe_utf8_add(lathe_buffer *buffer, int32_t code_point) {
    unsigned char bytes[4];
    lathe_buffer_bytes(buffer, bytes, (size_t)utf8proc_encode_char(code_point, bytes));
}

int lathe_glyph_width(int32_t code_point) {
    return code_point < 0x7f ? 1 : utf8proc_charwidth(code_point);
}

int lathe_text_width(const char *text) {
    int width = 0;
    while (*text)
        width += lathe_glyph_width(lathe_utf8_next(&text));
    return width;
}

bool lathe_moves_text(int32_t c) {
    return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void lathe_escape_terminal(lathe_buffer *buffer, const char *text) {
    while (*text) {
        const char *start = text;
        int32_t c = lathe_utf8_next(&text);
        if (c == '\n' || c == '\r' || c == '\t')
            lathe_buffer_add(buffer, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (c < 0x20 || (c >= 0x7f && c < 0xa0))
            lathe_buffer_format(buffer, "\\x%02x", (unsigned)abs(c));
        else if (lathe_moves_text(c))
            lathe_buffer_format(buffer, "\\u%04x", (unsigned)c);
        else
            lathe_buffer_bytes(buffer, start, (size_t)(text - start));
    }
}

char *lathe_printable(const char *text) {
    lathe_buffer buffer = {0};
    lathe_escape_terminal(&buffer, text);
    return lathe_buffer_take(&buffer);
}

/* $'...' spells out bytes that could not be shown or pasted as they are. */
static void quote_with_escapes(lathe_buffer *buffer, const char *text) {
    lathe_buffer_add(buffer, "$'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < 0x20 || *at >= 0x7f || *at == '\'' || *at == '\\')
            lathe_buffer_format(buffer, "\\%03o", *at);
        else
            lathe_buffer_char(buffer, (char)*at);
    lathe_buffer_char(buffer, '\'');
}

void lathe_escape_shell(lathe_buffer *buffer, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    if (*text && *text != '=' && !text[strspn(text, plain)]) {
        lathe_buffer_add(buffer, text);
        return;
    }
    char *shown = lathe_printable(text);
    bool showable = strcmp(shown, text) == 0;
    free(shown);
    if (!showable) {
        quote_with_escapes(buffer, text);
        return;
    }
    lathe_buffer_char(buffer, '\'');
    for (; *text; text++)
        if (*text == '\'')
            lathe_buffer_add(buffer, "'\\''");
        else
            lathe_buffer_char(buffer, *text);
    lathe_buffer_char(buffer, '\'');
}

/* Whether the character would begin a list, or make a bare address into a link. */
static bool is_markup_here(const char *start, const char *at) {
    size_t before = (size_t)(at - start);
    if (*at == ':')
        return at[1] == '/';
    if (*at == '.' && before >= 3 && strncmp(at - 3, "www", 3) == 0)
        return true;
    if (*at == '.' || *at == ')')
        return before && strspn(start, "0123456789") == before && (at[1] == ' ' || !at[1]);
    return !before && strchr("+-=", *at) && !isdigit((unsigned char)at[1]);
}

void lathe_escape_markdown(lathe_buffer *buffer, const char *text) {
    char *shown = lathe_printable(text);
    for (const char *at = shown; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&') {
            lathe_buffer_add(buffer, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (strchr("\\`*_[]|#!~$@", *at) || is_markup_here(shown, at))
            lathe_buffer_char(buffer, '\\');
        lathe_buffer_char(buffer, *at);
    }
    free(shown);
}

/* -2.5, and the -2,5, -1,234.5 and -12% of other people's spreadsheets. */
static bool is_number(const char *text) {
    char *end;
    lathe_strtod(text, &end);
    if (!*end || !isdigit((unsigned char)text[1]))
        return !*end;
    text += 1 + strspn(text + 1, "0123456789.,");
    if (*text == 'e' || *text == 'E') {
        text += 1 + (text[1] == '-' || text[1] == '+');
        text += strspn(text, "0123456789");
    }
    return !text[*text == '%'];
}

bool lathe_is_guarded(const char *field) {
    if (*field != '\'')
        return false;
    const char *start = field + strspn(field, "'"), *sign = start + strspn(start, " \n");
    return *start == '\t' || *start == '\r' || (*sign && strchr("=+-@", *sign));
}

static bool needs_guard(const char *text) {
    if (*text == '\t' || *text == '\r' || lathe_is_guarded(text))
        return true;
    text += strspn(text, " \n");
    if (!*text || !text[1]) /* a sign alone is plain data */
        return false;
    return *text == '=' || *text == '@' || ((*text == '+' || *text == '-') && !is_number(text));
}

void lathe_escape_csv(lathe_buffer *buffer, const char *text) {
    bool quoted = strpbrk(text, ",;\"\t\r\n") || *text == ' ' || lathe_ends_with(text, " ");
    if (quoted)
        lathe_buffer_char(buffer, '"');
    if (needs_guard(text))
        lathe_buffer_char(buffer, '\'');
    for (; *text; text++) {
        if (*text == '"')
            lathe_buffer_char(buffer, '"');
        lathe_buffer_char(buffer, *text);
    }
    if (quoted)
        lathe_buffer_char(buffer, '"');
}
