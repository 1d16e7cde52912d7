/* Breaking text into lines, whatever it is measured in. */
#ifndef LATHE_DRAW_WRAP_H
#define LATHE_DRAW_WRAP_H

#include "base/text.h"

/* The width of one character, given as a string. */
typedef double lathe_measure(const void *context, const char *character);

/* Breaks at spaces and line ends, and inside a word that is wider than a line. The lines are
 * still the raw text, unescaped. Each holds a character at least; NULL or "" gives none. */
lathe_strings lathe_wrap(const char *text, double width, lathe_measure *measure,
                         const void *context);

#endif
