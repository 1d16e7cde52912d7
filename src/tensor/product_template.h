/* The product of product.h. A file defines PRODUCT as its name, and the macros that kernels_lanes.h
 * asks for, then includes this.
 *
 * A tile of C stays in registers while a strip of A meets a panel of B. The panel stays in the
 * nearest caches for a block of A, and the block in the second cache for all panels. */
#ifndef LATHE_TENSOR_PRODUCT_TEMPLATE_H
#define LATHE_TENSOR_PRODUCT_TEMPLATE_H

#include "base/least.h"
#include "tensor/product.h"
#include "tensor/transpose_lanes.h"

#include <stdlib.h>

enum {
    MOST_VECTORS = VECTOR_BYTES / 16,
    MOST_ROWS = 8,
    MOST_DEPTH = 256,
    DEPTH_MULTIPLE = 16,
    BLOCK_ROWS = (512 << 10) / (MOST_DEPTH * sizeof(real)),
    FAR_BYTES = 2048,
    MANY_PANELS = 8,
    FEW_ROWS = 32, /* up to which copying a panel costs more than it saves */
};

typedef struct {
    const real *a, *b;
    real *c;
    int64_t a_row, a_step, b_step, c_row; /* distances: between rows, and between steps of k */
    int64_t rows, depth;
    int64_t last; /* how many lanes of the last vector lie in C */
    real alpha, beta;
} panel;

/* The length of the next piece, when what is left is cut evenly into pieces of at most `most`. */
static int64_t even_piece(int64_t left, int64_t most) {
    return left <= most ? left : lathe_pieces(left, lathe_pieces(left, most));
}

INLINE void tile(const panel *p, int64_t row, int rows, int vectors) {
    const real *a = p->a + row * p->a_row, *b = p->b;
    const int64_t a_row = p->a_row, a_step = p->a_step, b_step = p->b_step, c_row = p->c_row;
    real *c = p->c + row * c_row;
    lanes sums[MOST_ROWS][MOST_VECTORS], right[MOST_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = all(0);
            __builtin_prefetch(c + r * c_row + v * WIDTH, 1);
        }
    }
    for (int64_t left = p->depth; left > 0; left--, a += a_step, b += b_step) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            right[v] = load(b, v * WIDTH, WIDTH);
        }
        UNROLLED for (int r = 0; r < rows; r++) {
            lanes factor = all(a[r * a_row]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[r][v] = multiply_add(factor, right[v], sums[r][v]);
            }
        }
    }
    const lanes alpha = all(p->alpha), beta = all(p->beta);
    const int64_t last = p->last;
    const bool keep = p->beta != 0;
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            int64_t at = r * c_row + v * WIDTH, inside = v < vectors - 1 ? WIDTH : last;
            lanes sum = sums[r][v] * alpha;
            store(c, at, inside, keep ? multiply_add(beta, load(c, at, inside), sum) : sum);
        }
    }
}

INLINE void tiles(const panel *p, int most_rows, int vectors) {
    int64_t row = 0;
    for (; row + most_rows <= p->rows; row += most_rows)
        tile(p, row, most_rows, vectors);
    if (row + 4 <= p->rows)
        tile(p, row, 4, vectors), row += 4;
    if (row + 2 <= p->rows)
        tile(p, row, 2, vectors), row += 2;
    if (row < p->rows)
        tile(p, row, 1, vectors);
}

#define PANEL_OF(vectors, most_rows)                                                               \
    KERNEL void panel_of_##vectors(const panel *p) {                                               \
        tiles(p, most_rows, vectors);                                                              \
    }
PANEL_OF(1, 8)
#ifdef KERNEL_AVX512
PANEL_OF(2, 8)
PANEL_OF(3, 8)
PANEL_OF(4, 6)
static void (*const PANELS[])(const panel *) = {panel_of_1, panel_of_2, panel_of_3, panel_of_4};
#else
PANEL_OF(2, 6)
static void (*const PANELS[])(const panel *) = {panel_of_1, panel_of_2};
#endif

/* Fills one vector of each row of a panel from `columns` stored rows of B, at most WIDTH. The
 * panel has room for a multiple of WIDTH rows. */
KERNEL void pack_transposed(const real *b, int64_t stride, int64_t columns, int64_t depth,
                            lanes *to, int64_t vectors) {
    for (int64_t step = 0; step < depth; step += WIDTH) {
        lanes square[WIDTH];
        const real *from = b + step;
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            square[i] = load(from, 0, depth - step);
            from += i + 1 < columns ? stride : 0;
        }
        transpose(square);
        UNROLLED for (int i = 0; i < WIDTH; i++, to += vectors) {
            *to = square[i];
        }
    }
}

KERNEL void pack(const panel *p, lanes *to, int64_t vectors) {
    const real *from = p->b;
    for (int64_t step = 0; step < p->depth; step++, from += p->b_step)
        for (int64_t v = 0; v < vectors; v++)
            *to++ = load(from, v * WIDTH, v < vectors - 1 ? WIDTH : p->last);
}

/* `block` describes some rows and steps of the product, with the whole width of B and C. */
KERNEL void multiply_block(const lathe_product *product, const panel *block) {
    lanes packed[MOST_DEPTH * MOST_VECTORS];
    for (int64_t column = 0, vectors; column < product->n; column += vectors * WIDTH) {
        int64_t left = product->n - column;
        vectors = even_piece(lathe_pieces(left, WIDTH), MOST_VECTORS);
        panel p = *block;
        p.last = left - (vectors - 1) * WIDTH;
        p.b += column * (product->transpose_b ? product->b_stride : 1);
        p.c += column;
        if (product->transpose_b || p.rows > FEW_ROWS || p.last < WIDTH) {
            for (int64_t v = 0; product->transpose_b && v < vectors; v++)
                pack_transposed(p.b + v * WIDTH * product->b_stride, product->b_stride,
                                left - v * WIDTH, p.depth, packed + v, vectors);
            if (!product->transpose_b)
                pack(&p, packed, vectors);
            p.b = (const real *)packed;
            p.b_step = vectors * WIDTH;
        }
        PANELS[vectors - 1](&p);
    }
}

/* The steps of a transposed A lie a stored row apart. If that is far, and many panels will read it,
 * it pays to set the block upright first. */
static bool wants_upright(const lathe_product *product) {
    return product->transpose_a && product->a_stride * sizeof(real) >= FAR_BYTES &&
           product->n >= MANY_PANELS * MOST_VECTORS * WIDTH;
}

static panel upright(panel block, lanes *room) {
    int64_t vectors =
        lathe_pieces(block.depth, WIDTH) | 1; /* odd, so that rows use different cache sets */
    for (int64_t step = 0; step < block.depth; step += WIDTH)
        pack_transposed(block.a + step * block.a_step, block.a_step, block.depth - step, block.rows,
                        room + step / WIDTH, vectors);
    block.a = (const real *)room;
    block.a_row = vectors * WIDTH;
    block.a_step = 1;
    return block;
}

void PRODUCT(const lathe_product *product) {
    enum { ROOM = BLOCK_ROWS * (MOST_DEPTH + WIDTH) * sizeof(real) };
    lanes *room = wants_upright(product) ? aligned_alloc(sizeof *room, ROOM) : NULL;
    panel block = {.a_row = product->transpose_a ? 1 : product->a_stride,
                   .a_step = product->transpose_a ? product->a_stride : 1,
                   .b_step = product->transpose_b ? 1 : product->b_stride,
                   .c_row = product->c_stride,
                   .alpha = (real)product->alpha};
    for (int64_t row = 0; row < product->m; row += block.rows) {
        block.rows = even_piece(product->m - row, BLOCK_ROWS);
        block.c = (real *)product->c + row * block.c_row;
        for (int64_t step = 0; step < product->k; step += block.depth) {
            int64_t left = product->k - step;
            block.depth = DEPTH_MULTIPLE * even_piece(lathe_pieces(left, DEPTH_MULTIPLE),
                                                      MOST_DEPTH / DEPTH_MULTIPLE);
            block.depth = block.depth < left ? block.depth : left;
            block.a = (const real *)product->a + row * block.a_row + step * block.a_step;
            block.b = (const real *)product->b + step * block.b_step;
            block.beta = step ? 1 : (real)product->beta;
            panel ready = room ? upright(block, room) : block;
            multiply_block(product, &ready);
        }
    }
    free(room);
}

#endif
