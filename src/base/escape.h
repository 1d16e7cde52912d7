/* A user's text stays text: one function for each place where it could otherwise come alive. */
#ifndef LATHE_BASE_ESCAPE_H
#define LATHE_BASE_ESCAPE_H

#include "base/text.h"

/* Reads one code point and advances. A byte that is not UTF-8 comes back as its negated value. */
int32_t lathe_utf8_next(const char **cursor);
void lathe_utf8_add(lathe_buffer *buffer, int32_t code_point);
/* Terminal cells of a code point (0, 1 or 2), and of text that lathe_printable has made. */
int lathe_glyph_width(int32_t code_point);
int lathe_text_width(const char *text);

/* For a terminal or a picture: controls, line breaks, direction overrides and bytes that are not
 * UTF-8 become escapes such as \n and \x1b. The caller frees the result. */
char *lathe_printable(const char *text);
void lathe_escape_terminal(lathe_buffer *buffer, const char *text);
/* One word for a user's shell, quoted only if it needs to be. Control characters are written as
 * $'...', which bash, zsh and ksh read but dash does not, so this is not for a /bin/sh script. */
void lathe_escape_shell(lathe_buffer *buffer, const char *text);
/* Inline Markdown, also safe in a table cell: no markup, HTML or link survives. */
void lathe_escape_markdown(lathe_buffer *buffer, const char *text);
/* One CSV field. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void lathe_escape_csv(lathe_buffer *buffer, const char *text);
/* Whether a field starts with such an apostrophe, which is no part of its text. */
bool lathe_is_guarded(const char *field);
/* Whether the character breaks the line or reorders the text around it. */
bool lathe_moves_text(int32_t code_point);

#endif
