#include "tensor/stored_product.h"

#include "base/least.h"
#include "base/pool.h"
#include "base/text.h"
#include "tensor/half.h"
#include "tensor/kernels.h"
#include "tensor/product_amx.h"

#include <pthread.h>

/* A panel of op(B) is up to DEPTH x PANEL floats. A task takes up to BAND rows and SPAN columns of
 * C, so that the part of A which it reads for every panel stays in the second-level cache.
 * DEPTH also bounds a running sum: at twice this, a ViT's rounding error is four times as large. */
enum { PANEL = LATHE_PANEL, DEPTH = 96, BAND = 516, SHORT_BAND = 160, SPAN = 192 };
enum { TILE_ROWS = 6, FEW_ROWS = 2 };
static const double WORTH_SHARING = 0x1p20; /* multiply-adds */

/* The part of B that makes a panel: rows of so many bytes. */
typedef struct {
    const char *start;
    int64_t rows, bytes, stride;
} source;

/* C = A panel + base, where A[r][p] is a[r * a_row + p * a_step]. `base` may be NULL, or C. */
typedef struct {
    int64_t rows, columns, depth;
    const float *a, *panel, *base;
    float *c;
    int64_t a_row, a_step, c_stride, base_stride;
    source next; /* is fetched meanwhile */
} block;

static inline __attribute__((always_inline)) void ask_for(const char *start, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 64)
        __builtin_prefetch(start + at, 0, 2);
    __builtin_prefetch(start + bytes - 1, 0, 2);
}

#define TARGET
#define NAMED(name) name##_portable
#define LANES 4
#define ROWS 3
#define VECTORS 4
#define FMA(a, b, c) ((a) * (b) + (c))
#include "tensor/stored_product_template.h"

#ifdef __x86_64__
#include "tensor/stored_product_avx2.h"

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

#define TARGET __attribute__((target("avx512f")))
#define NAMED(name) name##_half_avx512
#define LANES 16
#define ROWS 6
#define VECTORS 2
#define FMA _mm512_fmadd_ps
#include "tensor/stored_product_template.h"

/* Narrow panels, such as a small head of attention, would leave most of a wide tile idle. */
static void multiply_by_width(const block *at) {
    (at->columns > 32   ? multiply_avx512
     : at->columns > 16 ? multiply_half_avx512
                        : multiply_avx2)(at);
}
#endif

static void (*multiply)(const block *at) = multiply_portable;
static bool has_avx2;

static void choose(void) {
#ifdef __x86_64__
    if (!lathe_same(lathe_kernel_path(), "avx2"))
        return;
    has_avx2 = true;
    bool wide = __builtin_cpu_supports("avx512f") && !lathe_same(getenv("LATHE_KERNELS"), "avx2");
    multiply = wide ? multiply_by_width : multiply_avx2;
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

static int64_t depth_of(const lathe_stored_product *p) {
    return p->short_sums ? DEPTH / 3 : DEPTH;
}

static source source_at(const lathe_stored_product *p, int64_t from, int64_t column) {
    int64_t depth = lathe_least(depth_of(p), p->k - from),
            columns = lathe_least(PANEL, p->n - column);
    int64_t size = (int64_t)lathe_dtype_size(p->b_dtype);
    return p->transpose_b
               ? (source){b_at(p, column, from), columns, depth * size, p->b_stride * size}
               : (source){b_at(p, from, column), depth, columns * size, p->b_stride * size};
}

/* Packs the first rows of `b`, if there is a fast way, and returns how many. */
static int64_t pack_fast(const lathe_stored_product *p, const block *at, source b, float *panel) {
    int64_t done = 0;
#ifdef __x86_64__
    bool bf16 = p->b_dtype == LATHE_BF16;
    if (!has_avx2 || !(bf16 || p->b_dtype == LATHE_F32))
        return 0;
    if (!p->transpose_b && at->columns == PANEL)
        copy_panel(bf16, b.start, b.stride, done = b.rows, panel);
    for (; p->transpose_b && at->depth % 16 == 0 && done + 8 <= b.rows; done += 8)
        turn_eight(bf16, b.start + done * b.stride, b.stride, at->depth, panel + done);
#else
    (void)p, (void)at, (void)b, (void)panel;
#endif
    return done;
}

/* Columns past B's last are zero. */
static void pack(const lathe_stored_product *p, const block *at, source b, float *panel) {
    if (at->columns < PANEL)
        memset(panel, 0, (size_t)at->depth * PANEL * sizeof *panel);
    int64_t done = pack_fast(p, at, b, panel);
    if (!p->transpose_b) {
        for (int64_t i = done; i < at->depth; i++)
            lathe_floats_load(p->b_dtype, at->columns, b.start + i * b.stride, panel + i * PANEL);
        return;
    }
    float rows[4][DEPTH];
    for (int64_t j = done; j < at->columns; j += 4) {
        if (j + 4 > at->columns || at->depth % 4)
            memset(rows, 0, sizeof rows);
        for (int64_t i = 0; i < lathe_least(4, at->columns - j); i++)
            lathe_floats_load(p->b_dtype, at->depth, b.start + (j + i) * b.stride, rows[i]);
        turn(rows, at->depth, panel + j);
    }
}

/* The panel that follows one in a task, or else the first of the task to its right. */
static source source_after(const lathe_stored_product *p, int64_t from, int64_t column,
                           int64_t first, int64_t stop) {
    if (column + PANEL < stop)
        return source_at(p, from, column + PANEL);
    if (from + depth_of(p) < p->k)
        return source_at(p, from + depth_of(p), first);
    return stop < p->n ? source_at(p, 0, stop) : (source){0};
}

static void by_panels(const lathe_stored_product *p, int64_t row, int64_t rows, int64_t first,
                      int64_t stop) {
    _Alignas(64) float panel[DEPTH * PANEL];
    block at = {.rows = rows, .panel = panel, .c_stride = p->c_stride};
    at.a_row = p->transpose_a ? 1 : p->a_stride;
    at.a_step = p->transpose_a ? p->a_stride : 1;
    at.next = source_at(p, 0, first);
    bool ready = p->b_dtype == LATHE_F32 && !p->transpose_b && p->n == PANEL &&
                 p->b_stride == PANEL && (uintptr_t)p->b % 64 == 0;
    for (int64_t from = 0; from < p->k; from += depth_of(p))
        for (int64_t column = first; column < stop; column += PANEL) {
            at.depth = lathe_least(depth_of(p), p->k - from);
            at.columns = lathe_least(PANEL, stop - column);
            at.a = p->a + row * at.a_row + from * at.a_step;
            at.c = p->c + row * p->c_stride + column;
            bool add = p->add || from > 0;
            at.base = add ? at.c : p->bias ? p->bias + column : NULL;
            at.base_stride = add ? p->c_stride : 0;
            if (ready)
                at.panel = (const float *)at.next.start;
            else
                pack(p, &at, at.next, panel);
            at.next = source_after(p, from, column, first, stop);
            multiply(&at);
        }
}

enum { DOT_RUN = 2048 };

static float dot(lathe_dtype dtype, int64_t count, const float *a, const char *b) {
    float wide[DOT_RUN];
#ifdef __x86_64__
    if (has_avx2 && count % 32 == 0) {
        if (dtype == LATHE_F32 || dtype == LATHE_BF16)
            return dot_avx2(dtype == LATHE_BF16, count, a, b);
        lathe_floats_load(dtype, count, b, wide);
        return dot_avx2(false, count, a, (const char *)wide);
    }
#endif
    lathe_floats_load(dtype, count, b, wide);
    return (float)lathe_kernels_of(LATHE_F32)->dot(count, a, wide);
}

/* With a row or two, as in generation, turning B would cost more than the product. */
static void by_dots(const lathe_stored_product *p, int64_t first, int64_t stop) {
    for (int64_t column = first; column < stop; column++)
        for (int64_t row = 0; row < p->m; row++) {
            float *c = p->c + row * p->c_stride + column;
            float sum = p->add ? *c : p->bias ? p->bias[column] : 0;
            for (int64_t from = 0; from < p->k; from += DOT_RUN)
                sum += dot(p->b_dtype, lathe_least(DOT_RUN, p->k - from),
                           p->a + row * p->a_stride + from, b_at(p, column, from));
            *c = sum;
        }
}

/* C in tasks. No bit depends on this, so it may suit the number of threads. */
typedef struct {
    const lathe_stored_product *product;
    int64_t bands, across;
    int64_t wide; /* the first tasks of a band, which have SPAN columns; the rest have PANEL */
} tiling;

/* Where there are rows enough, each thread has its own, as in the ops before and after this one.
 * Narrow tasks at the end keep the threads level, also when one core is slower than another. */
static tiling choose_tiles(const lathe_stored_product *p, int64_t threads) {
    int64_t bands = lathe_pieces(p->m, BAND), shared = lathe_pieces(bands, threads) * threads;
    bool narrow = lathe_pieces(p->n, PANEL) < 2 * threads;
    bands = p->m >= shared * (narrow ? 4 * TILE_ROWS : SHORT_BAND) ? shared : bands;
    int64_t wide = lathe_pieces(p->n, SPAN);
    if (threads > 1)
        wide = bands % threads == 0 || bands * wide >= 16 * threads ? wide - 1 : 0;
    return (tiling){p, bands, wide + lathe_pieces(p->n - lathe_least(p->n, wide * SPAN), PANEL),
                    wide};
}

static int64_t band_start(const tiling *tiles, int64_t band) {
    int64_t m = tiles->product->m;
    return lathe_least(m, lathe_pieces(m, TILE_ROWS) * band / tiles->bands * TILE_ROWS);
}

static void work(void *given, int64_t index) {
    const tiling *tiles = given;
    const lathe_stored_product *p = tiles->product;
    if (p->cancel && atomic_load_explicit(p->cancel, memory_order_relaxed))
        return;
    int64_t place = index % tiles->across, wide = lathe_least(place, tiles->wide);
    int64_t first = wide * SPAN + (place - wide) * PANEL;
    int64_t stop = lathe_least(first + (place < tiles->wide ? SPAN : PANEL), p->n);
    int64_t band = index / tiles->across, row = band_start(tiles, band);
    if (p->m <= FEW_ROWS && p->transpose_b && !p->transpose_a)
        by_dots(p, first, stop);
    else
        by_panels(p, row, band_start(tiles, band + 1) - row, first, stop);
}

void lathe_stored_gemm(const lathe_stored_product *p) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    if (p->m < 1 || p->n < 1 || lathe_product_by_amx(p))
        return;
    bool shared = !p->alone && (double)(p->m + 16) * (double)p->n * (double)p->k >= WORTH_SHARING;
    tiling tiles = choose_tiles(p, shared ? lathe_thread_count() : 1);
    if (shared)
        lathe_parallel(tiles.bands * tiles.across, work, &tiles);
    else
        for (int64_t i = 0; i < tiles.bands * tiles.across; i++)
            work(&tiles, i);
}
