#include "methods/unlearn/audit.h"

#include "learn/metrics.h"
#include "numeric/linalg.h"
#include "numeric/order.h"

#include <math.h>

enum { FOLDS = 5, MOST_RANKS = 20, NEWTON_STEPS = 8 };

const char *const lathe_unlearn_measure_names[] = {"acc_forget",    "acc_retain",   "acc_test",
                                                   "mia_auc",       "mia_pair_auc", "loss_forget",
                                                   "relearn_steps", "seconds"};

lathe_unlearn_answers lathe_unlearn_ask(const lathe_unlearn_objective *f, lathe_unlearn_rows rows) {
    lathe_unlearn_answers answers = {.classes = lathe_unlearn_classes(f->network)};
    if (rows.count && (answers.log_p = lathe_unlearn_predict(f, rows))) {
        answers.labels = rows.y->data;
        answers.count = rows.count;
    }
    return answers;
}

double lathe_unlearn_row_loss(const lathe_unlearn_answers *answers, int64_t row) {
    return -answers->log_p[row * answers->classes + answers->labels[row]];
}

bool lathe_unlearn_row_is_right(const lathe_unlearn_answers *answers, int64_t row) {
    const double *log_p = answers->log_p + row * answers->classes;
    int64_t best = 0;
    for (int64_t c = 1; c < answers->classes; c++)
        best = log_p[c] > log_p[best] ? c : best;
    return best == answers->labels[row];
}

double lathe_unlearn_accuracy(const lathe_unlearn_answers *answers) {
    double right = 0;
    for (int64_t i = 0; i < answers->count; i++)
        right += lathe_unlearn_row_is_right(answers, i);
    return answers->count ? right / (double)answers->count : NAN;
}

static double mean_loss(const lathe_unlearn_answers *answers) {
    double sum = 0;
    for (int64_t i = 0; i < answers->count; i++)
        sum += lathe_unlearn_row_loss(answers, i);
    return answers->count ? sum / (double)answers->count : NAN;
}

double *lathe_unlearn_sorted_losses(lathe_context *context, const lathe_unlearn_answers *answers,
                                    const lathe_unlearn_answers *like, int64_t *count) {
    int64_t *occurs = lathe_unlearn_indices(context, answers->classes);
    double *losses = lathe_unlearn_vector(context, answers->count);
    *count = 0;
    if (!losses)
        return NULL;
    for (int64_t i = 0; i < like->count; i++)
        occurs[like->labels[i]] = 1;
    for (int64_t i = 0; i < answers->count; i++)
        if (occurs[answers->labels[i]])
            losses[(*count)++] = lathe_unlearn_row_loss(answers, i);
    lathe_sort(losses, (size_t)*count);
    return losses;
}

/* Both models' probabilities, in the falling order of the original's, and then a 1. */
static void pair_features(const lathe_unlearn_answers *before, const lathe_unlearn_answers *after,
                          int64_t row, int64_t ranks, double *features) {
    const double *old = before->log_p + row * before->classes;
    for (int64_t rank = 0, last = -1; rank < ranks; rank++) {
        int64_t best = -1;
        for (int64_t c = 0; c < before->classes; c++) {
            bool later = last < 0 || old[c] < old[last] || (old[c] == old[last] && c > last);
            if (later && (best < 0 || old[c] > old[best]))
                best = c;
        }
        last = best < 0 ? 0 : best;
        features[rank] = exp(old[last]);
        features[ranks + rank] = exp(after->log_p[row * after->classes + last]);
    }
    features[2 * ranks] = 1;
}

/* Logistic regression with a unit ridge on all but the intercept, by Newton's method. Rows come in
 * pairs, a deleted one and then a retained one; the pairs of `fold` are left out. */
static void fit_attack(const double *features, int64_t pairs, int64_t width, int fold,
                       double *weights) {
    enum { MOST = 2 * MOST_RANKS + 1 };
    for (int step = 0; step < NEWTON_STEPS; step++) {
        double curvature[MOST * MOST] = {0}, slope[MOST] = {0};
        for (int64_t c = 0; c < width; c++) {
            curvature[c * width + c] = c + 1 < width ? 1 : 1e-9;
            slope[c] = c + 1 < width ? weights[c] : 0;
        }
        for (int64_t i = 0; i < 2 * pairs; i++) {
            if (i / 2 % FOLDS == fold)
                continue;
            const double *x = features + i * width;
            double p = 1 / (1 + exp(-lathe_unlearn_dot(width, x, weights)));
            lathe_unlearn_add(width, p - (i % 2 == 0), x, slope);
            for (int64_t c = 0; c < width; c++)
                lathe_unlearn_add(width, p * (1 - p) * x[c], x, curvature + c * width);
        }
        if (!lathe_solve(width, curvature, 1, slope))
            return;
        lathe_unlearn_add(width, -1, slope, weights);
    }
}

static double pair_attack(lathe_context *context, const lathe_unlearn_answers *before,
                          const lathe_unlearn_answers *after, lathe_rng *rng) {
    int64_t pairs = after[0].count < after[1].count ? after[0].count : after[1].count;
    int64_t ranks = after->classes < MOST_RANKS ? after->classes : MOST_RANKS;
    int64_t width = 2 * ranks + 1;
    int64_t *order = lathe_unlearn_indices(context, after[0].count + after[1].count);
    double *features = lathe_unlearn_vector(context, 2 * pairs * width);
    double *scores = lathe_unlearn_vector(context, 2 * pairs);
    if (!scores || pairs < FOLDS)
        return NAN;
    for (int set = LATHE_UNLEARN_FORGET; set <= LATHE_UNLEARN_RETAIN; set++) {
        lathe_rng_permutation(rng, order, after[set].count);
        for (int64_t i = 0; i < pairs; i++)
            pair_features(&before[set], &after[set], order[i], ranks,
                          features + (2 * i + set) * width);
    }
    for (int fold = 0; fold < FOLDS; fold++) {
        double weights[2 * MOST_RANKS + 1] = {0};
        fit_attack(features, pairs, width, fold, weights);
        for (int64_t i = fold; i < pairs; i += FOLDS)
            for (int64_t set = 0; set < 2; set++)
                scores[set * pairs + i] =
                    lathe_unlearn_dot(width, weights, features + (2 * i + set) * width);
    }
    return lathe_auc(scores + pairs, pairs, scores, pairs);
}

void lathe_unlearn_audit(const lathe_unlearn_objective *f, const lathe_unlearn_rows *sets,
                         const lathe_unlearn_answers *original, lathe_rng rng, double *measures) {
    lathe_context *context = f->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_unlearn_answers answers[LATHE_UNLEARN_SETS], *forget = &answers[LATHE_UNLEARN_FORGET];
    for (int set = 0; set < LATHE_UNLEARN_SETS; set++) {
        answers[set] = lathe_unlearn_ask(f, sets[set]);
        measures[set] = lathe_unlearn_accuracy(&answers[set]);
    }
    int64_t members, strangers;
    double *inside = lathe_unlearn_sorted_losses(context, forget, forget, &members);
    double *outside =
        lathe_unlearn_sorted_losses(context, &answers[LATHE_UNLEARN_TEST], forget, &strangers);
    measures[LATHE_UNLEARN_MIA_AUC] = lathe_auc(inside, members, outside, strangers);
    measures[LATHE_UNLEARN_MIA_PAIR_AUC] = pair_attack(context, original, answers, &rng);
    double loss = measures[LATHE_UNLEARN_LOSS_FORGET] = mean_loss(forget);
    double goal = mean_loss(&original[LATHE_UNLEARN_FORGET]);
    measures[LATHE_UNLEARN_RELEARN_STEPS] = loss <= goal ? 0 : NAN;
    lathe_scope_close(context, scope);
}
