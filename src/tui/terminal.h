/* The terminal and the process's signals: the only file that sees curses. There is one terminal,
 * and only the workbench's own thread may use it, except for lathe_terminal_wake. */
#ifndef LATHE_TUI_TERMINAL_H
#define LATHE_TUI_TERMINAL_H

#include "plot/cells.h"
#include "tui/keys.h"

/* Call it before starting threads, since it sets LC_CTYPE. With `want_unicode` it tries UTF-8 even
 * where the locale has none. From here on every exit, a crash too, restores the terminal. */
bool lathe_terminal_open(bool want_unicode, lathe_error *error);
/* In place of that, for drawing that nobody sees: only waiting, waking and signals work. */
bool lathe_terminal_open_unseen(lathe_error *error);
/* Gives the terminal back. Signals still arrive through lathe_terminal_wait. */
void lathe_terminal_close(void);
/* For a terminal that has gone: points the standard streams at nothing. */
void lathe_terminal_abandon(void);

bool lathe_terminal_has_unicode(void);
/* A blank grid of the terminal's present size. */
lathe_cells lathe_terminal_cells(lathe_glyphs glyphs);
/* Sends the cells that changed. A negative `caret_x` hides the caret. */
void lathe_terminal_show(const lathe_cells *cells, int caret_x, int caret_y);
void lathe_terminal_repaint(void); /* the next show sends everything */
void lathe_terminal_suspend(void);
void lathe_terminal_mouse(bool on);
void lathe_terminal_copy(const char *text); /* to the clipboard, by OSC 52 */

typedef struct {
    bool resized, hung_up, terminated;
} lathe_terminal_news;

/* Sleeps until input, a signal or a wake, or for `seconds` at most (INFINITY works). */
lathe_terminal_news lathe_terminal_wait(double seconds);
bool lathe_terminal_key(lathe_press *key); /* the next that has arrived */
void lathe_terminal_wake(void *unused);

#endif
