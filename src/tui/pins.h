/* A calculator's pinned answers: a list of {headline, values}, with each value as it is shown. */
#ifndef LATHE_TUI_PINS_H
#define LATHE_TUI_PINS_H

#include "tui/answer.h"

void lathe_pins_add(lathe_json *pins, const lathe_config *config, const lathe_answer *answer);
/* A column for each pin, and a row for each setting or result: first those that differ. */
lathe_view *lathe_pins_compare(const lathe_json *pins);

#endif
