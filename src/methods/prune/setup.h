/* What is pruned and what it is judged on: a model, and fixed windows of its user's text. */
#ifndef LATHE_METHODS_PRUNE_SETUP_H
#define LATHE_METHODS_PRUNE_SETUP_H

#include "methods/prune/mask.h"
#include "nn/lm.h"
#include "nn/lm_source.h"

typedef struct {
    int32_t *tokens; /* [count, length] */
    int64_t count, length;
} lathe_windows;

/* Starts as {0}. Matrices are numbered block by block. */
typedef struct {
    lathe_lm_source source;
    lathe_lm *lm;
    lathe_windows calibration, evaluation, fitness; /* the last only in a search */
    int64_t data_tokens, calibration_tokens;
    int matrices;
    int64_t *offsets; /* [matrices + 1]: the prunable weights before each matrix */
} lathe_prune_setup;

/* Opens the model of `source`, unless that is still empty and is first opened from the key `model`.
 * Then cuts the windows that the other keys ask for. Close it whatever the outcome. */
bool lathe_prune_setup_open(lathe_context *context, lathe_prune_setup *setup,
                            const lathe_config *config);
void lathe_prune_setup_close(lathe_prune_setup *setup);
lathe_lm_weight *lathe_prune_matrix(const lathe_prune_setup *setup, int index);
/* Refuses a pattern that does not divide the inputs of every matrix. */
bool lathe_prune_setup_fits(const lathe_prune_setup *setup, const lathe_prune_rule *rule,
                            lathe_error *error);

/* Windows go through a model in batches, whose size depends on their length alone. So a whole
 * model and a pruning pass sum the same numbers in the same order. */
int64_t lathe_windows_batches(const lathe_windows *windows);
lathe_lm_batch lathe_windows_batch(const lathe_windows *windows, int64_t index);
/* The summed cross-entropy of one batch, and the perplexity from the sum over all of them. */
double lathe_windows_loss(lathe_context *context, const lathe_lm *lm, const lathe_windows *windows,
                          int64_t index);
double lathe_windows_perplexity(const lathe_windows *windows, double loss);

#endif
