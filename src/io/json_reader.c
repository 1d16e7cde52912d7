#include "io/json_reader.h"

#include "base/escape.h"
#include "base/number.h"
#include "base/plain_file.h"
#include "io/decode.h"

#include <ctype.h>
#include <math.h>

static bool complain(lathe_json_reader *reader, const char *problem) {
    size_t line = 1, column = 1;
    for (const char *at = reader->start; at < reader->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return lathe_refuse(&reader->error, "line %zu, column %zu: %s%s", line, column, problem,
                        reader->at == reader->end ? ", but the text ends here" : "");
}

/* The next byte that is not white space, or NUL at the end or after an error. */
static char peek(lathe_json_reader *reader) {
    while (reader->at < reader->end && (*reader->at == ' ' || *reader->at == '\n' ||
                                        *reader->at == '\r' || *reader->at == '\t'))
        reader->at++;
    return reader->at < reader->end && !reader->error.code ? *reader->at : '\0';
}

static bool skip_word(lathe_json_reader *reader, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, word, length) != 0)
        return false;
    reader->at += length;
    return true;
}

static bool skip_char(lathe_json_reader *reader, char wanted) {
    bool found = peek(reader) == wanted;
    reader->at += found;
    return found;
}

/* The value of \uXXXX at the cursor, or -1. */
static int32_t peek_code_unit(const lathe_json_reader *reader) {
    if (reader->end - reader->at < 6 || reader->at[0] != '\\' || reader->at[1] != 'u')
        return -1;
    char digits[5] = {0};
    memcpy(digits, reader->at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int32_t)strtol(digits, NULL, 16) : -1;
}

static bool read_escape(lathe_json_reader *reader, lathe_buffer *out) {
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int32_t unit = peek_code_unit(reader);
    if (unit < 0) {
        const char *name =
            reader->end - reader->at > 1 && reader->at[1] ? strchr(names, reader->at[1]) : NULL;
        if (!name)
            return complain(reader, "unknown escape (write a backslash as \\\\)");
        lathe_buffer_char(out, meanings[name - names]);
        reader->at += 2;
        return true;
    }
    reader->at += 6;
    int32_t low = peek_code_unit(reader);
    if (unit >= 0xd800 && unit < 0xdc00 && low >= 0xdc00 && low < 0xe000) {
        reader->at += 6;
        lathe_utf8_add(out, 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00));
    } else if (unit >= 0xdc80 && unit <= 0xdcff) {
        lathe_buffer_char(out, (char)(unit & 0xff));
    } else { /* a C string can hold neither NUL nor half a pair */
        lathe_utf8_add(out, !unit || (unit >= 0xd800 && unit < 0xe000) ? 0xfffd : unit);
    }
    return true;
}

/* The first quote, backslash or control character, looked for eight bytes at a time. A byte below
 * n borrows when n is taken from it, which sets a top bit that it did not have. */
static const char *end_of_plain_run(const char *at, const char *end) {
    const uint64_t ones = 0x0101010101010101u;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        uint64_t borrows =
            (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (borrows & ~word & ones << 7)
            break;
    }
    while (at < end && (unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static bool read_string(lathe_json_reader *reader, lathe_buffer *out) {
    if (!skip_char(reader, '"'))
        return complain(reader, "expected a name in double quotes");
    while (true) {
        const char *run = reader->at;
        reader->at = end_of_plain_run(run, reader->end);
        lathe_buffer_bytes(out, run, (size_t)(reader->at - run));
        if (skip_word(reader, "\""))
            return true;
        if (reader->at == reader->end || *reader->at != '\\')
            return complain(reader, "expected the closing quote");
        if (!read_escape(reader, out))
            return false;
    }
}

static bool read_digits(lathe_json_reader *reader, double *number) {
    const char *at = reader->at;
    double whole = 0;
    for (; at < reader->end && isdigit((unsigned char)*at); at++)
        whole = 10 * whole + (*at - '0');
    const char *whole_end = at;
    while (at < reader->end && (isdigit((unsigned char)*at) || (*at && strchr(".eE+-", *at))))
        at++;
    size_t length = (size_t)(at - reader->at);
    bool ok = length > 0;
    if (at == whole_end && length <= 15) {
        *number = whole;
    } else {
        char *copy = lathe_copy_bytes(reader->at, length), *end;
        *number = lathe_strtod(copy, &end);
        ok = !*end;
        free(copy);
    }
    reader->at = ok ? at : reader->at;
    return ok;
}

static bool read_bare_number(lathe_json_reader *reader, double *number) {
    char first = peek(reader);
    if (first == '-' || isdigit((unsigned char)first)) {
        if (read_digits(reader, number))
            return true;
        *number = -INFINITY;
        return skip_word(reader, "-Infinity");
    }
    *number = first == 'N' ? NAN : INFINITY;
    return first && (skip_word(reader, "NaN") || skip_word(reader, "Infinity"));
}

bool lathe_json_read_number(lathe_json_reader *reader, double *number) {
    if (peek(reader) != '"')
        return read_bare_number(reader, number);
    *number = skip_word(reader, "\"inf\"")    ? INFINITY
              : skip_word(reader, "\"-inf\"") ? -INFINITY
                                              : NAN;
    return !isnan(*number) || skip_word(reader, "\"nan\"");
}

bool lathe_json_enter(lathe_json_reader *reader, char bracket) {
    if (!skip_char(reader, bracket))
        return complain(reader, bracket == '[' ? "expected a list" : "expected an object");
    reader->after_item = false;
    return ++reader->depth <= LATHE_JSON_DEEPEST ||
           complain(reader, "nested too deeply; the limit is 256 levels");
}

bool lathe_json_next(lathe_json_reader *reader, char bracket) {
    bool after_item = reader->after_item;
    reader->after_item = true;
    if (skip_char(reader, bracket)) {
        reader->depth--;
        return false;
    }
    if (reader->error.code || (after_item && !skip_char(reader, ',')))
        return complain(reader, bracket == ']' ? "expected , or ]" : "expected , or }");
    if (bracket == ']')
        return true;
    lathe_buffer_truncate(&reader->key, 0);
    return read_string(reader, &reader->key) &&
           (skip_char(reader, ':') || complain(reader, "expected a colon"));
}

static lathe_json *read_value(lathe_json_reader *reader);

/* Two bytes of text can make a value that takes a hundred. */
static bool count_value(lathe_json_reader *reader) {
    enum { VALUE_BYTES = 100, VALUES_A_CHECK = 1 << 16 };
    if (++reader->values > LATHE_JSON_MOST_VALUES)
        return complain(reader, "too many values; the limit is 10 million");
    return reader->values % VALUES_A_CHECK ||
           lathe_memory_fits((double)reader->values * VALUE_BYTES, lathe_memory_limit(),
                             &reader->error);
}

static lathe_json *read_container(lathe_json_reader *reader, bool is_object) {
    lathe_json *container = is_object ? lathe_json_object() : lathe_json_array();
    lathe_json_enter(reader, is_object ? '{' : '[');
    while (lathe_json_next(reader, is_object ? '}' : ']') && count_value(reader)) {
        char *key = is_object ? lathe_copy(reader->key.data) : NULL;
        lathe_json *item = read_value(reader);
        if (item)
            lathe_json_push(container, item)->key = key;
        else
            free(key);
    }
    return container;
}

static lathe_json *read_value(lathe_json_reader *reader) {
    char first = peek(reader);
    const char *start = reader->at;
    lathe_json *value = NULL;
    double number;
    if (first == '{' || first == '[') {
        value = read_container(reader, first == '{');
    } else if (first == '"') {
        lathe_buffer text = {0};
        read_string(reader, &text);
        value = lathe_json_string(lathe_buffer_text(&text));
        lathe_buffer_free(&text);
    } else if (read_bare_number(reader, &number)) {
        value = lathe_json_number(number);
        if (reader->spells)
            value->text = lathe_copy_bytes(start, (size_t)(reader->at - start));
    } else if (skip_word(reader, "true") || skip_word(reader, "false")) {
        value = lathe_json_bool(first == 't');
    } else if (skip_word(reader, "null")) {
        value = lathe_json_null();
    } else {
        complain(reader, "expected a JSON value");
    }
    if (reader->error.code)
        lathe_json_replace(&value, NULL);
    return value;
}

lathe_json *lathe_json_read(lathe_json_reader *reader) {
    reader->values = 0;
    return read_value(reader);
}

static lathe_json *parse(const char *text, size_t size, bool spells, lathe_error *error) {
    lathe_json_reader reader = {.start = text, .at = text, .end = text + size, .spells = spells};
    skip_word(&reader, "\xef\xbb\xbf");
    lathe_json *value = lathe_json_read(&reader);
    peek(&reader);
    if (value && reader.at != reader.end) {
        complain(&reader, "unexpected text after the value");
        lathe_json_replace(&value, NULL);
    }
    if (!value)
        lathe_fail_from(error, &reader.error);
    lathe_buffer_free(&reader.key);
    return value;
}

lathe_json *lathe_json_parse(const char *text, size_t size, lathe_error *error) {
    return parse(text, size, false, error);
}

lathe_json *lathe_json_parse_spelled(const char *text, size_t size, lathe_error *error) {
    return parse(text, size, true, error);
}

static lathe_json *parse_file(const char *text, size_t size, const char *path, lathe_error *error) {
    lathe_error cause = {0};
    lathe_json *value = lathe_json_parse(text, size, &cause);
    if (!value)
        lathe_fail(error, cause.code, "%s: %s", path, cause.message);
    return value;
}

lathe_json *lathe_json_load(const char *path, lathe_error *error) {
    lathe_contents text = {0};
    text.bytes = text.block = lathe_plain_read(path, &text.size, error);
    lathe_json *value = text.bytes && lathe_decode_text(&text, path, error)
                            ? parse_file(text.bytes, text.size, path, error)
                            : NULL;
    lathe_contents_free(&text);
    return value;
}

lathe_json *lathe_json_load_users(const char *path, lathe_error *error) {
    lathe_contents text;
    lathe_json *value = lathe_read_text(&text, path, NULL, error)
                            ? parse_file(text.bytes, text.size, path, error)
                            : NULL;
    lathe_contents_free(&text);
    return value;
}
