#include "numeric/gaussian.h"

#include "numeric/search.h"
#include "numeric/special.h"

#include <math.h>

typedef struct {
    double mu, log_delta;
} mechanism;

/* delta = Phi(-z) - exp(epsilon) Phi(-z - mu) with z = epsilon/mu - mu/2. In Mills' ratio M that is
 * Phi(-z) (1 - M(z + mu) / M(z)), where nothing overflows. */
static double log_delta_excess(void *context, double epsilon) {
    const mechanism *gaussian = context;
    double mu = gaussian->mu, z = epsilon / mu - mu / 2;
    /* For a tiny mu the difference of logarithms cancels; their slope at the middle does not. */
    double log_ratio = mu < 1e-4 ? mu * (z + mu / 2 - exp(-lathe_log_mills(z + mu / 2)))
                                 : lathe_log_mills(z + mu) - lathe_log_mills(z);
    return lathe_log_normal_cdf(-z) + log(-expm1(log_ratio)) - gaussian->log_delta;
}

double lathe_gaussian_epsilon(double mu, double delta) {
    const double margin = 1 + 1e-9;
    double most = mu * (mu / 2 + 40); /* Phi(-40) is below every delta */
    if (!(mu < 1e12))
        return most * margin;
    mechanism gaussian = {fmax(mu, 1e-290), log(delta)};
    if (mu == 0 || log_delta_excess(&gaussian, 0) <= -1e-9)
        return 0;
    most = fmax(most, 1e-288);
    return margin * lathe_find_crossing(&(lathe_crossing){.f = log_delta_excess,
                                                          .context = &gaussian,
                                                          .low = most * 1e-15,
                                                          .high = most,
                                                          .start = mu * (mu / 2 + 4),
                                                          .tolerance = 1e-10,
                                                          .falling = true});
}

double lathe_gaussian_mu(double epsilon, double delta) {
    double low = log(1e-290), high = log(1e150);
    for (int halving = 0; halving < 64; halving++) {
        double middle = (low + high) / 2;
        *(lathe_gaussian_epsilon(exp(middle), delta) <= epsilon ? &low : &high) = middle;
    }
    return exp(low);
}
