/* Vector kernels on raw memory, one table for floats and one for doubles:
 *
 *     const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
 *     f32->tanh(count, hidden, hidden);
 *     f32->axpy(count, -lr, gradient, weights);
 *
 * The tables use AVX2 and FMA where the processor has them, and portable code elsewhere or when
 * $LATHE_KERNELS is `portable`. The two paths differ in the last bits. Within one, a result
 * depends only on the numbers and their count, never on addresses.
 *
 * Kernels run on the calling thread, which may be any. Memory needs no special alignment. An
 * output may be the same array as an input, but must not overlap one otherwise. NaN goes through.
 */
#ifndef LATHE_TENSOR_KERNELS_H
#define LATHE_TENSOR_KERNELS_H

#include "base/random.h"
#include "tensor/array.h"

typedef void lathe_unary_kernel(int64_t count, const void *x, void *out);
/* A step is 1, or 0 to use one number throughout. */
typedef void lathe_binary_kernel(int64_t count, const void *a, int a_step, const void *b,
                                 int b_step, void *out);
/* From an activation's output y and the gradient there, the gradient at its input. */
typedef void lathe_backward_kernel(int64_t count, const void *y, const void *gradient, void *out);

/* One Adam update. With g = gradient_scale * gradient + coupled_decay * w:
 *     m = beta1 m + (1 - beta1) g,   v = beta2 v + (1 - beta2) g^2,
 *     w = shrink * w - rate * m / (root_scale * sqrt(v) + epsilon). */
typedef struct {
    double gradient_scale, coupled_decay, beta1, beta2, shrink, rate, root_scale, epsilon;
} lathe_adam_update;

typedef struct {
    void (*fill)(int64_t count, double value, void *out);
    void (*scale)(int64_t count, double factor, const void *x, void *out);
    void (*axpy)(int64_t count, double a, const void *x, void *y); /* y += a x */

    /* Short runs are added in the dtype, and their totals in double. */
    double (*sum)(int64_t count, const void *x);
    double (*sum_squares)(int64_t count, const void *x);
    double (*dot)(int64_t count, const void *a, const void *b);

    /* The relative error of these is within 3 machine epsilons. */
    lathe_unary_kernel *expm1, *log1p, *erf, *softplus;
    lathe_unary_kernel *exp, *log, *tanh, *sigmoid, *relu, *sqrt, *abs, *neg, *square, *sign;
    lathe_backward_kernel *tanh_backward, *sigmoid_backward, *relu_backward;
    lathe_binary_kernel *add, *sub, *mul, *div, *minimum, *maximum;
    lathe_binary_kernel *less, *less_equal, *equal, *not_equal; /* 1 or 0 */
    /* a where the condition is not 0, else b. */
    void (*where)(int64_t count, const void *condition, const void *a, int a_step, const void *b,
                  int b_step, void *out);

    /* On a rows x columns matrix without gaps. */
    void (*add_to_rows)(int64_t rows, int64_t columns, const void *row, void *matrix);
    void (*column_sums)(int64_t rows, int64_t columns, const void *matrix, void *out);
    /* Of each row. `log_sums`, unless NULL, gets each row's log(sum(exp(x))). */
    void (*softmax)(int64_t rows, int64_t columns, const void *x, void *out, double *log_sums);

    void (*adam)(int64_t count, const lathe_adam_update *update, const void *gradient, void *m,
                 void *v, void *weights);
    /* One thread's share of lathe_fill_normal. */
    void (*normal)(int64_t count, lathe_rng *rng, double deviation, void *out);
} lathe_kernels;

const lathe_kernels *lathe_kernels_of(lathe_dtype dtype); /* F32 or F64 */
const char *lathe_kernel_path(void);                      /* "avx2" or "portable" */
/* 128 on the portable path, else 256, or 512 where AVX-512 may do the work with the same bits. */
int lathe_vector_bits(void);

/* Fills `out` (F32 or F64) with draws from N(0, deviation^2), and moves `rng` on. Large fills are
 * shared over the pool in fixed chunks. In both dtypes the tails reach past 12 deviations. */
void lathe_fill_normal(lathe_rng *rng, lathe_dtype dtype, int64_t count, double deviation,
                       void *out);

#endif
