/* How much memory this process may have, and how much of it is taken. */
#ifndef LATHE_BASE_ROOM_H
#define LATHE_BASE_ROOM_H

#include "base/memory.h"

typedef struct {
    size_t bytes;
    const char *source; /* "the machine's memory" */
} lathe_room;

/* The bytes of 8G, 8 GB, 8g or 8GiB; 0 for what is no size. */
double lathe_room_parse(const char *text);
/* $LATHE_MEMORY, else what the system allows. lathe_memory_limit() is its `bytes`. */
lathe_room lathe_room_allowed(void);
/* The least of physical memory, the limits of the process's control group and its ancestors, and a
 * Slurm job's allocation. `root` goes before /proc and /sys, and is "" outside tests. */
lathe_room lathe_room_of_system(const char *root);

/* The program itself, and what the heap has handed out, touched or not. Mapped files do not count,
 * since the system can drop their pages. */
size_t lathe_room_taken(void);
/* For allocators: false, with an error, unless `bytes` more fit beside what is taken. */
bool lathe_room_claim(double bytes, lathe_error *error);
/* Whether it comes from lathe_room_claim or lathe_memory_fits. */
bool lathe_room_was_lacking(const lathe_error *error);

#endif
