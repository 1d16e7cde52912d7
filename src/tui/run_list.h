/* The runs on disk, kept fresh for a screen, and drawn as rows. */
#ifndef LATHE_TUI_RUN_LIST_H
#define LATHE_TUI_RUN_LIST_H

#include "tui/facts.h"

/* Starts with `screen` and `changed` set, and stays put for the screen's life. */
typedef struct {
    lathe_screen *screen;
    void (*changed)(lathe_screen *screen); /* the earlier runs last until it returns */
    lathe_run_facts **runs;                /* newest first, with forks under their parents */
    size_t count;
    bool read; /* at least once */

    struct lathe_run_reading *reading; /* NULL while a job has it */
    bool busy;
    double due;
} lathe_run_feed;

/* For the screen's `tick`. */
double lathe_run_feed_tick(lathe_run_feed *feed);
void lathe_run_feed_free(lathe_run_feed *feed);

typedef struct {
    int run, task, state, step, headline, trend; /* cells; 0 leaves a column out */
} lathe_run_columns;

/* The first cell of a row is the screen's own, for a mark. */
lathe_run_columns lathe_run_columns_for(const lathe_run_facts **runs, int count,
                                        const lathe_cells *cells, int width);
void lathe_run_draw_heading(lathe_pen pen, lathe_run_columns columns);
void lathe_run_draw_row(lathe_pen pen, lathe_run_columns columns, const lathe_run_facts *run);

#endif
