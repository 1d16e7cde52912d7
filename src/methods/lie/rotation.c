/* Rotations of space. Everything goes through unit quaternions, which have no bad angle. */
#include "methods/lie/group.h"

#include "base/text.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

static void from_quaternion(const double q[4], double r[9]) {
    double w = q[0], x = q[1], y = q[2], z = q[3], s = 2 / lathe_dot(4, q, q);
    const double rows[] = {
        1 - s * (y * y + z * z), s * (x * y - w * z),     s * (x * z + w * y),
        s * (x * y + w * z),     1 - s * (x * x + z * z), s * (y * z - w * x),
        s * (x * z - w * y),     s * (y * z + w * x),     1 - s * (x * x + y * y)};
    memcpy(r, rows, sizeof rows);
}

/* The symmetric N with q^T N q = tr(R(q)^T M). If M = R(p), then N + 1 = 4 p p^T. */
static void quaternion_form(const double m[9], double n[16]) {
    const double rows[4][4] = {
        {m[0] + m[4] + m[8], m[7] - m[5], m[2] - m[6], m[3] - m[1]},
        {m[7] - m[5], m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6]},
        {m[2] - m[6], m[1] + m[3], m[4] - m[0] - m[8], m[5] + m[7]},
        {m[3] - m[1], m[2] + m[6], m[5] + m[7], m[8] - m[0] - m[4]},
    };
    memcpy(n, rows, sizeof rows);
}

void lathe_lie_rotation_exp(const double w[3], double r[9]) {
    double angle = lathe_norm(3, w), s = angle > 0 ? sin(angle / 2) / angle : 0.5;
    from_quaternion((double[]){cos(angle / 2), s * w[0], s * w[1], s * w[2]}, r);
}

void lathe_lie_rotation_log(const double r[9], double w[3]) {
    double n[16];
    quaternion_form(r, n);
    int64_t best = 0;
    for (int64_t i = 1; i < 4; i++)
        best = n[5 * i] > n[5 * best] ? i : best;
    n[5 * best] += 1;
    const double *q = n + 4 * best;
    double sine = lathe_norm(3, q + 1), angle = 2 * atan2(sine, fabs(q[0]));
    for (int i = 0; i < 3; i++)
        w[i] = sine > 0 ? copysign(angle, q[0]) * q[i + 1] / sine : 0;
}

void lathe_lie_rotation_random(lathe_rng *rng, double r[9]) {
    double q[4];
    for (int i = 0; i < 4; i++)
        q[i] = lathe_rng_normal(rng);
    from_quaternion(q, r);
}

/* a^T b */
static void relative(const double a[9], const double b[9], double out[9]) {
    lathe_lie_multiply(3, (double[]){a[0], a[3], a[6], a[1], a[4], a[7], a[2], a[5], a[8]}, b, out);
}

bool lathe_lie_is_rotation(const double r[9], double tolerance) {
    double square[9];
    relative(r, r, square);
    for (int i = 0; i < 9; i += 4)
        square[i] -= 1;
    return lathe_norm(9, square) <= tolerance &&
           lathe_lie_determinant(3, memcpy(square, r, sizeof square)) > 0;
}

double lathe_lie_degrees_between(const double a[9], const double b[9]) {
    double between[9], w[3];
    relative(a, b, between);
    lathe_lie_rotation_log(between, w);
    return isfinite(between[0]) ? lathe_norm(3, w) * 180 / M_PI : NAN;
}

/* Horn's closed form, which equals U diag(1, 1, det U V^T) V^T. */
double lathe_lie_nearest_rotation(const double m[9], double r[9]) {
    double n[16], values[4];
    quaternion_form(m, n);
    if (!isfinite(lathe_norm(9, m)) || !lathe_symmetric_eigen(4, n, values)) {
        from_quaternion((double[]){NAN, 0, 0, 0}, r);
        return NAN;
    }
    from_quaternion(n + 12, r);
    return (values[3] - values[2]) / 2;
}

/* With M = R P and P symmetric, the gradient in M is R hat(w), where
 * (tr P - P) w = vee(R^T G - G^T R). It divides by sums of singular values, never by their
 * differences, so equal ones do no harm. */
static void nearest_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *out = lathe_tensor_full(context, LATHE_F64, 3, at->result->shape, 0);
    for (int64_t first = 0; first < out->count; first += 9) {
        const double *r = (double *)at->result->data + first;
        double p[9], a[9];
        relative(r, (double *)at->inputs[0]->data + first, p);
        relative(r, (double *)at->gradient->data + first, a);
        double trace = p[0] + p[4] + p[8], w[] = {a[7] - a[5], a[2] - a[6], a[3] - a[1]};
        for (int i = 0; i < 9; i++)
            p[i] = (i % 4 ? 0 : trace) - p[i];
        if (lathe_solve(3, p, 1, w))
            lathe_lie_multiply(3, r, (double[]){0, -w[2], w[1], w[2], 0, -w[0], -w[1], w[0], 0},
                               (double *)out->data + first);
    }
    at->gradients[0] = out;
}

lathe_tensor *lathe_lie_op_nearest_rotation(lathe_context *context, lathe_tensor *m) {
    static const lathe_op op = {"nearest rotation", nearest_backward, .first_order = true};
    if (!lathe_check_floats(context, op.name, m, NULL))
        return lathe_poison();
    if (m->dtype != LATHE_F64 || !lathe_has_shape(m, LATHE_SHAPE(m->shape[0], 3, 3)))
        return lathe_misuse(context, op.name, "takes F64[count, 3, 3]");
    lathe_tensor *r = lathe_tensor_empty(context, LATHE_F64, 3, m->shape);
    for (int64_t first = 0; first < r->count; first += 9)
        lathe_lie_nearest_rotation((double *)m->data + first, (double *)r->data + first);
    return lathe_record_op(context, &op, r, LATHE_TENSORS(m), NULL, 0);
}
