#include "numeric/beta.h"

#include <math.h>

static double log_beta(double a, double b) {
    int sign; /* plain lgamma writes it to a global, which threads would share */
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double off_zero(double x) {
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* 1 + d1 / (1 + d2 / (1 + ...)) of DLMF 8.17.22, by Lentz's method. Below the mean it needs about
 * sqrt(max(a, b)) terms. */
static double continued_fraction(double x, double a, double b) {
    double value = 1, above = 1, below = 0;
    for (int term = 1; term < 1000000; term++) {
        double m = floor(term / 2.0);
        double d =
            (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1) * (a + term));
        below = 1 / off_zero(1 + d * below);
        above = off_zero(1 + d / above);
        value *= above * below;
        if (fabs(above * below - 1) < 1e-15)
            break;
    }
    return value;
}

double lathe_beta_cdf(double x, double a, double b) {
    if (x <= 0 || x >= 1)
        return x >= 1;
    double front = exp(a * log(x) + b * log1p(-x) - log_beta(a, b));
    if (x < (a + 1) / (a + b + 2))
        return front / (a * continued_fraction(x, a, b));
    return 1 - front / (b * continued_fraction(1 - x, b, a));
}

/* Newton's method from the mean, with a halving whenever a step would leave the bracket. */
double lathe_beta_quantile(double p, double a, double b) {
    double low = 0, high = 1, x = a / (a + b), scale = log_beta(a, b);
    for (int step = 0; step < 200; step++) {
        double excess = lathe_beta_cdf(x, a, b) - p;
        *(excess < 0 ? &low : &high) = x;
        double next = x - excess / exp((a - 1) * log(x) + (b - 1) * log1p(-x) - scale);
        if (fabs(next - x) <= 1e-11 * x)
            return fmin(fmax(next, low), high);
        x = next > low && next < high ? next : (low + high) / 2;
    }
    return x;
}
