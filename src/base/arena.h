/* Scoped memory: allocate freely, then release everything since a mark. Released blocks are kept
 * for reuse, so a loop that repeats its allocations stops calling malloc after its first turn.
 * Under ASan released memory is poisoned. An arena belongs to one thread. */
#ifndef LATHE_BASE_ARENA_H
#define LATHE_BASE_ARENA_H

#include "base/error.h"

#include <stddef.h>

typedef struct lathe_arena_block lathe_arena_block;

/* Starts as {0}. */
typedef struct {
    lathe_arena_block *top, *spare;
    size_t reserved; /* bytes held from the system */
    size_t limit;    /* for `reserved`; 0 means lathe_memory_limit() */
} lathe_arena;

typedef struct {
    lathe_arena_block *block;
    size_t used;
} lathe_arena_mark;

/* Aligned to 64 bytes and not zeroed. NULL, with an error, past the limit. */
void *lathe_arena_alloc(lathe_arena *arena, size_t count, size_t size, lathe_error *error);
lathe_arena_mark lathe_arena_here(const lathe_arena *arena);
/* Marks nest: releasing one also releases those made after it. */
void lathe_arena_release(lathe_arena *arena, lathe_arena_mark mark);
void lathe_arena_free(lathe_arena *arena);

#endif
