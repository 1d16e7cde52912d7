/* A line of text being typed, with readline's keys. */
#ifndef LATHE_TUI_FIELD_H
#define LATHE_TUI_FIELD_H

#include "tui/keys.h"
#include "tui/paint.h"

/* Starts as {0}. */
typedef struct {
    lathe_buffer text;
    size_t caret;  /* a byte offset */
    bool selected; /* typing replaces all of it; moving keeps it */
    char *killed;  /* for Ctrl-Y */
} lathe_field;

void lathe_field_set(lathe_field *field, const char *text);
const char *lathe_field_value(const lathe_field *field);
void lathe_field_free(lathe_field *field);
/* False for a key that is not a field's, such as Enter. A paste's line breaks become spaces. */
bool lathe_field_key(lathe_field *field, const lathe_press *key);
/* Fills the rest of the pen's row, scrolled to the caret, and returns the caret's column. */
int lathe_field_draw(const lathe_field *field, lathe_pen pen);
/* The same over the rows of a box. `*x` and `*y` get the caret's place. */
void lathe_field_draw_rows(const lathe_field *field, lathe_cells *cells, lathe_box box, int *x,
                           int *y);
/* How many bytes all of the items start with, cut at a whole character. */
size_t lathe_common_prefix(const lathe_json *items);

#endif
