/* One table names everything that the workbench can do, with its keys and its help. Screens say
 * what an action does on them; keys, the footer, the `?` list and Lua all go through here. */
#ifndef LATHE_TUI_ACTIONS_H
#define LATHE_TUI_ACTIONS_H

#include "tui/jobs.h"
#include "tui/paint.h"

typedef struct {
    const char *name;
    const char *keys; /* "h Left"; the footer shows the first */
    const char *help;
} lathe_action;

/* What an action does on a screen. A table ends with a row of {0}. */
typedef struct {
    const char *action;
    void (*act)(lathe_screen *screen, int amount);
    const char *(*why_not)(lathe_screen *screen); /* NULL, or returns NULL: available */
    int amount;
} lathe_handler;

enum { LATHE_PAGE = 10, LATHE_ALL_THE_WAY = 1 << 24 };

/* The rows for moving through a list, all served by move(screen, rows down). */
#define LATHE_MOVES(move)                                                                          \
    {"up", move, NULL, -1}, {"down", move, NULL, 1}, {"page_up", move, NULL, -LATHE_PAGE},         \
        {"page_down", move, NULL, LATHE_PAGE}, {"first", move, NULL, -LATHE_ALL_THE_WAY}, {        \
        "last", move, NULL, LATHE_ALL_THE_WAY                                                      \
    }

const lathe_action *lathe_action_find(const char *name, lathe_error *error);
lathe_json *lathe_action_names(void); /* a new array */
/* Does it on the top screen, or says why it cannot be done. */
void lathe_action_do(lathe_ui *ui, const char *name);
/* The same for whatever the key of that name is bound to. */
void lathe_action_press(lathe_ui *ui, const char *key);
/* Takes the console's "bind" event. */
void lathe_action_bind(lathe_ui *ui, const lathe_json *event);
/* Draws as many of a footer's available actions as fit, keeping the last two. */
void lathe_action_footer(lathe_ui *ui, lathe_pen pen, const char *spec);
/* Opens the searchable list of the top screen's actions. */
void lathe_action_list(lathe_ui *ui);

#endif
