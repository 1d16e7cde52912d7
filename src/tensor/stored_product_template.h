/* The inner loops of stored_product.c, which includes this once for each instruction set after
 * defining TARGET, NAMED(name), LANES (floats in a vector), ROWS, VECTORS and FMA(a, b, c). A tile
 * of ROWS x VECTORS vectors of C stays in registers. */

typedef float NAMED(lanes) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

TARGET static inline __attribute__((always_inline)) void
NAMED(tile)(int rows, int64_t depth, const float *a, int64_t a_row, int64_t a_step,
            const float *panel, float *c, int64_t c_stride, const float *base,
            int64_t base_stride) {
    NAMED(lanes) sums[ROWS][VECTORS];
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++)
            sums[r][v] = (NAMED(lanes)){0};
    for (int64_t p = 0; p < depth; p++, a += a_step, panel += PANEL) {
#pragma GCC unroll 8
        for (int r = 0; r < rows; r++) {
            NAMED(lanes) left = a[r * a_row] - (NAMED(lanes)){0};
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; v++)
                sums[r][v] = FMA(left, ((const NAMED(lanes) *)panel)[v], sums[r][v]);
        }
    }
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) {
            if (base)
                sums[r][v] += ((const NAMED(lanes) *)(base + r * base_stride))[v];
            ((NAMED(lanes) *)(c + r * c_stride))[v] = sums[r][v];
        }
}

/* A strip of C that is narrower than a tile goes through a whole one on the stack. */
TARGET static void NAMED(strip)(const block *at, int64_t row, int rows, int64_t column) {
    enum { ACROSS = LANES * VECTORS };
    int64_t columns = lathe_least(ACROSS, at->columns - column);
    const float *a = at->a + row * at->a_row, *panel = at->panel + column;
    float *c = at->c + row * at->c_stride + column, spare[ROWS * ACROSS];
    const float *base = at->base ? at->base + row * at->base_stride + column : NULL;
    bool whole = columns == ACROSS;
    float *to = whole ? c : spare;
    int64_t stride = whole ? at->c_stride : ACROSS;
#define TILE(rows)                                                                                 \
    NAMED(tile)                                                                                    \
    (rows, at->depth, a, at->a_row, at->a_step, panel, to, stride, whole ? base : NULL,            \
     at->base_stride)
    if (rows == ROWS)
        TILE(ROWS);
    else if (rows == 2)
        TILE(2);
    else
        TILE(1);
#undef TILE
    for (int r = 0; !whole && r < rows; r++, c += at->c_stride) {
        int64_t j = 0;
        for (; j + LANES <= columns; j += LANES) {
            NAMED(lanes) sum = *(const NAMED(lanes) *)(spare + r * ACROSS + j);
            if (base)
                sum += *(const NAMED(lanes) *)(base + r * at->base_stride + j);
            *(NAMED(lanes) *)(c + j) = sum;
        }
        for (; j < columns; j++)
            c[j] = base ? spare[r * ACROSS + j] + base[r * at->base_stride + j]
                        : spare[r * ACROSS + j];
    }
}

TARGET static void NAMED(multiply)(const block *at) {
    int64_t asked = 0, at_once = lathe_pieces(at->next.rows, lathe_pieces(at->rows, ROWS));
    for (int64_t row = 0; row < at->rows;) {
        int rows = at->rows - row >= ROWS ? ROWS : (int)lathe_least(2, at->rows - row);
        for (int64_t stop = lathe_least(asked + at_once, at->next.rows); asked < stop; asked++)
            ask_for(at->next.start + asked * at->next.stride, at->next.bytes);
        for (int64_t column = 0; column < at->columns; column += LANES * VECTORS)
            NAMED(strip)(at, row, rows, column);
        row += rows;
    }
}

#undef TARGET
#undef NAMED
#undef LANES
#undef ROWS
#undef VECTORS
#undef FMA
