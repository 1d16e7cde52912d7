/* Proximal Newton: each round solves a quadratic model of the loss, with the penalty, by coordinate
 * descent, and then searches along the way to that solution. */
#include "learn/lasso.h"

#include "io/decode.h"
#include "numeric/special.h"
#include "tensor/kernels.h"

#include <math.h>

enum { MOST_ROUNDS = 200, MOST_SWEEPS = 200, MOST_HALVINGS = 30 };
static const double TOLERANCE = 1e-5; /* on the steepest slope that is left */

typedef struct {
    const lathe_lasso *problem;
    int64_t rows, size;       /* the intercept is one more column, of ones */
    double *columns;          /* [size, rows] */
    double *sign, *balance;   /* [rows] y and c */
    double *scores, *change;  /* [rows] at the weights, and from there to the target */
    double *slope, *bend;     /* [rows] the model's first and second derivatives in the score */
    double *weights, *target; /* [size] */
    double *curvature;        /* [size] along each column; 0 for one that sits this round out */
} solver;

static double penalty_of(const solver *s, int64_t column) {
    return column + 1 < s->size ? s->problem->penalty : 0;
}

static double objective(const solver *s, double step) {
    double sum = 0;
    for (int64_t i = 0; i < s->rows; i++)
        sum += s->balance[i] * lathe_log_add(0, -s->sign[i] * (s->scores[i] + step * s->change[i]));
    for (int64_t j = 0; j < s->size; j++)
        sum += penalty_of(s, j) * fabs(s->weights[j] + step * (s->target[j] - s->weights[j]));
    return sum;
}

/* Makes the quadratic model at the weights, and returns the steepest slope there. */
static double make_model(solver *s) {
    for (int64_t i = 0; i < s->rows; i++) {
        double wrong = 1 / (1 + exp(s->sign[i] * s->scores[i]));
        s->slope[i] = -s->balance[i] * s->sign[i] * wrong;
        s->bend[i] = s->balance[i] * fmax(wrong * (1 - wrong), 1e-9);
        s->change[i] = 0;
    }
    double steepest = 0;
    for (int64_t j = 0; j < s->size; j++) {
        const double *x = s->columns + j * s->rows;
        double slope = lathe_kernels_of(LATHE_F64)->dot(s->rows, x, s->slope), w = s->weights[j];
        double left =
            w != 0 ? fabs(slope + copysign(penalty_of(s, j), w)) : fabs(slope) - penalty_of(s, j);
        steepest = fmax(steepest, left);
        s->target[j] = w;
        s->curvature[j] = 0;
        for (int64_t i = 0; (w != 0 || left > 0) && i < s->rows; i++)
            s->curvature[j] += s->bend[i] * x[i] * x[i];
    }
    return steepest;
}

/* One pass of coordinate descent. Returns the steepest slope that it met. */
static double sweep(solver *s, bool with_zeros) {
    double steepest = 0;
    for (int64_t j = 0; j < s->size; j++) {
        if (s->curvature[j] <= 0 || (!with_zeros && s->target[j] == 0))
            continue;
        const double *x = s->columns + j * s->rows;
        double pull =
            s->target[j] * s->curvature[j] - lathe_kernels_of(LATHE_F64)->dot(s->rows, x, s->slope);
        double next = copysign(fmax(fabs(pull) - penalty_of(s, j), 0), pull) / s->curvature[j];
        double move = next - s->target[j];
        s->target[j] = next;
        for (int64_t i = 0; move != 0 && i < s->rows; i++) {
            s->change[i] += move * x[i];
            s->slope[i] += move * x[i] * s->bend[i];
        }
        steepest = fmax(steepest, fabs(move) * s->curvature[j]);
    }
    return steepest;
}

/* False once there is nothing more to gain. */
static bool improve(solver *s) {
    double steepest = make_model(s), before = objective(s, 0), step = 1;
    if (steepest < TOLERANCE)
        return false;
    for (int i = 0; i < MOST_SWEEPS && !(s->problem->cancel && *s->problem->cancel); i++)
        if (sweep(s, i % 5 == 0) < steepest / 20 && i % 5 == 0)
            break;
    for (int i = 0; !(objective(s, step) < before); i++, step /= 2)
        if (i == MOST_HALVINGS)
            return false;
    for (int64_t i = 0; i < s->rows; i++)
        s->scores[i] += step * s->change[i];
    for (int64_t j = 0; j < s->size; j++)
        s->weights[j] += step * (s->target[j] - s->weights[j]);
    return true;
}

bool lathe_lasso_fit(const lathe_lasso *problem, int64_t positive, double *weights,
                     lathe_error *error) {
    int64_t rows = problem->rows, size = problem->features + 1, positives = 0;
    memset(weights, 0, (size_t)size * sizeof(double));
    for (int64_t i = 0; i < rows; i++)
        positives += problem->labels[i] == positive;
    if (positives == 0 || positives == rows) {
        weights[size - 1] = positives ? INFINITY : -INFINITY;
        return true;
    }
    double *block = lathe_alloc_data((size_t)size + 6, ((size_t)rows + 2) * sizeof(double), error);
    if (!block)
        return false;
    solver s = {problem, rows, size, .weights = weights, .target = block};
    s.curvature = s.target + size;
    s.columns = s.curvature + size;
    double **of_rows[] = {&s.sign, &s.balance, &s.scores, &s.change, &s.slope, &s.bend};
    for (size_t i = 0; i < LATHE_COUNT(of_rows); i++)
        *of_rows[i] = s.columns + (size + (int64_t)i) * rows;
    for (int64_t i = 0; i < rows; i++) {
        s.sign[i] = problem->labels[i] == positive ? 1 : -1;
        s.balance[i] = (double)rows / 2 / (double)(s.sign[i] > 0 ? positives : rows - positives);
        for (int64_t j = 0; j < size; j++)
            s.columns[j * rows + i] = j + 1 < size ? problem->x[i * (size - 1) + j] : 1;
    }
    for (int round = 0; round < MOST_ROUNDS && lathe_still_wanted(problem->cancel, error); round++)
        if (!improve(&s))
            break;
    free(block);
    return lathe_still_wanted(problem->cancel, error);
}

double lathe_lasso_score(int64_t features, const double *weights, const float *row) {
    double score = weights[features];
    for (int64_t j = 0; j < features; j++)
        score += weights[j] * row[j];
    return score;
}
