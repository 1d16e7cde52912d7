/* What VaLLA and every baseline end in: a Gaussian over the network's outputs, whose mean is the
 * network itself. And from that, predictions and their scores. */
#ifndef LATHE_VALLA_BELIEF_H
#define LATHE_VALLA_BELIEF_H

#include "methods/valla/jacobian.h"

typedef struct lathe_valla_belief lathe_valla_belief;

/* It lasts as long as the scope in which it was made. */
struct lathe_valla_belief {
    lathe_valla_model model;
    double prior_std, noise_var;
    /* V / prior_std^2, shaped as by lathe_valla_outer. NULL stands for V = 0. */
    lathe_tensor *(*covariance)(lathe_context *context, const lathe_valla_belief *self,
                                const lathe_valla_jacobian *at, bool full);
    int64_t width; /* about how many numbers that takes for a row of J */
    /* The rest is the covariance's to use. */
    lathe_valla_jacobian anchors;
    lathe_tensor *projection, *factor;
    lathe_tensor **layers;
};

/* Temporaries, in the network's units. */
typedef struct {
    int64_t rows, outputs, classes; /* no classes in regression */
    double *mean, *variance;        /* [rows, outputs]; the variance leaves out the noise */
    double *log_p;                  /* [rows, classes] */
    double *doubt;                  /* [rows]: the entropy, or in regression the mean variance */
    double noise_var;
    double mean_shift; /* the most that `mean` differs from a plain pass through the network */
} lathe_valla_prediction;

/* With `noise`, standard normal [draws, outputs], classes get the mean softmax of draws from the
 * Gaussian; with NULL, the probit rule. False if the context fails. */
bool lathe_valla_predict(lathe_context *context, const lathe_valla_belief *belief, lathe_tensor *x,
                         lathe_tensor *noise, lathe_valla_prediction *prediction);
/* The probit rule: log probabilities [rows, classes], from f and diag V [rows, outputs]. */
lathe_tensor *lathe_valla_probit(lathe_context *context, lathe_tensor *f, lathe_tensor *variance);
/* The network's own outputs, as a constant. */
lathe_tensor *lathe_valla_outputs(lathe_context *context, const lathe_valla_model *model,
                                  lathe_tensor *x);
int64_t lathe_valla_likeliest(const lathe_valla_prediction *prediction, int64_t row);

enum { LATHE_VALLA_BINS = 15 };

/* In the target's own units; NaN where one does not apply. It is all doubles, to be kept whole. */
typedef struct {
    double nll, f_var, rmse, crps, cqm, acc, ece, brier, ood_auc, mean_shift;
    /* What was promised and what came true: coverage of central intervals, or the accuracy in
     * each bin of confidence. */
    double promised[LATHE_VALLA_BINS], observed[LATHE_VALLA_BINS];
} lathe_valla_scores;

/* `y` is I64 [rows] or [rows, outputs] in the network's units. It and `y_std` may be NULL. */
lathe_valla_scores lathe_valla_score(const lathe_valla_prediction *prediction,
                                     const lathe_tensor *y, const double *y_std);
/* The chance that a row of `strange` is in more doubt than one of `usual`; a tie counts half. */
double lathe_valla_auc(lathe_context *context, const lathe_valla_prediction *usual,
                       const lathe_valla_prediction *strange);
/* A temporary copy in rising order; NULL after a failure. */
double *lathe_valla_sorted(lathe_context *context, const double *values, int64_t count);

#endif
