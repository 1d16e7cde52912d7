/* The Markdown of Lathe's own reports, set for a terminal: headings, paragraphs, lists, tables and
 * fenced code. What lathe_escape_markdown has escaped shows as it was typed. */
#ifndef LATHE_TUI_MARKDOWN_H
#define LATHE_TUI_MARKDOWN_H

#include "tui/paint.h"

/* Draws from line `*top`, which it keeps within the text, and marks on the frame beside `box` that
 * there is more. `text` may be NULL. */
lathe_plot_layout lathe_markdown_draw(lathe_cells *cells, lathe_box box, const char *text,
                                      int *top);

#endif
