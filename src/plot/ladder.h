/* Ladders, worked out up to the point where cells and pixels differ. Each column starts with narrow
 * lanes, one for a series' span, and the rest of each cell names who stands in it. */
#ifndef LATHE_PLOT_LADDER_H
#define LATHE_PLOT_LADDER_H

#include "plot/options.h"

enum { LATHE_LADDER_MOST_LANES = 26 }; /* one for each letter */

typedef struct {
    const lathe_view *view;
    size_t lanes;
    size_t series[LATHE_LADDER_MOST_LANES]; /* whose each lane is */
    size_t leader;                          /* the series that stands out, or their count */
} lathe_ladder;

typedef struct {
    int low, row, high; /* within the ladder; a row of -1 if the series is not in this column */
} lathe_rung;

/* Those who stand in one cell, the leader first. Free its `series`. */
typedef struct {
    size_t *series;
    size_t count;
} lathe_ladder_crowd;

/* `room` is how many lanes would fit. */
lathe_ladder lathe_ladder_fit(const lathe_view *view, double room);
lathe_rung lathe_ladder_rung(const lathe_view *view, size_t series, size_t column);
int lathe_ladder_lane(const lathe_ladder *ladder, size_t series); /* -1 if it has none */
lathe_ladder_crowd lathe_ladder_crowd_at(const lathe_ladder *ladder, size_t row, size_t column);
/* The labels of a cell's point marks, joined. The caller frees it. */
char *lathe_ladder_landmarks(const lathe_view *view, size_t row, size_t column);

#endif
