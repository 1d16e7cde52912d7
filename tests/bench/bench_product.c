/* Usage: bench_product PRODUCT... Each is like f32,NT,128,256,784: the dtype, whether A and B are
 * transposed, then m, n and k. Multiplies by Lathe and by OpenBLAS in turns, and prints the least
 * seconds of each, and how far apart their results are beside the largest number. */
#include "base/clock.h"
#include "bench/sample_file.h"
#include "numeric/openblas.h"
#include "tensor/blas.h"
#include "tensor/ops.h"

#include <math.h>

enum { TURNS = 5 };
static const double TURN_SECONDS = 0.002;

static void by_openblas(const lathe_product *p) {
    enum CBLAS_TRANSPOSE a = p->transpose_a ? CblasTrans : CblasNoTrans;
    enum CBLAS_TRANSPOSE b = p->transpose_b ? CblasTrans : CblasNoTrans;
    if (p->dtype == LATHE_F32)
        lathe_openblas()->sgemm(CblasRowMajor, a, b, p->m, p->n, p->k, 1, p->a, p->a_stride, p->b,
                                p->b_stride, 0, p->c, p->c_stride);
    else
        lathe_openblas()->dgemm(CblasRowMajor, a, b, p->m, p->n, p->k, 1, p->a, p->a_stride, p->b,
                                p->b_stride, 0, p->c, p->c_stride);
}

static double turn_seconds(void (*multiply)(const lathe_product *), const lathe_product *p) {
    double start = lathe_clock(), took = 0;
    int64_t done = 0;
    for (; took < TURN_SECONDS; done = 2 * done + 1, took = lathe_clock() - start)
        for (int64_t i = 0; i <= done; i++)
            multiply(p);
    return took / (double)done;
}

static double difference(const lathe_tensor *ours, const lathe_tensor *theirs) {
    double apart = 0, largest = 0;
    for (int64_t i = 0; i < ours->count; i++) {
        double gap = fabs(lathe_tensor_at(ours, i) - lathe_tensor_at(theirs, i));
        apart = isnan(gap) ? INFINITY : fmax(apart, gap);
        largest = fmax(largest, fabs(lathe_tensor_at(theirs, i)));
    }
    return apart / largest;
}

static void compare(lathe_context *context, const char *text, lathe_json *row) {
    char *end;
    lathe_product p = {text[1] == '3' ? LATHE_F32 : LATHE_F64, text[4] == 'T', text[5] == 'T',
                       .m = strtol(text + 7, &end, 10), .alpha = 1};
    p.n = p.c_stride = strtol(end + 1, &end, 10);
    p.k = strtol(end + 1, NULL, 10);
    p.a_stride = p.transpose_a ? p.m : p.k;
    p.b_stride = p.transpose_b ? p.k : p.n;
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    p.a = lathe_tensor_normal(context, p.dtype, LATHE_SHAPE(p.m, p.k), &rng, 1)->data;
    p.b = lathe_tensor_normal(context, p.dtype, LATHE_SHAPE(p.k, p.n), &rng, 1)->data;
    lathe_tensor *results[2];
    for (int i = 0; i < 2; i++)
        results[i] = lathe_tensor_full(context, p.dtype, LATHE_SHAPE(p.m, p.n), NAN);
    double least[2] = {INFINITY, INFINITY};
    for (int turn = 0; turn < 2 * TURNS && lathe_ok(context); turn++) {
        p.c = results[turn % 2]->data;
        least[turn % 2] =
            fmin(least[turn % 2], turn_seconds(turn % 2 ? by_openblas : lathe_gemm, &p));
    }
    lathe_json_set_number(row, "lathe", least[0]);
    lathe_json_set_number(row, "openblas", least[1]);
    lathe_json_set_number(row, "difference", difference(results[0], results[1]));
}

int main(int count, char **arguments) {
    lathe_context context = {0};
    lathe_json *report = lathe_json_object();
    lathe_json_set_text(report, "kernel", lathe_openblas_loaded().kernel);
    for (int i = 1; i < count && lathe_openblas_load(&context.error); i++) {
        lathe_arena_mark scope = lathe_scope_open(&context);
        compare(&context, arguments[i], lathe_json_set(report, arguments[i], lathe_json_object()));
        lathe_scope_close(&context, scope);
    }
    return finish(&context, report);
}
