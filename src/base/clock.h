/* Time, in seconds. */
#ifndef LATHE_BASE_CLOCK_H
#define LATHE_BASE_CLOCK_H

#include <pthread.h>

double lathe_clock(void);     /* never goes back; for intervals */
double lathe_wall_time(void); /* since 1970 */
void lathe_sleep(double seconds);
/* Waits for a signal on `condition`, or for `seconds` at most. */
void lathe_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);

#endif
