/* The viewer's selections: a graph's node or edge, a heatmap's cell, a table's row or a bar. What
 * follows from one is in the task's view spec (run/task.h), so nothing here knows a method: the
 * detail view that is computed from it, the actions on it, and the key that ( and ) nudge. */
#ifndef LATHE_TUI_INSPECTOR_H
#define LATHE_TUI_INSPECTOR_H

#include "tui/viewer.h"

bool lathe_pane_shows_graph(const lathe_pane *pane); /* `pane` may be NULL */
/* What is selected, as a cursor (run/selection.h); NULL if nothing is. */
lathe_json *lathe_pane_selection(const lathe_pane *pane);
/* The pane that is computed from this one's selection, or NULL. */
lathe_pane *lathe_pane_detail(const lathe_viewer *viewer, const lathe_pane *pane);
/* Brings a computed pane's `cursor` up to date, and returns whether it points somewhere new. */
bool lathe_pane_follow(const lathe_viewer *viewer, lathe_pane *pane);

/* These return whether the pane took the move, the click or the Esc as its own. */
bool lathe_inspector_move(lathe_viewer *viewer, lathe_pane *pane, int right, int down);
bool lathe_inspector_click(lathe_viewer *viewer, lathe_pane *pane, int x, int y);
bool lathe_inspector_back(lathe_pane *pane);

/* Each setting goes to the screen as if it had been typed into its panel; an ended run offers a new
 * one under `label`. Takes `settings`. */
void lathe_inspector_apply(lathe_screen *screen, const char *label, lathe_json *settings);
/* Offers a run from the start with these changes, which it takes. */
void lathe_inspector_offer_run(lathe_screen *screen, const char *label, lathe_json *changes);

extern const lathe_handler lathe_inspector_handlers[];
/* The footer's actions for the focused pane; without the focus, only those that work from afar. */
void lathe_inspector_footer(lathe_screen *screen, lathe_buffer *spec);
/* The help of the action that `x` would do now, or NULL. */
const char *lathe_inspector_help(lathe_screen *screen);

/* Cuts each graph where the screen's threshold now stands, pending or not. */
void lathe_inspector_cut(lathe_screen *screen);
/* Draws a pane, and what goes with its selection beside it or under it, if the pane is `alone` in
 * its row and there is room. */
void lathe_inspector_draw(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells, lathe_box box,
                          bool alone);
/* Where there is none, draws the same over the settings, which are left of the viewer's `box`. */
void lathe_inspector_draw_side(lathe_screen *screen, lathe_cells *cells, lathe_box box);

#endif
