/* A list of settings to nudge and type over: the left side of a form, a calculator and a run.
 * The panel only shows values and reports what the user asks for; its screen decides what that
 * means, and puts the outcome back into the objects below. */
#ifndef LATHE_TUI_PANEL_H
#define LATHE_TUI_PANEL_H

#include "tui/ui.h"

typedef enum {
    LATHE_ROW_KEY,
    LATHE_ROW_FOLDED, /* a key under the fold */
    LATHE_ROW_FOLD,
    LATHE_ROW_HEADING,
    LATHE_ROW_BUTTON, /* does the action "run" */
} lathe_row_kind;

typedef struct {
    lathe_row_kind kind;
    const lathe_param *param; /* of a key */
    const char *text;         /* of a heading or a button */
    int line;                 /* where it was last drawn */
} lathe_panel_row;

/* `value` is in stored form, but a path is as typed; null means unset, and NULL the default. */
typedef void lathe_change(lathe_screen *screen, const lathe_param *param, const lathe_json *value);

struct lathe_panel {
    /* For the screen to fill. The objects go by key, and are never NULL. */
    lathe_json *values;    /* what is shown */
    lathe_json *own;       /* the values that the user chose, which stand out */
    lathe_json *settled;   /* what unset keys came to */
    lathe_json *remarks;   /* a few words beside the value */
    lathe_json *errors;    /* under the value */
    lathe_json *offers;    /* names to choose from, or where adjusting starts; as an answer's */
    lathe_strings columns; /* of the data, to choose from */
    const char *unknown;   /* a key that is solved for, and so passed over */
    bool eager;            /* report each valid value while it is being typed */
    bool terse; /* the screen shows errors and long remarks; here an error marks its key */

    lathe_change *change;
    lathe_panel_row *rows;
    size_t count;
    int at, top;
    bool unfolded, typing;
    lathe_field field;
    lathe_json *before; /* the user's value when typing began */
    char *reply;        /* to the typing: why it is refused, or completions */
    bool refused;
    bool remark_hidden; /* the focused key's had no room when it was last drawn */
    lathe_box box;
};

lathe_panel *lathe_panel_new(lathe_change *change);
void lathe_panel_free(lathe_panel *panel);
void lathe_panel_add(lathe_panel *panel, lathe_row_kind kind, const lathe_param *param,
                     const char *text);
/* Adds a fold with the task's keys that have no row yet, but for commands and those that
 * have a flag of `without`. */
void lathe_panel_add_rest(lathe_panel *panel, const lathe_task *task, unsigned without);
bool lathe_panel_is_path(const lathe_param *param);
/* A value in the form that a panel reports it, or NULL after an error. A path stays as typed, since
 * checking it touches the disk. */
lathe_json *lathe_panel_read(const lathe_param *param, const lathe_json *typed, lathe_error *error);
/* Settings from outside in the form that a panel reports them. One that is not valid stays as it
 * is, for its error to show; an unknown key is left out, with a notice. */
lathe_json *lathe_panel_settings(lathe_ui *ui, const lathe_task *task, const lathe_json *typed);
/* Moves to that key, unfolding if need be; to the first row that can be chosen if there is none. */
void lathe_panel_focus(lathe_panel *panel, const char *key);
const lathe_panel_row *lathe_panel_row_at(const lathe_panel *panel); /* NULL while it is empty */
/* Puts a message that starts with a key's name under that key, and returns the key or NULL. */
const char *lathe_panel_blame(lathe_panel *panel, const char *message);
bool lathe_panel_row_shows(const lathe_panel *panel, const lathe_panel_row *row);

extern const lathe_handler lathe_panel_handlers[];
/* Both return whether they took the key. The first takes all of them while a value is typed. */
bool lathe_panel_key(lathe_screen *screen, const lathe_press *key);
bool lathe_panel_mouse(lathe_screen *screen, const lathe_press *key);
void lathe_panel_start_typing(lathe_panel *panel);
const char *lathe_panel_hint(const lathe_panel *panel); /* NULL unless typing */

/* Takes a number's text, and returns it as people say it, if that loses nothing: 3e10 is 30B. */
char *lathe_panel_spell(char *text);
int lathe_panel_height(const lathe_panel *panel, const lathe_cells *cells, int width);
void lathe_panel_draw(lathe_screen *screen, lathe_cells *cells, lathe_box box);
/* The focused key's help, what it accepts and its default, off the top of `box`. */
void lathe_panel_draw_help(const lathe_panel *panel, lathe_cells *cells, lathe_box *box);

#endif
