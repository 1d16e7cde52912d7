/* The product of kernels.h, for whichever `lanes` the including file has defined. A tile of c stays
 * in registers: TILE_ROWS rows of TILE_VECTORS vectors. */
#ifndef LATHE_METHODS_PROTOGATE_PRODUCT_TEMPLATE_H
#define LATHE_METHODS_PROTOGATE_PRODUCT_TEMPLATE_H

#include "methods/protogate/kernels.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name to declare
#define UNROLLED(i, count) _Pragma("GCC unroll 8") for (int i = 0; (i) < (count); (i)++)

enum { TILE_ROWS = 6, TILE_VECTORS = WIDTH == 16 ? 4 : 2 };
typedef float loose_lanes __attribute__((vector_size(sizeof(lanes)), aligned(4), may_alias));

INLINE void tile(const lathe_protogate_product *p, int64_t row, int64_t column, int rows,
                 int vectors) {
    const float *a = p->a + row * p->a_down, *b = p->b + column;
    float *c = p->c + row * p->n + column;
    lanes sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED(i, rows) {
        UNROLLED(j, vectors) {
            sums[i][j] = p->add ? (lanes)((loose_lanes *)(c + i * p->n))[j] : all(0);
        }
    }
    for (int64_t left = p->k; left > 0; left--, a += p->a_across, b += p->n) {
        UNROLLED(i, rows) {
            lanes factor = all(a[i * p->a_down]);
            UNROLLED(j, vectors) {
                sums[i][j] = multiply_add(factor, ((const loose_lanes *)b)[j], sums[i][j]);
            }
        }
    }
    UNROLLED(i, rows) {
        UNROLLED(j, vectors) {
            ((loose_lanes *)(c + i * p->n))[j] = sums[i][j];
        }
    }
}

INLINE void strip(const lathe_protogate_product *p, int64_t column, int vectors) {
    int64_t row = 0;
    for (; row + TILE_ROWS <= p->m; row += TILE_ROWS)
        tile(p, row, column, TILE_ROWS, vectors);
    for (; row + 2 <= p->m; row += 2)
        tile(p, row, column, 2, vectors);
    if (row < p->m)
        tile(p, row, column, 1, vectors);
}

KERNEL void product(const lathe_protogate_product *given) {
    const lathe_protogate_product p = *given;
    int64_t column = 0;
    for (; column + TILE_VECTORS * WIDTH <= p.n; column += TILE_VECTORS * WIDTH)
        strip(&p, column, TILE_VECTORS);
    for (; column + 2 * WIDTH <= p.n; column += 2 * WIDTH)
        strip(&p, column, 2);
    if (column < p.n)
        strip(&p, column, 1);
}

#endif
