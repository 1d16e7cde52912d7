/* Tabs of views, with a cursor, zoom, scales and export: the right side of a run and a calculator.
 * The first tab shows the overview's panes together, and each pane has a tab of its own. The screen
 * says which panes there are, and fetches the views of those that are `shown` and `stale`. */
#ifndef LATHE_TUI_VIEWER_H
#define LATHE_TUI_VIEWER_H

#include "tui/panel.h"

typedef enum {
    LATHE_PANE_SERIES, /* a chart of logged values */
    LATHE_PANE_STORED,
    LATHE_PANE_COMPUTED,
    LATHE_PANE_OWN, /* the screen fills it itself; its name starts with a colon */
} lathe_pane_source;

typedef struct {
    char *name, *title;
    lathe_pane_source source;
    bool overview;
    bool shown;   /* in the last frame */
    bool stale;   /* what it shows is out of date, and nobody has asked for better */
    bool loading; /* somebody has */
    bool behind;  /* it was stale when they did, and is not just being kept up with a live run */
    lathe_view *view;
    lathe_json *listing; /* in place of a view; see paint.h */
    bool follows;        /* a listing stays at its end as it grows */
    char *problem;       /* in place of either */

    lathe_json *cursor;  /* the selection with which a computed view was last asked for */
    lathe_json *request; /* all that it was asked with, as for lathe_watch_compute; or NULL */
    lathe_cells room;    /* the size and abilities, but not the cells, of a mask's last drawing */

    lathe_plot_options options;
    lathe_view *table; /* the view's numbers, while they are shown in its place */
    lathe_plot_layout layout;
    int natural_height; /* with its frame, of a table; else 0 */
    bool borrows_side;  /* its selection is shown in the settings' place, for lack of room */
    lathe_box box, tab;
    lathe_box frame;       /* of the last drawing, which was */
    bool alone;            /* on its tab, or one of several */
    lathe_strings clicked; /* labels on its picture, for the editor's next answer */
} lathe_pane;

struct lathe_viewer {
    lathe_pane **panes;
    size_t count;
    lathe_pane *tab;    /* NULL: the overview */
    lathe_pane *focus;  /* one that is shown, or NULL */
    char *stem;         /* how exported files' names start */
    char *x_axis;       /* of charts; NULL: the step */
    lathe_strings axes; /* the series that could be */
    lathe_box overview_tab;
    char *exporting;        /* the pane to save once it is up to date, or NULL */
    bool export_asked;      /* its fresh view is on the way */
    const lathe_task *task; /* whose view specs say what a selection does; may be NULL */
    lathe_change *look;     /* takes what ( and ) change, if the panel should not */
    char *opener;           /* the pane from which Enter went into its detail, or NULL */
    bool opened_from_overview;
    bool lent_focus; /* to the panel, while a previewed key is typed */
};

lathe_viewer *lathe_viewer_new(void);
void lathe_viewer_free(lathe_viewer *viewer);
/* Makes the panes those of `list`, shaped as by lathe_record_views, keeping those that stay. */
void lathe_viewer_arrange(lathe_viewer *viewer, const lathe_json *list);
/* Adds to such a list. `source` is "computed", or "own". */
void lathe_viewer_list(lathe_json *list, const char *name, const char *title, const char *source,
                       bool overview);
lathe_pane *lathe_viewer_pane(const lathe_viewer *viewer, const char *name); /* or NULL */
/* Marks the panes of that source as stale. */
void lathe_viewer_outdate(lathe_viewer *viewer, lathe_pane_source source);
/* Ends a pane's loading. Takes `view`; without one it shows `problem`. `pane` may be NULL. */
void lathe_pane_fill(lathe_pane *pane, lathe_view *view, const char *problem);
/* Takes `listing`. `pane` may be NULL. */
void lathe_pane_list(lathe_pane *pane, lathe_json *listing);
/* Whether it shows a view of that kind, and not its numbers. `pane` may be NULL. */
bool lathe_pane_shows(const lathe_pane *pane, lathe_view_kind kind);
/* Its name without the colon; NULL for NULL. */
const char *lathe_pane_label(const lathe_pane *pane);
/* The step under the charts' cursor, or -1. */
int64_t lathe_viewer_step(const lathe_viewer *viewer);
/* Puts the cursor on the focused chart's point that is nearest to `x`. False if there is none. */
bool lathe_viewer_point_at(lathe_viewer *viewer, double x);
bool lathe_viewer_drop_cursor(lathe_viewer *viewer); /* false if there was none */

extern const lathe_handler lathe_viewer_handlers[];
void lathe_viewer_mouse(lathe_screen *screen, const lathe_press *key);
/* The footer's actions while the focus is on a pane. */
void lathe_viewer_footer(const lathe_viewer *viewer, lathe_buffer *spec);

void lathe_viewer_draw_tabs(lathe_viewer *viewer, lathe_pen pen);
/* With its frame. A pane that is `alone` shows its caption. */
void lathe_viewer_draw_pane(lathe_screen *screen, lathe_pane *pane, lathe_cells *cells,
                            lathe_box box, bool alone);
/* Draws the present tab's panes with their frames. */
void lathe_viewer_draw(lathe_screen *screen, lathe_cells *cells, lathe_box box);

/* Saves a pane, asking which if the focus does not say. */
void lathe_viewer_export(lathe_screen *screen, int unused);
/* Goes on with an export that waits for its view. Call it after the screen's tick, and after jobs
 * have been collected. */
void lathe_viewer_follow_export(lathe_screen *screen);

#endif
