/* The screens as a lesson sees and works them: lua/lathe/lesson_stage.lua is the other side. */
#ifndef LATHE_TUI_STAGE_H
#define LATHE_TUI_STAGE_H

#include "tui/ui.h"

/* Carries out a command at once, by its "verb":
 *   open    a state (below), of which it takes the screen and what that describes
 *   set     {key, value}           as if typed into the settings
 *   view    {name}                 a tab
 *   focus   {name}                 a key, a view or "settings"
 *   cursor  {x} {row, column} {node} {from, to}    in the focused view; places count from 1
 *   arrange a state, of which it takes the tab, the focus and how each view is looked at
 *   action  {name}
 *   press   {key} or {text} */
bool lathe_stage_do(lathe_ui *ui, const lathe_json *command, lathe_error *error);

/* A new object: what the top screen describes, and {config, key, view, pane, in_views, zoomed,
 * looks, selection, x, popup, typing, complaint, settled}. It is settled once all that it shows is
 * up to date, as far as a running run lets it be. Call it after the screen's tick. */
lathe_json *lathe_stage_state(lathe_ui *ui);

#endif
