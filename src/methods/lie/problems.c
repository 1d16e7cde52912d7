/* The paper's generated problems. */
#include "methods/lie/group.h"
#include "methods/lie/samples.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

static double trace_of_square(int64_t m, const double *a) {
    double sum = 0;
    for (int64_t at = 0; at < m * m; at++)
        sum += a[at] * a[at % m * m + at / m];
    return sum;
}

static double invariant_target(const lathe_lie_algebra *algebra, const double *pair) {
    int64_t m = algebra->m;
    double *x = algebra->work, *y = x + m * m, *xy = y + m * m;
    lathe_lie_hat(algebra, pair, x);
    lathe_lie_hat(algebra, pair + algebra->k, y);
    lathe_lie_multiply(m, x, y, xy);
    double a = trace_of_square(m, x), b = trace_of_square(m, y);
    return sin(a) + cos(b) - b * b * b / 2 + lathe_lie_determinant(m, xy) + exp(a);
}

/* [[X, Y], Y] + [Y, X] */
static void equivariant_target(const lathe_lie_algebra *algebra, const double *pair, double *out) {
    lathe_lie_bracket(algebra, pair, pair + algebra->k, algebra->work);
    lathe_lie_bracket(algebra, algebra->work, pair + algebra->k, out);
    for (int64_t i = 0; i < algebra->k; i++)
        out[i] -= algebra->work[i];
}

static void compose(const double pair[6], double product[9]) {
    double a[9], b[9];
    lathe_lie_rotation_exp(pair, a);
    lathe_lie_rotation_exp(pair + 3, b);
    lathe_lie_multiply(3, a, b, product);
}

static void draw_bch(const lathe_lie_problem *problem, lathe_rng *rng, double *pair, double *z) {
    for (double *w = pair; w < pair + 6; w += 3) {
        for (int i = 0; i < 3; i++)
            w[i] = problem->octant ? lathe_rng_uniform(rng) : lathe_rng_normal(rng);
        double factor = problem->max_angle * lathe_rng_uniform(rng) / lathe_norm(3, w);
        for (int i = 0; i < 3; i++)
            w[i] *= factor;
    }
    double product[9];
    compose(pair, product);
    lathe_lie_rotation_log(product, z);
}

lathe_tensor *lathe_lie_bch_series(lathe_context *context, const lathe_lie_algebra *algebra,
                                   lathe_tensor *pairs, int order) {
    lathe_tensor *z = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(pairs->shape[0], 1, 3));
    for (int64_t n = 0; n < z->count / 3; n++) {
        const double *x = (double *)pairs->data + 6 * n, *y = x + 3;
        double xy[3], xxy[3], yxy[3];
        lathe_lie_bracket(algebra, x, y, xy);
        lathe_lie_bracket(algebra, x, xy, xxy);
        lathe_lie_bracket(algebra, y, xy, yxy);
        for (int i = 0; i < 3; i++)
            ((double *)z->data)[3 * n + i] = x[i] + y[i] + (order > 1 ? xy[i] / 2 : 0) +
                                             (order > 2 ? (xxy[i] - yxy[i]) / 12 : 0);
    }
    return z;
}

double lathe_lie_bch_error(lathe_context *context, lathe_tensor *pairs, lathe_tensor *z) {
    double sum = 0;
    for (int64_t n = 0; n < pairs->shape[0] && lathe_ok(context); n++) {
        /* The norm is that of exp X exp Y - exp Z, as exp Z is orthogonal. */
        double product[9], guess[9];
        compose((double *)pairs->data + 6 * n, product);
        lathe_lie_rotation_exp((double *)z->data + 3 * n, guess);
        for (int i = 0; i < 9; i++)
            product[i] -= guess[i];
        sum += lathe_norm(9, product);
    }
    return sum / (double)pairs->shape[0];
}

enum { SOLIDS = 3, SET = 12, EDGE_NUMBERS = 3 * 8 };

typedef struct {
    int corner_count, edge_count;
    double corners[12][3];
    double edges[60][EDGE_NUMBERS]; /* three log-homographies for each directed edge */
} solid;

/* 0 is the tetrahedron, 1 the octahedron and 2 the icosahedron. */
static void place_corners(solid *self, int which) {
    self->corner_count = (int[]){4, 6, 12}[which];
    for (int i = 0; i < self->corner_count; i++) {
        double s = i & 1 ? -1 : 1, t = i & 2 ? -1 : 1;
        const double forms[SOLIDS][3] = {{s, t, s * t}, {s, 0, 0}, {0, s, t * (1 + sqrt(5)) / 2}};
        int shift = (int[]){0, i / 2, i / 4}[which];
        for (int axis = 0; axis < 3; axis++)
            self->corners[i][(axis + shift) % 3] = forms[which][axis];
    }
}

/* Corners as columns: about the solid's centre, or as the camera sees them. */
static double *face(const solid *self, const int corners[3], bool seen, double out[9]) {
    static const double offset[] = {5, 3, 10};
    for (int at = 0; at < 9; at++)
        out[at] = self->corners[corners[at % 3]][at / 3] + (seen ? offset[at / 3] : 0);
    return out;
}

/* Whether a 3 x 3 matrix of determinant 1 has an eigenvalue within 1e-3 rad of the negative axis.
 * One eigenvalue r is positive, and the other two have the sum tr - r and the product 1 / r. */
static bool near_negative_axis(const double h[9]) {
    double trace = h[0] + h[4] + h[8], minors = (trace * trace - trace_of_square(3, h)) / 2;
    double low = 0, high = 2 + fabs(trace) + fabs(minors);
    for (int round = 0; round < 80; round++) {
        double r = (low + high) / 2;
        *(((r - trace) * r + minors) * r > 1 ? &high : &low) = r;
    }
    return (trace - high) * sqrt(high) / 2 < -cos(1e-3);
}

static bool log_homography(const lathe_lie_algebra *algebra, const solid *self, const int from[3],
                           const int to[3], double *out) {
    double h[9], a[9], b[9], logarithm[9];
    face(self, from, true, b);
    for (int at = 0; at < 9; at++)
        a[at] = b[at % 3 * 3 + at / 3];
    lathe_solve(3, a, 3, face(self, to, true, h));
    double scale = cbrt(lathe_lie_determinant(3, memcpy(a, h, sizeof a)));
    for (int at = 0; at < 9; at++)
        h[at] /= scale;
    bool squared = near_negative_axis(h);
    lathe_lie_multiply(3, h, h, a);
    if (!lathe_lie_matrix_log(3, squared ? a : h, logarithm, algebra->work))
        return false;
    for (int at = 0; squared && at < 9; at++)
        logarithm[at] /= 2;
    lathe_lie_vee(algebra, logarithm, out);
    return true;
}

/* On these solids, neighbours are the corners at the greatest inner product. */
static bool adjacent(const solid *self, int a, int b) {
    double greatest = -INFINITY;
    for (int i = 1; i < self->corner_count; i++)
        greatest = fmax(greatest, lathe_dot(3, self->corners[0], self->corners[i]));
    return a != b && lathe_dot(3, self->corners[a], self->corners[b]) > greatest - 1e-9;
}

static bool add_edge(const lathe_lie_algebra *algebra, solid *self, int a, int b) {
    int c = 0, d = 0;
    double columns[9];
    for (int i = 0; i < self->corner_count; i++)
        if (adjacent(self, a, i) && adjacent(self, b, i))
            *(lathe_lie_determinant(3, face(self, (int[]){a, b, i}, false, columns)) > 0 ? &c
                                                                                         : &d) = i;
    const int across[3][3] = {{a, d, b}, {b, a, d}, {d, b, a}};
    double *out = self->edges[self->edge_count++];
    for (int i = 0; i < 3; i++)
        if (!log_homography(algebra, self, (int[]){a, b, c}, across[i], out + 8 * i))
            return false;
    return true;
}

static lathe_lie_samples platonic(lathe_context *context, const lathe_lie_algebra *algebra,
                                  int64_t count, lathe_rng *rng) {
    lathe_lie_samples made = {lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(count, SET, 3, 8)),
                              lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(count))};
    for (int which = 0; which < SOLIDS && lathe_ok(context); which++) {
        solid self = {0};
        place_corners(&self, which);
        for (int a = 0; a < self.corner_count; a++)
            for (int b = 0; b < self.corner_count; b++)
                if (adjacent(&self, a, b) && !add_edge(algebra, &self, a, b))
                    lathe_fail(&context->error, LATHE_FAILED, "a homography has no logarithm");
        for (int64_t n = which; n < count; n += SOLIDS) {
            lathe_tensor_set(made.y, n, which);
            for (int64_t at = n * SET; at < (n + 1) * SET; at++)
                memcpy((double *)made.x->data + at * EDGE_NUMBERS,
                       self.edges[lathe_rng_below(rng, (uint64_t)self.edge_count)],
                       sizeof self.edges[0]);
        }
    }
    return made;
}

lathe_lie_samples lathe_lie_generate(lathe_context *context, const lathe_lie_algebra *algebra,
                                     const lathe_lie_problem *problem, int64_t count,
                                     lathe_rng *rng) {
    if (lathe_same(problem->name, "platonic"))
        return platonic(context, algebra, count, rng);
    int64_t k = algebra->k;
    bool invariant = lathe_same(problem->name, "invariant"), bch = lathe_same(problem->name, "bch");
    lathe_lie_samples made = {
        lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(count, 1, 2, k), rng, -0.5, 0.5),
        lathe_tensor_empty(context, LATHE_F64, invariant ? 2 : 3, (int64_t[]){count, 1, k})};
    for (int64_t n = 0; n < count && lathe_ok(context); n++) {
        double *pair = (double *)made.x->data + n * 2 * k, *y = made.y->data;
        if (invariant)
            y[n] = invariant_target(algebra, pair);
        else if (bch)
            draw_bch(problem, rng, pair, y + n * k);
        else
            equivariant_target(algebra, pair, y + n * k);
    }
    return made;
}
