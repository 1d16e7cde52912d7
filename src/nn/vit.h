/* Vision transformers in Hugging Face's `vit` and `dinov2` layouts. All is F32, and has first
 * derivatives in the input and in the weights that are tracked.
 *
 *     lathe_vit_open(context, &vit, folder, 0);
 *     x = lathe_preprocess_apply(context, &vit.preprocess, images);
 *     logits = lathe_vit_logits(context, &vit, lathe_vit_forward(context, &vit, x)); */
#ifndef LATHE_NN_VIT_H
#define LATHE_NN_VIT_H

#include "nn/parameters.h"
#include "nn/preprocess.h"

typedef struct {
    int64_t width, depth, heads, hidden, patch, channels;
    int64_t grid;   /* patches along a side of the stored position table */
    int64_t labels; /* of the classification head; 0 if there is none */
    double epsilon;
    bool dinov2, swiglu, tanh_gelu;
} lathe_vit_design;

/* A linear map, [out, in] and [out] or NULL; or a LayerNorm. */
typedef struct {
    lathe_tensor *weight, *bias;
} lathe_affine;

typedef struct {
    lathe_affine norm1, q, k, v, o, norm2, up, down;
    lathe_tensor *scale1, *scale2; /* DINOv2's LayerScale, or NULL */
    size_t first;                  /* the place of its first tensor among the parameters */
} lathe_vit_layer;

/* End with lathe_vit_free, also after a failure. */
typedef struct {
    lathe_vit_design design;
    lathe_preprocess preprocess;
    /* Embeddings, blocks, the final norm, the head; named as in the checkpoint. */
    lathe_parameters parameters;
    const char *prefix; /* of those names: "", "vit." or "dinov2." */
    lathe_tensor *cls, *positions;
    lathe_affine patches, norm, head;
    lathe_vit_layer *layers;
    lathe_strings labels; /* the head's, from `id2label` */
} lathe_vit;

/* No weight is tracked. `image_size` is as for lathe_preprocess_read. */
bool lathe_vit_open(lathe_context *context, lathe_vit *vit, const char *folder, int image_size);
/* Random weights, all tracked, for squares of grid x patch pixels. */
bool lathe_vit_new(lathe_context *context, lathe_vit *vit, const lathe_vit_design *design,
                   lathe_rng *rng);
/* Writes a `vit` as a folder that transformers loads. */
bool lathe_vit_save(const lathe_vit *vit, const char *folder, lathe_error *error);
void lathe_vit_free(lathe_vit *vit);

/* Preprocessed [count, channels, height, width] to tokens [count, 1 + patches, width], CLS first.
 * The position table is resampled if its grid is another. */
lathe_tensor *lathe_vit_embed(lathe_context *context, const lathe_vit *vit, lathe_tensor *images);
/* Blocks first .. stop-1. Where nothing is tracked, memory does not grow with the depth. */
lathe_tensor *lathe_vit_blocks(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens,
                               int64_t first, int64_t stop);
lathe_tensor *lathe_vit_norm(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens);
/* Those three in turn. */
lathe_tensor *lathe_vit_forward(lathe_context *context, const lathe_vit *vit, lathe_tensor *images);
/* The head on what lathe_vit_forward gave: [count, labels]. */
lathe_tensor *lathe_vit_logits(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens);

/* x [..., in] weight^T + bias, in one pass. */
lathe_tensor *lathe_affine_apply(lathe_context *context, const lathe_affine *map, lathe_tensor *x);

#endif
