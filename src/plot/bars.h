/* Bars, worked out up to the point where cells and pixels differ. */
#ifndef LATHE_PLOT_BARS_H
#define LATHE_PLOT_BARS_H

#include "plot/options.h"
#include "plot/scale.h"

typedef struct {
    size_t row;
    int series; /* -1 in a row that has no bar */
    double value;
    double low, high; /* NaN without an error bar */
    bool leads;       /* the first of its row, which carries the name and the note */
    bool hollow;
} lathe_bar;

/* Free its `bars`. */
typedef struct {
    lathe_bar *bars; /* from top to bottom */
    size_t count;
    lathe_scale scale;
    double base; /* the share that bars grow from: zero, or the foot of a log scale */
    lathe_omissions omissions;
} lathe_bars;

lathe_bars lathe_bars_fit(const lathe_view *view, const lathe_plot_options *options);
/* A value's share, held within the scale; the base for one that it cannot show. */
double lathe_bars_share(const lathe_bars *bars, double value);
/* A mark's value if it is a rule across the bars, else NaN. */
double lathe_bars_rule(const lathe_mark *mark);
/* The rows that a rule crosses: from its x, or the first, until a later rule's x. */
typedef struct {
    double first, end;
} lathe_rule_rows;
lathe_rule_rows lathe_bars_rule_rows(const lathe_view *view, const lathe_mark *mark);
/* These are "" where there is none. */
lathe_label lathe_bar_reading(const lathe_view *view, const lathe_bar *bar);
const char *lathe_bar_note(const lathe_view *view, const lathe_bar *bar);

#endif
