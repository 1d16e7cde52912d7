/* Keeps costly views to a share of a run's time. Results must not depend on it. */
#ifndef LATHE_RUN_THROTTLE_H
#define LATHE_RUN_THROTTLE_H

#include "run/run.h"

/* Times by lathe_clock(). Starts as {0}. */
typedef struct {
    double began, due;
} lathe_throttle;

/* As lathe_show_due, but while the throttle waits, true only before a pause. If it is true, make
 * the views and call lathe_throttle_wait. */
bool lathe_throttle_due(lathe_run *run, lathe_throttle *throttle);
/* Waits so long that the views take `share` of the time, but at most `most_seconds`. */
void lathe_throttle_wait(lathe_throttle *throttle, double share, double most_seconds);

#endif
