/* Taking an answer or a finished run on to another task. */
#ifndef LATHE_TUI_HANDOFF_H
#define LATHE_TUI_HANDOFF_H

#include "tui/ui.h"

/* For a footer; NULL if the task has no handoff. */
const char *lathe_handoff_label(const lathe_task *task);
/* Opens the next task with its settings filled in, asking which if there are several. */
void lathe_hand_off(lathe_screen *screen, const lathe_config *config, const lathe_json *results,
                    const lathe_json *artifacts);

#endif
