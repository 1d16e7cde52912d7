#include "tensor/stored_product.h"

#include "base/pool.h"
#include "base/text.h"
#include "tensor/half.h"
#include "tensor/kernels.h"

#include <pthread.h>

/* A panel of op(B) is up to DEPTH x PANEL floats. A task takes up to BAND rows and SPAN columns of
 * C, so that the part of A which it reads for every panel stays in the second-level cache.
 * DEPTH also bounds a running sum: at twice this, a ViT's rounding error is four times as large. */
enum { PANEL = 64, DEPTH = 96, BAND = 516, SPAN = 192, FEW_ROWS = 2 };
static const double WORTH_SHARING = 0x1p21; /* multiply-adds */

/* C (+)= A panel, where A[r][p] is a[r * a_row + p * a_step]. */
typedef struct {
    int64_t rows, columns, depth;
    const float *a, *panel;
    float *c;
    int64_t a_row, a_step, c_stride;
    bool add;
} block;

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

#define TARGET
#define NAMED(name) name##_portable
#define LANES 4
#define ROWS 3
#define VECTORS 4
#define FMA(a, b, c) ((a) * (b) + (c))
#include "tensor/stored_product_template.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define NAMED(name) name##_avx2
#define LANES 8
#define ROWS 6
#define VECTORS 2
#define FMA _mm256_fmadd_ps
#include "tensor/stored_product_template.h"

#define TARGET __attribute__((target("avx512f")))
#define NAMED(name) name##_avx512
#define LANES 16
#define ROWS 6
#define VECTORS 4
#define FMA _mm512_fmadd_ps
#include "tensor/stored_product_template.h"
#endif

static void (*multiply)(const block *at) = multiply_portable;

static void choose(void) {
#ifdef __x86_64__
    if (!lathe_same(lathe_kernel_path(), "avx2"))
        return;
    bool wide = __builtin_cpu_supports("avx512f") && !lathe_same(getenv("LATHE_KERNELS"), "avx2");
    multiply = wide ? multiply_avx512 : multiply_avx2;
#endif
}

static const char *b_at(const lathe_stored_product *p, int64_t row, int64_t column) {
    return (const char *)p->b + (size_t)(row * p->b_stride + column) * lathe_dtype_size(p->b_dtype);
}

/* Four columns of a panel from four rows. */
static void turn(float rows[4][DEPTH], int64_t depth, float *panel) {
    for (int64_t p = 0; p < depth; p += 4) {
        lanes_portable x[4], y[4];
        for (int i = 0; i < 4; i++)
            x[i] = *(const lanes_portable *)&rows[i][p];
        y[0] = __builtin_shufflevector(x[0], x[1], 0, 4, 1, 5);
        y[1] = __builtin_shufflevector(x[0], x[1], 2, 6, 3, 7);
        y[2] = __builtin_shufflevector(x[2], x[3], 0, 4, 1, 5);
        y[3] = __builtin_shufflevector(x[2], x[3], 2, 6, 3, 7);
        lanes_portable *to = (lanes_portable *)(panel + p * PANEL);
        to[0] = __builtin_shufflevector(y[0], y[2], 0, 1, 4, 5);
        to[PANEL / 4] = __builtin_shufflevector(y[0], y[2], 2, 3, 6, 7);
        to[2 * PANEL / 4] = __builtin_shufflevector(y[1], y[3], 0, 1, 4, 5);
        to[3 * PANEL / 4] = __builtin_shufflevector(y[1], y[3], 2, 3, 6, 7);
    }
}

/* The panel of op(B) whose corner is (from, column). Columns past B's last are zero. */
static void pack(const lathe_stored_product *p, const block *at, int64_t from, int64_t column,
                 float *panel) {
    if (at->columns < PANEL)
        memset(panel, 0, (size_t)at->depth * PANEL * sizeof *panel);
    if (!p->transpose_b) {
        for (int64_t i = 0; i < at->depth; i++)
            lathe_floats_load(p->b_dtype, at->columns, b_at(p, from + i, column),
                              panel + i * PANEL);
        return;
    }
    float rows[4][DEPTH];
    for (int64_t j = 0; j < at->columns; j += 4) {
        if (j + 4 > at->columns || at->depth % 4)
            memset(rows, 0, sizeof rows);
        for (int64_t i = 0; i < least(4, at->columns - j); i++)
            lathe_floats_load(p->b_dtype, at->depth, b_at(p, column + j + i, from), rows[i]);
        turn(rows, at->depth, panel + j);
    }
}

static void by_panels(const lathe_stored_product *p, int64_t row, int64_t first, int64_t stop) {
    _Alignas(64) float panel[DEPTH * PANEL];
    block at = {.rows = least(BAND, p->m - row), .panel = panel, .c_stride = p->c_stride};
    at.a_row = p->transpose_a ? 1 : p->a_stride;
    at.a_step = p->transpose_a ? p->a_stride : 1;
    for (int64_t from = 0; from < p->k; from += DEPTH)
        for (int64_t column = first; column < stop; column += PANEL) {
            at.depth = least(DEPTH, p->k - from);
            at.columns = least(PANEL, stop - column);
            at.a = p->a + row * at.a_row + from * at.a_step;
            at.c = p->c + row * p->c_stride + column;
            at.add = p->add || from > 0;
            pack(p, &at, from, column, panel);
            multiply(&at);
        }
}

/* With a row or two, as in generation, turning B would cost more than the product. */
static void by_dots(const lathe_stored_product *p, int64_t first, int64_t stop) {
    enum { RUN = 2048 };
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    float wide[RUN];
    for (int64_t column = first; column < stop; column++)
        for (int64_t from = 0; from < p->k; from += RUN) {
            int64_t count = least(RUN, p->k - from);
            lathe_floats_load(p->b_dtype, count, b_at(p, column, from), wide);
            for (int64_t row = 0; row < p->m; row++) {
                float *c = p->c + row * p->c_stride + column;
                float dot = (float)f32->dot(count, p->a + row * p->a_stride + from, wide);
                *c = p->add || from > 0 ? *c + dot : dot;
            }
        }
}

static void work(void *product, int64_t index) {
    const lathe_stored_product *p = product;
    if (p->cancel && atomic_load_explicit(p->cancel, memory_order_relaxed))
        return;
    int64_t across = (p->n + SPAN - 1) / SPAN;
    int64_t first = index % across * SPAN, stop = least(first + SPAN, p->n);
    if (p->m <= FEW_ROWS && p->transpose_b && !p->transpose_a)
        by_dots(p, first, stop);
    else
        by_panels(p, index / across * BAND, first, stop);
}

void lathe_stored_gemm(const lathe_stored_product *product) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    lathe_stored_product p = *product;
    int64_t tasks = ((p.n + SPAN - 1) / SPAN) * ((p.m + BAND - 1) / BAND);
    if ((double)(p.m + 8) * (double)p.n * (double)p.k >= WORTH_SHARING)
        lathe_parallel(tasks, work, &p);
    else
        for (int64_t i = 0; i < tasks; i++)
            work(&p, i);
}
