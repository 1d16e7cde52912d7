#include "io/json.h"

#include "base/escape.h"
#include "base/number.h"

#include <math.h>

void lathe_json_write_number(lathe_buffer *out, double number) {
    if (fabs(number) < 1e15 && number == (double)(long long)number && (number || !signbit(number)))
        lathe_buffer_format(out, "%lld", (long long)number);
    else if (isfinite(number))
        lathe_buffer_add(out, lathe_format_exact(number).text);
    else
        lathe_json_write_string(out, lathe_format_exact(number).text);
}

void lathe_json_write_string(lathe_buffer *out, const char *text) {
    lathe_buffer_char(out, '"');
    while (*text) {
        const char *start = text;
        int32_t c = lathe_utf8_next(&text);
        if (c == '"' || c == '\\' || c == '\n')
            lathe_buffer_bytes(out, (char[]){'\\', c == '\n' ? 'n' : (char)c}, 2);
        else if (c < 0x20 || (c >= 0x7f && c < 0xa0) || lathe_moves_text(c))
            lathe_buffer_format(out, "\\u%04x", (unsigned)(c < 0 ? 0xdc00 - c : c));
        else
            lathe_buffer_bytes(out, start, (size_t)(text - start));
    }
    lathe_buffer_char(out, '"');
}

static void write_value(lathe_buffer *out, const lathe_json *value, int depth);

/* `depth` is negative for one line. A list of plain values stays on one line anyway. */
static void write_container(lathe_buffer *out, const lathe_json *value, int depth) {
    bool is_object = value->kind == LATHE_JSON_OBJECT;
    bool spread = depth >= 0 && value->count && (is_object || value->items[0]->count);
    lathe_buffer_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            lathe_buffer_add(out, depth >= 0 && !spread ? ", " : ",");
        if (spread)
            lathe_buffer_format(out, "\n%*s", 2 * depth + 2, "");
        if (is_object) {
            lathe_json_write_string(out, value->items[i]->key);
            lathe_buffer_add(out, spread ? ": " : ":");
        }
        write_value(out, value->items[i], spread ? depth + 1 : depth);
    }
    if (spread)
        lathe_buffer_format(out, "\n%*s", 2 * depth, "");
    lathe_buffer_char(out, is_object ? '}' : ']');
}

static void write_value(lathe_buffer *out, const lathe_json *value, int depth) {
    if (!value || value->kind == LATHE_JSON_NULL)
        lathe_buffer_add(out, "null");
    else if (value->kind == LATHE_JSON_BOOL)
        lathe_buffer_add(out, value->truth ? "true" : "false");
    else if (value->kind == LATHE_JSON_NUMBER && value->text)
        lathe_buffer_add(out, value->text);
    else if (value->kind == LATHE_JSON_NUMBER)
        lathe_json_write_number(out, value->number);
    else if (value->kind == LATHE_JSON_STRING)
        lathe_json_write_string(out, value->text);
    else
        write_container(out, value, depth);
}

void lathe_json_write(lathe_buffer *out, const lathe_json *value, bool indented) {
    write_value(out, value, indented ? 0 : -1);
}

char *lathe_json_text(const lathe_json *value, bool indented) {
    lathe_buffer out = {0};
    lathe_json_write(&out, value, indented);
    return lathe_buffer_take(&out);
}

bool lathe_json_save(const lathe_json *value, const char *path, lathe_write_mode mode,
                     lathe_error *error) {
    lathe_buffer out = {0};
    lathe_json_write(&out, value, true);
    lathe_buffer_char(&out, '\n');
    bool ok = lathe_file_write(path, out.data, out.length, mode, error);
    lathe_buffer_free(&out);
    return ok;
}

/* Text that holds a comma goes in double quotes, as in CSV. */
static char *plain_item(const lathe_json *item, int digits) {
    if (item->kind != LATHE_JSON_STRING || (!strchr(item->text, ',') && item->text[0] != '"'))
        return lathe_json_plain(item, digits);
    lathe_buffer quoted = {0};
    lathe_buffer_char(&quoted, '"');
    for (const char *at = item->text; *at; at++)
        lathe_buffer_bytes(&quoted, (char[]){*at, *at}, *at == '"' ? 2 : 1);
    lathe_buffer_char(&quoted, '"');
    return lathe_buffer_take(&quoted);
}

char *lathe_json_plain(const lathe_json *value, int digits) {
    if (!value || value->kind == LATHE_JSON_NULL)
        return lathe_copy("");
    if (value->kind == LATHE_JSON_STRING)
        return lathe_copy(value->text);
    if (value->kind == LATHE_JSON_NUMBER)
        return lathe_copy(digits ? lathe_format_short(value->number, digits).text
                                 : lathe_format_exact(value->number).text);
    if (value->kind != LATHE_JSON_ARRAY)
        return lathe_json_text(value, false);
    lathe_strings items = {0};
    LATHE_JSON_EACH (item, value)
        lathe_strings_take(&items, plain_item(item, digits));
    char *joined = lathe_strings_join(&items, ",");
    lathe_strings_free(&items);
    return joined;
}
