/* Axes, for cells and pixels alike. A scale maps values to shares: 0 at its minimum and 1 at its
 * maximum. Its range is always finite and never empty, whatever the data were. */
#ifndef LATHE_PLOT_SCALE_H
#define LATHE_PLOT_SCALE_H

#include "base/number.h"
#include "run/view.h"

#include <math.h>

typedef struct {
    double min, max;
    bool log;
} lathe_scale;

/* The range of the values that a scale has to show. */
typedef struct {
    double low, high;
    bool log;
} lathe_value_range;

static inline lathe_value_range lathe_value_range_empty(bool log) {
    return (lathe_value_range){INFINITY, -INFINITY, log};
}

static inline bool lathe_showable(double value, bool log) {
    return value < INFINITY && value > (log ? 0 : -INFINITY);
}

/* Sets the ends of `range` from a block of values. False if one is not finite or the count is no
 * multiple of 8. It has no branch, and so is far quicker than looking at each value's case. */
bool lathe_value_range_of(const double *values, size_t count, lathe_value_range *range);

static inline void lathe_value_range_add(lathe_value_range *extent, double value) {
    if (!lathe_showable(value, extent->log))
        return;
    extent->low = value < extent->low ? value : extent->low;
    extent->high = value > extent->high ? value : extent->high;
}

/* Keeps the ends that `axis` fixes, and moves the others out by `margin`, a share of the range. */
lathe_scale lathe_scale_fit(lathe_value_range extent, const lathe_axis *axis, double margin);
/* NaN for a value that the scale cannot show; beyond 0 to 1 for one outside it. */
double lathe_scale_share(const lathe_scale *scale, double value);
double lathe_scale_value(const lathe_scale *scale, double share);

/* The same map with its ends worked out beforehand, for loops over many points. */
typedef struct {
    double start, length;
    bool log;
} lathe_ruler;

lathe_ruler lathe_scale_ruler(const lathe_scale *scale);

/* Linear values are halved, so that the distance between any two is finite. */
static inline double lathe_stretched(double value, bool log) {
    return log ? log2(value) : value / 2;
}

static inline double lathe_ruler_share(lathe_ruler ruler, double value) {
    return lathe_showable(value, ruler.log)
               ? (lathe_stretched(value, ruler.log) - ruler.start) / ruler.length
               : NAN;
}

static inline bool lathe_share_inside(double share) {
    return share >= -1e-9 && share <= 1 + 1e-9;
}

/* Which of `count` equal slots holds a share; the nearest one if it is outside. */
static inline int lathe_share_slot(double share, int count) {
    double slot = share * count;
    return slot >= count ? count - 1 : slot > 0 ? (int)slot : 0;
}

enum { LATHE_MOST_TICKS = 16 };

typedef struct {
    int count;
    double shares[LATHE_MOST_TICKS];
    lathe_label labels[LATHE_MOST_TICKS];
} lathe_ticks;

/* From two to `most` round values, rising. */
lathe_ticks lathe_scale_ticks(const lathe_scale *scale, int most);
/* The same, as far as their labels have room side by side on an axis `digits` characters long. */
lathe_ticks lathe_scale_ticks_across(const lathe_scale *scale, double digits, int most);
/* A value to read beside a plot: 0.2125, 60000, 7.25B, 1.7e-5. */
lathe_label lathe_format_reading(const lathe_axis *axis, double value, int digits);

/* The points that a plot could not draw where they belong. */
typedef struct {
    size_t not_finite, not_positive, clipped;
} lathe_omissions;

/* Counts a value that is not finite, or that `scale` has no room for. */
void lathe_omissions_count(lathe_omissions *omissions, const lathe_scale *scale, double value);
/* Such as "2 NaN/inf, 5 clipped", or "" for none. The caller frees it. */
char *lathe_omissions_text(const lathe_omissions *omissions, bool brief);

#endif
