#include "tensor/half.h"

#include <string.h>

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

typedef uint16_t eight_halves __attribute__((vector_size(16)));
typedef uint32_t four_words __attribute__((vector_size(16)));
typedef int32_t four_ints __attribute__((vector_size(16)));
typedef float four_floats __attribute__((vector_size(16)));

/* `top` holds F16s in its high halves. Moved into a float's fields, each is 2^112 too small. */
static four_words widen_f16(four_words top) {
    four_words size = top << 1 >> 4;
    four_words normal = size + (112u << 23);
    four_words tiny = (four_words)((four_floats)(normal + (1u << 23)) - 0x1p-14f);
    four_words is_tiny = (four_words)((four_ints)size < 1 << 23);
    four_words is_special = (four_words)((four_ints)size >= 31 << 23);
    return (top & 0x80000000u) | (is_tiny & tiny) | (~is_tiny & normal) | (is_special & 0x7f800000);
}

static inline void widen_eight(lathe_dtype dtype, const void *stored, float *out) {
    eight_halves x, zero = {0};
    memcpy(&x, stored, sizeof x);
    four_words low = (four_words)__builtin_shufflevector(zero, x, 0, 8, 1, 9, 2, 10, 3, 11);
    four_words high = (four_words)__builtin_shufflevector(zero, x, 4, 12, 5, 13, 6, 14, 7, 15);
    if (dtype == LATHE_F16) {
        low = widen_f16(low);
        high = widen_f16(high);
    }
    memcpy(out, &low, sizeof low);
    memcpy(out + 4, &high, sizeof high);
}

static void widen(lathe_dtype dtype, int64_t count, const char *stored, float *out) {
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
        widen_eight(dtype, stored + 2 * i, out + i);
    if (i == count)
        return;
    uint16_t rest[8] = {0};
    float wide[8];
    memcpy(rest, stored + 2 * i, (size_t)(count - i) * sizeof *rest);
    widen_eight(dtype, rest, wide);
    memcpy(out + i, wide, (size_t)(count - i) * sizeof *wide);
}

static uint16_t to_bf16(float value) {
    uint32_t bits = bits_of(value);
    if ((bits & 0x7fffffff) > 0x7f800000)
        return (uint16_t)(bits >> 16 | (bits & 0x7f0000 ? 0 : 0x40)); /* stays a NaN */
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static uint16_t to_f16(float value) {
    uint32_t sign = bits_of(value) >> 16 & 0x8000, size = bits_of(value) & 0x7fffffff;
    if (size >= bits_of(65536))
        return (uint16_t)(sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (size < bits_of(0x1p-14f)) /* floats near 0.5 are spaced as F16's subnormals are */
        return (uint16_t)(sign | (bits_of(from_bits(size) + 0.5f) - bits_of(0.5f)));
    return (uint16_t)(sign | (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13);
}

bool lathe_stores_floats(lathe_dtype dtype) {
    return dtype == LATHE_F32 || dtype == LATHE_F16 || dtype == LATHE_BF16 || dtype == LATHE_F64;
}

void lathe_floats_load(lathe_dtype dtype, int64_t count, const void *stored, float *out) {
    if (dtype == LATHE_F32) {
        memcpy(out, stored, (size_t)count * sizeof *out);
    } else if (dtype == LATHE_F64) {
        for (int64_t i = 0; i < count; i++) {
            double value;
            memcpy(&value, (const char *)stored + 8 * i, sizeof value);
            out[i] = (float)value;
        }
    } else {
        widen(dtype, count, stored, out);
    }
}

void lathe_floats_store(lathe_dtype dtype, int64_t count, const float *values, void *stored) {
    if (dtype == LATHE_F32) {
        memcpy(stored, values, (size_t)count * sizeof *values);
    } else if (dtype == LATHE_F64) {
        for (int64_t i = 0; i < count; i++)
            memcpy((char *)stored + 8 * i, &(double){values[i]}, 8);
    } else {
        for (int64_t i = 0; i < count; i++) {
            uint16_t half = dtype == LATHE_BF16 ? to_bf16(values[i]) : to_f16(values[i]);
            memcpy((char *)stored + 2 * i, &half, sizeof half);
        }
    }
}

void lathe_floats_transpose(int64_t rows, int64_t columns, const float *x, float *out) {
    enum { BAND = 16 };
    for (int64_t first = 0; first < rows; first += BAND) {
        int64_t stop = first + BAND < rows ? first + BAND : rows;
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = first; row < stop; row++)
                out[column * rows + row] = x[row * columns + column];
    }
}
