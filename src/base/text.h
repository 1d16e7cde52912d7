/* Strings: building, splitting and matching. A returned `char *` is the caller's to free. */
#ifndef LATHE_BASE_TEXT_H
#define LATHE_BASE_TEXT_H

#include "base/memory.h"

#include <stdarg.h>
#include <string.h>

/* A growing string. Starts as {0}; `data` is NULL until something is added, then NUL-ended. */
typedef struct {
    char *data;
    size_t length, capacity;
} lathe_buffer;

void lathe_buffer_bytes(lathe_buffer *buffer, const void *bytes, size_t length);
void lathe_buffer_add(lathe_buffer *buffer, const char *text);
void lathe_buffer_char(lathe_buffer *buffer, char c);
void lathe_buffer_format(lathe_buffer *buffer, const char *format, ...) LATHE_PRINTF(2, 3);
void lathe_buffer_vformat(lathe_buffer *buffer, const char *format, va_list args);
void lathe_buffer_truncate(lathe_buffer *buffer, size_t length);
const char *lathe_buffer_text(const lathe_buffer *buffer); /* "" while empty */
char *lathe_buffer_take(lathe_buffer *buffer);             /* never NULL; empties the buffer */
void lathe_buffer_free(lathe_buffer *buffer);

char *lathe_copy(const char *text); /* NULL for NULL */
char *lathe_copy_bytes(const char *text, size_t length);
char *lathe_format(const char *format, ...) LATHE_PRINTF(1, 2);
char *lathe_vformat(const char *format, va_list args);
/* Frees `*slot` and puts a copy of `text` there. */
void lathe_replace(char **slot, const char *text);

bool lathe_same(const char *a, const char *b); /* either may be NULL */
bool lathe_starts_with(const char *text, const char *prefix);
bool lathe_ends_with(const char *text, const char *suffix);
/* Cuts ASCII white space from both ends in place, and returns the new start. */
char *lathe_trim(char *text);
/* Whether `word` is an item of a comma-separated `list`, which may be NULL. */
bool lathe_listed(const char *list, const char *word);

/* A list of owned strings. Starts as {0}. */
typedef struct {
    char **items;
    size_t count;
} lathe_strings;

void lathe_strings_add(lathe_strings *list, const char *text);
void lathe_strings_take(lathe_strings *list, char *text);
long lathe_strings_find(const lathe_strings *list, const char *text); /* -1 if absent */
void lathe_strings_sort(lathe_strings *list);
char *lathe_strings_join(const lathe_strings *list, const char *separator);
void lathe_strings_free(lathe_strings *list);
/* Trimmed items. NULL or "" gives none. */
lathe_strings lathe_split(const char *text, char separator);

/* The candidate that `word` most likely misspells, or NULL if none is near. */
const char *lathe_nearest(const char *word, const lathe_strings *candidates);
/* Refuses with "unknown WHAT 'word'", then the near match or else the candidates. */
bool lathe_refuse_unknown(lathe_error *error, const char *what, const char *word,
                          const lathe_strings *candidates);

#endif
