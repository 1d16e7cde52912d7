#include "numeric/special.h"

#include <math.h>

/* From here on, the continued fraction has converged within its fixed depth. */
static const double far_tail = 8;

static double log_density(double z) {
    return -0.5 * z * z - 0.91893853320467274178;
}

/* phi(z) / Phi(-z) = z + 1/(z + 2/(z + 3/(z + ...))), which is Laplace's. */
static double far_hazard(double z) {
    double value = z;
    for (int depth = 20; depth > 0; depth--)
        value = z + depth / value;
    return value;
}

double lathe_normal_cdf(double z) {
    return 0.5 * erfc(-z * M_SQRT1_2);
}

double lathe_log_normal_cdf(double z) {
    if (z < -far_tail)
        return log_density(z) - log(far_hazard(-z));
    return z > 0 ? log1p(-lathe_normal_cdf(-z)) : log(lathe_normal_cdf(z));
}

double lathe_log_mills(double z) {
    return z > far_tail ? -log(far_hazard(z)) : lathe_log_normal_cdf(-z) - log_density(z);
}

/* Newton's method on ln Phi, which is concave: from a start on the left it never overshoots. */
double lathe_normal_quantile(double p) {
    double wanted = log(fmin(p, 1 - p)), z = -sqrt(-2 * wanted);
    for (int turn = 0; turn < 50; turn++) {
        double step = (wanted - lathe_log_normal_cdf(z)) * exp(lathe_log_mills(-z));
        z += step;
        if (fabs(step) < 1e-12)
            break;
    }
    return p > 0.5 ? -z : z;
}

double lathe_log_add(double a, double b) {
    double high = a > b ? a : b, low = a > b ? b : a;
    return isinf(high) || low < high - 745 ? high : high + log1p(exp(low - high));
}

double lathe_log_expm1(double x) {
    return x > 40 ? x : log(expm1(x));
}
