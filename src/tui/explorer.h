/* Looking into a view: round a mask or a grid of pictures, from a cell into its detail, and at
 * what another value of a key would give. A task's view spec (run/task.h) names the keys. */
#ifndef LATHE_TUI_EXPLORER_H
#define LATHE_TUI_EXPLORER_H

#include "tui/viewer.h"

/* These accept a NULL pane. A grid is a heatmap or images: its cells are selected. */
bool lathe_pane_shows_mask(const lathe_pane *pane);
bool lathe_pane_shows_grid(const lathe_pane *pane);

/* After a pane's view was drawn in `box`: remembers which part of a mask it has room for. */
void lathe_explorer_drawn(lathe_pane *pane, const lathe_cells *cells, lathe_box box);
/* Adds that window, and the entry under the cursor, to a cursor that may be NULL. With `fine`, the
 * window is in as many tiles as a picture can show. */
lathe_json *lathe_explorer_cursor(const lathe_pane *pane, lathe_json *cursor, bool fine);
/* A bar on the lower edge of the pane's `frame`, while its view lacks something. */
void lathe_explorer_draw_progress(const lathe_pane *pane, lathe_cells *cells, lathe_box frame);

/* These return whether they took the key. */
bool lathe_explorer_move(lathe_pane *pane, int right, int down);
bool lathe_explorer_click(lathe_pane *pane, int x, int y);
bool lathe_explorer_zoom(lathe_pane *pane, int inwards); /* 0 resets */
bool lathe_explorer_enter(lathe_screen *screen);
bool lathe_explorer_back(lathe_viewer *viewer);
bool lathe_explorer_variant(lathe_screen *screen);

bool lathe_explorer_zooms(const lathe_pane *pane);
bool lathe_explorer_enters(const lathe_viewer *viewer);
const lathe_param *lathe_explorer_variant_key(const lathe_viewer *viewer); /* or NULL */
/* Whether a view on the screen previews this key. */
bool lathe_explorer_previews(const lathe_viewer *viewer, const lathe_param *param);
/* Has the panel report a previewed key as it is typed, and returns the focus afterwards. */
void lathe_explorer_tick(lathe_screen *screen);

extern const lathe_handler lathe_explorer_handlers[];
void lathe_explorer_footer(lathe_screen *screen, lathe_buffer *spec);

#endif
