#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <time.h>

static double read_clock(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static struct timespec to_timespec(double seconds) {
    double whole = floor(seconds);
    return (struct timespec){(time_t)whole, (long)((seconds - whole) * 999999999.0)};
}

double lathe_clock(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double lathe_wall_time(void) {
    return read_clock(CLOCK_REALTIME);
}

void lathe_sleep(double seconds) {
    struct timespec left = to_timespec(fmin(fmax(seconds, 0), 1e9));
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void lathe_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds) {
    struct timespec until = to_timespec(lathe_wall_time() + fmin(fmax(seconds, 0), 1e6));
    pthread_cond_timedwait(condition, mutex, &until);
}
