/* Causal language models: the LLaMA family (LLaMA-2, Llama 3, Mistral) and GPT-2, in float32.
 *
 *     lathe_lm *lm = lathe_lm_open(folder, &context->error);
 *     lathe_lm_batch batch = {tokens, .windows = 8, .length = 128};
 *     double perplexity = exp(lathe_lm_mean_loss(context, lm, &batch));
 *     lathe_lm_free(lm);
 *
 * Weights stay in the mapped files, in their own dtype, until they are replaced or trained, so
 * opening is instant and a second copy of a model costs nothing. Whatever the file's layout, a
 * matrix is [out, in] here. Functions that take a const model only read it, and threads with a
 * context each may share it. Tensors that are returned are temporaries. After a failure of the
 * context, functions do nothing and accept a NULL model. */
#ifndef LATHE_NN_LM_H
#define LATHE_NN_LM_H

#include "io/model_folder.h"
#include "nn/parameters.h"

typedef enum { LATHE_LM_LLAMA, LATHE_LM_GPT2 } lathe_lm_family;

enum { LATHE_LM_MOST_MATRICES = 7, LATHE_LM_MOST_ENDS = 8 };

typedef struct {
    lathe_lm_family family;
    int64_t vocab, width, hidden; /* `hidden` is the MLP's width */
    int64_t context;              /* the longest sequence; for Mistral, within its window */
    int blocks, heads, kv_heads, head_size;
    bool tied;                     /* the head is the token embedding */
    bool attention_bias, mlp_bias; /* of the linear maps */
    bool exact_gelu;               /* GPT-2: by erf, not tanh */
    double norm_epsilon, rope_theta;
    struct {
        double factor, low, high, context; /* Llama 3's; a factor of 0 means none */
    } rope_scaling;
    int32_t bos;                      /* -1 if there is none */
    int32_t ends[LATHE_LM_MOST_ENDS]; /* eos_token_id: the first is the one to train on */
    int end_count;
} lathe_lm_design;

/* Read its fields; change it through the functions below. */
typedef struct lathe_lm_weight {
    char *name;       /* in the checkpoint: "model.layers.0.self_attn.q_proj.weight" */
    const char *role; /* of a block's matrix: "self_attn.q_proj", "mlp.c_fc"; else NULL */
    int block;        /* -1 outside the blocks */
    int64_t out, in;  /* `in` is 0 for a vector */
    bool transposed;  /* stored [in, out], as GPT-2's are */
    int input;        /* of a block's matrix: the first in its block that has the same input */
    struct lathe_lm_weight *bias; /* of a matrix or a norm, or NULL */

    lathe_array stored;            /* the checkpoint's; without data in a new model */
    void *replacement;             /* in the stored dtype and layout, or NULL */
    lathe_tensor *parameter;       /* while it is trained, or NULL */
    lathe_tensor *lora_a, *lora_b; /* [rank, in] and [out, rank], or NULL */
} lathe_lm_weight;

typedef struct {
    lathe_lm_weight *norms[2];
    /* LLaMA: q, k, v, o, gate, up, down. GPT-2: c_attn, attn.c_proj, c_fc, mlp.c_proj. */
    lathe_lm_weight *matrices[LATHE_LM_MOST_MATRICES];
} lathe_lm_layer;

typedef struct {
    lathe_lm_design design;
    lathe_model_files *folder; /* NULL in a new model */
    lathe_lm_weight **weights; /* all, each once */
    size_t weight_count;
    lathe_lm_weight *embedding, *positions, *norm, *head; /* `positions` is GPT-2's */
    lathe_lm_layer *layers;                               /* design.blocks of them */
    int matrices;                                         /* in each block */
    lathe_parameters parameters;                          /* what is trained; none once opened */
    double lora_scale;
    float *frequencies; /* RoPE's, [head_size / 2] */
} lathe_lm;

/* Refuses by name whatever config.json asks for that is not implemented. */
lathe_lm *lathe_lm_open(const char *folder, lathe_error *error);
/* Matrices and embeddings from N(0, deviation^2), all trained. Of the design, kv_heads, head_size,
 * norm_epsilon and rope_theta may be 0, for heads, width / heads, 1e-5 and 10000. */
lathe_lm *lathe_lm_new(lathe_context *context, const lathe_lm_design *design, double deviation,
                       lathe_rng *rng);
void lathe_lm_free(lathe_lm *lm);
int64_t lathe_lm_size(const lathe_lm *lm); /* numbers in all, without LoRA's */
/* By its name, with or without ".weight"; or NULL. */
lathe_lm_weight *lathe_lm_find(const lathe_lm *lm, const char *name);

/* Weights. */

/* An untracked F32 copy, [out, in] or [out], with any LoRA merged in; the caller may write to it.
 */
lathe_tensor *lathe_lm_read(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_weight *weight);
/* Rows first .. first+count-1 of the same, without LoRA, into `out` [count, in]. */
void lathe_lm_read_rows(const lathe_lm_weight *weight, int64_t first, int64_t count, float *out);
/* The model computes with `values` from now on, rounded to the checkpoint's dtype and held in it.
 * So it gives the same bits as its saved folder will. */
bool lathe_lm_replace(lathe_context *context, lathe_lm_weight *weight, lathe_tensor *values);
void lathe_lm_restore(lathe_lm_weight *weight); /* back to the checkpoint's */

/* Call one of these, once, to fill lm->parameters. LoRA adds (alpha / rank) B A to every block
 * matrix, with A uniform within 1 / sqrt(in) and B = 0. */
bool lathe_lm_train_all(lathe_context *context, lathe_lm *lm);
bool lathe_lm_train_lora(lathe_context *context, lathe_lm *lm, int64_t rank, double alpha,
                         lathe_rng *rng);

/* Whole passes. */

typedef struct {
    const int32_t *tokens; /* [windows, length] */
    int64_t windows, length;
    /* [windows, length]: which tokens are predicted, each from those before it. NULL means all. A
     * window's first never is. Pad on the right with any token, unsupervised. */
    const bool *supervised;
    lathe_tensor *noise; /* [windows, length, width], added to the token embeddings; or NULL */
} lathe_lm_batch;

int64_t lathe_lm_predictions(const lathe_lm_batch *batch);
/* The SUM of the predictions' cross-entropies, tracked in lm->parameters. First order only. */
lathe_tensor *lathe_lm_loss(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_batch *batch);
/* Their MEAN, for any number of windows, in little memory and without a graph. NaN on failure. */
double lathe_lm_mean_loss(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch);
/* Adds `factor` times the gradient of the SUM to `sums`, a tensor for each of lm->parameters, and
 * returns the sum. A large model is recomputed block by block. Leaves no temporaries. */
double lathe_lm_accumulate(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch,
                           double factor, lathe_tensor *const *sums);

/* Is shown something of matrix number `matrix` of a block. `values` lasts only for the call. */
typedef struct {
    void (*see)(lathe_context *context, int block, int matrix, lathe_tensor *values, void *user);
    void *user;
} lathe_lm_tap;

/* Shows the gradient [out, in] of the MEAN loss in every block matrix, from the last block to the
 * first, and returns that loss. It holds one block's weights, graph and gradients at a time. */
double lathe_lm_matrix_gradients(lathe_context *context, const lathe_lm *lm,
                                 const lathe_lm_batch *batch, const lathe_lm_tap *tap);

/* A pass in pieces. Hidden states are F32 [windows, length, width]. */

lathe_tensor *lathe_lm_embed(lathe_context *context, const lathe_lm *lm,
                             const lathe_lm_batch *batch);
/* `tap`, unless NULL, is shown each matrix's input, [windows * length, in]. */
lathe_tensor *lathe_lm_block(lathe_context *context, const lathe_lm *lm, int block,
                             lathe_tensor *hidden, const lathe_lm_tap *tap);
/* From the last block's output: the summed loss, and the logits [windows, length, vocab]. */
lathe_tensor *lathe_lm_head_loss(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden,
                                 const lathe_lm_batch *batch);
lathe_tensor *lathe_lm_logits(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden);

/* Greedy generation, with a KV cache. */

typedef struct {
    int64_t max_new_tokens, min_new_tokens; /* no end token is chosen before the latter */
    const int32_t *ends;                    /* beside the design's, such as <|im_end|> */
    int end_count;
} lathe_lm_generation;

/* Writes the new tokens, without the end token, to `out` [max_new_tokens], and returns how many. It
 * also stops when the context is full. A prompt that fills it alone keeps its last half context. */
int64_t lathe_lm_generate(lathe_context *context, const lathe_lm *lm, const int32_t *prompt,
                          int64_t length, const lathe_lm_generation *generation, int32_t *out);

/* Saving. */

/* Gives `writer` the weights that differ from the checkpoint's, with LoRA merged in; open it with
 * lm->folder as its source. For a new model that is all of them, as F32, and config.json. */
bool lathe_lm_write(lathe_context *context, const lathe_lm *lm, lathe_model_writer *writer);
/* Opens a writer, does that and commits. */
bool lathe_lm_save(lathe_context *context, const lathe_lm *lm, const char *folder);
/* A folder that PEFT loads. `base` is the model's name or path, for its config. */
bool lathe_lm_save_adapter(lathe_context *context, const lathe_lm *lm, const char *folder,
                           const char *base);

#endif
