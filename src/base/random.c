#include "base/random.h"

#include "base/hash.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

static lathe_key hash_with_key(const lathe_key *key, const void *bytes, size_t size) {
    lathe_sodium_start();
    lathe_key derived;
    crypto_generichash(derived.bytes, sizeof derived.bytes, bytes, size, key ? key->bytes : NULL,
                       key ? sizeof key->bytes : 0);
    return derived;
}

lathe_key lathe_key_from_seed(uint64_t seed) {
    return hash_with_key(NULL, &seed, sizeof seed);
}

lathe_key lathe_key_from_system(void) {
    lathe_sodium_start();
    lathe_key key;
    randombytes_buf(key.bytes, sizeof key.bytes);
    return key;
}

lathe_key lathe_key_derive(const lathe_key *key, const char *name) {
    return hash_with_key(key, name, strlen(name));
}

void lathe_wipe(void *secret, size_t size) {
    sodium_memzero(secret, size);
}

lathe_rng lathe_rng_keyed(const lathe_key *key, const char *stream, uint64_t step) {
    return (lathe_rng){.key = lathe_key_derive(key, stream), .step = step};
}

lathe_rng lathe_rng_seeded(uint64_t seed, const char *stream) {
    lathe_key key = lathe_key_from_seed(seed);
    return lathe_rng_keyed(&key, stream, 0);
}

lathe_rng lathe_rng_split(const lathe_rng *rng, uint64_t index) {
    /* The leading zero keeps these apart from every name. */
    uint64_t place[] = {0, rng->block, rng->left, index};
    return (lathe_rng){.key = hash_with_key(&rng->key, place, sizeof place), .step = rng->step};
}

static void generate(lathe_rng *rng, unsigned char *out, size_t blocks) {
    memset(out, 0, blocks * 64);
    crypto_stream_chacha20_xor_ic(out, out, blocks * 64, (const unsigned char *)&rng->step,
                                  rng->block, rng->key.bytes);
    rng->block += blocks;
}

void lathe_rng_bytes(lathe_rng *rng, void *out, size_t size) {
    unsigned char *to = out;
    while (size) {
        size_t taken;
        if (!rng->left && size >= sizeof rng->buffer) {
            taken = size / 64 * 64;
            generate(rng, to, size / 64);
        } else {
            if (!rng->left) {
                generate(rng, rng->buffer, sizeof rng->buffer / 64);
                rng->left = sizeof rng->buffer;
            }
            taken = size < rng->left ? size : rng->left;
            memcpy(to, rng->buffer + sizeof rng->buffer - rng->left, taken);
            rng->left -= taken;
        }
        to += taken;
        size -= taken;
    }
}

uint64_t lathe_rng_bits(lathe_rng *rng) {
    uint64_t bits;
    if (rng->left >= sizeof bits) {
        memcpy(&bits, rng->buffer + sizeof rng->buffer - rng->left, sizeof bits);
        rng->left -= sizeof bits;
    } else {
        lathe_rng_bytes(rng, &bits, sizeof bits);
    }
    return bits;
}

uint64_t lathe_rng_below(lathe_rng *rng, uint64_t bound) {
    if (bound < 2)
        return 0;
    uint64_t uneven = -bound % bound, bits;
    do
        bits = lathe_rng_bits(rng);
    while (bits < uneven);
    return bits % bound;
}

double lathe_rng_uniform(lathe_rng *rng) {
    return ((double)(lathe_rng_bits(rng) >> 12) + 0.5) * 0x1p-52;
}

double lathe_rng_normal(lathe_rng *rng) {
    double radius = sqrt(-2 * log(lathe_rng_uniform(rng)));
    return radius * cos(2 * M_PI * lathe_rng_uniform(rng));
}

void lathe_rng_permutation(lathe_rng *rng, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t j = (int64_t)lathe_rng_below(rng, (uint64_t)i + 1);
        order[i] = i == j ? i : order[j];
        order[j] = i;
    }
}
