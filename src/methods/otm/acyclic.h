/* Graphs as d x d matrices, where [i * d + j] is the edge i -> j: how cyclic they are, how to cut
 * them into a DAG, and how near they come to a truth. */
#ifndef LATHE_METHODS_OTM_ACYCLIC_H
#define LATHE_METHODS_OTM_ACYCLIC_H

#include <stdbool.h>
#include <stdint.h>

/* Both measures take strengths S >= 0, are zero on a DAG and positive on a cycle, and fill `slope`
 * with dh/dS. `work` holds 4 d^2 numbers. */

/* DAGMA's h = -ln det(sI - S) + d ln s. Infinite where (sI - S)^-1 has a negative entry. */
double lathe_otm_log_det(int64_t d, const double *strengths, double s, double *slope, double *work);
/* NOTEARS's h = tr exp(S) - d. */
double lathe_otm_trace_exp(int64_t d, const double *strengths, double *slope, double *work);

/* Removes the weakest edge again and again until no cycle is left. Thresholding commutes with
 * this, so what is left is acyclic at every threshold. */
void lathe_otm_break_cycles(int64_t d, double *weights);
/* Sets weights whose size is at most `threshold` to zero. */
void lathe_otm_threshold(int64_t d, double *weights, double threshold);
bool lathe_otm_is_dag(int64_t d, const bool *edges);

typedef struct {
    double n_edges, weight_sum;
    double shd; /* pairs of nodes whose connection differs, so a reversal counts once */
    double precision, recall, f1;
    double shd_empty; /* of the graph with no edges */
} lathe_otm_score;

/* Every weight that is not zero is an edge. Without a `truth`, the scores that need one are NaN. */
lathe_otm_score lathe_otm_judge(int64_t d, const double *weights, const bool *truth);

#endif
