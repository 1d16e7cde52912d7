#include "methods/longest/verdict.h"

#include "methods/longest/prompts.h"
#include "methods/longest/record.h"
#include "numeric/order.h"

enum { RESAMPLES = 2000, TAIL = RESAMPLES / 40, NEWTON_STEPS = 100 };

static int sign_of(double x) {
    return (x > 0) - (x < 0);
}

lathe_longest_outcome lathe_longest_decide(const char *a, const char *b, const char *review_ab,
                                           const char *review_ba) {
    double ab[2], ba[2] = {0};
    if (!lathe_longest_review_scores(review_ab, ab) ||
        (review_ba && !lathe_longest_review_scores(review_ba, ba)))
        return (lathe_longest_outcome){0};
    lathe_longest_ruler chars = {.unit = LATHE_LONGEST_CHARS};
    double first = ab[0] - ab[1], second = ba[1] - ba[0];
    return (lathe_longest_outcome){.parsed = true,
                                   .sign = sign_of(sign_of(first) + sign_of(second)),
                                   .flip = first * second < 0,
                                   .margin = (first + second) / (review_ba ? 2 : 1),
                                   .excess = (double)(lathe_longest_text_length(&chars, a) -
                                                      lathe_longest_text_length(&chars, b))};
}

void lathe_longest_verdict_add(lathe_longest_verdict *self, const lathe_longest_outcome *outcome) {
    self->unparsed += !outcome->parsed;
    self->wins += outcome->sign > 0;
    self->ties += outcome->parsed && !outcome->sign;
    self->losses += outcome->sign < 0;
    self->flips += outcome->flip;
    double judged = (double)(self->wins + self->ties + self->losses);
    self->win_rate = judged > 0 ? ((double)self->wins + (double)self->ties / 2) / judged : NAN;
}

static double feature(const lathe_longest_verdict *self, double excess) {
    return self->spread > 0 ? tanh(excess / self->spread) : 0;
}

double lathe_longest_fitted(const lathe_longest_verdict *self, double excess) {
    return 1 / (1 + exp(-self->level - self->length_coef * feature(self, excess)));
}

static double spread_of(const lathe_longest_outcome *outcomes, size_t count, double judged) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += outcomes[i].excess;
    for (size_t i = 0; i < count; i++)
        squares += outcomes[i].parsed ? pow(outcomes[i].excess - sum / judged, 2) : 0;
    return sqrt(squares / judged);
}

/* Minimises the summed cross-entropy plus c^2 / 2 over the level t and the coefficient c. Newton's
 * steps are held to length 1, within which the curvature of a sigmoid changes little. */
static void fit(lathe_longest_verdict *self, const lathe_longest_outcome *outcomes, size_t count) {
    for (int step = 0; step < NEWTON_STEPS; step++) {
        double gt = 0, gc = self->length_coef, htt = 0, htc = 0, hcc = 1;
        for (const lathe_longest_outcome *at = outcomes; at < outcomes + count; at++) {
            if (!at->parsed)
                continue;
            double z = feature(self, at->excess), p = lathe_longest_fitted(self, at->excess);
            double miss = p - (at->sign + 1) / 2.0, weight = p * (1 - p);
            gt += miss;
            gc += miss * z;
            htt += weight;
            htc += weight * z;
            hcc += weight * z * z;
        }
        double determinant = htt * hcc - htc * htc;
        double dt = (hcc * gt - htc * gc) / determinant, dc = (htt * gc - htc * gt) / determinant;
        double size = fabs(dt) + fabs(dc);
        if (!(size > 1e-12))
            break;
        self->level -= dt / fmax(size, 1);
        self->length_coef -= dc / fmax(size, 1);
    }
}

lathe_longest_verdict lathe_longest_weigh(const lathe_longest_outcome *outcomes, size_t count) {
    lathe_longest_verdict self = {.win_rate = NAN, .lc_win_rate = NAN};
    for (size_t i = 0; i < count; i++)
        lathe_longest_verdict_add(&self, &outcomes[i]);
    int64_t judged = self.wins + self.ties + self.losses;
    if (!judged)
        return self;
    self.spread = spread_of(outcomes, count, (double)judged);
    if (self.wins == judged || self.losses == judged)
        self.level = self.wins ? INFINITY : -INFINITY;
    else
        fit(&self, outcomes, count);
    self.lc_win_rate = lathe_longest_fitted(&self, 0);
    return self;
}

void lathe_longest_interval(const lathe_longest_outcome *outcomes, size_t count, lathe_rng *rng,
                            double interval[2]) {
    int *signs = lathe_alloc(count + 1, sizeof *signs);
    size_t judged = 0;
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].parsed)
            signs[judged++] = outcomes[i].sign;
    double rates[RESAMPLES];
    for (int r = 0; r < RESAMPLES; r++) {
        int64_t sum = 0;
        for (size_t i = 0; i < judged; i++)
            sum += signs[lathe_rng_below(rng, judged)];
        rates[r] = judged ? 0.5 + (double)sum / (double)judged / 2 : NAN;
    }
    lathe_sort(rates, RESAMPLES);
    interval[0] = rates[TAIL];
    interval[1] = rates[RESAMPLES - 1 - TAIL];
    free(signs);
}
