/* A ladder's model: a transformer decoder with learned positions, LayerNorm before each part,
 * causal heads of size 8, a GELU MLP four times as wide, an untied head and no linear biases. */
#ifndef LATHE_METHODS_SCALE_DECODER_H
#define LATHE_METHODS_SCALE_DECODER_H

#include "methods/scale/text.h"
#include "nn/parameters.h"

enum { LATHE_SCALE_HEAD_SIZE = 8 };

typedef struct {
    int64_t vocab, length, width, depth;
} lathe_scale_design;

/* Starts as {0}; end by freeing its parameters. */
typedef struct {
    lathe_scale_design design;
    lathe_parameters parameters;
} lathe_scale_decoder;

double lathe_scale_design_size(lathe_scale_design design); /* every parameter */
/* Matrices and embeddings are drawn from N(0, 0.02^2). */
lathe_scale_decoder lathe_scale_decoder_new(lathe_context *context, lathe_scale_design design,
                                            lathe_rng *rng);

/* Window i of `tokens` predicts positions i length + 1 to (i + 1) length, each from those before it
 * in the window. This is the mean cross-entropy of the `count` windows that are listed. */
lathe_tensor *lathe_scale_decoder_loss(lathe_context *context, const lathe_scale_decoder *decoder,
                                       const uint8_t *tokens, const int64_t *windows,
                                       int64_t count);
/* The same over the first 1024 windows of the validation text, or all if there are fewer. */
double lathe_scale_decoder_validate(lathe_context *context, const lathe_scale_decoder *decoder,
                                    const lathe_scale_text *text);
bool lathe_scale_decoder_save(const lathe_scale_decoder *decoder, const lathe_scale_text *text,
                              const char *path, lathe_error *error);

#endif
