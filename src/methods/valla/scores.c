/* Scores of predictions. */
#include "methods/valla/belief.h"

#include "learn/metrics.h"
#include "numeric/order.h"
#include "numeric/special.h"

#include <math.h>

enum { LEVELS = 10, FEWEST_ROWS = 10, FEWEST_UNSURE_ROWS = 2 };

static void score_numbers(const lathe_valla_prediction *all, const double *y, const double *y_std,
                          lathe_valla_scores *scores) {
    double nll = 0, squares = 0, crps = 0, inside[LEVELS + 1] = {0};
    double count = (double)(all->rows * all->outputs);
    for (int64_t i = 0; i < all->rows * all->outputs; i++) {
        double unit = y_std ? y_std[i % all->outputs] : 1, miss = unit * (y[i] - all->mean[i]);
        double deviation = unit * sqrt(all->variance[i] + all->noise_var), z = miss / deviation;
        double central = 2 * lathe_normal_cdf(fabs(z)) - 1; /* the narrowest interval that has y */
        nll += log(deviation) + (z * z + log(2 * M_PI)) / 2;
        squares += miss * miss;
        crps += fabs(miss) * central + deviation * (M_SQRT2 * exp(-z * z / 2) - 1) / sqrt(M_PI);
        for (int level = 1; level <= LEVELS; level++)
            inside[level] += central <= (double)level / LEVELS;
    }
    scores->nll = nll / (double)all->rows;
    scores->rmse = sqrt(squares / count);
    scores->crps = crps / count;
    scores->cqm = 0;
    for (int level = 0; level <= LEVELS; level++) {
        scores->promised[level] = (double)level / LEVELS;
        scores->observed[level] = inside[level] / count;
        scores->cqm += fabs(scores->observed[level] - scores->promised[level]) / LEVELS;
    }
}

typedef struct {
    double rows, confidence, right;
} tally;

/* Bins with few rows join the next, or else the curve would leap between 0 and 1. But a good
 * classifier has most rows in the top bin, and the few below it are then all there is to see. */
static void trace_reliability(const tally *bins, double rows, lathe_valla_scores *scores) {
    tally open = {0};
    bool traced = false;
    for (int bin = 0; bin < LATHE_VALLA_BINS; bin++) {
        open.rows += bins[bin].rows;
        open.confidence += bins[bin].confidence;
        open.right += bins[bin].right;
        rows -= bins[bin].rows;
        bool last_chance = !traced && bin == LATHE_VALLA_BINS - 2;
        if (open.rows < (rows == 0 ? 1 : last_chance ? FEWEST_UNSURE_ROWS : FEWEST_ROWS))
            continue;
        traced = true;
        scores->promised[bin] = open.confidence / open.rows;
        scores->observed[bin] = open.right / open.rows;
        open = (tally){0};
    }
}

static void score_classes(const lathe_valla_prediction *all, const int64_t *labels,
                          lathe_valla_scores *scores) {
    double nll = 0, brier = 0, right = 0, count = (double)all->rows, gaps = 0;
    tally bins[LATHE_VALLA_BINS] = {0};
    for (int64_t n = 0; n < all->rows; n++) {
        const double *log_p = all->log_p + n * all->classes;
        int64_t top = 0;
        for (int64_t c = 0; c < all->classes; c++) {
            top = log_p[c] > log_p[top] ? c : top;
            brier += pow(exp(log_p[c]) - (c == labels[n]), 2);
        }
        double confidence = exp(log_p[top]);
        int bin = (int)fmin(fmax(ceil(confidence * LATHE_VALLA_BINS) - 1, 0), LATHE_VALLA_BINS - 1);
        bins[bin].rows++;
        bins[bin].confidence += confidence;
        bins[bin].right += top == labels[n];
        right += lathe_valla_likeliest(all, n) == labels[n];
        nll -= log_p[labels[n]];
    }
    for (int bin = 0; bin < LATHE_VALLA_BINS; bin++)
        gaps += fabs(bins[bin].confidence - bins[bin].right);
    trace_reliability(bins, count, scores);
    scores->nll = nll / count;
    scores->acc = right / count;
    scores->ece = gaps / count;
    scores->brier = brier / count;
}

lathe_valla_scores lathe_valla_score(const lathe_valla_prediction *prediction,
                                     const lathe_tensor *y, const double *y_std) {
    lathe_valla_scores scores = {NAN, 0,   NAN, NAN, NAN,
                                 NAN, NAN, NAN, NAN, .mean_shift = prediction->mean_shift};
    for (int bin = 0; bin < LATHE_VALLA_BINS; bin++)
        scores.promised[bin] = scores.observed[bin] = NAN;
    int64_t count = prediction->rows * prediction->outputs;
    for (int64_t i = 0; i < count; i++) {
        double unit = y_std ? y_std[i % prediction->outputs] : 1;
        scores.f_var += unit * unit * prediction->variance[i] / (double)count;
    }
    if (y && prediction->classes)
        score_classes(prediction, y->data, &scores);
    else if (y)
        score_numbers(prediction, y->data, y_std, &scores);
    return scores;
}

double lathe_valla_auc(lathe_context *context, const lathe_valla_prediction *usual,
                       const lathe_valla_prediction *strange) {
    double *low = lathe_valla_sorted(context, usual->doubt, usual->rows);
    double *high = lathe_valla_sorted(context, strange->doubt, strange->rows);
    return low && high ? lathe_auc(low, usual->rows, high, strange->rows) : NAN;
}

double *lathe_valla_sorted(lathe_context *context, const double *values, int64_t count) {
    lathe_tensor *copy = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(count), values);
    if (!lathe_ok(context))
        return NULL;
    lathe_sort(copy->data, (size_t)count);
    return copy->data;
}
