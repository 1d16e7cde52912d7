/* Heap memory; release all of it with free().
 *
 * Bookkeeping (names, nodes, short lists) comes from lathe_alloc, which never returns NULL: a
 * machine that refuses a few bytes is past recovery, and the process aborts with its runs
 * resumable. Anything whose size a key or a file decides comes from lathe_alloc_data or an arena,
 * which refuse with an error. */
#ifndef LATHE_BASE_MEMORY_H
#define LATHE_BASE_MEMORY_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

__attribute__((returns_nonnull)) void *lathe_alloc(size_t count, size_t size); /* zeroed */
__attribute__((returns_nonnull)) void *lathe_realloc(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *lathe_duplicate(const void *block, size_t count,
                                                       size_t size);
#define LATHE_NEW(type) ((type *)lathe_alloc(1, sizeof(type)))

/* Zeroed, or NULL with an error past the memory limit. */
void *lathe_alloc_data(size_t count, size_t size, lathe_error *error);

/* $LATHE_MEMORY in bytes (`8G` works), else what the system allows: see base/room.h. */
size_t lathe_memory_limit(void);
/* False, with an error that gives both sizes, when `bytes` is past `limit`. */
bool lathe_memory_fits(double bytes, size_t limit, lathe_error *error);
/* What this process holds in RAM now, or 0 where the system does not tell. */
size_t lathe_memory_resident(void);

/* Appends one zeroed element to an array that only LATHE_PUSH has grown, and gives its address:
 * `*LATHE_PUSH(list->items, list->count) = item`. The capacity is the next power of two. */
#define LATHE_PUSH(items, count)                                                                   \
    ((items) = lathe_grow(items, count, sizeof *(items)), &(items)[(count)++])
__attribute__((returns_nonnull)) void *lathe_grow(void *items, size_t count, size_t size);

#endif
