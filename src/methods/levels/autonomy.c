#include "methods/levels/autonomy.h"

enum { NEVER = LATHE_LEVELS_COUNT };

const char *const lathe_levels_status_names[] = {"locked", "possible", "likely"};

const lathe_levels_autonomy lathe_levels_autonomies[] = {
    {"No AI", "the person does all", {0, 0}, {0, 0}, "none new"},
    {"Tool",
     "the person; AI does chores",
     {1, NEVER},
     {2, NEVER},
     "de-skilling; industry disruption"},
    {"Consultant",
     "AI does real work on request",
     {2, NEVER},
     {3, 1},
     "over-trust; radicalization; targeted manipulation"},
    {"Collaborator",
     "both, as equals",
     {NEVER, 1},
     {3, 2},
     "anthropomorphization; rapid societal change"},
    {"Expert",
     "AI; the person advises",
     {4, NEVER},
     {NEVER, 3},
     "societal ennui; labor displacement; decline of human exceptionalism"},
    {"Agent", "AI alone", {NEVER, 4}, {NEVER, 4}, "misalignment; concentration of power"},
};

/* What is general at a level is also narrow at it. */
static bool meets(lathe_levels_capability system, lathe_levels_capability needed) {
    return system.narrow >= needed.narrow || system.general >= needed.narrow ||
           system.general >= needed.general;
}

lathe_levels_status lathe_levels_status_of(int autonomy, lathe_levels_capability system) {
    const lathe_levels_autonomy *row = &lathe_levels_autonomies[autonomy];
    return meets(system, row->likely)     ? LATHE_AUTONOMY_LIKELY
           : meets(system, row->possible) ? LATHE_AUTONOMY_POSSIBLE
                                          : LATHE_AUTONOMY_LOCKED;
}

int lathe_levels_most_autonomy(lathe_levels_status status, lathe_levels_capability system) {
    int autonomy = LATHE_LEVELS_TOP;
    while (lathe_levels_status_of(autonomy, system) < status)
        autonomy--;
    return autonomy;
}
