#include "io/table_scan.h"

#include "base/escape.h"
#include "base/marks.h"

#include <utf8proc.h>

static bool is_padding(char c, char delimiter) {
    return c == ' ' || (c == '\t' && delimiter != '\t');
}

static const char *skip_padding(const char *at, char delimiter) {
    while (is_padding(*at, delimiter))
        at++;
    return at;
}

static bool ends_field(char c, char delimiter) {
    return c == delimiter || lathe_ends_line(c) || (delimiter == ' ' && c == '\t');
}

void lathe_scan_line(lathe_scanner *scanner) {
    lathe_scan_end_line(scanner, scanner->at + strcspn(scanner->at, "\r\n"));
}

/* The quote that closes the field which `open` starts; NULL if that quote is just a character, as
 * in `"Big" Joe`. Both "" and \" stand for a quote inside. */
static const char *closing_quote(lathe_scanner *scanner, const char *open) {
    char delimiter = scanner->delimiter;
    int64_t breaks = 0;
    const char *at = open + 1;
    for (; *at; at++) {
        breaks += *at == '\n' || (*at == '\r' && at[1] != '\n');
        if (*at != '"')
            continue;
        if (at[1] == '"' && !(at[-1] == '\\' && at[2] != '"' && ends_field(at[2], delimiter))) {
            at++;
        } else if (ends_field(at[1], delimiter) ||
                   ends_field(*skip_padding(at + 1, delimiter), delimiter)) {
            scanner->line += breaks;
            return at;
        } else if (at[-1] != '\\') {
            break;
        }
    }
    if ((breaks || !*at) && !scanner->unclosed)
        scanner->unclosed = scanner->line;
    return NULL;
}

bool lathe_scan_field(lathe_scanner *scanner, lathe_table_field *field) {
    char delimiter = scanner->delimiter;
    const char *at = skip_padding(scanner->at, delimiter);
    const char *close = *at == '"' ? closing_quote(scanner, at) : NULL;
    if (close) {
        *field = (lathe_table_field){at + 1, close, true};
        at = close + 1;
    } else {
        *field = (lathe_table_field){.start = at};
        while (!ends_field(*at, delimiter))
            at++;
        for (field->end = at; field->end > field->start && is_padding(field->end[-1], delimiter);)
            field->end--;
    }
    at = skip_padding(at, delimiter);
    if (lathe_ends_line(*at)) {
        lathe_scan_end_line(scanner, at);
        return false;
    }
    scanner->at = at + (delimiter != ' ');
    return true;
}

int64_t lathe_scan_count(lathe_scanner *scanner) {
    lathe_table_field field;
    int64_t count = 1;
    while (lathe_scan_field(scanner, &field))
        count++;
    return count;
}

lathe_strings lathe_scan_cells(lathe_scanner *scanner) {
    lathe_strings cells = {0};
    lathe_buffer scratch = {0};
    for (bool more = true; more;) {
        lathe_table_field field;
        more = lathe_scan_field(scanner, &field);
        lathe_strings_add(&cells, lathe_field_text(&field, &scratch));
    }
    lathe_buffer_free(&scratch);
    return cells;
}

/* The bytes of the space that starts, or ends, `length` bytes of text; or 0. It may be one that
 * cannot be seen: no-break, zero-width, ideographic or a stray BOM. */
static size_t outer_space(const char *text, size_t length, bool at_end) {
    static const char *const spaces[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
    if (length && strchr(" \t\n\v\f\r", text[at_end ? length - 1 : 0]))
        return 1;
    for (size_t i = 0; i < LATHE_COUNT(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (size <= length && memcmp(at_end ? text + length - size : text, spaces[i], size) == 0)
            return size;
    }
    return 0;
}

static char *trim_wide(char *text) {
    size_t length = strlen(text);
    for (size_t size; (size = outer_space(text, length, false)); length -= size)
        text += size;
    for (size_t size; (size = outer_space(text, length, true));)
        length -= size;
    text[length] = '\0';
    return text;
}

const char *lathe_field_text(const lathe_table_field *field, lathe_buffer *scratch) {
    if (field->start == field->end)
        return "";
    lathe_buffer_truncate(scratch, 0);
    lathe_buffer_bytes(scratch, field->start, (size_t)(field->end - field->start));
    char *out = scratch->data;
    bool wide = false;
    for (const char *at = out; *at; at++) {
        bool escape = at[1] == '"' && (*at == '"' || (*at == '\\' && at[2] != '"'));
        at += (field->quoted && escape) || (*at == '\r' && at[1] == '\n');
        wide |= (unsigned char)*at > 127;
        *out++ = *at == '\r' ? '\n' : *at;
    }
    *out = '\0';
    char *composed = wide && lathe_marks_are_few(scratch->data, (size_t)(out - scratch->data))
                         ? (char *)utf8proc_NFC((const uint8_t *)scratch->data)
                         : NULL;
    if (composed) {
        lathe_buffer_truncate(scratch, 0);
        lathe_buffer_add(scratch, composed);
        free(composed);
    }
    char *text = wide ? trim_wide(scratch->data) : lathe_trim(scratch->data);
    return *text == '\'' && lathe_is_guarded(text) ? lathe_trim(text + 1) : text;
}

static bool is_ruled(const char *at) {
    size_t length = strspn(at, "-=+|: \t");
    return lathe_starts_with(at, "```") ||
           (lathe_ends_line(at[length]) &&
            (memmem(at, length, "---", 3) || memmem(at, length, "===", 3)));
}

lathe_line_kind lathe_scan_peek(const lathe_scanner *scanner, int64_t width) {
    char lead = scanner->at[*scanner->at == '-'];
    if (lead >= '0' && lead <= '9')
        return LATHE_LINE_RECORD;
    const char *at = skip_padding(scanner->at, scanner->delimiter);
    if (*at == '#') {
        lathe_scanner ahead = *scanner;
        bool spaced = (at[1] == ' ' || at[1] == '#') && !lathe_starts_with(at, "# of ");
        return spaced || lathe_scan_count(&ahead) < width ? LATHE_LINE_COMMENT : LATHE_LINE_RECORD;
    }
    if (lathe_ends_line(*at) || (*at == '\x1a' && !at[1]) || is_ruled(at))
        return LATHE_LINE_BLANK;
    for (;; at++) {
        if (lathe_ends_line(*at))
            return LATHE_LINE_DELIMITERS;
        if (at[0] == '"' && at[1] == '"')
            at++;
        else if (*at != scanner->delimiter && *at != ' ' && *at != '\t')
            return LATHE_LINE_RECORD;
    }
}
