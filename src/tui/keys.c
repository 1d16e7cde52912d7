#include "tui/keys.h"

#include "base/escape.h"

#include <stdio.h>
#include <strings.h>

static const char paste_start[] = "\033[200~", paste_end[] = "\033[201~";

/* Each reader returns the bytes that the key takes, or 0 if it is not all there. */

static size_t read_paste(const lathe_buffer *input, lathe_press *key) {
    const char *start = input->data + strlen(paste_start);
    const char *end =
        memmem(start, input->length - strlen(paste_start), paste_end, strlen(paste_end));
    if (!end)
        return 0;
    key->code = LATHE_KEY_PASTE;
    key->text = lathe_copy_bytes(start, (size_t)(end - start));
    return (size_t)(end - input->data) + strlen(paste_end);
}

static void read_mouse(const char *numbers, lathe_press *key) {
    char *rest;
    long button = strtol(numbers, &rest, 10);
    key->x = *rest == ';' ? (int)(strtol(rest + 1, &rest, 10) & 0xffff) - 1 : 0;
    key->y = *rest == ';' ? (int)(strtol(rest + 1, &rest, 10) & 0xffff) - 1 : 0;
    key->code = button == 0    ? LATHE_KEY_CLICK
                : button == 32 ? LATHE_KEY_DRAG
                : button == 64 ? LATHE_KEY_WHEEL_UP
                : button == 65 ? LATHE_KEY_WHEEL_DOWN
                               : LATHE_KEY_UNKNOWN;
}

static int32_t numbered_key(long number) {
    static const int32_t codes[] = {LATHE_KEY_UNKNOWN,   LATHE_KEY_HOME, LATHE_KEY_UNKNOWN,
                                    LATHE_KEY_DELETE,    LATHE_KEY_END,  LATHE_KEY_PAGE_UP,
                                    LATHE_KEY_PAGE_DOWN, LATHE_KEY_HOME, LATHE_KEY_END};
    return number > 0 && number < (long)LATHE_COUNT(codes) ? codes[number] : LATHE_KEY_UNKNOWN;
}

static size_t read_sequence(const lathe_buffer *input, lathe_press *key) {
    const char *text = input->data;
    if (input->length < 2)
        return 0;
    if (text[1] != '[' && text[1] != 'O') {
        key->code = LATHE_KEY_ESCAPE;
        return 1;
    }
    size_t end = 2 + (text[2] == '['); /* the Linux console's function keys have two brackets */
    while (end < input->length && text[end] >= ' ' && text[end] < '@')
        end++;
    if (end >= input->length)
        return 0;
    char final = text[2] == '[' ? '?' : text[end];
    key->code = final >= 'A' && final <= 'D' ? LATHE_KEY_UP + (final - 'A')
                : final == 'H'               ? LATHE_KEY_HOME
                : final == 'F'               ? LATHE_KEY_END
                : final == 'Z'               ? LATHE_KEY_BACK_TAB
                : final == '~'               ? numbered_key(strtol(text + 2, NULL, 10))
                                             : LATHE_KEY_UNKNOWN;
    if (text[2] == '<' && final == 'M')
        read_mouse(text + 3, key);
    return end + 1;
}

static size_t read_character(const lathe_buffer *input, lathe_press *key) {
    unsigned char first = (unsigned char)input->data[0];
    if (first < 0x80) {
        key->code = first == '\n'                 ? LATHE_KEY_ENTER
                    : first == LATHE_CONTROL('h') ? LATHE_KEY_BACKSPACE
                                                  : first;
        return 1;
    }
    if (input->length < (first >= 0xf0 ? 4U : first >= 0xe0 ? 3U : 2U))
        return 0;
    const char *cursor = input->data;
    int32_t code = lathe_utf8_next(&cursor);
    key->code = code > 0 ? code : LATHE_KEY_UNKNOWN;
    return (size_t)(cursor - input->data);
}

bool lathe_key_is_pasting(const lathe_buffer *input) {
    return lathe_starts_with(lathe_buffer_text(input), paste_start);
}

bool lathe_key_decode(lathe_buffer *input, bool overdue, lathe_press *key) {
    *key = (lathe_press){0};
    if (!input->length)
        return false;
    bool pasting = lathe_key_is_pasting(input), escape = input->data[0] == LATHE_KEY_ESCAPE;
    size_t used = pasting  ? read_paste(input, key)
                  : escape ? read_sequence(input, key)
                           : read_character(input, key);
    if (!used && overdue && !pasting) {
        key->code = escape ? LATHE_KEY_ESCAPE : LATHE_KEY_UNKNOWN;
        used = 1;
    }
    memmove(input->data, input->data + used, input->length - used);
    lathe_buffer_truncate(input, input->length - used);
    return used > 0;
}

bool lathe_key_is_text(int32_t code) {
    return code >= ' ' && (code < LATHE_KEY_BACKSPACE || code >= 0xa0) && code < LATHE_KEY_UP;
}

lathe_label lathe_key_name(int32_t code) {
    static const char *const special[] = {"Up",  "Down", "Right", "Left",   "Home",
                                          "End", "PgUp", "PgDn",  "Delete", "Shift-Tab"};
    lathe_buffer name = {0};
    if (code >= LATHE_KEY_UP && code <= LATHE_KEY_BACK_TAB)
        lathe_buffer_add(&name, special[code - LATHE_KEY_UP]);
    else if (code == ' ' || code == LATHE_KEY_TAB)
        lathe_buffer_add(&name, code == ' ' ? "Space" : "Tab");
    else if (code == LATHE_KEY_ENTER || code == LATHE_KEY_ESCAPE)
        lathe_buffer_add(&name, code == LATHE_KEY_ENTER ? "Enter" : "Esc");
    else if (code == LATHE_KEY_BACKSPACE)
        lathe_buffer_add(&name, "Backspace");
    else if (code < ' ')
        lathe_buffer_format(&name, "Ctrl-%c", '@' + code);
    else if (lathe_key_is_text(code))
        lathe_utf8_add(&name, code);
    lathe_label label;
    snprintf(label.text, sizeof label.text, "%s", lathe_buffer_text(&name));
    lathe_buffer_free(&name);
    return label;
}

int32_t lathe_key_named(const char *name, lathe_error *error) {
    const char *rest = name;
    int32_t code = *name ? lathe_utf8_next(&rest) : -1;
    if (code >= 0 && !*rest)
        return code;
    for (code = 0; *name && code < LATHE_KEY_PASTE;
         code = code == LATHE_KEY_BACKSPACE ? LATHE_KEY_UP : code + 1)
        if (strcasecmp(lathe_key_name(code).text, name) == 0)
            return code;
    lathe_refuse(error, "'%s' is no key; they are spelled x, Space, Enter, Tab, Up, Ctrl-X", name);
    return -1;
}
