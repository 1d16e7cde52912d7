/* The baselines' ways to fill a table's gaps before any graph is learnt, in short steps. */
#ifndef LATHE_METHODS_OTM_FILL_H
#define LATHE_METHODS_OTM_FILL_H

#include "methods/otm/model.h"

typedef enum {
    LATHE_OTM_BY_MEAN,
    LATHE_OTM_BY_RIDGE,    /* 10 rounds of regressing each column on the standardised rest */
    LATHE_OTM_BY_FOREST,   /* the same with 4 trees of depth 10 on half-samples */
    LATHE_OTM_BY_SINKHORN, /* RMSprop on the Sinkhorn divergence between batches of 30 rows */
} lathe_otm_filler_kind;

/* It lives in its context's arena. `filled` and `memory` are all that a step passes on. */
typedef struct {
    lathe_context *context;
    lathe_otm_filler_kind kind;
    lathe_otm_sample sample; /* with column means of 0 */
    int64_t steps, memory_size;
    double *filled, *memory; /* `filled` is rows x d, and starts with 0 in the gaps */
    double *deviation;       /* [d] of the observed values */
    double epsilon;          /* Sinkhorn's */
} lathe_otm_filler;

/* `budget` is the steps that Sinkhorn takes for each thousand rows. NULL after a failure. */
lathe_otm_filler *lathe_otm_filler_new(lathe_context *context, lathe_otm_filler_kind kind,
                                       lathe_otm_sample sample, int64_t budget, lathe_rng *rng);
void lathe_otm_filler_step(lathe_otm_filler *filler, int64_t step, lathe_rng *rng);

/* MissDAG's E step, under the Gaussian that linear weights and one noise variance imply. */
typedef struct {
    lathe_context *context;
    lathe_otm_sample sample;
    int64_t steps, chunk; /* each step takes `chunk` rows */
    double *precision;    /* d x d */
    double *mean;         /* [d] */
    double *filled;       /* rows x d conditional means */
    double *moment; /* d x d: a running sum, and the expected covariance after the last step */
} lathe_otm_expectation;

/* It starts with the columns' means in the gaps and their observed variances in `moment`. */
lathe_otm_expectation *lathe_otm_expectation_new(lathe_context *context, lathe_otm_sample sample);
/* Sets the precision from d x d weights and the last `moment`. */
void lathe_otm_expectation_assume(lathe_otm_expectation *expectation, const double *weights);
void lathe_otm_expectation_step(lathe_otm_expectation *expectation, int64_t step);
/* Sets `mean` from `filled`, for the next round. */
void lathe_otm_expectation_centre(lathe_otm_expectation *expectation);

#endif
