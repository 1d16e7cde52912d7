/* For those who budget an arena's memory. */
#ifndef LATHE_BASE_ARENA_GAUGE_H
#define LATHE_BASE_ARENA_GAUGE_H

#include "base/arena.h"

/* The most bytes that were in use at once, without the unused ends of blocks. */
size_t lathe_arena_peak(const lathe_arena *arena);
/* Gives back the blocks that are kept for reuse. */
void lathe_arena_drop_spares(lathe_arena *arena);

#endif
