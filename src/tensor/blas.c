#include "tensor/blas.h"

#include "base/least.h"
#include "base/pool.h"
#include "numeric/openblas.h"
#include "tensor/kernels.h"
#include "tensor/product.h"

/* In multiply-adds. Below the first, waking a worker costs more than it saves. Every tile packs
 * its operands afresh, so once each thread has one, tiles are cut again only above the second. */
static const double WORTH_SHARING = 0x1p21, TILE_WORK = 0x1p26;
/* Tile edges are multiples of the first. After that they stay above the second, and large
 * products keep longer edges while that still makes many tiles. */
enum { EDGE_MULTIPLE = 16, SHORTEST_EDGE = 128, LONG_EDGE = 512, MANY_TILES = 16 };
/* The least k at which a thin product repays a call of the library. */
enum { DEEP = 64 };

/* BLAS refuses a stride of 0, which an operand without columns has. */
static int stride(int64_t given) {
    return given > 0 ? (int)given : 1;
}

static void multiply_by_library(const lathe_product *p) {
    enum CBLAS_TRANSPOSE a = p->transpose_a ? CblasTrans : CblasNoTrans;
    enum CBLAS_TRANSPOSE b = p->transpose_b ? CblasTrans : CblasNoTrans;
    if (p->dtype == LATHE_F32)
        lathe_openblas()->sgemm(CblasRowMajor, a, b, p->m, p->n, p->k, p->alpha, p->a,
                                stride(p->a_stride), p->b, stride(p->b_stride), p->beta, p->c,
                                stride(p->c_stride));
    else
        lathe_openblas()->dgemm(CblasRowMajor, a, b, p->m, p->n, p->k, p->alpha, p->a,
                                stride(p->a_stride), p->b, stride(p->b_stride), p->beta, p->c,
                                stride(p->c_stride));
}

/* One row or one column of C. It is cleared here, as some releases multiply a NaN in it by 0. */
static void multiply_vector(const lathe_product *p) {
    bool column = p->n == 1, turned = column ? p->transpose_a : !p->transpose_b;
    int64_t length = column ? p->m : p->n;
    const void *matrix = column ? p->a : p->b, *x = column ? p->b : p->a;
    int apart = stride(column ? p->a_stride : p->b_stride),
        y_step = column ? stride(p->c_stride) : 1;
    int x_step = column ? (p->transpose_b ? 1 : stride(p->b_stride))
                        : (p->transpose_a ? stride(p->a_stride) : 1);
    int rows = (int)(turned ? p->k : length), columns = (int)(turned ? length : p->k);
    enum CBLAS_TRANSPOSE way = turned ? CblasTrans : CblasNoTrans;
    double beta = p->beta != 0 ? p->beta : 1;
    if (p->dtype == LATHE_F32) {
        for (int64_t i = 0; p->beta == 0 && i < length; i++)
            ((float *)p->c)[i * y_step] = 0;
        lathe_openblas()->sgemv(CblasRowMajor, way, rows, columns, p->alpha, matrix, apart, x,
                                x_step, beta, p->c, y_step);
    } else {
        for (int64_t i = 0; p->beta == 0 && i < length; i++)
            ((double *)p->c)[i * y_step] = 0;
        lathe_openblas()->dgemv(CblasRowMajor, way, rows, columns, p->alpha, matrix, apart, x,
                                x_step, beta, p->c, y_step);
    }
}

static double number_at(const lathe_product *p, const void *data, int64_t at) {
    return p->dtype == LATHE_F32 ? ((const float *)data)[at] : ((const double *)data)[at];
}

/* For a script on a machine that has neither AVX2 nor OpenBLAS. */
static void multiply_plainly(const lathe_product *p) {
    for (int64_t i = 0; i < p->m; i++)
        for (int64_t j = 0, at = i * p->c_stride; j < p->n; j++, at++) {
            double sum = 0;
            for (int64_t l = 0; l < p->k; l++)
                sum +=
                    number_at(p, p->a, p->transpose_a ? l * p->a_stride + i : i * p->a_stride + l) *
                    number_at(p, p->b, p->transpose_b ? j * p->b_stride + l : l * p->b_stride + j);
            sum = p->alpha * sum + (p->beta != 0 ? p->beta * number_at(p, p->c, at) : 0);
            if (p->dtype == LATHE_F32)
                ((float *)p->c)[at] = (float)sum;
            else
                ((double *)p->c)[at] = sum;
        }
}

static void multiply_by_own(const lathe_product *p) {
#ifdef __x86_64__
    bool wide = lathe_vector_bits() == 512;
    if (p->dtype == LATHE_F32)
        (wide ? lathe_product_avx512_f32 : lathe_product_avx2_f32)(p);
    else
        (wide ? lathe_product_avx512_f64 : lathe_product_avx2_f64)(p);
#else
    multiply_by_library(p);
#endif
}

typedef void multiplier(const lathe_product *product);

/* OpenBLAS's kernels for AVX-512 have a way without copies for small products, which beats the own
 * kernel where that cannot fill its vectors or has few rows to repay the copy of a transposed B. */
static bool is_small_and_thin(const lathe_product *p) {
    return (double)p->m * (double)p->n * (double)p->k <= 1e6 && p->k >= DEEP &&
           ((p->m <= 6 && p->transpose_b && !p->transpose_a) || (p->m <= 4 && p->n <= 4));
}

/* `make bench BENCH=product` measures the choice. It never depends on the threads. */
static multiplier *choose_multiplier(const lathe_product *p) {
    if ((p->m == 1 || p->n == 1) && p->k >= DEEP && lathe_openblas())
        return multiply_vector;
    if (lathe_vector_bits() == 128 || p->k < 1)
        return lathe_openblas() ? multiply_by_library : multiply_plainly;
    if (is_small_and_thin(p) && lathe_openblas_has_avx512())
        return multiply_by_library;
    return multiply_by_own;
}

typedef struct {
    const lathe_product *whole;
    multiplier *multiply;
    int64_t height, width;
    const void *bias;
} tiling;

typedef struct {
    int64_t row, column, height, width;
} tile;

static int64_t tile_count(const tiling *tiles) {
    return lathe_pieces(tiles->whole->m, tiles->height) *
           lathe_pieces(tiles->whole->n, tiles->width);
}

static tile tile_at(const tiling *tiles, int64_t index) {
    int64_t across = lathe_pieces(tiles->whole->n, tiles->width);
    int64_t row = index / across * tiles->height, column = index % across * tiles->width;
    return (tile){row, column, lathe_least(tiles->height, tiles->whole->m - row),
                  lathe_least(tiles->width, tiles->whole->n - column)};
}

static double work_of(int64_t m, int64_t n, int64_t k) {
    return (double)m * (double)n * (double)k;
}

/* The edge to cut between threads, so that little passes from one core's cache to another's. Rows
 * of weights are n going forwards and m for their gradient: cut there, each thread keeps its
 * weights, but needs all of A, and C crosses over and back for the next elementwise op. */
static int64_t *edge_to_share(tiling *tiles, int64_t *longer) {
    const lathe_product *p = tiles->whole;
    int64_t *weights = p->transpose_a ? &tiles->height : &tiles->width;
    if (!p->transpose_a && tiles->height >= 2 * EDGE_MULTIPLE &&
        (double)tiles->height * (double)(p->k + 2 * tiles->width) >= work_of(1, tiles->width, p->k))
        return &tiles->height;
    return *weights >= SHORTEST_EDGE && 4 * *weights >= *longer ? weights : longer;
}

/* The library's bits depend on the tiles, so for it they must not depend on the threads. */
static void cut(tiling *tiles) {
    const lathe_product *p = tiles->whole;
    int64_t threads = tiles->multiply == multiply_by_own ? lathe_thread_count() : 2;
    while (true) {
        int64_t count = tile_count(tiles);
        int64_t shortest = count < threads      ? EDGE_MULTIPLE
                           : count < MANY_TILES ? SHORTEST_EDGE
                                                : LONG_EDGE;
        int64_t *edge = tiles->height >= tiles->width ? &tiles->height : &tiles->width;
        if (count < threads)
            edge = edge_to_share(tiles, edge);
        double work = work_of(tiles->height, tiles->width, p->k);
        if (work < (count < threads ? WORTH_SHARING : TILE_WORK) || *edge < 2 * shortest)
            return;
        *edge = lathe_pieces(lathe_pieces(*edge, 2), EDGE_MULTIPLE) * EDGE_MULTIPLE;
    }
}

static void add_bias(const lathe_product *p, const void *bias) {
    const lathe_kernels *kernels = lathe_kernels_of(p->dtype);
    int64_t together = p->c_stride == p->n ? p->m : 1, size = (int64_t)lathe_dtype_size(p->dtype);
    for (int64_t row = 0; row < p->m; row += together)
        kernels->add_to_rows(together, p->n, bias, (char *)p->c + size * row * p->c_stride);
}

static void multiply_tile(void *context, int64_t index) {
    const tiling *tiles = context;
    lathe_product p = *tiles->whole;
    if (p.cancel && atomic_load_explicit(p.cancel, memory_order_relaxed))
        return;
    int64_t size = (int64_t)lathe_dtype_size(p.dtype);
    tile at = tile_at(tiles, index);
    p.m = at.height;
    p.n = at.width;
    p.a = (const char *)p.a + size * at.row * (p.transpose_a ? 1 : p.a_stride);
    p.b = (const char *)p.b + size * at.column * (p.transpose_b ? p.b_stride : 1);
    p.c = (char *)p.c + size * (at.row * p.c_stride + at.column);
    tiles->multiply(&p);
    if (tiles->bias)
        add_bias(&p, (const char *)tiles->bias + size * at.column);
}

/* The first cut also sends operands and results from core to core, which some 90 microseconds of
 * work repay. That time holds half as much in doubles, and half again without AVX-512. A vector's
 * product waits for memory. */
static bool is_worth_sharing(const lathe_product *p) {
    int per_cycle = (p->dtype == LATHE_F64 ? 1 : 2) * (lathe_vector_bits() == 512 ? 2 : 1);
    double times = p->m == 1 || p->n == 1 ? 1 : per_cycle;
    return work_of(p->m, p->n, p->k) >= times * WORTH_SHARING;
}

void lathe_gemm_biased(const lathe_product *product, const void *bias) {
    if (product->m < 1 || product->n < 1)
        return;
    tiling tiles = {product, choose_multiplier(product), product->m, product->n, bias};
    if (is_worth_sharing(product)) {
        cut(&tiles);
        lathe_parallel(tile_count(&tiles), multiply_tile, &tiles);
        return;
    }
    tiles.multiply(product);
    if (bias)
        add_bias(product, bias);
}

void lathe_gemm(const lathe_product *product) {
    lathe_gemm_biased(product, NULL);
}

void lathe_sgemm(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, float alpha,
                 const float *a, int64_t a_stride, const float *b, int64_t b_stride, float beta,
                 float *c, int64_t c_stride) {
    lathe_gemm(&(lathe_product){LATHE_F32, transpose_a, transpose_b, m, n, k, alpha, beta, a, b, c,
                                a_stride, b_stride, c_stride, NULL});
}

void lathe_dgemm(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, double alpha,
                 const double *a, int64_t a_stride, const double *b, int64_t b_stride, double beta,
                 double *c, int64_t c_stride) {
    lathe_gemm(&(lathe_product){LATHE_F64, transpose_a, transpose_b, m, n, k, alpha, beta, a, b, c,
                                a_stride, b_stride, c_stride, NULL});
}
