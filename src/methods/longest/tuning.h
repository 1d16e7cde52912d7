/* Supervised fine-tuning with NEFTune. Records pass one at a time, so there is no padding. */
#ifndef LATHE_LONGEST_TUNING_H
#define LATHE_LONGEST_TUNING_H

#include "methods/longest/template.h"
#include "nn/optimizer.h"

/* AdamW with betas 0.9 and 0.95 and the gradient's norm clipped to 1; the step adds the decay. */
lathe_optimizer *lathe_longest_optimizer(lathe_context *context, const lathe_lm *lm);

typedef struct {
    const lathe_longest_examples *examples;
    const int64_t *rows;
    int64_t count;
    double lr, neftune;
    lathe_rng rng;
} lathe_longest_batch;

/* Returns the batch's loss a supervised token. One that is not finite takes no step. */
double lathe_longest_tune(lathe_context *context, const lathe_lm *lm, lathe_optimizer *optimizer,
                          lathe_longest_batch *batch);
/* The loss a supervised token of the first `count` examples, without noise; NaN for none. */
double lathe_longest_loss(lathe_context *context, const lathe_lm *lm,
                          const lathe_longest_examples *examples, size_t count);

/* Writes the model with any LoRA merged in. With `widen`, what was trained is stored as float32:
 * a small update is mostly lost when it is rounded to the 8 bits of a BF16 weight. The side files
 * tell other programs to prompt it and to stop it as `format` does. */
bool lathe_longest_save(lathe_context *context, const lathe_lm *lm,
                        const lathe_longest_template *format, const char *folder, bool widen);

#endif
