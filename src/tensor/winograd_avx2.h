/* The transforms of winograd.c. Each works along `count` channels, a multiple of 8, in aligned
 * memory. The 16 points of a tile are `apart` floats from each other. */
#ifndef LATHE_TENSOR_WINOGRAD_AVX2_H
#define LATHE_TENSOR_WINOGRAD_AVX2_H

#include "tensor/transpose_avx2.h"

#include <stdbool.h>

#define AVX2 static __attribute__((target("avx2")))
#define EACH(i, count) _Pragma("GCC unroll 16") for (int64_t i = 0; (i) < (count); (i)++)
#define AT(pointer) (*(__m256 *)(pointer))

/* to[j][i] = from[i][j]. The last blocks overlap their neighbours. The inner loop follows the rows
 * of `from`, or those of `to` if `by_columns`. */
AVX2 void transpose(int64_t rows, int64_t columns, const float *from, int64_t from_stride,
                    float *to, int64_t to_stride, bool by_columns) {
    if (rows < 8 || columns < 8) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                to[j * to_stride + i] = from[i * from_stride + j];
        return;
    }
    for (int64_t outer = 0; outer < (by_columns ? columns : rows); outer += 8)
        for (int64_t inner = 0; inner < (by_columns ? rows : columns); inner += 8) {
            int64_t i = by_columns ? inner : outer, j = by_columns ? outer : inner;
            i = i < rows - 8 ? i : rows - 8;
            j = j < columns - 8 ? j : columns - 8;
            __m256 x[8];
            lathe_load_columns(from + i * from_stride + j, 4 * from_stride, x);
            EACH(k, 8) _mm256_storeu_ps(to + (j + k) * to_stride + i, x[k]);
        }
}

/* B^T d B */
AVX2 void patch_to_points(int64_t count, float *const d[16], float *points, int64_t apart) {
    for (int64_t c = 0; c < count; c += 8) {
        __m256 t[4][4];
        EACH(j, 4) {
            __m256 second = AT(d[4 + j] + c), third = AT(d[8 + j] + c);
            t[0][j] = AT(d[j] + c) - third;
            t[1][j] = second + third;
            t[2][j] = third - second;
            t[3][j] = second - AT(d[12 + j] + c);
        }
        EACH(i, 4) {
            __m256 row[] = {t[i][0] - t[i][2], t[i][1] + t[i][2], t[i][2] - t[i][1],
                            t[i][1] - t[i][3]};
            EACH(j, 4) AT(points + (4 * i + j) * apart + c) = row[j];
        }
    }
}

/* A^T m A + bias */
AVX2 void points_to_tile(int64_t count, const float *points, int64_t apart, const float *bias,
                         float *const y[4]) {
    for (int64_t c = 0; c < count; c += 8) {
        __m256 t[2][4];
        EACH(j, 4) {
            __m256 m[4];
            EACH(i, 4) m[i] = AT(points + (4 * i + j) * apart + c);
            t[0][j] = m[0] + (m[1] + m[2]);
            t[1][j] = (m[1] - m[2]) - m[3];
        }
        EACH(i, 2) {
            AT(y[2 * i] + c) = t[i][0] + (t[i][1] + t[i][2]) + AT(bias + c);
            AT(y[2 * i + 1] + c) = (t[i][1] - t[i][2]) - t[i][3] + AT(bias + c);
        }
    }
}

/* Its adjoint, A y A^T. */
AVX2 void tile_to_points(int64_t count, float *const y[4], float *points, int64_t apart) {
    for (int64_t c = 0; c < count; c += 8) {
        __m256 t[4][2];
        EACH(j, 2) {
            __m256 upper = AT(y[j] + c), lower = AT(y[2 + j] + c);
            t[0][j] = upper;
            t[1][j] = upper + lower;
            t[2][j] = upper - lower;
            t[3][j] = -lower;
        }
        EACH(i, 4) {
            __m256 row[] = {t[i][0], t[i][0] + t[i][1], t[i][0] - t[i][1], -t[i][1]};
            EACH(j, 4) AT(points + (4 * i + j) * apart + c) = row[j];
        }
    }
}

/* G g G^T, where the 9 taps of g are `step` floats from each other. */
AVX2 void kernel_to_points(int64_t count, const float *g, int64_t step, float *points,
                           int64_t apart) {
    for (int64_t c = 0; c < count; c += 8) {
        __m256 t[4][3];
        EACH(j, 3) {
            __m256 middle = AT(g + (3 + j) * step + c);
            t[0][j] = AT(g + j * step + c);
            t[3][j] = AT(g + (6 + j) * step + c);
            t[1][j] = (t[0][j] + t[3][j] + middle) * 0.5f;
            t[2][j] = (t[0][j] + t[3][j] - middle) * 0.5f;
        }
        EACH(i, 4) {
            __m256 ends = t[i][0] + t[i][2];
            __m256 row[] = {t[i][0], (ends + t[i][1]) * 0.5f, (ends - t[i][1]) * 0.5f, t[i][2]};
            EACH(j, 4) AT(points + (4 * i + j) * apart + c) = row[j];
        }
    }
}

/* Its adjoint, G^T u G, as [9, count]. */
AVX2 void points_to_kernel(int64_t count, const float *points, int64_t apart, float *g) {
    for (int64_t c = 0; c < count; c += 8) {
        __m256 t[3][4];
        EACH(j, 4) {
            __m256 u[4];
            EACH(i, 4) u[i] = AT(points + (4 * i + j) * apart + c);
            t[0][j] = u[0] + (u[1] + u[2]) * 0.5f;
            t[1][j] = (u[1] - u[2]) * 0.5f;
            t[2][j] = u[3] + (u[1] + u[2]) * 0.5f;
        }
        EACH(i, 3) {
            __m256 mean = (t[i][1] + t[i][2]) * 0.5f;
            __m256 row[] = {t[i][0] + mean, (t[i][1] - t[i][2]) * 0.5f, t[i][3] + mean};
            EACH(j, 3) AT(g + (3 * i + j) * count + c) = row[j];
        }
    }
}

#endif
