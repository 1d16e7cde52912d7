/* The discrete Fourier transform of real data whose size is a power of two.
 *
 * The data is read as half as many complex numbers, which go through Stockham's radix-4 passes (no
 * bit reversal) and are then untangled. A plan holds the roots of unity and a scratch array, so
 * one thread uses it at a time. */
#ifndef LATHE_NUMERIC_FFT_H
#define LATHE_NUMERIC_FFT_H

#include "base/memory.h"

/* Starts as {0}; end with lathe_fft_free, also after a failure. */
typedef struct {
    size_t size, room; /* room is the largest size that it has had */
    double *roots, *scratch;
} lathe_fft;

/* The least size that a plan takes and that holds `count` points. */
size_t lathe_fft_size(size_t count);
/* May be called again with another size, and keeps its memory where that is enough. */
bool lathe_fft_plan(lathe_fft *fft, size_t size, lathe_error *error);
void lathe_fft_free(lathe_fft *fft);

/* In place. `data` has room for size + 2 numbers: `size` samples x go in, and the (real, imaginary)
 * pairs of X[k] = sum x[j] exp(-2 pi i jk / size) come out, for k = 0 .. size/2. */
void lathe_fft_forward(lathe_fft *fft, double *data);
/* Undoes lathe_fft_forward, scale included. */
void lathe_fft_inverse(lathe_fft *fft, double *data);

#endif
