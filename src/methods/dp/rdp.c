/* The Renyi accountant. With x drawn from N(0, sigma^2), one step's likelihood ratio is
 * 1 + u, where u = q (exp((2x - 1) / (2 sigma^2)) - 1), and its divergence of order a is
 * ln E[(1 + u)^a] / (a - 1). The mean is barely above 1 for a small q, and billions of steps may
 * multiply it, so both ways of taking it work on the excess over 1. */
#include "methods/dp/accountant.h"
#include "numeric/special.h"

#include <math.h>

enum { TENTHS = 99, WHOLES = 54, LARGE = 25, ORDERS = TENTHS + WHOLES + LARGE };

/* 1.1 to 10.9 by tenths, 11 to 64, and then by a quarter more each up to about 17000. */
static double order_at(int index) {
    if (index < TENTHS)
        return (11 + index) / 10.0;
    if (index < TENTHS + WHOLES)
        return 11 + index - TENTHS;
    return round(64 * pow(1.25, index - TENTHS - WHOLES + 1));
}

/* The binomial sum over k >= 2 of C(a, k) (1-q)^(a-k) q^k (exp(k (k-1) / (2 sigma^2)) - 1). */
static double log_excess_whole(double sigma, double q, int order) {
    double log_odds = log(q) - log1p(-q), sum = -INFINITY;
    double log_weight = order * log1p(-q) + log(order) + log_odds;
    for (int k = 2; k <= order; k++) {
        log_weight += log((order - k + 1.0) / k) + log_odds;
        double exponent = k * (k - 1.0) / (2 * sigma * sigma);
        if (log_weight + exponent > sum - 50)
            sum = lathe_log_add(sum, log_weight + lathe_log_expm1(exponent));
    }
    return sum;
}

/* ln((1 + u)^a - 1 - a u) at u = q (exp(w) - 1). Since E[u] = 0, its mean is the excess. */
static double log_curvature(double w, double q, double order) {
    double loss = lathe_log_add(log1p(-q), log(q) + w);
    if (loss > 20)
        return order * loss + log1p(-order * exp((1 - order) * loss) * (1 - exp(-loss)));
    double u = w > 40 ? exp(log(q) + w) : q * expm1(w);
    if (fabs(u) * order > 1e-3)
        return log(expm1(order * log1p(u)) - order * u);
    double series = 1 + (order - 2) * u / 3 * (1 + (order - 3) * u / 4);
    return 2 * log(fabs(u)) + log(order * (order - 1) / 2 * series);
}

/* The trapezoid rule over z = x / sigma, which converges geometrically on so smooth a function. */
static double log_excess_fractional(double sigma, double q, double order) {
    if (sigma < 0.02) /* too wide to sum, and convexity is nearly tight */
        return log(q) + order * (order - 1) / (2 * sigma * sigma);
    double width = fmin(fmax(sigma / 2, 0.05), 0.5), sum = -INFINITY;
    int points = (int)((20 + fmax(order, 2) / sigma) / width);
    for (int i = 0; i <= points; i++) {
        double z = i * width - 10;
        sum = lathe_log_add(sum, log_curvature((z - 0.5 / sigma) / sigma, q, order) - z * z / 2);
    }
    return sum + log(width / sqrt(2 * M_PI));
}

static double step_divergence(double sigma, double q, double order) {
    double unsampled = order / (2 * sigma * sigma);
    if (q >= 1 || isinf(unsampled))
        return unsampled;
    double log_excess = order == floor(order) ? log_excess_whole(sigma, q, (int)order)
                                              : log_excess_fractional(sigma, q, order);
    return fmin(lathe_log_add(0, log_excess) / (order - 1) * (1 + 1e-9), unsampled);
}

double lathe_dp_divergence(const lathe_dp_course *course, double order) {
    double sum = 0;
    for (size_t i = 0; i < course->count; i++) {
        lathe_dp_phase phase = course->phases[i];
        if (phase.steps > 0)
            sum += phase.steps * step_divergence(phase.sigma, phase.q, order);
    }
    return sum;
}

/* The conversion of Canonne, Kamath and Steinke. */
double lathe_dp_renyi_overhead(double order, double delta) {
    return log1p(-1 / order) - (log(delta) + log(order)) / (order - 1);
}

static double converted(const lathe_dp_course *course, double order, double delta) {
    return lathe_dp_divergence(course, order) + lathe_dp_renyi_overhead(order, delta);
}

double lathe_dp_rdp_at(const lathe_dp_course *course, double order, double delta) {
    return lathe_dp_course_steps(course) > 0 ? fmax(converted(course, order, delta), 0) : 0;
}

/* The bound is a convex function divided by a - 1, so it has one valley, and bisection finds it. */
lathe_dp_renyi lathe_dp_rdp(const lathe_dp_course *course, double delta) {
    int low = 0, high = ORDERS - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (converted(course, order_at(middle + 1), delta) <
            converted(course, order_at(middle), delta))
            low = middle + 1;
        else
            high = middle;
    }
    return (lathe_dp_renyi){lathe_dp_rdp_at(course, order_at(low), delta), order_at(low)};
}
