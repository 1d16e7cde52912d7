/* A calculator's answer in words: the headline, the warnings and the notes. */
#ifndef LATHE_TUI_ANSWER_H
#define LATHE_TUI_ANSWER_H

#include "run/task.h"
#include "tui/paint.h"

/* Draws `refusal` and then `answer` into `box`; either may be NULL. An `old` answer is faint. If
 * room is short, each warning shrinks to a line before a note is lost, and the foot of `frame` says
 * that there is more: behind z if the screen `can_zoom`. */
void lathe_answer_draw(lathe_cells *cells, lathe_box box, lathe_box frame,
                       const lathe_answer *answer, const char *refusal, bool old, bool can_zoom);
/* Dims what has been drawn in a box. */
void lathe_answer_fade(lathe_cells *cells, lathe_box box);

#endif
