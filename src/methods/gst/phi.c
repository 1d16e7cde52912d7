#include "methods/gst/phi.h"

#include "base/number.h"
#include "numeric/search.h"
#include "tensor/kernels.h"

#include <math.h>

lathe_gst_gaps lathe_gst_gaps_new(int32_t nodes) {
    size_t room = (size_t)nodes + 1;
    double *numbers = lathe_alloc(5 * room, sizeof *numbers);
    return (lathe_gst_gaps){.edge = lathe_alloc(room, sizeof(int32_t)),
                            .w = numbers,
                            .h = numbers + room,
                            .t = numbers + 2 * room,
                            .value = numbers + 3 * room,
                            .below = numbers + 4 * room};
}

void lathe_gst_gaps_free(lathe_gst_gaps *gaps) {
    free(gaps->edge);
    free(gaps->w);
    *gaps = (lathe_gst_gaps){0};
}

/* e^t - t - 1 to full precision for t below this, where subtracting would cancel. */
static const double series_below = 0.03;

static double exp1_series(double t) {
    return t * t *
           (1 / 2. +
            t * (1 / 6. +
                 t * (1 / 24. + t * (1 / 120. + t * (1 / 720. + t * (1 / 5040. + t / 40320.))))));
}

static double built_in(const lathe_gst_phi *phi, double t) {
    switch (phi->kind) {
    case LATHE_GST_EXP1:
        return t < series_below ? exp1_series(t) : t > 710 ? INFINITY : expm1(t) - t;
    case LATHE_GST_EXP2:
        return expm1(t * t);
    case LATHE_GST_POWER:
        return pow(t * (phi->p - 1) / phi->p, phi->p) / (phi->p - 1);
    default:
        return t;
    }
}

void lathe_gst_phi_apply(const lathe_gst_phi *phi, int64_t count, double *t) {
    if (phi->kind != LATHE_GST_LUA) {
        for (int64_t i = 0; i < count; i++)
            t[i] = built_in(phi, t[i]);
    } else if (phi->error->code ||
               !phi->function->map(phi->function, count, (const double *[]){t}, t, phi->error)) {
        for (int64_t i = 0; i < count; i++)
            t[i] = NAN;
    }
}

static bool refuse_shape(const lathe_gst_phi *phi, const char *fault, double t, double value) {
    return lathe_refuse(phi->error,
                        "phi_lua: must be 0 at 0, increasing and convex, but it %s t = %s, where "
                        "it is %s",
                        fault, lathe_format_short(t, 3).text, lathe_format_short(value, 3).text);
}

bool lathe_gst_phi_check(const lathe_gst_phi *phi) {
    enum { PER_DECADE = 8, POINTS = 12 * PER_DECADE + 2 };
    double t[POINTS] = {0}, y[POINTS];
    for (int i = 1; i < POINTS; i++)
        t[i] = pow(10, (double)(i - 1) / PER_DECADE - 6);
    memcpy(y, t, sizeof y);
    lathe_gst_phi_apply(phi, POINTS, y);
    if (!(fabs(y[0]) <= 1e-14))
        return refuse_shape(phi, "is not 0 at", 0, y[0]);
    int i = 1;
    /* Past an overflow there is nothing to learn, and inf - inf is NaN. */
    for (; i < POINTS && y[i] != INFINITY && !(isnan(y[i]) && y[i - 1] > 1e100); i++) {
        double rounding = 1e-14 + 1e-12 * fabs(y[i]);
        if (!(y[i] >= y[i - 1] - rounding))
            return refuse_shape(phi, isnan(y[i]) ? "is no number at" : "falls before", t[i], y[i]);
        if (i < 2)
            continue;
        double along = (t[i - 1] - t[i - 2]) / (t[i] - t[i - 2]);
        if (y[i - 1] > y[i - 2] + along * (y[i] - y[i - 2]) + rounding)
            return refuse_shape(phi, "bends down near", t[i - 1], y[i - 1]);
    }
    if (i == 1)
        return refuse_shape(phi, "is not finite at", t[1], y[1]);
    return i < POINTS || y[i - 1] > 1e-14 || refuse_shape(phi, "is flat up to", t[i - 1], y[i - 1]);
}

static double above_one(void *phi, double t) {
    lathe_gst_phi_apply(phi, 1, &t);
    return isnan(t) ? INFINITY : t - 1;
}

double lathe_gst_phi_unit(const lathe_gst_phi *phi) {
    lathe_gst_phi copy = *phi;
    return lathe_find_crossing(&(lathe_crossing){above_one, &copy, .low = 1e-100, .high = 1e100,
                                                 .start = 1, .tolerance = 1e-13});
}

double lathe_gst_objective(const lathe_gst_phi *phi, const lathe_gst_gaps *gaps, double k) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    f64->scale(gaps->count, k, gaps->h, gaps->value);
    lathe_gst_phi_apply(phi, gaps->count, gaps->value);
    return (1 + f64->dot(gaps->count, gaps->w, gaps->value)) / k;
}

static double largest_gap(const lathe_gst_gaps *gaps) {
    double largest = 0;
    for (int64_t i = 0; i < gaps->count; i++)
        largest = gaps->h[i] > largest ? gaps->h[i] : largest;
    return largest;
}

double lathe_gst_sobolev(const lathe_gst_gaps *gaps, double p) {
    if (p == 1)
        return lathe_kernels_of(LATHE_F64)->dot(gaps->count, gaps->w, gaps->h);
    double largest = largest_gap(gaps), sum = 0; /* in units of it, a high power cannot vanish */
    for (int64_t i = 0; i < gaps->count; i++) {
        double h = gaps->h[i] / largest;
        sum += gaps->w[i] * (p == 2 ? h * h : pow(h, p));
    }
    return largest * pow(sum, 1 / p);
}

/* Sums over the edges, at t = k h: of w Phi, of w (t Phi' - Phi), and that one's slope in ln k. */
typedef struct {
    double phi, g, slope;
} sums;

/* Subtracting from e^x leaves an error of 1e-16 for each unit of length, beside a sum near 1. So
 * only a long tree needs the series, which it takes for x below `careful`. */
static sums exponential_sums(const lathe_gst_gaps *gaps, bool squared, double k, double careful) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    f64->scale(gaps->count, k, gaps->h, gaps->t);
    if (squared)
        f64->square(gaps->count, gaps->t, gaps->t);
    f64->exp(gaps->count, gaps->t, gaps->value);
    double rest = 0, first = 0, moment = 0, second = 0;
    for (int64_t i = 0; i < gaps->count; i++) {
        double x = gaps->t[i], w = gaps->w[i], wx = w * x;
        double beyond = x < careful ? exp1_series(x) : gaps->value[i] - 1 - x;
        rest += w * beyond;
        first += wx;
        moment += wx * (beyond + x);
        second += wx * x * gaps->value[i];
    }
    if (!squared)
        return (sums){rest, moment - rest, second};
    return (sums){rest + first, 2 * moment + first - rest, 2 * (moment + first) + 4 * second};
}

/* Newton's method on ln G against ln k, inside a bracket, for G(k) = 1. It converges quadratically,
 * and F is flat there, so after a step under 1e-7 both k and F are good to better than 1e-10. */
static lathe_gst_optimum solve_exponential(const lathe_gst_gaps *gaps, bool squared) {
    double length = 0, second = 0;
    for (int64_t i = 0; i < gaps->count; i++) {
        length += gaps->w[i];
        second += gaps->w[i] * gaps->h[i] * gaps->h[i];
    }
    double k = fmin(sqrt((squared ? 1 : 2) / second), 3 / largest_gap(gaps));
    double low = 0, high = INFINITY, careful = length > 1000 ? series_below : 0;
    for (int turn = 0;; turn++) {
        sums at = exponential_sums(gaps, squared, k, careful);
        *(at.g < 1 ? &low : &high) = k; /* an overflow means that k is too large */
        double step = isfinite(at.slope) ? -log(at.g) * at.g / at.slope : -1;
        if (fabs(step) < 1e-7 || turn == 200)
            return (lathe_gst_optimum){(1 + at.phi) / k, k * exp(step)};
        k *= exp(step < 1 ? step : 1);
        if (!(k > low && k < high))
            k = low > 0 ? sqrt(low) * sqrt(high) : high / 2;
    }
}

typedef struct {
    const lathe_gst_phi *phi;
    const lathe_gst_gaps *gaps;
    double largest;
} valley;

/* F at k = e^x / max h. An overflow becomes a wall that still slopes towards the valley. */
static double height(void *context, double x) {
    const valley *v = context;
    double value = lathe_gst_objective(v->phi, v->gaps, exp(x) / v->largest);
    return value < 1e290 ? value : 1e290 * (1000 + x);
}

static lathe_gst_optimum solve_without_derivative(const lathe_gst_phi *phi,
                                                  const lathe_gst_gaps *gaps) {
    const double lowest = -700, highest = log(1e12);
    valley v = {phi, gaps, largest_gap(gaps)};
    double behind = 0, x = 1, before = height(&v, behind), here = height(&v, x), ahead;
    if (before <= here) {
        behind = 1;
        x = 0;
        here = before;
    }
    for (;;) { /* downhill in growing strides, until the ground rises */
        ahead = fmin(fmax(x + 1.6 * (x - behind), lowest), highest);
        double there = ahead == x ? here : height(&v, ahead);
        if (there >= here || phi->error->code)
            break;
        behind = x;
        x = ahead;
        here = there;
    }
    lathe_minimum best = lathe_minimise(height, &v, fmin(behind, ahead), fmax(behind, ahead), 1e-8);
    return (lathe_gst_optimum){phi->error->code ? NAN : best.value, exp(best.x) / v.largest};
}

lathe_gst_optimum lathe_gst_solve(const lathe_gst_phi *phi, const lathe_gst_gaps *gaps) {
    if (!gaps->count || phi->kind == LATHE_GST_LINEAR)
        return (lathe_gst_optimum){lathe_gst_sobolev(gaps, 1), INFINITY};
    if (phi->kind == LATHE_GST_LUA)
        return solve_without_derivative(phi, gaps);
    if (phi->kind != LATHE_GST_POWER)
        return solve_exponential(gaps, phi->kind == LATHE_GST_EXP2);
    double distance = lathe_gst_sobolev(gaps, phi->p);
    return (lathe_gst_optimum){distance, phi->p / ((phi->p - 1) * distance)};
}
