/* Typing over a table's cell or a bar. The view spec's editor (run/selection.h) says what to ask,
 * and which settings the answer comes to. */
#ifndef LATHE_TUI_EDITOR_H
#define LATHE_TUI_EDITOR_H

#include "tui/viewer.h"

/* NULL unless the pane, which may be NULL, shows something that can be edited. */
const lathe_view_editor *lathe_editor_of(const lathe_viewer *viewer, const lathe_pane *pane);
/* Keeps the selection inside the view, which an edit may have changed. Call it before drawing. */
void lathe_editor_prepare(const lathe_viewer *viewer, lathe_pane *pane);
/* Returns whether the pane took a move to the right, or to the left if negative. */
bool lathe_editor_move(const lathe_viewer *viewer, lathe_pane *pane, int right);
/* Adds the label at that place on a picture to the next answer, or takes it out again. Returns
 * whether there is one, and the editor's question has `labels`. */
bool lathe_editor_click(lathe_screen *screen, lathe_pane *pane, int x, int y);
/* Asks for a new value for the focused pane's selection. */
void lathe_editor_open(lathe_screen *screen);

#endif
