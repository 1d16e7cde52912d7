/* What a task needs beside lathe_spend (run.h) to keep one account with the other runs of its
 * family, and to tell new steps from those that it only repeats. */
#ifndef LATHE_RUN_SPENDING_H
#define LATHE_RUN_SPENDING_H

#include "run/run.h"

/* Brings lathe_spent up to date with the whole family, and keeps the other runs of a secure family
 * waiting here until the unlock: so a check of the budget and the spending that follows it are one
 * act. Never hold it across a step. A failure goes into the run's error; unlock all the same. */
int lathe_spending_lock(lathe_run *run);
void lathe_spending_unlock(int lock);

bool lathe_run_is_replay(const lathe_run *run);
/* Whether the present step was already taken with the same bits: in a replay, or in a seeded fork
 * on its way from a checkpoint to where it departs. */
bool lathe_run_repeats(lathe_run *run);

#endif
