#include "methods/otm/fill.h"

#include "learn/forest.h"
#include "learn/ridge.h"
#include "numeric/linalg.h"
#include "numeric/order.h"
#include "numeric/transport.h"

#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 10, BATCH = 30, MOST_TRAINING_ROWS = 10000 };

/* Regression on the other columns. */

/* The other columns of every row, each in units of its present deviation. */
static double *other_columns(const lathe_otm_filler *filler, int64_t column) {
    int64_t rows = filler->sample.rows, d = filler->sample.width;
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double *others = lathe_otm_numbers(filler->context, rows * (d - 1));
    double *sums = lathe_otm_numbers(filler->context, 2 * d);
    if (!others || !sums)
        return NULL;
    double *scales = sums + d;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < d - 1; k++) {
            double value = others[i * (d - 1) + k] = filler->filled[i * d + k + (k >= column)];
            sums[k] += value / (double)rows;
            scales[k] += value * value / (double)rows;
        }
    for (int64_t k = 0; k < d - 1; k++) {
        double variance = scales[k] - sums[k] * sums[k];
        scales[k] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
    for (int64_t i = 0; i < rows; i++)
        f64->mul(d - 1, others + i * (d - 1), 1, scales, 1, others + i * (d - 1));
    return others;
}

static void regress_column(lathe_otm_filler *filler, int64_t column, lathe_rng *rng) {
    int64_t rows = filler->sample.rows, d = filler->sample.width, known = 0, used = 0;
    const double *given = filler->sample.x + column;
    for (int64_t i = 0; i < rows; i++)
        known += !isnan(given[i * d]);
    if (known == rows || known == 0)
        return;
    lathe_context *context = filler->context;
    double *others = other_columns(filler, column), *x = lathe_otm_numbers(context, known * d);
    double *y = lathe_otm_numbers(context, known), *weights = lathe_otm_numbers(context, d);
    if (!others || !x || !y || !weights)
        return;
    for (int64_t i = 0, seen = 0, stride = 1 + known / MOST_TRAINING_ROWS; i < rows; i++)
        if (!isnan(given[i * d]) && seen++ % stride == 0) {
            lathe_otm_copy(d - 1, others + i * (d - 1), x + used * (d - 1));
            y[used++] = given[i * d];
        }
    lathe_forest *forest = NULL;
    if (filler->kind == LATHE_OTM_BY_FOREST)
        forest =
            lathe_forest_fit(used, d - 1, x, 1, y, &(lathe_forest_options){4, 10, .row_share = 0.5},
                             rng, &context->error);
    else
        lathe_ridge_fit(used, d - 1, x, y, 1, weights, &context->error);
    for (int64_t i = 0; i < rows; i++) {
        double *cell = &filler->filled[i * d + column];
        if (isnan(given[i * d]) && forest)
            lathe_forest_predict(forest, others + i * (d - 1), cell);
        else if (isnan(given[i * d]))
            *cell = lathe_ridge_predict(d - 1, weights, others + i * (d - 1));
    }
    lathe_forest_free(forest);
}

/* Sinkhorn imputation (Muzellec and others, 2020), on standardised columns. */

static void draw_batch(const lathe_otm_filler *filler, lathe_rng *rng, int64_t count, int64_t *rows,
                       double *points) {
    int64_t d = filler->sample.width;
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (int64_t)lathe_rng_below(rng, (uint64_t)filler->sample.rows);
        for (int64_t j = 0; j < d; j++)
            points[i * d + j] = filler->filled[rows[i] * d + j] / filler->deviation[j];
    }
}

static double choose_epsilon(const lathe_otm_filler *filler, lathe_rng *rng) {
    const int64_t count = 150, d = filler->sample.width;
    int64_t *rows = lathe_otm_zeros(filler->context, 2 * count, sizeof *rows);
    double *points = lathe_otm_numbers(filler->context, 2 * count * d);
    double *distances = lathe_otm_numbers(filler->context, count * count);
    if (!rows || !points || !distances)
        return 1;
    draw_batch(filler, rng, 2 * count, rows, points);
    lathe_squared_distances(count, points, count, points + count * d, d, distances);
    lathe_sort(distances, (size_t)(count * count));
    return fmax(0.05 * distances[count * count / 2] / 2, 1e-6);
}

/* Adds `weight` times the gradient of the entropic cost between two of the batches in `points`. */
static void add_transport_gradient(const lathe_otm_filler *filler, const double *points, int first,
                                   int second, double weight, double *gradient) {
    int64_t d = filler->sample.width, a = d * BATCH * first, b = d * BATCH * second;
    double cost[BATCH * BATCH], plan[BATCH * BATCH];
    lathe_squared_distances(BATCH, points + a, BATCH, points + b, d, cost);
    /* The cost is half of this, which comes to the same plan as twice the epsilon. */
    lathe_transport_sinkhorn(&(lathe_transport){BATCH, BATCH, .cost = cost}, 2 * filler->epsilon,
                             100, 1e-2, plan);
    for (int64_t i = 0; i < BATCH; i++)
        for (int64_t j = 0; j < BATCH; j++)
            for (int64_t k = 0; plan[i * BATCH + j] > 1e-9 && k < d; k++) {
                double pull =
                    weight * plan[i * BATCH + j] * (points[a + i * d + k] - points[b + j * d + k]);
                gradient[a + i * d + k] += pull;
                gradient[b + j * d + k] -= pull;
            }
}

/* `memory` holds RMSprop's mean squares, and then the step at which each row's were last decayed.
 */
static void sinkhorn_step(lathe_otm_filler *filler, int64_t step, lathe_rng *rng) {
    const int64_t both = 2 * (int64_t)BATCH, d = filler->sample.width;
    int64_t rows[2 * BATCH];
    double *points = lathe_otm_numbers(filler->context, 2 * both * d);
    if (!points)
        return;
    double *gradient = points + both * d, *visited = filler->memory + filler->sample.rows * d;
    draw_batch(filler, rng, both, rows, points);
    add_transport_gradient(filler, points, 0, 1, 1, gradient);
    add_transport_gradient(filler, points, 0, 0, -0.5, gradient);
    add_transport_gradient(filler, points, 1, 1, -0.5, gradient);
    for (int64_t i = 0; i < both; i++) {
        double decay = pow(0.99, (double)step - visited[rows[i]]);
        visited[rows[i]] = (double)step;
        for (int64_t j = 0, cell = rows[i] * d; j < d; j++, cell++) {
            double slope = gradient[i * d + j], *square = &filler->memory[cell];
            if (!isnan(filler->sample.x[cell]))
                continue;
            *square = decay * *square + 0.01 * slope * slope;
            filler->filled[cell] -= 0.01 * filler->deviation[j] * slope / (sqrt(*square) + 1e-8);
        }
    }
}

lathe_otm_filler *lathe_otm_filler_new(lathe_context *context, lathe_otm_filler_kind kind,
                                       lathe_otm_sample sample, int64_t budget, lathe_rng *rng) {
    int64_t rows = sample.rows, d = sample.width;
    lathe_otm_filler *filler = lathe_otm_zeros(context, 1, sizeof *filler);
    if (!filler)
        return NULL;
    *filler = (lathe_otm_filler){context, kind, sample, .steps = kind ? ROUNDS * d : 0};
    filler->memory_size = kind == LATHE_OTM_BY_SINKHORN ? rows * (d + 1) : 0;
    filler->memory = lathe_otm_numbers(context, filler->memory_size);
    filler->filled = lathe_otm_numbers(context, rows * d);
    filler->deviation = lathe_otm_numbers(context, d);
    if (!lathe_ok(context))
        return NULL;
    for (int64_t j = 0; j < d; j++) {
        double count = 0, squares = 0;
        for (int64_t i = j; i < rows * d; i += d) {
            count += !isnan(sample.x[i]);
            filler->filled[i] = isnan(sample.x[i]) ? 0 : sample.x[i];
            squares += filler->filled[i] * filler->filled[i];
        }
        filler->deviation[j] = squares > 0 ? sqrt(squares / count) : 1;
    }
    if (kind == LATHE_OTM_BY_SINKHORN) {
        filler->steps = budget * (1 + (rows - 1) / 1000);
        filler->epsilon = choose_epsilon(filler, rng);
    }
    return filler;
}

void lathe_otm_filler_step(lathe_otm_filler *filler, int64_t step, lathe_rng *rng) {
    lathe_arena_mark mark = lathe_arena_here(&filler->context->arena);
    if (filler->kind == LATHE_OTM_BY_SINKHORN)
        sinkhorn_step(filler, step, rng);
    else
        regress_column(filler, step % filler->sample.width, rng);
    lathe_arena_release(&filler->context->arena, mark);
}
