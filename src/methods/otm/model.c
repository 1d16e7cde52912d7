#include "methods/otm/model.h"

#include <math.h>

enum { MOST_ROWS = 2000, FEWEST_ROWS = 64, PAIRS = 64 };
/* Multiply-adds in an MLP's first layer. Fewer rows a step keep a wide one steerable. */
static const double MOST_WORK = 4e8;

static void measure_columns(lathe_otm_model *model) {
    int64_t d = model->sample.width;
    for (int64_t j = 0; j < d; j++) {
        double count = 0, sum = 0, squares = 0;
        for (int64_t i = 0; i < model->sample.rows; i++) {
            double value = model->sample.x[i * d + j];
            model->has_gaps = model->has_gaps || isnan(value);
            count += !isnan(value);
            sum += isnan(value) ? 0 : value;
            squares += isnan(value) ? 0 : value * value;
        }
        double variance = count > 0 ? fmax((squares - sum * sum / count) / count, 0) : 0;
        model->deviation[j] = variance > 0 ? sqrt(variance) : 1;
        model->bandwidth += 2 * variance;
    }
    model->bandwidth = model->bandwidth > 0 ? model->bandwidth : 1;
}

static int64_t rows_a_step(const lathe_otm_model *model) {
    int64_t d = model->sample.width;
    double most = MOST_ROWS;
    if (model->shape.hidden)
        most = fmin(most, fmax(FEWEST_ROWS, MOST_WORK / (double)(d * d * model->shape.hidden)));
    return (int64_t)fmin(most, (double)model->sample.rows);
}

lathe_otm_model *lathe_otm_model_new(lathe_context *context, lathe_otm_sample sample,
                                     lathe_otm_shape shape, lathe_rng *rng) {
    int64_t d = sample.width;
    lathe_otm_model *model = lathe_otm_zeros(context, 1, sizeof *model);
    double *deviation = lathe_otm_numbers(context, d);
    if (!model || !deviation)
        return NULL;
    *model = (lathe_otm_model){shape.hidden ? &lathe_otm_mlp : &lathe_otm_linear,
                               lathe_kernels_of(LATHE_F64), sample, shape, .deviation = deviation};
    measure_columns(model);
    model->group = shape.hidden ? shape.hidden : 1;
    model->edge_size = d * d * model->group;
    model->batch = rows_a_step(model);
    model->known = lathe_otm_numbers(context, model->batch * d);
    model->gaps = lathe_otm_numbers(context, model->batch * d);
    if (model->has_gaps && shape.discrepancy != LATHE_OTM_NO_DISCREPANCY)
        model->pair_count = model->batch < PAIRS ? model->batch : PAIRS;
    model->pairs = lathe_otm_zeros(context, model->batch, sizeof *model->pairs);
    model->points = lathe_otm_numbers(context, 2 * model->pair_count * d);
    model->point_slope = lathe_otm_numbers(context, 2 * model->pair_count * d);
    model->pair_work = lathe_otm_numbers(context, 4 * model->pair_count * model->pair_count);
    if (lathe_ok(context))
        model->family->lay_out(model, context);
    model->parameters = lathe_otm_numbers(context, model->size);
    model->gradient = lathe_otm_numbers(context, model->size);
    if (!lathe_ok(context))
        return NULL;
    if (model->family->start)
        model->family->start(model, rng);
    return model;
}

static void load_row(lathe_otm_model *model, int64_t place, const double *row) {
    int64_t d = model->sample.width;
    for (int64_t j = 0; j < d; j++) {
        bool gap = isnan(row[j]);
        model->known[place * d + j] = gap ? 0 : row[j];
        model->gaps[place * d + j] = gap;
    }
}

void lathe_otm_model_draw(lathe_otm_model *model, lathe_rng *rng) {
    int64_t rows = model->sample.rows, d = model->sample.width;
    if (!model->has_gaps && !model->shape.hidden) /* it needs only the covariance */
        return;
    for (int64_t i = 0; !model->loaded && i < model->batch; i++) {
        int64_t row = model->batch == rows ? i : (int64_t)lathe_rng_below(rng, (uint64_t)rows);
        load_row(model, i, model->sample.x + row * d);
    }
    model->loaded = model->batch == rows;
    for (int64_t i = 0; i < model->batch; i++)
        model->pairs[i] = i;
    for (int64_t i = 0; i < model->pair_count; i++) {
        int64_t pick = i + (int64_t)lathe_rng_below(rng, (uint64_t)(model->batch - i));
        int64_t row = model->pairs[pick];
        model->pairs[pick] = model->pairs[i];
        model->pairs[i] = row;
    }
    if (model->noise)
        lathe_fill_normal(rng, LATHE_F64, model->batch * d, 1, model->noise);
}

double lathe_otm_model_evaluate(lathe_otm_model *model, double eta, lathe_otm_scope scope) {
    model->f64->fill(model->size - model->causal_size, 0, model->gradient + model->causal_size);
    return model->family->evaluate(model, eta, scope);
}

void lathe_otm_model_strengths(const lathe_otm_model *model, double *strengths) {
    const double *next = model->parameters;
    if (model->group == 1) {
        model->f64->square(model->edge_size, next, strengths);
        return;
    }
    for (int64_t edge = 0; edge < model->edge_size / model->group; edge++, next += model->group)
        strengths[edge] = model->f64->sum_squares(model->group, next);
}

void lathe_otm_model_weights(const lathe_otm_model *model, double *weights) {
    int64_t d = model->sample.width;
    if (!model->shape.hidden) {
        lathe_otm_copy(d * d, model->parameters, weights);
        return;
    }
    lathe_otm_model_strengths(model, weights);
    model->f64->sqrt(d * d, weights, weights);
}

void lathe_otm_model_fill(lathe_otm_model *model, int64_t rows, const double *x, double *filled) {
    int64_t d = model->sample.width;
    for (int64_t first = 0; first < rows; first += model->batch) {
        int64_t count = rows - first < model->batch ? rows - first : model->batch;
        for (int64_t i = 0; i < count; i++)
            load_row(model, i, x + (first + i) * d);
        const double *guess = model->has_gaps ? model->family->impute(model, count) : model->known;
        for (int64_t i = 0; i < count * d; i++)
            filled[first * d + i] = model->gaps[i] != 0 ? guess[i] : model->known[i];
    }
    model->loaded = false;
}

void lathe_otm_gather_pairs(const lathe_otm_model *model, const double *batch, double *out) {
    int64_t d = model->sample.width;
    for (int64_t i = 0; i < model->pair_count; i++)
        lathe_otm_copy(d, batch + model->pairs[i] * d, out + i * d);
}

void lathe_otm_scatter_pairs(const lathe_otm_model *model, const double *rows, double *batch) {
    int64_t d = model->sample.width;
    for (int64_t i = 0; i < model->pair_count; i++)
        model->f64->axpy(d, 1, rows + i * d, batch + model->pairs[i] * d);
}

void lathe_otm_compare_pairs(lathe_otm_model *model, double eta) {
    int64_t count = model->pair_count, d = model->sample.width;
    if (!count)
        return;
    model->discrepancy = model->shape.discrepancy == LATHE_OTM_OT
                             ? lathe_otm_assignment_cost(count, d, model->points,
                                                         model->point_slope, model->pair_work)
                             : lathe_otm_mmd(count, d, model->points, model->bandwidth,
                                             model->point_slope, model->pair_work);
    model->f64->scale(2 * count * d, eta, model->point_slope, model->point_slope);
}
