/* The nonlinear model. Each column has a net of its own, and all run as one product:
 *
 *     Y_j = v_j . sigmoid(X U_j + a_j) + b_j          fit = (d / 2) ln(|X - Y|^2 / n)
 *     g = sd * (m(Z) + exp(v(Z) / 2) * noise)         Z = X0 / sd
 *
 * where m and v are ReLU nets with one hidden layer. The parameters lie in the order U, a, v, b,
 * then each net's first weights, first bias, last weights and last bias. */
#include "methods/otm/model.h"

#include "tensor/blas.h"

#include <math.h>

static const double WEIGHT_DECAY = 0.005;
enum { MEAN_NET, SPREAD_NET, NETS };

typedef struct {
    int64_t units, width; /* d * hidden in f; hidden units in each net of g */
    double *scaled, *table, *predicted, *table_slope, *predicted_slope; /* batch x d */
    double *hidden;                                                     /* batch x units */
    double *net_hidden[NETS], *net_slope;                               /* batch x width */
    double *net_out[NETS];                                              /* batch x d */
} mlp;

/* Where one net of g lies within the parameters, or the gradient. */
typedef struct {
    double *first, *first_bias, *last, *last_bias;
} net;

static net net_within(const lathe_otm_model *model, double *vector, int which) {
    int64_t d = model->sample.width, width = ((const mlp *)model->scratch)->width;
    double *first = vector + model->causal_size + which * (2 * d * width + width + d);
    return (net){first, first + d * width, first + (d + 1) * width, first + (2 * d + 1) * width};
}

static void lay_out(lathe_otm_model *model, lathe_context *context) {
    int64_t d = model->sample.width, n = model->batch;
    mlp *own = model->scratch = lathe_otm_zeros(context, 1, sizeof *own);
    if (!own)
        return;
    own->units = d * model->group;
    own->width = d > 32 ? d : 32;
    double **tables[] = {&own->scaled,      &own->table,           &own->predicted,
                         &own->table_slope, &own->predicted_slope, &own->net_out[0],
                         &own->net_out[1]};
    for (size_t i = 0; i < LATHE_COUNT(tables); i++)
        *tables[i] = lathe_otm_numbers(context, n * d);
    own->hidden = lathe_otm_numbers(context, n * own->units);
    model->size = model->causal_size = model->edge_size + 2 * own->units + d;
    if (!model->has_gaps)
        return;
    model->size += NETS * (2 * d * own->width + own->width + d);
    model->noise = lathe_otm_numbers(context, n * d);
    own->net_slope = lathe_otm_numbers(context, n * own->width);
    for (int which = 0; which < NETS; which++)
        own->net_hidden[which] = lathe_otm_numbers(context, n * own->width);
}

static void draw_uniform(lathe_rng *rng, int64_t count, int64_t inputs, double *out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = (2 * lathe_rng_uniform(rng) - 1) / sqrt((double)inputs);
}

static void start(lathe_otm_model *model, lathe_rng *rng) {
    const mlp *own = model->scratch;
    int64_t d = model->sample.width;
    draw_uniform(rng, own->units + d, model->group,
                 model->parameters + model->edge_size + own->units);
    for (int which = 0; model->has_gaps && which < NETS; which++)
        draw_uniform(rng, (d + 1) * own->width, d,
                     net_within(model, model->parameters, which).first);
}

static double *run_net(const lathe_otm_model *model, int which, int64_t n) {
    const mlp *own = model->scratch;
    int64_t d = model->sample.width, width = own->width;
    net at = net_within(model, model->parameters, which);
    double *hidden = own->net_hidden[which], *out = own->net_out[which];
    lathe_dgemm(false, false, n, width, d, 1, own->scaled, d, at.first, width, 0, hidden, width);
    model->f64->add_to_rows(n, width, at.first_bias, hidden);
    model->f64->relu(n * width, hidden, hidden);
    lathe_dgemm(false, false, n, d, width, 1, hidden, width, at.last, d, 0, out, d);
    model->f64->add_to_rows(n, d, at.last_bias, out);
    return out;
}

static void run_net_backward(const lathe_otm_model *model, int which, const double *out_slope) {
    const mlp *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width, width = own->width;
    net at = net_within(model, model->parameters, which);
    net slope = net_within(model, model->gradient, which);
    const double *hidden = own->net_hidden[which];
    lathe_dgemm(true, false, width, d, n, 1, hidden, width, out_slope, d, 0, slope.last, d);
    model->f64->column_sums(n, d, out_slope, slope.last_bias);
    lathe_dgemm(false, true, n, width, d, 1, out_slope, d, at.last, d, 0, own->net_slope, width);
    model->f64->relu_backward(n * width, hidden, own->net_slope, own->net_slope);
    lathe_dgemm(true, false, d, width, n, 1, own->scaled, d, own->net_slope, width, 0, slope.first,
                width);
    model->f64->column_sums(n, width, own->net_slope, slope.first_bias);
}

static void times_deviation(const lathe_otm_model *model, int64_t n, double *table) {
    int64_t d = model->sample.width;
    for (int64_t i = 0; i < n; i++)
        model->f64->mul(d, table + i * d, 1, model->deviation, 1, table + i * d);
}

static const double *impute(lathe_otm_model *model, int64_t count) {
    const mlp *own = model->scratch;
    int64_t d = model->sample.width;
    for (int64_t i = 0; i < count; i++)
        model->f64->div(d, model->known + i * d, 1, model->deviation, 1, own->scaled + i * d);
    times_deviation(model, count, run_net(model, MEAN_NET, count));
    return own->net_out[MEAN_NET];
}

/* Leaves exp(v / 2) * noise in the spread net's output, for the way back. */
static void complete(lathe_otm_model *model) {
    const mlp *own = model->scratch;
    const lathe_kernels *f64 = model->f64;
    int64_t n = model->batch, cells = n * model->sample.width;
    const double *mean = impute(model, n);
    double *spread = run_net(model, SPREAD_NET, n);
    f64->scale(cells, 0.5, spread, spread);
    f64->exp(cells, spread, spread);
    f64->mul(cells, spread, 1, model->noise, 1, spread);
    lathe_otm_copy(cells, spread, own->table);
    times_deviation(model, n, own->table);
    f64->axpy(cells, 1, mean, own->table);
    for (int64_t i = 0; i < cells; i++)
        own->table[i] = model->gaps[i] != 0 ? own->table[i] : model->known[i];
}

static void complete_backward(const lathe_otm_model *model) {
    const mlp *own = model->scratch;
    int64_t cells = model->batch * model->sample.width;
    double *slope = own->table_slope;
    model->f64->mul(cells, slope, 1, model->gaps, 1, slope);
    times_deviation(model, model->batch, slope);
    run_net_backward(model, MEAN_NET, slope);
    for (int64_t i = 0; i < cells; i++)
        slope[i] = model->gaps[i] != 0 ? slope[i] * own->net_out[SPREAD_NET][i] / 2 : 0;
    run_net_backward(model, SPREAD_NET, slope);
}

static void predict(const lathe_otm_model *model, const double *x) {
    const mlp *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width, units = own->units, group = model->group;
    const double *a = model->parameters + model->edge_size, *v = a + units, *b = v + units;
    lathe_dgemm(false, false, n, units, d, 1, x, d, model->parameters, units, 0, own->hidden,
                units);
    model->f64->add_to_rows(n, units, a, own->hidden);
    model->f64->sigmoid(n * units, own->hidden, own->hidden);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < d; j++) {
            double sum = b[j];
            for (int64_t k = j * group; k < (j + 1) * group; k++)
                sum += v[k] * own->hidden[i * units + k];
            own->predicted[i * d + j] = sum;
        }
}

/* Sets f's gradient, and turns `hidden` into the gradient before the sigmoid. */
static void predict_backward(const lathe_otm_model *model, const double *x) {
    const mlp *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width, units = own->units, group = model->group;
    const double *v = model->parameters + model->edge_size + units;
    double *a_slope = model->gradient + model->edge_size, *v_slope = a_slope + units;
    model->f64->fill(units, 0, v_slope);
    model->f64->column_sums(n, d, own->predicted_slope, v_slope + units);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < d; j++) {
            double slope = own->predicted_slope[i * d + j], *hidden = own->hidden + i * units;
            for (int64_t k = j * group; k < (j + 1) * group; k++) {
                double share = slope * hidden[k];
                v_slope[k] += share;
                hidden[k] = share * v[k] * (1 - hidden[k]);
            }
        }
    model->f64->column_sums(n, units, own->hidden, a_slope);
    lathe_dgemm(true, false, d, units, n, 1, x, d, own->hidden, units, 0, model->gradient, units);
}

/* Sets `fit` and `discrepancy`, and their direct gradients at X and at Y. */
static void measure(lathe_otm_model *model, const double *x, double eta) {
    const mlp *own = model->scratch;
    int64_t n = model->batch, d = model->sample.width, half = model->pair_count * d;
    model->f64->sub(n * d, own->predicted, 1, x, 1, own->predicted_slope);
    /* The floor keeps the logarithm finite on a table of constants. */
    double squares = model->f64->sum_squares(n * d, own->predicted_slope) + 1e-12;
    model->fit = (double)d / 2 * log(squares / (double)n);
    model->f64->scale(n * d, (double)d / squares, own->predicted_slope, own->predicted_slope);
    model->f64->neg(n * d, own->predicted_slope, own->table_slope);
    lathe_otm_gather_pairs(model, x, model->points);
    lathe_otm_gather_pairs(model, own->predicted, model->points + half);
    lathe_otm_compare_pairs(model, eta);
    lathe_otm_scatter_pairs(model, model->point_slope, own->table_slope);
    lathe_otm_scatter_pairs(model, model->point_slope + half, own->predicted_slope);
}

static double evaluate(lathe_otm_model *model, double eta, lathe_otm_scope scope) {
    const mlp *own = model->scratch;
    int64_t d = model->sample.width;
    if (model->has_gaps)
        complete(model);
    const double *x = model->has_gaps ? own->table : model->known;
    predict(model, x);
    measure(model, x, eta);
    predict_backward(model, x);
    if (model->has_gaps && scope == LATHE_OTM_JOINT) {
        lathe_dgemm(false, true, model->batch, d, own->units, 1, own->hidden, own->units,
                    model->parameters, own->units, 1, own->table_slope, d);
        complete_backward(model);
    }
    model->f64->axpy(model->causal_size, WEIGHT_DECAY, model->parameters, model->gradient);
    return model->fit + eta * model->discrepancy +
           WEIGHT_DECAY / 2 * model->f64->sum_squares(model->causal_size, model->parameters);
}

const lathe_otm_family lathe_otm_mlp = {lay_out, start, impute, evaluate};
