#include "numeric/search.h"

#include <math.h>

typedef struct {
    double x, f;
} probe;

/* Where the line through two probes meets zero, as ln(x / b.x). Not finite if they do not tell. */
static double secant(probe a, probe b) {
    return isfinite(a.f) && isfinite(b.f) ? log(b.x / a.x) * b.f / (a.f - b.f) : NAN;
}

static double snap(const lathe_crossing *crossing, double x, double low, double high) {
    return fmin(fmax(crossing->whole ? floor(x) : x, low), high);
}

/* The next x while all probes lie on one side: a little past where the last two point. */
static double stride_out(const lathe_crossing *crossing, probe before, probe last, int turn) {
    double direction = (last.f <= 0) != crossing->falling ? 1 : -1;
    double longest = ldexp(0.25, turn), length = direction * secant(before, last) * 1.1;
    if (turn == 0)
        length = fabs(last.f) / 2;
    length = length >= 0 ? fmin(fmax(length, ldexp(crossing->tolerance, turn)), longest) : longest;
    double x = last.x * exp(direction * length);
    if (crossing->whole && fabs(x - last.x) < 1)
        x = last.x + 1.5 * direction + (direction < 0 ? 0.5 : 0);
    return snap(crossing, x, crossing->low, crossing->high);
}

/* The next x inside a bracket. It keeps clear of the ends, so that a good guess closes it. */
static double stride_in(const lathe_crossing *crossing, double low, double high, double guess) {
    if (!(guess >= low && guess <= high))
        guess = sqrt(low) * sqrt(high);
    if (crossing->whole)
        return snap(crossing, guess, low + 1, high - 1);
    double margin = 1 + crossing->tolerance / 2;
    return snap(crossing, guess, low * margin, high / margin);
}

double lathe_find_crossing(const lathe_crossing *crossing) {
    probe good = {NAN, NAN}, bad = good, last = good;
    double x = snap(crossing, crossing->start, crossing->low, crossing->high);
    for (int turn = 0, inside = 0;; turn++) {
        probe before = last;
        last = (probe){x, crossing->f(crossing->context, x)};
        if (isnan(last.f))
            return NAN;
        *(last.f <= 0 ? &good : &bad) = last;
        if (isnan(good.x) || isnan(bad.x)) {
            x = stride_out(crossing, before, last, turn);
            if (x == last.x)
                return good.x;
            continue;
        }
        double low = fmin(good.x, bad.x), high = fmax(good.x, bad.x);
        if (crossing->whole ? high - low <= 1 : high <= low * (1 + crossing->tolerance))
            return good.x;
        /* If secants have not closed it soon, every other step bisects. */
        bool bisect = ++inside > 5 && inside % 2;
        x = stride_in(crossing, low, high, bisect ? NAN : last.x * exp(secant(before, last)));
    }
}

lathe_minimum lathe_minimise(lathe_curve f, void *context, double low, double high,
                             double tolerance) {
    const double section = 0.38196601125010515;
    lathe_minimum best = {.x = low + section * (high - low)};
    best.value = f(context, best.x);
    for (int turn = 0; turn < 200 && high - low > tolerance; turn++) {
        bool right = high - best.x > best.x - low;
        lathe_minimum next = {.x = best.x + section * ((right ? high : low) - best.x)};
        next.value = f(context, next.x);
        if (next.value < best.value) {
            *(right ? &low : &high) = best.x;
            best = next;
        } else {
            *(right ? &high : &low) = next.x;
        }
    }
    return best;
}
