/* A question over the top screen, which takes the keys until it is answered or dropped with Esc.
 * There is one at a time, and it goes when the screen does. */
#ifndef LATHE_TUI_POPUP_H
#define LATHE_TUI_POPUP_H

#include "tui/ui.h"

typedef enum {
    LATHE_POPUP_MENU,   /* a choice's key picks it */
    LATHE_POPUP_SEARCH, /* typing narrows the choices */
    LATHE_POPUP_PROMPT, /* the answer is what was typed */
} lathe_popup_kind;

typedef struct {
    const char *value;  /* the answer */
    const char *key;    /* may be NULL */
    const char *label;  /* NULL: the value */
    const char *detail; /* may be NULL */
    bool faint;
} lathe_choice;

/* Called once the pop-up has closed, so it may open another. */
typedef void lathe_reply(lathe_screen *screen, const char *answer, const lathe_json *context);

/* Takes `context`. It and `text` may be NULL. */
lathe_popup *lathe_popup_open(lathe_ui *ui, lathe_popup_kind kind, const char *title,
                              const char *text, lathe_reply *reply, lathe_json *context);
void lathe_popup_add(lathe_popup *popup, lathe_choice choice);
/* Starts on the choice of that value, or a prompt with that text. NULL does nothing. */
void lathe_popup_suggest(lathe_popup *popup, const char *value);
void lathe_popup_select_text(lathe_popup *popup); /* of a prompt, so that typing replaces it */
void lathe_popup_close(lathe_ui *ui);

void lathe_popup_key(lathe_ui *ui, const lathe_press *key);
void lathe_popup_draw(lathe_ui *ui, lathe_cells *cells, lathe_box body);
const char *lathe_popup_text(const lathe_popup *popup); /* or NULL */
const char *lathe_popup_hint(const lathe_popup *popup);

#endif
