/* The privacy that a training run has spent, and may still spend.
 *
 * Steps are cleared in blocks, ahead of being taken. A block is cleared only if the bound at its
 * end meets the target, and that bound is what the run shows throughout the block: so the figure on
 * screen is never too low, costs one query a block, and depends on steps alone.
 *
 * A seeded run has spent what its history says, since repeating a step repeats its noise. A secure
 * run repeats steps with fresh noise after a crash or a fork, so it has spent what the run's
 * append-only record says. Each block goes into that record before its first step, as
 * {sigma, batch, steps}; steps that turn out never to be taken follow with a negative count. Under
 * a Renyi filter the entries also name it, so that the whole family of runs keeps to one. A
 * seeded run records its steps after the fact, only so that its forks can show the family's sum.
 * A ledger is paid for each block too. */
#ifndef LATHE_METHODS_DP_BUDGET_H
#define LATHE_METHODS_DP_BUDGET_H

#include "methods/dp/payer.h"
#include "methods/dp/solve.h"

/* Fill the first group; the rest starts as zeros and is never checkpointed. */
typedef struct {
    lathe_run *run;
    lathe_json **history; /* see trainer.h */
    double n;
    double target; /* NaN: none */
    lathe_dp_meter meter;

    lathe_dp_payer payer;
    double sigma, batch; /* of the open block */
    double cleared_for;  /* the target that it met */
    int64_t total,
        left;           /* the length of the run that it was cut for, and its steps still to take */
    int64_t unrecorded; /* steps of it that a seeded run was the first to take */
    double epsilon;     /* the bound at its end */
    bool unpaid;        /* the ledger refused it */
} lathe_dp_budget;

/* The caller frees its phases. */
lathe_dp_course lathe_dp_budget_spent(const lathe_dp_budget *budget);
/* The same for the run together with its ancestors and their other forks, as of now. */
lathe_dp_course lathe_dp_budget_family(const lathe_dp_budget *budget);
/* Claims step `step` of `total`. False if it would pass the target, or after a failure. */
bool lathe_dp_budget_claim(lathe_dp_budget *budget, double sigma, double batch, int64_t step,
                           int64_t total);
/* Gives back what is left of the open block. */
void lathe_dp_budget_release(lathe_dp_budget *budget);

#endif
