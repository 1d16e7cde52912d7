/* The bytes that a terminal sends, as keys. Decoding them here, and not in curses, means that
 * nothing ever waits: the loop feeds what has arrived and decides when a lone Esc is an Esc. */
#ifndef LATHE_TUI_KEYS_H
#define LATHE_TUI_KEYS_H

#include "base/number.h"
#include "base/text.h"

#define LATHE_CONTROL(letter) ((letter)&0x1f)

/* A key's code is its code point, or one of these. */
enum {
    LATHE_KEY_TAB = '\t',
    LATHE_KEY_ENTER = '\r',
    LATHE_KEY_ESCAPE = 0x1b,
    LATHE_KEY_BACKSPACE = 0x7f,
    LATHE_KEY_UP = 0x110000,
    LATHE_KEY_DOWN,
    LATHE_KEY_RIGHT,
    LATHE_KEY_LEFT,
    LATHE_KEY_HOME,
    LATHE_KEY_END,
    LATHE_KEY_PAGE_UP,
    LATHE_KEY_PAGE_DOWN,
    LATHE_KEY_DELETE,
    LATHE_KEY_BACK_TAB,
    LATHE_KEY_PASTE,
    LATHE_KEY_UNKNOWN,
    LATHE_KEY_CLICK, /* the mouse, from here on */
    LATHE_KEY_DRAG,
    LATHE_KEY_WHEEL_UP,
    LATHE_KEY_WHEEL_DOWN,
};

typedef struct {
    int32_t code;
    int x, y;   /* of the mouse */
    char *text; /* of a paste; the caller frees it */
} lathe_press;

/* Takes the first key out of `input`. False if there is none, or only the start of one: call again
 * with `overdue` once no more bytes have followed. A paste always waits for its end. */
bool lathe_key_decode(lathe_buffer *input, bool overdue, lathe_press *key);
bool lathe_key_is_pasting(const lathe_buffer *input);
/* As bindings and help spell it: "x", "Space", "Ctrl-L", "PgUp". */
lathe_label lathe_key_name(int32_t code);
/* The key of that name, which matches in any case unless it is one character; -1 after an error. */
int32_t lathe_key_named(const char *name, lathe_error *error);
bool lathe_key_is_text(int32_t code);

#endif
