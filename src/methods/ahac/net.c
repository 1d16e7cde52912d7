#include "methods/ahac/net.h"

#include "base/least.h"
#include "base/text.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

#include <math.h>

/* Gram-Schmidt over the rows, or over the columns where those are fewer. */
static void fill_orthogonal(double *w, int64_t rows, int64_t columns, lathe_rng *rng) {
    bool wide = rows <= columns;
    int64_t count = wide ? rows : columns, length = wide ? columns : rows;
    int64_t apart = wide ? columns : 1, stride = wide ? 1 : columns;
    for (double *a = w; a < w + count * apart; a += apart) {
        for (int64_t k = 0; k < length; k++)
            a[k * stride] = lathe_rng_normal(rng);
        for (double *b = w; b <= a; b += apart) {
            double dot = 0;
            for (int64_t k = 0; k < length; k++)
                dot += a[k * stride] * b[k * stride];
            for (int64_t k = 0; k < length; k++)
                a[k * stride] =
                    b < a ? a[k * stride] - dot / 2 * b[k * stride] : a[k * stride] * sqrt(2 / dot);
        }
    }
}

static bool is_normed(const lathe_ahac_design *design, int layer) {
    return design->normed && layer + 1 < design->layers;
}

static void initialise(lathe_ahac_net *net, bool orthogonal, lathe_rng *rng) {
    for (int l = 0; l < net->design.layers; l++) {
        int64_t in = net->design.widths[l], out = net->design.widths[l + 1];
        double *w = net->weights + net->layers[l].at;
        if (orthogonal)
            fill_orthogonal(w, out, in, rng);
        for (int64_t i = 0; !orthogonal && i < out * (in + 1); i++)
            w[i] = (2 * lathe_rng_uniform(rng) - 1) / sqrt((double)in);
        for (int64_t i = 0; is_normed(&net->design, l) && i < out; i++)
            w[out * (in + 1) + i] = 1;
    }
}

bool lathe_ahac_net_reserve(lathe_ahac_net *net, int64_t rows, lathe_error *error) {
    const lathe_ahac_design *design = &net->design;
    int64_t widest = 0, per_row = 0;
    for (int l = 0; l < design->layers; l++) {
        widest = lathe_most(widest, design->widths[l + 1]);
        per_row += 3 * design->widths[l + 1] + 1;
    }
    free(net->memory);
    double *next = net->memory =
        lathe_alloc_data((size_t)(rows * (per_row + 2 * widest)), sizeof(double), error);
    if (!next)
        return false;
    for (int l = 0; l < design->layers; l++) {
        int64_t count = rows * design->widths[l + 1];
        net->layers[l] = (lathe_ahac_layer){net->layers[l].at, next, next + count, next + 2 * count,
                                            next + 3 * count};
        next += 3 * count + rows;
    }
    net->scratch[0] = next;
    net->scratch[1] = next + rows * widest;
    return true;
}

bool lathe_ahac_net_open(lathe_ahac_net *net, const lathe_ahac_design *design, int64_t rows,
                         bool orthogonal, lathe_rng *rng, lathe_error *error) {
    *net = (lathe_ahac_net){.design = *design, .size = 0};
    for (int l = 0; l < design->layers; l++) {
        net->layers[l].at = net->size;
        net->size += design->widths[l + 1] * (design->widths[l] + (is_normed(design, l) ? 3 : 1));
    }
    net->size += design->extra;
    net->weights = lathe_alloc_data((size_t)(4 * net->size + 1), sizeof(double), error);
    if (!net->weights || !lathe_ahac_net_reserve(net, rows, error))
        return false;
    net->gradient = net->weights + 3 * net->size + 1;
    if (rng)
        initialise(net, orthogonal, rng);
    return true;
}

void lathe_ahac_net_free(lathe_ahac_net *net) {
    free(net->weights);
    free(net->memory);
    *net = (lathe_ahac_net){0};
}

lathe_array lathe_ahac_net_training_state(const lathe_ahac_net *net) {
    return lathe_vector(LATHE_F64, net->weights, 3 * net->size + 1);
}

void lathe_ahac_net_name_weights(const lathe_ahac_net *net, lathe_state *state) {
    for (int l = 0; l < net->design.layers; l++) {
        int64_t in = net->design.widths[l], out = net->design.widths[l + 1];
        double *w = net->weights + net->layers[l].at;
        for (int part = 0; part < (is_normed(&net->design, l) ? 4 : 2); part++) {
            char *name = lathe_format("actor.%d.%s", l * (2 + net->design.normed) + part / 2 * 2,
                                      part % 2 ? "bias" : "weight");
            lathe_state_add(state, name,
                            part ? lathe_vector(LATHE_F64, w + out * (in + part - 1), out)
                                 : (lathe_array){LATHE_F64, 2, {out, in}, w});
            free(name);
        }
    }
}

/* Row loops go four numbers at a time, which lets the compiler use vectors at any width. */
#define EACH_COLUMN(j, width, statement)                                                           \
    do {                                                                                           \
        int64_t whole = (width) & ~(int64_t)3;                                                     \
        for (int64_t(j) = 0; (j) < whole; (j)++)                                                   \
            (statement);                                                                           \
        for (int64_t(j) = whole; (j) < (width); (j)++)                                             \
            (statement);                                                                           \
    } while (0)

static double normalise_row(const lathe_kernels *k, int64_t width, const double *restrict gain,
                            double *restrict y, double *restrict standard) {
    double mean = k->sum(width, y) / (double)width;
    k->sub(width, y, 1, &mean, 0, standard);
    double sharpness = 1 / sqrt(k->sum_squares(width, standard) / (double)width + 1e-5);
    k->scale(width, sharpness, standard, standard);
    EACH_COLUMN(j, width, y[j] = standard[j] * gain[j] + gain[width + j]);
    return sharpness;
}

const double *lathe_ahac_net_forward(lathe_ahac_net *net, const double *x, int64_t first,
                                     int64_t rows) {
    const lathe_kernels *k = lathe_kernels_of(LATHE_F64);
    const double zero = 0, one = 1;
    for (int l = 0; l < net->design.layers; l++) {
        const lathe_ahac_layer *layer = &net->layers[l];
        int64_t in = net->design.widths[l], out = net->design.widths[l + 1], count = rows * out;
        const double *w = net->weights + layer->at;
        double *y = layer->output + first * out, *slope = layer->slope + first * out;
        lathe_dgemm(false, true, rows, out, in, 1, x, in, w, in, 0, y, out);
        k->add_to_rows(rows, out, w + out * in, y);
        x = y;
        if (l + 1 == net->design.layers)
            break;
        k->minimum(count, y, 1, &zero, 0, slope); /* ELU = max(y, 0) + exp(min(y, 0)) - 1 */
        k->exp(count, slope, slope);
        k->relu(count, y, y);
        k->axpy(count, 1, slope, y);
        k->sub(count, y, 1, &one, 0, y);
        for (int64_t r = 0; net->design.normed && r < rows; r++)
            layer->sharpness[first + r] = normalise_row(k, out, w + out * (in + 1), y + r * out,
                                                        layer->standard + (first + r) * out);
    }
    return x;
}

/* Through LayerNorm, in place. `dgain` goes on with the bias's gradient, and may be NULL. */
static void normalise_row_back(const lathe_kernels *k, int64_t width, const double *gain,
                               const double *restrict standard, double sharpness,
                               double *restrict d, double *restrict dgain) {
    if (dgain) {
        EACH_COLUMN(j, width, dgain[j] += d[j] * standard[j]);
        k->axpy(width, 1, d, dgain + width);
    }
    k->mul(width, d, 1, gain, 1, d);
    double mean = k->sum(width, d) / (double)width,
           along = k->dot(width, d, standard) / (double)width;
    EACH_COLUMN(j, width, d[j] = sharpness * (d[j] - mean - along * standard[j]));
}

void lathe_ahac_net_backward(lathe_ahac_net *net, const double *x, int64_t first, int64_t rows,
                             const double *dy, bool learning, double *dx) {
    const lathe_kernels *k = lathe_kernels_of(LATHE_F64);
    int last = net->design.layers - 1;
    memcpy(net->scratch[last % 2], dy, (size_t)(rows * net->design.widths[last + 1]) * sizeof *dy);
    for (int l = last; l >= 0; l--) {
        const lathe_ahac_layer *layer = &net->layers[l];
        int64_t in = net->design.widths[l], out = net->design.widths[l + 1];
        const double *w = net->weights + layer->at;
        double *d = net->scratch[l % 2], *other = net->scratch[(l + 1) % 2],
               *dw = net->gradient + layer->at;
        for (int64_t r = 0; is_normed(&net->design, l) && r < rows; r++)
            normalise_row_back(k, out, w + out * (in + 1), layer->standard + (first + r) * out,
                               layer->sharpness[first + r], d + r * out,
                               learning ? dw + out * (in + 1) : NULL);
        if (l < last)
            k->mul(rows * out, d, 1, layer->slope + first * out, 1, d);
        if (learning) {
            lathe_dgemm(true, false, out, in, rows, 1, d, out,
                        l ? layer[-1].output + first * in : x, in, 1, dw, in);
            k->column_sums(rows, out, d, other);
            k->axpy(out, 1, other, dw + out * in);
        }
        if (l || dx)
            lathe_dgemm(false, false, rows, in, out, 1, d, out, w, in, 0, l ? other : dx, in);
    }
}

double lathe_ahac_net_update(lathe_ahac_net *net, lathe_ahac_adam adam) {
    const lathe_kernels *k = lathe_kernels_of(LATHE_F64);
    double norm = sqrt(k->sum_squares(net->size, net->gradient));
    if (isfinite(norm)) {
        double *m = net->weights + net->size, *v = m + net->size, steps = ++v[net->size];
        lathe_adam_update update = {.gradient_scale = fmin(1, adam.clip / (norm + 1e-6)),
                                    .beta1 = adam.beta1,
                                    .beta2 = adam.beta2,
                                    .shrink = 1,
                                    .rate = adam.rate / (1 - pow(adam.beta1, steps)),
                                    .root_scale = 1 / sqrt(1 - pow(adam.beta2, steps)),
                                    .epsilon = 1e-8};
        k->adam(net->size, &update, net->gradient, m, v, net->weights);
    }
    k->fill(net->size, 0, net->gradient);
    return norm;
}
