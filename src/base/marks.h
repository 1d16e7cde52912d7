/* Unicode's normal forms sort each run of combining marks, which takes utf8proc quadratic time. */
#ifndef LATHE_BASE_MARKS_H
#define LATHE_BASE_MARKS_H

#include <stdbool.h>
#include <stddef.h>

enum { LATHE_MOST_MARKS = 1000 };

/* Whether no letter of the text carries more marks than that, so that it is quick to normalise. */
bool lathe_marks_are_few(const char *text, size_t size);

#endif
