/* After FIPS 180-4, section 6.1. */
#include "base/sha1.h"

#include <stdio.h>

static uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static void compress(lathe_sha1 *state) {
    uint32_t schedule[80] = {0}, *words = state->words;
    for (int i = 0; i < 64; i++)
        schedule[i / 4] = schedule[i / 4] << 8 | state->block[i];
    for (int t = 16; t < 80; t++)
        schedule[t] =
            rotate(schedule[t - 3] ^ schedule[t - 8] ^ schedule[t - 14] ^ schedule[t - 16], 1);
    uint32_t a = words[0], b = words[1], c = words[2], d = words[3], e = words[4];
    for (int t = 0; t < 80; t++) {
        uint32_t mixed = t < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                         : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                         : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                                  : (b ^ c ^ d) + 0xca62c1d6;
        uint32_t next = rotate(a, 5) + mixed + e + schedule[t];
        e = d;
        d = c;
        c = rotate(b, 30);
        b = a;
        a = next;
    }
    const uint32_t sums[] = {a, b, c, d, e};
    for (int i = 0; i < 5; i++)
        words[i] += sums[i];
}

lathe_sha1 lathe_sha1_start(void) {
    return (lathe_sha1){.words = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}};
}

void lathe_sha1_add(lathe_sha1 *state, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        state->block[state->length++ % 64] = ((const unsigned char *)bytes)[i];
        if (state->length % 64 == 0)
            compress(state);
    }
}

lathe_digest lathe_sha1_finish(lathe_sha1 *state) {
    uint64_t bits = state->length * 8;
    lathe_sha1_add(state, "\x80", 1);
    while (state->length % 64 != 56)
        lathe_sha1_add(state, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        lathe_sha1_add(state, &(unsigned char){(unsigned char)(bits >> shift)}, 1);
    lathe_digest digest = {0};
    for (size_t i = 0; i < 5; i++)
        snprintf(digest.hex + 8 * i, 9, "%08x", (unsigned)state->words[i]);
    return digest;
}
