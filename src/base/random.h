/* Counter-based random numbers. A generator is the ChaCha20 stream of (key, name, step), so any
 * step's numbers can be drawn without the steps before it, and no generator needs a checkpoint.
 * Seeded and secure runs differ only in where the key comes from. */
#ifndef LATHE_BASE_RANDOM_H
#define LATHE_BASE_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned char bytes[32];
} lathe_key;

lathe_key lathe_key_from_seed(uint64_t seed);
lathe_key lathe_key_from_system(void);
/* An independent key for each name. */
lathe_key lathe_key_derive(const lathe_key *key, const char *name);
/* Overwrites a secret in a way that the compiler cannot drop. */
void lathe_wipe(void *secret, size_t size);

typedef struct {
    lathe_key key;
    uint64_t step, block; /* ChaCha20's nonce, and its next 64-byte block */
    unsigned char buffer[512];
    size_t left;
} lathe_rng;

lathe_rng lathe_rng_keyed(const lathe_key *key, const char *stream, uint64_t step);
lathe_rng lathe_rng_seeded(uint64_t seed, const char *stream);
/* Part `index` of a generator, independent of it and of other parts: one for each parallel chunk.
 * It depends on how far `rng` has been read, so draw once from `rng` before splitting it again. */
lathe_rng lathe_rng_split(const lathe_rng *rng, uint64_t index);

void lathe_rng_bytes(lathe_rng *rng, void *out, size_t size);
uint64_t lathe_rng_bits(lathe_rng *rng);
uint64_t lathe_rng_below(lathe_rng *rng, uint64_t bound); /* unbiased, in [0, bound) */
double lathe_rng_uniform(lathe_rng *rng);                 /* in (0, 1) */
double lathe_rng_normal(lathe_rng *rng);
/* Fills `order` with a random permutation of 0 .. count-1. */
void lathe_rng_permutation(lathe_rng *rng, int64_t *order, int64_t count);

#endif
