/* The one thread pool that all kernels share. */
#ifndef LATHE_BASE_POOL_H
#define LATHE_BASE_POOL_H

#include <stdint.h>

/* $LATHE_THREADS, else the cores that this process may use. */
int lathe_thread_count(void);

/* Calls work(context, i) for each i below `count`, in any order and on any thread, and returns
 * when all have. The caller works too, so several threads may call at once, and calls may nest.
 * To keep results the same bits, let `count` and each part depend on shapes alone.
 * Each thread begins with a run of consecutive parts, so number them in the order of their data. */
void lathe_parallel(int64_t count, void (*work)(void *context, int64_t index), void *context);

/* Inside `work`: a number below both `count` and lathe_thread_count() that no other thread has
 * during that call. It picks a thread's scratch memory, and must never reach a result. */
int lathe_seat(void);

#endif
