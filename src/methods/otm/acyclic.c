#include "methods/otm/acyclic.h"

#include "base/memory.h"
#include "numeric/linalg.h"
#include "tensor/blas.h"

#include <math.h>

/* Gauss-Jordan in place. Adds ln det to `*log_det`; false at a pivot that is not positive. */
static bool invert_small(int64_t n, double *a, int64_t stride, double *log_det) {
    for (int64_t k = 0; k < n; k++) {
        double *top = a + k * stride, pivot = top[k];
        if (!(pivot > 0))
            return false;
        *log_det += log(pivot);
        top[k] = 1;
        for (int64_t j = 0; j < n; j++)
            top[j] /= pivot;
        for (int64_t i = 0; i < n; i++) {
            double *row = a + i * stride, factor = row[k];
            if (i == k)
                continue;
            row[k] = 0;
            for (int64_t j = 0; j < n; j++)
                row[j] -= factor * top[j];
        }
    }
    return true;
}

/* Inverts [A B; C D] through the Schur complement of A. With no positive entry off the diagonal,
 * the inverse is free of negative entries exactly when every pivot is positive. So no rows are
 * swapped, rounding cannot flip a sign, and nearly all the work is in matrix products. */
static bool invert(int64_t n, double *a, int64_t stride, double *log_det, double *work) {
    if (n <= 8)
        return invert_small(n, a, stride, log_det);
    int64_t p = n / 2, q = n - p;
    double *b = a + p, *c = a + p * stride, *d = c + p, *ab = work, *ca = work + p * q;
    if (!invert(p, a, stride, log_det, work))
        return false;
    lathe_dgemm(false, false, p, q, p, 1, a, stride, b, stride, 0, ab, q);
    lathe_dgemm(false, false, q, p, p, 1, c, stride, a, stride, 0, ca, p);
    lathe_dgemm(false, false, q, q, p, -1, c, stride, ab, q, 1, d, stride);
    if (!invert(q, d, stride, log_det, work + 2 * p * q))
        return false;
    lathe_dgemm(false, false, p, q, q, -1, ab, q, d, stride, 0, b, stride);
    lathe_dgemm(false, false, q, p, q, -1, d, stride, ca, p, 0, c, stride);
    lathe_dgemm(false, false, p, p, q, -1, ab, q, c, stride, 1, a, stride);
    return true;
}

double lathe_otm_log_det(int64_t d, const double *strengths, double s, double *slope,
                         double *work) {
    double log_det = 0, scale = 1 / s;
    for (int64_t i = 0; i < d; i++) {
        for (int64_t j = 0; j < d; j++)
            slope[i * d + j] = -scale * strengths[j * d + i];
        slope[i * d + i] += 1;
    }
    if (!invert(d, slope, d, &log_det, work))
        return INFINITY;
    for (int64_t i = 0; i < d * d; i++)
        slope[i] *= scale;
    return log_det < 0 ? -log_det : 0;
}

double lathe_otm_trace_exp(int64_t d, const double *strengths, double *slope, double *work) {
    double h = 0;
    lathe_matrix_exp(d, strengths, slope, work);
    for (int64_t i = 0; i < d; i++) {
        h += slope[i * d + i] - 1;
        for (int64_t j = 0; j < i; j++) {
            double below = slope[i * d + j];
            slope[i * d + j] = slope[j * d + i];
            slope[j * d + i] = below;
        }
    }
    return h;
}

static double strongest_parent(int64_t d, const double *weights, const int64_t *place, int64_t j) {
    double strongest = 0;
    for (int64_t i = 0; i < d; i++)
        if (!place[i] && fabs(weights[i * d + j]) > strongest)
            strongest = fabs(weights[i * d + j]);
    return strongest;
}

/* Places next the node whose strongest unplaced parent is weakest. The strongest edge that then
 * runs backwards is as weak as any order can make it, and so is the last that has to go. */
void lathe_otm_break_cycles(int64_t d, double *weights) {
    int64_t *place = lathe_alloc((size_t)d, sizeof *place); /* from 1 */
    double *pull = lathe_alloc((size_t)d, sizeof *pull), last_cut = 0;
    for (int64_t j = 0; j < d; j++)
        pull[j] = strongest_parent(d, weights, place, j);
    for (int64_t turn = 1; turn <= d; turn++) {
        int64_t next = 0;
        for (int64_t j = 0; j < d; j++)
            next = !place[j] && (place[next] || pull[j] < pull[next]) ? j : next;
        place[next] = turn;
        last_cut = fmax(last_cut, pull[next]);
        for (int64_t j = 0; j < d; j++)
            if (!place[j] && pull[j] > 0 && fabs(weights[next * d + j]) == pull[j])
                pull[j] = strongest_parent(d, weights, place, j);
    }
    for (int64_t i = 0; i < d; i++)
        for (int64_t j = 0; j < d; j++)
            if (!(fabs(weights[i * d + j]) >= last_cut) || place[i] >= place[j])
                weights[i * d + j] = 0;
    free(place);
    free(pull);
}

void lathe_otm_threshold(int64_t d, double *weights, double threshold) {
    for (int64_t i = 0; i < d * d; i++)
        weights[i] = fabs(weights[i]) > threshold ? weights[i] : 0;
}

bool lathe_otm_is_dag(int64_t d, const bool *edges) {
    int64_t *parents = lathe_alloc(2 * (size_t)d + 1, sizeof *parents), *ready = parents + d;
    int64_t count = 0;
    for (int64_t j = 0; j < d; j++) {
        for (int64_t i = 0; i < d; i++)
            parents[j] += edges[i * d + j];
        if (!parents[j])
            ready[count++] = j;
    }
    for (int64_t done = 0; done < count; done++)
        for (int64_t j = 0; j < d; j++)
            if (edges[ready[done] * d + j] && --parents[j] == 0)
                ready[count++] = j;
    free(parents);
    return count == d;
}

lathe_otm_score lathe_otm_judge(int64_t d, const double *weights, const bool *truth) {
    lathe_otm_score score = {0};
    double right = 0, wanted = 0;
    for (int64_t i = 0; i < d * d; i++) {
        score.n_edges += weights[i] != 0;
        score.weight_sum += fabs(weights[i]);
        right += truth && truth[i] && weights[i] != 0;
        wanted += truth && truth[i];
    }
    if (!truth)
        return (lathe_otm_score){score.n_edges, score.weight_sum, NAN, NAN, NAN, NAN, NAN};
    for (int64_t i = 0; i < d; i++)
        for (int64_t j = 0; j < i; j++) {
            int64_t there = i * d + j, back = j * d + i;
            score.shd +=
                (weights[there] != 0) != truth[there] || (weights[back] != 0) != truth[back];
            score.shd_empty += truth[there] || truth[back];
        }
    score.precision = right / fmax(score.n_edges, 1);
    score.recall = right / fmax(wanted, 1);
    score.f1 = 2 * right / fmax(score.n_edges + wanted, 1);
    return score;
}
