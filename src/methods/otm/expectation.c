/* MissDAG's E step (Gao and others, 2022). Weights W and a noise variance s^2 give the precision
 * K = (I - W)(I - W)' / s^2. Given a row's observed cells o, its gaps m are Gaussian with
 * covariance K_mm^-1 and mean mu_m - K_mm^-1 K_mo (x_o - mu_o). */
#include "methods/otm/fill.h"

#include "numeric/linalg.h"
#include "tensor/blas.h"

#include <math.h>

lathe_otm_expectation *lathe_otm_expectation_new(lathe_context *context, lathe_otm_sample sample) {
    int64_t d = sample.width, chunk = 1 + (int64_t)(2e8 / pow((double)d + 30, 3));
    lathe_otm_expectation *made = lathe_otm_zeros(context, 1, sizeof *made);
    const lathe_otm_filler *means =
        lathe_otm_filler_new(context, LATHE_OTM_BY_MEAN, sample, 0, NULL);
    double *block = lathe_otm_numbers(context, 2 * d * d + d);
    if (!made || !means || !block)
        return NULL;
    *made = (lathe_otm_expectation){context,
                                    sample,
                                    .steps = (sample.rows + chunk - 1) / chunk,
                                    .chunk = chunk,
                                    .precision = block,
                                    .moment = block + d * d,
                                    .mean = block + 2 * d * d,
                                    .filled = means->filled};
    for (int64_t j = 0; j < d; j++)
        made->moment[j * d + j] = means->deviation[j] * means->deviation[j];
    return made;
}

void lathe_otm_expectation_assume(lathe_otm_expectation *e, const double *weights) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t d = e->sample.width;
    lathe_arena_mark mark = lathe_arena_here(&e->context->arena);
    double *rest = lathe_otm_numbers(e->context, d * d);
    if (!rest)
        return;
    lathe_set_identity(d, rest);
    f64->axpy(d * d, -1, weights, rest);
    lathe_dgemm(false, true, d, d, d, 1, rest, d, rest, d, 0, e->precision, d);
    double variance = fmax(f64->dot(d * d, e->precision, e->moment) / (double)d, 1e-100);
    for (int64_t j = 0; j < d; j++) /* weights with a cycle may leave it singular */
        e->precision[j * d + j] *= 1 + 1e-9;
    f64->scale(d * d, 1 / variance, e->precision, e->precision);
    lathe_arena_release(&e->context->arena, mark);
}

void lathe_otm_expectation_centre(lathe_otm_expectation *e) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    f64->column_sums(e->sample.rows, e->sample.width, e->filled, e->mean);
    f64->scale(e->sample.width, 1 / (double)e->sample.rows, e->mean, e->mean);
}

/* Fills one row, and adds the covariance of its gaps to `moment`. */
static void expect_row(lathe_otm_expectation *e, int64_t row, int64_t *gaps, double *work) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t d = e->sample.width, count = 0;
    const double *x = e->sample.x + row * d;
    double *offset = work, *pull = work + d, *block = work + 2 * d;
    for (int64_t j = 0; j < d; j++) {
        offset[j] = isnan(x[j]) ? 0 : x[j] - e->mean[j];
        if (isnan(x[j]))
            gaps[count++] = j;
    }
    for (int64_t a = 0; a < count; a++) {
        pull[a] = f64->dot(d, e->precision + gaps[a] * d, offset);
        for (int64_t b = 0; b < count; b++)
            block[a * count + b] = e->precision[gaps[a] * d + gaps[b]];
    }
    if (!lathe_cholesky(count, block))
        return;
    lathe_cholesky_invert(count, block);
    for (int64_t a = 0; a < count; a++) {
        e->filled[row * d + gaps[a]] = e->mean[gaps[a]] - f64->dot(count, block + a * count, pull);
        for (int64_t b = 0; b < count; b++)
            e->moment[gaps[a] * d + gaps[b]] += block[a * count + b];
    }
}

void lathe_otm_expectation_step(lathe_otm_expectation *e, int64_t step) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t rows = e->sample.rows, d = e->sample.width, first = step * e->chunk;
    int64_t count = rows - first < e->chunk ? rows - first : e->chunk;
    lathe_arena_mark mark = lathe_arena_here(&e->context->arena);
    int64_t *gaps = lathe_otm_zeros(e->context, d, sizeof *gaps);
    double *work = lathe_otm_numbers(e->context, (d + 2) * d), share = 1 / (double)rows;
    if (!gaps || !work)
        return;
    if (step == 0)
        f64->fill(d * d, 0, e->moment);
    for (int64_t row = first; row < first + count; row++)
        expect_row(e, row, gaps, work);
    const double *part = e->filled + first * d;
    lathe_dgemm(true, false, d, d, count, 1, part, d, part, d, 1, e->moment, d);
    if (step == e->steps - 1) {
        f64->column_sums(rows, d, e->filled, work);
        lathe_dgemm(true, false, d, d, 1, -share * share, work, d, work, d, share, e->moment, d);
    }
    lathe_arena_release(&e->context->arena, mark);
}
