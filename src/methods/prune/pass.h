/* Prunes a model and measures its perplexity in one pass over its blocks. For each block:
 *
 *   1. the calibration windows go through it, and the inputs of its matrices are recorded;
 *   2. its matrices are pruned, and handed to the writer;
 *   3. the calibration and evaluation windows go through the pruned block;
 *   4. the block is dense again.
 *
 * So memory holds one block and the windows' hidden states, whatever the model's depth. The work
 * comes in units, a batch or a matrix each, between which a run may pause. */
#ifndef LATHE_METHODS_PRUNE_PASS_H
#define LATHE_METHODS_PRUNE_PASS_H

#include "methods/prune/leaf_file.h"
#include "methods/prune/metric.h"
#include "methods/prune/sparsegpt.h"

/* Set what is above `done`; the setup, the windows and either `metric` or `masks` are needed. */
typedef struct {
    const lathe_prune_setup *setup;
    const lathe_windows *evaluation;
    const lathe_prune_metric *metric;
    const uint8_t *masks;       /* see bits.h */
    const char *leaves;         /* the folder that has G, if the metric uses it */
    bool save_x;                /* X goes there too, if the metric uses it */
    bool stay_pruned;           /* skip 4. until the pass is closed */
    lathe_model_writer *writer; /* gets the pruned matrices */
    uint8_t *zeros;             /* gets a bit for each weight that ends as 0 */

    int64_t done;
    double perplexity;   /* once all units are done */
    double highest_damp; /* that SparseGPT needed */

    int block;
    double loss;
    lathe_tensor **calibration_states, **evaluation_states; /* one for each batch */
    float *squares[LATHE_LM_MOST_MATRICES];                 /* summed inputs, for X */
    lathe_hessian hessians[LATHE_LM_MOST_MATRICES];
    lathe_leaf_file *x_file;
} lathe_prune_pass;

int64_t lathe_prune_pass_units(const lathe_prune_pass *pass);
/* Works until that many units are done, or all of them. */
bool lathe_prune_pass_advance(lathe_context *context, lathe_prune_pass *pass, int64_t until);
/* Leaves the model dense. */
void lathe_prune_pass_close(lathe_prune_pass *pass);

/* Fills `masks` (see bits.h) from leaves that were measured before. Returns the number of the first
 * matrix that has a score that is not finite, or else -1. */
int lathe_prune_mask_all(lathe_context *context, const lathe_prune_setup *setup,
                         const lathe_prune_metric *metric, lathe_leaf_places places,
                         uint8_t *masks);

#endif
