/* The `leaves` artefact: a folder with G.safetensors and X.safetensors, each only if it was
 * measured. They hold float32 under the checkpoint's tensor names: G as [out, in], X as [in]. A
 * file appears only once it is whole. Any thread may call these. */
#ifndef LATHE_METHODS_PRUNE_LEAVES_H
#define LATHE_METHODS_PRUNE_LEAVES_H

#include "methods/prune/formula.h"
#include "run/config.h"

/* Where a run keeps them, and its pruned model, inside its folder. */
#define LATHE_PRUNE_LEAVES_FOLDER "artifacts/leaves"
#define LATHE_PRUNE_MODEL_FOLDER "artifacts/model"

/* `leaf` is LATHE_OP_G or LATHE_OP_X throughout. */
bool lathe_prune_leaf_exists(const char *folder, lathe_formula_op leaf);
/* Reads the `count` numbers of one matrix, such as "model.layers.0.mlp.up_proj.weight". */
bool lathe_prune_leaf_read(const char *folder, lathe_formula_op leaf, const char *matrix,
                           int64_t count, float *out, lathe_error *error);

/* Any member may be NULL. */
typedef struct {
    void (*report)(void *context, double share); /* from 0 to 1, on the calling thread */
    void *context;
    const atomic_bool *cancel;
} lathe_prune_progress;

/* Measures a leaf on the dense model, with the keys model, data, calib, seq_len and samples of a
 * run of apply, compare or search, and writes its file into `folder`, which it makes. */
bool lathe_prune_leaf_measure(const lathe_config *config, lathe_formula_op leaf, const char *folder,
                              lathe_prune_progress progress, lathe_error *error);

/* For a preview: the perplexity on the run's evaluation windows once every matrix of the dense
 * model is masked by `metric`, under the config's sparsity, pattern and group. `g_folder` and
 * `x_folder` hold the leaves that the formula uses. */
bool lathe_prune_preview(const lathe_config *config, const char *metric, const char *g_folder,
                         const char *x_folder, lathe_prune_progress progress, double *perplexity,
                         lathe_error *error);

#endif
