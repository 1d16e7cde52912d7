#include "methods/lie/group.h"

#include "base/text.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

typedef double coordinates[LATHE_LIE_MOST_DIMENSIONS];

/* The element nearest to e_ji - e_ij, and its distance from that. */
static double plane(const lathe_lie_algebra *algebra, int64_t i, int64_t j, double *h) {
    int64_t m = algebra->m;
    memset(algebra->work, 0, (size_t)(m * m) * sizeof(double));
    algebra->work[j * m + i] = 1;
    algebra->work[i * m + j] = -1;
    return lathe_lie_vee(algebra, algebra->work, h);
}

bool lathe_lie_holds_all_rotations(const lathe_lie_algebra *algebra) {
    coordinates h;
    for (int64_t i = 0; i < algebra->m; i++)
        for (int64_t j = 0; j < i; j++)
            if (plane(algebra, j, i, h) > 1e-6)
                return false;
    return true;
}

/* The element nearest to a random skew matrix. */
static void random_skew(const lathe_lie_algebra *algebra, lathe_rng *rng, double *h) {
    int64_t m = algebra->m;
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j <= i; j++) {
            algebra->work[i * m + j] = i == j ? 0 : 2 * lathe_rng_normal(rng);
            algebra->work[j * m + i] = -algebra->work[i * m + j];
        }
    lathe_lie_vee(algebra, algebra->work, h);
}

bool lathe_lie_holds_rotations(const lathe_lie_algebra *algebra) {
    int64_t m = algebra->m;
    lathe_rng rng = lathe_rng_seeded(0, "skew");
    coordinates h;
    random_skew(algebra, &rng, h);
    lathe_lie_hat(algebra, h, algebra->work);
    double size = lathe_norm(m * m, algebra->work);
    for (int64_t at = 0; at < m * m; at++)
        if (!(fabs(algebra->work[at] + algebra->work[at % m * m + at / m]) < 1e-6 * size))
            return false;
    return true;
}

/* Ad(exp h) = exp(ad h). It uses the first five matrices of the algebra's room. */
void lathe_lie_adjoint_exp(const lathe_lie_algebra *algebra, const double *h, double *ad) {
    int64_t k = algebra->k;
    double *small = memset(algebra->work, 0, (size_t)(k * k) * sizeof(double));
    for (int64_t t = 0; t < algebra->bracket.count; t++) {
        const lathe_lie_term *term = &algebra->bracket.terms[t];
        small[term->at[2] * k + term->at[1]] += term->value * h[term->at[0]];
    }
    lathe_matrix_exp(k, small, ad, small + k * k);
}

/* ad <- Ad(exp h) ad */
static void follow_with(const lathe_lie_algebra *algebra, const double *h, double *ad) {
    int64_t k = algebra->k;
    double *next = algebra->work + 5 * k * k, *before = next + k * k;
    lathe_lie_adjoint_exp(algebra, h, next);
    memcpy(before, ad, (size_t)(k * k) * sizeof *ad);
    lathe_lie_multiply(k, next, before, ad);
}

/* In space a uniform rotation is drawn outright. Elsewhere a walk of a few long strides on the
 * compact subgroup forgets where it began. */
static void random_rotation(const lathe_lie_algebra *algebra, bool in_space, lathe_rng *rng,
                            double *ad) {
    coordinates h;
    if (in_space) {
        double r[9], w[3];
        lathe_lie_rotation_random(rng, r);
        lathe_lie_rotation_log(r, w);
        lathe_lie_vee(algebra, (double[]){0, -w[2], w[1], w[2], 0, -w[0], -w[1], w[0], 0}, h);
        lathe_lie_adjoint_exp(algebra, h, ad);
        return;
    }
    lathe_set_identity(algebra->k, ad);
    for (int stride = 0; stride < 6; stride++) {
        random_skew(algebra, rng, h);
        follow_with(algebra, h, ad);
    }
}

lathe_tensor *lathe_lie_random_frames(lathe_context *context, const lathe_lie_algebra *algebra,
                                      bool rotations, int64_t count, lathe_rng *rng) {
    int64_t k = algebra->k;
    lathe_tensor *frames = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(count, k, k));
    bool in_space = algebra->m == 3 && lathe_lie_holds_all_rotations(algebra);
    for (int64_t n = 0; n < count && lathe_ok(context); n++) {
        double *ad = (double *)frames->data + n * k * k;
        coordinates h;
        if (rotations) {
            random_rotation(algebra, in_space, rng, ad);
            continue;
        }
        for (int64_t i = 0; i < k; i++)
            h[i] = lathe_rng_uniform(rng) - 0.5;
        lathe_lie_adjoint_exp(algebra, h, ad);
    }
    return frames;
}

/* An element whose exponential turns by one radian: of a coordinate plane if the algebra has one,
 * and else along the Killing form's most negative direction, scaled to tr(H H) = -2. */
static void find_turn(const lathe_lie_algebra *algebra, double *h) {
    int64_t k = algebra->k, m = algebra->m;
    for (int64_t i = 1; i < m; i++)
        for (int64_t j = 0; j < i; j++)
            if (plane(algebra, j, i, h) < 1e-6)
                return;
    double *matrix = algebra->work, trace = 0;
    memcpy(matrix, algebra->killing->data, (size_t)(k * k) * sizeof *matrix);
    lathe_symmetric_eigen(k, matrix, h);
    memcpy(h, matrix, (size_t)k * sizeof *h);
    lathe_lie_hat(algebra, h, matrix);
    for (int64_t at = 0; at < m * m; at++)
        trace += matrix[at] * matrix[at % m * m + at / m];
    for (int64_t i = 0; i < k; i++)
        h[i] *= sqrt(2 / fmax(fabs(trace), 1e-300));
}

lathe_tensor *lathe_lie_turned_frame(lathe_context *context, const lathe_lie_algebra *algebra,
                                     double degrees, bool stretch) {
    int64_t k = algebra->k;
    lathe_tensor *frame = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(1, k, k));
    if (!lathe_ok(context))
        return frame;
    coordinates h = {0};
    double angle = degrees * M_PI / 180;
    find_turn(algebra, h);
    for (int64_t i = 0; i < k; i++)
        h[i] *= angle;
    lathe_lie_adjoint_exp(algebra, h, frame->data);
    for (int64_t i = 0; i < k; i++)
        h[i] = (i % 3 == 2 ? -1 : 1) * sin(angle / 2) / sqrt(12);
    if (stretch)
        follow_with(algebra, h, frame->data);
    return frame;
}

lathe_tensor *lathe_lie_move(lathe_context *context, lathe_tensor *frames, lathe_tensor *x) {
    lathe_tensor *rows =
        lathe_op_reshape(context, x, LATHE_SHAPE(frames->shape[0], -1, frames->shape[2]));
    return lathe_op_reshape(context, lathe_op_matmul_transposed(context, rows, frames, false, true),
                            x->rank, x->shape);
}

/* a <- sqrt(a), by the product form of Denman and Beavers' iteration: M goes to the identity. */
static bool take_root(int64_t n, double *a, double *work) {
    size_t bytes = (size_t)(n * n) * sizeof *a;
    double *m = memcpy(work, a, bytes), *spoiled = m + n * n, *inverse = spoiled + n * n;
    for (int round = 0; round < 60; round++) {
        lathe_set_identity(n, spoiled);
        double away = 0;
        for (int64_t at = 0; at < n * n; at++)
            away += fabs(m[at] - spoiled[at]);
        /* Solving for the rows of the identity gives the inverse's transpose. */
        lathe_set_identity(n, inverse);
        for (int64_t at = 0; at < n * n; at++)
            spoiled[at] = m[at % n * n + at / n];
        if (!lathe_solve(n, spoiled, n, inverse))
            return false;
        lathe_lie_multiply(n, a, inverse, spoiled);
        for (int64_t at = 0; at < n * n; at++) {
            a[at] = (a[at] + spoiled[at]) / 2;
            m[at] = (at % (n + 1) ? 0 : 0.5) + (m[at] + inverse[at]) / 4;
        }
        if (away < 1e-8)
            return true;
    }
    return false;
}

/* Square roots until the matrix is near the identity, then the series of log(1 + X). */
bool lathe_lie_matrix_log(int64_t n, const double *g, double *out, double *work) {
    size_t bytes = (size_t)(n * n) * sizeof *g;
    double *root = memcpy(work, g, bytes), *x = root + n * n, *power = x + n * n;
    double *next = power + n * n;
    int roots = 0;
    for (;; roots++) {
        for (int64_t at = 0; at < n * n; at++)
            x[at] = root[at] - (at % (n + 1) == 0);
        if (lathe_norm(n * n, x) < 0.25)
            break;
        if (roots == 60 || !take_root(n, root, x))
            return false;
    }
    memset(out, 0, bytes);
    memcpy(power, x, bytes);
    for (int term = 1; term < 26; term++) {
        double factor = ldexp(term % 2 ? 1 : -1, roots) / term;
        for (int64_t at = 0; at < n * n; at++)
            out[at] += factor * power[at];
        lathe_lie_multiply(n, power, x, next);
        memcpy(power, next, bytes);
    }
    /* Rounding can carry the iteration off the negative axis, to a root of something else. */
    lathe_matrix_exp(n, out, root, x);
    for (int64_t at = 0; at < n * n; at++)
        root[at] -= g[at];
    return lathe_norm(n * n, root) <= 1e-6 * lathe_norm(n * n, g);
}
