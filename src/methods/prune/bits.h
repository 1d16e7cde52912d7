/* Masks of a whole model, with a bit for each prunable weight. Each matrix starts a new byte. */
#ifndef LATHE_METHODS_PRUNE_BITS_H
#define LATHE_METHODS_PRUNE_BITS_H

#include "methods/prune/setup.h"

size_t lathe_bits_size(const lathe_prune_setup *setup); /* in bytes */
/* From a byte of 0 or 1 for each weight of a matrix, and back. */
void lathe_bits_put(const lathe_prune_setup *setup, uint8_t *bits, int matrix,
                    const uint8_t *flags);
void lathe_bits_get(const lathe_prune_setup *setup, const uint8_t *bits, int matrix,
                    uint8_t *flags);
/* How many are set in `a` or in `b` but not in both; `b` may be NULL. */
int64_t lathe_bits_differ(const lathe_prune_setup *setup, const uint8_t *a, const uint8_t *b);

#endif
