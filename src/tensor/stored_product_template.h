/* The inner loops of stored_product.c, which includes this once for each instruction set after
 * defining TARGET, NAMED(name), LANES (floats in a vector), ROWS, VECTORS and FMA(a, b, c). A tile
 * of ROWS x VECTORS vectors of C stays in registers. */

typedef float NAMED(lanes) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

TARGET static inline __attribute__((always_inline)) void
NAMED(tile)(int rows, int64_t depth, const float *a, int64_t a_row, int64_t a_step,
            const float *panel, float *c, int64_t c_stride, bool add) {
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
            NAMED(lanes) *to = (NAMED(lanes) *)(c + r * c_stride) + v;
            if (add)
                sums[r][v] += *to;
            *to = sums[r][v];
        }
}

/* A strip of C that is narrower than a tile goes through a whole one on the stack. */
TARGET static void NAMED(strip)(const block *at, int64_t row, int rows, int64_t column) {
    enum { ACROSS = LANES * VECTORS };
    int64_t columns = least(ACROSS, at->columns - column);
    const float *a = at->a + row * at->a_row, *panel = at->panel + column;
    float *c = at->c + row * at->c_stride + column, spare[ROWS * ACROSS];
    bool whole = columns == ACROSS, add = whole && at->add;
    float *to = whole ? c : spare;
    int64_t stride = whole ? at->c_stride : ACROSS;
    if (rows == ROWS)
        NAMED(tile)(ROWS, at->depth, a, at->a_row, at->a_step, panel, to, stride, add);
    else if (rows == 2)
        NAMED(tile)(2, at->depth, a, at->a_row, at->a_step, panel, to, stride, add);
    else
        NAMED(tile)(1, at->depth, a, at->a_row, at->a_step, panel, to, stride, add);
    for (int r = 0; !whole && r < rows; r++, c += at->c_stride)
        for (int64_t j = 0; j < columns; j++)
            c[j] = at->add ? c[j] + spare[r * ACROSS + j] : spare[r * ACROSS + j];
}

TARGET static void NAMED(multiply)(const block *at) {
    for (int64_t row = 0; row < at->rows;) {
        int rows = at->rows - row >= ROWS ? ROWS : (int)least(2, at->rows - row);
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
