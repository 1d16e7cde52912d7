/* What-ifs made by pointing: each turns a selection into the next value of the key what_if. */
#ifndef LATHE_METHODS_LEVELS_EDITORS_H
#define LATHE_METHODS_LEVELS_EDITORS_H

#include "run/selection.h"

/* A cell of the table, and the percentile of one of the chosen system's bars. */
extern const lathe_view_editor lathe_levels_cell_editor, lathe_levels_bar_editor;
/* On a row of the changed cells. */
extern const lathe_view_action lathe_levels_change_actions[];

#endif
