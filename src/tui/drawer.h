/* The Lua console, as a drawer under the top screen. It also carries out what Lua asks of the
 * workbench: bindings, actions, options and screens. */
#ifndef LATHE_TUI_DRAWER_H
#define LATHE_TUI_DRAWER_H

#include "tui/ui.h"

/* Starts Lua, which reads init.lua. The drawer stays shut. */
void lathe_drawer_start(lathe_ui *ui);
void lathe_drawer_end(lathe_ui *ui);
/* Takes the events that Lua has sent. */
void lathe_drawer_poll(lathe_ui *ui);
/* Calls a function that a key is bound to. */
void lathe_drawer_call(lathe_ui *ui, int function);
/* Breaks the code that is running, and returns whether there was any. */
bool lathe_drawer_interrupt(lathe_ui *ui);
lathe_strings lathe_drawer_hooks(lathe_ui *ui);

void lathe_drawer_show(lathe_ui *ui);
bool lathe_drawer_is_open(const lathe_ui *ui);
void lathe_drawer_key(lathe_ui *ui, const lathe_press *key);
void lathe_drawer_draw(lathe_ui *ui, lathe_cells *cells, lathe_box box);
const char *lathe_drawer_hint(const lathe_ui *ui);

#endif
