/* Products of the sizes that go to the matrix unit, where there is one. */
#include "base/memory.h"
#include "support/check.h"
#include "support/property.h"
#include "tensor/half.h"
#include "tensor/stored_product.h"

#include <float.h>

enum { GAP = 3 }; /* numbers between rows, which are NaN */

static float *some_matrix(lathe_rng *rng, int64_t rows, int64_t columns) {
    float *x = lathe_alloc((size_t)(rows * (columns + GAP)), sizeof *x);
    for (int64_t i = 0; i < rows * (columns + GAP); i++)
        x[i] = i % (columns + GAP) < columns ? (float)some_number(rng, -1, 1) : NAN;
    return x;
}

typedef struct {
    lathe_stored_product p;
    float *a, *b, *before, *bias; /* b holds what was stored */
    char *stored;
} example;

static example some_example(lathe_rng *rng, int64_t m, int64_t n, int64_t k) {
    bool turned = some_integer(rng, 0, 1);
    int64_t base = some_integer(rng, 0, 2), rows = turned ? n : k, columns = turned ? k : n;
    int64_t count = rows * (columns + GAP);
    lathe_dtype dtype = some_integer(rng, 0, 1) ? LATHE_BF16 : LATHE_F32;
    example e = {.stored = lathe_alloc((size_t)count + 1, sizeof(float))};
    e.a = some_matrix(rng, m, k);
    e.b = some_matrix(rng, rows, columns);
    e.before = some_matrix(rng, m, n);
    e.bias = some_matrix(rng, 1, n);
    lathe_floats_store(dtype, count, e.b, e.stored + 1);
    lathe_floats_load(dtype, count, e.stored + 1, e.b);
    float *c = lathe_duplicate(e.before, (size_t)(m * (n + GAP)), sizeof *c);
    e.p = (lathe_stored_product){m,
                                 n,
                                 k,
                                 e.a,
                                 e.stored + 1,
                                 c,
                                 k + GAP,
                                 columns + GAP,
                                 n + GAP,
                                 dtype,
                                 .transpose_b = turned,
                                 .add = base == 1,
                                 .bias = base == 2 ? e.bias : NULL};
    return e;
}

/* Nothing is added to the product. */
static example bare_example(lathe_rng *rng, int64_t m, int64_t n, int64_t k) {
    example e = some_example(rng, m, n, k);
    e.p.add = false;
    e.p.bias = NULL;
    return e;
}

static void free_example(example *e) {
    void *blocks[] = {e->a, e->b, e->before, e->bias, e->stored, e->p.c};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
}

static double b_at(const example *e, int64_t step, int64_t column) {
    return e->b[e->p.transpose_b ? column * e->p.b_stride + step : step * e->p.b_stride + column];
}

TEST(large_products_are_as_close_as_floats_allow) {
    FOR_EACH_SEED (rng, 12) {
        int64_t sizes[] = {some_integer(&rng, 48, 80), some_integer(&rng, 128, 170),
                           some_integer(&rng, 128, 200)};
        sizes[some_integer(&rng, 0, 2)] += some_integer(&rng, 0, 1100);
        example e = some_example(&rng, sizes[0], sizes[1], sizes[2]);
        const lathe_stored_product *p = &e.p;
        lathe_stored_gemm(p);
        for (int64_t i = 0; i < p->m; i++) {
            for (int64_t j = 0; j < p->n; j++) {
                double want = p->add ? e.before[i * p->c_stride + j] : p->bias ? e.bias[j] : 0;
                for (int64_t l = 0; l < p->k; l++)
                    want += e.a[i * p->a_stride + l] * b_at(&e, l, j);
                assert_near(p->c[i * p->c_stride + j], want, 6 * FLT_EPSILON * sqrt((double)p->k));
            }
            assert_true(isnan(p->c[i * p->c_stride + p->n]));
        }
        free_example(&e);
    }
}

/* So no part of either operand is lost. */
TEST(a_sum_of_one_term_is_off_by_its_last_bit_at_most) {
    FOR_EACH_SEED (rng, 8) {
        example e = bare_example(&rng, 131, 130, 131);
        for (int64_t i = 0; i < e.p.m; i++)
            for (int64_t l = 0; l < e.p.k; l++)
                e.a[i * e.p.a_stride + l] *= l == i ? (float)some_scale(&rng, 1e-15, 1e15) : 0;
        lathe_stored_gemm(&e.p);
        for (int64_t i = 0; i < e.p.m; i++)
            for (int64_t j = 0; j < e.p.n; j++) {
                double want = e.a[i * e.p.a_stride + i] * b_at(&e, i, j);
                assert_near(e.p.c[i * e.p.c_stride + j], want, 1.5 * FLT_EPSILON * fabs(want));
            }
        free_example(&e);
    }
}

/* Threads cut C in other places, as this does. */
TEST(bits_do_not_depend_on_where_an_element_lies) {
    FOR_EACH_SEED (rng, 4) {
        example e = bare_example(&rng, 400, 200, 250);
        lathe_stored_gemm(&e.p);
        lathe_stored_product part = e.p;
        int64_t row = some_integer(&rng, 1, 350), column = some_integer(&rng, 1, 70);
        part.m -= row;
        part.n -= column;
        part.a += row * part.a_stride;
        part.b = e.stored + 1 +
                 column * (part.transpose_b ? part.b_stride : 1) *
                     (int64_t)lathe_dtype_size(part.b_dtype);
        part.c = e.before;
        lathe_stored_gemm(&part);
        for (int64_t i = 0; i < part.m; i++)
            assert_memory_equal(part.c + i * part.c_stride,
                                e.p.c + (row + i) * part.c_stride + column,
                                (size_t)part.n * sizeof(float));
        free_example(&e);
    }
}

TEST(what_is_not_finite_spoils_its_own_row_alone) {
    FOR_EACH_SEED (rng, 4) {
        example e = some_example(&rng, 50, 130, 130);
        e.a[7 * e.p.a_stride + 129] = NAN;
        e.a[40 * e.p.a_stride] = INFINITY;
        lathe_stored_gemm(&e.p);
        for (int64_t i = 0; i < e.p.m; i++)
            for (int64_t j = 0; j < e.p.n; j++)
                assert_int_equal(!isfinite(e.p.c[i * e.p.c_stride + j]), i == 7 || i == 40);
        free_example(&e);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_products_are_as_close_as_floats_allow),
        cmocka_unit_test(a_sum_of_one_term_is_off_by_its_last_bit_at_most),
        cmocka_unit_test(bits_do_not_depend_on_where_an_element_lies),
        cmocka_unit_test(what_is_not_finite_spoils_its_own_row_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
