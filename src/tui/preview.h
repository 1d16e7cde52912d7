/* A look at the data that a form names: how the file was read, its columns, and its first rows. */
#ifndef LATHE_TUI_PREVIEW_H
#define LATHE_TUI_PREVIEW_H

#include "tui/jobs.h"
#include "tui/paint.h"

/* A job's work, with the `data` key's text as `in`. Its `out` is the preview: {summary, notes,
 * columns: [{name, type, missing, first, problem}]}, or for other data what lathe_survey sets, or
 * {}. Its `view` is a table of the first rows. Data whose unit in the job's `task` is "text" is
 * prose, and is never read as a table. */
void lathe_preview_read(lathe_ui_job *job);
/* `roles` says what some columns are for, by name. `rows` may be NULL. */
void lathe_preview_draw(lathe_cells *cells, lathe_box box, const lathe_json *preview,
                        const lathe_view *rows, const lathe_json *roles);

#endif
