/* The paper's levels of autonomy: a design choice that capability unlocks but does not dictate. */
#ifndef LATHE_METHODS_LEVELS_AUTONOMY_H
#define LATHE_METHODS_LEVELS_AUTONOMY_H

#include "methods/levels/grade.h"

typedef enum {
    LATHE_AUTONOMY_LOCKED,
    LATHE_AUTONOMY_POSSIBLE,
    LATHE_AUTONOMY_LIKELY,
} lathe_levels_status;

extern const char *const lathe_levels_status_names[];

/* Met by either level; one above LATHE_LEVELS_TOP never is. */
typedef struct {
    int narrow, general;
} lathe_levels_capability;

typedef struct {
    const char *name, *leader;
    lathe_levels_capability possible, likely;
    const char *risks; /* those that it adds, joined with "; " */
} lathe_levels_autonomy;

extern const lathe_levels_autonomy lathe_levels_autonomies[LATHE_LEVELS_COUNT];

lathe_levels_status lathe_levels_status_of(int autonomy, lathe_levels_capability system);
/* The highest level of autonomy whose status is at least that. */
int lathe_levels_most_autonomy(lathe_levels_status status, lathe_levels_capability system);

#endif
