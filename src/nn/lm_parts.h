/* What the files of the language-model engine share. */
#ifndef LATHE_NN_LM_PARTS_H
#define LATHE_NN_LM_PARTS_H

#include "nn/lm.h"

/* lm_config.c */

bool lathe_lm_design_read(const char *folder, const lathe_json *config, lathe_lm_design *design,
                          lathe_error *error);
/* Fills in what may be 0, and refuses sizes that do not fit together. */
bool lathe_lm_design_settle(lathe_lm_design *design, lathe_error *error);
lathe_json *lathe_lm_design_config(const lathe_lm_design *design);
float *lathe_lm_frequencies(const lathe_lm_design *design);

/* lm_weights.c */

/* The numbers that the model computes with: [out, in] while it is trained, else as stored. */
lathe_array lathe_lm_held(const lathe_lm_weight *weight);
/* A vector, tracked if it is trained. */
lathe_tensor *lathe_lm_vector(lathe_context *context, const lathe_lm_weight *weight);
/* Gives back the mapped pages of one block, or of block -1, if the checkpoint is large. */
void lathe_lm_release(const lathe_lm *lm, int block);

/* lm_forward.c */

/* One block's keys and values so far, each [1, capacity, kv_heads * head_size]. */
typedef struct {
    lathe_tensor *keys, *values;
} lathe_lm_cache;

/* One block's work on hidden states. All after `block` may be left 0. */
typedef struct {
    const lathe_lm *lm;
    int block;
    const lathe_lm_tap *tap;
    lathe_tensor *rope; /* from lathe_lm_rope */
    const lathe_lm_cache *cache;
    int64_t position; /* of the first hidden state: how many are in the cache */
    /* Set by the pass, for each matrix. */
    lathe_tensor *inputs[LATHE_LM_MOST_MATRICES], *outputs[LATHE_LM_MOST_MATRICES];
} lathe_lm_pass;

lathe_tensor *lathe_lm_rope(lathe_context *context, const lathe_lm *lm, int64_t position,
                            int64_t length); /* NULL for GPT-2 */
lathe_tensor *lathe_lm_embed_at(lathe_context *context, const lathe_lm *lm,
                                const lathe_lm_batch *batch, int64_t position);
lathe_tensor *lathe_lm_pass_run(lathe_context *context, lathe_lm_pass *pass, lathe_tensor *hidden);
/* Without a graph, into `out`, which may be `hidden`. Leaves no temporaries. */
void lathe_lm_pass_into(lathe_context *context, lathe_lm_pass *pass, lathe_tensor *hidden,
                        lathe_tensor *out);
/* The last block's output, without a graph. */
lathe_tensor *lathe_lm_last_hidden(lathe_context *context, const lathe_lm *lm,
                                   const lathe_lm_batch *batch);
/* lathe_lm_head_loss, which also gives each prediction's loss, in order, unless `each` is NULL. */
lathe_tensor *lathe_lm_head_losses(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden,
                                   const lathe_lm_batch *batch, double *each);

#endif
