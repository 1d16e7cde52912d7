/* InfoE: how much of each source a linear classifier reads from the latents. */
#include "methods/tripod/scores.h"

#include "numeric/lbfgs.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

enum { ITERATIONS = 100 };

/* A softmax regression. Each row has one entry for each latent and one for the intercept: a 1 in
 * the column of its value if discrete, else its standardised value in the latent's column. */
typedef struct {
    int64_t rows, entries, columns, class_count;
    int64_t *column;
    double *value; /* both [rows, entries] */
    const int64_t *classes;
    double *weight;             /* [class_count] of a row; over all rows they sum to 1 */
    double *logits, *log_sums;  /* [rows, class_count] and [rows] */
    double *shares, plain_loss; /* at the last point that was tried */
} regression;

static void standardise(regression *r, int64_t entry, const double *z) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < r->rows; i++)
        mean += (z[i] - z[0]) / (double)r->rows;
    for (int64_t i = 0; i < r->rows; i++)
        variance += pow(z[i] - z[0] - mean, 2) / (double)r->rows;
    for (int64_t i = 0; i < r->rows; i++)
        r->value[i * r->entries + entry] = variance > 0 ? (z[i] - z[0] - mean) / sqrt(variance) : 0;
}

static bool lay_out(lathe_context *context, const lathe_tripod_sample *sample, regression *r) {
    *r = (regression){.rows = sample->rows, .entries = sample->latents + 1};
    r->column = lathe_scratch(context, r->rows * r->entries, sizeof *r->column);
    r->value = lathe_tripod_zeros(context, r->rows * r->entries);
    for (int64_t j = 0; j < r->entries && lathe_ok(context); j++) {
        const double *z = sample->z + j * r->rows;
        int64_t width = 1, *numbers = NULL;
        if (j < sample->latents && sample->discrete)
            numbers = lathe_tripod_number_values(context, z, r->rows, &width);
        for (int64_t i = 0; i < r->rows; i++) {
            r->column[i * r->entries + j] = r->columns + (numbers ? numbers[i] : 0);
            r->value[i * r->entries + j] = 1;
        }
        if (j < sample->latents && !sample->discrete)
            standardise(r, j, z);
        r->columns += width;
    }
    return lathe_ok(context);
}

/* w and its gradient are [columns, class_count]. */
static double balanced_loss(void *problem, const double *w, double *gradient) {
    regression *r = problem;
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t k = r->class_count;
    f64->fill(r->rows * k, 0, r->logits);
    f64->fill(r->columns * k, 0, gradient);
    for (int64_t i = 0; i < r->rows; i++)
        for (int64_t e = i * r->entries; e < (i + 1) * r->entries; e++)
            f64->axpy(k, r->value[e], w + r->column[e] * k, r->logits + i * k);
    f64->softmax(r->rows, k, r->logits, r->shares, r->log_sums);
    double total = r->plain_loss = 0;
    for (int64_t i = 0; i < r->rows; i++) {
        int64_t truth = i * k + r->classes[i];
        double loss = r->log_sums[i] - r->logits[truth], weight = r->weight[r->classes[i]];
        total += weight * loss;
        r->plain_loss += loss / (double)r->rows;
        r->shares[truth] -= 1;
        for (int64_t e = i * r->entries; e < (i + 1) * r->entries; e++)
            f64->axpy(k, weight * r->value[e], r->shares + i * k, gradient + r->column[e] * k);
    }
    return total;
}

static double explicitness(lathe_context *context, regression *r) {
    r->weight = lathe_tripod_class_sizes(context, r->classes, r->rows, &r->class_count);
    int64_t size = r->columns * r->class_count;
    r->logits = lathe_tripod_zeros(context, r->rows * r->class_count);
    r->shares = lathe_tripod_zeros(context, r->rows * r->class_count);
    r->log_sums = lathe_tripod_zeros(context, r->rows);
    double *w = lathe_tripod_zeros(context, 2 * size), present = 0;
    if (!w)
        return NAN;
    for (int64_t k = 0; k < r->class_count; k++)
        present += r->weight[k] > 0;
    for (int64_t k = 0; k < r->class_count; k++)
        r->weight[k] = r->weight[k] > 0 ? 1 / (present * r->weight[k]) : 0;
    lathe_lbfgs problem = {.f = balanced_loss,
                           .context = r,
                           .size = size,
                           .iterations = ITERATIONS,
                           .gradient_tolerance = 1e-4,
                           .cancel = context->cancel};
    lathe_descent descent;
    if (present < 2 || !lathe_lbfgs_minimise(&problem, w, &descent, &context->error))
        return 0;
    balanced_loss(r, w, w + size);
    return 1 - r->plain_loss / log(present);
}

bool lathe_tripod_score_infoe(lathe_context *context, const lathe_tripod_sample *sample,
                              lathe_tripod_scores *scores) {
    lathe_arena_mark outer = lathe_scope_open(context);
    regression r;
    scores->infoe = 0;
    lay_out(context, sample, &r);
    for (int64_t i = 0; i < sample->sources && lathe_ok(context); i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        r.classes = sample->classes + i * sample->rows;
        scores->infoe += explicitness(context, &r) / (double)sample->sources;
        lathe_scope_close(context, scope);
    }
    lathe_scope_close(context, outer);
    return lathe_ok(context);
}
