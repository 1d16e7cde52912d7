/* The three calculators' answers: results, a headline, notes and hints. */
#ifndef LATHE_METHODS_LEVELS_ANSWERS_H
#define LATHE_METHODS_LEVELS_ANSWERS_H

#include "run/task.h"

typedef bool lathe_levels_solver(const lathe_config *config, const atomic_bool *cancel,
                                 lathe_answer *answer, lathe_error *error);

lathe_levels_solver lathe_levels_solve_classify, lathe_levels_solve_audit,
    lathe_levels_solve_autonomy;

#endif
