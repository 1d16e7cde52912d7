/* The linear model: g = X0 A, Y = X W, and fit = |X - Y|^2 / 2n, with X centred at every step.
 * With C = X'X / n and P = I - W, the fit is tr(P' C P) / 2, so a table with no gaps costs nothing
 * a step for its rows. */
#include "methods/otm/model.h"

#include "tensor/blas.h"

typedef struct {
    double *table, *slope;          /* batch x d: X, and the gradient there */
    double *moment, *rest, *square; /* d x d: C, P and P P' */
    double *mean;                   /* [d] */
} linear;

static void centre(const lathe_otm_model *model, double *batch) {
    const linear *own = model->scratch;
    int64_t d = model->sample.width;
    model->f64->column_sums(model->batch, d, batch, own->mean);
    model->f64->scale(d, -1 / (double)model->batch, own->mean, own->mean);
    model->f64->add_to_rows(model->batch, d, own->mean, batch);
}

static void measure_whole_table(const lathe_otm_model *model) {
    const linear *own = model->scratch;
    int64_t rows = model->sample.rows, d = model->sample.width;
    model->f64->column_sums(rows, d, model->sample.x, own->mean);
    model->f64->scale(d, -1 / (double)rows, own->mean, own->mean);
    for (int64_t first = 0; first < rows; first += model->batch) {
        int64_t count = rows - first < model->batch ? rows - first : model->batch;
        lathe_otm_copy(count * d, model->sample.x + first * d, own->table);
        model->f64->add_to_rows(count, d, own->mean, own->table);
        lathe_dgemm(true, false, d, d, count, 1 / (double)rows, own->table, d, own->table, d, 1,
                    own->moment, d);
    }
}

static void lay_out(lathe_otm_model *model, lathe_context *context) {
    int64_t d = model->sample.width, cells = model->batch * d;
    linear *own = model->scratch = lathe_otm_zeros(context, 1, sizeof *own);
    double *block = lathe_otm_numbers(context, 2 * cells + 3 * d * d + d);
    if (!own || !block)
        return;
    double *squares = block + 2 * cells;
    *own = (linear){block,           block + cells,       squares,
                    squares + d * d, squares + 2 * d * d, squares + 3 * d * d};
    model->causal_size = d * d;
    model->size = model->has_gaps ? 2 * d * d : d * d;
    if (model->sample.moment)
        lathe_otm_copy(d * d, model->sample.moment, own->moment);
    else if (!model->has_gaps)
        measure_whole_table(model);
}

static const double *impute(lathe_otm_model *model, int64_t count) {
    const linear *own = model->scratch;
    int64_t d = model->sample.width;
    lathe_dgemm(false, false, count, d, d, 1, model->known, d, model->parameters + d * d, d, 0,
                own->table, d);
    return own->table;
}

static void complete(lathe_otm_model *model) {
    const linear *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width;
    model->f64->mul(n * d, impute(model, n), 1, model->gaps, 1, own->table);
    model->f64->axpy(n * d, 1, model->known, own->table);
    centre(model, own->table);
    lathe_dgemm(true, false, d, d, n, 1 / (double)n, own->table, d, own->table, d, 0, own->moment,
                d);
}

/* Adds D's share of dW, and leaves its whole share of dX in the first half of `point_slope`. */
static void add_discrepancy(lathe_otm_model *model, double eta) {
    const linear *own = model->scratch;
    int64_t count = model->pair_count, d = model->sample.width;
    double *x = model->points, *y_slope = model->point_slope + count * d;
    lathe_otm_gather_pairs(model, own->table, x);
    lathe_dgemm(false, false, count, d, d, 1, x, d, model->parameters, d, 0, x + count * d, d);
    lathe_otm_compare_pairs(model, eta);
    lathe_dgemm(true, false, d, d, count, 1, x, d, y_slope, d, 1, model->gradient, d);
    lathe_dgemm(false, true, count, d, d, 1, y_slope, d, model->parameters, d, 1,
                model->point_slope, d);
}

/* dX = X P P' / n, and from there back through the centring and the mask to A. */
static void add_imputer_gradient(lathe_otm_model *model) {
    const linear *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width;
    lathe_dgemm(false, true, d, d, d, 1, own->rest, d, own->rest, d, 0, own->square, d);
    lathe_dgemm(false, false, n, d, d, 1 / (double)n, own->table, d, own->square, d, 0, own->slope,
                d);
    lathe_otm_scatter_pairs(model, model->point_slope, own->slope);
    centre(model, own->slope);
    model->f64->mul(n * d, own->slope, 1, model->gaps, 1, own->slope);
    lathe_dgemm(true, false, d, d, n, 1, model->known, d, own->slope, d, 0, model->gradient + d * d,
                d);
}

static double evaluate(lathe_otm_model *model, double eta, lathe_otm_scope scope) {
    const linear *own = model->scratch;
    int64_t d = model->sample.width;
    bool imputing = model->has_gaps && scope == LATHE_OTM_JOINT;
    if (imputing)
        complete(model);
    model->f64->neg(d * d, model->parameters, own->rest);
    for (int64_t j = 0; j < d; j++)
        own->rest[j * d + j] += 1;
    lathe_dgemm(false, false, d, d, d, -1, own->moment, d, own->rest, d, 0, model->gradient, d);
    model->fit = -model->f64->dot(d * d, own->rest, model->gradient) / 2;
    if (model->pair_count)
        add_discrepancy(model, eta);
    if (imputing)
        add_imputer_gradient(model);
    return model->fit + eta * model->discrepancy;
}

const lathe_otm_family lathe_otm_linear = {lay_out, NULL, impute, evaluate};
