#include "run/throttle.h"

#include "base/clock.h"
#include "run/activity.h"

#include <math.h>

bool lathe_throttle_due(lathe_run *run, lathe_throttle *throttle) {
    throttle->began = lathe_clock();
    return throttle->began >= throttle->due ? lathe_show_due(run) : lathe_rests_next(run);
}

void lathe_throttle_wait(lathe_throttle *throttle, double share, double most_seconds) {
    double now = lathe_clock();
    throttle->due = now + fmin((1 / share - 1) * (now - throttle->began), most_seconds);
}
