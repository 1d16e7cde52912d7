/* Lines and scatter plots, worked out up to the point where cells and pixels differ. A chart holds
 * the scales; a trace is one series thinned to the width at hand, in shares of those scales. */
#ifndef LATHE_PLOT_CHART_H
#define LATHE_PLOT_CHART_H

#include "plot/options.h"
#include "plot/scale.h"

typedef struct {
    const lathe_view *view;
    lathe_scale x, y;
    double smoothing;          /* 0 if there is no line to smooth */
    lathe_omissions omissions; /* within the zoom */
    bool empty;                /* no series has a point */
} lathe_chart;

/* `margin` is the share of the y range to leave free above and below the data. */
lathe_chart lathe_chart_fit(const lathe_view *view, const lathe_plot_options *options,
                            double margin);
/* Whether a series is drawn as points, not joined. */
bool lathe_chart_scattered(const lathe_chart *chart, const lathe_series *series);
/* The series whose colour this one has, unless it is grey. */
size_t lathe_chart_hue_of(const lathe_view *view, size_t series);
/* The series whose marker and place in the legend it has: its own index, or an earlier one. */
size_t lathe_chart_key_of(const lathe_view *view, size_t series);
/* The index of the logged point nearest to x, or the count if x lies outside the series. */
size_t lathe_series_nearest(const lathe_series *series, double x);

typedef struct {
    double x, y;      /* y is NaN where a line breaks */
    double low, high; /* a point's error bar, or NaN */
    bool gap;         /* the break is a NaN or an infinity, to be marked at x */
} lathe_vertex;

/* Free its `vertices`. */
typedef struct {
    lathe_vertex *vertices;
    size_t count;
} lathe_trace;

/* Joins points in their logged order. Of each visit to a column it keeps the first, lowest,
 * highest and last, which cover the same dots as all of them would (Jugel et al. 2014, M4).
 * Smoothing is a debiased exponential mean. */
lathe_trace lathe_trace_line(const lathe_chart *chart, const lathe_series *series, int columns,
                             double smoothing);
/* The gaps, and one point for each occupied place of a grid. */
lathe_trace lathe_trace_points(const lathe_chart *chart, const lathe_series *series, int columns,
                               int rows);
/* One vertex for each column, with the band's `low` and `high` there, or NaN. */
lathe_trace lathe_trace_band(const lathe_chart *chart, const lathe_series *series, int columns);
/* Cuts a segment to the plot's area; false if none of it is inside or an end is a break. */
bool lathe_clip_segment(lathe_vertex *from, lathe_vertex *to);

#endif
