/* One run of dp.plan: what plan.c fills in and plan_report.c writes out. What has not been measured
 * yet is NaN. */
#ifndef LATHE_METHODS_DP_PLANNING_H
#define LATHE_METHODS_DP_PLANNING_H

#include "methods/dp/payer.h"
#include "methods/dp/solve.h"
#include "methods/dp/trainer.h"

enum { LATHE_DP_GRAPH_POINTS = 41 };

typedef struct {
    lathe_dp_setting setting;
    double epochs, steps, epsilon, accuracy;
} lathe_dp_candidate;

/* What is measured at one clipping norm, apart from the search. */
typedef struct {
    double clip;
    double paper_accuracy; /* of the paper's recipe, really trained */
    double clean_accuracy; /* with clipping and no noise */
    double
        utility[LATHE_DP_GRAPH_POINTS]; /* accuracy with noise on the weights, over the clean one */
} lathe_dp_clipping;

typedef struct {
    lathe_dp_trainer trainer;
    lathe_dp_meter meter;
    lathe_dp_payer payer;
    bool with_graph; /* it trains without noise, which neither a ledger nor a secure run allows */
    double target;
    lathe_dp_recipe recipe;
    lathe_dp_candidate *candidates;
    size_t candidate_count;
    lathe_dp_clipping *clippings;
    size_t clipping_count;
} lathe_dp_planning;

/* From 0.01 to 100, evenly in the logarithm. */
double lathe_dp_graph_sigma(int point);

/* Shows the candidates, and the utility graph, as far as they have been measured. */
void lathe_dp_show_candidates(const lathe_dp_planning *planning);
void lathe_dp_show_graph(const lathe_dp_planning *planning);
void lathe_dp_report_plan(const lathe_dp_planning *planning);

#endif
