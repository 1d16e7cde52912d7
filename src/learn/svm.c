/* The dual is solved in beta_i = y_i alpha_i, which lies in [0, C] or [-C, 0] and sums to zero:
 *
 *     maximise  y . beta - beta' K beta / 2,   whose gradient is  y - K beta.
 *
 * Each turn moves weight between two rows, chosen by the second-order rule of Fan, Chen and Lin
 * (JMLR 2005). */
#include "learn/svm.h"

#include "base/random.h"
#include "numeric/linalg.h"
#include "tensor/kernels.h"

#include <math.h>

enum { LANCZOS_STEPS = 80 };
static const double tolerance = 1e-3;

typedef struct {
    int64_t row;
    double beta, low, high, gradient, diagonal;
} member;

static bool cancelled(const lathe_kernel_problem *problem) {
    return problem->cancel && atomic_load_explicit(problem->cancel, memory_order_relaxed);
}

/* The partner that gains most with `up`, or NULL once none violates the optimum's conditions. */
static member *choose_partner(member *members, int64_t count, const member *up, const double *row,
                              double *length, double *least) {
    member *down = NULL;
    double best = 0;
    *least = INFINITY;
    for (member *m = members; m < members + count; m++) {
        if (m->beta <= m->low)
            continue;
        *least = m->gradient < *least ? m->gradient : *least;
        double slope = up->gradient - m->gradient;
        double curvature = up->diagonal + m->diagonal - 2 * row[m->row];
        curvature = curvature > 1e-12 ? curvature : 1e-12;
        if (slope > 0 && slope * slope > best * curvature) {
            best = slope * slope / curvature;
            *length = slope / curvature;
            down = m;
        }
    }
    return up->gradient - *least > tolerance ? down : NULL;
}

/* Returns the bias. */
static double optimise(const lathe_kernel_problem *problem, member *members, int64_t count) {
    double bias = 0;
    for (int64_t turn = 0; turn < 100000 + 100 * count && !cancelled(problem); turn++) {
        member *up = NULL;
        for (member *m = members; m < members + count; m++)
            if (m->beta < m->high && (!up || m->gradient > up->gradient))
                up = m;
        if (!up)
            break;
        const double *up_row = problem->kernel + up->row * problem->size;
        double length = 0, least;
        member *down = choose_partner(members, count, up, up_row, &length, &least);
        bias = (up->gradient + least) / 2;
        if (!down)
            break;
        double rise = up->high - up->beta, fall = down->beta - down->low;
        length = fmin(length, fmin(rise, fall));
        up->beta = length == rise ? up->high : up->beta + length;
        down->beta = length == fall ? down->low : down->beta - length;
        const double *down_row = problem->kernel + down->row * problem->size;
        for (member *m = members; m < members + count; m++)
            m->gradient -= length * (up_row[m->row] - down_row[m->row]);
        up->gradient -= length * problem->shift;
        down->gradient += length * problem->shift;
    }
    return bias;
}

/* One machine, for class `a` against class `b`, adds its votes [test rows, classes]. */
static void duel(const lathe_kernel_problem *problem, const lathe_split_rows *split, double cost,
                 int64_t a, int64_t b, int64_t *votes) {
    member *members = lathe_alloc((size_t)split->train.count, sizeof *members);
    int64_t count = 0;
    for (int64_t i = 0; i < split->train.count; i++) {
        int64_t row = split->train.items[i], label = problem->labels[row];
        double diagonal = problem->kernel[row * problem->size + row] + problem->shift;
        if (label == a || label == b)
            members[count++] = label == a ? (member){row, 0, 0, cost, 1, diagonal}
                                          : (member){row, 0, -cost, 0, -1, diagonal};
    }
    double bias = optimise(problem, members, count);
    for (int64_t i = 0; i < split->test.count; i++) {
        const double *row = problem->kernel + split->test.items[i] * problem->size;
        double decision = bias;
        for (const member *m = members; m < members + count; m++)
            decision += m->beta * row[m->row];
        votes[i * problem->classes + (decision > 0 ? a : b)]++;
    }
    free(members);
}

void lathe_svm_classify(const lathe_kernel_problem *problem, const lathe_split_rows *split,
                        double cost, int64_t *predicted) {
    int64_t classes = problem->classes, first = 0;
    int64_t *votes = lathe_alloc((size_t)(split->test.count * classes), sizeof *votes);
    bool *trained = lathe_alloc((size_t)classes, sizeof *trained);
    for (int64_t i = 0; i < split->train.count; i++)
        trained[first = problem->labels[split->train.items[i]]] = true;
    for (int64_t a = 0; a < classes; a++)
        for (int64_t b = a + 1; b < classes && trained[a] && !cancelled(problem); b++)
            if (trained[b])
                duel(problem, split, cost, a, b, votes);
    for (int64_t i = 0; i < split->test.count; i++) {
        predicted[i] = first; /* stands if there is only one class, and so no vote */
        int64_t most = 0;
        for (int64_t c = 0; c < classes; c++)
            if (votes[i * classes + c] > most)
                most = votes[i * classes + (predicted[i] = c)];
    }
    free(votes);
    free(trained);
}

static void multiply(const lathe_kernel_problem *problem, lathe_rows rows, const double *x,
                     double *out) {
    double *spread = lathe_alloc((size_t)problem->size, sizeof *spread);
    for (int64_t i = 0; i < rows.count; i++)
        spread[rows.items[i]] = x[i];
    for (int64_t i = 0; i < rows.count; i++)
        out[i] = lathe_kernels_of(LATHE_F64)->dot(
            problem->size, problem->kernel + rows.items[i] * problem->size, spread);
    free(spread);
}

double lathe_kernel_shift(const lathe_kernel_problem *problem, lathe_rows rows) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t n = rows.count, steps = 0;
    double *basis = lathe_alloc((size_t)((LANCZOS_STEPS + 1) * n), sizeof *basis);
    double along[LANCZOS_STEPS], across[LANCZOS_STEPS], values[LANCZOS_STEPS];
    lathe_rng rng = lathe_rng_seeded(0, "lanczos");
    for (int64_t i = 0; i < n; i++)
        basis[i] = lathe_rng_normal(&rng);
    double norm = sqrt(f64->sum_squares(n, basis));
    for (; steps < LANCZOS_STEPS && steps < n && norm > 1e-10 && !cancelled(problem); steps++) {
        double *now = basis + steps * n, *next = now + n;
        f64->scale(n, 1 / norm, now, now);
        multiply(problem, rows, now, next);
        along[steps] = f64->dot(n, now, next);
        for (int pass = 0; pass < 2; pass++) /* once leaves it short of orthogonal */
            for (const double *earlier = basis; earlier < next; earlier += n)
                f64->axpy(n, -f64->dot(n, earlier, next), earlier, next);
        across[steps] = norm = sqrt(f64->sum_squares(n, next));
    }
    double *small = lathe_alloc((size_t)(steps * steps), sizeof *small);
    for (int64_t i = 0; i < steps; i++) {
        small[i * steps + i] = along[i];
        if (i)
            small[i * steps + i - 1] = small[(i - 1) * steps + i] = across[i - 1];
    }
    double shift = steps && lathe_symmetric_eigen(steps, small, values) ? fmax(0, -values[0]) : 0;
    free(small);
    free(basis);
    return shift;
}
