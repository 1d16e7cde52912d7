#include "methods/tripod/legs.h"

#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>
#include <string.h>

static const double DIFFERENCE_STEP = 0.1;

static bool check_latents(lathe_context *context, const char *name, const lathe_tensor *z) {
    if (lathe_check_floats(context, name, z, NULL) && (z->rank != 2 || !z->count))
        lathe_misuse(context, name, "needs [batch, latents], not %s",
                     lathe_tensor_describe(z).text);
    return lathe_ok(context);
}

/* Quantisation. */

static void pass_gradient(lathe_context *context, const lathe_backward *at) {
    (void)context;
    at->gradients[0] = at->gradient;
}

/* Exactly `values`, which c + (values - c) would not be, with the gradient going to c. */
static lathe_tensor *straight_through(lathe_context *context, lathe_tensor *c,
                                      lathe_tensor *values) {
    static const lathe_op op = {.name = "straight through", .backward = pass_gradient};
    return lathe_record_op(context, &op, lathe_tensor_detach(context, values), LATHE_TENSORS(c),
                           NULL, 0);
}

double lathe_tripod_level(int64_t level, int64_t levels) {
    return (double)(2 * level - (levels - 1)) / (double)(levels - 1);
}

lathe_tensor *lathe_tripod_quantise(lathe_context *context, lathe_tensor *c, int64_t levels) {
    if (!check_latents(context, "quantise", c))
        return lathe_poison();
    lathe_tensor *z = lathe_tensor_empty(context, c->dtype, c->rank, c->shape);
    for (int64_t i = 0; i < z->count; i++) {
        double value = lathe_tensor_at(c, i);
        double place = (fmin(fmax(value, -1), 1) + 1) * (double)(levels - 1) / 2;
        lathe_tensor_set(z, i, isnan(value) ? value : lathe_tripod_level(llrint(place), levels));
    }
    return straight_through(context, c, z);
}

static lathe_tensor *mean_square(lathe_context *context, lathe_tensor *moved, lathe_tensor *fixed) {
    lathe_tensor *miss = lathe_op_sub(context, moved, lathe_tensor_detach(context, fixed));
    return lathe_op_mean(context, lathe_op_square(context, miss), LATHE_ALL_AXES, false);
}

lathe_tensor *lathe_tripod_look_up(lathe_context *context, lathe_tensor *c, lathe_tensor *codebook,
                                   lathe_tensor **error) {
    lathe_tensor *each = lathe_op_reshape(context, c, LATHE_SHAPE(c->shape[0], -1, 1));
    lathe_tensor *gaps = lathe_op_abs(context, lathe_op_sub(context, each, codebook));
    lathe_tensor *z = lathe_op_gather(context, lathe_op_transpose(context, codebook, 0, 1),
                                      lathe_op_argmin(context, gaps, 2, false), 0);
    if (error)
        *error = lathe_op_add(context, mean_square(context, z, c), mean_square(context, c, z));
    return straight_through(context, c, z);
}

static lathe_tensor *centre(lathe_context *context, lathe_tensor *x, int axis) {
    return lathe_op_sub(context, x, lathe_op_mean(context, x, axis, true));
}

lathe_tensor *lathe_tripod_deviations(lathe_context *context, lathe_tensor *c) {
    lathe_tensor *variance =
        lathe_op_mean(context, lathe_op_square(context, centre(context, c, 0)), 0, false);
    /* The root has no slope at 0. */
    return lathe_op_shift(context, lathe_op_sqrt(context, lathe_op_shift(context, variance, 1e-24)),
                          1e-6);
}

/* Multiinformation. */

/* Returns log mean_b exp(-|u_a - u_b|^2 / 2) for points u [axes, count], and unless `slope` is NULL
 * adds its gradient over `count` to that. The term b = a is the largest and is 1, so the sum needs
 * no shift. `room` holds 2 count numbers. */
static double log_kernel_at(int64_t a, int64_t axes, int64_t count, const double *u, double *slope,
                            double *room) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double *weights = room, *gaps = room + count;
    f64->fill(count, 0, weights);
    for (const double *axis = u; axis < u + axes * count; axis += count) {
        f64->sub(count, axis, 1, axis + a, 0, gaps);
        f64->square(count, gaps, gaps);
        f64->axpy(count, -0.5, gaps, weights);
    }
    f64->exp(count, weights, weights);
    double total = f64->sum(count, weights), share = 1 / (total * (double)count);
    for (int64_t at = 0; slope && at < axes * count; at += count) {
        f64->sub(count, u + at, 1, u + at + a, 0, gaps);
        f64->mul(count, gaps, 1, weights, 1, gaps);
        f64->axpy(count, -share, gaps, slope + at);
        slope[at + a] += share * f64->sum(count, gaps);
    }
    return log(total / (double)count);
}

static void scale_slope(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = lathe_op_mul(context, *(lathe_tensor *const *)at->saved, at->gradient);
}

/* The mean of the above over a, summed over the groups of `axes` rows of F64 u [n, count]. */
static lathe_tensor *log_kernels(lathe_context *context, lathe_tensor *u, int64_t axes) {
    static const lathe_op op = {"kernel density", scale_slope, .first_order = true};
    int64_t count = u->shape[1];
    lathe_tensor *slope = lathe_tensor_full(context, LATHE_F64, u->rank, u->shape, 0);
    double *room = lathe_scratch(context, 2 * count, sizeof *room), total = 0;
    for (int64_t at = 0; at < u->count && lathe_ok(context); at += axes * count)
        for (int64_t a = 0; a < count; a++)
            total += log_kernel_at(a, axes, count, (double *)u->data + at,
                                   u->tracked ? (double *)slope->data + at : NULL, room);
    return lathe_record_op(context, &op,
                           lathe_tensor_scalar(context, LATHE_F64, total / (double)count),
                           LATHE_TENSORS(u), &slope, sizeof(lathe_tensor *));
}

/* In units of s, the densities' constants cancel but for the ratio of their widths. */
lathe_tensor *lathe_tripod_klm(lathe_context *context, lathe_tensor *z, lathe_tensor *s) {
    if (!check_latents(context, "klm", z))
        return lathe_poison();
    double batch = (double)z->shape[0], n = (double)z->shape[1];
    double narrowing = s ? pow(4 / ((n + 2) * batch), 1 / (n + 4)) : 1;
    lathe_tensor *u = lathe_op_cast(context, z, LATHE_F64);
    if (s)
        u = lathe_op_div(context, centre(context, u, 0), lathe_op_cast(context, s, LATHE_F64));
    u = lathe_op_transpose(context, u, 0, 1);
    lathe_tensor *joint =
        log_kernels(context, lathe_op_scale(context, u, 1 / narrowing), z->shape[1]);
    lathe_tensor *excess = lathe_op_sub(context, joint, log_kernels(context, u, 1));
    return lathe_op_cast(context, lathe_op_shift(context, excess, -n * log(narrowing)), z->dtype);
}

/* The Hessian penalty. */

/* [2, kinds directions, batch, n]: the steps forwards, then the same backwards. */
static lathe_tensor *draw_steps(lathe_context *context, const lathe_tripod_probe *probe,
                                const lathe_tensor *z, int64_t kinds) {
    lathe_tensor *ahead = lathe_tensor_normal(
        context, z->dtype, LATHE_SHAPE(1, kinds * probe->directions, z->shape[0], z->shape[1]),
        probe->rng, DIFFERENCE_STEP);
    for (int64_t i = 0; i < ahead->count / kinds; i++)
        lathe_tensor_set(ahead, i, copysign(DIFFERENCE_STEP, lathe_tensor_at(ahead, i)));
    return lathe_op_concat(context, LATHE_TENSORS(ahead, lathe_op_neg(context, ahead)), 0);
}

/* The -2 f(z) of a second difference is the same in every direction, so it adds nothing to the
 * variance and is left out. */
lathe_tripod_layers lathe_tripod_curvature(lathe_context *context, const lathe_tripod_probe *probe,
                                           lathe_tensor *z, lathe_tensor *s) {
    if (!check_latents(context, "nhp", z))
        return (lathe_tripod_layers){0};
    int64_t kinds = s ? 2 : 1, k = probe->directions, batch = z->shape[0];
    lathe_tensor *steps = draw_steps(context, probe, z, kinds);
    lathe_tensor *points = lathe_op_add(context, s ? lathe_op_mul(context, steps, s) : steps, z);
    lathe_tripod_layers layers = probe->hidden(
        context, probe->decoder, lathe_op_reshape(context, points, LATHE_SHAPE(-1, z->shape[1])));
    for (int i = 0; i < layers.count; i++) {
        lathe_tensor *f =
            lathe_op_reshape(context, layers.items[i], LATHE_SHAPE(2, kinds, k, batch, -1));
        lathe_tensor *scatter = centre(context, lathe_op_sum(context, f, 0, false), 1);
        lathe_tensor *squares = lathe_op_mean(context, lathe_op_square(context, scatter), 3, false);
        layers.items[i] = lathe_op_scale(context, lathe_op_sum(context, squares, 1, false),
                                         pow(DIFFERENCE_STEP, -4) / (double)(k - 1));
    }
    return layers;
}

lathe_tensor *lathe_tripod_nhp(lathe_context *context, const lathe_tripod_probe *probe,
                               lathe_tensor *z, lathe_tensor *s) {
    lathe_tripod_layers layers = lathe_tripod_curvature(context, probe, z, s);
    lathe_tensor *total = lathe_tensor_scalar(context, z->dtype, 0);
    for (int i = 0; i < layers.count; i++) {
        lathe_tensor *mixed = lathe_op_slice(context, layers.items[i], 0, 0, 1);
        if (s) {
            lathe_tensor *whole = lathe_op_slice(context, layers.items[i], 0, 1, 2);
            mixed = lathe_op_div(context, mixed, lathe_op_shift(context, whole, 1e-10));
        }
        total = lathe_op_add(context, total, lathe_op_mean(context, mixed, LATHE_ALL_AXES, false));
    }
    return total;
}
