/* Matrix products on whichever kernel this processor gets, and how OpenBLAS is loaded. */
#include "base/memory.h"
#include "numeric/openblas.h"
#include "support/kernel_paths.h"
#include "tensor/product.h"

#include <math.h>
#include <unistd.h>

static double get(lathe_dtype dtype, const void *data, int64_t at) {
    return dtype == LATHE_F32 ? ((const float *)data)[at] : ((const double *)data)[at];
}

static void put(lathe_dtype dtype, void *data, int64_t at, double value) {
    if (dtype == LATHE_F32)
        ((float *)data)[at] = (float)value;
    else
        ((double *)data)[at] = value;
}

/* A matrix that starts `offset` numbers into its block and ends with it. Gaps hold NaN. */
static char *matrix(lathe_dtype dtype, int64_t rows, int64_t columns, int64_t stride,
                    int64_t offset, uint32_t seed) {
    int64_t count = rows ? (rows - 1) * stride + columns : 0;
    char *block = lathe_alloc((size_t)(offset + count), lathe_dtype_size(dtype));
    for (int64_t at = 0, column = 0; at < count;
         at++, column = (column + 1) * (column + 1 < stride)) {
        seed = seed * 1664525 + 1013904223;
        put(dtype, block, offset + at, column < columns && seed ? seed * 0x1p-31 - 1 : NAN);
    }
    return block;
}

static double by_plain_loops(const lathe_product *p, int64_t i, int64_t j, double before) {
    double sum = 0;
    for (int64_t l = 0; l < p->k; l++)
        sum += get(p->dtype, p->a, p->transpose_a ? l * p->a_stride + i : i * p->a_stride + l) *
               get(p->dtype, p->b, p->transpose_b ? j * p->b_stride + l : l * p->b_stride + j);
    return p->alpha * sum + (p->beta != 0 ? p->beta * before : 0);
}

/* Returns the block of C. */
static char *checked_product(lathe_product p, int64_t gap, int64_t offset) {
    int64_t size = (int64_t)lathe_dtype_size(p.dtype);
    int64_t a_columns = p.transpose_a ? p.m : p.k, b_columns = p.transpose_b ? p.k : p.n;
    p.a_stride = a_columns + 3 * gap, p.b_stride = b_columns + gap, p.c_stride = p.n + 2 * gap;
    char *a = matrix(p.dtype, p.transpose_a ? p.k : p.m, a_columns, p.a_stride, offset, 1);
    char *b = matrix(p.dtype, p.transpose_b ? p.n : p.k, b_columns, p.b_stride, offset, 2);
    char *c = matrix(p.dtype, p.m, p.n, p.c_stride, offset, 3);
    char *before = matrix(p.dtype, p.m, p.n, p.c_stride, 0, 3);
    p.a = a + offset * size, p.b = b + offset * size, p.c = c + offset * size;
    int64_t count = (p.m - 1) * p.c_stride + p.n;
    for (int64_t at = 0; p.beta == 0 && at < count; at++)
        put(p.dtype, p.c, at, NAN);
    lathe_gemm(&p);
    double tolerance = (p.dtype == LATHE_F32 ? 0x1p-21 : 0x1p-50) * (double)(p.k + 1);
    for (int64_t at = count - 1; !offset && at >= 0; at -= count > 2000 ? 53 : 1) {
        int64_t i = at / p.c_stride, j = at % p.c_stride;
        if (j < p.n)
            assert_near(get(p.dtype, p.c, at), by_plain_loops(&p, i, j, get(p.dtype, before, at)),
                        tolerance);
        else
            assert_true(isnan(get(p.dtype, p.c, at)));
    }
    free(a);
    free(b);
    free(before);
    return c;
}

/* The bits of `variant` choose the transposes, the dtype, beta and the gaps between rows. */
static void check_product(int64_t m, int64_t n, int64_t k, unsigned variant) {
    lathe_product p = {.dtype = variant & 4 ? LATHE_F32 : LATHE_F64,
                       .transpose_a = variant & 1,
                       .transpose_b = variant & 2,
                       .m = m,
                       .n = n,
                       .k = k,
                       .alpha = variant & 16 ? 1 : -2,
                       .beta = variant & 8 ? 0 : 0.5};
    int64_t gap = !(variant & 16), offset = 1 + variant % 7;
    size_t size = lathe_dtype_size(p.dtype);
    char *first = checked_product(p, gap, 0), *moved = checked_product(p, gap, offset);
    assert_memory_equal(first, moved + offset * size, ((m - 1) * (n + 2 * gap) + n) * size);
    free(first);
    free(moved);
}

TEST(small_products_match_plain_loops_wherever_they_lie) {
    static const int64_t edges[] = {1, 2, 3, 5, 8, 13, 16, 17, 33, 70},
                         depths[] = {0, 1, 7, 32, 45};
    unsigned variant = 0;
    for (size_t i = 0; i < LATHE_COUNT(edges); i++)
        for (size_t j = 0; j < LATHE_COUNT(edges); j++)
            for (size_t k = 0; k < 8 * LATHE_COUNT(depths); k++)
                check_product(edges[i], edges[j], depths[k / 8], variant++ + 8 * (unsigned)i);
}

TEST(large_products_match_plain_loops_wherever_they_lie) {
    static const int64_t sizes[][3] = {
        {70, 301, 250}, {530, 1100, 45}, {129, 10, 1100}, {7, 900, 801}};
    for (unsigned i = 0; i < 8 * LATHE_COUNT(sizes); i++)
        check_product(sizes[i / 8][0], sizes[i / 8][1], sizes[i / 8][2], i + 8 * (i % 3));
}

TEST(thin_and_deep_products_match_plain_loops_wherever_they_lie) {
    static const int64_t sizes[][3] = {{1, 1, 300},   {1, 37, 64},   {37, 1, 131}, {3, 4, 200},
                                       {1, 700, 190}, {700, 1, 190}, {70, 700, 9}};
    for (unsigned i = 0; i < 32 * LATHE_COUNT(sizes); i++)
        check_product(sizes[i / 32][0], sizes[i / 32][1], sizes[i / 32][2], i % 32);
}

TEST(a_bias_reaches_every_tile) {
    enum { M = 70, N = 300, K = 200, STRIDE = N + 5 };
    EACH_FLOAT(dtype) {
        char *a = matrix(dtype, M, K, K, 0, 1), *b = matrix(dtype, N, K, K, 0, 2);
        char *c = matrix(dtype, M, N, STRIDE, 0, 3), *bias = matrix(dtype, 1, N, N, 0, 4);
        lathe_product p = {dtype, false, true, M, N, K, 1, 0, a, b, c, K, K, STRIDE, NULL};
        lathe_gemm_biased(&p, bias);
        for (int64_t i = 0; i < M; i += 23)
            for (int64_t j = 0; j < N; j++)
                assert_near(get(dtype, c, i * STRIDE + j),
                            by_plain_loops(&p, i, j, 0) + get(dtype, bias, j), 1e-4);
        free(a);
        free(b);
        free(c);
        free(bias);
    }
}

TEST(loading_names_the_kernel_and_leaves_the_environment_alone) {
    char **before = environ;
    bool chosen = getenv("OPENBLAS_CORETYPE"), limited = getenv("OPENBLAS_NUM_THREADS");
    assert_true(lathe_openblas_load(NULL));
    assert_ptr_equal(environ, before);
    assert_true(chosen == !!getenv("OPENBLAS_CORETYPE"));
    assert_true(limited == !!getenv("OPENBLAS_NUM_THREADS"));
    assert_contains(lathe_openblas_loaded().version, "OpenBLAS 0.");
    if (strstr(lathe_openblas()->config(), "DYNAMIC_ARCH"))
        assert_string_equal(lathe_openblas_loaded().kernel, lathe_openblas_expected().kernel);
}

#ifdef __x86_64__
TEST(both_instruction_sets_and_any_tiles_give_the_same_bits) {
    enum { M = 150, N = 203, K = 601 };
    for (unsigned variant = 0; variant < 8 && lathe_vector_bits() > 128; variant++) {
        lathe_dtype dtype = variant & 4 ? LATHE_F32 : LATHE_F64;
        char *a = matrix(dtype, K, K, K, 0, 1), *b = matrix(dtype, K, K, K, 0, 2);
        char *c = matrix(dtype, M, N, N, 0, 3), *whole = matrix(dtype, M, N, N, 0, 3);
        lathe_product p = {dtype, variant & 1, variant & 2, M, N, K, 0.3, 0.7,
                           a,     b,           c,           K, K, N, NULL};
        lathe_gemm(&p);
        p.c = whole;
        (dtype == LATHE_F32 ? lathe_product_avx2_f32 : lathe_product_avx2_f64)(&p);
        assert_memory_equal(c, whole, lathe_dtype_size(dtype) * M * N);
        free(a);
        free(b);
        free(c);
        free(whole);
    }
}
#endif

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_names_the_kernel_and_leaves_the_environment_alone),
        cmocka_unit_test(small_products_match_plain_loops_wherever_they_lie),
        cmocka_unit_test(large_products_match_plain_loops_wherever_they_lie),
        cmocka_unit_test(thin_and_deep_products_match_plain_loops_wherever_they_lie),
        cmocka_unit_test(a_bias_reaches_every_tile),
#ifdef __x86_64__
        cmocka_unit_test(both_instruction_sets_and_any_tiles_give_the_same_bits),
#endif
    };
    (void)count;
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
