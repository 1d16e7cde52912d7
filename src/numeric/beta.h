/* The beta distribution, and the exact interval for a proportion that rests on it. */
#ifndef LATHE_NUMERIC_BETA_H
#define LATHE_NUMERIC_BETA_H

/* The regularised incomplete beta function I_x(a, b), for positive a and b. */
double lathe_beta_cdf(double x, double a, double b);
/* The x at which I_x(a, b) = p, for p in (0, 1). Clopper and Pearson's lower 95% bound on a
 * proportion, after k > 0 successes in n trials, is lathe_beta_quantile(0.025, k, n - k + 1). */
double lathe_beta_quantile(double p, double a, double b);

#endif
