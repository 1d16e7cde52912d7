#include "numeric/fft.h"

#include <math.h>
#include <string.h>

/* A complex number in one register. */
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

static inline pair conjugate(pair a) {
    return a * (pair){1, -1};
}

static inline pair times_i(pair a) {
    return (pair){-a[1], a[0]};
}

static inline pair times(pair a, pair b) {
    return a * b[0] + (pair){a[1], a[0]} * (pair){-b[1], b[1]};
}

static pair root(size_t k, size_t size) {
    double angle = -2 * M_PI * (double)k / (double)size;
    return (pair){cos(angle), sin(angle)};
}

size_t lathe_fft_size(size_t count) {
    size_t size = 8;
    while (size < count)
        size *= 2;
    return size;
}

bool lathe_fft_plan(lathe_fft *fft, size_t size, lathe_error *error) {
    enum { FINE = 128 };
    size_t count = size / 4 + 1;
    if (size > fft->room) {
        lathe_fft_free(fft);
        fft->roots = lathe_alloc_data(count, sizeof(pair), error);
        fft->scratch = lathe_alloc_data(size, sizeof(double), error);
        if (!fft->roots || !fft->scratch)
            return false;
        fft->room = size;
    }
    fft->size = size;
    /* A quarter turn. Each root is one product of two exact ones, so errors do not build up. */
    pair *roots = (pair *)fft->roots, coarse = {1, 0};
    for (size_t k = 0; k < count; k++) {
        if (k % FINE == 0)
            coarse = root(k, size);
        roots[k] = k < FINE ? root(k, size) : times(coarse, roots[k % FINE]);
    }
    return true;
}

void lathe_fft_free(lathe_fft *fft) {
    free(fft->roots);
    free(fft->scratch);
    *fft = (lathe_fft){0};
}

/* Splits `stride` interleaved transforms of `length` points into four times as many. */
static void radix4_pass(const pair *restrict from, pair *restrict to, size_t length, size_t stride,
                        const pair *roots) {
    size_t quarter = length / 4 * stride;
    for (size_t p = 0; p < length / 4; p++) {
        pair w1 = roots[2 * p * stride], w2 = times(w1, w1), w3 = times(w1, w2);
        const pair *in = from + p * stride;
        pair *out = to + 4 * p * stride;
        for (size_t s = 0; s < stride; s++) {
            pair a = in[s], b = in[s + quarter], c = in[s + 2 * quarter], d = in[s + 3 * quarter];
            pair even = a + c, odd = b + d, across = a - c, turned = times_i(b - d);
            out[s] = even + odd;
            out[s + stride] = times(across - turned, w1);
            out[s + 2 * stride] = times(even - odd, w2);
            out[s + 3 * stride] = times(across + turned, w3);
        }
    }
}

/* The complex transform of size/2 points. Returns where it ended up: `data` or the scratch. */
static const pair *transform(lathe_fft *fft, pair *data) {
    pair *from = data, *to = (pair *)fft->scratch;
    size_t length = fft->size / 2, stride = 1;
    for (; length >= 4; length /= 4, stride *= 4) {
        radix4_pass(from, to, length, stride, (const pair *)fft->roots);
        pair *spare = from;
        from = to;
        to = spare;
    }
    for (size_t s = 0; length == 2 && s < stride; s++) {
        pair a = from[s], b = from[s + stride];
        from[s] = a + b;
        from[s + stride] = a - b;
    }
    return from;
}

void lathe_fft_forward(lathe_fft *fft, double *data) {
    pair *out = (pair *)data;
    const pair *z = transform(fft, out), *roots = (const pair *)fft->roots;
    size_t half = fft->size / 2;
    for (size_t k = 0; k <= half / 2; k++) {
        pair a = z[k], b = conjugate(z[k ? half - k : 0]);
        pair even = (a + b) * 0.5, odd = times(times_i(b - a), roots[k]) * 0.5;
        out[k] = even + odd;
        out[half - k] = conjugate(even - odd);
    }
}

/* The inverse is the forward transform between two conjugations. */
void lathe_fft_inverse(lathe_fft *fft, double *data) {
    pair *z = (pair *)data;
    const pair *roots = (const pair *)fft->roots;
    size_t half = fft->size / 2;
    for (size_t k = 0; k <= half / 2; k++) {
        pair a = z[k], b = conjugate(z[half - k]);
        pair even = a + b, odd = times_i(times(a - b, conjugate(roots[k])));
        z[k] = conjugate(even + odd);
        z[half - k] = even - odd;
    }
    const pair *done = transform(fft, z);
    double scale = 1 / (double)fft->size;
    for (size_t k = 0; k < half; k++)
        z[k] = done[k] * (pair){scale, -scale};
}
