#include "tensor/blas.h"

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

static bool has_own_product(void) {
    return lathe_vector_bits() > 128;
}

static void multiply(const lathe_product *p) {
#ifdef __x86_64__
    if (has_own_product() && p->k > 0) {
        bool wide = lathe_vector_bits() == 512;
        if (p->dtype == LATHE_F32)
            (wide ? lathe_product_avx512_f32 : lathe_product_avx2_f32)(p);
        else
            (wide ? lathe_product_avx512_f64 : lathe_product_avx2_f64)(p);
        return;
    }
#endif
    multiply_by_library(p);
}

typedef struct {
    const lathe_product *whole;
    int64_t height, width;
} tiling;

static int64_t pieces(int64_t length, int64_t piece) {
    return (length + piece - 1) / piece;
}

static int64_t tile_count(const tiling *tiles) {
    return pieces(tiles->whole->m, tiles->height) * pieces(tiles->whole->n, tiles->width);
}

/* The library's bits depend on the tiles, so for it they must not depend on the threads. Rows of
 * weights are cut first, which are n going forwards and m for their gradient: each thread then
 * keeps the same weights in its cache. */
static tiling choose_tiles(const lathe_product *p) {
    tiling tiles = {p, p->m, p->n};
    int64_t threads = has_own_product() ? lathe_thread_count() : 2;
    while (true) {
        int64_t count = tile_count(&tiles);
        int64_t shortest = count < threads      ? EDGE_MULTIPLE
                           : count < MANY_TILES ? SHORTEST_EDGE
                                                : LONG_EDGE;
        int64_t *edge = tiles.height >= tiles.width ? &tiles.height : &tiles.width;
        int64_t *weights = p->transpose_a ? &tiles.height : &tiles.width;
        if (count < threads && *weights >= SHORTEST_EDGE && 4 * *weights >= *edge)
            edge = weights;
        double work = (double)tiles.height * (double)tiles.width * (double)p->k;
        if (work < (count < threads ? WORTH_SHARING : TILE_WORK) || *edge < 2 * shortest)
            return tiles;
        *edge = pieces(pieces(*edge, 2), EDGE_MULTIPLE) * EDGE_MULTIPLE;
    }
}

static void multiply_tile(void *context, int64_t index) {
    const tiling *tiles = context;
    lathe_product p = *tiles->whole;
    if (p.cancel && atomic_load_explicit(p.cancel, memory_order_relaxed))
        return;
    int64_t across = pieces(p.n, tiles->width), size = (int64_t)lathe_dtype_size(p.dtype);
    int64_t row = index / across * tiles->height, column = index % across * tiles->width;
    p.m = p.m - row < tiles->height ? p.m - row : tiles->height;
    p.n = p.n - column < tiles->width ? p.n - column : tiles->width;
    p.a = (const char *)p.a + size * row * (p.transpose_a ? 1 : p.a_stride);
    p.b = (const char *)p.b + size * column * (p.transpose_b ? p.b_stride : 1);
    p.c = (char *)p.c + size * (row * p.c_stride + column);
    multiply(&p);
}

void lathe_gemm(const lathe_product *product) {
    if (product->m < 1 || product->n < 1)
        return;
    if ((double)product->m * (double)product->n * (double)product->k < WORTH_SHARING) {
        multiply(product);
        return;
    }
    tiling tiles = choose_tiles(product);
    lathe_parallel(tile_count(&tiles), multiply_tile, &tiles);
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
