#include "methods/prune/bits.h"

static size_t start_of(const lathe_prune_setup *setup, int matrix) {
    return (size_t)(setup->offsets[matrix] / 8 + matrix);
}

static int64_t count_of(const lathe_prune_setup *setup, int matrix) {
    return setup->offsets[matrix + 1] - setup->offsets[matrix];
}

size_t lathe_bits_size(const lathe_prune_setup *setup) {
    return start_of(setup, setup->matrices);
}

void lathe_bits_put(const lathe_prune_setup *setup, uint8_t *bits, int matrix,
                    const uint8_t *flags) {
    bits += start_of(setup, matrix);
    for (int64_t left = count_of(setup, matrix); left > 0; left -= 8, flags += 8) {
        uint64_t eight = 0;
        if (left >= 8)
            memcpy(&eight, flags, 8);
        else
            memcpy(&eight, flags, (size_t)left);
        *bits++ = (uint8_t)(eight * 0x0102040810204080u >> 56); /* byte i lands on bit i */
    }
}

void lathe_bits_get(const lathe_prune_setup *setup, const uint8_t *bits, int matrix,
                    uint8_t *flags) {
    bits += start_of(setup, matrix);
    for (int64_t i = 0, count = count_of(setup, matrix); i < count; i++)
        flags[i] = bits[i >> 3] >> (i & 7) & 1;
}

int64_t lathe_bits_differ(const lathe_prune_setup *setup, const uint8_t *a, const uint8_t *b) {
    int64_t count = 0;
    for (size_t i = 0, size = lathe_bits_size(setup); i < size; i++)
        count += __builtin_popcount(a[i] ^ (b ? b[i] : 0));
    return count;
}
