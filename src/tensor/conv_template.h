/* The kernels of convolution, for whoever has defined real, lanes, all and multiply_add. Each holds
 * a tile of sums in registers. The order of every sum is the same for all widths of `lanes`. */
#ifndef LATHE_TENSOR_CONV_TEMPLATE_H
#define LATHE_TENSOR_CONV_TEMPLATE_H

#include "tensor/image_kernels.h"

#include <string.h>

#define UNROLLED _Pragma("GCC unroll 16")

/* The widest vectors come with twice as many registers. */
enum {
    STEP = sizeof(lanes) / sizeof(real),
    LINE = LATHE_CONV_LINE / sizeof(real),
    SWEEP_ROWS = sizeof(lanes) == LATHE_CONV_LINE ? 8 : 4,
    SWEEP_VECTORS = 3,
    MATCH_ROWS = 4,
    MATCH_TAPS = sizeof(lanes) == LATHE_CONV_LINE ? 6 : 3,
    MATCH_LENGTH = 8192 / sizeof(real), /* keeps a tile's rows in the nearest cache */
};

/* The empty statement holds the vector in a register; else each use may load it again. */
INLINE lanes fetch(const real *from) {
    lanes x;
    memcpy(&x, from, sizeof x);
#ifdef __x86_64__
    __asm__("" : "+v"(x));
#endif
    return x;
}

INLINE int tile_rows(int64_t left) {
    return left >= SWEEP_ROWS ? SWEEP_ROWS : left >= 4 ? 4 : left >= 2 ? 2 : 1;
}

/* Each tile of rows becomes [taps, its rows]. */
KERNEL void pack(int64_t rows, int64_t taps, const void *weights, int64_t row_stride,
                 const int64_t *places, void *packed) {
    real *to = packed;
    for (int64_t row = 0, count; row < rows; row += count) {
        count = tile_rows(rows - row);
        const real *from = (const real *)weights + row * row_stride;
        for (int64_t t = 0; t < taps; t++)
            for (int64_t r = 0; r < count; r++)
                *to++ = from[r * row_stride + places[t]];
    }
}

INLINE void sweep_tile(const lathe_conv_sweep *job, int64_t row, int64_t at, int rows,
                       int vectors) {
    lanes sums[SWEEP_ROWS][SWEEP_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) {
        lanes bias = all(job->bias ? ((const real *)job->bias)[row + r] : 0);
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = bias;
    }
    const real *weight = (const real *)job->packed + row * job->taps;
    const real *in = (const real *)job->in + at;
    for (const int64_t *offset = job->offsets, *end = offset + job->taps; offset < end;
         offset++, weight += rows) {
        lanes x[SWEEP_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) x[v] = fetch(in + *offset + v * STEP);
        UNROLLED for (int r = 0; r < rows; r++) {
            lanes w = all(weight[r]);
            UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
                multiply_add(w, x[v], sums[r][v]);
        }
    }
    int64_t stride = job->out_stride;
    real *out = (real *)job->out + row * stride + at;
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            lanes sum = sums[r][v];
            memcpy(out + r * stride + v * STEP, &sum, sizeof sum);
        }
    }
}

INLINE void sweep_strip(const lathe_conv_sweep *job, int64_t at, int vectors) {
    int64_t row = 0;
    for (; job->rows - row >= SWEEP_ROWS; row += SWEEP_ROWS)
        sweep_tile(job, row, at, SWEEP_ROWS, vectors);
    UNROLLED for (int rows = SWEEP_ROWS / 2; rows; rows /= 2) {
        if (job->rows - row >= rows) {
            sweep_tile(job, row, at, rows, vectors);
            row += rows;
        }
    }
}

KERNEL void sweep(const lathe_conv_sweep *job) {
    enum { STRIP = SWEEP_VECTORS * STEP };
    int64_t at = 0;
    for (; job->length - at >= STRIP; at += STRIP)
        sweep_strip(job, at, SWEEP_VECTORS);
    for (; at < job->length; at += STEP)
        sweep_strip(job, at, 1);
}

INLINE real line_total(const real *line) {
    typedef real quarter __attribute__((vector_size(LATHE_CONV_LINE / 4)));
    quarter q[4];
    memcpy(q, line, sizeof q);
    quarter sum = (q[0] + q[1]) + (q[2] + q[3]);
    return LINE == 8 ? sum[0] + sum[1] : (sum[0] + sum[LINE / 8]) + (sum[1] + sum[LINE / 4 - 1]);
}

/* A sum has a cache line of partial sums, which narrow vectors fill in several passes. */
INLINE void match_tile(const lathe_conv_match *job, int64_t row, int64_t tap, int64_t start,
                       int64_t stop, int taps) {
    _Alignas(LATHE_CONV_LINE) real lines[MATCH_ROWS][MATCH_TAPS][LINE];
    const real *y[MATCH_ROWS], *x[MATCH_TAPS];
    UNROLLED for (int r = 0; r < MATCH_ROWS; r++) y[r] =
        (const real *)job->y + (row + r < job->rows ? row + r : row) * job->y_stride;
    UNROLLED for (int t = 0; t < taps; t++) x[t] = (const real *)job->x + job->offsets[tap + t];
    for (int part = 0; part < LINE; part += STEP) {
        lanes sums[MATCH_TAPS][MATCH_ROWS], seen[MATCH_TAPS];
        UNROLLED for (int t = 0; t < taps; t++) {
            UNROLLED for (int r = 0; r < MATCH_ROWS; r++) sums[t][r] = all(0);
        }
        for (int64_t at = start + part; at < stop; at += LINE) {
            UNROLLED for (int t = 0; t < taps; t++) seen[t] = fetch(x[t] + at);
            UNROLLED for (int r = 0; r < MATCH_ROWS; r++) {
                lanes other = fetch(y[r] + at);
                UNROLLED for (int t = 0; t < taps; t++) sums[t][r] =
                    multiply_add(other, seen[t], sums[t][r]);
            }
        }
        UNROLLED for (int t = 0; t < taps; t++) {
            UNROLLED for (int r = 0; r < MATCH_ROWS; r++) {
                lanes sum = sums[t][r];
                memcpy(lines[r][t] + part, &sum, sizeof sum);
            }
        }
    }
    for (int r = 0; r < MATCH_ROWS && row + r < job->rows; r++) {
        real *out = (real *)job->out + (row + r) * job->taps + tap;
        UNROLLED for (int t = 0; t < taps; t++) out[t] += line_total(lines[r][t]);
    }
}

KERNEL void match(const lathe_conv_match *job) {
    for (int64_t start = 0; start < job->length; start += MATCH_LENGTH) {
        int64_t stop = job->length - start < MATCH_LENGTH ? job->length : start + MATCH_LENGTH;
        for (int64_t row = 0; row < job->rows; row += MATCH_ROWS) {
            int64_t tap = 0;
            for (; job->taps - tap >= MATCH_TAPS; tap += MATCH_TAPS)
                match_tile(job, row, tap, start, stop, MATCH_TAPS);
            for (; MATCH_TAPS > 3 && job->taps - tap >= 3; tap += 3)
                match_tile(job, row, tap, start, stop, 3);
            for (; tap < job->taps; tap++)
                match_tile(job, row, tap, start, stop, 1);
        }
    }
}

/* Rows are short, so they move in pieces of a fixed size, of which the last may overlap. A piece of
 * 0 bytes means number by number. `two` promises that two pieces cover a row. */
INLINE void copy_in_pieces(const lathe_conv_copy *given, size_t bytes, bool two) {
    const lathe_conv_copy job = *given;
    int64_t piece = (int64_t)(bytes / sizeof(real)), last = job.width - piece;
    for (int64_t plane = 0; plane < job.planes; plane++) {
        const real *source = (const real *)job.from + plane * job.from_strides[0];
        real *target = (real *)job.to + plane * job.to_strides[0];
        for (int64_t row = job.height; row > 0;
             row--, source += job.from_strides[1], target += job.to_strides[1]) {
            for (int64_t at = 0; !bytes && at < job.width; at++)
                target[at * job.to_strides[2]] = source[at * job.from_strides[2]];
            if (!bytes)
                continue;
            memcpy(target, source, bytes);
            for (int64_t at = piece; !two && at < last; at += piece)
                memcpy(target + at, source + at, bytes);
            memcpy(target + last, source + last, bytes);
        }
    }
}

KERNEL void copy(const lathe_conv_copy *job) {
    bool plain = job->from_strides[2] == 1 && job->to_strides[2] == 1;
    size_t bytes = plain ? (size_t)job->width * sizeof(real) : 0;
    if (bytes > 128)
        copy_in_pieces(job, 64, false);
    else if (bytes > 64)
        copy_in_pieces(job, 64, true);
    else if (bytes > 32)
        copy_in_pieces(job, 32, true);
    else if (bytes >= 16)
        copy_in_pieces(job, 16, true);
    else
        copy_in_pieces(job, 0, false);
}

#endif
