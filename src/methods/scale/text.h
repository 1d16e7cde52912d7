/* The text that a ladder trains on, with its distinct bytes as the tokens. */
#ifndef LATHE_METHODS_SCALE_TEXT_H
#define LATHE_METHODS_SCALE_TEXT_H

#include "tensor/context.h"

#include <stdint.h>

/* Starts as {0}; end with lathe_scale_text_free, also after a failure. */
typedef struct {
    uint8_t *tokens;
    int64_t count, training; /* the tokens after the first `training` are for validation */
    int vocab;
    uint8_t bytes[256]; /* of each token, rising */
    double entropy;     /* of generated text, in nats a token; else NaN */
    char *name;         /* for titles; may be a user's text */
} lathe_scale_text;

/* "markov" gives text from a sparse order-2 chain, the same every time. */
bool lathe_scale_text_read(lathe_context *context, lathe_scale_text *text, const char *path);
void lathe_scale_text_free(lathe_scale_text *text);

/* The validation loss of a bigram model with add-0.1 counts. */
double lathe_scale_bigram_loss(const lathe_scale_text *text);

#endif
