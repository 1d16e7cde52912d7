/* The ways to drive a model towards an acyclic graph, one short step at a time.
 *
 *   DAGMA     mu (fit + l1 |edges| + eta D) + h, by Adam, in four stages with a falling mu
 *   NOTEARS   fit + l1 |edges| + eta D + alpha h + rho h^2 / 2, solved again as rho and alpha rise
 *   plug-in   a user's function from a complete table to weights, in turn with Adam on the imputer
 *
 * A learner lives in its context's arena. The model's parameters, `progress` and `memory` are all
 * that a step passes on to the next. */
#ifndef LATHE_METHODS_OTM_LEARNER_H
#define LATHE_METHODS_OTM_LEARNER_H

#include "methods/otm/model.h"

typedef enum { LATHE_OTM_DAGMA, LATHE_OTM_NOTEARS, LATHE_OTM_PLUG_IN } lathe_otm_learner_kind;

typedef struct {
    lathe_otm_learner_kind kind;
    int64_t steps;       /* of Adam, in each of DAGMA's stages or NOTEARS's solves */
    bool paper_schedule; /* a fixed rate, more momentum and a longer last stage */
    const bool *blocked; /* d x d edges held at zero, the diagonal included; may change any time */
    /* The plug-in: fills d x d `weights` from a rows x d table. */
    bool (*plug_in)(void *context, int64_t rows, int64_t d, const double *table, double *weights,
                    lathe_error *error);
    void *plug_in_context;
} lathe_otm_plan;

typedef struct {
    double lr, l1, eta;
} lathe_otm_rates;

/* All doubles, so that a checkpoint can hold it as one array. */
typedef struct {
    double round, step;       /* the stage or solve, and the steps done within it */
    double rho, alpha, h_met; /* NOTEARS's multipliers, and h when it last fell far enough */
    double imputer_turn;      /* whether NOTEARS is solving for A */
    double h, loss, finished;
} lathe_otm_progress;

typedef struct {
    lathe_context *context;
    lathe_otm_model *model;
    lathe_otm_plan plan;
    lathe_otm_progress progress;
    double *memory; /* Adam's two moments, then the parameters at `h_met` */
    int64_t memory_size;
    lathe_otm_rates rates;            /* of the present step */
    double *strengths, *slope, *work; /* S, dh/dS and scratch */
    double *table;                    /* the plug-in's input */
} lathe_otm_learner;

/* NULL after a failure. A plug-in needs the linear model. */
lathe_otm_learner *lathe_otm_learner_new(lathe_context *context, lathe_otm_model *model,
                                         lathe_otm_plan plan);
/* How many steps it will take in all; 0 for NOTEARS, which goes on until h is small. */
int64_t lathe_otm_plan_steps(const lathe_otm_plan *plan);
/* The draws of a step come from `rng`. Key it by lathe_otm_learner_draws. */
void lathe_otm_learner_step(lathe_otm_learner *learner, lathe_otm_rates rates, lathe_rng *rng);
/* A number that changes when the learner wants new draws: at every step, except that a line search
 * needs one fixed objective for a whole solve. */
int64_t lathe_otm_learner_draws(const lathe_otm_learner *learner, int64_t step);

/* Between learner.c and notears.c. */

/* Zeroes the blocked edges within a vector that starts like the parameters. */
void lathe_otm_zero_blocked(const lathe_otm_learner *learner, double *vector);
/* Adds the gradient of factor * h, given dh/dS in `slope`. */
void lathe_otm_add_cycle_gradient(const lathe_otm_learner *learner, double factor);
/* One Adam step on weight * (fit + sparsity + eta D) + cycle_factor * h, out of `steps`. */
void lathe_otm_descend(lathe_otm_learner *learner, double weight, double cycle_factor,
                       int64_t steps);
void lathe_otm_notears_step(lathe_otm_learner *learner);

#endif
